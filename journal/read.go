package journal

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/record"
)

// A head is a row of conversations. One with no entries only holds a claim.
type head struct {
	id, owner, parent string
	seq, asked        int
	heldBy, token     int64
	status            reckon.Status
	model             string
	started           time.Time
	result            []byte

	renewal *record.Entry // not of the row: the renewal that left under this claim, until its cost is known
}

func (d *database) heads(ctx context.Context, clauses string, args ...any) ([]head, error) {
	const columns = `SELECT id, owner, parent, seq, asked, holder, token, status, model, started, result FROM conversations `
	return collect(ctx, d.pool, columns+clauses, args, func(scan scanner, h *head) error {
		var started sql.NullString // PostgreSQL's time comes as RFC 3339 too
		err := scan(&h.id, &h.owner, &h.parent, &h.seq, &h.asked, &h.heldBy, &h.token, &h.status, &h.model, &started, &h.result)
		if err == nil && started.Valid {
			h.started, err = time.Parse(time.RFC3339, started.String)
		}
		return err
	})
}

// head returns the zero head if there is no such row.
func (d *database) head(ctx context.Context, id string) (head, error) {
	if storable(id) != id {
		return head{}, nil
	}
	heads, err := d.heads(ctx, `WHERE id = $1`, id)
	if len(heads) == 0 {
		return head{}, err
	}
	return heads[0], nil
}

func (s *Store) sees(h *head) bool { return !s.scoped || h.owner == s.owner }

// find returns the head of a conversation that exists for this view.
func (s *Store) find(ctx context.Context, id string) (head, error) {
	h, err := s.head(ctx, id)
	if err == nil && (h.seq == 0 || !s.sees(&h)) {
		err = fmt.Errorf("conversation %s: %w", id, reckon.ErrNotFound)
	}
	return h, err
}

// Entries returns the entries of a conversation that follow the first after,
// not redacted. It needs no claim, so it can follow a run in another process.
// The error is [reckon.ErrNotFound] if there is no such conversation.
func (s *Store) Entries(ctx context.Context, id string, after int) ([]record.Entry, error) {
	if h, err := s.find(ctx, id); err != nil || h.seq <= after {
		return nil, err
	}
	return s.entries(ctx, id, after)
}

func (d *database) entries(ctx context.Context, id string, after int) ([]record.Entry, error) {
	return d.entriesWhere(ctx, id, after, "TRUE")
}

func (d *database) entriesWhere(ctx context.Context, id string, after int, condition string) ([]record.Entry, error) {
	query := `SELECT seq, body, exact FROM entries WHERE conversation = $1 AND seq > $2 AND ` + condition + ` ORDER BY seq`
	return collect(ctx, d.pool, query, []any{id, after}, func(scan scanner, e *record.Entry) error {
		var seq int
		var body, exact sql.RawBytes
		if err := scan(&seq, &body, &exact); err != nil {
			return err
		}
		if len(exact) > 0 {
			body = exact
		}
		if err := decode(body, e); err != nil {
			return fmt.Errorf("entry %d of conversation %s is damaged: %w", seq, id, err)
		}
		return nil
	})
}

// Meta returns the [reckon.Config.Meta] that a conversation last ran with.
func (s *Store) Meta(ctx context.Context, id string) (json.RawMessage, error) {
	h, err := s.find(ctx, id)
	if err != nil {
		return nil, err
	}
	entries, err := s.entriesWhere(ctx, id, h.asked-1, `kind IN ('question', 'resume', 'note')`) // in format 1 a resume has the kind note
	return lastMeta(entries), err
}

func lastMeta(entries []record.Entry) (meta json.RawMessage) {
	for _, e := range entries {
		meta = e.MetaAfter(meta)
	}
	return meta
}

// Get returns the latest run of a conversation as it stands, redacted. One that
// has not ended is [reckon.Running] while a claim on it lives, and otherwise
// [reckon.Interrupted]. The error is [reckon.ErrNotFound] if there is no such conversation.
func (s *Store) Get(ctx context.Context, id string) (*reckon.Result, error) {
	h, err := s.find(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.result(ctx, &h)
}

func (s *Store) result(ctx context.Context, h *head) (*reckon.Result, error) {
	if h.result != nil {
		r := new(reckon.Result)
		if err := decode(h.result, r); err != nil {
			return nil, fmt.Errorf("the result of conversation %s is damaged: %w", h.id, err)
		}
		// The agent may have hidden less than this view does.
		for _, text := range []*string{&r.Question, &r.Error, &r.ThinkingSummary} {
			*text = s.shown.String(*text)
		}
		for i := range r.Pending {
			r.Pending[i].Input = s.shown.JSON(r.Pending[i].Input)
		}
		return r, nil
	}

	// The entries are read last, so a run that ends meanwhile is not taken for interrupted.
	claimed, err := s.claimed(ctx, h)
	if err != nil {
		return nil, err
	}
	entries, err := s.entries(ctx, h.id, h.asked-1)
	if err != nil {
		return nil, err
	}
	shown := s.shown
	if s.byMeta != nil {
		if shown, err = s.byMeta(lastMeta(entries)); err != nil {
			return nil, err
		}
	}
	replay := reckon.NewReplay(h.id, shown)
	for _, e := range entries {
		replay.Add(e)
	}
	r := replay.Result()
	if r.Status == reckon.Running && !claimed {
		r.Status = reckon.Interrupted
	}
	return r, nil
}
