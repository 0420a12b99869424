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

	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/internal/toolrun"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

var (
	// ErrBusy means that something else is driving the conversation.
	ErrBusy = errors.New("the conversation is already running")
	// ErrNotFound means that there is no such conversation, or no such call awaiting approval.
	ErrNotFound = errors.New("not found")
	// ErrApprovalRequired means that a call needs an approval that nobody here can give.
	ErrApprovalRequired = toolrun.ErrApprovalRequired
	// ErrEnded means that a message came too late for its run, so ask it as a new question.
	ErrEnded = errors.New("the run has ended")
	// ErrInterrupted is the cause with which to end a context for a shutdown: the
	// run stops without ending, as at a crash, and is to be resumed.
	ErrInterrupted = errors.New("interrupted")
)

// A Journal stores conversations. Package journal has one for SQLite and
// PostgreSQL. It may have two further methods:
//
//	// Entries lets Pending and Fork read a conversation without a claim.
//	Entries(ctx context.Context, id string, after int) ([]record.Entry, error)
//	// Identity is equal for all views that hold the same conversations, so that Steer finds a run through any.
//	Identity() any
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
// ones. It does one thing at a time: a second caller gets [ErrBusy], except
// from Steer, Pending, Fork, Estimate and CallTool.
type Conversation struct {
	agent *Agent
	*state
}

// state is what the handles of one conversation share.
type state struct {
	id     string
	caller Scope // of the call whose subagent this is
	unseen bool  // nobody can ask for the entries, so they are not kept

	driving    sync.Mutex // held by whoever may append
	mu         sync.Mutex // guards the rest against a run's calls and against readers
	transcript *transcript.Transcript
	replay     *Replay
	tracer     figures.Tracer
	entries    []record.Entry // kept only if no journal has them
	live       *run           // the run that takes messages now
	direct     map[string]int // uses of each tool through CallTool
	thread     wire.Thread
}

// load applies entries that were stored.
func (s *state) load(entries []record.Entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range entries {
		if err := s.transcript.Follows(&entries[i]); err != nil {
			return fmt.Errorf("conversation %s: %w", s.id, err)
		}
		s.transcript.Apply(&entries[i])
		s.replay.Add(entries[i])
		s.tracer.Add(&entries[i])
	}
	return nil
}

// NewConversation begins a conversation with a random id.
func (a *Agent) NewConversation() *Conversation { return a.Conversation(newID()) }

func newID() string { return strings.ToLower(rand.Text()[:12]) }

// Conversation returns the conversation with this id: the journal's if it has
// one, and otherwise a new one. The journal is read when the conversation is used.
func (a *Agent) Conversation(id string) *Conversation {
	c := &Conversation{a, &state{id: id}}
	c.clear()
	return c
}

// clear empties the folds of the conversation's entries.
func (c *Conversation) clear() {
	c.transcript, c.replay, c.tracer = new(transcript.Transcript), NewReplay(c.id, c.agent.shown), figures.Tracer{On: c.agent.cfg.Verify.on()}
}

// Restore returns a conversation that goes on from any prefix of the entries of
// another. It is for agents without a journal.
func (a *Agent) Restore(id string, entries []record.Entry) (*Conversation, error) {
	if a.cfg.Journal != nil {
		return nil, errors.New("an agent with a journal restores its conversations from there")
	}
	c := a.Conversation(id)
	if err := c.load(entries); err != nil {
		return nil, err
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
	return c.stream(ctx, func(r *run) error { return r.ask(question, attachments) })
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
	return c.stream(ctx, func(r *run) error { return r.resume(false) })
}

// Submit records a question without running it, for a later [Conversation.Resume], perhaps in another process.
func (c *Conversation) Submit(ctx context.Context, question string, attachments ...Attachment) error {
	return c.edit(ctx, func(r *run) error { return r.ask(question, attachments) })
}

// Reopen is to [Conversation.Resume] what Submit is to Run: it records that the
// last run is to go on, with any new limits, and runs nothing.
func (c *Conversation) Reopen(ctx context.Context) error {
	return c.edit(ctx, func(r *run) error { return r.resume(true) })
}

// Cancel ends a run that nothing is driving, such as one that awaits approval.
// To cancel a run in progress, end its context.
func (c *Conversation) Cancel(ctx context.Context) error {
	return c.editRun(ctx, func(r *run) error {
		r.callOff(Cancelled, context.Canceled)
		return nil
	})
}

// Fail is [Conversation.Cancel] for a run that cannot be carried out. It ends as [Failed], with the reason.
func (c *Conversation) Fail(ctx context.Context, reason error) error {
	return c.editRun(ctx, func(r *run) error {
		r.callOff(Failed, reason)
		return nil
	})
}

// Note records the application's own remark on the latest run, such as what it
// assumed about the user's data. People see it as an [EventNote]; the model does not.
func (c *Conversation) Note(ctx context.Context, text string) error {
	return c.editRun(ctx, func(r *run) error {
		r.log.Append(record.Entry{Note: &record.Note{Topic: record.TopicData, Text: text}})
		return nil
	})
}

// CallTool runs one tool with no model, through the same checks as any call.
// The output's Text, or the error's, is what the model would read. The call is
// no part of the record, and several may run at once; tools that keep state
// keep it under this conversation.
func (c *Conversation) CallTool(ctx context.Context, name string, input json.RawMessage) (Output, error) {
	return c.callTool(ctx, name, input, false)
}

// CallForTable is [Conversation.CallTool] with [Scope.WantsTable] set for the tool.
func (c *Conversation) CallForTable(ctx context.Context, name string, input json.RawMessage) (Output, error) {
	return c.callTool(ctx, name, input, true)
}

func (c *Conversation) callTool(ctx context.Context, name string, input json.RawMessage, wantsTable bool) (Output, error) {
	if err := c.agent.checkOptions(); err != nil {
		return Output{}, err
	}
	c.mu.Lock()
	if c.direct == nil {
		c.direct = map[string]int{}
	}
	earlier := c.direct[name]
	c.direct[name]++
	c.mu.Unlock()

	r := c.agent.Conversation(c.id).newRun(ctx) // whose entries go nowhere
	defer r.close()
	if err := r.followTools(); err != nil {
		return Output{}, err
	}
	r.aim()
	r.openCaps()
	out, err := r.calls.Direct("call_"+newID(), name, input, earlier, wantsTable)
	out.Value = r.credentials.JSON(out.Value)
	return fromOutput(out), err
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
