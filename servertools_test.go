package reckon_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/recording"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

var peru = reckontest.Page{URL: "https://example.com/peru", Title: "Peru", Text: "Lima is the capital."}

func TestWebSearchPausesAndCites(t *testing.T) {
	agent, srv := start(t, reckon.Config{ServerTools: serverTools(threeSearches), MaxRounds: 1},
		reckontest.Reply(reckontest.Text("I will look."), reckontest.WebSearch("Peru", peru)).Stop("pause_turn"),
		reckontest.Reply(reckontest.WebSearch("Lima", peru), reckontest.Text("It is "), reckontest.Cite("Lima", peru), reckontest.Text(".")))
	o := ask(t, agent, "What is the capital of Peru?", reckon.Done)
	equal(t, "answer", o.Answer, "It is Lima.")
	equal(t, "citations", fmt.Sprint(o.Citations), fmt.Sprint([]claude.Citation{{Title: peru.Title, URL: peru.URL, Quote: peru.Text}}))
	equal(t, "the paused turn goes on by itself", srv.Last().Messages[len(srv.Last().Messages)-1].Role, "assistant")
	costs(t, "cost", *o.CostUSD, srv.Cost()+0.02)
}

func TestAdvisorIsPricedAsItself(t *testing.T) {
	agent, srv := start(t, reckon.Config{Model: "claude-sonnet-5-5", Advisor: "claude-opus-5-5", Cache: claude.CacheOff},
		reckontest.Reply(reckontest.Advise("Look again.").Tokens(3000), reckontest.Text("So.")))
	o := ask(t, agent, "Why?", reckon.Done)
	p := srv.Last().Passes
	costs(t, "cost", *o.CostUSD, float64((p[0].Input+p[2].Input)*2+(p[0].Output+p[2].Output)*10+p[1].Input*4+3000*20)/1e6)
}

// Each request has four passes over 40,000 tokens, so its usage adds up to 160,000.
func TestSummedPassesAreNotTheContext(t *testing.T) {
	for name, use := range map[string]reckontest.Part{"itemised": reckontest.Advise("Look again."), "summed": reckontest.WebSearch("Peru", peru)} {
		t.Run(name, func(t *testing.T) {
			srv := reckontest.Config{BytesPerToken: 4}.Start(t, reckontest.Reply(use, use, use, reckontest.Call("page", nil)).Times(4), reckontest.Say("So."))
			o := ask(t, agentFor(t, srv, reckon.Config{
				Model: "claude-haiku-5-5", Advisor: "claude-haiku-5-5", ServerTools: serverTools(threeSearches),
				CompactAt: 50_000, Tools: []reckon.Tool{pageOf(10)},
			}), strings.Repeat(longSystem, 7), reckon.Done)
			equal(t, "summaries", len(o.notes(record.TopicCompacted)), 0)
			costs(t, "tokens, at the price for short prompts", *o.CostUSD-0.01*float64(o.Usage.WebSearches), srv.Cost())
		})
	}
}

// recordedCalls returns the calls of client tools in a response, as names and canonical inputs.
func recordedCalls(r recording.Response) (calls [][2]string, stop string) {
	inputs := map[int64]int{}
	var streamed []string
	add := func(b gjson.Result) {
		if b.Get("type").Str == "tool_use" {
			calls, streamed = append(calls, [2]string{b.Get("name").Str, b.Get("input").Raw}), append(streamed, "")
		}
	}
	for line := range strings.Lines(r.Stream()) {
		e := gjson.Parse(strings.TrimPrefix(line, "data:"))
		for _, b := range e.Get("message.content").Array() {
			add(b)
		}
		if b := e.Get("content_block"); b.Get("type").Str == "tool_use" {
			add(b)
			inputs[e.Get("index").Int()] = len(calls)
		}
		if n := inputs[e.Get("index").Int()]; n > 0 {
			streamed[n-1] += e.Get("delta.partial_json").Str
		}
		stop += e.Get("message.stop_reason").Str + e.Get("delta.stop_reason").Str
	}
	for i := range calls {
		if streamed[i] != "" {
			calls[i][1] = streamed[i]
		}
		calls[i][1] = gjson.Get(calls[i][1], "@ugly").Raw
	}
	return calls, stop
}

func TestServerToolRecordingsReplay(t *testing.T) {
	for tag, count := range map[string]int{"ptc": 3, "tool_search": 10, "advisor": 4, "compaction": 3} {
		all := recording.All(t, tag)
		equal(t, "recordings tagged "+tag, len(all), count)
		for _, rec := range all {
			t.Run(tag+"/"+rec.Name, func(t *testing.T) { replayThroughLoop(t, tag, rec) })
		}
	}
}

func replayThroughLoop(t *testing.T, tag string, rec recording.Recording) {
	var mu sync.Mutex
	var want, made []string
	cfg := reckon.Config{HostedCode: tag == "ptc"}
	srv := reckontest.Config{SkipSignatures: true}.Start(t)
	questions, last := 0, ""
	for _, x := range rec.Exchanges {
		var calls [][2]string
		calls, last = recordedCalls(x.Response)
		for _, call := range calls {
			name := call[0]
			if want = append(want, name+call[1]); slices.ContainsFunc(cfg.Tools, func(t reckon.Tool) bool { return t.Name == name }) {
				continue
			}
			cfg.Tools = append(cfg.Tools, reckon.Tool{Name: name, Schema: json.RawMessage(`{"type":"object"}`), Run: func(_ context.Context, in json.RawMessage) (any, error) {
				mu.Lock()
				defer mu.Unlock()
				made = append(made, name+gjson.GetBytes(in, "@ugly").Raw)
				return len(made), nil
			}})
		}
		if srv.Add(reckontest.Replay(x.Response.Status, x.Response.Body)); last == "end_turn" {
			questions++
		}
	}
	switch {
	case last == "tool_use": // the recording stops while its code still runs
		srv.Add(hostedEnd)
		questions++
	case tag == "advisor":
		cfg.Advisor = "claude-fable-5-2"
	case tag == "tool_search" && slices.ContainsFunc(rec.Exchanges, func(x recording.Exchange) bool { return strings.Contains(x.Response.Body, "tool_search_tool_result") }):
		cfg.DeferAbove = 1
		for _, kind := range []string{"bm25", "regex"} {
			cfg.ServerTools = append(cfg.ServerTools, []byte(`{"type":"tool_search_tool_`+kind+`_20251119","name":"tool_search_tool_`+kind+`"}`))
		}
		for _, x := range rec.Exchanges { // found, but never called
			for _, part := range strings.Split(x.Response.Body, `"tool_name":"`)[1:] {
				if name, _, _ := strings.Cut(part, `"`); !slices.ContainsFunc(cfg.Tools, func(t reckon.Tool) bool { return t.Name == name }) {
					cfg.Tools = append(cfg.Tools, reckon.NewTool(name, "", nothing[struct{}]))
				}
			}
		}
	}
	srv.Add(reckontest.Say("So.")) // for one more request, which shows that the last reply can go back
	conv := agentFor(t, srv, cfg).NewConversation()
	for range questions {
		o := ask(t, conv, "Go.", reckon.Done)
		equal(t, "an answer", o.Answer != "" && o.Answer != "So.", true)
		equal(t, "tool errors", o.ToolErrors, 0)
	}
	equal(t, "the answer after the recording", ask(t, conv, "And?", reckon.Done).Answer, "So.")
	slices.Sort(want)
	slices.Sort(made)
	equal(t, "calls", strings.Join(made, "\n"), strings.Join(want, "\n"))
}
