package reckon_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// table returns a read-only tool that gives whatever rows points to.
func table(name, columns string, rows *string) reckon.Tool {
	return reckon.Tool{Name: name, Description: "A table.", ReadOnly: true, Schema: json.RawMessage(`{"type":"object"}`),
		Run: func(context.Context, json.RawMessage) (any, error) {
			if *rows == "" {
				return nil, errors.New(`column "revenue" does not exist`)
			}
			return json.RawMessage(`{"columns":[` + columns + `],"rows":[` + *rows + `]}`), nil
		}}
}

func marked(figures []record.Figure) (text string) {
	for _, f := range figures {
		text += fmt.Sprint(f.Text, ":", f.Traced, " ")
	}
	return strings.TrimSpace(text)
}

func TestVerify(t *testing.T) {
	sales := []reckon.Tool{table("sales", `"revenue"`, new("[328068.4]"))}
	query, wrong, right := rt.Reply(rt.Call("sales", nil).ID("toolu_q")), rt.Say("It was $382,068."), rt.Say("It was $328,068.")
	for name, c := range map[string]struct {
		cfg   reckon.Config
		turns []rt.Turn
		want  string
	}{
		"off by default":       {reckon.Config{Tools: sales}, []rt.Turn{query, wrong}, ""},
		"flagged":              {reckon.Config{Tools: sales, Verify: reckon.VerifyFlag}, []rt.Turn{query, wrong}, "$382,068:false"},
		"right at once":        {reckon.Config{Tools: sales, Verify: reckon.VerifyRepair}, []rt.Turn{query, right}, "$328,068:true"},
		"repaired":             {reckon.Config{Tools: sales, Verify: reckon.VerifyRepair}, []rt.Turn{query, wrong, right}, "$328,068:true"},
		"sent back only once":  {reckon.Config{Tools: sales, Verify: reckon.VerifyRepair}, []rt.Turn{query, wrong, wrong}, "$382,068:false"},
		"data but no call":     {reckon.Config{Tools: sales, Verify: reckon.VerifyRepair}, []rt.Turn{wrong, query, right}, "$328,068:true"},
		"no data and no call":  {reckon.Config{Verify: reckon.VerifyRepair}, []rt.Turn{wrong}, "$382,068:false"},
		"no rounds to do more": {reckon.Config{Tools: sales, Verify: reckon.VerifyRepair, MaxRounds: 3}, []rt.Turn{query, wrong}, "$382,068:false"},
		"no money to do more": {reckon.Config{Tools: sales, Verify: reckon.VerifyRepair, MaxCost: 0.12},
			[]rt.Turn{query, rt.Reply(rt.Think("Hm.").Tokens(3000), rt.Text("It was $382,068."))}, "$382,068:false"},
	} {
		t.Run(name, func(t *testing.T) {
			agent, srv := start(t, c.cfg, c.turns...)
			o := ask(t, agent, "What was revenue?", reckon.Done)
			if got := marked(o.Figures); got != c.want || len(srv.Requests()) != len(c.turns) {
				t.Errorf("after %d requests: %s", len(srv.Requests()), got)
			}
			if name == "repaired" && (o.Figures[0].Call != "toolu_q" || !strings.Contains(srv.Last().Body(), "$382,068 (in")) {
				t.Errorf("%+v, after %s", o.Figures, srv.Last().Body())
			}
		})
	}
	if _, err := reckon.New(reckon.Config{Verify: "fix"}); err == nil {
		t.Error("an unknown setting is taken")
	}
}

func TestAnAnswerIsNotSentBackToToolsThatTheRunMayNotUse(t *testing.T) {
	cfg := reckon.Config{Tools: []reckon.Tool{table("sales", `"revenue"`, new("[1]"))}, ServerTools: serverTools(threeSearches), Verify: reckon.VerifyRepair}
	agent, srv := start(t, cfg, rt.Say("It was $382,068."), rt.Say("I cannot tell."))
	o := ask(t, agent.With(reckon.Options{Tools: []string{}}), "What was revenue?", reckon.Done)
	if got := marked(o.Figures); got != "$382,068:false" || len(srv.Requests()) != 1 {
		t.Errorf("after %d requests: %s", len(srv.Requests()), got)
	}
}

func TestFiguresAreTracedToEarlierRunsAfterARestore(t *testing.T) {
	cfg := reckon.Config{Tools: []reckon.Tool{table("sales", `"revenue"`, new("[328068.4]"))}, Verify: reckon.VerifyRepair}
	agent, _ := start(t, cfg, rt.Reply(rt.Call("sales", nil)), rt.Say("Done."), rt.Say("It was $328K, against your $300K."))
	first := agent.NewConversation()
	ask(t, first, "Look it up.", reckon.Done)
	restored, err := agent.Restore("a", first.Entries())
	if err != nil {
		t.Fatal(err)
	}
	if got := marked(ask(t, restored, "Is it over 300,000?", reckon.Done).Figures); got != "$328K:true $300K:true" {
		t.Error(got)
	}
}

func TestAFigureFromAnotherModelIsMarked(t *testing.T) {
	helper, _ := start(t, reckon.Config{}, rt.Say("I count 412."), rt.Say("I count 77."))
	script := reckon.NewTool("script", "", func(ctx context.Context, _ struct{}) (string, error) {
		out, err := reckon.ScopeOf(ctx).Call(ctx, "helper", []byte(`{"task":"Count."}`))
		return out.Text, err
	})
	script.Describe = func([]reckon.Tool, int) string { return "Runs code." }
	cfg := reckon.Config{Tools: []reckon.Tool{script, helper.AsTool("helper", "Helps."), table("sales", `"revenue"`, new("[328068.4]"))}, Verify: reckon.VerifyRepair}
	agent, _ := start(t, cfg, rt.Reply(rt.Call("helper", map[string]string{"task": "Count."})), rt.Reply(rt.Call("script", nil), rt.Call("sales", nil)),
		rt.Say("There are 412 and 77, worth $328,068."))
	c := agent.NewConversation()
	all := ask(t, c, "Count.", reckon.Done).Figures
	if marked(all) != "412:true 77:true $328,068:true" || !all[0].FromModel || !all[1].FromModel || all[2].FromModel {
		t.Errorf("%+v", all)
	}
	// A rerun cannot give the subagent's figure again, and does not pass over it.
	if q := planOf(t, c).Quotes; len(q) != 3 || q[0].Call != -1 {
		t.Errorf("%+v", q)
	}
}

func TestAFollowUpToAHardQuestionIsNoLookup(t *testing.T) {
	agent, _ := start(t, reckon.Config{}, rt.Say("Done.").Times(3))
	c := agent.NewConversation()
	ask(t, c, "Find the root cause of the dip.", reckon.Done)
	if o := ask(t, c, "What about Spain?", reckon.Done); o.Depth != reckon.Standard {
		t.Errorf("the follow-up got %s", o.Depth)
	}
	if o := ask(t, agent, "What about Spain?", reckon.Done); o.Depth != reckon.Quick {
		t.Errorf("by itself it got %s", o.Depth)
	}
}

func TestTheDateIsToldOutsideThePrefix(t *testing.T) {
	now := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	agent, srv := start(t, reckon.Config{System: "Be brief.", TellDate: true, Now: func() time.Time { return now }}, rt.Say("Done.").Times(3))
	c := agent.NewConversation()
	for _, days := range []int{0, 0, 1} {
		now = now.AddDate(0, 0, days)
		ask(t, c, "Hello.", reckon.Done)
	}
	last := srv.Last()
	if body := last.Body(); strings.Count(body, "2 January 2027") != 1 || strings.Count(body, "3 January 2027") != 1 || strings.Contains(last.System, "January") {
		t.Error(body)
	}
}

// A slowJournal does not store the end of a run until free is closed.
type slowJournal struct{ ending, free chan struct{} }

func (j slowJournal) Claim(context.Context, string, int) (reckon.Claim, []record.Entry, error) {
	return j, nil, nil
}

func (j slowJournal) Append(_ context.Context, _ []record.Entry, ended *reckon.Result) error {
	if ended != nil {
		j.ending <- struct{}{}
		<-j.free
	}
	return nil
}

func (slowJournal) Release() {}

// stalled returns an agent whose every slot for tracing is held by a run that waits for the journal, with one more run in line.
func stalled(t *testing.T, verify reckon.Verify) (*reckon.Agent, slowJournal) {
	const most = 32
	srv := rt.Config{InMemory: true}.Start(t, slices.Repeat([]rt.Turn{rt.Say("It was $382,068.")}, most+2)...)
	agent := agentFor(t, srv, reckon.Config{Verify: verify, HTTPClient: srv.Client()})
	slow := slowJournal{make(chan struct{}, most+1), make(chan struct{})}
	var runs sync.WaitGroup
	for range most + 1 {
		runs.Go(func() {
			r, err := agent.With(reckon.Options{Journal: slow}).Run(context.WithoutCancel(t.Context()), "What was revenue?")
			if err != nil || marked(r.Figures) != "$382,068:false" {
				t.Errorf("%s: %+v, %v", verify, r, err)
			}
		})
	}
	for range most {
		<-slow.ending
	}
	t.Cleanup(func() { close(slow.free); runs.Wait() })
	return agent, slow
}

func TestOnlySoManyRunsHoldUnstoredFigures(t *testing.T) {
	for verify, ifCancelled := range map[reckon.Verify]reckon.Status{reckon.VerifyFlag: reckon.Done, reckon.VerifyRepair: reckon.Cancelled} {
		synctest.Test(t, func(t *testing.T) {
			agent, slow := stalled(t, verify)

			// A run that waits can be read and cancelled.
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			conv := agent.NewConversation()
			for e, err := range conv.Stream(ctx, "What was revenue?") {
				switch e.Kind {
				case reckon.EventReply:
					time.AfterFunc(50*time.Millisecond, func() { conv.Entries(); cancel() })
				case reckon.EventEnd:
					if ctx.Err() == nil || e.Result.Status != ifCancelled || (err == nil) != (ifCancelled == reckon.Done) || len(slow.ending) > 0 {
						t.Errorf("%s: %s (%v) with the context at %v, and %d ends too many", verify, e.Result.Status, err, ctx.Err(), len(slow.ending))
					}
				}
			}
		})
	}
}

func TestAJournalThatHangsStallsOnlyItsOwnRuns(t *testing.T) {
	for _, verify := range []reckon.Verify{reckon.VerifyFlag, reckon.VerifyRepair} {
		synctest.Test(t, func(t *testing.T) {
			agent, _ := stalled(t, verify)
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			defer cancel()
			r, err := agent.Run(ctx, "What was revenue?")
			if err != nil || ctx.Err() != nil || marked(r.Figures) != "$382,068:false" {
				t.Errorf("%s: %s (%v) with the context at %v", verify, r.Status, err, ctx.Err())
			}
		})
	}
}
