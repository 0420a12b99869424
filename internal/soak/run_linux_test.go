package soak

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
)

// stopsAs gives the status of a run that is stopped in each way.
var stopsAs = map[string]reckon.Status{
	"cancel": reckon.Cancelled, "deadline": reckon.Cancelled, "shutdown": reckon.Interrupted, "crash": reckon.Failed,
}

// closedByCaller keeps a test from holding on to each stand-in until it ends.
type closedByCaller struct{ *testing.T }

func (closedByCaller) Cleanup(func()) {}

// play takes a scenario through its stops, approvals and cap to its answer.
func (w *world) play(t *testing.T, s *scenario, random *rand.Rand) error {
	cfg := rt.Config{Seed: random.Uint64(), Now: now, Keep: -1}
	if s.job != "" { // a job looks for a lost batch by the real date
		cfg.Now, cfg.SkipRetirement = time.Now, true
	}
	srv := cfg.Start(closedByCaller{t}, rt.Script(s.turn)) // a refused request fails t
	defer srv.Close()
	w.standIns.Store(s.id, srv)
	defer w.standIns.Delete(s.id)
	ctx, cancel := context.WithTimeout(context.WithValue(t.Context(), scenarioKey{}, s), 5*time.Minute)
	defer cancel()

	var history []string
	stopped := false
	for first, stops := true, pick(random, 0, 0, 0, 1, 1, 3); len(history) < 30; first, stops = false, stops-1 {
		stop := ""
		if stops > 0 {
			stop, stopped = pick(random, "cancel", "deadline", "shutdown", "crash"), true
		}
		conv := w.agents[s.setup].Conversation(s.id)
		var result *reckon.Result
		var err error
		if s.job == "" {
			result, err = s.drive(ctx, conv, first, stop, random)
		} else if result, err = s.driveJob(ctx, w.agents[s.setup], stop, random); err != nil {
			return fmt.Errorf("%v: %w", history, err)
		}
		if stop == "deadline" && result.Question == "" { // the hook was starved for longer than a cancel waits
			stop = ""
			result, err = s.drive(ctx, conv, first, stop, random)
		}
		history = append(history, stop+":"+string(result.Status))
		s.tally.add("status: " + string(result.Status))
		if err = errors.Join(w.checkEnd(ctx, s, stop, result, err), s.checkCap(srv, result)); err != nil {
			return fmt.Errorf("%v: %w", history, err)
		}

		switch result.Status {
		case reckon.MaxCost:
			s.tight = false
		case reckon.AwaitingApproval:
			if result.PlanPending {
				s.tally.add("plans reviewed")
				err = conv.DecidePlan(ctx, reckon.Decision{Approve: true, Plan: "Mind the card " + private})
			}
			for _, call := range result.Pending {
				if call.External {
					err = errors.Join(err, conv.Decide(ctx, call.ID, reckon.Decision{Answer: "answer to " + call.ID + " " + private}))
				} else if refusal := decide(call); refusal != nil {
					err = errors.Join(err, conv.Deny(ctx, call.ID, refusal.Error()))
				} else {
					err = errors.Join(err, conv.Approve(ctx, call.ID))
				}
			}
		case reckon.Done:
			err = s.checkCalls(stopped)
			if random.IntN(10) == 0 {
				err = errors.Join(err, s.checkFork(ctx, conv))
			}
			if s.quoted() != nil {
				err = errors.Join(err, w.checkRerun(ctx, s, result))
			}
			if excess := *result.CostUSD - srv.Cost(); excess < -1e-9 || excess > 1e-9 && !result.CostEstimated {
				err = errors.Join(err, fmt.Errorf("$%f was billed, but the run gives $%f, estimated: %v", srv.Cost(), *result.CostUSD, result.CostEstimated))
			}
			if err == nil {
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("%v: %w", history, err)
		}
	}
	return fmt.Errorf("it does not end: %v", history)
}

func (s *scenario) question() string { return "Do the work of " + s.id + "." }

func (s *scenario) options() reckon.Options {
	return reckon.Options{User: s.id, Context: "The card is " + private, ReviewPlan: !s.approver}
}

// drive asks or resumes, and stops the run at some point in the given way.
func (s *scenario) drive(ctx context.Context, conv *reckon.Conversation, first bool, stop string, random *rand.Rand) (result *reckon.Result, err error) {
	defer s.crashed.Store(false)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if stop == "deadline" {
		var release func()
		ctx, release = context.WithTimeout(ctx, time.Duration(random.IntN(200_000))*time.Microsecond)
		defer release()
	}
	events := conv.ResumeStream(ctx)
	if first {
		events = conv.With(s.options()).Stream(ctx, s.question())
	}
	left := 1 + random.IntN(25)
	for event, e := range events {
		result, err = event.Result, e
		if event.Kind == reckon.EventCall && event.Parent == "" && random.IntN(8) == 0 && conv.Steer(ctx, steering) == nil {
			s.mu.Lock()
			s.said++
			s.mu.Unlock()
		}
		left--
		if left != 0 {
			continue
		}
		switch stop {
		case "cancel":
			cancel(nil)
		case "shutdown":
			cancel(reckon.ErrInterrupted)
		case "crash":
			s.crashed.Store(true)
		}
	}
	return result, err
}

// checkEnd checks that a status has its cause, and that the journal tells the same.
func (w *world) checkEnd(ctx context.Context, s *scenario, stop string, result *reckon.Result, err error) error {
	crashed := errors.Is(err, errCrashed)
	right := result.Status == stopsAs[stop] && err != nil && crashed == (stop == "crash")
	switch result.Status {
	case reckon.Done:
		right = err == nil && result.Answer == s.answer() && (result.Plan != "") == s.plan
	case reckon.AwaitingApproval:
		right = err == nil && (result.PlanPending && !s.approver || len(result.Pending) > 0 && (!s.approver || result.Pending[0].External))
	case reckon.MaxCost:
		right = err == nil && s.tight
	}
	if !right {
		return fmt.Errorf("a wrong end: %+v, %v", result, err) //nolint:errorlint // it may be nil
	}
	stored, err := w.store.Get(ctx, s.id)
	switch {
	case err != nil:
		return err
	case crashed && stored.Status == reckon.Interrupted:
	case stored.Status != result.Status || stored.Rounds != result.Rounds || math.Abs(*stored.CostUSD-*result.CostUSD) > 1e-9:
		return fmt.Errorf("the journal has %+v, but the run gave %+v", stored, result)
	}
	return nil
}

// checkFork checks that a fork has the answer, and has paid nothing for it.
func (s *scenario) checkFork(ctx context.Context, conv *reckon.Conversation) error {
	fork, err := conv.Fork(ctx, -1)
	if err != nil {
		return err
	}
	s.tally.add("forks")
	if result, err := fork.Resume(ctx); err != nil || result.Answer != s.answer() || *result.CostUSD != 0 {
		return fmt.Errorf("the fork has %+v: %w", result, err)
	}
	return nil
}

// checkRerun checks that the answer's figure is traced to its query, and that a rerun gives it again.
func (w *world) checkRerun(ctx context.Context, s *scenario, answered *reckon.Result) error {
	query := s.quoted()
	if f := answered.Figures; len(f) != 1 || !f[0].Traced || f[0].Call != query.id {
		return fmt.Errorf("the figures are %+v, want one from %s", f, query.id)
	}
	entries, err := w.store.Entries(ctx, s.id, 0)
	if err != nil {
		return err
	}
	plan, err := reckon.PlanRerun(s.id, entries)
	if err != nil {
		return err
	}
	s.tally.add("reruns")
	result, err := w.agents[s.setup].With(reckon.Options{Rerun: plan}).Run(ctx, plan.Question)
	if err != nil || result.Status != reckon.Done || strings.ReplaceAll(result.Rerun.Changes[0].Now, ",", "") != query.want {
		return fmt.Errorf("the rerun gave %+v, %v", result, err) //nolint:errorlint // it may be nil
	}
	return nil
}

func (s *scenario) checkCap(srv *rt.Server, result *reckon.Result) error {
	if billed := srv.Cost(); max(billed, *result.CostUSD) > s.cap() {
		return fmt.Errorf("the cap is $%f, but $%f was billed and $%f reported", s.cap(), billed, *result.CostUSD)
	}
	return nil
}

// checkCalls checks what the model read, and that each approved payment was
// made once and no other at all. Only a call with effects may be lost to a stop.
func (s *scenario) checkCalls(stopped bool) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.leaked || s.heard < s.said {
		return fmt.Errorf("the model read %d of %d messages; it read what is private: %v", s.heard, s.said, s.leaked)
	}
	for _, a := range slices.Concat(s.rounds...) {
		result, paid := s.results[a.id], s.paid[a.invoice]
		var right bool
		switch readOnly := a.tool == "query_database" || a.tool == "maths__double" || a.tool == "consult"; {
		case a.invoice%2 != 0:
			right = result.IsError && paid == 0 && strings.Contains(result.Text, "it is odd")
			s.tally.add("call: denied")
		case result.IsError:
			lost := strings.Contains(result.Text, "outcome is unknown") || strings.HasPrefix(result.Text, "not run") ||
				strings.Contains(result.Text, "withheld: context") // the hook was starved for longer than a cancel waits
			right = paid <= 1 && (stopped && lost && !readOnly || s.capped && strings.Contains(result.Text, "ended as max_cost"))
			s.tally.add("call: lost")
		default:
			right = strings.Contains(result.Text, a.want) && paid == min(a.invoice, 1)
			s.tally.add("call: " + a.tool)
		}
		if !right {
			err = errors.Join(err, fmt.Errorf("%+v was paid %d times, and gave %+v", a, paid, result))
		}
	}
	return err
}
