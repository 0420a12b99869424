package reckon_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

func TestARunParksUntilEachCallIsDecided(t *testing.T) {
	var paid atomic.Value
	pay := reckon.NewTool("pay", "", func(_ context.Context, in words) (string, error) { paid.Store(in.Text); return "paid", nil })
	sibling, runs := counted("sibling")
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{needsApproval(pay), sibling}},
		rt.Reply(rt.Think("Pay both."), rt.Call("pay", words{"ada"}).ID("toolu_a"), rt.Call("sibling", nil), rt.Call("pay", words{"bob"}).ID("toolu_b")), rt.Say("Done."))
	conv, ctx := agent.NewConversation(), t.Context()
	got := ask(t, conv, "Go.", reckon.AwaitingApproval)
	equal(t, "error", got.err, nil)
	equal(t, "pending", len(got.Pending), 2)
	equal(t, "with no decision", len(watch(t, conv.ResumeStream(ctx), reckon.AwaitingApproval).Pending), 2)

	conv = restore(t, agent, throughJSON(t, conv.Entries()))
	equal(t, "deny", conv.Deny(ctx, "toolu_a", "too much"), nil)
	equal(t, "a second decision", errors.Is(conv.Approve(ctx, "toolu_a"), reckon.ErrNotFound), true)
	equal(t, "an unknown call", errors.Is(conv.Approve(ctx, "toolu_c"), reckon.ErrNotFound), true)
	equal(t, "still pending", watch(t, conv.ResumeStream(ctx), reckon.AwaitingApproval).Pending[0].ID, "toolu_b")
	equal(t, "paid so far", paid.Load(), nil)

	conv = restore(t, agent, throughJSON(t, conv.Entries()))
	equal(t, "approve", conv.Approve(ctx, "toolu_b"), nil)
	equal(t, "pending at the end", len(watch(t, conv.ResumeStream(ctx), reckon.Done).Pending), 0)
	results := srv.Last().Results
	mentions(t, results[0].Text, "refused", "too much")
	equal(t, "refusal is an error", results[0].IsError, true)
	equal(t, "paid", paid.Load(), "bob")
	equal(t, "runs of the sibling", runs.Load(), 1)
}

func TestTheApproverDecidesOneCallAtATime(t *testing.T) {
	guarded := echo
	guarded.NeedsApproval = func(in json.RawMessage) bool { return !strings.Contains(string(in), "free") }
	var asking, overlaps, asked atomic.Int32
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{guarded}, Approve: func(_ context.Context, call reckon.Call) error {
		asked.Add(1)
		overlaps.Add(asking.Add(1) - 1)
		defer asking.Add(-1)
		time.Sleep(2 * time.Millisecond)
		switch string(call.Input) {
		case `{"text":"/etc/shadow"}`: // as it will really run
			return nil
		case `{"text":"panic"}`:
			panic("oops")
		}
		return errors.New("no")
	}}, rt.Reply(callEcho("free"), callEcho("/etc/shadow"), callEcho("other"), callEcho("panic"), rt.Call("echo", nil)), rt.Say("Done."))
	got := ask(t, agent, "Go.", reckon.Done)
	for i, says := range []string{"free", "/etc/shadow", "refused this call: no", "refused", "invalid input"} {
		mentions(t, srv.Last().Results[i].Text, says)
	}
	equal(t, "asked", asked.Load(), 3)
	equal(t, "overlaps", overlaps.Load(), 0)
	equal(t, "events", len(got.of(reckon.EventApproval)), 6)
}

func TestTheApproverCanParkACall(t *testing.T) {
	agent, _ := start(t, reckon.Config{
		Tools: []reckon.Tool{needsApproval(echo)}, Approve: func(context.Context, reckon.Call) error { return reckon.ErrApprovalRequired },
	}, rt.Reply(callEcho("/etc/shadow")), rt.Say("Done."))
	conv := agent.NewConversation()
	mentions(t, string(ask(t, conv, "Go.", reckon.AwaitingApproval).Pending[0].Input), "[REDACTED_PATH]")
	calls, err := conv.Pending(t.Context())
	equal(t, "error", err, nil)
	equal(t, "input for whoever decides", string(calls[0].Input), `{"text":"/etc/shadow"}`)
	equal(t, "approve", conv.Approve(t.Context(), calls[0].ID), nil)
	watch(t, conv.ResumeStream(t.Context()), reckon.Done)
}

func TestAnApprovalHoldsOnlyForItsInput(t *testing.T) {
	pay, runs := counted("pay")
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{needsApproval(pay)}}, rt.Reply(rt.Call("pay", `{"usd":1000}`).ID("toolu_a")))
	conv := agent.NewConversation()
	ask(t, conv, "Go.", reckon.AwaitingApproval)
	entries := conv.Entries()
	entries = append(entries, record.Entry{Seq: len(entries) + 1, Approval: &record.Approval{
		Call: record.Call{ID: "toolu_a", Tool: "pay", Input: []byte(`{"usd":1}`)}, State: record.Approved,
	}})
	got := watch(t, restore(t, agent, entries).ResumeStream(t.Context()), reckon.AwaitingApproval)
	equal(t, "asked about", string(got.Pending[0].Input), `{"usd":1000}`)
	equal(t, "runs", runs.Load(), 0)
}

func TestAParkedCallCanBeLeft(t *testing.T) {
	for _, cancel := range []bool{false, true} {
		pay, runs := counted("pay")
		agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{needsApproval(pay)}}, rt.Reply(rt.Call("pay", nil).ID("toolu_a")), rt.Say("Done."))
		conv := agent.NewConversation()
		ask(t, conv, "Pay.", reckon.AwaitingApproval)
		if cancel {
			equal(t, "cancel", conv.Cancel(t.Context()), nil)
			entries := conv.Entries()
			equal(t, "status", entries[len(entries)-1].End.Status, "cancelled")
		}
		got := ask(t, conv, "Never mind.", reckon.Done)
		mentions(t, srv.Last().Results[0].Text, "not run")
		equal(t, "it is not found", errors.Is(conv.Approve(t.Context(), "toolu_a"), reckon.ErrNotFound), true)
		equal(t, "pending", len(got.Pending), 0)
		equal(t, "runs", runs.Load(), 0)
	}
}

func TestAnEditAloneDecidesNothing(t *testing.T) {
	agent, _ := start(t, reckon.Config{Plan: true, Tools: []reckon.Tool{needsApproval(echo)}}, rt.Say("Echo it."), rt.Reply(callEcho("a")))
	conv := agent.With(reckon.Options{ReviewPlan: true}).NewConversation()
	ask(t, conv, "Go.", reckon.AwaitingApproval)
	mentions(t, fmt.Sprint(conv.DecidePlan(t.Context(), reckon.Decision{Plan: "Echo less."})), "set Approve")
	equal(t, "approve", conv.DecidePlan(t.Context(), reckon.Decision{Approve: true}), nil)
	id := watch(t, conv.ResumeStream(t.Context()), reckon.AwaitingApproval).Pending[0].ID
	edit := reckon.Decision{Input: []byte(`{"text":"b"}`)}
	mentions(t, fmt.Sprint(conv.Decide(t.Context(), id, edit)), "set Approve")
	edit.Reason = "no"
	equal(t, "refuse", conv.Decide(t.Context(), id, edit), nil)
}

func TestTheModelLearnsOfAnEditThatAHookRefused(t *testing.T) {
	veto := reckon.Hooks{BeforeCall: func(_ context.Context, call reckon.Call) (json.RawMessage, error) {
		if strings.Contains(string(call.Input), "more") {
			return nil, errors.New("too much")
		}
		return nil, nil
	}}
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{needsApproval(echo)}, Hooks: []reckon.Hooks{veto}}, rt.Reply(callEcho("a")), rt.Say("So."))
	conv := agent.NewConversation()
	id := ask(t, conv, "Go.", reckon.AwaitingApproval).Pending[0].ID
	equal(t, "edit", conv.Decide(t.Context(), id, reckon.Decision{Approve: true, Input: []byte(`{"text":"more"}`)}), nil)
	watch(t, conv.ResumeStream(t.Context()), reckon.Done)
	mentions(t, srv.Last().Results[0].Text, `changed the input to {"text":"more"}`, "too much")
}
