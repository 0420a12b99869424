package telemetry_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/telemetry"
)

// private stands in every piece of content.
const private = "zebrafish"

func tool(name string, run func(context.Context) (any, error)) reckon.Tool {
	return reckon.Tool{
		Name: name, Schema: json.RawMessage(`{"type":"object"}`),
		Run: func(ctx context.Context, _ json.RawMessage) (any, error) { return run(ctx) },
	}
}

var (
	look = tool("look", func(context.Context) (any, error) { return "result " + private, nil })
	slip = tool("slip", func(context.Context) (any, error) { return nil, errors.New("error " + private) })
)

func newAgent(t testing.TB, observe telemetry.Observer, tools []reckon.Tool, turns ...rt.Turn) (*reckon.Agent, *rt.Server) {
	srv := rt.Start(t, turns...)
	agent, err := reckon.New(reckon.Config{BaseURL: srv.URL, APIKey: "dummy", Observe: observe, Tools: tools, RetryDelay: time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	return agent, srv
}

// work runs a question with a retry, a call that works and one that fails.
func work(t *testing.T, observe telemetry.Observer) (*reckon.Result, *rt.Server) {
	input := map[string]string{"about": "input " + private}
	agent, srv := newAgent(t, observe, []reckon.Tool{look, slip},
		rt.Fail(529, "Overloaded"),
		rt.Reply(rt.Think("thought "+private), rt.Call("look", input), rt.Call("slip", input)),
		rt.Say("answer "+private))
	result, err := agent.Run(t.Context(), "question "+private+strings.Repeat(" and so on", 500))
	if err != nil {
		t.Fatal(err)
	}
	return result, srv
}

type recorder struct {
	*tracetest.SpanRecorder
	metrics *sdkmetric.ManualReader
	tracers *sdktrace.TracerProvider
	observe telemetry.Observer
}

func record(cfg telemetry.Config) *recorder {
	r := &recorder{SpanRecorder: tracetest.NewSpanRecorder(), metrics: sdkmetric.NewManualReader()}
	r.tracers = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(r))
	cfg.Tracers, cfg.Meters = r.tracers, sdkmetric.NewMeterProvider(sdkmetric.WithReader(r.metrics))
	r.observe = telemetry.New(cfg)
	return r
}

// wantTree compares the spans, drawn as an outline with ! for an error and siblings sorted.
func (r *recorder) wantTree(t *testing.T, want string) {
	t.Helper()
	var draw func(parent [8]byte, indent string) string
	draw = func(parent [8]byte, indent string) string {
		var children []string
		for _, s := range r.Ended() {
			if s.Parent().SpanID() == parent {
				name := strings.TrimSuffix(s.Name(), " claude-opus-5-5")
				if s.Status().Code == codes.Error {
					name += "!"
				}
				children = append(children, "\n"+indent+name+draw(s.SpanContext().SpanID(), indent+"  "))
			}
		}
		slices.Sort(children)
		return strings.Join(children, "")
	}
	if got := draw([8]byte{}, ""); got != want || len(r.Started()) != strings.Count(want, "\n") {
		t.Errorf("%d spans began, and these ended:%s\nwant:%s", len(r.Started()), got, want)
	}
}

func (r *recorder) last(name string) (found sdktrace.ReadOnlySpan, attrs map[attribute.Key]any) {
	for _, s := range r.Ended() {
		if strings.HasPrefix(s.Name(), name) {
			found, attrs = s, map[attribute.Key]any{}
			for _, kv := range s.Attributes() {
				attrs[kv.Key] = kv.Value.AsInterface()
			}
		}
	}
	return found, attrs
}

// totals returns the sum of each counter, and the number of samples of each histogram.
func (r *recorder) totals(t *testing.T) map[string]float64 {
	var collected metricdata.ResourceMetrics
	if err := r.metrics.Collect(t.Context(), &collected); err != nil {
		t.Fatal(err)
	}
	totals := map[string]float64{}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		encoded, _ := json.Marshal(m.Data)
		for _, point := range gjson.GetBytes(encoded, "DataPoints").Array() {
			totals[m.Name] += point.Get("Value").Num + point.Get("Count").Num
		}
	}
	return totals
}

func TestSpansAndMetrics(t *testing.T) {
	r := record(telemetry.Config{Provider: "bedrock"})
	result, srv := work(t, r.observe)
	r.wantTree(t, `
invoke_agent reckon
  chat
  chat
  chat!
  execute_tool look
  execute_tool slip!`)

	u := result.Usage
	for name, want := range map[string]map[attribute.Key]any{
		"invoke_agent": {
			"gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": result.ID, "reckon.status": "done",
			"gen_ai.usage.input_tokens": int64(u.Prompt()), "reckon.cost_usd": *result.CostUSD,
		},
		"chat": {
			"gen_ai.provider.name": "aws.bedrock", "gen_ai.request.model": "claude-opus-5-5", "gen_ai.conversation.id": result.ID,
			"gen_ai.usage.input_tokens": int64(srv.Last().Prompt), "gen_ai.response.finish_reasons": []string{"end_turn"},
		},
		"execute_tool slip": {"gen_ai.tool.name": "slip", "gen_ai.tool.call.id": srv.Last().Results[1].ID, "error.type": "tool_error"},
	} {
		_, got := r.last(name)
		for key, value := range want {
			if fmt.Sprint(got[key]) != fmt.Sprint(value) {
				t.Errorf("%s has %s = %v, want %v", name, key, got[key], value)
			}
		}
	}

	totals := r.totals(t)
	for name, want := range map[string]int{
		"gen_ai.invoke_agent.duration": 1, "gen_ai.client.inference.duration": 3, "gen_ai.execute_tool.duration": 2,
		"gen_ai.client.inference.time_to_first_chunk":           2,
		"gen_ai.client.inference.usage.input_tokens":            u.Prompt(),
		"gen_ai.client.inference.usage.output_tokens":           u.Output,
		"gen_ai.client.inference.usage.cache_read.input_tokens": u.CacheRead,
	} {
		if totals[name] != float64(want) || want == 0 {
			t.Errorf("%s is %v, want %d", name, totals[name], want)
		}
	}
	if math.Abs(totals["reckon.cost"]-srv.Cost()) > 1e-9 {
		t.Errorf("the cost is %v, and the bill %v", totals["reckon.cost"], srv.Cost())
	}
}

func TestContentOnlyWhenAskedFor(t *testing.T) {
	for _, content := range []bool{false, true} {
		r := record(telemetry.Config{Content: content})
		work(t, r.observe)
		all, _ := json.Marshal(tracetest.SpanStubsFromReadOnlySpans(r.Ended()))
		for _, kind := range []string{"question", "thought", "input", "result", "error", "answer"} {
			if strings.Contains(string(all), kind+" "+private) != content {
				t.Errorf("with Content %v, the %s is wrongly there or missing", content, kind)
			}
		}
	}
}

func TestTheReasonForARefusalIsContent(t *testing.T) {
	var out strings.Builder
	r := record(telemetry.Config{})
	agent, _ := newAgent(t, telemetry.Join(r.observe, telemetry.Log(slog.New(slog.NewTextHandler(&out, nil)))), nil, rt.Reply().Refuse("cyber", "It is about "+private))
	if result, _ := agent.Run(t.Context(), "Go."); !strings.Contains(result.Error, private) {
		t.Fatalf("the run ended with %q", result.Error)
	}
	spans, _ := json.Marshal(tracetest.SpanStubsFromReadOnlySpans(r.Ended()))
	if all := string(spans) + out.String(); strings.Contains(all, private) {
		t.Errorf("it is quoted in %s", all)
	}
}

func TestCodeAndSubagentsNest(t *testing.T) {
	for _, shared := range []bool{false, true} {
		r := record(telemetry.Config{Agent: "lead"})
		var own telemetry.Observer
		if shared {
			own = r.observe
		}
		code := func(name, input string) reckon.Tool {
			script := tool("code", func(ctx context.Context) (any, error) {
				return reckon.ScopeOf(ctx).Call(ctx, name, json.RawMessage(input))
			})
			script.Describe = func([]reckon.Tool, int) string { return "Runs code." }
			return script
		}
		// Both models use one id, as local servers do.
		rounds := rt.Rounds(rt.Reply(rt.Call("code", "{}").ID("call_0")), rt.Say("Done."))
		researcher, inner := newAgent(t, own, []reckon.Tool{look, code("look", "{}")}, rounds)
		lead, outer := newAgent(t, r.observe, []reckon.Tool{researcher.AsTool("research", "Researches."), code("research", `{"task":"Look."}`)}, rounds)
		ctx, span := r.tracers.Tracer("app").Start(t.Context(), "request")
		if _, err := lead.Run(ctx, "Go."); err != nil {
			t.Fatal(err)
		}
		span.End()
		r.wantTree(t, `
request
  invoke_agent lead
    chat
    chat
    execute_tool code
      execute_tool research
        invoke_agent research
          chat
          chat
          execute_tool code
            execute_tool look`)
		if got, want := r.totals(t)["reckon.cost"], inner.Cost()+outer.Cost(); math.Abs(got-want) > 1e-9 {
			t.Errorf("the cost is %v, and the bills %v", got, want)
		}
	}
}

// The lead and its subagent each renew once during the call, and the lead once more after its run.
func TestRenewalsAreCountedOnce(t *testing.T) {
	for _, shared := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			r := record(telemetry.Config{})
			srv := rt.Config{InMemory: true}.Start(t, rt.Reply(rt.Call("research", `{"task":"Rest."}`)), rt.Reply(rt.Call("nap", "{}")), rt.Say("Rested."), rt.Say("Done."))
			agent := func(observe telemetry.Observer, tool reckon.Tool) *reckon.Agent {
				tool.Timeout = time.Hour
				agent, err := reckon.New(reckon.Config{
					BaseURL: srv.URL, APIKey: "dummy", HTTPClient: srv.Client(), System: strings.Repeat("Be brief. ", 2000), Observe: observe, Tools: []reckon.Tool{tool},
				})
				if err != nil {
					t.Fatal(err)
				}
				return agent
			}
			var own telemetry.Observer
			if shared {
				own = r.observe
			}
			researcher := agent(own, tool("nap", func(context.Context) (any, error) { time.Sleep(290 * time.Second); return "", nil }))
			conv := agent(r.observe, researcher.AsTool("research", "Researches.")).NewConversation()
			if _, err := conv.Run(t.Context(), "Go."); err != nil {
				t.Fatal(err)
			}
			stop := conv.KeepWarm(t.Context())
			time.Sleep(5 * time.Minute)
			spent := stop()

			r.wantTree(t, `
chat
invoke_agent reckon
  chat
  chat
  chat
  execute_tool research
    invoke_agent research
      chat
      chat
      chat
      execute_tool nap`)
			if _, got := r.last("chat"); got["reckon.renewal"] != true || got["gen_ai.conversation.id"] != conv.ID() || math.Abs(got["reckon.cost_usd"].(float64)-spent) > 1e-9 {
				t.Errorf("the renewal for $%v has %v", spent, got)
			}
			totals := r.totals(t)
			if math.Abs(totals["reckon.cost"]-srv.Cost()) > 1e-9 || totals["gen_ai.client.inference.usage.cache_read.input_tokens"] != float64(srv.Billed().CacheRead) ||
				totals["gen_ai.invoke_agent.duration"] != 2 || totals["gen_ai.client.inference.duration"] != 4 {
				t.Errorf("the bill is $%v for %+v, and the metrics are %v", srv.Cost(), srv.Billed(), totals)
			}
		})
	}
}

func TestARefusedRenewalIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := record(telemetry.Config{})
		srv := rt.Config{InMemory: true}.Start(t, rt.Say("So."))
		srv.Intercept(func(r *rt.Request) bool { return r.MaxTokens == 0 }, rt.Fail(400, "max_tokens must be positive"))
		agent, err := reckon.New(reckon.Config{BaseURL: srv.URL, APIKey: "dummy", HTTPClient: srv.Client(), System: strings.Repeat("Be brief. ", 2000), Observe: r.observe})
		if err != nil {
			t.Fatal(err)
		}
		conv := agent.NewConversation()
		if _, err := conv.Run(t.Context(), "Go."); err != nil {
			t.Fatal(err)
		}
		stop := conv.KeepWarm(t.Context())
		time.Sleep(5 * time.Minute)
		stop()
		if _, got := r.last("chat"); got["reckon.renewal"] != true || got["error.type"] != "not_renewed" {
			t.Errorf("the renewal has %v", got)
		}
	})
}

func TestSubagentCallWithItsCallersID(t *testing.T) {
	r := record(telemetry.Config{})
	rounds := func(name string) rt.Turn {
		return rt.Rounds(rt.Reply(rt.Call(name, `{"task":"Look."}`).ID("call_0")), rt.Say("Done."))
	}
	researcher, _ := newAgent(t, nil, []reckon.Tool{look}, rounds("look"))
	lead, _ := newAgent(t, r.observe, []reckon.Tool{researcher.AsTool("research", "Researches.")}, rounds("research"))
	if _, err := lead.Run(t.Context(), "Go."); err != nil {
		t.Fatal(err)
	}
	r.wantTree(t, `
invoke_agent reckon
  chat
  chat
  execute_tool research
    invoke_agent research
      chat
      chat
      execute_tool look`)
}

func TestCancelledRunEndsEverySpan(t *testing.T) {
	r := record(telemetry.Config{})
	ctx, cancel := context.WithCancel(t.Context())
	wait := tool("wait", func(ctx context.Context) (any, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	})
	wait.ReadOnly = true // so that it is left without a result
	agent, _ := newAgent(t, r.observe, []reckon.Tool{wait}, rt.Reply(rt.Call("wait", "{}")))
	defer cancel()
	for e, err := range agent.Stream(ctx, "Go.") {
		if e.Kind == reckon.EventCall {
			cancel()
		} else if e.Kind == reckon.EventEnd && !errors.Is(err, context.Canceled) {
			t.Errorf("the run ended with %v", err)
		}
	}
	r.wantTree(t, `
invoke_agent reckon
  chat
  execute_tool wait!`)
}

func TestFailedRun(t *testing.T) {
	r := record(telemetry.Config{})
	agent, _ := newAgent(t, r.observe, nil, rt.Fail(403, "Not allowed"))
	if _, err := agent.Run(t.Context(), "Go."); err == nil {
		t.Fatal("the run did not fail")
	}
	if span, attrs := r.last("invoke_agent"); attrs["error.type"] != "failed" || !strings.Contains(span.Status().Description, "Not allowed") {
		t.Errorf("got %v and %v", span.Status(), attrs)
	}
}

func TestLog(t *testing.T) {
	var out strings.Builder
	logger := slog.New(slog.NewTextHandler(&out, &slog.HandlerOptions{Level: slog.LevelDebug}))
	result, _ := work(t, telemetry.Join(nil, telemetry.Log(logger)))
	for _, want := range []string{`INFO msg="run began"`, `WARN msg="reply discarded"`, `DEBUG msg=reply`, `DEBUG msg=call`, `WARN msg="call failed"`, `INFO msg="run ended"`} {
		if !strings.Contains(out.String(), want+" conversation="+result.ID) {
			t.Errorf("the log lacks %s", want)
		}
	}
	if t.Failed() || strings.Contains(out.String(), private) {
		t.Errorf("the log is:\n%s", &out)
	}
	if telemetry.Join(nil, nil) != nil {
		t.Error("joining nothing gives an observer")
	}
}

// A server submits a question, and a runner then resumes it.
func TestSubmittedRun(t *testing.T) {
	var out strings.Builder
	r := record(telemetry.Config{Content: true})
	agent, _ := newAgent(t, telemetry.Join(r.observe, telemetry.Log(slog.New(slog.NewTextHandler(&out, nil)))), nil, rt.Say("Fine."))
	conv := agent.NewConversation()
	if err := conv.Submit(t.Context(), private); err != nil {
		t.Fatal(err)
	} else if _, err := conv.Resume(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, attrs := r.last("invoke_agent"); !strings.Contains(fmt.Sprint(attrs["gen_ai.input.messages"]), private) || strings.Count(out.String(), "run began") != 1 {
		t.Errorf("the span has %v, and the log is:\n%s", attrs, &out)
	}
}

// BenchmarkObserve replays the events of a run with two requests and a call.
func BenchmarkObserve(b *testing.B) {
	agent, _ := newAgent(b, nil, []reckon.Tool{look}, rt.Reply(rt.Think("Hm."), rt.Call("look", "{}")), rt.Say("Done."))
	var events []reckon.Event
	for e, err := range agent.Stream(b.Context(), "Go.") {
		if err != nil {
			b.Fatal(err)
		}
		events = append(events, e)
	}
	observe := telemetry.New(telemetry.Config{
		Tracers: sdktrace.NewTracerProvider(), Meters: sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader())),
	})
	b.ReportAllocs()
	for b.Loop() {
		listen := observe(b.Context(), "id")
		for _, e := range events {
			listen(e)
		}
	}
}
