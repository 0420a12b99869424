package toolrun

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/reckon/reckon/internal/catalog"
	"github.com/reckon/reckon/internal/safely"
	"github.com/reckon/reckon/record"
)

// ErrApprovalRequired means that a call needs an approval that nobody here can give.
var ErrApprovalRequired = errors.New("this call needs approval")

// errParked leaves a call open until somebody decides on it.
var errParked = errors.New("parked")

// adopt takes over an approval from the record, with the input that it is
// about. One that was for another tool or input is void.
func (c *Call) adopt(a *record.Approval) {
	if a == nil || a.Tool != c.Tool {
		return
	}
	if catalog.SameJSON(proposed(a), c.Input) {
		c.approval, c.Input = a, a.Input
	}
}

// proposed returns the model's own input for the call of an approval.
func proposed(a *record.Approval) json.RawMessage {
	if a.Proposed != nil {
		return a.Proposed
	}
	return a.Input
}

// Settle returns the entry that decides a parked call, from the entry that asked.
// Of the decision it takes State, Reason, By and Answer, and the Input if it has one.
func (r *Runner) Settle(asked *record.Approval, decision record.Approval) (*record.Approval, error) {
	a := *asked
	a.State, a.Reason, a.By, a.Answer = decision.State, decision.Reason, decision.By, decision.Answer
	switch approved := a.State == record.Approved; {
	case a.External && approved && a.Answer == "":
		return nil, fmt.Errorf("call %s of %s waits for an answer, not for approval", a.ID, a.Tool)
	case !a.External && a.Answer != "":
		return nil, fmt.Errorf("call %s of %s waits for approval, and takes no answer", a.ID, a.Tool)
	case approved && decision.Input != nil && !catalog.SameJSON(decision.Input, a.Input):
		input, err := validInput(r.Tools().Lookup(a.Tool), decision.Input)
		if err != nil {
			return nil, err
		}
		a.Proposed, a.Input, a.Edited = proposed(asked), input, true
	}
	return &a, nil
}

// approve is the step that holds a call until it is approved, or answered from outside.
func approve(next Handler) Handler {
	return func(c *Call) (catalog.Output, error) {
		if err := c.decide(); err != nil {
			return catalog.Output{}, err
		}
		switch a := c.approval; {
		case a == nil:
		case a.State != record.Approved:
			return catalog.Output{}, errors.New("the user refused this call: " + cmp.Or(a.Reason, "no reason was given"))
		case c.tool.External:
			c.ran = true
			return catalog.Output{Text: a.Answer}, nil
		}
		return next(c)
	}
}

// decide gets a decision on a call that needs one and has none, or parks it.
func (c *Call) decide() error {
	r, t := c.runner, c.tool
	switch {
	case c.approval != nil && c.approval.State != record.Asked:
		return nil
	case c.approval != nil, t.External, !t.ReadOnly && t.Describe == nil && r.Cautious():
	case t.NeedsApproval == nil:
		return nil
	default:
		needed, err := safely.Await(c.ctx, "the tool", func() (bool, error) { return t.NeedsApproval(c.Input), nil })
		if !needed {
			return err
		}
	}
	canAsk, canPark := r.Approve != nil && !t.External, c.parent == nil && !c.direct && r.Caller == nil
	if c.approval == nil && (canAsk || canPark) {
		c.recordApproval(record.Asked, "")
		r.Wake()
	}
	err := ErrApprovalRequired
	if canAsk {
		err = c.ask()
	}
	switch undecided := errors.Is(err, ErrApprovalRequired); {
	case c.ctx.Err() != nil:
		return c.ctx.Err()
	case undecided && canPark:
		return errParked
	case t.External:
		return fmt.Errorf("%s is answered from outside, and nobody here can answer it", c.Tool)
	case undecided && c.parent != nil && t.Callers != catalog.CodeOnly:
		return fmt.Errorf("%w, which a script cannot wait for: call %s directly, outside the code", ErrApprovalRequired, c.Tool)
	case undecided:
		return fmt.Errorf("%w, and nobody here can give it", ErrApprovalRequired)
	case err != nil:
		c.recordApproval(record.Denied, err.Error())
	default:
		c.recordApproval(record.Approved, "")
	}
	return nil
}

func (c *Call) recordApproval(state, reason string) {
	c.approval = &record.Approval{Call: c.Call, State: state, Reason: reason, External: c.tool.External}
	if !bytes.Equal(c.proposed, c.Input) {
		c.approval.Proposed = c.proposed
	}
	c.runner.Log.Append(record.Entry{Approval: c.approval})
}

// ask puts the call to the approver, who gets one at a time from a run and all its subagents.
func (c *Call) ask() error {
	top, resume := c.pauseOuter()
	defer resume()
	if err := c.waitFor(top.runner.asking); err != nil {
		return err
	}
	defer func() { <-top.runner.asking }()
	if err := c.runner.Log.Commit(); err != nil {
		return err
	}
	call := c.Call
	return safely.Do(c.ctx, "the hook", func() error { return c.runner.Approve(c.ctx, call) })
}
