openapi: 3.1.0
info:
  title: Oncehook
  version: "1"
