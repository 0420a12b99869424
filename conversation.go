package reckon

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/reckon/reckon/record"
)

var (
	// ErrBusy means that something else is driving the conversation.
	ErrBusy = errors.New("the conversation is already running")
	// ErrNotFound means that there is no such conversation, or no such call awaiting approval.
	ErrNotFound = errors.New("not found")
	// ErrApprovalRequired means that a call needs an approval that nobody here can give.
	ErrApprovalRequired = errors.New("this call needs approval")
	// ErrInterrupted is the cause with which to end a context for a shutdown: the
	// run stops without ending, as at a crash, and is to be resumed.
	ErrInterrupted = errors.New("interrupted")
)

// A Journal stores conversations. Package journal has one for SQLite and PostgreSQL.
type Journal interface {
	// Claim takes the sole right to append to a conversation, which need not
	// exist yet, and returns its entries after the first known. It returns
	// [ErrBusy] while another claim lives.
	Claim(ctx context.Context, id string, known int) (Claim, []record.Entry, error)
}

// A Claim is the right to append to one conversation. Its methods are not called concurrently.
type Claim interface {
	// Append stores all the entries durably, or none. It fails if the claim has
	// been lost. When the last of them ends a run, ended is that run's result.
	Append(ctx context.Context, entries []record.Entry, ended *Result) error
	// Release gives the claim up.
	Release()
}

// A Conversation is a series of runs in which the model remembers the earlier
// ones. It does one thing at a time: a second caller gets [ErrBusy].
type Conversation struct {
	agent  *Agent
	id     string
	caller *call // whose subagent this is
	unseen bool  // nobody can ask for its entries, so they are not kept

	driving sync.Mutex
	mu      sync.Mutex // guards the rest against a run's calls and against readers
	state   *state
	entries []record.Entry // kept only if no journal has them
	direct  map[string]int // uses of each tool through CallTool
}

// NewConversation begins a conversation with a random id.
func (a *Agent) NewConversation() *Conversation { return a.Conversation(newID()) }

func newID() string { return strings.ToLower(rand.Text()[:12]) }

// Conversation returns the conversation with this id: the journal's if it has
// one, and otherwise a new one. The journal is read when the conversation is used.
func (a *Agent) Conversation(id string) *Conversation {
	return &Conversation{agent: a, id: id, state: newState(id, a.shown)}
}

// Restore returns a conversation that goes on from any prefix of the entries of
// another. It is for agents without a journal.
func (a *Agent) Restore(id string, entries []record.Entry) (*Conversation, error) {
	if a.cfg.Journal != nil {
		return nil, errors.New("an agent with a journal restores its conversations from there")
	}
	c := a.Conversation(id)
	if err := c.state.load(entries); err != nil {
		return nil, fmt.Errorf("conversation %s: %w", id, err)
	}
	c.entries = slices.Clone(entries)
	return c, nil
}

// ID returns the conversation's id.
func (c *Conversation) ID() string { return c.id }

// Entries returns the record so far, not redacted. It is empty if the agent has a journal, which holds them instead.
func (c *Conversation) Entries() []record.Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.entries)
}

// Run answers a question. The result is never nil. The error is set only when
// the run has failed or its context has ended, so check the result's Status
// for a run that stopped at a limit. Calls of an earlier question that still
// await approval are given up.
//
// When ctx ends, Run returns within 100 ms, abandoning any tool that goes on.
func (c *Conversation) Run(ctx context.Context, question string, attachments ...Attachment) (*Result, error) {
	return drain(c.Stream(ctx, question, attachments...))
}

// Stream is [Conversation.Run] with its events. The last is always an
// [EventEnd] with the result, and only that one can come with an error, which
// is Run's. The run advances as the events are taken, and leaving the loop cancels it.
//
// [EventText] carries the words of every round, not only the answer. Whoever
// shows deltas must take them back at an [EventDiscard].
func (c *Conversation) Stream(ctx context.Context, question string, attachments ...Attachment) iter.Seq2[Event, error] {
	return c.stream(ctx, func(r *run) error { return r.ask(question, attachments, nil) })
}

// Resume goes on with the last question after a crash, a cancel, a failure, a
// decision on a call, or a limit that the agent now has higher. Finished
// replies and calls are not repeated. A call that was in flight runs again if
// it is read-only; otherwise the model is told that its outcome is unknown.
// If the run is done, Resume returns its result again.
func (c *Conversation) Resume(ctx context.Context) (*Result, error) {
	return drain(c.ResumeStream(ctx))
}

// ResumeStream is [Conversation.Resume] with its events.
func (c *Conversation) ResumeStream(ctx context.Context) iter.Seq2[Event, error] {
	return c.stream(ctx, (*run).resume)
}

// Submit records a question without running it, for a later [Conversation.Resume], perhaps in another process.
func (c *Conversation) Submit(ctx context.Context, question string, attachments ...Attachment) error {
	return c.edit(ctx, func(r *run) error { return r.ask(question, attachments, nil) })
}

// Cancel ends a run that nothing is driving, such as one that awaits approval.
// To cancel a run in progress, end its context.
func (c *Conversation) Cancel(ctx context.Context) error {
	return c.edit(ctx, func(r *run) error {
		if r.state.question == nil {
			return r.notFound()
		}
		r.callOff(context.Canceled.Error())
		return nil
	})
}

// Pending returns the calls that await approval, with their real input, to show to whoever decides.
func (c *Conversation) Pending(ctx context.Context) (calls []Call, err error) {
	err = c.edit(ctx, func(r *run) error {
		for _, p := range r.state.calls {
			if p.awaitsApproval() {
				calls = append(calls, Call{ID: p.ID, Tool: p.approval.Tool, Input: p.approval.Input})
			}
		}
		return nil
	})
	return calls, err
}

// Approve lets a call that awaits approval run at the next [Conversation.Resume].
func (c *Conversation) Approve(ctx context.Context, callID string) error {
	return c.decide(ctx, callID, record.Approved, "")
}

// Deny refuses a call that awaits approval. The model reads the reason at the next [Conversation.Resume].
func (c *Conversation) Deny(ctx context.Context, callID, reason string) error {
	return c.decide(ctx, callID, record.Denied, reason)
}

func (c *Conversation) decide(ctx context.Context, callID, decision, reason string) error {
	return c.edit(ctx, func(r *run) error {
		p := r.state.pending(callID)
		if p == nil || !p.awaitsApproval() {
			return &reworded{fmt.Sprintf("conversation %s has no call %s that awaits approval", c.id, callID), ErrNotFound}
		}
		r.append(record.Entry{Approval: &record.Approval{Call: p.approval.Call, State: decision, Reason: c.agent.credentials.String(reason)}})
		return nil
	})
}

// CallTool runs one tool with no model, through the same checks as any call.
// The output's Text, or the error's, is what the model would read. The call is
// no part of the record, and several may run at once; tools that keep state
// keep it under this conversation.
func (c *Conversation) CallTool(ctx context.Context, name string, input json.RawMessage) (Output, error) {
	c.mu.Lock()
	if c.direct == nil {
		c.direct = map[string]int{}
	}
	earlier := c.direct[name]
	c.direct[name]++
	c.mu.Unlock()

	r := c.scratch(ctx)
	defer r.close()
	return r.callDirectly(name, input, earlier)
}

// CallTool is [Conversation.CallTool] in a new conversation.
func (a *Agent) CallTool(ctx context.Context, name string, input json.RawMessage) (Output, error) {
	return a.NewConversation().CallTool(ctx, name, input)
}

func drain(events iter.Seq2[Event, error]) (result *Result, err error) {
	for event, e := range events {
		result, err = event.Result, e
	}
	return result, err
}
