package reckon_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/corpus"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

func TestAMessageArrivesBetweenRounds(t *testing.T) {
	var conv *reckon.Conversation
	steer := func(text string) func() { return func() { equal(t, "steer", conv.Steer(t.Context(), text), nil) } }
	slow := tool("slow", func(ctx context.Context) (any, error) { steer("In euros.")(); return "42", ctx.Err() })
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{slow}},
		rt.Reply(rt.Think("Look."), rt.Call("slow", nil)), rt.Reply(rt.Think("So."), rt.Do(steer("And net.")), rt.Text("42 euros.")), rt.Say("35 euros net."))
	conv = agent.NewConversation()
	got := ask(t, conv, "Revenue?", reckon.Done)
	equal(t, "answer", got.Answer, "35 euros net.")
	equal(t, "beside the result", srv.Requests()[1].Results[0].Text+" "+srv.Requests()[1].Note, "42 In euros.")
	equal(t, "after what would have been the answer", srv.Last().Note, "And net.")
	equal(t, "events", fmt.Sprint(got.notes(record.TopicSteer)), "[In euros. And net.]")
	equal(t, "too late", errors.Is(conv.Steer(t.Context(), "More."), reckon.ErrEnded), true)

	entries := conv.Entries()
	for n := slices.IndexFunc(entries, func(e record.Entry) bool { return e.Steer != nil }) + 1; n < len(entries); n++ {
		srv := rt.Start(t, rt.Rounds(rt.Say("Done.")))
		again := restore(t, agentFor(t, srv, reckon.Config{Tools: []reckon.Tool{slow}}), throughJSON(t, entries[:n]))
		watch(t, again.ResumeStream(t.Context()), reckon.Done)
		ask(t, again, "Thanks.", reckon.Done)
		equal(t, "times that it was sent after a crash", strings.Count(srv.Last().Body(), "In euros."), 1)
	}
}

func TestAMessageLeavesAnApprovalWaiting(t *testing.T) {
	pay, paid := counted("pay")
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{needsApproval(pay)}, Journal: &disk{t: t}}, rt.Reply(rt.Call("pay", nil)), rt.Say("Paid."))
	ctx := t.Context()
	for event := range agent.Conversation("c").Stream(ctx, "Pay.") { //nolint:errcheck // the end event says it too
		_, err := agent.Conversation("c").Pending(ctx)
		if equal(t, "reading what is pending", err, nil); event.Kind == reckon.EventApproval {
			equal(t, "through another handle", agent.Conversation("c").Steer(ctx, "By card."), nil)
		}
	}
	conv := agent.Conversation("c")
	equal(t, "while parked", conv.Steer(ctx, "Today."), nil)
	equal(t, "approve", conv.Approve(ctx, must(conv.Pending(ctx))[0].ID), nil)
	watch(t, conv.ResumeStream(ctx), reckon.Done)
	equal(t, "outcome", fmt.Sprint(paid.Load(), srv.Last().Note), "1By card.\n\nToday.")
}

// Each message is either read by the model before the run is done, or refused as too late.
func TestNoMessageIsLostAtTheEnd(t *testing.T) {
	srv := rt.Start(t, rt.Rounds(rt.Say("Yes.")))
	for seed := range uint64(corpus.Size(60, 2000)) {
		conv := agentFor(t, srv, reckon.Config{Journal: &disk{t: t}}).NewConversation()
		done := make(chan error)
		for event := range conv.Stream(t.Context(), "Go.") { //nolint:errcheck // the end event says it too
			if event.Kind == reckon.EventQuestion {
				time.AfterFunc(time.Duration(seed%60)*20*time.Microsecond, func() { done <- conv.Steer(t.Context(), "One more thing.") })
			}
		}
		err := <-done
		if read := strings.Contains(srv.Last().Body(), "One more thing."); read != (err == nil) || err != nil && !errors.Is(err, reckon.ErrEnded) {
			t.Fatalf("seed %d: read: %v; error: %v", seed, read, err)
		}
	}
}

func TestAnInboxSteersFromElsewhere(t *testing.T) {
	var box []reckon.Message
	post := func(text string) rt.Part {
		return rt.Do(func() { box = append(box, reckon.Message{ID: int64(len(box) + 1), Text: text}) })
	}
	agent, srv := start(t, reckon.Config{Hooks: []reckon.Hooks{{BeforeSend: maskNames}}},
		rt.Reply(post("forbidden"), post("Ask Ada."), rt.Text("One.")), rt.Rounds(rt.Say("Two.")))
	conv := agent.With(reckon.Options{Inbox: func(_ context.Context, _ string, after int64) ([]reckon.Message, error) { return box[after:], nil }}).NewConversation()
	got := ask(t, conv, "Go.", reckon.Done)
	equal(t, "read", got.Answer+srv.Last().Note, "Two.Ask [name].")
	mentions(t, got.notes(record.TopicAdjusted)[0], "left out", "against the policy")
	equal(t, "rounds of the next question", ask(t, conv, "Next.", reckon.Done).Rounds, 1)
}

func TestAToolIsAnsweredFromOutside(t *testing.T) {
	askUser := reckon.Tool{Name: "ask_user", Schema: echo.Schema, External: true}
	agent, srv := start(t, reckon.Config{
		Tools: []reckon.Tool{askUser, codeTool(nil)}, Hooks: []reckon.Hooks{{BeforeSend: maskNames}},
		Approve: func(context.Context, reckon.Call) error { t.Error("the approver was asked"); return nil },
	}, rt.Reply(rt.Call("ask_user", words{"Who?"}), rt.Call("ask_user", words{"Why?"}), rt.Call("code", steps{Calls: []string{"ask_user"}})), rt.Say("Done."))
	conv, ctx := agent.NewConversation(), t.Context()
	calls := ask(t, conv, "Go.", reckon.AwaitingApproval).Pending
	equal(t, "pending", fmt.Sprint(len(calls), calls[0].External, must(conv.Pending(ctx))[1].External), "2 true true")
	mentions(t, fmt.Sprint(conv.Approve(ctx, calls[0].ID)), "waits for an answer")
	equal(t, "answer", conv.Decide(ctx, calls[0].ID, reckon.Decision{Answer: "Ada."}), nil)
	watch(t, conv.ResumeStream(ctx), reckon.AwaitingApproval)
	equal(t, "refuse", conv.Deny(ctx, calls[1].ID, "None of your business."), nil)
	watch(t, restore(t, agent, throughJSON(t, conv.Entries())).ResumeStream(ctx), reckon.Done)
	for i, want := range []string{"[name].", "None of your business.", "cannot be called from code"} {
		mentions(t, srv.Last().Results[i].Text, want)
	}
}

func TestAPlanParks(t *testing.T) {
	pay, paid := counted("pay")
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{pay}}, rt.Say("1. Pay."), rt.Reply(rt.Call("pay", nil)), rt.Say("Paid."))
	conv, ctx := agent.With(reckon.Options{Plan: new(true), ReviewPlan: true}).NewConversation(), t.Context()
	got := ask(t, conv, "Go.", reckon.AwaitingApproval)
	equal(t, "parked", fmt.Sprint(got.PlanPending, got.Plan), "true1. Pay.")

	rejected := restore(t, agent, conv.Entries())
	watch(t, rejected.ResumeStream(ctx), reckon.AwaitingApproval) // which is no decision
	equal(t, "reject", rejected.DecidePlan(ctx, reckon.Decision{Reason: "too dear"}), nil)
	mentions(t, rejected.Entries()[len(rejected.Entries())-1].End.Error, "too dear")
	equal(t, "a second decision", errors.Is(rejected.DecidePlan(ctx, reckon.Decision{Approve: true}), reckon.ErrNotFound), true)
	equal(t, "payments", paid.Load(), 0)

	equal(t, "edit", conv.DecidePlan(ctx, reckon.Decision{Approve: true, Plan: "1. Pay half."}), nil)
	equal(t, "pending", watch(t, conv.ResumeStream(ctx), reckon.Done).PlanPending, false)
	mentions(t, srv.Requests()[1].Note, "edited", "Pay half.")
}

func TestReopenAndFailNeedNoRun(t *testing.T) {
	agent, srv := start(t, reckon.Config{}, rt.Say("Yes."))
	conv, ctx := agent.NewConversation(), t.Context()
	equal(t, "submit and fail", errors.Join(conv.Submit(ctx, "Go."), conv.Note(ctx, "Read as text."), conv.Fail(ctx, errors.New("no disk"))), nil)
	end := conv.Entries()[len(conv.Entries())-1].End
	equal(t, "end", end.Status+": "+end.Error, record.Failed+": no disk")
	equal(t, "reopen", conv.With(reckon.Options{MaxCost: 0.001}).Reopen(ctx), nil)
	equal(t, "needs more than that", *must(conv.Estimate(ctx)).NeedsUSD > 0.001, true)
	watch(t, conv.ResumeStream(ctx), reckon.MaxCost)
	equal(t, "cost", srv.Cost(), 0)
}

func TestARunThatIsStoppedIsNotDoneBeforeItReadsAMessage(t *testing.T) {
	for cause, status := range map[error]reckon.Status{context.Canceled: reckon.Cancelled, reckon.ErrInterrupted: reckon.Interrupted} {
		agent, srv := start(t, reckon.Config{}, rt.Say("42."), rt.Say("35 euros."))
		conv := agent.NewConversation()
		ctx, stop := context.WithCancelCause(t.Context())
		for event := range conv.Stream(ctx, "Revenue?") { //nolint:errcheck // the end event says it too
			switch event.Kind {
			case reckon.EventReply:
				equal(t, "steer", conv.Steer(ctx, "In euros."), nil)
				stop(cause)
			case reckon.EventEnd:
				equal(t, "status", event.Result.Status, status)
			}
		}
		stop(nil)
		equal(t, "answer", watch(t, conv.ResumeStream(t.Context()), reckon.Done).Answer+srv.Last().Note, "35 euros.In euros.")
	}
}

func TestWordsFromOutsideAreMaskedBeforeTheyAreRecorded(t *testing.T) {
	askUser := reckon.Tool{Name: "ask_user", External: true}
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{askUser}, Hooks: []reckon.Hooks{{BeforeSend: maskNames}}},
		rt.Reply(rt.Call("ask_user", nil), rt.Call("ask_user", nil)), rt.Say("Done."))
	conv, ctx := agent.NewConversation(), t.Context()
	calls := ask(t, conv, "Go.", reckon.AwaitingApproval).Pending
	mentions(t, fmt.Sprint(conv.Decide(ctx, calls[0].ID, reckon.Decision{Answer: "forbidden"})), "against the policy")
	equal(t, "decide", errors.Join(conv.Decide(ctx, calls[0].ID, reckon.Decision{Answer: "Ada."}), conv.Deny(ctx, calls[1].ID, "Ask Ada.")), nil)
	watch(t, conv.ResumeStream(ctx), reckon.Done)
	equal(t, "the record has the name", strings.Contains(string(must(json.Marshal(conv.Entries()))), "Ada"), false)
}

func TestARejectedPlanIsPutForwardAgainAndNeverAcceptedUnseen(t *testing.T) {
	pay, paid := counted("pay")
	cfg := reckon.Config{Plan: true, Tools: []reckon.Tool{pay}}
	agent, srv := start(t, cfg, rt.Say("1. Pay.").Times(2), rt.Reply(rt.Call("pay", nil)), rt.Say("Paid."))
	parked, ctx := agent.With(reckon.Options{ReviewPlan: true}).NewConversation(), t.Context()
	ask(t, parked, "Go.", reckon.AwaitingApproval)
	equal(t, "reject", parked.DecidePlan(ctx, reckon.Decision{Reason: "too dear"}), nil)
	equal(t, "it awaits a decision again", watch(t, parked.ResumeStream(ctx), reckon.AwaitingApproval).PlanPending, true)

	cfg.ReviewPlan = func(context.Context, string) (string, error) { return "", errors.New("too dear") }
	reviewed := agentFor(t, srv, cfg).NewConversation()
	ask(t, reviewed, "Go.", reckon.Cancelled)
	entries := reviewed.Entries()
	for _, kept := range [][]record.Entry{entries, entries[:len(entries)-1]} { // a crash may lose the end
		mentions(t, watch(t, restore(t, agent, kept).ResumeStream(ctx), reckon.Cancelled).Error, "rejected")
	}
	equal(t, "payments", paid.Load(), 0)

	equal(t, "accept", parked.DecidePlan(ctx, reckon.Decision{Approve: true}), nil)
	watch(t, parked.ResumeStream(ctx), reckon.Done)
}

func TestAHookKnowsTheRunsUserThroughAnyHandle(t *testing.T) {
	sign := func(ctx context.Context, text string) (string, error) {
		return text + " (" + reckon.ScopeOf(ctx).User + ")", nil
	}
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{needsApproval(echo)}, Hooks: []reckon.Hooks{{BeforeSend: sign}}, Journal: &disk{t: t}},
		rt.Reply(callEcho("a").ID("toolu_a")), rt.Say("Done.").Times(2))
	ctx := t.Context()
	for event := range agent.With(reckon.Options{User: "ada"}).Conversation("c").Stream(ctx, "Go.") { //nolint:errcheck // the end event says it too
		if event.Kind == reckon.EventApproval {
			equal(t, "steer", agent.Conversation("c").Steer(ctx, "Running."), nil)
		}
	}
	equal(t, "while parked", errors.Join(agent.Conversation("c").Steer(ctx, "Parked."), agent.Conversation("c").Deny(ctx, "toolu_a", "No.")), nil)
	watch(t, agent.Conversation("c").ResumeStream(ctx), reckon.Done)
	mentions(t, srv.Last().Body(), "Running. (ada)", "Parked. (ada)", "No. (ada) (ada)")
	ask(t, agent.Conversation("c"), "Next.", reckon.Done)
	mentions(t, srv.Last().Note, "Next. ()")
}
