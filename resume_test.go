package reckon_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// A tally counts the runs of each call that has an effect.
type tally struct {
	mu   sync.Mutex
	runs map[string]int
}

func (l *tally) tool(name string) reckon.Tool {
	return tool(name, func(ctx context.Context) (any, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		id := reckon.ScopeOf(ctx).CallID
		if l.runs == nil {
			l.runs = map[string]int{}
		}
		l.runs[id]++
		return "<done>", nil
	})
}

// take returns the counts, and starts again.
func (l *tally) take() (runs map[string]int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	runs, l.runs = l.runs, nil
	return runs
}

// errands returns an agent's tools and a script that uses them in every way. It keeps no state.
func errands(l *tally) (reckon.Config, rt.Turn) {
	cfg := reckon.Config{
		System: "Run errands <fast>.",
		Tools:  []reckon.Tool{l.tool("pay"), readOnly(tool("look", func(context.Context) (any, error) { return "seen", nil })), needsApproval(l.tool("ship")), codeTool(nil)},
		Approve: func(_ context.Context, call reckon.Call) error {
			if strings.Contains(string(call.Input), "far") {
				return errors.New("too far")
			}
			return nil
		},
	}
	return cfg, rt.Script(func(r *rt.Request) rt.Turn {
		switch {
		case strings.Contains(r.Note, "replaced by your summary"):
			return rt.Say("I have run some errands.")
		case r.Replies >= 6 || r.Replies%3 == 2:
			return rt.Reply(rt.Think("Enough."), rt.Text("All done."))
		case r.Replies%3 == 1:
			return rt.Reply(rt.Redacted(), rt.Call("code", steps{Calls: []string{"pay", "look", "ship"}}), rt.Call("ship", `{"to":"far"}`), rt.Call("nope", nil))
		}
		return rt.Reply(rt.Text("\n"), rt.Think("Pay & look."), rt.Call("pay", `{"to":"<b>","id":9007199254740993}`), rt.Think(""), rt.Call("look", nil), rt.Call("ship", nil))
	})
}

func TestEveryPrefixGoesOn(t *testing.T) {
	for _, model := range []string{"claude-opus-5-5", "claude-haiku-4-5"} {
		var l tally
		cfg, script := errands(&l)
		cfg.Model = model
		cut := rt.Reply(rt.Call("pay", `{"to`).Unclosed()).Stop(claude.StopMaxTokens)
		agent, srv := start(t, cfg, rt.Reply(rt.Think("Lost.").Midway(rt.Cut())), cut, script)
		conv := agent.NewConversation()
		ask(t, conv, "First errand.", reckon.Done)
		ask(t, conv, "Second errand: analyse, compare and prove it step by step.", reckon.Done)
		whole := conv.Entries()
		for _, entries := range [][]record.Entry{whole, throughJSON(t, whole)} {
			for n := 2; n <= len(entries); n++ {
				t.Run(fmt.Sprint(model, "/", n), func(t *testing.T) {
					l.take()
					sent := len(srv.Requests())
					again := restore(t, agent, entries[:n])
					got := watch(t, again.ResumeStream(t.Context()), reckon.Done)
					equal(t, "answer", got.Answer, "All done.")
					equal(t, "replies asked for", len(srv.Requests())-sent+keptReplies(entries[:n]), keptReplies(again.Entries()))
					equal(t, "rounds", got.Rounds, 3)
					checkNothingRepeats(t, entries[:n], again.Entries(), l.take())

					again = restore(t, agent, entries[:n])
					ask(t, again, "Something else.", reckon.Done)
					checkNothingRepeats(t, entries[:n], again.Entries(), l.take())
				})
			}
		}
	}
}

func keptReplies(entries []record.Entry) (n int) {
	for _, e := range entries {
		if e.Reply != nil && e.Reply.Discarded == "" {
			n++
		}
	}
	return n
}

// checkEffects checks that each effect ran once, and that none had begun before.
func checkEffects(t *testing.T, before []record.Entry, runs map[string]int) {
	t.Helper()
	for id, n := range runs {
		if n > 1 || slices.ContainsFunc(before, func(e record.Entry) bool { return e.Call != nil && e.Call.ID == id }) {
			t.Errorf("call %s ran again", id)
		}
	}
}

// checkNothingRepeats is checkEffects for a run that is done, so that each of the model's calls has one result.
func checkNothingRepeats(t *testing.T, before, after []record.Entry, runs map[string]int) {
	t.Helper()
	checkEffects(t, before, runs)
	results := map[string]int{}
	for _, e := range after {
		if e.Result != nil {
			results[e.Result.ID]++
		}
	}
	for _, e := range after {
		if e.Call != nil && e.Call.Parent == "" && results[e.Call.ID] != 1 {
			t.Errorf("the call of entry %d has %d results", e.Seq, results[e.Call.ID])
		}
	}
}

func TestCallsInFlightAtACrash(t *testing.T) {
	for name, want := range map[string]string{"look": "seen", "pay": "outcome is unknown", "ship": "too far"} {
		cfg, _ := errands(new(tally))
		agent, srv := start(t, cfg, rt.Rounds(rt.Reply(rt.Call(name, `{"to":"far"}`).ID("toolu_1")), rt.Say("Done.")))
		conv := agent.NewConversation()
		ask(t, conv, "Go.", reckon.Done)
		entries := conv.Entries()
		entries = entries[:1+slices.IndexFunc(entries, func(e record.Entry) bool { return e.Call != nil })]
		watch(t, restore(t, agent, entries).ResumeStream(t.Context()), reckon.Done)
		mentions(t, srv.Last().Results[0].Text, want)
	}
}

func TestAnAnsweredRunIsNeverCancelled(t *testing.T) {
	agent, srv := start(t, reckon.Config{}, rt.Say("Yes."))
	conv := agent.NewConversation()
	ask(t, conv, "Go.", reckon.Done)
	entries := conv.Entries()
	conv = restore(t, agent, entries[:len(entries)-1])
	equal(t, "cancel", conv.Cancel(t.Context()), nil)
	equal(t, "answer", watch(t, conv.ResumeStream(t.Context()), reckon.Done).Answer, "Yes.")
	equal(t, "requests", len(srv.Requests()), 1)
}

func TestResumeWithAHigherLimit(t *testing.T) {
	cfg := reckon.Config{Tools: []reckon.Tool{echo}, MaxRounds: 2}
	agent, srv := start(t, cfg, rt.Script(func(r *rt.Request) rt.Turn {
		if strings.Contains(r.Note, "best answer") || r.Replies == 5 {
			return rt.Reply(rt.Think("Stop."), rt.Text(fmt.Sprint("After ", r.Replies)))
		}
		return rt.Reply(rt.Think("More."), callEcho(fmt.Sprint(r.Replies)))
	}))
	conv := agent.NewConversation()
	ask(t, conv, "Count.", reckon.MaxRounds)
	equal(t, "at the same limit", watch(t, conv.ResumeStream(t.Context()), reckon.MaxRounds).Answer, "After 2")
	equal(t, "requests", len(srv.Requests()), 3)
	cfg.MaxRounds = 10
	got := watch(t, restore(t, agentFor(t, srv, cfg), conv.Entries()).ResumeStream(t.Context()), reckon.Done)
	equal(t, "at a higher one", got.Answer, "After 5")
	equal(t, "error", got.Error, "")
}

func TestAResumedAnswerIsWhole(t *testing.T) {
	agent, _ := start(t, reckon.Config{MaxTokens: 5000}, rt.Say("One, two, ").Stop(claude.StopMaxTokens), rt.Script(func(r *rt.Request) rt.Turn {
		if strings.Contains(r.Note, "whole") {
			return rt.Say("One, two, three.")
		}
		return rt.Say("three.")
	}))
	conv := agent.NewConversation()
	ask(t, conv, "Count.", reckon.Truncated)
	equal(t, "answer", watch(t, conv.ResumeStream(t.Context()), reckon.Done).Answer, "One, two, three.")
}

func TestAChangedAgentKeepsThePrefixAndSaysSo(t *testing.T) {
	gone, _ := counted("gone")
	added, _ := counted("added")
	agent, srv := start(t, reckon.Config{Model: "claude-fable-5-1", System: "Be brief.", Tools: []reckon.Tool{echo, gone}},
		rt.Reply(rt.Think("Hm."), rt.Text("One.")), rt.Fail(400, "no"), rt.Reply(rt.Think("Hm."), rt.Call("gone", nil)), rt.Rounds(rt.Say("Two.")))
	conv := agent.NewConversation()
	ask(t, conv, "First.", reckon.Done)
	first := srv.Last()

	reworded := echo
	reworded.Description = "Says it again."
	changed := agentFor(t, srv, reckon.Config{Model: "claude-fable-5-1", System: "Be thorough.", Tools: []reckon.Tool{reworded, added}})
	conv = restore(t, changed, throughJSON(t, conv.Entries()))
	got := ask(t, conv, "This one fails.", reckon.Failed)
	mentions(t, got.notes(record.TopicTools)[0], "gone is gone", "echo has changed", "added is new", "system prompt")
	ask(t, conv, "Second.", reckon.Done)
	last := srv.Last()
	equal(t, "prefix", last.Field("tools")+last.System, first.Field("tools")+first.System)
	mentions(t, last.Body(), "gone is no longer available", "Says it again.", "Be thorough.")
	mentions(t, last.Results[0].Text, "no tool named")
	equal(t, "said again", len(ask(t, conv, "Third.", reckon.Done).notes(record.TopicTools)), 0)
}

func TestSubmitThenResume(t *testing.T) {
	agent, srv := start(t, reckon.Config{}, rt.Say("Yes."))
	conv := agent.NewConversation()
	equal(t, "nothing to resume", errors.Is(watch(t, conv.ResumeStream(t.Context()), reckon.Failed).err, reckon.ErrNotFound), true)
	equal(t, "submit", conv.Submit(t.Context(), "Go."), nil)
	equal(t, "requests", len(srv.Requests()), 0)
	equal(t, "answer", watch(t, restore(t, agent, conv.Entries()).ResumeStream(t.Context()), reckon.Done).Answer, "Yes.")
}

func TestADamagedRecordIsRefused(t *testing.T) {
	agent, _ := start(t, reckon.Config{}, rt.Say("Yes."))
	conv := agent.NewConversation()
	ask(t, conv, "Go.", reckon.Done)
	for i := range len(conv.Entries()) - 1 {
		_, err := agent.Restore("c", slices.Delete(conv.Entries(), i, i+1))
		mentions(t, fmt.Sprint(err), "damaged")
	}
}
