package reckon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/record"
)

// How long a tool has to return, once its context has ended, before it is abandoned.
const (
	graceOnCancel  = 30 * time.Millisecond
	graceOnTimeout = 250 * time.Millisecond
)

// A call is one use of a tool on its way through the door. Whoever asks for
// it, the model, its code or CallTool, it is validated, approved, recorded and
// run under a timeout here, and it finishes exactly once.
type call struct {
	record.Call
	run     *run
	tool    *tool // nil if there is none of that name
	parent  *call // the script that made it
	hosted  bool  // hosted code made it
	direct  bool  // CallTool made it
	table   bool
	earlier int
	limit   int // bytes of the result to keep

	refusal  error            // known before it starts
	approval *record.Approval // from the record
	recorded bool             // its start is in the record

	// An early call is recorded only when both it and its reply have finished.
	early    bool
	arrivals atomic.Int32
	adopted  chan struct{} // closed once its reply is kept

	slots  chan struct{} // it holds one from start to finish
	ctx    context.Context
	cancel context.CancelCauseFunc
	done   chan struct{} // for wait
	began  time.Time

	finished sync.Once
	out      Output
	err      error
	took     time.Duration
	final    *record.Result

	clock  clock
	nested sync.WaitGroup

	mu         sync.Mutex // guards the rest
	closed     bool
	children   int
	childSlots chan struct{}
	subagent   string
	spend      *record.Spend
}

// start runs the call in the background. Its slot must have been taken.
func (c *call) start(ctx context.Context) {
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	c.began = c.run.cfg.Now()
	go c.pass()
}

// wait takes a slot, runs the call and returns its whole output.
func (c *call) wait(ctx context.Context) (Output, error) {
	select {
	case c.slots <- struct{}{}:
	case <-ctx.Done():
		return Output{}, ctx.Err()
	}
	c.done = make(chan struct{})
	c.start(ctx)
	<-c.done
	return c.out, c.err
}

// growStack makes a new goroutine's stack large enough for a usual call at one
// go, while it is empty, which is cheaper than doubling it deep inside a decoder.
//
//go:noinline
func growStack(i int) byte {
	var room [6 << 10]byte
	return room[i]
}

func (c *call) pass() {
	growStack(0)
	var out Output
	var began time.Time
	err := errors.New("the tool ended its goroutine without returning")
	stop := func() bool { return true }
	defer func() {
		if p := recover(); p != nil {
			out, err = Output{}, fmt.Errorf("the tool crashed (%v). This is a fault in the tool: try another way", p)
		}
		stop()
		c.finish(out, err, began)
	}()

	if refusal := c.admit(); refusal != nil {
		err = refusal
		return
	}
	if !c.early {
		c.begin()
		if !c.ReadOnly {
			if failure := cmp.Or(c.run.commit(), c.ctx.Err()); failure != nil {
				err = fmt.Errorf("not run: %w", failure)
				return
			}
		}
		c.run.signal()
	}

	timeout, since := cmp.Or(c.tool.Timeout, c.run.cfg.ToolTimeout), time.Now()
	began = since
	c.clock.start(timeout, func() { c.cancel(timeoutError(timeout)) })
	stop = context.AfterFunc(c.ctx, func() {
		if errors.Is(context.Cause(c.ctx), context.DeadlineExceeded) {
			select {
			case <-time.After(graceOnTimeout - graceOnCancel):
			case <-c.run.ctx.Done():
			}
		}
		time.AfterFunc(graceOnCancel, func() { c.finish(Output{}, c.ctx.Err(), since) })
	})
	value, failure := c.tool.Run(context.WithValue(c.ctx, scopeKey{}, Scope{
		CallID: c.ID, Conversation: c.run.conv.id, Earlier: c.earlier,
		FromCode: c.fromCode(), WantsTable: c.table, call: c,
	}), c.Input)
	out, err = outputOf(value, failure)
}

func (c *call) fromCode() bool { return c.parent != nil || c.hosted }

// admit returns why the call may not run, or nil.
func (c *call) admit() error {
	t := c.tool
	switch {
	case c.refusal != nil:
		return c.refusal
	case c.ctx.Err() != nil:
		return c.ctx.Err()
	case t == nil:
		return c.run.tools.unknown(c.Tool)
	case t.Callers == DirectOnly && c.fromCode():
		return fmt.Errorf("%s cannot be called from code: call it directly", c.Tool)
	case t.Callers == CodeOnly && !c.fromCode() && !c.direct:
		return fmt.Errorf("%s can be called only from code", c.Tool)
	case !jsontext.Value(c.Input).IsValid(): // or the approver and the tool might each read another value
		return fmt.Errorf("invalid input for %s: an object has the same key twice. Give each once, and call again", c.Tool)
	}
	if err := t.check.Validate(c.Input); err != nil {
		return fmt.Errorf("invalid input for %s: %w. Correct it to match the tool's schema, and call again", c.Tool, err)
	}
	if c.approval != nil || t.NeedsApproval != nil && t.NeedsApproval(c.Input) {
		return c.approve()
	}
	return nil
}

// begin records the call's start, unless that has been done.
func (c *call) begin() {
	if !c.recorded {
		c.recorded = true
		e := record.Entry{Call: new(c.Call)}
		if c.early {
			e.Time = c.began
		}
		c.run.append(e)
	}
}

// adopt makes an early call part of the record, now that its reply is.
func (c *call) adopt() {
	c.begin()
	close(c.adopted)
	if c.arrivals.Add(1) == 2 {
		c.report()
	}
}

// finish takes the first outcome: the tool's, or its abandonment. A zero began means that it never ran.
func (c *call) finish(out Output, err error, began time.Time) {
	c.finished.Do(func() {
		if !began.IsZero() {
			c.took = time.Since(began)
			if err != nil && c.ctx.Err() != nil {
				err = c.cutShort(err)
			}
		}
		c.mu.Lock()
		c.closed = true
		c.mu.Unlock()
		c.clock.stop()
		c.cancel(context.Canceled)
		c.nested.Wait()

		c.out, c.err = out, err
		<-c.slots
		if !c.early || c.arrivals.Add(1) == 2 {
			c.report()
		} else {
			c.run.signal() // a queued call may be waiting for the slot
		}
	})
}

// cutShort explains the error of a tool whose context ended.
func (c *call) cutShort(err error) error {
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
	return &reworded{text, cause}
}

// report records the result. A call that waits for approval stays open, as does
// one that a cancel kept from having any effect: a resume runs those.
func (c *call) report() {
	r := c.run
	parked := errors.Is(c.err, errParked)
	harmless := c.parent == nil && c.err != nil && r.ctx.Err() != nil && (c.ReadOnly || !c.recorded)
	if !parked && !harmless {
		c.begin()
		c.final = c.result()
		r.append(record.Entry{Result: c.final})
		if !c.ReadOnly {
			_ = r.commit() // a failure has ended r.ctx
		}
	}
	if c.done != nil {
		close(c.done)
	} else {
		r.running.Add(-1)
	}
	r.signal()
}

type timeoutError time.Duration

func (t timeoutError) Error() string {
	return fmt.Sprintf("the call timed out after %v", time.Duration(t))
}
func (timeoutError) Unwrap() error { return context.DeadlineExceeded }
