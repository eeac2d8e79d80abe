// Package oncehook holds the description of the HTTP API. The gateway itself is cmd/gateway.
package oncehook

import _ "embed" // for the directive below, which cannot reach a file in a parent directory

// OpenAPI is openapi.yaml.
//
//go:embed openapi.yaml
var OpenAPI string
