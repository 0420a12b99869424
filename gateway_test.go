package reckon_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	rt "github.com/reckon/reckon/reckontest"
)

// framed returns a stream from a short form of its events, which semicolons divide.
func framed(script string) rt.Turn {
	var b strings.Builder
	for event := range strings.SplitSeq(script, "; ") {
		words := append(strings.SplitN(event, " ", 3), "", "")
		at, rest := `"index":`+words[1]+`,`, words[2]
		if words[1] == "_" {
			at = ""
		}
		quoted, _ := json.Marshal(rest)
		start, delta := `{`+at+`"type":"content_block_start","content_block":`, `{`+at+`"type":"content_block_delta","delta":`
		fmt.Fprintf(&b, "data: %s\n\n", cmp.Or(map[string]string{
			"begin":    `{"type":"message_start","message":{"id":"m","usage":{"input_tokens":10,"output_tokens":0}}}`,
			"text":     start + `{"type":"text","text":""}}`,
			"thinking": start + `{"type":"thinking","thinking":""}}`,
			"call":     start + `{"type":"tool_use","name":"pay","input":{},"id":` + string(quoted) + `}}`,
			"whole":    start + `{"type":"tool_use","name":"pay","id":"w","input":` + rest + `}}`,
			"say":      delta + `{"type":"text_delta","text":` + string(quoted) + `}}`,
			"input":    delta + `{"type":"input_json_delta","partial_json":` + string(quoted) + `}}`,
			"stop":     `{` + at + `"type":"content_block_stop"}`,
			"reason":   `{"type":"message_delta","delta":{"stop_reason":"` + words[1] + `"},"usage":{"input_tokens":0,"output_tokens":5}}`,
			"end":      `{"type":"message_stop"}`,
		}[words[0]], event))
	}
	return rt.Replay(http.StatusOK, b.String())
}

// payments returns an agent on a plain server, and the inputs of the calls that its tool has run.
func payments(t *testing.T, turns ...rt.Turn) (*reckon.Agent, *rt.Server, *[]string) {
	var paid []string
	pay := reckon.NewTool("pay", "Pays.", func(_ context.Context, in struct {
		To string `json:"to,omitempty"`
	},
	) (string, error) {
		paid = append(paid, in.To)
		return "paid", nil
	})
	srv := rt.Config{Models: []claude.Model{claude.Guess("qwen3")}, SkipSignatures: true}.Start(t, turns...)
	return agentFor(t, srv, reckon.Config{Model: "qwen3", Tools: []reckon.Tool{pay}, MaxParallel: 1}), srv, &paid
}

func TestAWholeReplyIsTakenHoweverItIsFramed(t *testing.T) {
	const a, b = `{"to":"a"}`, `{"to":"b"}`
	for name, c := range map[string]struct{ stream, paid string }{
		"a call under end_turn":   {"begin; call 0 c; input 0 " + a + "; stop 0; reason end_turn; end", "a"},
		"an empty text before it": {"begin; text 0; stop 0; call 1 c; input 1 " + a + "; stop 1; reason end_turn; end", "a"},
		"a call with no fields":   {"begin; call 0 c; input 0 {}; stop 0; reason end_turn; end", ""},
		"[DONE] for the last":     {"begin; call 0 c; input 0 " + a + "; stop 0; reason tool_use; [DONE]", "a"},
		"no last event":           {"begin; call 0 c; input 0 " + a + "; stop 0; reason tool_use", "a"},
		"no first event":          {"call 0 c; input 0 " + a + "; stop 0; reason tool_use; end", "a"},
		"the first event twice":   {"begin; begin; call 0 c; input 0 " + a + "; stop 0; reason tool_use; end", "a"},
		"OpenAI's stop reason":    {"begin; call 0 c; input 0 " + a + "; stop 0; reason tool_calls; end", "a"},
		"numbered from 1":         {"begin; call 1 c; input 1 " + a + "; stop 1; call 3 d; input 3 " + b + "; stop 3; reason tool_use; end", "a b"},
		"one number for all":      {"begin; call 0 c; input 0 " + a + "; stop 0; call 0 d; input 0 " + b + "; stop 0; reason tool_use; end", "a b"},
		"no numbers":              {"begin; call _ c; input _ " + a + "; stop _; call _ d; input _ " + b + "; stop _; reason tool_use; end", "a b"},
		"no stops":                {"begin; text 0; say 0 So; call 1 c; input 1 " + a + "; call 2 d; input 2 " + b + "; reason tool_use; end", "a b"},
		"a start and stop twice":  {"begin; call 0 c; call 0 c; input 0 " + a + "; stop 0; stop 0; reason tool_use; end", "a"},
		"text with no start":      {"begin; say 0 So; call 1 c; input 1 " + a + "; stop 1; reason tool_use; end", "a"},
		"text within a thought":   {"begin; thinking 0; say 0 So; stop 0; call 1 c; input 1 " + a + "; stop 1; reason tool_use; end", "a"},
		"an empty text in a call": {"begin; call 0 c; say 0; input 0 " + a + "; stop 0; say 0; reason tool_use; end", "a"},
		"calls with no ids":       {"begin; call 0; input 0 " + a + "; stop 0; call 1; input 1 " + b + "; stop 1; reason tool_use; end", "a b"},
		"one id for unlike calls": {"begin; call 0 c; input 0 " + a + "; stop 0; call 1 c; input 1 " + b + "; stop 1; reason tool_use; end", "a b"},
		"input in the start":      {"begin; whole 0 " + a + "; stop 0; reason end_turn; end", "a"},
	} {
		t.Run(name, func(t *testing.T) {
			agent, srv, paid := payments(t, framed(c.stream), framed("begin; text 0; say 0 Paid.; stop 0; reason stop; [DONE]"))
			o := ask(t, agent, "Pay.", reckon.Done)
			equal(t, "answer", o.Answer, "Paid.")
			equal(t, "calls", fmt.Sprintf("%q", *paid), fmt.Sprintf("%q", strings.Split(c.paid, " ")))
			equal(t, "requests", len(generated(srv)), 2)
			equal(t, "tokens written", o.Usage.Output, 10)
		})
	}
}

func TestACallThatMayBeCutOffNeverRuns(t *testing.T) {
	for name, stream := range map[string]string{
		"half its input":        `begin; call 0 c; input 0 {"to":"a; stop 0; reason end_turn; end`,
		"half, and left open":   `begin; call 0 c; input 0 {"to":"a; reason tool_use; end`,
		"none of its input":     `begin; call 0 c; stop 0; reason end_turn; end`,
		"none, and left open":   `begin; call 0 c; reason tool_use; [DONE]`,
		"at the limit":          `begin; call 0 c; input 0 {"to":"a"}; stop 0; reason length; end`,
		"no stop reason":        `begin; call 0 c; input 0 {"to":"a"}; stop 0; [DONE]`,
		"no end at all":         `begin; call 0 c; input 0 {"to":"a"}; stop 0`,
		"input after its stop":  `begin; call 0 c; stop 0; input 0 {"to":"a"}; reason tool_use; end`,
		"input for either":      `begin; call 0 c; call 1 d; input 2 {"to":"a"}; reason tool_use; end`,
		"two inputs in one":     `begin; call 0 c; input 0 {"to":"a"}; input 0 {"to":"b"}; stop 0; reason tool_use; end`,
		"the same call twice":   `begin; call 0 c; input 0 {"to":"a"}; stop 0; call 1 c; input 1 {"to":"a"}; stop 1; reason tool_use; end`,
		"an error, then an end": `begin; call 0 c; input 0 {"to":"a"}; stop 0; {"error":{"message":"lost","type":"api_error"}}; reason end_turn; end`,
	} {
		t.Run(name, func(t *testing.T) {
			agent, _, paid := payments(t, framed(stream), rt.Say("Not paid."))
			equal(t, "answer", ask(t, agent, "Pay.", reckon.Done).Answer, "Not paid.")
			equal(t, "calls", len(*paid), 0)
		})
	}
}

func TestAReplyThatIsMalformedTwiceIsNotAskedForAgain(t *testing.T) {
	agent, srv, _ := payments(t, rt.Rounds(framed("begin; text 0; say 0 So; stop 0; [DONE]")))
	mentions(t, ask(t, agent, "Pay.", reckon.Failed).Error, "no stop reason", "gateway")
	equal(t, "requests", len(generated(srv)), 2)
}

func TestAGatewayThatDoesNotStreamAndTakesItsKeyInTheQuery(t *testing.T) {
	const key = "dummy-gateway-key-81726354"
	var bodies []string
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies = append(bodies, string(body))
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path != "/v1/messages" || r.URL.Query().Get("key") != key || len(bodies) > 1 {
			http.Error(w, `{"detail":"refused: `+r.URL.String()+`"}`, http.StatusForbidden)
			return
		}
		fmt.Fprint(w, `{"content":[{"type":"tool_use","id":"c","name":"echo","input":{"text":"echoed"}}],"stop_reason":"end_turn","usage":{"input_tokens":9,"output_tokens":9}}`)
	}))
	defer gateway.Close()
	agent, err := reckon.New(reckon.Config{BaseURL: gateway.URL + "/v1?key=" + key, Tools: []reckon.Tool{echo}})
	if err != nil {
		t.Fatal(err)
	}
	conv := agent.NewConversation()
	o := ask(t, conv, "Go.", reckon.Failed)
	mentions(t, bodies[len(bodies)-1], "tool_result")
	mentions(t, o.Error, "refused: /v1/messages")
	stored, _ := json.Marshal(conv.Entries())
	equal(t, "the key is kept or shown", strings.Contains(string(stored)+o.err.Error(), key), false)
}

func TestHowLongAReplyMayBeSilent(t *testing.T) {
	for name, c := range map[string]struct {
		cfg  reckon.Config
		want time.Duration
	}{
		"by default":               {reckon.Config{}, 5 * time.Minute},
		"on a platform like AWS's": {reckon.Config{Platform: &claude.Platform{NoPings: true}}, 15 * time.Minute},
		"on Bedrock, by a gateway": {reckon.Config{Model: "bedrock/global.anthropic.claude-opus-5-5"}, 15 * time.Minute},
		"as it is set":             {reckon.Config{StallTimeout: time.Hour}, time.Hour},
	} {
		synctest.Test(t, func(t *testing.T) {
			silent := func(d time.Duration) rt.Turn { return rt.Reply(rt.Think("Hm.").Midway(rt.Sleep(d)), rt.Text("Yes.")) }
			srv := rt.Config{InMemory: true, Without: rt.PingEvents}.Start(t, silent(c.want+time.Second), silent(c.want-time.Second))
			c.cfg.HTTPClient, c.cfg.Depth = srv.Client(), reckon.Deep
			equal(t, "stalls "+name, len(ask(t, agentFor(t, srv, c.cfg), "Why?", reckon.Done).of(reckon.EventDiscard)), 1)
		})
	}
}

func TestACountThatAGatewayLeavesOutIsNoReasonToPassTheCap(t *testing.T) {
	for _, usage := range []string{``, `"input_tokens":0,"output_tokens":0`, `"input_tokens":0,"output_tokens":3`, `"input_tokens":9000,"output_tokens":0`} {
		agent, _ := start(t, reckon.Config{System: longSystem}, billedAs(usage))
		if o := ask(t, agent, "Why?", reckon.Done); !o.CostEstimated || *o.CostUSD < 0.03 {
			t.Errorf("{%s} costs $%f, estimated: %v", usage, *o.CostUSD, o.CostEstimated)
		}
	}
}
