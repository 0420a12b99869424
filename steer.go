package reckon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/reckon/reckon/internal/rules"
	"github.com/reckon/reckon/internal/safely"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/record"
)

// A Message is something that the user says during a run.
type Message struct {
	ID   int64 // rises with each message of a conversation, from 1
	Text string
}

// Steer gives the latest run a message from its user. The message is recorded
// at once, and the model reads it between two rounds, before the run can end as
// [Done]. It cancels nothing: a parked run stays parked, and reads it when it goes on.
//
// Steer works from any goroutine, and through any handle of the same agent and
// journal. The error is [ErrEnded] if the run has ended, and [ErrBusy] if
// another process drives it; see [Options.Inbox].
func (c *Conversation) Steer(ctx context.Context, text string) error {
	// A run takes no messages for a moment as it begins and as it lets go.
	for deadline := time.Now().Add(time.Second); ; time.Sleep(5 * time.Millisecond) {
		err := c.steer(ctx, text)
		if !errors.Is(err, ErrBusy) || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

// steer gives a message to the run in progress or, if there is none, adds it to the record.
func (c *Conversation) steer(ctx context.Context, text string) error {
	s := c.driven()
	s.mu.Lock()
	live := s.live
	if live != nil {
		live.steerers.Add(1)
		defer live.steerers.Done()
	}
	s.mu.Unlock()
	if live == nil {
		return c.editRun(ctx, func(r *run) error {
			if !r.transcript.Open() { // so no slow hook keeps the next question out
				return ErrEnded
			}
			return r.appendMessage(ctx, text)
		})
	}
	defer live.calls.Wake()
	return cmp.Or(live.appendMessage(ctx, text), live.log.Commit())
}

// appendMessage shows a message to the hooks and appends it, unless the run has ended.
func (r *run) appendMessage(ctx context.Context, text string) error {
	ctx, cancel := context.WithCancel(context.WithValue(ctx, scopeKey{}, &r.scope))
	defer cancel()
	defer context.AfterFunc(r.ctx, cancel)() // since a cancelled run waits for this
	text, err := r.userText(ctx, "the message", text)
	if err != nil {
		return err
	}
	if !r.log.appendIf((*transcript.Transcript).Open, record.Entry{Steer: &record.Steer{Text: text}}) {
		return ErrEnded
	}
	return nil
}

// A runKey names a conversation among all that an agent's journals hold.
type runKey struct {
	journal any
	id      string
}

// key returns the conversation's name, if other handles can have the same.
func (c *Conversation) key() (runKey, bool) {
	var journal any = c.agent.cfg.Journal
	if view, ok := journal.(interface{ Identity() any }); ok {
		journal = view.Identity()
	}
	return runKey{journal, c.id}, journal != nil && reflect.ValueOf(journal).Comparable()
}

// driven returns the state of the handle that is driving the conversation, or else c's own.
func (c *Conversation) driven() *state {
	if key, shared := c.key(); shared {
		if s, ok := c.agent.running.Load(key); ok {
			return s.(*state)
		}
	}
	return c.state
}

// takeMessages lets [Conversation.Steer] reach the run, until stop is called.
func (r *run) takeMessages() (stop func()) {
	c := r.conv
	setLive := func(live *run) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.live = live
	}
	setLive(r)
	key, shared := c.key()
	if shared {
		r.running.Store(key, c.state)
	}
	return func() {
		if shared {
			r.running.Delete(key)
		}
		setLive(nil)
		r.steerers.Wait()
	}
}

// collectMessages records what the application's inbox has, and shows the rules all that waits.
func (r *run) collectMessages() error {
	if inbox := r.opts.Inbox; inbox != nil {
		var after int64
		r.log.Read(func(t *transcript.Transcript) { after = t.LastMessage() })
		messages, err := safely.Await(r.ctx, "the inbox", func() ([]Message, error) { return inbox(r.ctx, r.conv.id, after) })
		if err != nil {
			return fmt.Errorf("the user's messages cannot be read: %w", err)
		}
		for _, m := range messages {
			if m.ID <= after {
				return fmt.Errorf("the inbox gave message %d after message %d", m.ID, after)
			}
			text, err := r.userText(r.ctx, "a message", m.Text)
			if r.ctx.Err() != nil {
				return r.ctx.Err()
			}
			entry := record.Entry{Steer: &record.Steer{ID: m.ID, Text: text}}
			if err != nil { // nobody is waiting for this error, and the message must not come again
				entry.Note = rules.Note(record.TopicAdjusted, "a message was left out: %v", err)
			}
			r.log.Append(entry)
			after = m.ID
		}
	}
	r.log.Read(func(t *transcript.Transcript) { r.rules.Waiting = t.Steering() })
	return nil
}
