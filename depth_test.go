package reckon_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// tableDay is a clock that stands on the day of the model table.
func tableDay() time.Time { return time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC) }

// startThen is start on tableDay.
func startThen(t testing.TB, cfg reckon.Config, turns ...reckontest.Turn) (*reckon.Agent, *reckontest.Server) {
	t.Helper()
	srv := reckontest.Config{Now: tableDay}.Start(t, turns...)
	cfg.Now = tableDay
	return agentFor(t, srv, cfg), srv
}

// thinkingOf returns a request's thinking fields as "type effort budget", with "-" for what is absent.
func thinkingOf(r *reckontest.Request) string {
	fields := []string{r.Field("thinking.type"), r.Field("output_config.effort"), r.Field("thinking.budget_tokens")}
	for i, f := range fields {
		if fields[i] = strings.Trim(f, `"`); f == "" {
			fields[i] = "-"
		}
	}
	return strings.Join(fields, " ")
}

// failing is a tool that never fails in the same way twice.
func failing() reckon.Tool {
	return tool("fail", func(ctx context.Context) (any, error) {
		return nil, fmt.Errorf("fault %d", reckon.ScopeOf(ctx).Earlier)
	})
}

// byName is a depth policy under which a question begins with its depth.
var byName = reckon.Thinking{Policy: func(question string, _ int) (reckon.Depth, string) {
	return reckon.Depth(strings.Fields(question)[0]), ""
}}

func TestEveryModelAtEveryDepth(t *testing.T) {
	efforts := []string{"adaptive low -", "adaptive medium -", "adaptive high -", "adaptive max -"}
	budgets := []string{"enabled - 2000", "enabled - 5000", "enabled - 10000", "enabled - 20000"}
	always, optional := append([]string{"adaptive low -"}, efforts...), append([]string{"disabled - -"}, efforts...)
	budgeted := append([]string{"disabled - -"}, budgets...)
	want := map[string][]string{ // from Anthropic's documentation
		"fable-5-2": always, "fable-5-1": always, "fable-5": always, "opus-5-6": always, "opus-5-5": always, "sonnet-5-6": always,
		"mythos-5-2": always, "mythos-5-1": always, "mythos-5": always,
		"opus-5": optional, "opus-4-8": optional, "opus-4-7": optional, "opus-4-6": optional,
		"sonnet-5": optional, "sonnet-4-6": optional, "haiku-5-5": optional,
		"sonnet-5-5": append([]string{"between_tools - -"}, efforts...),
		"opus-4-5":   budgeted, "haiku-4-5": budgeted,
	}
	live := slices.DeleteFunc(claude.Models(), func(m claude.Model) bool { return m.Retired(tableDay()) })
	equal(t, "models in service", len(live), len(want))

	think := reckontest.Think("Hm.")
	for _, m := range live {
		for i, depth := range []reckon.Depth{reckon.Off, reckon.Quick, reckon.Standard, reckon.Deep, reckon.Maximum, reckon.Auto} {
			for _, plan := range []bool{false, true} {
				t.Run(fmt.Sprint(m.ID, "/", depth, "/plan=", plan), func(t *testing.T) {
					turns := []reckontest.Turn{reckontest.Reply(think, callEcho("a")), reckontest.Reply(think, callEcho("b")), reckontest.Reply(think, reckontest.Text("Done."))}
					if plan {
						turns = slices.Insert(turns, 0, reckontest.Reply(think, reckontest.Text("1. Echo twice.")))
					}
					agent, srv := startThen(t, reckon.Config{Model: m.ID, Depth: depth, Plan: plan, Tools: []reckon.Tool{echo}}, turns...)
					o := ask(t, agent, "Mitä tapahtui viime vuonna?", reckon.Done)
					equal(t, "answer", o.Answer, "Done.")
					equal(t, "calls", o.ToolCalls, 2)
					rung := i
					if depth == reckon.Auto {
						rung = 2 // standard, for a language that the policy does not know
					}
					for _, r := range srv.Requests() {
						equal(t, "thinking", thinkingOf(r), want[strings.TrimPrefix(m.ID, "claude-")][rung])
						equal(t, "forced tool", r.Field("tool_choice"), "")
						equal(t, "thinking dropped", r.Dropped, 0)
						equal(t, "interleaving", slices.Contains(r.Betas, "interleaved-thinking-2025-05-14"), m.ID == "claude-opus-4-5" && depth != reckon.Off)
					}
				})
			}
		}
	}
}

func TestExactThinkingIsTranslated(t *testing.T) {
	for _, c := range []struct {
		model    string
		thinking reckon.Thinking
		want     string
		adjusted bool
	}{
		{"haiku-4-5", reckon.Thinking{Effort: claude.High}, "enabled - 10000", true},
		{"opus-5-5", reckon.Thinking{Effort: claude.XHigh}, "adaptive xhigh -", false},
		{"opus-4-6", reckon.Thinking{Effort: claude.XHigh}, "adaptive high -", true},
		{"opus-5-5", reckon.Thinking{Budget: 8000}, "adaptive high -", true},
		{"opus-4-6", reckon.Thinking{Budget: 8000}, "enabled - 8000", false},
		{"haiku-4-5", reckon.Thinking{Budget: 128_000}, "enabled - 48000", true},
		{"haiku-4-5", reckon.Thinking{Ladder: map[reckon.Depth]int{reckon.Standard: 7000}}, "enabled - 7000", false},
		{"haiku-4-5", reckon.Thinking{Ceiling: 3000}, "enabled - 3000", false},
	} {
		t.Run(fmt.Sprint(c.model, " ", c.want), func(t *testing.T) {
			agent, srv := startThen(t, reckon.Config{Model: "claude-" + c.model, Thinking: c.thinking}, reckontest.Say("Niin."))
			o := ask(t, agent, "Mitä tapahtui viime vuonna?", reckon.Done)
			equal(t, "thinking", thinkingOf(srv.Last()), c.want)
			equal(t, "a note on the change", len(o.notes(record.TopicAdjusted)) == 1, c.adjusted)
		})
	}
}

func TestAutoChangesEffortAndKeepsTheCache(t *testing.T) {
	agent, srv := start(t, reckon.Config{System: longSystem}, reckontest.Reply(reckontest.Think("Hm."), reckontest.Text("So.")).Times(3))
	conv := agent.NewConversation()
	for i, c := range []struct {
		question string
		effort   claude.Effort
	}{
		{"What is the capital of Peru?", claude.Low},
		{"First compare the margins of all five divisions, then analyze why they diverged, and finally forecast next year and recommend a strategy.", claude.High},
		{"秘鲁的首都是哪里？", claude.Low},
	} {
		ask(t, conv, c.question, reckon.Done)
		equal(t, c.question, srv.Last().Effort, c.effort)
		if i > 0 {
			readsAllOf(t, srv.Last(), srv.Requests()[i-1])
		}
	}
}

// readsAllOf fails the test unless r read the earlier request from the cache.
func readsAllOf(t testing.TB, r, earlier *reckontest.Request) {
	t.Helper()
	const closing = 3 // tokens that follow every breakpoint
	equal(t, "tokens read from the cache", r.Usage.CacheRead, earlier.Prompt-closing)
}

func TestDepthChangesOnlyWhereTheLostCacheIsWorthIt(t *testing.T) {
	agent, srv := start(t, reckon.Config{Model: "claude-haiku-4-5", Thinking: byName}, reckontest.Say("So.").Times(3))
	conv := agent.NewConversation()
	ask(t, conv, "quick "+strings.Repeat(longSystem, 12), reckon.Done)

	o := ask(t, conv, "standard", reckon.Done)
	equal(t, "a harder question's budget", srv.Last().Budget, 5000)
	mentions(t, o.notes(record.TopicDepth)[0], "which rewrites", "$")
	equal(t, "unexpected misses", len(o.notes(record.TopicCacheMiss)), 0)

	o = ask(t, conv, "quick", reckon.Done)
	equal(t, "an easier question's budget", srv.Last().Budget, 5000)
	mentions(t, o.notes(record.TopicDepth)[0], "staying at")
	readsAllOf(t, srv.Last(), generated(srv)[1])
}

func TestAFailingRoundDeepens(t *testing.T) {
	for _, c := range []struct {
		name string
		cfg  reckon.Config
		ask  string
		want string
	}{
		{"by message", reckon.Config{Thinking: byName}, "quick", "adaptive low 0, adaptive medium 0, adaptive high 0, adaptive high 0"},
		{"by budget", reckon.Config{Model: "claude-haiku-4-5", Thinking: byName}, "quick", "enabled  2000, enabled  4000, enabled  6000, enabled  6000"},
		{"up to the ceiling", reckon.Config{Model: "claude-haiku-4-5", Thinking: reckon.Thinking{Policy: byName.Policy, Ceiling: 4000}}, "quick",
			"enabled  2000, enabled  4000, enabled  4000, enabled  4000"},
		{"not from off", reckon.Config{Model: "claude-haiku-4-5", Thinking: byName}, "off", "disabled  0, disabled  0, disabled  0, disabled  0"},
		{"not at a fixed depth", reckon.Config{Depth: reckon.Quick}, "Go.", "adaptive low 0, adaptive low 0, adaptive low 0, adaptive low 0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.cfg.Tools, c.cfg.System = []reckon.Tool{failing(), echo}, longSystem
			agent, srv := start(t, c.cfg, reckontest.Reply(reckontest.Think("Hm."), reckontest.Call("fail", nil)).Times(2), reckontest.Reply(callEcho("a")), reckontest.Say("So."))
			ask(t, agent, c.ask, reckon.Done)
			var got []string
			for i, r := range srv.Requests() {
				got = append(got, fmt.Sprint(r.Thinking, " ", r.Effort, " ", r.Budget))
				if i > 0 && c.cfg.Model == "" {
					readsAllOf(t, r, srv.Requests()[i-1])
				}
			}
			equal(t, "thinking in force", strings.Join(got, ", "), c.want)
		})
	}
}

func TestSwitchBetweenAnyTwoModels(t *testing.T) {
	models := []string{"opus-5-6", "opus-5-5", "opus-4-6", "sonnet-5-5", "haiku-4-5"}
	models = append(models, corpus.Size(nil, []string{"fable-5-2", "opus-5", "opus-4-5", "sonnet-5", "haiku-5-5"})...)
	think := reckontest.Think("Hm.")
	for _, from := range models {
		for _, to := range models {
			t.Run(from+" to "+to, func(t *testing.T) {
				cfg := reckon.Config{Model: "claude-" + from, Thinking: byName, Tools: []reckon.Tool{failing(), echo}, MaxRounds: 2, Now: tableDay}
				failed, done := reckontest.Reply(think, reckontest.Call("fail", nil)), reckontest.Reply(think, reckontest.Text("So."))
				first, srv := startThen(t, cfg, failed, failed, failed, reckontest.Reply(think, callEcho("a")), done, done, done)
				conv := first.NewConversation()
				ask(t, conv, "deep", reckon.MaxRounds) // with an effort message and a system message in the history

				cfg.Model, cfg.MaxRounds = "claude-"+to, 0
				conv = switched(t, conv, agentFor(t, srv, cfg))
				equal(t, "model", watch(t, conv.ResumeStream(t.Context()), reckon.Done).Model, cfg.Model)
				ask(t, conv, "off", reckon.Done)
				o := ask(t, switched(t, conv, first), "standard", reckon.Done)
				equal(t, "model on the way back", o.Model, "claude-"+from)
				mentions(t, srv.Last().Body(), `"signature"`)
			})
		}
	}
}

func TestModelsBeyondTheTable(t *testing.T) {
	t.Run("Claude is looked up once", func(t *testing.T) {
		row, _ := claude.Lookup("claude-haiku-4-5")
		row.ID, row.Line, row.MaxOutput = "claude-sonnet-9", "sonnet", 9000
		srv := reckontest.Config{Models: []claude.Model{row}}.Start(t, reckontest.Say("So.").Times(2))
		agent := agentFor(t, srv, reckon.Config{Model: row.ID, Depth: reckon.Standard})
		ask(t, agent, "Why?", reckon.Done)
		o := ask(t, agent, "Why?", reckon.Done)
		equal(t, "look-ups", len(srv.Requests())-len(generated(srv)), 1)
		equal(t, "thinking", thinkingOf(srv.Last()), "enabled - 5000")
		equal(t, "max_tokens", srv.Last().MaxTokens, 9000)
		equal(t, "cost", o.CostUSD, nil)
		mentions(t, o.notes(record.TopicModel)[0], "price", "unknown")
	})
	t.Run("another gets plain requests", func(t *testing.T) {
		srv := reckontest.Config{Models: []claude.Model{claude.Guess("qwen3")}}.Start(t,
			reckontest.Say("1. Echo."), reckontest.Reply(reckontest.Think("Hm."), callEcho("a")), reckontest.Say("So."))
		ask(t, agentFor(t, srv, reckon.Config{Model: "qwen3", Plan: true, Tools: []reckon.Tool{echo}}), "Why?", reckon.Done)
		for _, r := range srv.Requests() {
			equal(t, "betas", len(r.Betas), 0)
			equal(t, "version", r.Header.Get("Anthropic-Version"), "2023-06-01")
		}
	})
}

func TestPlanComesFirst(t *testing.T) {
	for _, c := range []struct {
		name, review, plan string
		reject             error
	}{
		{name: "accepted", plan: "1. Echo."},
		{name: "edited", review: "1. Echo loudly.", plan: "1. Echo loudly."},
		{name: "rejected", reject: errors.New("too dear"), plan: "1. Echo."},
	} {
		t.Run(c.name, func(t *testing.T) {
			ran := 0
			count := readOnly(tool("count", func(context.Context) (any, error) { ran++; return ran, nil }))
			think := reckontest.Think("Hm.")
			agent, srv := start(t, reckon.Config{
				Plan: true, System: longSystem, Tools: []reckon.Tool{count},
				ReviewPlan: func(_ context.Context, plan string) (string, error) {
					equal(t, "the plan for review", plan, "1. Echo.")
					equal(t, "calls before the review", ran, 0)
					return c.review, c.reject
				},
			}, reckontest.Reply(think, reckontest.Call("count", nil)), reckontest.Reply(think, reckontest.Text("1. Echo.")),
				reckontest.Reply(think, reckontest.Call("count", nil)), reckontest.Say("One."))
			if c.reject != nil {
				o := ask(t, agent, "Count.", reckon.Cancelled)
				mentions(t, o.Error, "rejected", "too dear")
				equal(t, "requests", len(srv.Requests()), 2)
				return
			}
			o := ask(t, agent, "Count.", reckon.Done)
			equal(t, "plan", o.Plan, c.plan)
			equal(t, "answer", o.Answer, "One.")
			equal(t, "calls", ran, 1)
			equal(t, "plan events", len(o.of(reckon.EventPlan)), 2)
			sent := srv.Requests()
			mentions(t, sent[0].Note, "call no tool")
			mentions(t, sent[1].Results[0].Text, "until the plan is accepted")
			mentions(t, sent[2].Note, c.review)
			for i, r := range sent[1:] {
				readsAllOf(t, r, sent[i])
				equal(t, "thinking dropped", r.Dropped, 0)
			}
		})
	}
}
