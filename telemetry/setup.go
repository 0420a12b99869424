package telemetry

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	nometric "go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/propagation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	notrace "go.opentelemetry.io/otel/trace/noop"

	"github.com/reckon/reckon"
)

// Options are what [Setup] cannot learn from the environment.
type Options struct {
	// Version is the program's, for service.version.
	Version string
	// Provider is as in [Config].
	Provider string
	// Scrape keeps metrics for [Exporter.Metrics], whatever the environment says.
	Scrape bool
}

// An Exporter sends what its observer sees.
type Exporter struct {
	// Observe is for [reckon.Config.Observe]. It is nil when there is nowhere to send to.
	Observe Observer
	// Metrics has the metrics for Prometheus. It is nil without [Options.Scrape].
	Metrics prometheus.Gatherer

	shutdowns []func(context.Context) error
}

// Setup exports spans and metrics by OTLP over HTTP, if the standard OTEL_
// variables name an endpoint or an exporter, and otherwise does nothing. It
// leaves OpenTelemetry's global providers alone.
func Setup(ctx context.Context, opts Options) (*Exporter, error) {
	traces, tracesErr := exported("TRACES")
	metrics, metricsErr := exported("METRICS")
	if err := cmp.Or(tracesErr, metricsErr); err != nil {
		return nil, err
	}
	e := &Exporter{}
	if !traces && !metrics && !opts.Scrape {
		return e, nil
	}
	service, err := resource.New(ctx, resource.WithTelemetrySDK(), resource.WithAttributes(
		attribute.String("service.name", "reckon"), attribute.String("service.version", opts.Version),
		attribute.String("service.instance.id", rand.Text()), // else each process's totals would overwrite the others'
	), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	capture := strings.ToLower(os.Getenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"))
	cfg := Config{
		Tracers: notrace.NewTracerProvider(), Meters: nometric.NewMeterProvider(), Provider: opts.Provider,
		Content: slices.Contains([]string{"true", "span_only", "span_and_event"}, capture),
	}
	if traces {
		err = e.startTraces(ctx, &cfg, service)
	}
	if err == nil && (metrics || opts.Scrape) {
		err = e.startMetrics(ctx, &cfg, service, metrics, opts.Scrape)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("setting up OpenTelemetry: %w", err), e.Shutdown(ctx))
	}
	e.Observe = underTraceParent(New(cfg))
	return e, nil
}

// Shutdown sends what is left, for as long as ctx allows. Call it before the program exits.
func (e *Exporter) Shutdown(ctx context.Context) (err error) {
	for _, shutdown := range e.shutdowns {
		err = errors.Join(err, shutdown(ctx))
	}
	return err
}

// exported reports whether the environment asks for a signal.
func exported(signal string) (bool, error) {
	variable := "OTEL_" + signal + "_EXPORTER"
	otlp := func(setting string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_"+setting), os.Getenv("OTEL_EXPORTER_OTLP_"+setting))
	}
	scheme, _, _ := strings.Cut(otlp("ENDPOINT"), "://")
	switch exporter := strings.ToLower(os.Getenv(variable)); {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), exporter == "none", exporter == "" && otlp("ENDPOINT") == "":
		return false, nil
	case exporter != "" && exporter != "otlp":
		return false, fmt.Errorf("%s must be otlp or none, not %q", variable, exporter)
	case otlp("PROTOCOL") == "grpc":
		return false, errors.New("reckon exports OTLP over HTTP: set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, with the collector's port 4318")
	case otlp("ENDPOINT") != "" && scheme != "http" && scheme != "https": // the exporter would quietly use its default
		return false, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL, such as http://localhost:4318")
	}
	return true, nil
}

func (e *Exporter) startTraces(ctx context.Context, cfg *Config, service *resource.Resource) error {
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return err
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithResource(service), sdktrace.WithBatcher(exporter))
	cfg.Tracers, e.shutdowns = provider, append(e.shutdowns, provider.Shutdown)
	return nil
}

func (e *Exporter) startMetrics(ctx context.Context, cfg *Config, service *resource.Resource, push, scrape bool) error {
	options := []sdkmetric.Option{sdkmetric.WithResource(service)}
	if scrape {
		registry := prometheus.NewRegistry()
		reader, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo())
		if err != nil {
			return err
		}
		options, e.Metrics = append(options, sdkmetric.WithReader(reader)), registry
	}
	if push {
		exporter, err := otlpmetrichttp.New(ctx)
		if err != nil {
			return err
		}
		options = append(options, sdkmetric.WithReader(sdkmetric.NewPeriodicReader(exporter)))
	}
	provider := sdkmetric.NewMeterProvider(options...)
	cfg.Meters, e.shutdowns = provider, append(e.shutdowns, provider.Shutdown)
	return nil
}

// underTraceParent puts runs whose context has no span into the trace of whatever started this process.
func underTraceParent(observe Observer) Observer {
	parent := propagation.MapCarrier{"traceparent": os.Getenv("TRACEPARENT"), "tracestate": os.Getenv("TRACESTATE")}
	return func(ctx context.Context, conversation string) func(reckon.Event) {
		if !trace.SpanContextFromContext(ctx).IsValid() {
			ctx = propagation.TraceContext{}.Extract(ctx, parent)
		}
		return observe(ctx, conversation)
	}
}
