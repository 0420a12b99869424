package reckon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/reckon/reckon/record"
)

// errParked leaves a call open until somebody decides on it.
var errParked = errors.New("parked")

// approve returns nil if the call has been approved, or is now.
func (c *call) approve() error {
	r, a := c.run, c.approval
	if a != nil && (a.Tool != c.Tool || !sameJSON(a.Input, c.Input)) {
		a = nil // it was about something else
	}
	if a == nil || a.State == record.Asked {
		approver := r.approver()
		canPark := c.parent == nil && !c.direct && r.conv.caller == nil
		if a == nil && (approver != nil || canPark) {
			r.append(record.Entry{Approval: &record.Approval{Call: c.Call, State: record.Asked}})
			r.signal()
		}
		err := ErrApprovalRequired
		if approver != nil {
			err = c.consult(approver)
		}
		switch {
		case c.ctx.Err() != nil:
			return c.ctx.Err()
		case errors.Is(err, ErrApprovalRequired) && canPark:
			return errParked
		case errors.Is(err, ErrApprovalRequired) && c.parent != nil && c.tool.Callers != CodeOnly:
			return fmt.Errorf("%w, which a script cannot wait for: call %s directly, outside the code", ErrApprovalRequired, c.Tool)
		case errors.Is(err, ErrApprovalRequired):
			return fmt.Errorf("%w, and nobody here can give it", ErrApprovalRequired)
		}
		a = &record.Approval{Call: c.Call, State: record.Approved}
		if err != nil {
			a.State, a.Reason = record.Denied, r.credentials.String(err.Error())
		}
		r.append(record.Entry{Approval: a})
	}
	if a.State != record.Approved {
		return errors.New("the user refused this call: " + cmp.Or(a.Reason, "no reason was given"))
	}
	return nil
}

// approver returns the agent's own, or for a subagent that of its caller.
func (r *run) approver() func(context.Context, Call) error {
	if r.cfg.Approve == nil && r.conv.caller != nil {
		return r.conv.caller.run.approver()
	}
	return r.cfg.Approve
}

// consult asks the approver. The clocks of the scripts and subagents around the call stand still meanwhile.
func (c *call) consult(approver func(context.Context, Call) error) error {
	top := c
	for outer := cmp.Or(c.parent, c.run.conv.caller); outer != nil; outer = cmp.Or(outer.parent, outer.run.conv.caller) {
		outer.clock.pause()
		defer outer.clock.resume()
		top = outer
	}
	select {
	case top.run.asking <- struct{}{}:
		defer func() { <-top.run.asking }()
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
	if err := c.run.commit(); err != nil {
		return err
	}
	_, err := await(c.ctx, func() (struct{}, error) {
		return struct{}{}, approver(c.ctx, Call{ID: c.ID, Tool: c.Tool, Input: c.Input})
	})
	return err
}

// A clock is a timeout that can stand still.
type clock struct {
	mu     sync.Mutex
	timer  *time.Timer // nil unless it runs or is paused
	left   time.Duration
	since  time.Time
	pauses int
}

func (k *clock) start(timeout time.Duration, expire func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.timer, k.left, k.since = time.AfterFunc(timeout, expire), timeout, time.Now()
}

func (k *clock) pause() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.pauses++; k.pauses == 1 && k.timer != nil {
		k.timer.Stop()
		k.left -= time.Since(k.since)
	}
}

func (k *clock) resume() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.pauses--; k.pauses == 0 && k.timer != nil {
		k.timer.Reset(k.left)
		k.since = time.Now()
	}
}

func (k *clock) stop() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.timer != nil {
		k.timer.Stop()
		k.timer = nil
	}
}
