package reckon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

// A run drives a conversation for as long as one caller waits. All that
// matters beyond that is in the record, and so in state.
type run struct {
	*Agent
	conv   *Conversation
	state  *state
	model  *claude.Model
	ctx    context.Context
	cancel context.CancelCauseFunc
	cause  error // why the run ended, with its type

	yield   func(Event, error) bool // nil once nobody listens
	observe func(Event)
	budgets []*Budget
	alerted Alerts // where the run stood when alerts were last looked at; under conv.mu

	claim      Claim // nil without a journal
	committing sync.Mutex
	unstored   []record.Entry // under conv.mu, like the next three
	events     []Event
	stored     int   // how many of events may be shown
	broken     error // the journal's failure

	slots   chan struct{} // one for each call in progress
	running atomic.Int32  // calls that the loop waits for
	wake    chan struct{} // a call has news
	early   []*call       // started while the reply streamed
	asking  chan struct{} // held while the approver is asked

	compared bool   // the agent's tools with the recorded ones
	digest   string // of how they differ
}

// loop takes the step that the record calls for until the run has ended. Each
// step appends before it acts, so the loop can be entered again at any entry.
func (r *run) loop() {
	for s := r.state; s.active; r.deliver() {
		switch {
		case s.request != nil:
			r.chargeLostRequest()
		case s.verdict != "":
			r.conclude()
		case errors.Is(context.Cause(r.ctx), ErrInterrupted), r.failure() != nil:
			return
		case r.ctx.Err() != nil:
			r.end(Cancelled, r.ctx.Err())
		case len(s.calls) > 0:
			r.answerCalls()
		case s.plan == planWritten || s.plan == planPutForward:
			r.reviewPlan()
		case !r.steer():
			r.request()
		}
	}
}

// stream is the one way into the loop. begin appends what the caller brings.
func (c *Conversation) stream(ctx context.Context, begin func(*run) error) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		var observe func(Event)
		if c.agent.cfg.Observe != nil {
			observe = c.agent.cfg.Observe(ctx, c.id)
		}
		last := Event{Kind: EventEnd, Time: c.agent.cfg.Now()}
		var cause error
		err := c.edit(ctx, func(r *run) error {
			r.yield, r.observe = yield, observe
			if err := begin(r); err != nil {
				return err
			}
			r.prepare()
			r.loop()
			r.deliver()
			yield, cause = r.yield, r.cause
			if last.Result = r.state.view.Result(); r.state.active {
				last.Result.Status, last.Result.Error, cause = Interrupted, ErrInterrupted.Error(), ErrInterrupted
			} else {
				last.Seq, last.Time, last.Round = r.state.seq, last.Result.Updated, last.Result.Rounds
			}
			return nil
		})
		if err != nil { // reckon's own words, which show the user's real paths
			if last.Result == nil {
				last.Result = NewReplay(c.id, nil).Result()
			}
			last.Seq, last.Result.Status, last.Result.Error, cause = 0, Failed, c.agent.credentials.String(err.Error()), err
		}
		if cause != nil && cause.Error() != last.Result.Error {
			cause = &reworded{last.Result.Error, cause}
		}
		// The claim is released by now, so whoever sees this event can go on at once.
		if observe != nil {
			observe(last)
		}
		if yield != nil {
			yield(last, cause)
		}
	}
}

// A reworded error says something other than its cause does.
type reworded struct {
	text  string
	cause error
}

func (e *reworded) Error() string { return e.text }
func (e *reworded) Unwrap() error { return e.cause }

// edit calls change with the sole right to the conversation, and stores what it appends.
func (c *Conversation) edit(ctx context.Context, change func(*run) error) error {
	if !c.driving.TryLock() {
		return ErrBusy
	}
	defer c.driving.Unlock()
	r := c.newRun(ctx)
	defer r.close()
	if journal := c.agent.cfg.Journal; journal != nil {
		// Even a run that is cancelled at once is recorded.
		claim, entries, err := journal.Claim(context.WithoutCancel(ctx), c.id, c.state.seq)
		if err != nil {
			return fmt.Errorf("conversation %s: %w", c.id, err)
		}
		r.claim = claim
		if r.broken = c.state.load(entries); r.broken != nil {
			return fmt.Errorf("conversation %s: %w", c.id, r.broken)
		}
	}
	return cmp.Or(change(r), r.commit())
}

func (c *Conversation) newRun(ctx context.Context) *run {
	a := c.agent
	r := &run{
		Agent: a, conv: c, state: c.state, model: &a.guess,
		slots: make(chan struct{}, a.cfg.MaxParallel), wake: make(chan struct{}, 1), asking: make(chan struct{}, 1),
	}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	return r
}

// scratch returns a run under the conversation's id whose entries go nowhere.
func (c *Conversation) scratch(ctx context.Context) *run {
	return c.agent.Conversation(c.id).newRun(ctx)
}

// prepare gets ready what a run needs beyond its record.
func (r *run) prepare() {
	if !r.state.active {
		return
	}
	r.model = r.lookUpModel(r.ctx)
	r.openBudgets()
	for _, warm := range r.tools.warmers {
		go warm()
	}
}

func (r *run) close() {
	r.cancel(nil)
	for r.running.Load() > 0 { // only after a panic in the consumer
		<-r.wake
	}
	if r.claim != nil {
		if r.commit() != nil { // state is ahead of the journal, so read it anew next time
			r.conv.state = newState(r.conv.id, r.shown)
		}
		r.claim.Release()
	}
}

// signal wakes the loop, if it waits for calls.
func (r *run) signal() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// end closes the run. Its cause is an error for the caller only if the run failed or its context ended.
func (r *run) end(status Status, cause error) {
	end := &record.End{Status: string(status)}
	if cause != nil {
		end.Error = r.credentials.String(cause.Error())
	}
	if status == Failed || status == Cancelled && r.ctx.Err() != nil {
		r.cause = cause
	}
	r.append(record.Entry{End: end})
}
