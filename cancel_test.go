package reckon_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
)

// deaf returns a tool that calls begun, and then ignores its context until the test ends.
func deaf(t testing.TB, name string, begun func()) reckon.Tool {
	over := t.Context()
	return tool(name, func(context.Context) (any, error) {
		begun()
		<-over.Done()
		return "late", nil
	})
}

func TestACancelLeavesAConversationThatGoesOn(t *testing.T) {
	for name, turn := range map[string]func(cancel func()) rt.Turn{
		"before the headers": func(cancel func()) rt.Turn { return rt.Say("No.").Before(rt.Do(cancel)).At(0, rt.Stall()) },
		"in a thought": func(cancel func()) rt.Turn {
			return rt.Reply(rt.Think("Half of it.").Midway(rt.Do(cancel))).At(-1, rt.Stall())
		},
		"in a retry's wait": func(cancel func()) rt.Turn {
			time.AfterFunc(100*time.Millisecond, cancel)
			return rt.Fail(429, "").RetryAfter(4 * time.Minute)
		},
		"in a deaf tool":       func(func()) rt.Turn { return rt.Reply(rt.Think("Hm."), rt.Call("deaf", nil), callEcho("a")) },
		"in an early call":     func(func()) rt.Turn { return rt.Reply(rt.Call("deaf_reader", nil), rt.Stall()) },
		"in a deaf approver":   func(func()) rt.Turn { return rt.Reply(rt.Call("guarded", nil)) },
		"in a deaf inner call": func(func()) rt.Turn { return rt.Reply(rt.Call("code", steps{Calls: []string{"deaf"}})) },
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			guarded, _ := counted("guarded")
			agent, _ := start(t, reckon.Config{
				Tools:   []reckon.Tool{echo, deaf(t, "deaf", cancel), readOnly(deaf(t, "deaf_reader", cancel)), needsApproval(guarded), codeTool(nil)},
				Approve: func(context.Context, reckon.Call) error { cancel(); <-t.Context().Done(); return nil },
			}, rt.Script(func(r *rt.Request) rt.Turn {
				if ctx.Err() != nil && strings.Contains(r.Note, "And now?") {
					return rt.Say("Next.")
				}
				return turn(cancel)
			}))
			conv := agent.NewConversation()
			got := watch(t, conv.Stream(ctx, "Go."), reckon.Cancelled)
			equal(t, "error", errors.Is(got.err, context.Canceled), true)
			equal(t, "next answer", ask(t, conv, "And now?", reckon.Done).Answer, "Next.")
		})
	}
}

func TestACancelledEffectHasAnUnknownOutcome(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	queued, runs := counted("queued")
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{deaf(t, "pay", cancel), queued}, MaxParallel: 1},
		rt.Reply(rt.Call("pay", nil), rt.Call("queued", nil)), rt.Say("Done."))
	conv := agent.NewConversation()
	watch(t, conv.Stream(ctx, "Go."), reckon.Cancelled)
	equal(t, "runs after the cancel", runs.Load(), 0)

	watch(t, conv.ResumeStream(t.Context()), reckon.Done)
	mentions(t, srv.Last().Results[0].Text, "outcome is unknown")
	equal(t, "runs after the resume", runs.Load(), 1)
}

func TestLeavingTheStreamCancels(t *testing.T) {
	for _, at := range []reckon.EventKind{reckon.EventQuestion, reckon.EventRequest, reckon.EventThinking, reckon.EventReply} {
		effect, runs := counted("pay")
		agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{effect}},
			rt.Rounds(rt.Reply(rt.Think("I will pay now."), rt.Call("pay", nil)), rt.Say("Paid.")))
		conv := agent.NewConversation()
		for event, err := range conv.Stream(t.Context(), "Go.") {
			if equal(t, "error", err, nil); event.Kind == at {
				break
			}
		}
		equal(t, "effects", runs.Load(), 0)
		equal(t, "resumed", watch(t, conv.ResumeStream(t.Context()), reckon.Done).Answer, "Paid.")
		equal(t, "effects", runs.Load(), 1)
	}
}

func TestAPanicInTheConsumerFreesTheConversation(t *testing.T) {
	for _, at := range []reckon.EventKind{reckon.EventText, reckon.EventCall} {
		agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{echo}}, rt.Rounds(rt.Reply(rt.Text("Calling."), callEcho("a")), rt.Say("Done.")))
		conv := agent.NewConversation()
		func() {
			defer func() { equal[any](t, "panic", recover(), "oops") }()
			for event, err := range conv.Stream(t.Context(), "Go.") {
				if equal(t, "error", err, nil); event.Kind == at {
					panic("oops")
				}
			}
		}()
		equal(t, "resumed", watch(t, conv.ResumeStream(t.Context()), reckon.Done).Answer, "Done.")
	}
}

func TestAnEndedContextSendsNothing(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	agent, srv := start(t, reckon.Config{})
	got := watch(t, agent.Stream(ctx, "Go."), reckon.Cancelled)
	equal(t, "error", errors.Is(got.err, context.DeadlineExceeded), true)
	equal(t, "requests", len(srv.Requests()), 0)
}

func TestAnInterruptedRunHasNoEnd(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	agent, _ := start(t, reckon.Config{}, rt.Reply(rt.Do(func() { cancel(reckon.ErrInterrupted) }), rt.Stall()), rt.Say("Done."))
	conv := agent.NewConversation()
	got := watch(t, conv.Stream(ctx, "Go."), reckon.Interrupted)
	equal(t, "error", errors.Is(got.err, reckon.ErrInterrupted), true)
	for _, e := range conv.Entries() {
		equal(t, "end", e.End, nil)
	}
	watch(t, conv.ResumeStream(t.Context()), reckon.Done)
}

// BenchmarkCancel reports how long Run takes to return once its context has ended under a deaf tool.
func BenchmarkCancel(b *testing.B) {
	begun := make(chan struct{})
	agent, _ := start(b, reckon.Config{Tools: []reckon.Tool{deaf(b, "deaf", func() { begun <- struct{}{} })}}, rt.Rounds(rt.Reply(rt.Call("deaf", nil))))
	var worst time.Duration
	for b.Loop() {
		ctx, cancel := context.WithCancel(b.Context())
		var at time.Time
		go func() { <-begun; at = time.Now(); cancel() }()
		_, _ = agent.Run(ctx, "Go.")
		worst = max(worst, time.Since(at))
	}
	b.ReportMetric(worst.Seconds()*1000, "worst-ms")
}
