package tracing

import (
	"bytes"
	"log/slog"
	"os"
	"strings"
	"testing"
)

// setVariables replaces all the OTEL_* variables with settings such as "SDK_DISABLED=true".
func setVariables(t *testing.T, settings string) {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv("OTEL_"+name, value)
	}
}

func TestTracingIsOnOnlyWithACollectorThatSomeoneNamed(t *testing.T) {
	const endpoint = "EXPORTER_OTLP_ENDPOINT=http://all.example:4318 "
	for _, c := range []struct{ settings, collector, refusal string }{
		{settings: ""},
		{settings: "SERVICE_NAME=a EXPORTER_OTLP_PROTOCOL=grpc EXPORTER_OTLP_METRICS_ENDPOINT=http://other.example"},
		{settings: endpoint + "SDK_DISABLED=TRUE TRACES_EXPORTER=zipkin"},
		{settings: endpoint + "TRACES_EXPORTER=none"},
		{settings: endpoint + "SDK_DISABLED=false", collector: "all.example:4318"},
		{settings: endpoint + "TRACES_EXPORTER=OTLP EXPORTER_OTLP_TRACES_ENDPOINT=https://traces.example/in", collector: "traces.example"},
		{settings: endpoint + "EXPORTER_OTLP_PROTOCOL=grpc EXPORTER_OTLP_TRACES_PROTOCOL=http/json", collector: "all.example:4318"},
		{settings: "TRACES_EXPORTER=otlp", refusal: "set OTEL_EXPORTER_OTLP_ENDPOINT"},
		{settings: endpoint + "TRACES_EXPORTER=zipkin", refusal: `OTEL_TRACES_EXPORTER is "zipkin"`},
		{settings: endpoint + "EXPORTER_OTLP_PROTOCOL=grpc", refusal: `OTEL_EXPORTER_OTLP_PROTOCOL is "grpc"`},
		{settings: "EXPORTER_OTLP_ENDPOINT=all.example:4318", refusal: "http or https URL"},
		{settings: "EXPORTER_OTLP_ENDPOINT=http://:4318", refusal: "http or https URL"},
		{settings: endpoint + "EXPORTER_OTLP_TRACES_ENDPOINT=http://%secret", refusal: "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT must"},
		{settings: "EXPORTER_OTLP_ENDPOINT=http://user:secret@all.example", refusal: "OTEL_EXPORTER_OTLP_HEADERS"},
		{settings: "EXPORTER_OTLP_ENDPOINT=http://all.example?key=secret", refusal: "OTEL_EXPORTER_OTLP_HEADERS"},
	} {
		setVariables(t, c.settings)
		collector, err := configuredCollector()
		if collector != c.collector || (err != nil) != (c.refusal != "") ||
			err != nil && (!strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%s: got %q and %v, want %q and %q", c.settings, collector, err, c.collector, c.refusal)
		}
	}
}

func TestThereIsNoTracerWhenOff(t *testing.T) {
	setVariables(t, "")
	tracer, err := Start(t.Context(), "1", slog.New(slog.DiscardHandler))
	if tracer != nil || err != nil {
		t.Errorf("got %v and %v", tracer, err)
	}
	tracer.Close(t.Context())
}

func TestMalformedCredentialsAreReportedAndNotPrinted(t *testing.T) {
	setVariables(t, "EXPORTER_OTLP_ENDPOINT=http://unused.example EXPORTER_OTLP_HEADERS=key=hunter2%zz,hunter2") // no span, so no request
	var log bytes.Buffer
	tracer, err := Start(t.Context(), "1", slog.New(slog.NewTextHandler(&log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	tracer.Close(t.Context())
	if !strings.Contains(log.String(), "malformed") || strings.Contains(log.String(), "hunter2") {
		t.Errorf("the log is: %s", &log)
	}
}
