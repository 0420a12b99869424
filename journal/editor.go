package journal

import (
	"context"
	"sync"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

// An Editor is a claim that can also store what a server keeps beside the record.
type Editor struct {
	claim    *claim
	shown    *redact.Redactor
	released sync.Once
}

// A Change is what an [Editor] stores at once: all of it, or none.
type Change struct {
	// Entries are its core: without any, nothing is stored.
	Entries []record.Entry
	// Ended is the run's result if the last entry ends it. It may be left out.
	Ended *reckon.Result
	// Files came with the entries.
	Files []NewFile
	// Terms, if set, make the run that the entries begin or reopen a [Job].
	Terms *Terms
	// Daily, if set, is a cap on the owner's day, within which the entries must stay.
	Daily float64
	// Key, if set, has Digest kept for [Jobs.Receipt].
	Key, Digest string
}

// Edit is [Store.Claim] for an Editor. It returns all the entries.
func (s Jobs) Edit(ctx context.Context, id string) (*Editor, []record.Entry, error) {
	c, entries, err := s.Claim(ctx, id, 0)
	if err != nil {
		return nil, nil, err
	}
	return &Editor{claim: c.(*claim), shown: s.shown}, entries, nil
}

// Release gives the claim up. Later calls do nothing.
func (e *Editor) Release() { e.released.Do(e.claim.Release) }

// Commit stores a change. The error is [ErrOverspent] if it asks for more than is left of the daily cap,
// and [ErrUnread] if it ends a run as done while that has a message.
func (e *Editor) Commit(ctx context.Context, change Change) error {
	if len(change.Entries) == 0 {
		return nil
	}
	c := e.claim
	rows := batch{head: c.head}
	rows.list(change.Entries, e.shown)
	if change.Key != "" {
		rows.do(`INSERT INTO receipts VALUES ($1, $2, $3)`, c.id, storable(change.Key), storable(change.Digest))
	}
	contents, err := c.saveFiles(ctx, change.Files, &rows)
	if err == nil {
		err = c.append(ctx, change.Entries, change.Ended, func(exec tx) error { return c.storeBeside(exec, &change, &rows) })
	}
	if err != nil {
		c.dropUnused(contents)
	}
	return err
}

// storeBeside stores the rest of a change, in the transaction of its entries.
func (c *claim) storeBeside(exec tx, change *Change, rows *batch) error {
	if err := rows.run(exec); err != nil {
		return err
	}
	last := change.Entries[len(change.Entries)-1]
	switch err := c.settleInbox(exec, change.Entries); {
	case err != nil:
		return err
	case change.Terms != nil:
		return c.admit(exec, change.Terms, last)
	case change.Daily > 0:
		return checkCap(exec, c.owner, last.Time, change.Daily)
	}
	return nil
}

// Receipt returns the digest that was committed with a key, or "".
func (s Jobs) Receipt(ctx context.Context, id, key string) (string, error) {
	var where conditions
	s.within(&where, id)
	where.add("key = ?", storable(key))
	digests, err := collect(ctx, s.pool, `SELECT digest FROM receipts JOIN conversations ON id = conversation `+where.text, where.args,
		func(scan scanner, digest *string) error { return scan(digest) })
	if len(digests) == 0 {
		return "", err
	}
	return digests[0], nil
}

// within keeps a query that has joined conversations to one that this view sees.
func (s *Store) within(where *conditions, id string) {
	where.add("id = ?", storable(id))
	if s.scoped {
		where.add("owner = ?", s.owner)
	}
}
