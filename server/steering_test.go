package server

import (
	"context"
	"encoding/json"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
)

// The message goes to a server that does not drive the run, as in a cluster.
func TestAMessageReachesARunAnywhere(t *testing.T) {
	eachJournal(t, func(t *testing.T, journal string) {
		gate := make(chan struct{})
		model := reckontest.Start(t, reckontest.Reply(reckontest.Text("In euros. "), reckontest.Wait(gate)), reckontest.Say("In dollars."), reckontest.Say("Welcome."))
		driving := serve(t, model, options{journal: journal})
		s := serve(t, model, options{Config: Config{Driver: driving.driver}, journal: journal})
		run := s.ask("Revenue?")
		driving.untilDelta(run)
		for range 2 {
			s.with("Idempotency-Key", "k").post(run+"/messages", `{"question":"Use dollars.","steer":true}`).is(http.StatusAccepted)
		}
		s.post(run+"/messages", `{"question":" ","steer":true}`).is(http.StatusBadRequest)
		s.as(bob).post(run+"/messages", `{"question":"Use yen.","steer":true}`).is(http.StatusNotFound)
		close(gate)
		if r := s.await(run, reckon.Done); r.Answer != "In dollars." || r.Question != "Revenue?" || strings.Count(model.Last().Body(), "Use dollars.") != 1 {
			t.Errorf("the run: %+v", r)
		}
		s.post(run+"/messages", `{"question":"Thanks.","steer":true}`).is(http.StatusAccepted)
		if r := s.await(run, reckon.Done); r.Question != "Thanks." {
			t.Errorf("a message after the end is no question: %+v", r)
		}
	})
}

// The answer's check runs after the run's last look at its inbox, and at the end of a long run.
func TestAMessageAtTheLastMomentIsReadAtOnce(t *testing.T) {
	test := func(t *testing.T, journal string, length time.Duration, start func(testing.TB, *reckontest.Server, options) *site) *reckon.Result {
		var s *site
		var once sync.Once
		check := func(ctx context.Context, _ reckon.Answer) error {
			once.Do(func() {
				time.Sleep(length)
				s.post("/v1/runs/"+reckon.ScopeOf(ctx).Conversation+"/messages", `{"question":"Wait!","steer":true}`).is(http.StatusAccepted)
			})
			return nil
		}
		model := reckontest.Config{InMemory: length > 0}.Start(t, reckontest.Say("First."), reckontest.Say("Second."))
		s = start(t, model, options{agent: reckon.Config{Hooks: []reckon.Hooks{{CheckAnswer: check}}}, journal: journal})
		r := s.await(s.ask("q"), reckon.Done)
		if r.Answer != "Second." || r.CostEstimated || len(model.Requests()) != 2 {
			t.Errorf("after %d requests: %+v", len(model.Requests()), r)
		}
		return &r
	}
	t.Run("postgres", func(t *testing.T) { test(t, inPostgres(t), 0, serve) })
	synctest.Test(t, func(t *testing.T) {
		const length = 61 * time.Second
		if r := test(t, "", length, simulate); r.Updated.Sub(r.Started) > length+time.Second {
			t.Errorf("the run took %v", r.Updated.Sub(r.Started))
		}
	})
}

func TestABranchHasWhatCameBefore(t *testing.T) {
	eachJournal(t, func(t *testing.T, journal string) {
		s := serve(t, reading(t, "read"), options{equip: reader, journal: journal})
		run := s.upload("/v1/runs", "First.", "a.csv", "one").run()
		for _, next := range [][]string{{"Second.", "b.csv", "two"}, {"Third.", "a.csv", "late"}} {
			s.await(run, reckon.Done)
			s.upload(run+"/messages", next[0], next[1:]...).is(http.StatusAccepted)
		}
		s.await(run, reckon.Done)
		s.post(run+"/branches?run=3", `{"question":"q"}`).is(http.StatusBadRequest)
		fresh, branch := s.post(run+"/branches?run=0", `{"question":"Anew."}`).run(), s.post(run+"/branches?run=1", `{"question":"Instead."}`).run()
		if got := s.await(fresh, reckon.Done).Answer; got != `a.csv="one"` {
			t.Errorf("in place of the first question, the tool read %s", got)
		}
		r := s.await(branch, reckon.Done)
		s.do("DELETE", "/v1/conversations/"+path.Base(run), "").is(http.StatusOK)
		events := s.get(branch+"/events").is(http.StatusOK, "First.", "Instead.").body
		if r.Answer != `a.csv="one" b.csv="two"` || strings.Contains(events, "Second.") {
			t.Errorf("the branch: %s", events)
		}
		s.get(branch+"/files/a.csv").is(http.StatusOK, "one")
		if l := s.arrange(r.ID, `{}`); *l.CostUSD != *r.CostUSD || l.Title != "Instead." {
			t.Errorf("after a run of $%f: %+v", *r.CostUSD, l)
		}
	})
}

func TestADecisionSaysWhoMadeIt(t *testing.T) {
	var payments atomic.Int32
	model := reckontest.Start(t, reckontest.Say("1. Pay."), reckontest.Reply(reckontest.Call("pay", `{"to":"eve"}`).ID("toolu_a")), reckontest.Say("Paid."))
	s := serve(t, model, options{agent: reckon.Config{Plan: true, Tools: []reckon.Tool{payer(&payments)}}})
	run := s.ask("Pay.")
	s.await(run, reckon.AwaitingApproval)
	s.post(run+"/plan", `{"approve":true}`).is(http.StatusConflict)
	s.post(run+"/approvals", `{"call":"toolu_a","approve":true,"input":{"to":1}}`).is(http.StatusBadRequest)
	s.post(run+"/approvals", `{"call":"toolu_a","approve":true,"input":{"to":"bob"}}`).is(http.StatusOK)
	s.await(run, reckon.Done)
	s.get(run+"/events").is(http.StatusOK, `"by":"ada"`, "paid bob")
	if report := s.get(run + "/report").body; strings.Contains(report, "plan was approved") {
		t.Error("a plan that nobody saw is called approved")
	}
}

// asker is the tool by which a model asks its user.
var asker = reckon.Tool{Name: "ask_user", Description: "Asks the user.", Schema: json.RawMessage(`{"type":"object"}`), External: true}
