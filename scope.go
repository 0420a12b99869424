package reckon

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/reckon/reckon/internal/toolrun"
	"github.com/reckon/reckon/internal/transcript"
)

// A Scope tells a running tool or hook about its run and its call.
type Scope struct {
	// CallID is the same each time that this call is run, also after a crash,
	// so it can serve as an idempotency key.
	CallID string
	// Conversation is the id of the conversation. State that a tool keeps
	// between calls belongs under it.
	Conversation string
	// User is [Options.User] of the run.
	User string
	// Subagent is set in the run of an agent that another has called.
	Subagent bool
	// Earlier counts the conversation's earlier calls of this tool.
	Earlier int
	// FromCode is set when the model's code made the call. Code must get the
	// whole result or an error, never part of one.
	FromCode bool
	// WantsTable is set when that code would like [Output.Table]. A tool
	// that has no table ignores it.
	WantsTable bool

	run  *run
	call *toolrun.Call // nil outside a call
}

type scopeKey struct{}

// ScopeOf returns the scope that ctx was made for, or the zero Scope.
func ScopeOf(ctx context.Context) Scope {
	if s, ok := ctx.Value(scopeKey{}).(*Scope); ok {
		return *s
	}
	return Scope{}
}

func (r *run) withScope(ctx context.Context, c *toolrun.Call) context.Context {
	s := r.scope
	s.CallID, s.Earlier, s.FromCode, s.WantsTable, s.call = c.ID, c.Earlier, c.FromCode(), c.WantsTable, c
	return context.WithValue(ctx, scopeKey{}, &s)
}

// Tools returns every tool that code may call.
func (s Scope) Tools() []Tool {
	if s.run == nil {
		return nil
	}
	return fromCatalog(s.run.offered.Load().ForCode())
}

// Files returns the paths of the files that the conversation's calls have made, the oldest first.
func (s Scope) Files() (paths []string) {
	if s.run != nil {
		s.run.log.Read(func(t *transcript.Transcript) { paths = slices.Clone(t.Files()) })
	}
	return paths
}

// AfterRun has f called, in a goroutine of its own, once the run has ended,
// parked or been cancelled. Outside a run it is called at once.
func (s Scope) AfterRun(f func()) {
	if s.run == nil {
		go f()
		return
	}
	context.AfterFunc(s.run.ctx, f)
}

// Progress tells people how far the call has got, or what it waits for, as an
// [EventProgress]. It is not recorded, and the model does not see it. For a
// call that starts early, it may come before the [EventCall].
func (s Scope) Progress(text string) {
	if c := s.call; c != nil && c.Context().Err() == nil {
		s.run.log.post(Event{Kind: EventProgress, Time: s.run.cfg.Now(), Parent: c.Parent, Text: s.run.Redact(text), Call: &Call{ID: c.ID, Tool: c.Tool}})
		s.run.calls.Wake()
	}
}

// Pause stops the call's timeout, and that of any script or subagent around
// it, until resume is called. It is for a wait that is not the call's own work.
func (s Scope) Pause() (resume func()) {
	if s.call == nil {
		return func() {}
	}
	return s.call.Pause()
}

// Call calls a tool on behalf of the model's code, with the checks, approval,
// record and events of any call. The output is whole. Call is safe for
// concurrent use, and works only for a tool that has [Tool.Describe], while it runs.
func (s Scope) Call(ctx context.Context, name string, input json.RawMessage) (Output, error) {
	out, err := s.call.Nest(ctx, name, input, false)
	return fromOutput(out), err
}

// CallForTable is [Scope.Call] with [Scope.WantsTable] set for the tool.
func (s Scope) CallForTable(ctx context.Context, name string, input json.RawMessage) (Output, error) {
	out, err := s.call.Nest(ctx, name, input, true)
	return fromOutput(out), err
}
