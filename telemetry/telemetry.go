package telemetry

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/reckon/reckon"
)

const scopeName = "github.com/reckon/reckon"

// An Observer is a value for [reckon.Config.Observe]. Nil observes nothing, at no cost.
type Observer = func(ctx context.Context, conversation string) func(reckon.Event)

// Config says where spans and metrics go, and what they hold.
type Config struct {
	// Tracers and Meters default to OpenTelemetry's global providers.
	Tracers trace.TracerProvider
	Meters  metric.MeterProvider
	// Agent names the agent. The default is "reckon". A subagent is named after its tool.
	Agent string
	// Provider is who serves the model: "bedrock", "vertex", "foundry", or any
	// value for gen_ai.provider.name. The default is "anthropic".
	Provider string
	// Content adds questions, replies, inputs, results and the text of tools'
	// errors to spans. They are redacted as events are; answers lose only credentials.
	Content bool
}

var providerNames = map[string]string{"bedrock": "aws.bedrock", "vertex": "gcp.vertex_ai", "foundry": "azure.ai.inference"}

// New returns an observer that makes a span of each run, request and call, and
// measures them. A run's span is a child of the span in the run's context.
// Agents may share the observer; a subagent need not have it.
func New(cfg Config) Observer {
	r := &reporter{
		tracer:      cmp.Or(cfg.Tracers, otel.GetTracerProvider()).Tracer(scopeName),
		instruments: newInstruments(cmp.Or(cfg.Meters, otel.GetMeterProvider()).Meter(scopeName)),
		provider:    attribute.String("gen_ai.provider.name", cmp.Or(providerNames[strings.ToLower(cfg.Provider)], cfg.Provider, "anthropic")),
		agent:       cmp.Or(cfg.Agent, "reckon"),
		content:     cfg.Content,
	}
	return r.observe
}

type reporter struct {
	instruments
	tracer   trace.Tracer
	provider attribute.KeyValue
	agent    string
	content  bool
	live     sync.Map // from a conversation's id to the *tree of its run
}

// Join returns an observer that passes each event to all of them, or nil if they all are.
func Join(observers ...Observer) Observer {
	observers = slices.DeleteFunc(slices.Clone(observers), func(o Observer) bool { return o == nil })
	if len(observers) == 0 {
		return nil
	}
	return func(ctx context.Context, conversation string) func(reckon.Event) {
		var listeners []func(reckon.Event)
		for _, observe := range observers {
			if listen := observe(ctx, conversation); listen != nil {
				listeners = append(listeners, listen)
			}
		}
		return func(e reckon.Event) {
			for _, listen := range listeners {
				listen(e)
			}
		}
	}
}
