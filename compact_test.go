package reckon_test

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// reading is a model that calls page so many times in all, and writes a summary when it is asked to.
func reading(pages int64) reckontest.Turn {
	var read atomic.Int64
	return reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		switch think := reckontest.Think("Hm.").Tokens(200); {
		case strings.Contains(r.Note, "replaced by your summary"):
			return reckontest.Reply(think, reckontest.Text("I have read some pages."))
		case read.Add(1) > pages:
			return reckontest.Say("All read.")
		default:
			return reckontest.Reply(think, reckontest.Call("page", nil))
		}
	})
}

// withWindow returns the row of a model with another window.
func withWindow(id string, tokens int) []claude.Model {
	m, _ := claude.Lookup(id)
	m.Context = tokens
	return []claude.Model{m}
}

func TestLongRunStaysFlat(t *testing.T) {
	rounds, window := corpus.Size(200, 1000), corpus.Size(40_000, 200_000)
	for _, model := range []string{"claude-opus-5-5", "claude-haiku-4-5"} { // by the server's summary, and by the model's
		t.Run(model, func(t *testing.T) {
			// The stand-in shares the heap, so only memory that was allocated under reckon's frames counts.
			defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
			runtime.MemProfileRate = 4096
			models := withWindow(model, window)
			srv := reckontest.Config{Models: models, Keep: -1, BytesPerToken: 3}.Start(t, reading(int64(rounds)))
			agent := agentFor(t, srv, reckon.Config{Model: model, Models: models, MaxRounds: 2000, MaxCost: 1000, Tools: []reckon.Tool{pageOf(6000)}})
			var held []int64
			var result *reckon.Result
			for event, err := range agent.Stream(t.Context(), "Read on.") {
				if result = event.Result; err != nil || event.Kind == reckon.EventDiscard {
					t.Fatal(err, event.Text)
				} else if event.Topic == record.TopicCompacted && (len(held) == 0 || event.Round > rounds*9/10) {
					held = append(held, heldByReckon())
				}
			}
			equal(t, "answer", result.Answer, "All read.")
			equal(t, "calls", result.ToolCalls, rounds)
			costs(t, "cost", *result.CostUSD, srv.Cost())
			t.Logf("bytes held after the first and last summaries: %d", held)
			if grown := held[len(held)-1] - held[0]; len(held) < 2 || grown > int64(rounds)*6000/10 {
				t.Errorf("the heap grew by %d bytes over results of %d", grown, rounds*6000)
			}
		})
	}
}

// heldByReckon returns about how many live bytes the library allocated.
func heldByReckon() (n int64) {
	runtime.GC()
	runtime.GC() // the profile lags by one
	count, _ := runtime.MemProfile(nil, false)
	records := make([]runtime.MemProfileRecord, 2*count)
	count, _ = runtime.MemProfile(records, false)
	for _, r := range records[:count] {
		if slices.ContainsFunc(r.Stack(), func(pc uintptr) bool { return strings.Contains(runtime.FuncForPC(pc).Name(), "/reckon.(") }) {
			n += r.InUseBytes()
		}
	}
	return n
}

func TestResumeAroundASummary(t *testing.T) {
	for _, model := range []string{"claude-opus-5-5", "claude-haiku-4-5"} {
		t.Run(model, func(t *testing.T) {
			cfg := reckon.Config{Model: model, Plan: true, CompactAt: 8000, Tools: []reckon.Tool{pageOf(6000)}}
			agent, srv := start(t, cfg, reckontest.Say("1. Read."), reading(6))
			conv := agent.NewConversation()
			ask(t, conv, "Read chapter 9.", reckon.Done)
			entries := conv.Entries()
			at := slices.IndexFunc(entries, func(e record.Entry) bool { return e.Note != nil && e.Note.Topic == record.TopicCompacted })
			results := slices.DeleteFunc(slices.Clone(entries), func(e record.Entry) bool { return e.Result == nil })
			equal(t, "results in the record", len(results), 6)

			for _, n := range []int{at - 2, at - 1, at, at + 1} { // before and in its request, and before and after its use
				conv, err := agent.Restore("c", entries[:n])
				if err != nil {
					t.Fatal(err)
				}
				watch(t, conv.ResumeStream(t.Context()), reckon.Done)
				mentions(t, srv.Last().Note, "Read chapter 9.", "1. Read.")
				equal(t, "results after the summary", len(srv.Last().Results), 0)
			}
		})
	}
}

func TestTheModelSummarisesWhenTheServerCannot(t *testing.T) {
	for name, turn := range map[string]reckontest.Turn{
		"unavailable": reckontest.Fail(529, "Not now").ErrorCode("compaction_unavailable"),
		"cut off":     reckontest.Say("The work").Stop("max_tokens"),
	} {
		t.Run(name, func(t *testing.T) {
			srv := reckontest.Config{BytesPerToken: 3, Summarize: func(*reckontest.Request) reckontest.Turn { return turn }}.Start(t, reading(4))
			o := ask(t, agentFor(t, srv, reckon.Config{CompactAt: 8000, Tools: []reckon.Tool{pageOf(6000)}}), "Read on.", reckon.Done)
			equal(t, "answer", o.Answer, "All read.")
			mentions(t, srv.Last().Messages[0].Text(), "I have read some pages.")
		})
	}
}

func TestAHugeQuestionIsNotSummarisedEveryRound(t *testing.T) {
	srv := reckontest.Config{BytesPerToken: 4}.Start(t, reading(10))
	agent := agentFor(t, srv, reckon.Config{Model: "claude-haiku-4-5", Tools: []reckon.Tool{pageOf(100)}})
	o := ask(t, agent, strings.Repeat(longSystem, 26), reckon.Done) // 148,000 tokens of 200,000
	equal(t, "summaries", len(o.notes(record.TopicCompacted)), 1)
}

func TestAConversationDoesNotOutgrowItsCap(t *testing.T) {
	// At $13.75 a million, $5 pays for no prompt of 400,000 tokens, which is well inside the window.
	srv := reckontest.Config{BytesPerToken: 2}.Start(t, reckontest.Say("So.").Times(6))
	conv := agentFor(t, srv, reckon.Config{Model: "claude-fable-5-1", Depth: reckon.Quick}).NewConversation()
	for range 6 {
		ask(t, conv, strings.Repeat(longSystem, 7), reckon.Done) // 80,000 tokens
	}
}

func TestARoundThatOverflowsTheWindow(t *testing.T) {
	models := withWindow("claude-opus-5-5", 20_000)
	srv := reckontest.Config{Models: models, AllowRefusals: true}.Start(t, reckontest.Reply(callEcho("a")), reading(1))
	agent := agentFor(t, srv, reckon.Config{Models: models, MaxOutput: 1 << 20, Tools: []reckon.Tool{echo, pageOf(200_000)}})
	o := ask(t, agent, "Read on.", reckon.Done)
	equal(t, "notes", len(o.notes(record.TopicDropRound)), 1)
}

func TestEffortLastsThroughASummary(t *testing.T) {
	for to, want := range map[string]claude.Effort{"claude-opus-5-5": claude.XHigh, "claude-opus-4-6": claude.High} {
		ctx, cancel := context.WithCancel(t.Context())
		stop := tool("stop", func(context.Context) (any, error) { cancel(); return "ok", nil })
		cfg := reckon.Config{Thinking: byName, Tools: []reckon.Tool{failing(), stop}}
		agent, srv := start(t, cfg, reckontest.Reply(reckontest.Call("fail", nil)), reckontest.Reply(reckontest.Call("stop", nil)), reckontest.Say("So."))
		conv := agent.NewConversation()
		watch(t, conv.Stream(ctx, "deep"), reckon.Cancelled)
		equal(t, "effort after a failure", srv.Last().Effort, claude.XHigh)

		cfg.Model, cfg.CompactAt = to, 1
		o := watch(t, switched(t, conv, agentFor(t, srv, cfg)).ResumeStream(t.Context()), reckon.Done)
		equal(t, "summaries", len(o.notes(record.TopicCompacted)), 1)
		equal(t, "effort on "+to, srv.Last().Effort, want)
	}
}

func TestAModelWithoutCompactionTakesOverASummary(t *testing.T) {
	cfg := reckon.Config{CompactAt: 1, Tools: []reckon.Tool{pageOf(10)}}
	agent, srv := start(t, cfg, reading(1))
	conv := agent.NewConversation()
	ask(t, conv, "Read on.", reckon.Done)
	cfg.Model, cfg.CompactAt = "claude-haiku-4-5", 0
	ask(t, switched(t, conv, agentFor(t, srv, cfg)), "And?", reckon.Done)
	mentions(t, srv.Last().Body(), "The work so far, in brief.")
}

func TestAQuestionOutlivesTheRoundThatMakesRoomForIt(t *testing.T) {
	models := withWindow("claude-opus-5-5", 20_000)
	srv := reckontest.Config{Models: models, AllowRefusals: true, BytesPerToken: 4}.Start(t, reckontest.Say(strings.Repeat("long ", 8000)), reckontest.Say("Rome."))
	conv := agentFor(t, srv, reckon.Config{Models: models}).NewConversation()
	ask(t, conv, "Tell me of France.", reckon.Done)
	o := ask(t, conv, strings.Repeat("data ", 9000)+"And of Italy?", reckon.Done)
	equal(t, "notes", len(o.notes(record.TopicDropRound)), 1)
	equal(t, "times that the question is sent", strings.Count(srv.Last().Body(), "And of Italy?"), 1)
}
