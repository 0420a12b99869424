package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
)

const (
	conversationKey = attribute.Key("gen_ai.conversation.id")
	modelKey        = attribute.Key("gen_ai.request.model")
	costKey         = attribute.Key("reckon.cost_usd")
)

// An operation is a span, with the attributes that its metrics share.
type operation struct {
	ctx   context.Context
	span  trace.Span
	began time.Time
	keys  []attribute.KeyValue
}

func (r *reporter) begin(ctx context.Context, name, subject string, kind trace.SpanKind, at time.Time, keys ...attribute.KeyValue) operation {
	o := operation{began: at, keys: append(keys, attribute.String("gen_ai.operation.name", name))}
	o.ctx, o.span = r.tracer.Start(ctx, name+" "+subject, trace.WithSpanKind(kind), trace.WithTimestamp(at), trace.WithAttributes(o.keys...))
	return o
}

// tag adds an attribute of few values to the span and its metrics.
func (o *operation) tag(kv attribute.KeyValue) {
	o.keys = append(o.keys, kv)
	o.span.SetAttributes(kv)
}

func (o *operation) fail(kind, why string) {
	o.tag(attribute.String("error.type", kind))
	o.span.SetStatus(codes.Error, why)
}

// finish ends the span and records how long it took. It returns the attributes, for further metrics.
func (o *operation) finish(duration metric.Float64Histogram, at time.Time) metric.MeasurementOption {
	keys := metric.WithAttributes(o.keys...)
	duration.Record(o.ctx, at.Sub(o.began).Seconds(), keys)
	o.span.End(trace.WithTimestamp(at))
	return keys
}

// A run is an agent at work on one question.
type run struct {
	*reporter
	operation
	conversation    string // empty for a subagent that is known only by its events
	requests, calls int64

	request *operation // in flight
	sent    time.Time  // by this process's clock; zero once the first chunk has come
}

func (r *reporter) beginRun(ctx context.Context, name, conversation string, at time.Time) *run {
	o := r.begin(ctx, "invoke_agent", name, trace.SpanKindInternal, at, attribute.String("gen_ai.agent.name", name), r.provider)
	return &run{reporter: r, operation: o, conversation: conversation}
}

func (r *run) ask(question string) {
	if r.content && question != "" {
		r.span.SetAttributes(messages("gen_ai.input.messages", message{Role: "user", Parts: []part{{Type: "text", Content: question}}}))
	}
}

func (r *run) event(e reckon.Event, attrs ...attribute.KeyValue) {
	attrs = append(attrs, attribute.String("reckon.topic", e.Topic))
	if r.content && e.Text != "" {
		attrs = append(attrs, attribute.String("reckon.text", e.Text))
	}
	r.span.AddEvent("reckon."+string(e.Kind), trace.WithTimestamp(e.Time), trace.WithAttributes(attrs...))
}

func (r *run) end(result *reckon.Result, at time.Time) {
	r.abandonRequest(at)
	if result.ID != "" {
		r.ask(result.Question) // it has had no event if it was submitted earlier, or if the run was resumed
		r.span.SetAttributes(conversationKey.String(result.ID), attribute.String("reckon.depth", string(result.Depth)), attribute.Int("reckon.rounds", result.Rounds))
		r.span.SetAttributes(usage(result.Usage)...)
	}
	if result.CostUSD != nil {
		r.span.SetAttributes(costKey.Float64(*result.CostUSD))
	}
	if result.Model != "" {
		r.tag(modelKey.String(result.Model))
	}
	if r.content && result.Answer != "" {
		r.span.SetAttributes(messages("gen_ai.output.messages", message{"assistant", []part{{Type: "text", Content: result.Answer}}, string(result.Status)}))
	}
	r.tag(attribute.String("reckon.status", string(result.Status)))
	if failed(result.Status) {
		r.fail(string(result.Status), reason(result, r.content))
	}
	keys := r.finish(r.runDuration, at)
	r.runRequests.Record(r.ctx, r.requests, keys)
	r.runCalls.Record(r.ctx, r.calls, keys)
}

// failed reports whether a run fell short by itself, rather than being stopped or paused.
func failed(s reckon.Status) bool {
	return s != reckon.Done && s != reckon.AwaitingApproval && s != reckon.Cancelled && s != reckon.Interrupted
}

// reason returns why a run is not done. That of a stuck or refused one can quote the conversation.
func reason(result *reckon.Result, content bool) string {
	if !content && (result.Status == reckon.Stuck || result.Status == reckon.Refused) {
		return string(result.Status)
	}
	return result.Error
}

// whyDiscarded returns why a reply was discarded. A refusal can quote the conversation.
func whyDiscarded(e reckon.Event, content bool) string {
	if !content && e.Reply.StopReason == claude.StopRefusal {
		return claude.StopRefusal
	}
	return e.Text
}

func (r *run) beginRequest(e reckon.Event) {
	r.abandonRequest(e.Time)
	q := e.Request
	o := r.begin(r.ctx, "chat", q.Model, trace.SpanKindClient, e.Time, r.provider, modelKey.String(q.Model))
	o.span.SetAttributes(attribute.Int("gen_ai.request.max_tokens", q.MaxTokens), attribute.Bool("gen_ai.request.stream", true), attribute.Int("reckon.round", e.Round))
	if r.conversation != "" {
		o.span.SetAttributes(conversationKey.String(r.conversation))
	}
	if q.Thinking.Effort != "" {
		o.span.SetAttributes(attribute.String("gen_ai.request.reasoning.level", string(q.Thinking.Effort)))
	}
	if q.Compact {
		o.span.SetAttributes(attribute.Bool("reckon.compaction", true))
	}
	r.request, r.sent = &o, time.Now()
	r.requests++
}

func (r *run) chunk() {
	if o := r.request; o != nil && !r.sent.IsZero() {
		wait := time.Since(r.sent).Seconds()
		o.span.SetAttributes(attribute.Float64("gen_ai.response.time_to_first_chunk", wait))
		r.firstChunk.Record(o.ctx, wait, metric.WithAttributes(o.keys...))
		r.sent = time.Time{}
	}
}

func (r *run) endRequest(e reckon.Event) {
	reply := e.Reply
	if r.request == nil { // a crash lost it, and the resumed run pays
		r.request = new(r.begin(r.ctx, "chat", reply.Model, trace.SpanKindClient, e.Time, r.provider, modelKey.String(reply.Model)))
	}
	o := r.request
	r.request = nil
	r.charge(o, reply.Spend)
	if reply.ID != "" {
		o.span.SetAttributes(attribute.String("gen_ai.response.id", reply.ID))
	}
	if reply.StopReason != "" {
		o.span.SetAttributes(attribute.StringSlice("gen_ai.response.finish_reasons", []string{reply.StopReason}))
	}
	if e.Kind == reckon.EventDiscard {
		o.fail("discarded", whyDiscarded(e, r.content))
	} else if r.content && o.span.IsRecording() {
		o.span.SetAttributes(messages("gen_ai.output.messages", messageOf(reply)))
	}
	keys := o.finish(r.requestDuration, e.Time)
	r.requestInput.Record(o.ctx, int64(reply.Spend.Usage.Prompt()), keys)
	r.requestOutput.Record(o.ctx, int64(reply.Spend.Usage.Output), keys)
}

// renewal reports the request behind a note, if that is on a renewal of the cache.
// It is left out of the histograms, which describe requests for a reply.
func (r *reporter) renewal(ctx context.Context, conversation string, note reckon.Event) {
	reply := note.Reply
	if reply == nil {
		return
	}
	o := r.begin(ctx, "chat", reply.Model, trace.SpanKindClient, note.Time.Add(-reply.Took), r.provider, modelKey.String(reply.Model))
	o.span.SetAttributes(attribute.Bool("reckon.renewal", true))
	if conversation != "" {
		o.span.SetAttributes(conversationKey.String(conversation))
	}
	r.charge(&o, reply.Spend)
	if reply.Spend.Estimated || reply.Spend.Usage.Prompt() == 0 { // no whole reply came
		o.fail("not_renewed", "")
	}
	o.span.End(trace.WithTimestamp(note.Time))
}

func (r *run) abandonRequest(at time.Time) {
	if r.request != nil {
		r.request.fail("abandoned", "")
		r.request.finish(r.requestDuration, at)
		r.request = nil
	}
}

func usage(u claude.Usage) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.Int("gen_ai.usage.input_tokens", u.Prompt()), // the conventions count cached tokens in
		attribute.Int("gen_ai.usage.output_tokens", u.Output),
		attribute.Int("gen_ai.usage.reasoning.output_tokens", u.Thinking),
		attribute.Int("gen_ai.usage.cache_read.input_tokens", u.CacheRead),
		attribute.Int("gen_ai.usage.cache_write.input_tokens", u.CacheWrite),
	}
}

// A call is a tool at work.
type call struct {
	operation
	id, tool string
	run      *run
	parent   *call // the script or subagent's call that it is inside

	subagent     *run
	nests        bool // something has happened inside it
	selfObserved bool // its subagent has a tree of its own
}

func (r *run) beginCall(e reckon.Event, parent *call) *call {
	ctx := r.ctx
	if parent != nil && parent.subagent == nil {
		ctx = parent.ctx
	}
	c := &call{id: e.Call.ID, tool: e.Call.Tool, run: r, parent: parent}
	c.operation = r.begin(ctx, "execute_tool", c.tool, trace.SpanKindInternal, e.Time, attribute.String("gen_ai.tool.name", c.tool))
	c.span.SetAttributes(attribute.String("gen_ai.tool.call.id", c.id), attribute.String("gen_ai.tool.type", "function"))
	if r.content {
		c.span.SetAttributes(attribute.String("gen_ai.tool.call.arguments", string(e.Call.Input)))
	}
	r.calls++
	return c
}

func (c *call) end(result *reckon.Call, at time.Time) {
	switch content := c.run.content; {
	case result == nil:
		c.fail("abandoned", "")
	case result.IsError && content:
		c.fail("tool_error", result.Output)
	case result.IsError:
		c.fail("tool_error", "")
	case content:
		c.span.SetAttributes(attribute.String("gen_ai.tool.call.result", result.Output))
	}
	if result != nil && !c.nests { // a call that starts early is reported only after its reply
		at = c.began.Add(result.Took)
	}
	c.finish(c.run.callDuration, at)
}
