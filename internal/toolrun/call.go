package toolrun

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/catalog"
	"github.com/reckon/reckon/internal/safely"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/record"
)

// How long a tool has to return, once its context has ended, before it is abandoned.
const (
	graceOnCancel  = 30 * time.Millisecond
	graceOnTimeout = 250 * time.Millisecond
)

// A Handler takes a call the rest of the way to its output.
type Handler func(*Call) (catalog.Output, error)

// A Middleware is a step around the running of a call.
type Middleware func(next Handler) Handler

// A Call is one use of a tool.
type Call struct {
	record.Call
	Earlier    int // the conversation's earlier calls of the tool
	WantsTable bool

	runner   *Runner
	tool     *catalog.Tool   // nil if there is none of that name
	proposed json.RawMessage // the input as the caller gave it
	parent   *Call           // the script that made the call
	hosted   bool            // hosted code made it
	direct   bool            // a program made it
	early    *earlyStart     // nil unless it started while its reply streamed
	limit    int             // bytes of the result to keep

	refusal  error            // why it may not run, if that is known before it starts
	approval *record.Approval // the latest request or decision
	recorded bool             // its start is in the record
	stored   *record.Call     // the entry of its start, if this run wrote it
	ran      bool             // it has reached its tool, or got its answer from outside
	took     time.Duration

	slots  chan struct{} // the call holds one while it is prepared and run
	ctx    context.Context
	cancel context.CancelCauseFunc
	clock  clock
	nested sync.WaitGroup // its script's calls, or its subagent

	mu         sync.Mutex // guards the rest
	closed     bool       // nothing more may be nested in it
	children   int        // calls that its script has asked for
	childSlots chan struct{}
	made       []transcript.Made // its script's calls that have run
	subagent   string            // the id of its subagent's conversation
	spend      *record.Spend     // what its subagent has spent
}

// An earlyStart holds a call out of the record until its reply is kept or discarded.
type earlyStart struct {
	at      time.Time
	decided chan struct{}
	kept    bool // set before decided is closed
}

// Context returns the context of the call, with its scope.
func (c *Call) Context() context.Context { return c.ctx }

// FromCode reports whether the model's code made the call.
func (c *Call) FromCode() bool { return c.parent != nil || c.hosted }

func (c *Call) open(ctx context.Context) {
	c.ctx, c.cancel = context.WithCancelCause(c.runner.Scope(ctx, c))
}

// start runs one of the model's calls in the background. Its slot must have been taken.
func (c *Call) start(ctx context.Context) {
	c.open(ctx)
	go func() {
		r := c.runner
		out, err := c.run()
		if c.early != nil {
			r.Wake() // a queued call may be waiting for the slot
			<-c.early.decided
			if !c.early.kept {
				return
			}
		}
		c.finish(out, err)
		r.running.Add(-1)
		r.Wake()
	}()
}

// keep makes an early call part of the record, now that its reply is.
func (c *Call) keep() {
	c.recordStart(c.early.at)
	c.early.kept = true
	close(c.early.decided)
}

// runHere takes a slot, runs the call and finishes it.
func (c *Call) runHere(ctx context.Context) (catalog.Output, *record.Result, error) {
	select {
	case c.slots <- struct{}{}:
	case <-ctx.Done():
		return catalog.Output{}, nil, ctx.Err()
	}
	c.open(ctx)
	out, err := c.run()
	result := c.finish(out, err)
	c.runner.Wake()
	return out, result, err
}

// run takes the call through its steps, waits for all that is nested in it, and frees its slot.
func (c *Call) run() (catalog.Output, error) {
	out, err := c.runner.handle(c)
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.cancel(context.Canceled)
	c.nested.Wait()
	<-c.slots
	return out, err
}

// validate is the first step. It refuses a call that may not be made, or whose input does not fit.
func validate(next Handler) Handler {
	return func(c *Call) (catalog.Output, error) {
		if err := c.invalid(); err != nil {
			return catalog.Output{}, err
		}
		return next(c)
	}
}

func (c *Call) invalid() error {
	switch t := c.tool; {
	case c.refusal != nil:
		return c.refusal
	case c.ctx.Err() != nil:
		return c.ctx.Err()
	case t == nil:
		return c.runner.Tools().Unknown(c.Tool)
	case t.Callers == catalog.DirectOnly && c.FromCode():
		return fmt.Errorf("%s cannot be called from code: call it directly", c.Tool)
	case t.Callers == catalog.CodeOnly && !c.FromCode() && !c.direct:
		return fmt.Errorf("%s can be called only from code", c.Tool)
	}
	return c.tool.Validate(c.Input)
}

// forbidden returns an error for the model if the run may not use a tool that the agent has.
func (r *Runner) forbidden(t *transcript.Transcript, tool *catalog.Tool) error {
	switch q := t.Question(); { // a direct call has none
	case tool == nil:
	case !r.Subset.Allows(tool), q != nil && !catalog.Subset(q.Tools).Allows(tool):
		return fmt.Errorf("not run: %s is not available for this request", tool.Name)
	case q != nil && r.Tools().IsNew(tool.Name, &t.Settings().Prefix, t.AddedTools()):
		return fmt.Errorf("not run: you had not been given the definition of %s. Make the call again once you have it", tool.Name)
	}
	return nil
}

// invoke is the last step. It records the start, and runs the tool under its timeout.
func invoke(c *Call) (catalog.Output, error) {
	r, t := c.runner, c.tool
	if t.Slots != nil {
		if err := c.waitFor(t.Slots); err != nil {
			return catalog.Output{}, err
		}
	}
	free := func() {
		if t.Slots != nil {
			<-t.Slots
		}
	}
	if c.early == nil {
		c.recordStart(time.Time{})
		if !c.ReadOnly {
			if err := cmp.Or(r.Log.Commit(), c.ctx.Err()); err != nil {
				free()
				return catalog.Output{}, fmt.Errorf("not run: %w", err)
			}
		}
		r.Wake()
	}

	timeout, began := cmp.Or(t.Timeout, r.Timeout), time.Now()
	c.clock.start(timeout, func() { c.cancel(timeoutError(timeout)) })
	out, err := c.await(safely.Go("the tool", func() (catalog.Output, error) {
		defer free() // only now, so that an abandoned call still counts
		return t.Run(c.ctx, c.Input, c.FromCode())
	}))
	c.clock.stop()
	c.ran, c.took = true, time.Since(began)
	if _, crashed := errors.AsType[*safely.Panic](err); crashed {
		err = fmt.Errorf("%w. This is a fault in the tool: try another way", err)
	}
	if err != nil && c.ctx.Err() != nil {
		err = c.cutShort(err)
	}
	return out, err
}

// await returns the tool's outcome, or abandons a tool that goes on after its context has ended.
func (c *Call) await(done <-chan safely.Outcome[catalog.Output]) (catalog.Output, error) {
	select {
	case o := <-done:
		return o.Value, o.Err
	case <-c.ctx.Done():
	}
	if errors.Is(context.Cause(c.ctx), context.DeadlineExceeded) {
		select {
		case o := <-done:
			return o.Value, o.Err
		case <-time.After(graceOnTimeout - graceOnCancel):
		case <-c.runner.ctx.Done():
		}
	}
	select {
	case o := <-done:
		return o.Value, o.Err
	case <-time.After(graceOnCancel):
		return catalog.Output{}, c.ctx.Err()
	}
}

// cutShort explains the error of a tool whose context ended.
func (c *Call) cutShort(err error) error {
	cause := context.Cause(c.ctx)
	text := "the call was cancelled"
	if timeout, ok := errors.AsType[timeoutError](cause); ok {
		text = timeout.Error() + "; ask for less at a time"
	}
	if !c.ReadOnly {
		text += ". Its outcome is unknown: it may have taken effect, so check before you repeat it"
	}
	if own := err.Error(); own != c.ctx.Err().Error() && own != cause.Error() {
		text = own + "\n" + text
	}
	return safely.Reword(text, cause)
}

// recordStart records the call, unless that has been done. A zero time means now.
func (c *Call) recordStart(at time.Time) {
	if !c.recorded {
		c.recorded, c.stored = true, new(c.Call)
		c.runner.Log.Append(record.Entry{Time: at, Call: c.stored})
	}
}

// finish records the result, and returns it. A call that is parked stays open,
// as does one that a cancel kept from having any effect: a resume runs those.
func (c *Call) finish(out catalog.Output, err error) *record.Result {
	r := c.runner
	if errors.Is(err, errParked) {
		return nil
	}
	result := c.result(out, err)
	spoilt := r.ctx.Err() != nil && (result.IsError || len(out.Attachments) > 0) // a cancel also stops their encoding
	if spoilt && c.parent == nil && (c.ReadOnly || !c.recorded) {
		return nil
	}
	c.recordStart(time.Time{})
	r.Log.Append(record.Entry{Result: result})
	if !c.ReadOnly {
		_ = r.Log.Commit() // a failure has ended the run's context
	}
	return result
}

type timeoutError time.Duration

func (t timeoutError) Error() string {
	return fmt.Sprintf("the call timed out after %v", time.Duration(t))
}
func (timeoutError) Unwrap() error { return context.DeadlineExceeded }
