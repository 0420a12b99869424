package server

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
)

// A decision is the body of a request that approves or denies a call.
type decision struct {
	Call    string `json:"call" jsonschema:"the call's id"`
	Approve bool   `json:"approve"`
	Reason  string `json:"reason,omitempty" jsonschema:"what the model is told of a denial"`
}

// waiting lists the calls that await approval.
type waiting struct {
	Pending []reckon.Call `json:"pending" jsonschema:"with their real input, not redacted"`
}

func waitingOf(r *reckon.Result) waiting {
	if r.Status != reckon.AwaitingApproval {
		return waiting{[]reckon.Call{}}
	}
	return waiting{append([]reckon.Call{}, r.Pending...)}
}

func (s *Server) approvals(c *call) error {
	entries, err := c.store.Entries(c.Context(), c.id, 0)
	if err != nil {
		return err
	}
	return c.reply(waitingOf(replayed(c.id, entries, nil)))
}

func (s *Server) decide(c *call) error {
	body, err := c.readBody()
	if err != nil {
		return err
	}
	d, err := decodeDecision(body)
	if err != nil {
		return err
	}
	e, err := c.edit()
	if err != nil {
		return err
	}
	defer e.Release()
	left := waitingOf(e.latest)
	i := slices.IndexFunc(left.Pending, func(call reckon.Call) bool { return call.ID == d.Call })
	if i < 0 {
		return refuse(http.StatusConflict, "no call with the id %.100q awaits approval", d.Call)
	}
	conv, err := s.runner.clerk.Restore(c.id, e.entries)
	if err != nil {
		return err
	}
	if d.Approve {
		err = conv.Approve(c.Context(), d.Call)
	} else {
		err = conv.Deny(c.Context(), d.Call, d.Reason)
	}
	if err != nil {
		return err
	}
	added := conv.Entries()[len(e.entries):]
	if left.Pending = slices.Delete(left.Pending, i, i+1); len(left.Pending) > 0 {
		err = e.Commit(c.Context(), journal.Change{Entries: added})
	} else {
		err = s.reopen(c, e, added, journal.Terms{MaxCost: e.job.MaxCost, MaxRounds: e.job.MaxRounds})
	}
	if err != nil {
		return err
	}
	return c.reply(left)
}

// resume lifts the limit that stopped a run as far as the server's own, and keeps any other.
func (s *Server) resume(c *call) error {
	e, err := c.edit()
	if err != nil {
		return err
	}
	defer e.Release()
	terms := journal.Terms{MaxCost: e.job.MaxCost, MaxRounds: e.job.MaxRounds}
	switch e.latest.Status {
	case reckon.Done:
		return refuse(http.StatusConflict, "the run is done: ask a further question instead")
	case reckon.AwaitingApproval:
		return refuse(http.StatusConflict, "the run awaits approval: decide on its calls")
	case reckon.MaxCost:
		terms.MaxCost = 0
	case reckon.MaxRounds:
		if terms.MaxRounds = 0; e.latest.Rounds >= s.runner.maxRounds() {
			return refuse(http.StatusConflict, "the run has had the server's limit of %d rounds: ask a further question instead", s.runner.maxRounds())
		}
	}
	if err := s.reopen(c, e, nil, terms); err != nil {
		return err
	}
	return c.reply(started{c.id})
}

// cancel waits a few seconds for the run to stop, and answers with it as it then stands.
func (s *Server) cancel(c *call) error {
	ctx := context.WithoutCancel(c.Context())
	job, err := c.store.Job(ctx, c.id)
	if err != nil {
		return err
	}
	var undelivered error
	err = whileBusy(ctx, func() error {
		if !job.Ended { // each time, as the driver may only just have been given the ticket
			undelivered = s.driver.Cancel(ctx, ticketOf(job))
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
		return s.runner.end(ctx, editor, c.id, entries, nil)
	})
	if errors.Is(err, reckon.ErrBusy) {
		c.status, err = http.StatusAccepted, undelivered
	}
	if err != nil {
		return err
	}
	s.Publish(c.id, reckon.Event{Kind: reckon.EventEnd})
	return s.get(c)
}
