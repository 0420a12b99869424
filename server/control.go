package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/reckon/reckon"
)

// resume lifts the limit that stopped a run as far as the server's own, and keeps any other.
func (s *Server) resume(c *call) error {
	e, err := c.edit()
	if err != nil {
		return err
	}
	defer e.Release()
	terms := e.job.Asked()
	switch latest := e.latest(); latest.Status {
	case reckon.Done:
		return refuse(http.StatusConflict, "the run is done: ask a further question instead")
	case reckon.AwaitingApproval:
		return refuse(http.StatusConflict, "the run awaits approval: decide on its calls")
	case reckon.MaxCost:
		if e.job.MaxCost >= e.job.AskedCost { // and not the daily cap
			terms.AskedCost = 0
		}
	case reckon.MaxRounds:
		terms.MaxRounds = s.runner.maxRounds()
		if latest.Rounds >= terms.MaxRounds {
			return refuse(http.StatusConflict, "the run has had the server's limit of %d rounds: ask a further question instead", s.runner.maxRounds())
		}
	}
	if err := s.reopen(c, e, terms, false); err != nil {
		return err
	}
	return c.reply(started{c.id})
}

// cancel answers with the run as it stands once it has stopped, or after a few seconds.
func (s *Server) cancel(c *call) error {
	if err := s.stop(c); errors.Is(err, reckon.ErrBusy) {
		c.status = http.StatusAccepted
	} else if err != nil {
		return err
	}
	return s.get(c)
}

// stop cancels the latest run. The error is [reckon.ErrBusy] if that has not stopped within a few seconds.
func (s *Server) stop(c *call) error {
	ctx := context.WithoutCancel(c.Context())
	job, err := c.store.Job(ctx, c.id)
	if err != nil {
		return err
	}
	waiting := ctx
	if !job.Ended { // its driver goes on with the cancel, so the client need not wait for it
		var giveUp func()
		waiting, giveUp = context.WithTimeout(ctx, 5*time.Second)
		defer giveUp()
	}
	var undelivered error
	err = whileBusy(waiting, func() error {
		if !job.Ended { // each time, as the driver may only just have been given the ticket
			undelivered = s.driver.Cancel(ctx, s.ticketOf(job))
		}
		editor, entries, unclaimed := c.store.Edit(ctx, c.id)
		if unclaimed == nil {
			defer editor.Release()
		}
		switch latest, err := c.store.Job(ctx, c.id); {
		case err != nil, latest.Seq > job.Seq: // it has ended, and another has begun
			return err
		case unclaimed != nil:
			return unclaimed
		}
		return s.runner.end(ctx, &edit{Editor: editor, id: c.id, entries: entries}, nil)
	})
	if errors.Is(err, reckon.ErrBusy) {
		return cmp.Or(undelivered, err)
	}
	s.wake(c.id)
	return err
}
