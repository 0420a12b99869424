package reckon_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// eager is a model that ignores its instructions: it uses a tool of the server whenever the API lets it.
func eager(use ...rt.Part) rt.Turn {
	return rt.Script(func(r *rt.Request) rt.Turn {
		if r.Field("tool_choice.type") == `"none"` {
			return rt.Reply(rt.Think("Hm."), rt.Text("1. Look."))
		}
		return rt.Reply(slices.Concat([]rt.Part{rt.Think("Hm.")}, use, []rt.Part{rt.Text("Lima.")})...)
	})
}

func serverCalls(entries []record.Entry) (n int) {
	for _, e := range entries {
		if e.Reply != nil && slices.ContainsFunc(e.Reply.Blocks, func(b claude.Block) bool { return b.IsServerCall() }) {
			n++
		}
	}
	return n
}

func TestServerToolsWaitForThePlan(t *testing.T) {
	for _, m := range claude.Models() {
		for name, c := range map[string]struct {
			cfg reckon.Config
			use []rt.Part
		}{
			"search":  {reckon.Config{ServerTools: []json.RawMessage{[]byte(threeSearches)}}, []rt.Part{rt.WebSearch("Peru", peru)}},
			"code":    {reckon.Config{HostedCode: true}, []rt.Part{rt.Code("print(1)"), rt.CodeResult("1")}},
			"advisor": {reckon.Config{Advisor: "claude-fable-5-2"}, []rt.Part{rt.Advise("Look again.")}},
		} {
			if m.Retired(tableDay()) || name == "code" && !m.HostedCode || name == "advisor" && m.ID != claude.DefaultModel {
				continue
			}
			t.Run(m.ID+"/"+name, func(t *testing.T) {
				cfg := c.cfg
				cfg.Model, cfg.Plan, cfg.Depth, cfg.System, cfg.Tools, cfg.MaxCost = m.ID, true, reckon.Standard, longSystem, []reckon.Tool{echo}, 100
				agent, srv := startThen(t, cfg, eager(c.use...))
				conv := agent.With(reckon.Options{ReviewPlan: true}).NewConversation()
				for question := range 2 {
					ask(t, conv, "What is the capital of Peru?", reckon.AwaitingApproval)
					equal(t, "uses before the plan is accepted", serverCalls(conv.Entries()), question)
					plan := srv.Last()
					equal(t, "the plan's messages, which no later request can read, are cached", plan.Usage.Input <= 3, false)

					conv = restore(t, agent.With(reckon.Options{ReviewPlan: true}), throughJSON(t, conv.Entries()))
					equal(t, "accept", conv.DecidePlan(t.Context(), reckon.Decision{Approve: true}), nil)
					o, work := watch(t, conv.ResumeStream(t.Context()), reckon.Done), srv.Last()
					equal(t, "uses after", serverCalls(conv.Entries()), question+1)
					equal(t, "tools", work.Field("tools"), plan.Field("tools"))
					equal(t, "thinking dropped", work.Dropped, 0)
					equal(t, "the system prompt is read from the cache", work.Passes[0].CacheRead >= srv.Tokens(longSystem), true)
					equal(t, "notes of a miss", fmt.Sprint(o.notes(record.TopicCacheMiss)), "[]")
				}
			})
		}
	}
}

// Whatever is asked of the model before its plan is accepted, the server's tools stay out of reach.
func TestServerToolsWaitThroughASummaryAndARejection(t *testing.T) {
	verdict := error(nil)
	agent, srv := start(t, reckon.Config{
		Model: "claude-haiku-4-5", ServerTools: serverTools(threeSearches), CompactAt: 2000,
		ReviewPlan: func(context.Context, string) (string, error) { return "", verdict },
	}, eager(rt.WebSearch("Peru", peru)))
	conv := agent.NewConversation()
	ask(t, conv, longSystem, reckon.Done)
	equal(t, "tool_choice without a plan", srv.Last().Field("tool_choice"), "")

	verdict = context.Canceled
	o := ask(t, conv.With(reckon.Options{Plan: new(true)}), "And of Chile?", reckon.Cancelled)
	equal(t, "summaries", len(o.notes(record.TopicCompacted)), 1)
	watch(t, conv.ResumeStream(t.Context()), reckon.Cancelled)
	equal(t, "uses", serverCalls(conv.Entries()), 1)
}

func TestAPlanSaysWhyItMissesTheCache(t *testing.T) {
	agent, _ := start(t, reckon.Config{ServerTools: serverTools(threeSearches)}, eager())
	conv := agent.NewConversation()
	ask(t, conv, longSystem, reckon.Done)
	o := ask(t, conv.With(reckon.Options{Plan: new(true)}), "And of Chile?", reckon.Done)
	mentions(t, fmt.Sprint(o.notes(record.TopicCacheMiss)), "until the plan is accepted")
}

// The server runs no tool for its summary, so that need not give up the cached messages.
func TestTheServersSummaryBeforeAPlanReadsTheCache(t *testing.T) {
	agent, srv := startThen(t, reckon.Config{ServerTools: serverTools(threeSearches), CompactAt: 2000}, eager())
	conv := agent.NewConversation()
	ask(t, conv, longSystem, reckon.Done)
	ask(t, conv.With(reckon.Options{Plan: new(true)}), "And of Chile?", reckon.Done)
	requests := srv.Requests()
	summary := requests[slices.IndexFunc(requests, func(r *rt.Request) bool { return r.Field("compaction") != "" })]
	equal(t, "the first question is read from the cache", summary.Passes[0].CacheRead >= srv.Tokens(longSystem), true)
}
