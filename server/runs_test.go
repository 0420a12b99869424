package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
)

func TestAskAndFollowUp(t *testing.T) {
	model := echo(t)
	s := serve(t, model, options{})
	run := s.ask("one")
	if r := s.await(run, reckon.Done); r.Answer != "You asked: one" || *r.CostUSD <= 0 {
		t.Errorf("result: %+v", r)
	}
	s.post(run+"/messages", `{"question":"two"}`).is(http.StatusAccepted)
	if r := s.await(run, reckon.Done); r.Answer != "You asked: two" || model.Last().Replies != 1 {
		t.Errorf("answer %q after %d replies", r.Answer, model.Last().Replies)
	}
	s.post(run+"/resume", "").is(http.StatusConflict, "is done")
	s.post(run+"/cancel", "").is(http.StatusOK, `"status":"done"`)
}

func TestListingIsPaged(t *testing.T) {
	s := serve(t, echo(t), options{})
	for i := range 6 {
		s.await(s.ask(fmt.Sprint(i)), reckon.Done)
	}
	var pages []string
	for next, more := "", true; more; more = next != "" {
		page, text := parse[runList](s.get("/v1/runs?limit=3&before="+next).is(http.StatusOK)), ""
		for _, r := range page.Runs {
			text += r.Question
		}
		pages, next = append(pages, text), page.Next
	}
	if !slices.Equal(pages, []string{"543", "210"}) {
		t.Errorf("pages: %q", pages)
	}
	s.get("/v1/runs?limit=201").is(http.StatusBadRequest, "1 to 200")
	s.get("/v1/runs?before=x").is(http.StatusBadRequest)
}

func TestCancelAndResume(t *testing.T) {
	model, gate := held(t)
	s := serve(t, model, options{Config: Config{MaxRuns: 1}})
	running := s.ask("first")
	s.untilDelta(running)
	queued := s.ask("second")
	s.get(queued).is(http.StatusOK, `"status":"running"`)
	s.post(running+"/messages", `{"question":"and?"}`).is(http.StatusConflict, "has not ended")
	for _, run := range []string{queued, running} {
		s.post(run+"/cancel", "").is(http.StatusOK, `"status":"cancelled"`)
	}
	close(gate)
	s.post(running+"/resume", "").is(http.StatusAccepted)
	s.await(running, reckon.Done)
	s.await(queued, reckon.Cancelled)
	if slices.ContainsFunc(model.Requests(), func(r *reckontest.Request) bool { return r.Question == "second" }) {
		t.Error("a run that was cancelled in the queue reached the model")
	}
}

// payer returns a tool that needs approval, and counts its calls.
func payer(calls *atomic.Int32) reckon.Tool {
	type payment struct {
		To       string `json:"to"`
		Password string `json:"password,omitempty"`
	}
	tool := reckon.NewTool("pay", "Pays somebody.", func(_ context.Context, p payment) (string, error) {
		calls.Add(1)
		return "paid " + p.To, nil
	})
	tool.NeedsApproval = func(json.RawMessage) bool { return true }
	return tool
}

func TestApprovals(t *testing.T) {
	const secret = "x9!kQ2-vv81-Lm0z"
	model := reckontest.Start(t, reckontest.Rounds(
		reckontest.Reply(reckontest.Call("pay", `{"to":"ada","password":"`+secret+`"}`).ID("toolu_a"), reckontest.Call("pay", `{"to":"eve"}`).ID("toolu_b")),
		reckontest.Say("Paid one."),
	))
	var calls atomic.Int32
	s := serve(t, model, options{agent: reckon.Config{Tools: []reckon.Tool{payer(&calls)}}})
	run := s.ask("Pay them.")
	s.await(run, reckon.AwaitingApproval)
	s.get(run+"/approvals").is(http.StatusOK, secret, "toolu_b")
	for _, path := range []string{run, run + "/events", "/v1/runs"} {
		if strings.Contains(s.get(path).body, secret) {
			t.Errorf("%s is not redacted", path)
		}
	}
	s.post(run+"/approvals", `{"call":"toolu_x","approve":true}`).is(http.StatusConflict)
	s.post(run+"/approvals", `{"call":"toolu_a"}`).is(http.StatusBadRequest, "approve")
	s.post(run+"/resume", "").is(http.StatusConflict, "awaits approval")

	var both sync.WaitGroup
	both.Go(func() { s.post(run+"/approvals", `{"call":"toolu_a","approve":true}`).is(http.StatusOK) })
	both.Go(func() {
		s.post(run+"/approvals", `{"call":"toolu_b","approve":false,"reason":"not her"}`).is(http.StatusOK)
	})
	both.Wait()
	s.await(run, reckon.Done)
	if got := model.Last().Results; calls.Load() != 1 || got[0].Text != "paid ada" || !strings.Contains(got[1].Text, "not her") {
		t.Errorf("%d calls, with the results %+v", calls.Load(), got)
	}

	parked := s.ask("Pay them again.")
	s.await(parked, reckon.AwaitingApproval)
	s.post(parked+"/cancel", "").is(http.StatusOK, `"status":"cancelled"`)
	s.get(parked+"/approvals").is(http.StatusOK, `"pending":[]`)
	s.post(parked+"/approvals", `{"call":"toolu_a","approve":true}`).is(http.StatusConflict)
}

func TestIdempotencyKey(t *testing.T) {
	model := echo(t)
	s := serve(t, model, options{}).with("Idempotency-Key", "k")
	runs := make([]string, 8)
	var all sync.WaitGroup
	for i := range runs {
		all.Go(func() { runs[i] = s.ask("once") })
	}
	all.Wait()
	run := runs[0]
	s.await(run, reckon.Done)
	if runs = slices.Compact(append(runs, s.ask("once"))); len(runs) != 1 || len(model.Requests()) != 1 {
		t.Errorf("runs %q made %d requests", runs, len(model.Requests()))
	}
	s.post("/v1/runs", `{"question":"other"}`).is(http.StatusUnprocessableEntity, "different request")

	for range 8 {
		all.Go(func() {
			s.with("Idempotency-Key", "k2").post(run+"/messages", `{"question":"more"}`).is(http.StatusAccepted)
		})
	}
	all.Wait()
	if s.await(run, reckon.Done); len(model.Requests()) != 2 {
		t.Errorf("%d requests after one follow-up", len(model.Requests()))
	}
	if s.as(bob).ask("once") == run {
		t.Error("two owners share a key")
	}

	branching := s.with("Idempotency-Key", "k3")
	branching.post(run+"/branches?run=0", `{"question":"instead"}`).is(http.StatusAccepted)
	branching.post(run+"/branches?run=1", `{"question":"instead"}`).is(http.StatusUnprocessableEntity)
}
