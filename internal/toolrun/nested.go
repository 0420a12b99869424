package toolrun

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/reckon/reckon/internal/catalog"
	"github.com/reckon/reckon/internal/cut"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/record"
)

const (
	// previewBytes is what the record keeps, at the least, of a result that only local code read.
	previewBytes = 2000
	// wholeBytes is how much of the longer ones a run keeps whole, for notebooks and reruns.
	wholeBytes = 4 << 20
)

// keepsWhole reports whether a result for a script is recorded whole, and counts it. A query's is not, as it can be made again.
func (c *Call) keepsWhole(size int) bool {
	if size <= previewBytes || c.Tool == "query_database" {
		return false
	}
	if c.runner.keptWhole.Add(int64(size)) > wholeBytes {
		c.runner.keptWhole.Add(-int64(size))
		return false
	}
	return true
}

// Nest runs a call that the script of c makes, and returns its whole output.
func (c *Call) Nest(ctx context.Context, name string, input json.RawMessage, wantsTable bool) (catalog.Output, error) {
	if c == nil || !c.tool.RunsCode() {
		return catalog.Output{}, errors.New("only a tool that runs code can call others")
	}
	child, err := c.newChild(name, input)
	if err != nil {
		return catalog.Output{}, err
	}
	defer c.nested.Done()
	child.WantsTable = wantsTable
	c.runner.Log.Read(func(t *transcript.Transcript) {
		child.Earlier, child.refusal = t.Uses(name), c.runner.forbidden(t, child.tool)
	})

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.ctx, func() { cancel(context.Canceled) })()
	out, result, err := child.runHere(ctx)
	if result != nil {
		c.mu.Lock()
		c.made = append(c.made, transcript.Made{Call: child.stored, Done: true, Failed: result.IsError})
		c.mu.Unlock()
	}
	return out, err
}

// newChild returns the script's next call, which c then waits for.
func (c *Call) newChild(name string, input json.RawMessage) (*Call, error) {
	input, err := ownInput(input)
	if err != nil {
		return nil, err
	}
	r := c.runner
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed || c.ctx.Err() != nil:
		return nil, errors.New("the script has ended")
	case c.children >= r.MaxCodeCalls:
		return nil, r.tooManyCalls()
	case c.childSlots == nil:
		c.childSlots = make(chan struct{}, r.MaxParallel)
	}
	c.children++
	c.nested.Add(1)
	child := &Call{runner: r, parent: c, slots: c.childSlots, tool: r.Tools().Lookup(name), proposed: input, limit: previewBytes}
	child.Call = record.Call{
		ID: fmt.Sprintf("%s_%d", c.ID, c.children), Parent: c.ID, Tool: cut.Runes(name, 128), Input: input,
		ReadOnly: child.tool != nil && child.tool.ReadOnly,
	}
	return child, nil
}

// Delegate calls work, which runs the subagent with that conversation, inside
// the call. The call does not finish before work has, so that all that the
// subagent spends gets into the caller's record.
func (c *Call) Delegate(ctx context.Context, conversation string, work func(context.Context)) error {
	if c.early != nil { // money is not to be spent on a reply that may yet be discarded
		<-c.early.decided
		if !c.early.kept {
			return context.Canceled
		}
	}
	c.mu.Lock()
	if c.closed {
		c.mu.Unlock()
		return context.Canceled
	}
	c.subagent = conversation
	c.nested.Add(1)
	c.mu.Unlock()
	defer c.nested.Done()

	// A crash or a cancel may leave the call without a result to name the conversation.
	c.runner.Log.Append(record.Entry{Subagent: &record.Subagent{ID: conversation, Call: c.ID}})
	if err := c.runner.Log.Commit(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.ctx, func() { cancel(context.Cause(c.ctx)) })()
	work(ctx)
	return nil
}

// Account records a subagent's request in each run around the call: its worst
// case before it is sent, and then its cost. Neither can wait for the call's
// result, since a cancel or a crash may leave none. Outside a subagent, c is nil.
func (c *Call) Account(request record.Subagent) {
	for ; c != nil; c = c.runner.Caller {
		if s := request.Spend; s != nil && *s != (record.Spend{}) {
			c.mu.Lock()
			c.spend = new(cmp.Or(c.spend, &record.Spend{}).Add(*s))
			c.mu.Unlock()
		}
		c.runner.Log.Append(record.Entry{Subagent: new(request)})
		_ = c.runner.Log.Commit() // a failure has ended the run's context
	}
}
