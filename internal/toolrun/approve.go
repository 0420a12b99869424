package toolrun

import (
	"bytes"
	"cmp"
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
	proposed := a.Proposed
	if proposed == nil {
		proposed = a.Input
	}
	if catalog.SameJSON(proposed, c.Input) {
		c.approval, c.Input = a, a.Input
	}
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
	_, err := safely.Await(c.ctx, "the hook", func() (struct{}, error) { return struct{}{}, c.runner.Approve(c.ctx, call) })
	return err
}
