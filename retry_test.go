package reckon_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

func TestPassingFaultsAreRetried(t *testing.T) {
	pay := rt.Call("pay", nil)
	for name, fault := range map[string]rt.Turn{
		"429":                   rt.Fail(429, ""),
		"408":                   rt.Fail(408, "slow"),
		"500":                   rt.Fail(500, ""),
		"529":                   rt.Fail(529, ""),
		"a proxy's page":        rt.Replay(502, "<html>Bad gateway</html>"),
		"x-should-retry":        rt.Fail(400, "again").Header("x-should-retry", "true"),
		"cut before headers":    rt.Say("Lost.").Before(rt.Cut()),
		"cut in a thought":      rt.Reply(rt.Think("Half a thought.").Midway(rt.Cut())),
		"cut after a call":      rt.Reply(rt.Text("Lost."), pay, rt.Cut()),
		"no stop reason":        rt.Reply(rt.Text("Lost."), pay).At(-2, rt.End()),
		"overload after a 200":  rt.Reply(rt.Text("Lost."), pay, rt.ErrorEvent(529, "Overloaded")),
		"event that is no JSON": rt.Reply(rt.Text("Lost."), rt.Malformed(), pay),
		"one id for two calls":  rt.Reply(pay.ID("toolu_1"), pay.ID("toolu_1")),
	} {
		t.Run(name, func(t *testing.T) {
			effect, runs := counted("pay")
			agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{effect}}, fault, rt.Say("Kept."))
			got := ask(t, agent, "Go.", reckon.Done)
			equal(t, "answer", got.Answer, "Kept.")
			equal(t, "deltas that stand", got.joined(reckon.EventText), "Kept.")
			equal(t, "discards", len(got.of(reckon.EventDiscard)), 1)
			equal(t, "rounds", got.Rounds, 1)
			equal(t, "effects", runs.Load(), 0)
			equal(t, "the same request", srv.Last().Body(), srv.Requests()[0].Body())
			equal(t, "all that was billed is counted", *got.CostUSD >= srv.Cost()-1e-9, true)
		})
	}
}

func TestLastingFaultsAreNot(t *testing.T) {
	for says, fault := range map[string]rt.Turn{
		"no such field":    rt.Fail(400, "no such field"),
		"billing":          rt.Fail(402, ""),
		"may not use":      rt.Fail(403, ""),
		"spend limit":      rt.Fail(429, "").ErrorCode("enforced_spend_limit_reached"),
		"final":            rt.Fail(500, "final").Header("x-should-retry", "false"),
		"a wait of 1h0m0s": rt.Fail(429, "").RetryAfter(time.Hour),
		"late no":          rt.Reply(rt.Text("Lost."), rt.ErrorEvent(400, "late no")),
	} {
		agent, srv := start(t, reckon.Config{}, fault)
		got := ask(t, agent, "Go.", reckon.Failed)
		mentions(t, got.Error, says)
		equal(t, "error", got.err.Error(), got.Error)
		equal(t, "requests", len(srv.Requests()), 1)
		if _, ok := errors.AsType[*claude.Error](got.err); !ok {
			t.Errorf("%v hides its cause", got.err)
		}
	}
}

func TestRetriesAreBounded(t *testing.T) {
	for retries, attempts := range map[int]int{0: 6, 2: 3, -1: 1} {
		agent, srv := start(t, reckon.Config{Retries: retries, Tools: []reckon.Tool{echo}},
			rt.Reply(rt.Text("So far."), callEcho("a")), rt.Fail(529, "").Times(attempts), rt.Say("At last."))
		conv := agent.NewConversation()
		got := ask(t, conv, "Go.", reckon.Failed)
		equal(t, "requests", len(srv.Requests()), 1+attempts)
		equal(t, "work so far", got.Answer, "So far.")
		equal(t, "has a cost", *got.CostUSD > 0, true)
		equal(t, "resumed", watch(t, conv.ResumeStream(t.Context()), reckon.Done).Answer, "At last.")
	}
}

func TestRetriesWait(t *testing.T) {
	agent, srv := start(t, reckon.Config{RetryDelay: 8 * time.Millisecond},
		rt.Fail(500, "").Times(3), rt.Fail(429, "").RetryAfter(150*time.Millisecond), rt.Say("Yes."))
	ask(t, agent, "Go.", reckon.Done)
	sent := srv.Requests()
	for i, least := range []time.Duration{6, 12, 24, 150} {
		if waited := sent[i+1].Time.Sub(sent[i].Time); waited < least*time.Millisecond {
			t.Errorf("retry %d came after %v, want at least %d ms", i+1, waited, least)
		}
	}
}

func TestSilenceIsAStall(t *testing.T) {
	for says, fault := range map[string]rt.Turn{
		"sent nothing":     rt.Reply(rt.Think("Hm.").Midway(rt.Stall())),
		"sent nothing for": rt.Say("Late.").Before(rt.Stall()),
		"the server sent":  rt.Reply(rt.Pings(-1, time.Millisecond)), // only pings, unless the machine is busy
	} {
		agent, _ := start(t, reckon.Config{StallTimeout: 50 * time.Millisecond}, fault, rt.Rounds(rt.Say("Yes.")))
		got := ask(t, agent, "Go.", reckon.Done)
		mentions(t, got.of(reckon.EventDiscard)[0].Text, says)
	}
}

func TestPingsAndASlowConsumerAreNoStall(t *testing.T) {
	t.Parallel()
	const stall = 700 * time.Millisecond
	agent, _ := start(t, reckon.Config{StallTimeout: stall, Retries: -1},
		rt.Reply(rt.Think("Long.").Midway(rt.Pings(90, 10*time.Millisecond)), rt.Text("Yes."), rt.Sleep(stall/7)))
	slept := false
	for event, err := range agent.Stream(t.Context(), "Go.") {
		if err != nil {
			t.Fatal(err)
		}
		if event.Kind == reckon.EventText && !slept {
			slept = true
			time.Sleep(stall * 5 / 4)
		}
	}
}

func TestAStreamLeftOpenDoesNotHoldTheRun(t *testing.T) {
	const end = "event: message_delta\ndata: {\"type\":\"message_delta\",\"delta\":{\"stop_reason\":\"end_turn\"}}\n\nevent: message_stop\ndata: {\"type\":\"message_stop\"}\n\n"
	agent, _ := start(t, reckon.Config{StallTimeout: time.Hour}, rt.Reply(rt.Text("Yes."), rt.Send(end), rt.Stall()))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	equal(t, "answer", watch(t, agent.Stream(ctx, "Go."), reckon.Done).Answer, "Yes.")
	equal(t, "context", ctx.Err(), nil)
}

func TestNewEventsAreTolerated(t *testing.T) {
	agent, _ := start(t, reckon.Config{}, rt.Reply(rt.Send(": a comment\n\nevent: weather\ndata: {\"type\":\"weather\",\"sun\":true}\n\n"), rt.Text("Yes.")))
	equal(t, "answer", ask(t, agent, "Go.", reckon.Done).Answer, "Yes.")
}

func TestRefusedThinkingIsRepaired(t *testing.T) {
	for topic, refusal := range map[string]string{
		record.TopicUnbind: "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
		record.TopicStrip:  "messages.1.content.0: Invalid `signature` in `thinking` block",
	} {
		agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{echo}},
			rt.Reply(rt.Think("Hm."), callEcho("a")), rt.Fail(400, refusal), rt.Reply(rt.Think("Hm."), callEcho("b")), rt.Say("Yes."))
		got := ask(t, agent, "Go.", reckon.Done)
		equal(t, "notes that say so", len(got.notes(topic)), 1)
		equal(t, "drop_block", strings.Contains(srv.Last().Body(), "drop_block"), topic == record.TopicUnbind)
		equal(t, "first thought kept", srv.Last().Messages[1].Blocks[0].Type == "thinking", topic == record.TopicUnbind)

		agent, _ = start(t, reckon.Config{}, rt.Rounds(rt.Fail(400, refusal)))
		equal(t, "each repair is tried once", len(ask(t, agent, "Go.", reckon.Failed).of(reckon.EventRequest)) <= 3, true)
	}
}

func TestFailedRequestsLeaveTheRetriesOfACutReply(t *testing.T) {
	agent, _ := start(t, reckon.Config{Retries: 2},
		rt.Fail(529, "").Times(2), rt.Say("Half").Stop(claude.StopMaxTokens), rt.Say("Whole."))
	equal(t, "answer", ask(t, agent, "Go.", reckon.Done).Answer, "Whole.")
}
