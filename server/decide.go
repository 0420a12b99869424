package server

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/reckon/reckon"
)

// A decision is the body of a request that approves, denies or answers a call.
type decision struct {
	Call    string          `json:"call" jsonschema:"the call's id"`
	Approve bool            `json:"approve"`
	Reason  string          `json:"reason,omitempty" jsonschema:"what the model is told of a denial"`
	Input   json.RawMessage `json:"input,omitempty" jsonschema:"replaces the input of a call that is approved"`
	Answer  string          `json:"answer,omitempty" jsonschema:"the result of a call that is external, such as a question to the user"`
}

// A planDecision is the body of a request that accepts, edits or rejects a plan.
type planDecision struct {
	Approve bool   `json:"approve"`
	Plan    string `json:"plan,omitempty" jsonschema:"replaces the text of a plan that is approved"`
	Reason  string `json:"reason,omitempty" jsonschema:"why it is rejected, for the record"`
}

// waiting is what a parked run waits for.
type waiting struct {
	Pending []reckon.Call `json:"pending" jsonschema:"the calls, with their real input, not redacted"`
	Plan    string        `json:"plan,omitempty" jsonschema:"the plan, if it awaits a decision"`
}

func waitingOf(r *reckon.Result) waiting {
	w := waiting{Pending: []reckon.Call{}}
	if r.Status == reckon.AwaitingApproval {
		w.Pending = append(w.Pending, r.Pending...)
		if r.PlanPending {
			w.Plan = r.Plan
		}
	}
	return w
}

func (w waiting) isEmpty() bool { return len(w.Pending) == 0 && w.Plan == "" }

func (s *Server) approvals(c *call) error {
	entries, err := c.store.Entries(c.Context(), c.id, 0)
	if err != nil {
		return err
	}
	return c.reply(waitingOf(replayed(c.id, entries)))
}

func (s *Server) decide(c *call) error {
	d, err := bodyOf(c, decodeDecision)
	if err != nil {
		return err
	}
	if !d.Approve {
		d.Answer, d.Input = "", nil
	}
	return s.settle(c, refuse(http.StatusConflict, "no call with the id %.100q awaits approval", d.Call), func(conv *reckon.Conversation) error {
		return conv.Decide(c.Context(), d.Call, reckon.Decision{Approve: d.Approve, Reason: d.Reason, Input: d.Input, Answer: d.Answer, By: c.user.Name})
	})
}

func (s *Server) decidePlan(c *call) error {
	d, err := bodyOf(c, decodePlanDecision)
	if err != nil {
		return err
	}
	if !d.Approve {
		d.Plan = ""
	}
	return s.settle(c, refuse(http.StatusConflict, "no plan awaits approval"), func(conv *reckon.Conversation) error {
		return conv.DecidePlan(c.Context(), reckon.Decision{Approve: d.Approve, Plan: d.Plan, Reason: d.Reason, By: c.user.Name})
	})
}

// settle records a decision on a parked run, and sets the run going if it then waits for nothing.
func (s *Server) settle(c *call, notWaiting error, decide func(*reckon.Conversation) error) error {
	e, err := c.edit()
	if err != nil {
		return err
	}
	defer e.Release()
	if waitingOf(e.latest()).isEmpty() {
		return notWaiting
	}
	if err := decide(e.conversation(s.runner.agent)); errors.Is(err, reckon.ErrNotFound) {
		return notWaiting
	} else if err != nil {
		return s.runner.badRequest(err)
	}
	latest := e.latest()
	if waitingOf(latest).isEmpty() && latest.Status == reckon.AwaitingApproval {
		err = s.reopen(c, e, e.job.Asked(), true)
	} else {
		err = e.Commit(c.Context(), e.change)
		s.wake(c.id)
	}
	if err != nil {
		return err
	}
	return c.reply(waitingOf(latest))
}
