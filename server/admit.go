package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/journal"
)

// limits returns the terms that a question asks for.
func (s *Server) limits(q question) (t journal.Terms, err error) {
	r := s.runner
	t.Interactive = q.Interactive
	if q.MaxRounds != nil {
		t.MaxRounds = *q.MaxRounds
		if t.MaxRounds < 1 || t.MaxRounds > r.maxRounds() {
			return t, refuse(http.StatusBadRequest, "max_rounds must be from 1 to %d, the server's limit", r.maxRounds())
		}
	}
	if q.MaxCost != nil {
		t.AskedCost = *q.MaxCost
		if t.AskedCost <= 0 || t.AskedCost > r.maxCost() {
			return t, refuse(http.StatusBadRequest, "max_cost must be above 0 and at most %g, the server's limit", r.maxCost())
		}
		if r.uncappable != nil {
			return t, refuse(http.StatusBadRequest, "%v", r.uncappable)
		}
	}
	return t, nil
}

var errDraining = refuse(http.StatusServiceUnavailable, "the server is shutting down").retryAfter(5 * time.Second)

// admit makes room in the queue for one more run until done is called, and returns how the user's daily
// cap stands. A full queue still takes the run of a user who has none in it. Call done even after an error.
func (s *Server) admit(c *call) (day allowance, done func(), err error) {
	others := s.admitting.Add(1) - 1
	done = func() { s.admitting.Add(-1) }
	if s.draining.Err() != nil {
		return day, done, errDraining
	}
	all, own, err := c.store.Backlog(c.Context())
	if err == nil && own > 0 && all+int(others) >= s.cfg.MaxRuns+s.cfg.MaxQueue {
		err = refuse(http.StatusTooManyRequests, "the server's queue is full: wait for one of your runs to end").retryAfter(5 * time.Second)
	}
	day.cap, day.now = c.user.Daily, s.runner.cfg.Agent.Now()
	if err == nil && day.cap > 0 {
		day.Spending, err = c.store.Spending(c.Context(), day.now)
	}
	return day, done, err
}

// An allowance is how a user's daily cap stands.
type allowance struct {
	journal.Spending
	cap float64 // zero is none
	now time.Time
}

// leastCap stands for a cap of nothing, since zero means none.
const leastCap = 1e-9

// fit sets the cap of a run that has spent so much already: what was asked for, within what is left of the day's.
func (a allowance) fit(t *journal.Terms, spent, most float64) {
	t.MaxCost = t.AskedCost
	if a.cap > 0 {
		t.MaxCost = min(cmp.Or(t.AskedCost, most), max(spent+max(a.cap-a.Spent, 0), leastCap))
		t.SetAside, t.Daily = max(t.MaxCost-spent, 0), a.cap
	}
}

// check refuses a run whose next request the rest of the day's cap cannot pay for, since it would stop at once.
func (a allowance) check(ctx context.Context, conv *reckon.Conversation) error {
	if a.cap == 0 {
		return nil
	}
	next, err := conv.Estimate(ctx)
	if err != nil || next.NeedsUSD == nil || *next.NeedsUSD <= a.cap-a.Spent {
		return err
	}
	const day = 24 * time.Hour
	return refuse(http.StatusTooManyRequests, "the daily cap is spent: %s of %s is gone, and a reply could cost %s. It starts anew at midnight UTC",
		spell.Cost(a.Spent, a.Estimated), spell.Dollars(a.cap), spell.Dollars(*next.NeedsUSD)).retryAfter(a.now.Truncate(day).Add(day).Sub(a.now))
}

var errSetAside = refuse(http.StatusTooManyRequests, "the rest of the daily cap is set aside for runs in progress: wait for one to end").retryAfter(5 * time.Second)

// launch commits an edit that sets a run going, releases the claim, and hands the run to the driver.
func (s *Server) launch(c *call, e *edit, terms journal.Terms) error {
	ctx := context.WithoutCancel(c.Context())
	e.change.Terms = &terms
	if err := e.Commit(ctx, e.change); errors.Is(err, journal.ErrOverspent) {
		return errSetAside
	} else if err != nil {
		return err
	}
	e.Release()
	s.wake(e.id)
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	job := journal.Job{ID: e.id, Owner: c.user.Name, Seq: len(e.entries) + len(e.change.Entries)}
	if err := s.driver.Start(ctx, s.ticketOf(job)); err != nil {
		s.cfg.Log.Error("a run was accepted, and will be started later", "run", e.id, "error", err)
	}
	return nil
}

// reopen sets the latest run going again, with the limits that are asked for. After a decision
// it does so even if the daily cap is spent: the run carries that out, and stops before its next request.
func (s *Server) reopen(c *call, e *edit, t journal.Terms, decided bool) error {
	day, done, err := s.admit(c)
	defer done()
	if err != nil {
		return err
	}
	r := s.runner
	day.fit(&t, *cmp.Or(e.latest().CostUSD, new(0.0)), r.maxCost())
	if t.MaxCost == 0 && e.job.MaxCost > 0 { // zero would leave the recorded limit in force
		t.MaxCost = r.maxCost()
	}
	conv := e.conversation(r.agentFor(t.Interactive).With(reckon.Options{MaxCost: t.MaxCost, MaxRounds: t.MaxRounds}))
	if err := conv.Reopen(c.Context()); err != nil {
		return err
	}
	if !decided && !isRerun(e.entries) {
		if err := day.check(c.Context(), conv); err != nil {
			return err
		}
	}
	return s.launch(c, e, t)
}
