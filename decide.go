package reckon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/reckon/reckon/internal/safely"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/record"
)

// A Decision settles something that a parked run waits for: a call that needs
// approval, a call that is answered from outside, or a plan. The run goes on at
// the next [Conversation.Resume].
type Decision struct {
	// Approve lets the call run or accepts the plan. It is implied by an Answer.
	Approve bool
	// Reason says why not. The model reads it, unless a plan is rejected, which ends the run.
	Reason string
	// By is who decided, for the record.
	By string

	// Input replaces the input of an approved call. It must fit the tool's schema, and the model is told.
	Input json.RawMessage
	// Answer is the result of a call of a [Tool.External] tool.
	Answer string
	// Plan replaces the text of an approved plan.
	Plan string
}

// check refuses an edit that comes with no verdict, which would otherwise count as a refusal.
func (d *Decision) check() error {
	if (d.Input != nil || d.Plan != "") && !d.Approve && d.Answer == "" && d.Reason == "" {
		return errors.New("the decision has an edit but no verdict: set Approve, or give a Reason to refuse")
	}
	return nil
}

// Pending returns the calls that await approval or an answer, with their real
// input, to show to whoever decides. It never returns [ErrBusy]. An id that the
// journal lacks is that of a new conversation, which has none.
func (c *Conversation) Pending(ctx context.Context) (calls []Call, err error) {
	s := c.state
	if c.agent.cfg.Journal != nil {
		stored, err := c.snapshot(ctx)
		if errors.Is(err, ErrBusy) || errors.Is(err, ErrNotFound) { // a run that is being driven is not parked
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		s = stored.state
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, open := range s.transcript.Calls() {
		if open.Waits() {
			call := callOf(open.Approval.Call)
			call.External = open.Approval.External
			calls = append(calls, call)
		}
	}
	return calls, nil
}

// Approve lets a call that awaits approval run at the next [Conversation.Resume].
func (c *Conversation) Approve(ctx context.Context, callID string) error {
	return c.Decide(ctx, callID, Decision{Approve: true})
}

// Deny refuses a call that awaits approval. The model reads the reason at the next [Conversation.Resume].
func (c *Conversation) Deny(ctx context.Context, callID, reason string) error {
	return c.Decide(ctx, callID, Decision{Reason: reason})
}

// Decide approves, edits, refuses or answers a pending call. The error is
// [ErrNotFound] if it is not pending, as when somebody else has decided.
func (c *Conversation) Decide(ctx context.Context, callID string, d Decision) error {
	if err := d.check(); err != nil {
		return err
	}
	return c.edit(ctx, func(r *run) error {
		open := r.transcript.Call(callID)
		if open == nil || !open.Waits() {
			return safely.Reword(fmt.Sprintf("conversation %s has no call %s that awaits approval", c.id, callID), ErrNotFound)
		}
		for _, text := range []*string{&d.Answer, &d.Reason} {
			var err error
			if *text, err = r.outgoing(r.ctx, *text); err != nil {
				return fmt.Errorf("the decision was refused: %w", err)
			}
		}
		decision := record.Approval{Call: record.Call{Input: d.Input}, State: record.Denied, Reason: d.Reason, By: d.By, Answer: d.Answer}
		if d.Approve || d.Answer != "" {
			decision.State = record.Approved
		}
		settled, err := r.calls.Settle(open.Approval, decision)
		if err == nil {
			r.log.Append(record.Entry{Approval: settled})
		}
		return err
	})
}

// DecidePlan accepts, edits or rejects the plan that a run has parked at. The error is [ErrNotFound] if there is none.
func (c *Conversation) DecidePlan(ctx context.Context, d Decision) error {
	if err := d.check(); err != nil {
		return err
	}
	return c.edit(ctx, func(r *run) error {
		if t := r.transcript; t.Plan().Phase != transcript.PlanPutForward || !t.Open() {
			return safely.Reword(fmt.Sprintf("conversation %s has no plan that awaits approval", c.id), ErrNotFound)
		}
		var rejection error
		if !d.Approve {
			rejection = errors.New(cmp.Or(d.Reason, "no reason was given"))
		}
		return r.settlePlan(d.Plan, d.By, rejection)
	})
}

// reviewPlan puts the plan forward, and then has it decided on or parks the run.
func (r *run) reviewPlan() {
	plan := r.transcript.Plan()
	if plan.Phase == transcript.PlanWritten {
		r.log.Append(record.Entry{Plan: &record.Plan{Text: plan.Text, State: record.Asked}})
		return
	}
	var edited string
	var err error
	switch review := r.cfg.ReviewPlan; {
	case r.transcript.Question().ReviewPlan:
		err = ErrApprovalRequired
	case review != nil:
		r.whileWarm(func() {
			edited, err = safely.Await(r.ctx, "the hook", func() (string, error) { return review(r.ctx, plan.Text) })
		})
	case plan.Rejected:
		err = errors.New("nobody here can review it again")
	}
	switch {
	case r.ctx.Err() != nil:
	case errors.Is(err, ErrApprovalRequired):
		r.end(AwaitingApproval, errors.New("the plan awaits approval"))
	default:
		if err := r.settlePlan(edited, "", err); err != nil {
			r.fail(err)
		}
	}
}

// settlePlan records the plan as accepted, with any new text, or else ends the run.
func (r *run) settlePlan(edited, by string, rejection error) (err error) {
	plan := &record.Plan{Text: r.transcript.Plan().Text, State: record.Approved, By: by}
	if rejection != nil {
		plan.State = record.Denied
	} else if strings.TrimSpace(edited) != "" && edited != plan.Text {
		if plan.Text, err = r.outgoing(r.ctx, edited); err != nil {
			return err
		}
	}
	r.log.Append(record.Entry{Plan: plan})
	if rejection != nil {
		r.end(Cancelled, fmt.Errorf("the plan was rejected: %w", rejection))
	}
	return nil
}
