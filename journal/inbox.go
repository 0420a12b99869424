package journal

import (
	"cmp"
	"context"
	"errors"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/record"
)

// MaxUnread is how many messages may wait for one run.
const MaxUnread = 100

var (
	// ErrInboxFull means that a run has [MaxUnread] messages to read already.
	ErrInboxFull = errors.New("the run has too many messages to read")
	// ErrUnread means that a run cannot end as done, since a message has just come.
	ErrUnread = errors.New("the run has a message to read")
)

// Post leaves a message for a conversation's run, whichever process drives it.
// The error is [reckon.ErrEnded] unless that is running or parked; otherwise it cannot
// end as done without the message. A key, if set, has digest kept for [Jobs.Receipt].
func (s Jobs) Post(ctx context.Context, id, text, key, digest string) error {
	if _, err := s.find(ctx, id); err != nil {
		return err
	}
	return s.write(ctx, func(exec tx) error {
		// This comes first, as it locks the row against the run's end.
		if n, err := exec(`UPDATE conversations SET seq = seq WHERE id = $1 AND status IN ('running', 'awaiting_approval')`, id); err != nil || n == 0 {
			return cmp.Or(err, reckon.ErrEnded)
		}
		if key != "" {
			if n, err := exec(`INSERT INTO receipts VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, id, storable(key), storable(digest)); err != nil || n == 0 {
				return cmp.Or(err, reckon.ErrBusy) // a twin of this request came first
			}
		}
		n, err := exec(`INSERT INTO inbox (conversation, text) SELECT $1, $2 WHERE (SELECT count(*) FROM inbox WHERE conversation = $1) < $3`, id, storable(text), MaxUnread)
		if err == nil && n == 0 {
			return ErrInboxFull
		}
		return err
	})
}

// Inbox returns the messages that a conversation's runs have yet to take. It is a [reckon.Options.Inbox].
func (s Jobs) Inbox(ctx context.Context, id string, after int64) ([]reckon.Message, error) {
	var where conditions
	s.within(&where, id)
	where.add("place > ?", after)
	return collect(ctx, s.pool, `SELECT place, text FROM inbox JOIN conversations ON id = conversation `+where.text+` ORDER BY place`, where.args,
		func(scan scanner, m *reckon.Message) error { return scan(&m.ID, &m.Text) })
}

// settleInbox removes the messages that entries have recorded, and refuses an end that would leave one unread.
func (c *claim) settleInbox(exec tx, entries []record.Entry) error {
	for _, e := range entries {
		if e.Steer != nil && e.Steer.ID > 0 {
			if _, err := exec(`DELETE FROM inbox WHERE conversation = $1 AND place <= $2`, c.id, e.Steer.ID); err != nil {
				return err
			}
		}
	}
	if end := entries[len(entries)-1].End; end == nil || end.Status != record.Done {
		return nil
	}
	n, err := exec(`UPDATE inbox SET text = text WHERE conversation = $1`, c.id)
	if err == nil && n > 0 {
		return ErrUnread
	}
	return err
}
