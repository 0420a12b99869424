package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/record"
)

// ErrClaimLost means that another process has taken a conversation over,
// because this one was silent for too long.
var ErrClaimLost = errors.New("another process has taken the conversation over")

// maxID is the length of an id, in bytes.
const maxID = 200

// A claim is the right to append to a conversation. Each write checks that the
// conversation's row still has its token.
type claim struct {
	*database
	head
}

// Claim implements [reckon.Journal]. The claim ends when it is released, when
// the Store is closed or its process dies and, in PostgreSQL, when another is
// asked for after the process has been silent for 8 seconds.
func (s *Store) Claim(ctx context.Context, id string, known int) (reckon.Claim, []record.Entry, error) {
	if id == "" || len(id) > maxID || storable(id) != id {
		return nil, nil, fmt.Errorf("an id is text of 1 to %d bytes", maxID)
	}
	if err := s.joinOnce(ctx); err != nil {
		return nil, nil, err
	}
	c := &claim{database: s.database}
	for taken := false; !taken; { // again if the row changes between the read and the write
		seen, err := s.head(ctx, id)
		if err != nil {
			return nil, nil, err
		}
		if seen.seq > 0 && !s.sees(&seen) {
			return nil, nil, reckon.ErrNotFound
		}
		if err := s.vacate(ctx, &seen); err != nil {
			return nil, nil, err
		}
		if seen.seq < known {
			return nil, nil, fmt.Errorf("it has been deleted from the journal: %w", reckon.ErrNotFound)
		}
		c.head = seen
		c.id, c.token = id, newToken()
		if c.seq == 0 {
			c.owner = s.owner
		}
		err = s.write(ctx, func(exec tx) error {
			query := `UPDATE conversations SET owner = $2, holder = $3, token = $4 WHERE id = $1 AND token = $5 AND seq = $6`
			args := []any{id, c.owner, s.holder, c.token, seen.token, seen.seq}
			if seen.id == "" {
				query, args = `INSERT INTO conversations (id, owner, holder, token) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, args[:4]
			}
			n, err := exec(query, args...)
			taken = n == 1
			return err
		})
		if err != nil {
			c.Release() // the write may have been made, and only its answer lost
			return nil, nil, err
		}
	}
	if c.seq == known {
		return c, nil, nil
	}
	entries, err := s.entries(ctx, id, known)
	if err != nil {
		c.Release()
		return nil, nil, err
	}
	return c, entries, nil
}

// joinOnce makes the Store a holder, which one that only reads never becomes.
func (d *database) joinOnce(ctx context.Context) error {
	d.joining.Lock()
	defer d.joining.Unlock()
	if d.open.Err() != nil {
		return errClosed
	}
	if !d.joined {
		if err := d.join(ctx); err != nil {
			return err
		}
		d.joined = true
	}
	return nil
}

// claimed reports whether a claim on the conversation lives.
func (d *database) claimed(ctx context.Context, h *head) (bool, error) {
	if h.heldBy == 0 || h.heldBy == d.holder {
		return h.heldBy != 0, nil
	}
	return d.lives(ctx, h.heldBy)
}

// vacate returns [reckon.ErrBusy] if a claim on the conversation lives, and else clears the way for another.
func (d *database) vacate(ctx context.Context, h *head) error {
	switch claimed, err := d.claimed(ctx, h); {
	case err != nil:
		return err
	case claimed:
		return reckon.ErrBusy
	case h.heldBy != 0:
		return d.evict(ctx, h.heldBy)
	}
	return nil
}

// Release keeps trying in the background if the database is out of reach, as
// the conversation would otherwise be busy for as long as this process lives.
func (c *claim) Release() {
	if c.release() == nil {
		return
	}
	go func() {
		for tick := time.Tick(time.Second); ; {
			select {
			case <-c.open.Done():
				return
			case <-tick:
				if c.release() == nil {
					return
				}
			}
		}
	}()
}

func (c *claim) release() error {
	return c.write(c.open, func(exec tx) error {
		if c.seq == 0 { // an id that was only asked for leaves nothing behind
			if _, err := exec(`DELETE FROM conversations WHERE id = $1 AND token = $2 AND seq = 0`, c.id, c.token); err != nil {
				return err
			}
		}
		_, err := exec(`UPDATE conversations SET holder = 0, token = 0 WHERE id = $1 AND token = $2`, c.id, c.token)
		return err
	})
}
