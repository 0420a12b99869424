package reckon

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/internal/rules"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/record"
)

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
	if entries, err = transcript.Fork(c.id, entries, n); err != nil {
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

// A reader is a [Journal] that can be read without a claim.
type reader interface {
	Entries(ctx context.Context, id string, after int) ([]record.Entry, error)
}

// stored returns the record so far, from wherever it is kept.
func (c *Conversation) stored(ctx context.Context) (entries []record.Entry, err error) {
	switch journal := c.agent.cfg.Journal.(type) {
	case nil:
		entries = c.Entries()
	case reader:
		entries, err = journal.Entries(ctx, c.id, 0)
	default:
		var claim Claim
		if claim, entries, err = journal.Claim(ctx, c.id, 0); err == nil {
			claim.Release()
		}
	}
	if errors.Is(err, ErrNotFound) || err == nil && len(entries) == 0 { // a store may have named the conversation already
		err = ErrNotFound
	}
	if err != nil {
		return nil, fmt.Errorf("conversation %s: %w", c.id, err)
	}
	return entries, nil
}

// snapshot returns a copy of the conversation as it is stored, whose new entries go nowhere.
func (c *Conversation) snapshot(ctx context.Context) (*Conversation, error) {
	entries, err := c.stored(ctx)
	if err != nil {
		return nil, err
	}
	copied := c.agent.Conversation(c.id)
	return copied, copied.load(entries)
}
