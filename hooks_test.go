package reckon_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

func maskNames(_ context.Context, text string) (string, error) {
	if strings.Contains(text, "forbidden") {
		return "", errors.New("against the policy")
	}
	return strings.ReplaceAll(text, "Ada", "[name]"), nil
}

func TestBeforeSendSeesAllThatLeaves(t *testing.T) {
	var conv *reckon.Conversation
	name := tool("name", func(ctx context.Context) (any, error) { return "Ada Smith", conv.Steer(ctx, "Ask Ada.") })
	srv := rt.Start(t, rt.Say("1. Look."),
		rt.Reply(rt.Think("Hm."), rt.Call("name", nil), rt.Call("fail", nil), rt.Call("secret", nil), rt.Call("denied", nil)),
		rt.Reply(rt.Call("helper", `{"task":"Find."}`)), rt.Reply(rt.Call("own", nil)), rt.Say("Found."), rt.Say("Done."))
	own := tool("own", func(context.Context) (any, error) { return "Ada again", nil })
	agent := agentFor(t, srv, reckon.Config{
		Hooks: []reckon.Hooks{{BeforeSend: maskNames}}, Plan: true,
		ReviewPlan: func(context.Context, string) (string, error) { return "1. Look for Ada.", nil },
		Approve:    func(context.Context, reckon.Call) error { return errors.New("not for Ada") },
		Tools: []reckon.Tool{
			name, needsApproval(tool("denied", func(context.Context) (any, error) { return "", nil })),
			tool("fail", func(context.Context) (any, error) { return nil, errors.New("no Ada here") }),
			tool("secret", func(context.Context) (any, error) { return "forbidden words", nil }),
			agentFor(t, srv, reckon.Config{Tools: []reckon.Tool{own}}).AsTool("helper", "Helps."),
		},
	})
	conv = agent.With(reckon.Options{Context: "The user is Ada.", History: []reckon.Exchange{{User: "I am Ada.", Assistant: "Hello, Ada."}}}).NewConversation()
	ask(t, conv, "Who is Ada?", reckon.Done)
	for _, r := range srv.Requests() {
		equal(t, "a name or a refused result was sent", strings.Contains(r.Body(), "Ada") || strings.Contains(r.Body(), "forbidden"), false)
	}
	mentions(t, srv.Last().Body(), "[name] Smith", "Ask [name].", "the call ran, but its result is withheld: against the policy")

	sent := len(srv.Requests())
	mentions(t, ask(t, conv, "A forbidden question.", reckon.Failed).Error, "the question was refused: against the policy")
	equal(t, "requests", len(srv.Requests()), sent)
}

func TestCallHooksAreLayers(t *testing.T) {
	layer := func(mark string) reckon.Hooks {
		return reckon.Hooks{
			BeforeCall: func(_ context.Context, call reckon.Call) (json.RawMessage, error) {
				switch text := gjson.GetBytes(call.Input, "text").Str; text {
				case "veto":
					return nil, errors.New("not allowed")
				case "break":
					return []byte(`{"text":7}`), nil
				case "panic":
					panic("oh")
				default:
					return json.Marshal(words{text + mark})
				}
			},
			AfterCall: func(_ context.Context, _ reckon.Call, out reckon.Output, err error) (reckon.Output, error) {
				if strings.HasPrefix(out.Text, "hide") {
					return out, errors.New("too private")
				}
				out.Text += mark
				return out, err
			},
		}
	}
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{readOnly(echo)}, Hooks: []reckon.Hooks{layer("1"), layer("2")}},
		rt.Reply(callEcho("a").ID("toolu_a"), callEcho("veto"), callEcho("break"), callEcho("panic"), callEcho("hide")), rt.Say("Done."))
	conv := agent.NewConversation()
	ask(t, conv, "Go.", reckon.Done)
	for i, want := range []string{"a1221", "not run: not allowed", "rewrote the input wrongly", "not run: the hook crashed", "ran, but its result is withheld: too private"} {
		mentions(t, srv.Last().Results[i].Text, want)
	}
	ran := conv.Entries()[slices.IndexFunc(conv.Entries(), func(e record.Entry) bool { return e.Call != nil && e.Call.ID == "toolu_a" })]
	equal(t, "the recorded input", string(ran.Call.Input), `{"text":"a12"}`)
	equal(t, "a direct call", must(agent.CallTool(t.Context(), "echo", []byte(`{"text":"b"}`))).Text, "b1221")
}

func TestWhatWasApprovedIsWhatRuns(t *testing.T) {
	var stamps atomic.Int32
	var frozen atomic.Bool
	stamp := reckon.Hooks{BeforeCall: func(_ context.Context, call reckon.Call) (json.RawMessage, error) {
		text := gjson.GetBytes(call.Input, "text").Str
		if frozen.Load() && strings.HasPrefix(text, "c") {
			return nil, errors.New("frozen since")
		}
		return json.Marshal(words{fmt.Sprint(text, "#", stamps.Add(1))})
	}}
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{needsApproval(echo)}, Hooks: []reckon.Hooks{stamp}, MaxParallel: 1},
		rt.Reply(callEcho("a"), callEcho("b"), callEcho("c")), rt.Say("Done."))
	conv, ctx := agent.NewConversation(), t.Context()
	ask(t, conv, "Go.", reckon.AwaitingApproval)
	calls := must(conv.Pending(ctx))
	equal(t, "shown", string(calls[0].Input), `{"text":"a#1"}`)
	mentions(t, fmt.Sprint(conv.Decide(ctx, calls[1].ID, reckon.Decision{Approve: true, Input: []byte(`{"text":7}`)})), "invalid input")
	equal(t, "decisions", errors.Join(
		conv.Approve(ctx, calls[0].ID), conv.Approve(ctx, calls[2].ID),
		conv.Decide(ctx, calls[1].ID, reckon.Decision{Approve: true, By: "manager", Input: []byte(`{"text":"less"}`)})), nil)
	frozen.Store(true)

	conv = restore(t, agent, throughJSON(t, conv.Entries()))
	watch(t, conv.ResumeStream(ctx), reckon.Done)
	results := srv.Last().Results
	equal(t, "approved", results[0].Text, "a#1")
	mentions(t, results[1].Text, `The user changed the input to {"text":"less"}`, "less#")
	mentions(t, results[2].Text, "frozen since")
	equal(t, "who", slices.ContainsFunc(conv.Entries(), func(e record.Entry) bool { return e.Approval != nil && e.Approval.By == "manager" }), true)
}

func TestACheckSendsTheModelBackABoundedNumberOfTimes(t *testing.T) {
	rude := errors.New("it must say please")
	var lasts []bool
	polite := []reckon.Hooks{{CheckAnswer: func(_ context.Context, a reckon.Answer) error {
		if lasts = append(lasts, a.Last); strings.Contains(a.Text, "please") {
			return nil
		}
		return rude
	}}}
	agent, srv := start(t, reckon.Config{Hooks: polite}, rt.Say("Wait."), rt.Say("Wait, please."), rt.Rounds(rt.Say("No.")))
	got := ask(t, agent, "Go.", reckon.Done)
	equal(t, "answer", fmt.Sprint(got.Answer, got.Rounds, len(got.notes(record.TopicCorrection))), "Wait, please.2 1")
	mentions(t, srv.Last().Note, "it must say please")
	equal(t, "one bill", math.Abs(*got.CostUSD-srv.Cost()) < 1e-9, true)

	for want, cfg := range map[string]reckon.Config{
		"[false false true]": {}, "[true]": {MaxCorrections: -1}, "[false true]": {MaxRounds: 2},
	} {
		lasts, cfg.Hooks = nil, polite
		got := ask(t, agentFor(t, srv, cfg), "Go.", reckon.Failed)
		equal(t, "tries", fmt.Sprint(lasts), want)
		equal(t, "cause", errors.Is(got.err, rude), true)
	}
	lasts = nil
	ask(t, agentFor(t, srv, reckon.Config{Hooks: polite, MaxCost: 0.025}), "Go.", reckon.Failed)
	equal(t, "under a cap that pays for one reply", fmt.Sprint(lasts), "[true]")
}

func TestAnUncheckedAnswerIsNeverDone(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	slow := reckon.Hooks{CheckAnswer: func(ctx context.Context, _ reckon.Answer) error { cancel(); <-ctx.Done(); return nil }}
	agent, _ := start(t, reckon.Config{Hooks: []reckon.Hooks{slow}}, rt.Say("Yes."))
	watch(t, agent.Stream(ctx, "Go."), reckon.Cancelled)
}

func TestATypedAnswerThatDoesNotFitIsSentBack(t *testing.T) {
	agent, srv := start(t, reckon.Config{}, rt.Say(`{"n":3}`), rt.Say(`{"n":30}`), rt.Say("Seven."), rt.Say(`{"answer":7}`), rt.Reply().Refuse("cyber", ""))
	atLeast := []byte(`{"type":"object","properties":{"n":{"type":"integer","minimum":10}},"required":["n"]}`)
	equal(t, "answer", ask(t, agent.With(reckon.Options{Schema: atLeast}), "Go.", reckon.Done).Answer, `{"n":30}`)
	mentions(t, srv.Last().Note, "does not fit its schema", "10")
	n, _, err := reckon.Ask[int](t.Context(), agent, "Which?")
	equal(t, "typed", fmt.Sprint(n, err), "7 <nil>")

	_, _, err = reckon.Ask[int](t.Context(), agent, "Which?")
	stopped, _ := errors.AsType[*reckon.StoppedError](err)
	equal(t, "status in the error", stopped.Result.Status, reckon.Refused)
}

func TestACancelLosesNothingToAQuickHook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		pay := tool("pay", func(context.Context) (any, error) { cancel(); return "paid Ada", nil })
		srv := rt.Config{InMemory: true}.Start(t, rt.Reply(rt.Call("pay", nil)), rt.Rounds(rt.Say("Done.")))
		agent := agentFor(t, srv, reckon.Config{Tools: []reckon.Tool{pay}, Hooks: []reckon.Hooks{{BeforeSend: maskNames}}, HTTPClient: srv.Client()})
		conv := agent.NewConversation()
		watch(t, conv.Stream(ctx, "Pay."), reckon.Cancelled)
		watch(t, conv.ResumeStream(t.Context()), reckon.Done)
		equal(t, "the result", srv.Last().Results[0].Text, "paid [name]")

		conv = agent.NewConversation()
		watch(t, conv.Stream(ctx, "Cancelled from the start."), reckon.Cancelled)
		watch(t, conv.ResumeStream(t.Context()), reckon.Done)
	})
}

func TestATableThatAHookHoldsBackIsRemoved(t *testing.T) {
	for name, c := range map[string]struct {
		after func(reckon.Output) (reckon.Output, error)
		stays bool
	}{
		"passed on": {func(out reckon.Output) (reckon.Output, error) { return out, nil }, true},
		"refused":   {func(out reckon.Output) (reckon.Output, error) { return out, errors.New("private") }, false},
		"replaced":  {func(reckon.Output) (reckon.Output, error) { return reckon.Output{Text: "masked"}, nil }, false},
	} {
		path := filepath.Join(t.TempDir(), "rows.parquet")
		query := tool("query", func(context.Context) (any, error) { return reckon.Output{Table: path}, os.WriteFile(path, nil, 0o600) })
		agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{query}, Hooks: []reckon.Hooks{{
			AfterCall: func(_ context.Context, _ reckon.Call, out reckon.Output, _ error) (reckon.Output, error) {
				return c.after(out)
			},
		}}})
		out, _ := agent.NewConversation().CallForTable(t.Context(), "query", nil)
		_, err := os.Stat(path)
		equal(t, name+": the caller has the path", out.Table == path, c.stays)
		equal(t, name+": the file is there", err == nil, c.stays)
	}
}
