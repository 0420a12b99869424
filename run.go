package reckon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/batch"
	"github.com/reckon/reckon/internal/catalog"
	"github.com/reckon/reckon/internal/rules"
	"github.com/reckon/reckon/internal/safely"
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/internal/toolrun"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/internal/warm"
	"github.com/reckon/reckon/record"
)

// A run drives a conversation for as long as one caller waits. All that
// matters beyond that is in the record, and so in the transcript.
type run struct {
	*Agent
	conv   *Conversation
	ctx    context.Context
	cancel context.CancelCauseFunc
	cause  error // the error that ended the run, of which the record has only the text
	scope  Scope // what its hooks and tools are told

	transcript *transcript.Transcript // which the loop reads freely while no call is running
	log        recorder
	rules      rules.Run
	offered    atomic.Pointer[catalog.Catalog] // rules.Tools, for the goroutines of calls
	calls      *toolrun.Runner
	caps       spend.Caps
	renewals   *warm.Repeater // of the cache, while calls run; nil until the first
	row        *batch.Row     // nil unless the conversation is a row of a job
	target     int            // the model in use, among the agent's targets

	// The rules' tariff is made again when either of these changes.
	model        *claude.Model
	restrictions int

	yield    func(Event, error) bool // nil once nobody listens
	observe  func(Event)
	steerers sync.WaitGroup // callers of Steer that are using the log
}

// loop takes the step that the record calls for until the run has ended. Each
// step appends before it acts, so the loop can be entered again at any entry.
func (r *run) loop() {
	for t := r.transcript; t.Active(); r.deliver() {
		r.aim()
		switch phase := t.Plan().Phase; {
		case r.awaitsBatch():
			if !r.collect() {
				return
			}
		case t.InFlight():
			r.log.Append(t.Unpaid()...)
		case r.ctx.Err() != nil && r.interrupted():
			return
		case r.ctx.Err() != nil:
			r.callOff(Cancelled, r.ctx.Err())
		case t.Outcome() != "":
			r.conclude()
		case len(t.Calls()) > 0:
			r.runCalls()
		case phase == transcript.PlanWritten || phase == transcript.PlanPutForward:
			r.reviewPlan()
		case t.Question().Rerun != nil:
			r.replayRound()
		case r.worksForRerun():
			r.end(Failed, errors.New("a rerun asks no model"))
		case !r.applyRules():
			r.request()
		}
	}
}

// interrupted reports whether a run whose context has ended is to be left open, for a resume.
func (r *run) interrupted() bool {
	shutdown := errors.Is(context.Cause(r.ctx), ErrInterrupted)
	return shutdown && !r.settled() || r.log.Commit() != nil // a journal that fails can store no end
}

// settled reports whether the last reply ends the run, with no message still to read and no check to pass.
func (r *run) settled() (settled bool) {
	r.log.Read(func(t *transcript.Transcript) { settled = mayEnd(t) })
	return settled && (r.transcript.Outcome() != record.Done || len(r.answerChecks()) == 0)
}

// mayEnd reports whether the last reply calls for an end. An answer waits for the user's unread messages.
func mayEnd(t *transcript.Transcript) bool {
	return t.Outcome() != "" && (t.Outcome() != record.Done || len(t.Steering()) == 0)
}

// finish ends the run as its last reply calls for, and reports whether it did. A message may have come first.
func (r *run) finish() bool { return r.log.appendIf(mayEnd, r.rules.Conclusion()...) }

// conclude ends a run that its last reply has settled, unless the user has more to say or a check refuses the answer.
func (r *run) conclude() {
	if r.transcript.Outcome() != record.Done {
		r.traceAndFinish()
		return
	}
	switch err := r.collectMessages(); {
	case err != nil:
		r.fail(err)
	case len(r.rules.Waiting) > 0:
		r.log.Append(rules.Steering(&r.rules)...)
	case r.checkAnswer():
		r.traceAndFinish()
	}
}

// runCalls runs the calls of the last reply, and parks the run if any is left waiting.
func (r *run) runCalls() {
	r.whileWarm(func() { r.calls.RunOpen(r.deliver) })
	if len(r.transcript.Calls()) > 0 && r.ctx.Err() == nil {
		r.end(AwaitingApproval, errors.New("a call awaits approval"))
	}
}

// applyRules appends what is due before a request. It reports whether the loop must look again.
func (r *run) applyRules() bool {
	r.targets[r.target].describe(r.ctx, r.client)
	r.aim()
	if err := cmp.Or(r.followTools(), r.collectMessages()); err != nil {
		r.fail(err)
		return true
	}
	due := r.rules.Due()
	if r.ctx.Err() != nil { // so a hook was cut short
		return true
	}
	r.log.Append(due...)
	return len(due) > 0
}

// aim points the rules at the model and the limits that the record calls for.
func (r *run) aim() {
	t := r.transcript
	r.target = max(slices.IndexFunc(r.targets, func(to *target) bool { return to.guess.ID == t.Fallback() }), 0)
	if m := r.targets[r.target].model(); r.model != m || r.restrictions != t.Restrictions() {
		r.model, r.restrictions = m, t.Restrictions()
		r.rules.Tariff = &spend.Tariff{
			Model: t.Restrict(m), Cache: r.cfg.Cache, Models: r.cfg.Models, Batch: r.row != nil && r.row.Batched,
			ServerUses: spend.LimitWebUses(r.rules.Tools.ServerUses(t.Withheld()), t.WebUses()),
		}
	}
	limits := r.opts.limits().Or(t.Limits()).Or(record.Limits{MaxRounds: r.cfg.MaxRounds, MaxCost: r.cfg.MaxCost, MaxTokens: r.cfg.MaxTokens})
	r.rules.MaxRounds, r.rules.MaxCost, r.rules.MaxTokens = limits.MaxRounds, limits.MaxCost, limits.MaxTokens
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
			r.drive()
			r.deliver()
			yield = r.yield
			last, cause = r.lastEvent()
			return nil
		})
		if err != nil { // the run could not begin, or its end could not be stored
			if last.Result == nil {
				last.Result = NewReplay(c.id, nil).Result()
			}
			last.Seq, last.Result.Status, cause = 0, Failed, err
			last.Result.Error = c.agent.credentials.String(err.Error()) // reckon's own words, which show the user's real paths
			if errors.Is(err, ctx.Err()) {
				last.Result.Status = Cancelled
			}
		}
		if cause != nil && cause.Error() != last.Result.Error {
			cause = safely.Reword(last.Result.Error, cause)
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

// lastEvent returns the event that ends the stream, and the error that goes with it.
func (r *run) lastEvent() (Event, error) {
	result := r.log.result()
	if r.transcript.Active() {
		result.Status, result.Error = Interrupted, ErrInterrupted.Error()
		return Event{Kind: EventEnd, Time: r.cfg.Now(), Result: result}, ErrInterrupted
	}
	cause := r.cause
	if cause == nil && result.Status == Failed { // a rule ended it
		cause = errors.New(result.Error)
	}
	return Event{Kind: EventEnd, Seq: cmp.Or(r.log.endedAt, r.transcript.Seq()), Time: result.Updated, Round: result.Rounds, Result: result}, cause
}

// drive gets ready what a run needs beyond its record, and runs the loop.
func (r *run) drive() {
	if !r.transcript.Active() {
		return
	}
	r.aim()
	r.openCaps()
	stop := r.takeMessages()
	defer stop()
	r.prepareTools()
	r.loop()
}

// edit calls change with the sole right to the conversation, and stores what it appends.
func (c *Conversation) edit(ctx context.Context, change func(*run) error) error {
	if err := c.agent.checkOptions(); err != nil {
		return err
	}
	if !c.driving.TryLock() {
		return ErrBusy
	}
	defer c.driving.Unlock()
	r := c.newRun(ctx)
	release, err := r.claim()
	if err != nil {
		r.close()
		return err
	}
	defer release()
	defer r.close()
	if s := r.transcript.Settings(); s != nil && s.Job {
		return fmt.Errorf("%s: %w", c.id, errJob)
	}
	if q := r.transcript.Question(); q != nil {
		r.scope.User = q.User
	}
	return cmp.Or(change(r), r.log.Commit())
}

// editRun is edit for a conversation that must have a question.
func (c *Conversation) editRun(ctx context.Context, change func(*run) error) error {
	return c.edit(ctx, func(r *run) error {
		if r.transcript.Question() == nil {
			return fmt.Errorf("conversation %s: %w", c.id, ErrNotFound)
		}
		return change(r)
	})
}

// newRun returns a run that has no claim and no listener yet. It must be closed.
func (c *Conversation) newRun(ctx context.Context) *run {
	a, cfg := c.agent, &c.agent.cfg
	r := &run{Agent: a, conv: c, transcript: c.transcript, row: batch.RowOf(ctx, c.id)}
	r.scope = Scope{Conversation: c.id, User: a.opts.User, Subagent: c.caller.run != nil, run: r}
	r.ctx, r.cancel = context.WithCancelCause(context.WithValue(ctx, scopeKey{}, &r.scope))
	r.log = recorder{state: c.state, agent: a}
	r.log.outbox.L = &c.mu
	r.rules = rules.Run{
		Transcript: c.transcript, Platform: a.client.Platform(), Tools: a.tools.latest(), Subset: a.opts.Tools, Scale: a.scale,
		Now: cfg.Now, TellDate: cfg.TellDate, MaxCodeCalls: cfg.MaxCodeCalls, TokenCap: cmp.Or(cfg.TokenCap, spend.DefaultTokenCap), CompactAt: cfg.CompactAt,
	}
	r.offered.Store(r.rules.Tools)
	if cfg.OnStuck != nil {
		r.rules.OnStuck = func(reason string) (string, error) {
			return safely.Await(r.ctx, "the hook", func() (string, error) { return cfg.OnStuck(r.ctx, reason) })
		}
	}
	calls := toolrun.Config{
		Log: &r.log, Tools: r.offered.Load, Model: r.rules.Model, Now: cfg.Now,
		Timeout: cfg.ToolTimeout, MaxParallel: cfg.MaxParallel, MaxCodeCalls: cfg.MaxCodeCalls, MaxOutput: cfg.MaxOutput,
		Subset: a.opts.Tools, Cautious: r.isRerun, Recorded: r.recordedAnswers, Hooks: a.callHooks(), Outgoing: a.outgoing, Credentials: a.credentials, Scope: r.withScope, Caller: c.caller.call,
	}
	if cfg.Approve != nil {
		calls.Approve = func(ctx context.Context, call record.Call) error { return cfg.Approve(ctx, callOf(call)) }
	}
	r.calls = toolrun.New(r.ctx, calls)
	return r
}

func (r *run) close() {
	r.cancel(nil)
	r.calls.Close()
	if r.row != nil {
		r.row.Observe(r.transcript)
	}
}

// deliver stores what has been appended, and emits its events. Only the loop's goroutine calls it.
func (r *run) deliver() { r.log.outbox.Deliver(r.emit) }

func (r *run) emit(e Event) {
	if r.observe != nil {
		r.observe(e)
	}
	if r.yield != nil && !r.yield(e, nil) {
		r.yield = nil
		r.cancel(context.Canceled)
	}
}

// end closes the run. Its cause is an error for the caller only if the run failed or its context ended.
func (r *run) end(status Status, cause error) {
	if status == Failed || status == Cancelled && r.ctx.Err() != nil {
		r.cause = cause
	}
	r.log.Append(record.Entry{End: &record.End{Status: string(status), Error: cause.Error()}})
}

// fail ends the run as failed, unless the error only follows from the end of its context.
func (r *run) fail(err error) {
	if r.ctx.Err() == nil {
		r.end(Failed, err)
	}
}
