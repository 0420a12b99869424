package reckon

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"

	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/internal/rules"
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

// A Conversation is a series of runs in which the model remembers the earlier
// ones. It does one thing at a time: a second caller gets [ErrBusy], except
// from Steer, Pending, Fork, Estimate, CallTool and the readers of its entries.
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
	c.mu.Lock()
	defer c.mu.Unlock()
	c.transcript = new(transcript.Transcript)
	c.replay = NewReplay(c.id, c.agent.shown)
	c.tracer = figures.Tracer{On: c.agent.cfg.Verify.on()}
}

// ID returns the conversation's id.
func (c *Conversation) ID() string { return c.id }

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

// Fork returns a new conversation that has this one's first n questions with
// all their work, or all of them if n is negative. It sends the same bytes, so
// the model keeps its thinking and the cache stays warm. The cost of that work
// stays with the original, which is not changed and may be running. A run that
// has not ended is cancelled in the fork, so that no call is made in both.
func (c *Conversation) Fork(ctx context.Context, n int) (*Conversation, error) {
	entries, err := c.stored(ctx)
	if err != nil {
		return nil, err
	}
	entries, err = transcript.Fork(c.id, entries, n)
	if err != nil {
		return nil, fmt.Errorf("conversation %s: %w", c.id, err)
	}
	fork := c.agent.NewConversation()
	if len(entries) == 0 {
		return fork, nil
	}
	err = fork.edit(ctx, func(r *run) error {
		r.log.Append(entries...)
		r.tieUp(errors.New("the conversation was forked"))
		if r.transcript.Container() != "" { // or the two would share variables
			r.log.Append(rules.GiveUpContainer(r.transcript))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return fork, nil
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
