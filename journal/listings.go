package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

// A Listing is a conversation of a server as a whole.
type Listing struct {
	ID      string        `json:"id"`
	Owner   string        `json:"owner"`
	Title   string        `json:"title" jsonschema:"the first question, until it is renamed"`
	Pinned  bool          `json:"pinned"`
	Link    string        `json:"link,omitempty" jsonschema:"with which other users read it, under /v1/shared/"`
	Status  reckon.Status `json:"status" jsonschema:"of the latest run"`
	Asked   time.Time     `json:"asked" jsonschema:"the time of the latest question"`
	CostUSD *float64      `json:"cost_usd" jsonschema:"of all its runs; null if a price is unknown"`
	Match   string        `json:"match,omitempty" jsonschema:"in a search, the question or title that was found"`

	CostEstimated bool `json:"cost_estimated,omitempty" jsonschema:"cost_usd is a ceiling"`
}

// Cursor returns the place of l in [Jobs.Listings].
func (l Listing) Cursor() string { return Cursor(&reckon.Result{ID: l.ID, Started: l.Asked}) }

// MaxTitle is the length of a title, in characters.
const MaxTitle = 200

// titleOf returns the start of a text, on one line. It redacts first, since a secret that is cut is not recognised.
func titleOf(text string, shown *redact.Redactor) string {
	return storable(fmt.Sprintf("%.*s", MaxTitle, strings.Join(strings.Fields(shown.String(text)), " ")))
}

// list adds the statements that enter a conversation's new entries in its listing and in the search.
func (b *batch) list(entries []record.Entry, shown *redact.Redactor) {
	for _, e := range entries {
		switch {
		case e.Question != nil:
			title := titleOf(e.Question.Text, shown)
			if e.Question.Rerun != nil {
				title = titleOf("Rerun: "+e.Question.Text, shown)
			}
			b.addPassage(e.Seq, title, e.Question.Text)
			if !e.Copied { // a branch is named after its own first question
				b.do(`INSERT INTO listings (conversation, title) VALUES ($1, $2) ON CONFLICT DO NOTHING`, b.id, title)
			}
		case e.Reply != nil && e.Reply.Discarded == "" && e.Reply.StopReason != claude.StopToolUse:
			var text strings.Builder
			for _, block := range e.Reply.Blocks {
				if block.Type == claude.TypeText {
					text.WriteString(block.Text)
				}
			}
			b.extendPassage(text.String())
		}
	}
}

// listEarlier gives a listing to each conversation that was served before the journal had listings.
func (s Jobs) listEarlier(ctx context.Context) error {
	heads, err := s.heads(ctx, `WHERE id IN (SELECT conversation FROM jobs EXCEPT SELECT conversation FROM listings)`)
	for i := 0; err == nil && i < len(heads); i++ {
		entries, damaged := s.entries(ctx, heads[i].id, 0)
		if damaged != nil { // one that cannot be read must not keep the server from starting
			continue
		}
		b, spent := batch{head: heads[i]}, spentIn(heads[i].id, entries)
		b.list(entries, s.shown)
		b.do(`UPDATE listings SET usd = $2, estimated = $3 WHERE conversation = $1`, b.id, spent.USD, spent.Estimated)
		err = s.write(ctx, b.run)
	}
	return err
}

const (
	listingColumns = `id, owner, title, pinned, coalesce(link, ''), status, started,
		CASE WHEN EXISTS (SELECT 1 FROM usage WHERE usage.conversation = id AND unpriced > 0) THEN NULL ELSE usd END, estimated`
	listed = ` FROM listings JOIN conversations ON id = listings.conversation `
)

func (s Jobs) listings(ctx context.Context, where conditions, order string) ([]Listing, error) {
	if s.scoped {
		where.add("owner = ?", s.owner)
	}
	return collect(ctx, s.pool, `SELECT `+listingColumns+listed+where.text+" "+order, where.args, func(scan scanner, l *Listing) error {
		var asked string
		err := scan(&l.ID, &l.Owner, &l.Title, &l.Pinned, &l.Link, &l.Status, &asked, &l.CostUSD, &l.CostEstimated)
		if err == nil {
			l.Asked, err = time.Parse(time.RFC3339, asked)
		}
		l.Title = s.shown.String(l.Title)
		return err
	})
}

func (s Jobs) oneListing(ctx context.Context, column, value string) (Listing, error) {
	var where conditions
	where.add(column+" = ?", storable(value))
	found, err := s.listings(ctx, where, "")
	if err != nil {
		return Listing{}, err
	} else if len(found) == 0 {
		return Listing{}, fmt.Errorf("conversation: %w", reckon.ErrNotFound)
	}
	return found[0], nil
}

// Listing returns a conversation's listing. The error is [reckon.ErrNotFound] if it has none.
func (s Jobs) Listing(ctx context.Context, id string) (Listing, error) {
	return s.oneListing(ctx, "id", id)
}

// Linked returns the listing that has a link. The error is [reckon.ErrNotFound] if none has.
func (s Jobs) Linked(ctx context.Context, link string) (Listing, error) {
	return s.oneListing(ctx, "link", link)
}

const newestFirst = `ORDER BY started DESC, id DESC`

// Pinned returns the listings that are pinned, the most recently asked first.
func (s Jobs) Pinned(ctx context.Context) ([]Listing, error) {
	var where conditions
	where.add("id IN (SELECT conversation FROM listings WHERE pinned)")
	return s.listings(ctx, where, newestFirst)
}

// Listings returns so many of those that are not pinned, the most recently
// asked first, from the one after a [Listing.Cursor] or else from the newest.
func (s Jobs) Listings(ctx context.Context, before string, limit int) ([]Listing, error) {
	var where conditions
	where.add("parent = '' AND NOT pinned")
	if before != "" {
		started, id, err := parseCursor(before)
		if err != nil {
			return nil, err
		}
		where.add("(started, id) < (?, ?)", started, id)
	}
	return s.listings(ctx, where, newestFirst+` LIMIT `+strconv.Itoa(limit))
}

// An Arrangement changes a listing. What is nil stays as it is.
type Arrangement struct {
	Title  *string `json:"title,omitempty"`
	Pinned *bool   `json:"pinned,omitempty"`
	Shared *bool   `json:"shared,omitempty" jsonschema:"true makes a link if there is none; false withdraws it for good"`
}

// Arrange changes a conversation's listing, also while it runs, and returns it.
func (s Jobs) Arrange(ctx context.Context, id string, a Arrangement) (Listing, error) {
	l, err := s.Listing(ctx, id)
	if err != nil {
		return l, err
	}
	b := batch{head: head{id: l.ID, owner: l.Owner}}
	if a.Title != nil {
		title := titleOf(*a.Title, s.shown)
		b.do(`UPDATE listings SET title = $2 WHERE conversation = $1`, id, title)
		b.do(`DELETE FROM passages WHERE conversation = $1 AND seq = 0`, id)
		b.addPassage(0, title, title)
	}
	if a.Pinned != nil {
		b.do(`UPDATE listings SET pinned = $2 WHERE conversation = $1`, id, *a.Pinned)
	}
	if a.Shared != nil && *a.Shared {
		b.do(`UPDATE listings SET link = coalesce(link, $2) WHERE conversation = $1`, id, strings.ToLower(rand.Text()))
	} else if a.Shared != nil {
		b.do(`UPDATE listings SET link = NULL WHERE conversation = $1`, id)
	}
	if err := s.write(ctx, b.run); err != nil {
		return l, err
	}
	return s.Listing(ctx, id)
}

// Purges returns how often the files of each of the conversations have been deleted. Those that do not exist are left out.
func (s Jobs) Purges(ctx context.Context, ids ...string) (map[string]int, error) {
	var where conditions
	where.in("conversation", ids)
	counts := map[string]int{}
	_, err := collect(ctx, s.pool, `SELECT conversation, purges FROM listings `+where.text, where.args, func(scan scanner, id *string) error {
		var n int
		err := scan(id, &n)
		counts[*id] = n
		return err
	})
	return counts, err
}

// DeleteAskedBefore deletes each of a server's conversations whose latest
// question came before t, unless it is running. Those of the command and the library stay.
func (s Jobs) DeleteAskedBefore(ctx context.Context, t time.Time) (deleted int, err error) {
	heads, err := s.heads(ctx, `WHERE parent = '' AND started < $1 AND status <> 'running' AND id IN (SELECT conversation FROM listings)`, stamp(t))
	for i := 0; err == nil && i < len(heads); i++ {
		if err = s.delete(ctx, heads[i]); err == nil {
			deleted++
		} else if errors.Is(err, reckon.ErrBusy) { // somebody has just gone on with it
			err = nil
		}
	}
	if deleted > 0 {
		s.scrub(ctx)
	}
	return deleted, err
}
