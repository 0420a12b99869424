package reckon_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/bulk"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

func planOf(t *testing.T, c *reckon.Conversation) *record.Rerun {
	t.Helper()
	plan, err := reckon.PlanRerun(c.ID(), c.Entries())
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func changes(r *reckon.Result) (text string) {
	for _, c := range r.Rerun.Changes {
		text += fmt.Sprintf("%s %s: %s > %s%s; ", c.Row, c.Column, c.Was, c.Now, c.Why)
	}
	return text
}

func TestRerun(t *testing.T) {
	rows := `["USA",245584.61,0.194],["Germany",230284.63,-0.042],["Peru",1200,0.5]`
	cfg := reckon.Config{Tools: []reckon.Tool{table("sales", `"country","revenue","growth"`, &rows), table("peek", `"n"`, new("[7]"))}}
	agent, srv := start(t, cfg,
		rt.Reply(rt.Call("peek", nil)), rt.Reply(rt.Call("sales", map[string]string{"sql": "WHERE day >= '2026-03-01' AND kind = 'web'"})),
		rt.Say("The USA leads with $245.6K (+19.4%). Germany fell 4.2% to $230,285. Peru had $1,200."), rt.Say("Germany leads with $1.3M."))
	first := agent.NewConversation()
	ask(t, first, "Who leads?", reckon.Done)
	plan := planOf(t, first)

	rows = `["Germany",1300400.2,0.031],["Chile",1200,0.0000123456789],["USA",99000,-0.5]`
	again := agent.NewConversation()
	o := ask(t, again.With(reckon.Options{Rerun: plan}), plan.Question, reckon.Done)
	const want = "USA revenue: $245.6K > $99.0K; USA growth: +19.4% > -50.0%; Germany growth: -4.2% > 3.1%; Germany revenue: $230,285 > $1,300,400; Peru revenue: $1,200 > the result has no such row; "
	if got := changes(o.Result); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if len(srv.Requests()) != 3 || o.ToolCalls != 1 || *o.CostUSD != 0 || strings.Contains(o.Answer, "leads") || !strings.Contains(o.Answer, "| Chile | 1200 | 1.235e-05 |") {
		t.Errorf("after %d requests: %+v", len(srv.Requests()), o.Result)
	}
	if got := fmt.Sprint(o.Rerun.Warnings); !strings.Contains(got, "2026-03-01, 'web'") {
		t.Errorf("the warnings are %s", got)
	}
	for _, f := range o.Figures {
		if !strings.HasPrefix(o.Answer[f.Start:], f.Text+" |") {
			t.Errorf("%+v is not in its place", f)
		}
	}

	// A rerun can be rerun, and a call that fails gives no figure.
	rows, second := "", planOf(t, again)
	failed := ask(t, agent.With(reckon.Options{Rerun: second}), second.Question, reckon.Failed)
	if got := changes(failed.Result); !strings.HasPrefix(got, "USA revenue: $99.0K > its call failed; ") || !strings.Contains(failed.Error, `"revenue"`) {
		t.Errorf("%s: %s", failed.Error, got)
	}

	// The model can go on from a rerun's record.
	if o := ask(t, again, reckon.AskForWords(plan), reckon.Done); len(srv.Requests()) != 4 || !strings.Contains(srv.Last().Body(), "1300400.2") {
		t.Errorf("%+v", o.Result)
	}
}

func TestARerunAsksBeforeACallWithEffects(t *testing.T) {
	var ids []string
	pay := reckon.NewTool("pay", "Pays.", func(ctx context.Context, _ struct{}) (string, error) {
		ids = append(ids, reckon.ScopeOf(ctx).CallID)
		return fmt.Sprint("Paid: ", 411+len(ids)), nil
	})
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{pay}}, rt.Reply(rt.Call("pay", nil)), rt.Say("I paid 412."))
	first := agent.NewConversation()
	ask(t, first, "Pay.", reckon.Done)
	again := agent.NewConversation()
	o := ask(t, again.With(reckon.Options{Rerun: planOf(t, first)}), "Pay.", reckon.AwaitingApproval)
	if len(ids) != 1 {
		t.Fatal("it was paid again")
	}
	restored, err := agent.Restore(again.ID(), again.Entries())
	if err != nil || restored.Approve(t.Context(), o.Pending[0].ID) != nil {
		t.Fatal(err)
	}
	if o = watch(t, restored.ResumeStream(t.Context()), reckon.Done); changes(o.Result) != "Paid : 412 > 413; " || len(slices.Compact(ids)) != 2 {
		t.Errorf("%s, with calls %s", changes(o.Result), ids)
	}
}

func TestARerunReusesAModelsAnswers(t *testing.T) {
	cheap, asked := start(t, reckon.Config{}, rt.Script(func(r *rt.Request) rt.Turn {
		if strings.Contains(r.Question, "good") {
			return rt.Say("glad" + strings.Repeat(".", 1000)) // so that the answers are more than a preview
		}
		return rt.Say("sad")
	}))
	reviews := []string{"good", "bad", "very good", "so good"}
	script := reckon.NewTool("script", "", func(ctx context.Context, _ struct{}) (string, error) {
		input, _ := json.Marshal(map[string]any{"question": "Mood?", "texts": reviews})
		out, err := reckon.ScopeOf(ctx).Call(ctx, "ask_model", input)
		return fmt.Sprint("Glad: ", 410+bytes.Count(out.Value, []byte("glad"))), err
	})
	script.Describe, script.ReadOnly = func([]reckon.Tool, int) string { return "Runs code." }, true
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{script, bulk.AskModel(cheap)}}, rt.Reply(rt.Call("script", nil)), rt.Say("It is 413."))
	first, again := agent.NewConversation(), agent.NewConversation()
	ask(t, first, "Count.", reckon.Done)

	reviews = []string{"bad", "so good", "bad"}
	o := ask(t, again.With(reckon.Options{Rerun: planOf(t, first)}), "Count.", reckon.Done)
	if changes(o.Result) != "Glad : 413 > 411; " || !o.Figures[0].FromModel {
		t.Errorf("%s%+v", changes(o.Result), o.Figures)
	}
	reviews = []string{"very good", "awful"} // the first is known only from the run before that
	o = ask(t, agent.With(reckon.Options{Rerun: planOf(t, again)}), "Count.", reckon.Failed)
	mentions(t, o.Error, `1 of the 2 texts, such as "awful"`)
	equal(t, "requests", len(asked.Requests()), 4)
}

func TestARerunsScriptCannotCallASubagent(t *testing.T) {
	helper, helpers := start(t, reckon.Config{}, rt.Say("412").Times(2))
	var runs atomic.Int32
	script := reckon.NewTool("script", "", func(ctx context.Context, _ struct{}) (string, error) {
		runs.Add(1)
		out, err := reckon.ScopeOf(ctx).Call(ctx, "helper", []byte(`{"task":"Count."}`))
		return out.Text, err
	})
	script.Describe = func([]reckon.Tool, int) string { return "Runs code." }
	cfg := reckon.Config{Tools: []reckon.Tool{script, helper.AsTool("helper", "Helps.")}, Approve: func(context.Context, reckon.Call) error { return nil }}
	agent, _ := start(t, cfg, rt.Reply(rt.Call("script", nil)), rt.Say("It is 412."))
	first := agent.NewConversation()
	ask(t, first, "Count.", reckon.Done)
	if o := ask(t, agent.With(reckon.Options{Rerun: planOf(t, first)}), "Count.", reckon.Failed); len(helpers.Requests()) != 1 || runs.Load() != 2 {
		t.Errorf("after %d requests: %s", len(helpers.Requests()), o.Error)
	}
}

func TestARerunRewritesAnInputOnce(t *testing.T) {
	var ran []string
	look := readOnly(reckon.NewTool("echo", "", func(_ context.Context, in words) (string, error) { ran = append(ran, in.Text); return "1234", nil }))
	scoped := reckon.Hooks{BeforeCall: func(_ context.Context, c reckon.Call) (json.RawMessage, error) {
		return bytes.Replace(c.Input, []byte(`:"`), []byte(`:"mine/`), 1), nil
	}}
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{look}, Hooks: []reckon.Hooks{scoped}}, rt.Reply(callEcho("sales")), rt.Say("It is 1,234."))
	first := agent.NewConversation()
	ask(t, first, "How much?", reckon.Done)
	for _, again := range []*reckon.Agent{agent, agentFor(t, srv, reckon.Config{Tools: []reckon.Tool{look}})} {
		ask(t, again.With(reckon.Options{Rerun: planOf(t, first)}), "How much?", reckon.Done)
	}
	equal(t, "inputs", fmt.Sprint(ran), "[mine/sales mine/sales mine/sales]")
}
