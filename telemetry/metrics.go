package telemetry

import (
	"slices"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/reckon/reckon/record"
)

type instruments struct {
	runDuration, requestDuration, callDuration, firstChunk metric.Float64Histogram
	runRequests, runCalls, requestInput, requestOutput     metric.Int64Histogram
	input, output, thinking, cacheRead, cacheWrite         metric.Int64Counter
	cost                                                   metric.Float64Counter
}

func newInstruments(m metric.Meter) instruments {
	seconds := func(name, about string) metric.Float64Histogram {
		return usable(m.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(about), buckets(0.01, 2, 19)))
	}
	sizes := func(name, unit, about string, bounds metric.HistogramOption) metric.Int64Histogram {
		return usable(m.Int64Histogram(name, metric.WithUnit(unit), metric.WithDescription(about), bounds))
	}
	tokens := func(name, about string) metric.Int64Counter {
		return usable(m.Int64Counter("gen_ai.client.inference.usage."+name, metric.WithUnit("{token}"), metric.WithDescription(about)))
	}
	return instruments{
		runDuration:     seconds("gen_ai.invoke_agent.duration", "How long a run took."),
		requestDuration: seconds("gen_ai.client.inference.duration", "How long a request took."),
		firstChunk:      seconds("gen_ai.client.inference.time_to_first_chunk", "The wait for a reply's first thought or word."),
		callDuration:    seconds("gen_ai.execute_tool.duration", "How long a call took."),
		runRequests:     sizes("gen_ai.invoke_agent.inference_calls", "{inference_call}", "The requests of a run.", buckets(1, 2, 11)),
		runCalls:        sizes("gen_ai.invoke_agent.tool_calls", "{tool_call}", "The calls of a run.", buckets(1, 2, 11)),
		requestInput:    sizes("gen_ai.client.inference.operation.input_tokens", "{token}", "The tokens that a request read.", buckets(1, 4, 14)),
		requestOutput:   sizes("gen_ai.client.inference.operation.output_tokens", "{token}", "The tokens that a request wrote.", buckets(1, 4, 14)),
		input:           tokens("input_tokens", "Tokens read, cached ones included."),
		output:          tokens("output_tokens", "Tokens written, thinking included."),
		thinking:        tokens("reasoning.output_tokens", "Tokens of thinking."),
		cacheRead:       tokens("cache_read.input_tokens", "Tokens read from the cache."),
		cacheWrite:      tokens("cache_write.input_tokens", "Tokens written to the cache."),
		cost:            usable(m.Float64Counter("reckon.cost", metric.WithUnit("{USD}"), metric.WithDescription("Dollars spent, at list prices."))),
	}
}

// usable returns the instrument, which works even when it comes with an error.
func usable[T any](instrument T, err error) T {
	if err != nil {
		otel.Handle(err)
	}
	return instrument
}

func buckets(first, factor float64, n int) metric.HistogramOption {
	bounds := make([]float64, n)
	for i := range bounds {
		bounds[i], first = first, first*factor
	}
	return metric.WithExplicitBucketBoundaries(bounds...)
}

// charge puts what one request spent on its span, and adds it to the counters.
func (m *instruments) charge(o *operation, spend record.Spend) {
	o.span.SetAttributes(usage(spend.Usage)...)
	if !spend.Unpriced {
		o.span.SetAttributes(costKey.Float64(spend.USD))
	}
	keys := metric.WithAttributes(append(slices.Clip(o.keys), attribute.String("gen_ai.token.modality", "unknown"))...)
	add := func(counter metric.Int64Counter, n int) {
		if n > 0 {
			counter.Add(o.ctx, int64(n), keys)
		}
	}
	add(m.input, spend.Usage.Prompt())
	add(m.output, spend.Usage.Output)
	add(m.thinking, spend.Usage.Thinking)
	add(m.cacheRead, spend.Usage.CacheRead)
	add(m.cacheWrite, spend.Usage.CacheWrite)
	m.cost.Add(o.ctx, spend.USD, metric.WithAttributes(o.keys...))
}
