// Package tracing carries W3C trace context from publishes into records and from records into
// webhook requests, and exports a span for each over OTLP.
//
// A span holds names, offsets and codes only. The text of an error may quote a webhook's answer, so it stays out.
package tracing

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// Tracer makes spans and exports them in the background. When its queue is full it drops spans, and delays no record.
type Tracer struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
	log      *slog.Logger
}

// Start reads the OTEL_* variables. It returns no Tracer and no error if they leave tracing off.
func Start(ctx context.Context, version string, log *slog.Logger) (*Tracer, error) {
	collector, err := configuredCollector()
	if collector == "" {
		return nil, err
	}
	otel.SetLogger(logr.New(complaints{log}))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("tracing fails", "error", err) }))
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "oncehook"), attribute.String("service.version", version)),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES must be like a=1,b=2: %w", err)
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("starting the OTLP exporter: %w", err)
	}
	log.Info("tracing is on", "collector", collector)
	return newTracer(log, sdktrace.WithBatcher(exporter), sdktrace.WithResource(service)), nil
}

func newTracer(log *slog.Logger, options ...sdktrace.TracerProviderOption) *Tracer {
	provider := sdktrace.NewTracerProvider(options...)
	return &Tracer{provider: provider, tracer: provider.Tracer("github.com/oncehook/oncehook"), log: log}
}

// Close exports the spans that are left, until ctx ends. It does nothing on a nil Tracer.
func (t *Tracer) Close(ctx context.Context) {
	if t == nil {
		return
	}
	if err := t.provider.Shutdown(ctx); err != nil {
		t.log.Warn("the last spans were not exported", "error", err)
	}
}

// complaints logs the library's objections to its settings without their details,
// which quote OTEL_EXPORTER_OTLP_HEADERS and so the collector's credentials.
type complaints struct{ log *slog.Logger }

func (c complaints) Error(_ error, message string, _ ...any) {
	c.log.Warn("an OTEL_* variable is malformed and ignored", "step", message)
}

func (complaints) Init(logr.RuntimeInfo)            {}
func (complaints) Enabled(int) bool                 { return false }
func (complaints) Info(int, string, ...any)         {}
func (c complaints) WithValues(...any) logr.LogSink { return c }
func (c complaints) WithName(string) logr.LogSink   { return c }
