package reckon

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reckon/reckon/record"
)

// A Journal stores conversations. Package journal has one for SQLite and
// PostgreSQL. It may have two further methods:
//
//	// Entries lets ReadEntries, Pending and Fork read a conversation without a claim.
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

// Entries returns the record so far, not redacted. It is empty if the agent
// has a journal, which holds them instead: see [Conversation.ReadEntries].
func (c *Conversation) Entries() []record.Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.entries)
}

// A reader is a [Journal] that can be read without a claim.
type reader interface {
	Entries(ctx context.Context, id string, after int) ([]record.Entry, error)
}

// ReadEntries returns the record so far, not redacted, from the journal if there is one. A new conversation has none.
func (c *Conversation) ReadEntries(ctx context.Context) ([]record.Entry, error) {
	switch journal := c.agent.cfg.Journal.(type) {
	case nil:
		return c.Entries(), nil
	case reader:
		entries, err := journal.Entries(ctx, c.id, 0)
		if errors.Is(err, ErrNotFound) {
			return nil, nil
		}
		return entries, err
	default:
		claim, entries, err := journal.Claim(ctx, c.id, 0)
		if err == nil {
			claim.Release()
		}
		return entries, err
	}
}

// stored is ReadEntries for a conversation that must exist.
func (c *Conversation) stored(ctx context.Context) ([]record.Entry, error) {
	entries, err := c.ReadEntries(ctx)
	if err == nil && len(entries) == 0 {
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

// claim takes the conversation from the journal, if there is one, catches up
// with it, and has the run's entries stored there until release is called.
func (r *run) claim() (release func(), err error) {
	c := r.conv
	if r.cfg.Journal == nil {
		return func() {}, nil
	}
	lasting := context.WithoutCancel(r.ctx) // even a run that is cancelled at once is recorded
	claim, entries, err := r.cfg.Journal.Claim(lasting, c.id, r.transcript.Seq())
	if err != nil {
		return nil, fmt.Errorf("conversation %s: %w", c.id, err)
	}
	if err := c.load(entries); err != nil {
		c.clear()
		claim.Release()
		return nil, err
	}
	r.log.outbox.Store = func(entries []record.Entry, ended *Result) error {
		err := claim.Append(lasting, entries, ended)
		if err != nil {
			err = fmt.Errorf("the run has stopped, because its journal cannot be written: %w", err)
			r.cancel(err)
		}
		return err
	}
	return func() {
		if r.log.Commit() != nil { // the transcript is ahead of the journal, so read it anew next time
			c.clear()
		}
		claim.Release()
	}, nil
}
