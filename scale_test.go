package reckon_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/recording/events"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// BenchmarkScale times each job at a large size and at ten times that. Jobs
// that need a model include the stand-in, which runs in the same process.
func BenchmarkScale(b *testing.B) {
	for _, job := range []struct {
		name    string
		size    int
		prepare func(b *testing.B, n int) func() error
	}{
		{"NewWithTools", 232, newWithTools}, {"AskWithTools", 232, askWithTools},
		{"RestoreRounds", 1000, restoreRounds}, {"CallsInOneReply", 100, callsInOneReply},
		{"CallsFromCode", 1000, callsFromCode}, {"ResultKB", 1000, resultKB},
		{"TypedRows", 1000, typedRows}, {"Subagents", 10, subagents},
	} {
		for _, n := range []int{job.size, 10 * job.size} {
			b.Run(fmt.Sprint(job.name, "/", n), func(b *testing.B) {
				do := job.prepare(b, n)
				b.ReportAllocs()
				for b.Loop() {
					if err := do(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func numberedTools(n int) (tools []reckon.Tool) {
	for i := range n {
		t := echo
		t.Name, t.Description = fmt.Sprint("tool_", i), strings.Repeat(fmt.Sprint("Finds records of kind ", i, ". "), 20)
		t.Schema = fmt.Appendf(nil, `{"type":"object","properties":{"text":{"type":"string"},"limit_%d":{"type":"integer","minimum":1}}}`, i)
		tools = append(tools, t)
	}
	return tools
}

func newWithTools(_ *testing.B, n int) func() error {
	cfg := reckon.Config{APIKey: "dummy-key", Tools: numberedTools(n)}
	return func() error {
		_, err := reckon.New(cfg)
		return err
	}
}

// running returns a job that runs one question on a model with those replies.
func running(b *testing.B, cfg reckon.Config, replies ...rt.Turn) func() error {
	cfg.MaxCost = 1e6
	agent := agentFor(b, rt.Config{Keep: 1}.Start(b, rt.Rounds(replies...)), cfg)
	return func() error {
		result, err := agent.Run(b.Context(), "Go.")
		if result.Status != reckon.Done || result.ToolErrors > 0 {
			return fmt.Errorf("%s, with %d failed calls: %s", result.Status, result.ToolErrors, result.Error)
		}
		return err
	}
}

func askWithTools(b *testing.B, n int) func() error {
	return running(b, reckon.Config{Tools: numberedTools(n)}, rt.Reply(rt.Call("search_tools", `{"query":"tool_7"}`)), rt.Reply(rt.Call("tool_7", words{"a"})), rt.Say("Done."))
}

func restoreRounds(b *testing.B, n int) func() error {
	agent, _ := start(b, reckon.Config{Tools: []reckon.Tool{echo}}, rt.Reply(rt.Think("Look."), callEcho(strings.Repeat("word ", 200))), rt.Say("Done."))
	conv := agent.NewConversation()
	ask(b, conv, "Go.", reckon.Done)
	one := conv.Entries()
	first := slices.IndexFunc(one, func(e record.Entry) bool { return e.Request != nil })
	last := slices.IndexFunc(one, func(e record.Entry) bool { return e.Result != nil })
	entries := slices.Concat(one[:first], slices.Repeat(one[first:last+1], n))
	for i := range entries {
		entries[i].Seq = i + 1
	}
	return func() error {
		_, err := agent.Restore("long", entries)
		return err
	}
}

func callsInOneReply(b *testing.B, n int) func() error {
	return running(b, reckon.Config{Tools: []reckon.Tool{readOnly(echo)}, MaxTokens: 128_000}, rt.Reply(slices.Repeat([]rt.Part{callEcho("a")}, n)...), rt.Say("Done."))
}

func callsFromCode(b *testing.B, n int) func() error {
	script := tool("script", func(ctx context.Context) (any, error) {
		for range n {
			if _, err := reckon.ScopeOf(ctx).Call(ctx, "echo", json.RawMessage(`{"text":"a"}`)); err != nil {
				return nil, err
			}
		}
		return "ran", nil
	})
	script.Describe = func([]reckon.Tool, int) string { return "Runs a script." }
	return running(b, reckon.Config{Tools: []reckon.Tool{echo, script}}, rt.Reply(rt.Call("script", nil)), rt.Say("Done."))
}

func resultKB(b *testing.B, n int) func() error {
	text := strings.Repeat("2026-03-01,north,bolts,1250.50\n", n*1000/31)
	dump := tool("dump", func(context.Context) (any, error) { return text, nil })
	return running(b, reckon.Config{Tools: []reckon.Tool{dump}, APIKey: "dummy-key-1"}, rt.Reply(rt.Call("dump", nil)), rt.Say("Done."))
}

func typedRows(b *testing.B, n int) func() error {
	rows, _ := json.Marshal(map[string]any{"answer": slices.Repeat([]verdict{{Ticker: "NVDA", Shares: 3}}, n)})
	agent := agentFor(b, rt.Config{Keep: 1}.Start(b, rt.Rounds(rt.Say(string(rows)))), reckon.Config{MaxTokens: 128_000})
	return func() error {
		_, _, err := reckon.Ask[[]verdict](b.Context(), agent, "Which?")
		return err
	}
}

func subagents(b *testing.B, n int) func() error {
	helper := agentFor(b, rt.Config{Keep: 1}.Start(b, rt.Rounds(rt.Say("Read."))), reckon.Config{})
	calls := slices.Repeat([]rt.Part{rt.Call("reader", map[string]string{"task": "Read it."})}, n)
	return running(b, reckon.Config{Tools: []reckon.Tool{helper.AsTool("reader", "Reads.")}}, rt.Reply(calls...), rt.Say("Done."))
}

// A canned is a transport that answers at once with a thought and a call, and in the end with words.
type canned struct{ left int }

func (c *canned) RoundTrip(r *http.Request) (*http.Response, error) {
	_, _ = io.Copy(io.Discard, r.Body)
	_ = r.Body.Close()
	c.left--
	stream := cannedAnswer
	if c.left > 0 {
		stream = strings.Replace(cannedCall, "toolu_1", "toolu_"+strconv.Itoa(c.left), 1)
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: io.NopCloser(strings.NewReader(stream))}, nil
}

var (
	cannedCall   = cannedReply("tool_use", `{"type":"tool_use","id":"toolu_1","name":"page","input":{}}`, `{"type":"input_json_delta","partial_json":"{}"}`)
	cannedAnswer = cannedReply("end_turn", `{"type":"text","text":""}`, `{"type":"text_delta","text":"Done."}`)
)

func cannedReply(stop, block, delta string) string {
	return events.Frame("message_start", `"message":{"id":"msg_1","usage":{"input_tokens":9,"cache_read_input_tokens":5000}}`) +
		events.Frame("content_block_start", `"index":0,"content_block":{"type":"thinking","thinking":""}`) +
		strings.Repeat(events.Frame("content_block_delta", `"index":0,"delta":{"type":"thinking_delta","thinking":"One more page. "}`), 20) +
		events.Frame("content_block_delta", `"index":0,"delta":{"type":"signature_delta","signature":"c2ln"}`) +
		events.Frame("content_block_stop", `"index":0`) +
		events.Frame("content_block_start", `"index":1,"content_block":`+block) +
		events.Frame("content_block_delta", `"index":1,"delta":`+delta) +
		events.Frame("content_block_stop", `"index":1`) +
		events.Frame("message_delta", `"delta":{"stop_reason":"`+stop+`"},"usage":{"output_tokens":90}`) + events.Frame("message_stop", "")
}

// BenchmarkRun shows what the library itself takes for a run and for its rounds, with no server and no socket.
func BenchmarkRun(b *testing.B) {
	for _, rounds := range []int{1, 200} {
		b.Run(fmt.Sprint("rounds=", rounds), func(b *testing.B) {
			model := new(canned)
			agent := must(reckon.New(reckon.Config{
				APIKey: "dummy-key-1", BaseURL: "http://127.0.0.1", HTTPClient: &http.Client{Transport: model},
				Tools: []reckon.Tool{readOnly(pageOf(1000))}, Depth: reckon.Deep, MaxRounds: rounds,
			}))
			b.ReportAllocs()
			for b.Loop() {
				model.left = rounds
				if result := must(agent.Run(b.Context(), "Read on.")); result.Status != reckon.Done || result.Rounds != rounds {
					b.Fatalf("%s after %d rounds: %s", result.Status, result.Rounds, result.Error)
				}
			}
		})
	}
}
