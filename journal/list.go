package journal

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reckon/reckon"
)

// A Filter selects a page of conversations.
type Filter struct {
	// Limit is the size of the page. The default is 50; negative is no limit.
	Limit int
	// Before is the [Cursor] of the last result of the previous page.
	Before string
	// Status keeps only the conversations whose latest run has one of these.
	Status []reckon.Status
}

// ErrBadCursor means that [Filter.Before] did not come from [Cursor].
var ErrBadCursor = errors.New("the cursor is not valid")

// Cursor returns the place of r in a listing, in a form that is safe in a URL.
// It stays valid when r's conversation is deleted or goes on.
func Cursor(r *reckon.Result) string {
	return base64.RawURLEncoding.EncodeToString([]byte(stamp(r.Started) + " " + r.ID))
}

func parseCursor(cursor string) (started, id string, err error) {
	place, err := base64.RawURLEncoding.DecodeString(cursor)
	started, id, _ = strings.Cut(string(place), " ")
	if t, bad := time.Parse(stampLayout, started); err != nil || bad != nil || t.Year() == 0 || stamp(t) != started || storable(id) != id {
		return "", "", ErrBadCursor
	}
	return started, id, nil
}

// List returns what [Store.Get] does for each conversation but those of
// subagents, the most recently asked first. A page that is not full is the last.
func (s *Store) List(ctx context.Context, f Filter) ([]*reckon.Result, error) {
	const maxRead = 1000
	results := []*reckon.Result{}
	for limit := cmp.Or(f.Limit, 50); len(results) != limit; {
		read := maxRead
		if limit > 0 {
			read = min(limit, maxRead)
		}
		heads, err := s.page(ctx, f, read)
		if err != nil {
			return nil, err
		}
		for i := 0; i < len(heads) && len(results) != limit; i++ {
			r, err := s.result(ctx, &heads[i])
			if err != nil {
				return nil, err
			}
			if stamp(r.Started) != stamp(heads[i].started) { // a fork, which is listed by the time that it was made
				r.Started = heads[i].started
			}
			// Only now is it known whether a run that has not ended is running.
			if len(f.Status) == 0 || slices.Contains(f.Status, r.Status) {
				results = append(results, r)
			}
			f.Before = Cursor(r)
		}
		if len(heads) < read {
			break
		}
	}
	return results, nil
}

func (s *Store) page(ctx context.Context, f Filter, size int) ([]head, error) {
	var where conditions
	where.add("parent = '' AND started IS NOT NULL")
	if s.scoped {
		where.add("owner = ?", s.owner)
	}
	if f.Before != "" {
		started, id, err := parseCursor(f.Before)
		if err != nil {
			return nil, err
		}
		where.add("(started, id) < (?, ?)", started, id)
	}
	if len(f.Status) > 0 {
		stored := make([]any, len(f.Status))
		for i, status := range f.Status {
			if status == reckon.Interrupted {
				status = reckon.Running
			}
			stored[i] = storable(string(status))
		}
		where.add("status IN (?"+strings.Repeat(", ?", len(stored)-1)+")", stored...)
	}
	return s.heads(ctx, where.text+` ORDER BY started DESC, id DESC LIMIT `+strconv.Itoa(size), where.args...)
}
