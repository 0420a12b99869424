package journaltest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal/journaltest"
	"github.com/reckon/reckon/record"
)

// A store keeps each entry as JSON in memory, and has the named flaw.
type store struct {
	flaw    string
	mu      sync.Mutex
	rows    map[string][][]byte
	holders map[string]*claim
}

type claim struct {
	*store
	id string
}

func newStore(flaw string) *store {
	return &store{flaw: flaw, rows: map[string][][]byte{}, holders: map[string]*claim{}}
}

func (s *store) Claim(_ context.Context, id string, known int) (reckon.Claim, []record.Entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch s.flaw {
	case "ignores case":
		id = strings.ToLower(id)
	case "ignores known":
		known = 0
	}
	if s.holders[id] != nil && s.flaw != "no lock" {
		return nil, nil, reckon.ErrBusy
	}
	rows := s.rows[id][min(known, len(s.rows[id])):]
	entries := make([]record.Entry, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal(row, &entries[i]); err != nil {
			return nil, nil, err
		}
	}
	s.holders[id] = &claim{s, id}
	return s.holders[id], entries, nil
}

func (c *claim) Append(_ context.Context, entries []record.Entry, _ *reckon.Result) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holders[c.id] != c && c.flaw != "no fence" {
		return errors.New("the claim is lost")
	}
	rows := c.rows[c.id]
	for _, e := range entries {
		if c.flaw == "drops a field" {
			e.Request = nil
		}
		row, err := json.Marshal(e)
		if err != nil {
			return err
		}
		if c.flaw == "parses JSON" {
			var parsed map[string]any
			_ = json.Unmarshal(row, &parsed)
			row, _ = json.Marshal(parsed)
		}
		if rows = append(rows, row); c.flaw == "no transaction" {
			c.rows[c.id] = rows
		}
	}
	c.rows[c.id] = rows
	return nil
}

func (c *claim) Release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holders[c.id] == c {
		delete(c.holders, c.id)
	}
}

func ExampleCheck() {
	fmt.Println(journaltest.Check(context.Background(), newStore("")))
	// Output: <nil>
}

func TestEachFlawIsFound(t *testing.T) {
	for flaw, want := range map[string]string{
		"parses JSON":    "JSON reordered",
		"drops a field":  "was changed",
		"ignores known":  "with 1 known",
		"ignores case":   "kept apart",
		"no lock":        "want reckon.ErrBusy",
		"no fence":       "a released claim appended",
		"no transaction": "kept 2 of 3",
	} {
		if err := journaltest.Check(t.Context(), newStore(flaw)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flaw, err, want)
		}
	}
	if err := journaltest.Check(t.Context(), newStore(""), newStore("")); err == nil || !strings.Contains(err.Error(), "got 0 entries") {
		t.Errorf("handles that share nothing: got %v", err)
	}
}
