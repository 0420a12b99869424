package telemetry

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/reckon/reckon"
)

// A tree holds the open spans of one observed run, and finds each event's place among them.
type tree struct {
	*reporter
	conversation string

	mu    sync.Mutex
	ctx   context.Context // that the run began in
	name  string
	root  *run
	calls []*call
	ended bool

	// Runs inside a call that have this observer too. Their events wait here,
	// by the call's id, because a tool can begin before its event is delivered.
	inner map[string][]func(*call)
}

func (r *reporter) observe(ctx context.Context, conversation string) func(reckon.Event) {
	scope := reckon.ScopeOf(ctx)
	if scope.Conversation == conversation { // it is kept warm between runs
		return func(e reckon.Event) { r.renewal(ctx, conversation, e) }
	}
	t := &tree{reporter: r, conversation: conversation, ctx: ctx, name: r.agent, inner: map[string][]func(*call){}}
	outer, nested := r.live.Load(scope.Conversation)
	r.live.LoadOrStore(conversation, t) // a second caller is about to be told that it is busy
	if !nested {
		return t.add
	}
	return func(e reckon.Event) {
		outer.(*tree).within(scope.CallID, func(c *call) {
			t.mu.Lock()
			if c != nil {
				c.selfObserved, c.nests, t.ctx, t.name = true, true, c.ctx, c.tool
			}
			t.mu.Unlock()
			t.add(e)
		})
	}
}

// within runs f once the call with that id has its span, or with nil if it never will.
func (t *tree) within(id string, f func(*call)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c := t.find(id); c != nil || t.ended {
		f(c)
	} else {
		t.inner[id] = append(t.inner[id], f)
	}
}

func (t *tree) release(id string, c *call) {
	for _, f := range t.inner[id] {
		f(c)
	}
	delete(t.inner, id)
}

// find returns the latest open call with that id. A local server may give a subagent's call the id of its caller's.
func (t *tree) find(id string) *call {
	for _, c := range slices.Backward(t.calls) {
		if c.id == id {
			return c
		}
	}
	return nil
}

func (t *tree) add(e reckon.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r, parent := t.place(e)
	if r == nil {
		return
	}
	switch e.Kind {
	case reckon.EventQuestion:
		r.ask(e.Text)
	case reckon.EventRequest:
		r.beginRequest(e)
	case reckon.EventThinking, reckon.EventText:
		r.chunk()
	case reckon.EventReply, reckon.EventDiscard:
		r.endRequest(e)
	case reckon.EventApproval:
		r.event(e, attribute.String("gen_ai.tool.name", e.Call.Tool), attribute.String("gen_ai.tool.call.id", e.Call.ID))
	case reckon.EventPlan, reckon.EventNote:
		r.event(e)
		r.renewal(r.ctx, r.conversation, e)
	case reckon.EventCall:
		t.open(e, r, parent)
	case reckon.EventOutput:
		t.close(t.open(e, r, parent), e.Call, e.Time)
	case reckon.EventEnd:
		r.end(e.Result, e.Time)
		if parent != nil {
			parent.subagent = nil
		} else {
			t.finish(e.Time)
		}
	}
}

// place returns the run that an event belongs to and the call that it happened
// in, if any. The run is nil for an event that another tree reports.
func (t *tree) place(e reckon.Event) (*run, *call) {
	if e.Parent == "" {
		if t.root == nil {
			t.root = t.beginRun(t.ctx, t.name, t.conversation, e.Time)
		}
		return t.root, nil
	}
	parent := t.find(e.Parent)
	if e.Kind == reckon.EventOutput && e.Call.ID == e.Parent && parent != nil && parent.parent != nil {
		parent = parent.parent // it has found itself
	}
	if parent == nil || parent.selfObserved {
		return nil, nil
	}
	parent.nests = true
	if e.Kind == reckon.EventQuestion {
		parent.subagent = t.beginRun(parent.ctx, parent.tool, "", e.Time)
	}
	switch {
	case parent.subagent != nil:
		return parent.subagent, parent
	case e.Call == nil, e.Seq == 0 && parent.run == t.root: // from a subagent that has no run here
		return nil, nil
	}
	return parent.run, parent // a script made the call
}

// open returns the event's call, with a new span unless it has one.
func (t *tree) open(e reckon.Event, r *run, parent *call) *call {
	for _, c := range t.calls {
		if c.id == e.Call.ID && c.parent == parent {
			return c
		}
	}
	c := r.beginCall(e, parent)
	t.calls = append(t.calls, c)
	t.release(c.id, c)
	return c
}

// close ends a call, and first whatever is still open inside it. Its result is nil if it has none.
func (t *tree) close(c *call, result *reckon.Call, at time.Time) {
	t.closeUnder(c, at)
	if c.subagent != nil {
		c.subagent.end(&reckon.Result{Status: reckon.Cancelled}, at)
	}
	c.end(result, at)
	t.calls = slices.DeleteFunc(t.calls, func(open *call) bool { return open == c })
}

func (t *tree) closeUnder(parent *call, at time.Time) {
	for _, c := range slices.Clone(t.calls) {
		if c.parent == parent {
			t.close(c, nil, at)
		}
	}
}

func (t *tree) finish(at time.Time) {
	t.ended = true
	t.live.CompareAndDelete(t.conversation, t)
	t.closeUnder(nil, at)
	for id := range t.inner {
		t.release(id, nil)
	}
}
