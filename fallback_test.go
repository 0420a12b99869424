package reckon_test

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

func TestTheNextModelGoesOn(t *testing.T) {
	for name, trouble := range map[string]rt.Turn{
		"overload": rt.Fail(529, ""), "overload in a reply": rt.Reply(rt.Text("Half"), rt.ErrorEvent(529, "Overloaded")),
		"refusal": rt.Reply(rt.Text("Well")).Refuse("cyber", ""), "errors": rt.Fail(500, "").Times(2),
	} {
		for _, next := range []string{"claude-sonnet-5-5", "claude-haiku-4-5"} {
			t.Run(name+"/"+next, func(t *testing.T) {
				pay, paid := counted("pay")
				agent, srv := start(t, reckon.Config{Fallback: []string{next}, Retries: 1, Tools: []reckon.Tool{pay, needsApproval(echo)}},
					rt.Reply(rt.Think("Pay."), rt.Call("pay", nil)), trouble, rt.Reply(rt.Think("Ask."), callEcho("a")), rt.Rounds(rt.Reply(rt.Think("So."), rt.Text("Paid."))))
				conv := agent.With(reckon.Options{Context: "Tier: gold."}).NewConversation()
				parked := ask(t, conv, "Pay.", reckon.AwaitingApproval)
				mentions(t, parked.notes(record.TopicFallback)[0], claude.DefaultModel, next+" goes on")
				equal(t, "approve", conv.Approve(t.Context(), parked.Pending[0].ID), nil)
				got := watch(t, conv.ResumeStream(t.Context()), reckon.Done)
				equal(t, "outcome", fmt.Sprint(got.Model, srv.Last().Model, paid.Load()), next+next+"1")

				billed := 0.0
				for _, r := range srv.Requests() {
					if r.Model == next {
						billed += r.Cost
					}
				}
				equal(t, "the fallback's cost", math.Abs(got.CostByModel[next]-billed) < 1e-9, true)
				equal(t, "the sum", math.Abs(got.CostByModel[next]+got.CostByModel[claude.DefaultModel]-*got.CostUSD) < 1e-9, true)
				equal(t, "the next question's model", ask(t, conv, "Thanks.", reckon.Done).Model, claude.DefaultModel)
			})
		}
	}
}

func TestTheLastModelHasTheLastWord(t *testing.T) {
	agent, srv := start(t, reckon.Config{Fallback: []string{"claude-sonnet-5-5"}, Retries: 1}, rt.Fail(529, "").Times(3), rt.Fail(401, ""))
	ask(t, agent, "Go.", reckon.Failed)
	ask(t, agent, "A bad key is bad for every model.", reckon.Failed)
	var asked []string
	for _, r := range srv.Requests() {
		if r.Stream {
			asked = append(asked, strings.Split(r.Model, "-")[1])
		}
	}
	equal(t, "models", fmt.Sprint(asked), "[opus sonnet sonnet opus]")
	for says, next := range map[string]string{"twice": claude.DefaultModel, "cannot fall back": "qwen3", "retired": "claude-sonnet-4-5", "price of claude-sonet-5-5 is unknown": "claude-sonet-5-5"} {
		_, err := reckon.New(reckon.Config{Fallback: []string{next}})
		mentions(t, fmt.Sprint(err), says)
	}
}

func TestOnlyTheCacheOfTheNextModelIsKeptWarm(t *testing.T) {
	for _, parked := range []bool{false, true} {
		simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
			last, status := rt.Say("So."), reckon.Done
			if parked {
				last, status = rt.Reply(callEcho("a")), reckon.AwaitingApproval
			}
			srv.Add(rt.Fail(529, ""), last)
			conv := agentOn(t, srv, reckon.Config{System: longSystem, Tools: []reckon.Tool{needsApproval(echo)}, Fallback: []string{"claude-sonnet-5-5"}}).NewConversation()
			ask(t, conv, "Why?", status)
			stop := conv.KeepWarm(t.Context())
			time.Sleep(6 * time.Minute)
			equal(t, "a renewal was paid for", stop() > 0, parked) // a new question begins with the first model
		})
	}
}

func TestARunWaitsForWhicheverModelRecoversFirst(t *testing.T) {
	models := []string{claude.DefaultModel, "claude-sonnet-5-5", "claude-haiku-4-5"}
	for _, recovers := range models {
		simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
			srv.Add(rt.Rounds(rt.Say("So.")))
			for _, model := range models {
				srv.Overload(model, map[bool]time.Duration{true: 2 * time.Minute, false: time.Hour}[model == recovers])
			}
			agent := agentOn(t, srv, reckon.Config{Fallback: models[1:]})
			const runs = 20
			took := crowd(t, runs, func(int) (*reckon.Result, error) { return agent.Run(t.Context(), "Go.") })
			if refused := len(withStatus(srv, 529)); took > 3*time.Minute || refused > 20*runs {
				t.Errorf("%s: done after %v and %d refusals", recovers, took, refused)
			}
		})
	}
}

func TestARunDoesNotReturnToAModelThatDeclined(t *testing.T) {
	simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
		srv.Add(rt.Say("So."))
		srv.Overload(claude.DefaultModel, time.Hour)
		srv.Decline("claude-sonnet-5-5", "Go.", "bio")
		srv.Overload("claude-haiku-4-5", 2*time.Minute)
		got := ask(t, agentOn(t, srv, reckon.Config{Fallback: []string{"claude-sonnet-5-5", "claude-haiku-4-5"}}), "Go.", reckon.Done)
		notes := strings.Join(got.notes(record.TopicFallback), "\n")
		mentions(t, notes, claude.DefaultModel+" is tried again")
		equal(t, "refusals", strings.Count(notes, "declined"), 1)
	})
}

func TestAFallbackCostsNoPatienceWithALostNetwork(t *testing.T) {
	for _, cause := range []error{syscall.ECONNREFUSED, syscall.ENETUNREACH} {
		simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
			srv.Add(rt.Rounds(rt.Say("So.")))
			line := &cable{RoundTripper: srv.Client().Transport, cause: cause}
			agent := agentOn(t, srv, reckon.Config{HTTPClient: &http.Client{Transport: line}, Fallback: []string{"claude-sonnet-5-5"}})
			ask(t, agent, "Go.", reckon.Done)
			line.unplugged.Store(true)
			time.AfterFunc(5*time.Minute, func() { line.unplugged.Store(false) })
			equal(t, "model", ask(t, agent, "Go.", reckon.Done).Model, claude.DefaultModel)
		})
	}
}
