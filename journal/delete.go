package journal

import (
	"context"
	"fmt"

	"github.com/reckon/reckon"
)

// Delete removes a conversation with those of its subagents, and their share
// of [Store.Stats]. Files outside the journal stay. The error is
// [reckon.ErrBusy] while any of them is claimed, and [reckon.ErrNotFound] if
// there is no such conversation.
func (s *Store) Delete(ctx context.Context, id string) error {
	h, err := s.find(ctx, id)
	if err != nil {
		return err
	}
	if err := s.delete(ctx, h); err != nil {
		return fmt.Errorf("conversation %s: %w", id, err)
	}
	s.scrub(ctx)
	return nil
}

func (d *database) delete(ctx context.Context, root head) error {
	family := []head{root}
	for i := 0; i < len(family); i++ {
		if err := d.vacate(ctx, &family[i]); err != nil {
			return err
		}
		children, err := d.heads(ctx, `WHERE parent = $1`, family[i].id)
		if err != nil {
			return err
		}
		family = append(family, children...)
	}
	return d.write(ctx, func(exec tx) error {
		for _, h := range family {
			n, err := exec(`DELETE FROM conversations WHERE id = $1 AND token = $2 AND seq = $3`, h.id, h.token, h.seq)
			if err != nil {
				return err
			}
			if n == 0 { // it has been claimed since
				return reckon.ErrBusy
			}
			for _, table := range []string{"entries", "usage", "jobs", "receipts", "listings", "passages", "inbox"} {
				if _, err := exec(`DELETE FROM `+table+` WHERE conversation = $1`, h.id); err != nil {
					return err
				}
			}
			if err := deleteFiles(exec, &h); err != nil {
				return err
			}
		}
		return nil
	})
}
