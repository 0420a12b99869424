// Package toolrun is the one path of a tool call. Whether the model, its code
// or a program asks, a call is prepared (validated, shown to hooks, approved),
// run (recorded, then invoked under a timeout) and finished (bounded and
// recorded), and it gets exactly one result.
package toolrun

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/catalog"
	"github.com/reckon/reckon/internal/safely"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

// A Log is the record of a run. Its methods are safe for concurrent use.
type Log interface {
	// Append adds entries, which are not durable before Commit.
	Append(...record.Entry)
	// Commit stores all that was appended. A failure also ends the run's context.
	Commit() error
	// Read calls f while nothing is appended.
	Read(f func(*transcript.Transcript))
}

// Config is what the calls of one run need. Its limits are those of reckon.Config.
type Config struct {
	Log                                  Log
	Tools                                func() *catalog.Catalog
	Model                                func() *claude.Model // that reads the results
	Now                                  func() time.Time
	Timeout                              time.Duration
	MaxParallel, MaxCodeCalls, MaxOutput int

	// Subset narrows the tools that the question allows.
	Subset catalog.Subset
	// Cautious reports whether every call with effects needs approval, as in a rerun.
	Cautious func() bool
	// Hooks wrap each valid call, the first outermost.
	Hooks []Middleware
	// Recorded answers the calls that a rerun must not make.
	Recorded Middleware
	// Approve is nil if nobody can be asked now.
	Approve func(context.Context, record.Call) error
	// Outgoing returns the text of a result as it may go to the provider.
	Outgoing func(context.Context, string) (string, error)
	// Credentials are taken out of a result that is to be clipped, since half of one could not be recognised later.
	Credentials *redact.Redactor
	// Scope returns the context that a call's tool and hooks get.
	Scope func(context.Context, *Call) context.Context
	// Caller is the call that this run works for, if it is a subagent's.
	Caller *Call
}

// A Runner runs the calls of one run. Only [Runner.Wake] may be called from another goroutine than the loop's.
type Runner struct {
	Config
	ctx    context.Context // the run's
	handle Handler

	slots   chan struct{} // one for each of the model's calls in progress
	running atomic.Int32  // calls that the loop waits for
	wake    chan struct{} // there is news for the loop
	early   []*Call       // started while their reply streamed
	asking  chan struct{} // held while the approver is asked

	keptWhole atomic.Int64 // bytes of the long results for scripts that are recorded whole
}

// New returns the runner for a run that lasts as long as ctx.
func New(ctx context.Context, cfg Config) *Runner {
	r := &Runner{Config: cfg, ctx: ctx, slots: make(chan struct{}, cfg.MaxParallel), wake: make(chan struct{}, 1), asking: make(chan struct{}, 1)}
	r.handle = invoke
	for _, wrap := range slices.Backward(slices.Concat([]Middleware{validate}, cfg.Hooks, []Middleware{cfg.Recorded, approve})) {
		r.handle = wrap(r.handle)
	}
	return r
}

// RunOpen runs the open calls of the last reply, in order and in parallel, and
// waits for them. It calls deliver whenever there may be new events. Calls that
// wait for a decision stay open.
func (r *Runner) RunOpen(deliver func()) {
	kept, queue := r.takeOpen()
	for _, c := range kept {
		r.running.Add(1)
		c.keep()
	}
	for len(queue) > 0 || r.running.Load() > 0 {
		var slots chan<- struct{}
		if len(queue) > 0 {
			slots = r.slots
		}
		select {
		case slots <- struct{}{}:
			r.running.Add(1)
			queue[0].start(r.ctx)
			queue = queue[1:]
		default:
			deliver()
			if len(queue) > 0 || r.running.Load() > 0 {
				<-r.wake
			}
		}
	}
}

// takeOpen divides the open calls into those that started early and those that have yet to start.
func (r *Runner) takeOpen() (kept, queue []*Call) {
	r.Log.Read(func(t *transcript.Transcript) {
		limit, unrecorded := r.outputLimit(len(t.Calls())), map[string]int{}
		for _, open := range t.Calls() {
			if open.Result != nil {
				continue
			}
			var c *Call
			if i := slices.IndexFunc(r.early, func(c *Call) bool { return c.ID == open.ID }); i >= 0 && t.StopReason() == claude.StopToolUse {
				c = r.early[i]
				kept, r.early = append(kept, c), slices.Delete(r.early, i, i+1)
			} else {
				c = r.reopen(t, open)
				c.Earlier += unrecorded[c.Tool]
				queue = append(queue, c)
			}
			c.limit = limit
			if !c.recorded {
				unrecorded[c.Tool]++
			}
		}
	})
	r.DropEarly()
	return kept, queue
}

// fromBlock returns the call that a block of the model's reply asks for.
func (r *Runner) fromBlock(t *transcript.Transcript, b claude.Block) *Call {
	c := &Call{runner: r, slots: r.slots, hosted: b.FromCode}
	c.ID = b.ID
	c.tool, c.Tool, c.Input = r.Tools().Resolve(b.Name, b.Input)
	c.ReadOnly, c.Earlier, c.proposed = c.tool != nil && c.tool.ReadOnly, t.Uses(c.Tool), c.Input
	switch {
	case t.OnLastRound() && !b.FromCode:
		c.refusal = errors.New("not run: the limit of rounds has been reached")
	case t.Plan().Phase == transcript.PlanWanted:
		c.refusal = errors.New("not run: no tool runs until the plan is accepted. Write the plan as text, and end your turn")
	case b.FromCode && t.HostedCalls() >= r.MaxCodeCalls:
		c.refusal = r.tooManyCalls()
	default:
		c.refusal = r.forbidden(t, c.tool)
	}
	return c
}

// reopen returns a call of the last reply, with what the record knows of it.
func (r *Runner) reopen(t *transcript.Transcript, open *transcript.Call) *Call {
	c := r.fromBlock(t, open.Block)
	c.made = slices.Clone(open.Nested)
	c.adopt(open.Approval)
	switch {
	case c.approval != nil && c.approval.State == record.Denied: // so it never ran
		c.recorded = open.Begun != nil
	case open.Begun != nil && (!open.Begun.ReadOnly || !c.ReadOnly):
		c.refusal, c.recorded = errUnknownOutcome, true
	case t.StopReason() != claude.StopToolUse:
		c.refusal = fmt.Errorf("not run: the reply ended with %s, so the call may not be whole. Make it again", t.StopReason())
	case open.Malformed:
		c.refusal = errors.New("not run: the input was not a complete JSON object. Make the call again")
	}
	return c
}

var errUnknownOutcome = errors.New("the run was interrupted during this call, so its outcome is unknown: it may or may not have taken effect. Check before you repeat it")

// Abandon answers the calls that a run left open, without running them.
func (r *Runner) Abandon() {
	_, open := r.takeOpen()
	for _, c := range open {
		if !errors.Is(c.refusal, errUnknownOutcome) {
			c.refusal = errors.New("not run: the user asked something else first")
		}
		c.recordStart(time.Time{})
		r.Log.Append(record.Entry{Result: c.result(catalog.Output{}, c.refusal)})
	}
}

// StartEarly starts a call while its reply still streams, if it is sure to be
// harmless. It reports whether a later call may start too.
func (r *Runner) StartEarly(b claude.Block) bool {
	var c *Call
	r.Log.Read(func(t *transcript.Transcript) { c = r.fromBlock(t, b) })
	if !c.ReadOnly || c.tool.NeedsApproval != nil || c.tool.External || len(r.Hooks) > 0 || c.refusal != nil {
		return r.MaxParallel > 1 // one at a time means in order
	}
	select {
	case r.slots <- struct{}{}:
	default:
		return false
	}
	for _, before := range r.early {
		if before.Tool == c.Tool {
			c.Earlier++
		}
	}
	c.early, r.early = &earlyStart{at: r.Now(), decided: make(chan struct{})}, append(r.early, c)
	c.start(r.ctx)
	return true
}

// DropEarly cancels the calls that started early for a reply that is not kept.
func (r *Runner) DropEarly() {
	for _, c := range r.early {
		c.cancel(context.Canceled)
		close(c.early.decided)
	}
	r.early = r.early[:0]
}

// Direct runs a call that no model made. The output's Text, or the error's, is what a model would read.
func (r *Runner) Direct(id, name string, input json.RawMessage, earlier int, wantsTable bool) (catalog.Output, error) {
	input, err := ownInput(input)
	if err != nil {
		return catalog.Output{}, err
	}
	c := r.fromBlock(new(transcript.Transcript), claude.Block{ID: id, Name: name, Input: input})
	c.Earlier, c.WantsTable, c.limit, c.direct = earlier, wantsTable, r.outputLimit(1), true
	out, result, err := c.runHere(r.ctx)
	if result == nil { // so the context has ended, though perhaps only after the tool had
		return catalog.Output{}, cmp.Or(err, r.ctx.Err())
	}
	out.Text, out.Notes = result.Text, result.Notes // which the record has taken credentials out of
	if result.IsError {
		return out, safely.Reword(result.Text, err)
	}
	return out, nil
}

// Wake tells the loop, if it waits for calls, that there is news.
func (r *Runner) Wake() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Close waits for the calls of a run whose context has ended. There are some only after a panic in the consumer of its events.
func (r *Runner) Close() {
	r.DropEarly()
	for r.running.Load() > 0 {
		<-r.wake
	}
}

// outputLimit returns the bytes that the model may read of each of n results.
func (r *Runner) outputLimit(n int) int {
	// All of them together take at most about a quarter of the window.
	return cmp.Or(r.MaxOutput, min(50_000, max(r.Model().Context/2/max(n, 1), 1000)))
}

func (r *Runner) tooManyCalls() error {
	return fmt.Errorf("not run: a script may make %d calls", r.MaxCodeCalls)
}

// ownInput returns a copy of a caller's input that is fit for the record.
func ownInput(input json.RawMessage) (json.RawMessage, error) {
	if len(input) == 0 {
		return json.RawMessage("{}"), nil
	}
	own, err := jsontext.AppendFormat(nil, input, jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true))
	if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, fmt.Errorf("the input is not JSON: %w, at byte %d", bad.Err, bad.ByteOffset)
	}
	return own, err
}
