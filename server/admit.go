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
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

// An edit is a request's claim on a conversation in which no run is going on.
type edit struct {
	*journal.Editor
	entries []record.Entry
	latest  *reckon.Result // not redacted
	job     journal.Job
}

var errRunning = refuse(http.StatusConflict, "the run has not ended: wait for it, or cancel it")

// edit claims a conversation that exists. The caller releases it.
func (c *call) edit() (*edit, error) {
	e := new(edit)
	check := func() (err error) {
		if e.job, err = c.store.Job(c.Context(), c.id); err == nil && !e.job.Ended {
			return errRunning
		}
		return err
	}
	err := whileBusy(c.Context(), func() (err error) {
		if err = check(); err == nil {
			e.Editor, e.entries, err = c.store.Edit(c.Context(), c.id)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := check(); err != nil {
		e.Release()
		return nil, err
	}
	e.latest = replayed(c.id, e.entries, nil)
	return e, nil
}

// replayed returns the latest run of a record, redacted unless shown is nil.
func replayed(id string, entries []record.Entry, shown *redact.Redactor) *reckon.Result {
	replay := reckon.NewReplay(id, shown)
	for _, e := range entries {
		replay.Add(e)
	}
	return replay.Result()
}

// limits returns the terms that a question asks for.
func (s *Server) limits(q question) (t journal.Terms, err error) {
	r := s.runner
	if q.MaxRounds != nil {
		if t.MaxRounds = *q.MaxRounds; t.MaxRounds < 1 || t.MaxRounds > r.maxRounds() {
			return t, refuse(http.StatusBadRequest, "max_rounds must be from 1 to %d, the server's limit", r.maxRounds())
		}
	}
	if q.MaxCost != nil {
		if t.MaxCost = *q.MaxCost; t.MaxCost <= 0 || t.MaxCost > r.maxCost() {
			return t, refuse(http.StatusBadRequest, "max_cost must be above 0 and at most %g, the server's limit", r.maxCost())
		}
		if err := r.checkCap(t.MaxCost); err != nil {
			return t, refuse(http.StatusBadRequest, "%v", err)
		}
	}
	return t, nil
}

// leastDaily is what must be left of a daily cap for a run to be worth starting.
const leastDaily = 0.01

// admit makes room for a run that has spent so much already, in the queue and
// under its owner's daily cap. The room in the queue is held until done is called.
func (s *Server) admit(c *call, t *journal.Terms, spent float64) (done func(), err error) {
	others := s.admitting.Add(1) - 1
	done = func() { s.admitting.Add(-1) }
	if s.draining.Err() != nil {
		return done, errDraining
	}
	backlog, err := c.store.Backlog(c.Context())
	if err != nil {
		return done, err
	} else if backlog+int(others) >= s.cfg.MaxRuns+s.cfg.MaxQueue {
		return done, refuse(http.StatusTooManyRequests, "the server's queue is full").retryAfter(5 * time.Second)
	}
	if c.daily == 0 {
		return done, nil
	}
	now := s.runner.cfg.Agent.Now()
	today, _, err := c.store.Spending(c.Context(), now)
	if err != nil {
		return done, err
	} else if c.daily-today < min(leastDaily, c.daily) {
		const day = 24 * time.Hour
		return done, refuse(http.StatusTooManyRequests, "the daily cap of %s is spent; it starts anew at midnight UTC", spell.Dollars(c.daily)).
			retryAfter(now.Truncate(day).Add(day).Sub(now))
	}
	t.MaxCost = min(cmp.Or(t.MaxCost, s.runner.maxCost()), spent+c.daily-today)
	t.SetAside, t.Daily = max(t.MaxCost-spent, 0), c.daily
	return done, nil
}

var errDraining = refuse(http.StatusServiceUnavailable, "the server is shutting down").retryAfter(5 * time.Second)

// launch commits a change that sets a run going, releases the claim, and hands the run to the driver.
func (s *Server) launch(c *call, editor *journal.Editor, change journal.Change) error {
	ctx := context.WithoutCancel(c.Context())
	err := editor.Commit(ctx, change)
	editor.Release()
	if errors.Is(err, journal.ErrOverspent) {
		return refuse(http.StatusTooManyRequests, "the rest of the daily cap of %s is set aside for runs in progress: wait for one, or lower max_cost", spell.Dollars(c.daily)).
			retryAfter(5 * time.Second)
	} else if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if err := s.driver.Start(ctx, Ticket{c.id, change.Entries[len(change.Entries)-1].Seq}); err != nil {
		s.cfg.Log.Error("a run was accepted, and will be started later", "run", c.id, "error", err)
	}
	return nil
}

// reopen sets the latest run going again, after the entries that the request has added.
func (s *Server) reopen(c *call, e *edit, added []record.Entry, t journal.Terms) error {
	spent := 0.0
	if e.latest.CostUSD != nil {
		spent = *e.latest.CostUSD
	}
	done, err := s.admit(c, &t, spent)
	defer done()
	if err != nil {
		return err
	}
	agent := &s.runner.cfg.Agent
	resume := record.Entry{Seq: len(e.entries) + len(added) + 1, Time: agent.Now(), Resume: &record.Resume{}}
	return s.launch(c, e.Editor, journal.Change{Entries: append(added, resume), Terms: &t})
}
