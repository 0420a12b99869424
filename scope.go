package reckon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// A Scope tells a running tool about its call.
type Scope struct {
	// CallID is the same each time that this call is run, also after a crash,
	// so it can serve as an idempotency key.
	CallID string
	// Conversation is the id of the conversation. State that a tool keeps
	// between calls belongs under it.
	Conversation string
	// Earlier counts the conversation's earlier calls of this tool.
	Earlier int
	// FromCode is set when the model's code made the call. Code must get the
	// whole result or an error, never part of one.
	FromCode bool
	// WantsTable is set when that code would like [Output.Table]. A tool
	// that has no table ignores it.
	WantsTable bool

	call *call
}

type scopeKey struct{}

// ScopeOf returns the scope of the call that ctx was given to, or the zero Scope.
func ScopeOf(ctx context.Context) Scope {
	s, _ := ctx.Value(scopeKey{}).(Scope)
	return s
}

// Tools returns every tool that code may call.
func (s Scope) Tools() []Tool {
	if s.call == nil {
		return nil
	}
	return slices.Clone(s.call.run.tools.callable)
}

// Pause stops the call's timeout until resume is called, for a wait that is not the call's own work.
func (s Scope) Pause() (resume func()) {
	if s.call == nil {
		return func() {}
	}
	s.call.clock.pause()
	return sync.OnceFunc(s.call.clock.resume)
}

// Call calls a tool on behalf of the model's code, with the checks, approval,
// record and events of any call. The output is whole. Call is safe for
// concurrent use, and works only for a tool that has [Tool.Describe], while it runs.
func (s Scope) Call(ctx context.Context, name string, input json.RawMessage) (Output, error) {
	return s.call.nest(ctx, name, input, false)
}

// CallForTable is [Scope.Call] with [Scope.WantsTable] set for the tool.
func (s Scope) CallForTable(ctx context.Context, name string, input json.RawMessage) (Output, error) {
	return s.call.nest(ctx, name, input, true)
}

func (c *call) nest(ctx context.Context, name string, input json.RawMessage, table bool) (Output, error) {
	if c == nil || c.tool.Describe == nil {
		return Output{}, errors.New("only a tool that runs code can call others")
	}
	input, err := ownInput(input)
	if err != nil {
		return Output{}, err
	}
	r := c.run
	c.mu.Lock()
	if ended := c.closed || c.ctx.Err() != nil; ended || c.children >= r.cfg.MaxCodeCalls {
		c.mu.Unlock()
		if ended {
			return Output{}, errors.New("the script has ended")
		}
		return Output{}, r.tooManyCalls()
	}
	if c.children++; c.childSlots == nil {
		c.childSlots = make(chan struct{}, r.cfg.MaxParallel)
	}
	child := &call{run: r, parent: c, slots: c.childSlots, tool: r.tools.byName[name], table: table, limit: previewBytes}
	child.ID, child.Parent, child.Tool, child.Input = fmt.Sprintf("%s_%d", c.ID, c.children), c.ID, firstRunes(name, 128), input
	child.ReadOnly = child.tool != nil && child.tool.ReadOnly
	c.nested.Add(1)
	c.mu.Unlock()
	defer c.nested.Done()

	r.conv.mu.Lock()
	child.earlier = r.state.uses[name]
	r.conv.mu.Unlock()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.ctx, func() { cancel(context.Canceled) })()
	return child.wait(ctx)
}
