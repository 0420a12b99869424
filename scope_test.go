package reckon_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
)

// steps is the input of codeTool: the tools to call in turn, and whether to fail then.
type steps struct {
	Calls []string `json:"calls,omitempty"`
	Fail  bool     `json:"fail,omitempty"`
}

// codeTool returns a tool named code that stands for an interpreter. It runs script or, if that is nil, its steps.
func codeTool(script func(context.Context, reckon.Scope) (any, error)) reckon.Tool {
	t := reckon.NewTool("code", "", func(ctx context.Context, in steps) (any, error) {
		scope := reckon.ScopeOf(ctx)
		if script != nil {
			return script(ctx, scope)
		}
		var lines []string
		for _, name := range in.Calls {
			out, err := scope.Call(ctx, name, nil)
			if err != nil {
				out.Text = "error: " + err.Error()
			}
			lines = append(lines, out.Text+string(out.Value))
		}
		if in.Fail {
			return nil, errors.New("Traceback")
		}
		return strings.Join(lines, "\n"), nil
	})
	t.Describe = func(callable []reckon.Tool, _ int) string {
		text := "Runs code that can call:"
		for _, t := range callable {
			text += " " + t.Name
		}
		return text
	}
	return t
}

func callCode(tools ...string) rt.Turn { return rt.Reply(rt.Call("code", steps{Calls: tools})) }

func TestCodeGetsTheWholeResult(t *testing.T) {
	big := tool("big", func(ctx context.Context) (any, error) {
		if !reckon.ScopeOf(ctx).FromCode {
			return nil, errors.New("not from code")
		}
		return strings.Repeat("x", 5<<20), nil // more than a run keeps whole
	})
	code := codeTool(func(ctx context.Context, s reckon.Scope) (any, error) {
		out, err := s.Call(ctx, "big", nil)
		return len(out.Text), err
	})
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{big, code}}, rt.Reply(rt.Call("code", nil).ID("toolu_1")), rt.Say("Done."))
	conv := agent.NewConversation()
	got := ask(t, conv, "Go.", reckon.Done)
	equal(t, "result", srv.Last().Results[0].Text, "5242880")
	equal(t, "calls", got.ToolCalls, 2)
	inner := got.of(reckon.EventOutput)[0]
	equal(t, "inner call", inner.Call.ID+" in "+inner.Parent, "toolu_1_1 in toolu_1")
	equal(t, "the record keeps only a preview", len(asJSON(t, conv.Entries())) < 20_000, true)
}

func TestCodeHasTheChecksOfAnyCall(t *testing.T) {
	direct, _ := counted("direct")
	inner, _ := counted("inner")
	guarded, runs := counted("guarded")
	direct.Callers, inner.Callers = reckon.DirectOnly, reckon.CodeOnly
	panics := tool("panics", func(context.Context) (any, error) { panic("boom") })
	meddles := tool("meddles", func(ctx context.Context) (any, error) { return reckon.ScopeOf(ctx).Call(ctx, "inner", nil) })
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{echo, direct, inner, needsApproval(guarded), panics, meddles, codeTool(nil)}},
		rt.Reply(rt.Call("code", steps{Calls: []string{"inner", "echo", "direct", "code", "iner", "guarded", "panics", "meddles"}}), rt.Call("inner", nil)), rt.Say("Done."))
	ask(t, agent, "Go.", reckon.Done)
	last := srv.Last()
	lines := strings.Split(last.Results[0].Text, "\n")
	for i, says := range []string{
		"done", "invalid input", "cannot be called from code", "cannot be called from code", "did you mean inner?",
		"call guarded directly", "crashed", "only a tool that runs code",
	} {
		mentions(t, lines[i], says)
	}
	mentions(t, last.Results[1].Text, "only from code")
	equal(t, "runs without approval", runs.Load(), 0)
	equal(t, "inner is declared", last.HasTool("inner"), false)
	equal(t, "description", last.Tools[len(last.Tools)-1].Description, "Runs code that can call: echo inner guarded panics meddles")
}

func TestAScriptsCallsAreBounded(t *testing.T) {
	var now, over, runs, refused atomic.Int32
	work := tool("work", func(context.Context) (any, error) {
		if runs.Add(1); now.Add(1) > 2 {
			over.Add(1)
		}
		time.Sleep(time.Millisecond)
		return now.Add(-1), nil
	})
	code := codeTool(func(ctx context.Context, s reckon.Scope) (any, error) {
		var calls sync.WaitGroup
		for range 30 {
			calls.Go(func() {
				if _, err := s.Call(ctx, "work", nil); err != nil && strings.Contains(err.Error(), "may make 20 calls") {
					refused.Add(1)
				}
			})
		}
		calls.Wait()
		return "", nil
	})
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{work, code}, MaxParallel: 2, MaxCodeCalls: 20}, callCode(), callCode(), rt.Say("Done."))
	ask(t, agent, "Go.", reckon.Done)
	equal(t, "runs", runs.Load(), 40)
	equal(t, "refused", refused.Load(), 20)
	equal(t, "times over the bound", over.Load(), 0)
}

func TestAScriptDoesNotTakeItsOwnCallsSlot(t *testing.T) {
	work, runs := counted("work")
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{work, codeTool(nil)}, MaxParallel: 1}, callCode("work", "work"), rt.Say("Done."))
	ask(t, agent, "Go.", reckon.Done)
	equal(t, "runs", runs.Load(), 2)
}

func TestAScriptsClockStandsStillForApproval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pay, runs := counted("pay")
		refund, _ := counted("refund")
		srv := rt.Config{InMemory: true}.Start(t, callCode("pay", "refund"), rt.Say("Done."))
		got := ask(t, agentFor(t, srv, reckon.Config{
			Tools: []reckon.Tool{needsApproval(pay), needsApproval(refund), codeTool(nil)}, ToolTimeout: time.Second, HTTPClient: srv.Client(),
			Approve: func(_ context.Context, call reckon.Call) error {
				if call.Tool == "refund" {
					return errors.New("not today")
				}
				time.Sleep(time.Minute)
				return nil
			},
		}), "Go.", reckon.Done)
		equal(t, "result", srv.Last().Results[0].Text, "done\nerror: the user refused this call: not today")
		equal(t, "runs", runs.Load(), 1)
		equal(t, "pending", len(got.Pending), 0)
	})
}

func TestAScriptThatEndsTakesItsCallsWithIt(t *testing.T) {
	begun := make(chan struct{})
	var scope reckon.Scope
	code := codeTool(func(_ context.Context, s reckon.Scope) (any, error) {
		scope = s
		go func() { _, _ = s.Call(context.Background(), "pay", nil) }()
		<-begun
		return "left", nil
	})
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{deaf(t, "pay", func() { close(begun) }), code}}, callCode(), rt.Say("Done."))
	got := ask(t, agent, "Go.", reckon.Done)
	mentions(t, got.of(reckon.EventOutput)[0].Call.Output, "outcome is unknown")
	_, err := scope.Call(t.Context(), "pay", nil)
	mentions(t, fmt.Sprint(err), "the script has ended")
}

func TestAFailedScriptSaysWhatItHadDone(t *testing.T) {
	pay, _ := counted("pay")
	look, _ := counted("look")
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{pay, readOnly(look), codeTool(nil)}},
		rt.Reply(rt.Call("code", steps{[]string{"look", "pay", "look"}, true})), rt.Say("Done."))
	ask(t, agent, "Go.", reckon.Done)
	mentions(t, srv.Last().Results[0].Text, "Traceback", "pay({}): finished", "look: 2 finished")
}

func TestALostScriptSaysWhatItHadDone(t *testing.T) {
	pay, pays := counted("pay")
	ship, _ := counted("ship")
	agent, srv := start(t, reckon.Config{
		Tools: []reckon.Tool{pay, needsApproval(ship), codeTool(nil)}, Approve: func(context.Context, reckon.Call) error { return nil },
	}, rt.Rounds(callCode("pay", "ship"), rt.Say("Done.")))
	conv := agent.NewConversation()
	ask(t, conv, "Go.", reckon.Done)
	entries := conv.Entries()
	for i, e := range entries {
		asked, begun := e.Approval != nil && e.Approval.State == "asked", e.Call != nil && e.Call.Tool == "ship"
		if !asked && !begun {
			continue
		}
		got := watch(t, restore(t, agent, entries[:i+1]).ResumeStream(t.Context()), reckon.Done)
		told := srv.Last().Results[0].Text
		mentions(t, told, "outcome is unknown", "variables are gone", "pay({}): finished")
		equal(t, "ship is in doubt", strings.Contains(told, "ship({}): outcome unknown"), begun)
		equal(t, "pending", len(got.Pending), 0)
	}
	equal(t, "payments", pays.Load(), 1)
}

func TestCodeMayReuseItsBuffer(t *testing.T) {
	code := codeTool(func(ctx context.Context, s reckon.Scope) (any, error) {
		input := json.RawMessage(`{"text": "a"}`)
		defer clear(input)
		return s.Call(ctx, "echo", input)
	})
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{echo, code}}, callCode(), rt.Say("Done."))
	conv := agent.NewConversation()
	ask(t, conv, "Go.", reckon.Done)
	mentions(t, asJSON(t, conv.Entries()), `"input":{"text":"a"}`)
}

func TestAToolKnowsItsCall(t *testing.T) {
	where := tool("where", func(ctx context.Context) (any, error) {
		s := reckon.ScopeOf(ctx)
		return fmt.Sprint(s.CallID, " ", s.Conversation, " ", s.Earlier), nil
	})
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{where}},
		rt.Reply(rt.Call("where", nil)), rt.Reply(rt.Call("where", nil).ID("toolu_2")), rt.Say("Done."))
	ask(t, agent.Conversation("c1"), "Go.", reckon.Done)
	equal(t, "scope", srv.Last().Results[0].Text, "toolu_2 c1 1")
	_, err := reckon.ScopeOf(t.Context()).Call(t.Context(), "where", nil)
	equal(t, "a call from outside a tool fails", err != nil, true)
}

func TestAPauseStopsTheTimeoutUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := tool("slow", func(ctx context.Context) (any, error) {
			resume := reckon.ScopeOf(ctx).Pause()
			time.Sleep(time.Hour)
			resume()
			<-ctx.Done()
			return nil, ctx.Err()
		})
		agent, began := must(reckon.New(reckon.Config{Tools: []reckon.Tool{slow}, ToolTimeout: time.Minute, APIKey: "dummy"})), time.Now()
		_, err := agent.CallTool(t.Context(), "slow", nil)
		mentions(t, fmt.Sprint(err), "timed out after 1m0s")
		equal(t, "time", time.Since(began), time.Hour+time.Minute)
	})
}

func TestCodeCannotMistakeADeferredToolForItsTwin(t *testing.T) {
	nothing := func(context.Context) (any, error) { return nil, nil }
	hyphen, underscore := tool("get-it", nothing), tool("get_it", nothing)
	hyphen.Pinned = true
	list := codeTool(func(_ context.Context, scope reckon.Scope) (any, error) {
		var names []string
		for _, t := range scope.Tools() {
			names = append(names, t.Name)
		}
		return strings.Join(names, " "), nil
	})
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{hyphen, underscore, list}, DeferAbove: 1})
	if out, err := agent.CallTool(t.Context(), "code", nil); err != nil || out.Text != "get_it search_tools" {
		t.Errorf("code may call %q, %v", out.Text, err)
	}
}
