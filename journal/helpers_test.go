package journal

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func wantErr(t testing.TB, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got error %v, want %v", what, got, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

func inSQLite(t testing.TB) string { return filepath.Join(t.TempDir(), "journal.db") }

// inPostgres returns the URL of a schema that does not exist yet.
func inPostgres(t testing.TB) string {
	server := os.Getenv("RECKON_TEST_POSTGRES")
	if server == "" {
		t.Skip("RECKON_TEST_POSTGRES is not set; source .ci/databases")
	}
	schema := "journal_" + strings.ToLower(rand.Text())
	t.Cleanup(func() {
		ctx := context.Background()
		conn := must(pgx.Connect(ctx, server))
		defer conn.Close(ctx)
		must(conn.Exec(ctx, `DROP SCHEMA IF EXISTS `+schema+` CASCADE`))
	})
	u := must(url.Parse(server))
	query := u.Query()
	query.Set("search_path", schema)
	u.RawQuery = query.Encode()
	return u.String()
}

// inEach runs a test on a new journal of each kind.
func inEach[T interface {
	testing.TB
	Run(string, func(T)) bool
}](t T, test func(t T, where string)) {
	t.Run("sqlite", func(t T) { test(t, inSQLite(t)) })
	t.Run("postgres", func(t T) { test(t, inPostgres(t)) })
	t.Run("pgbouncer", func(t T) { test(t, behindPgBouncer(t, inPostgres(t), "")) })
}

func open(t testing.TB, where string) *Store {
	s := must(Open(t.Context(), where))
	t.Cleanup(func() { s.Close() })
	return s
}

func take(t testing.TB, s *Store, id string) reckon.Claim {
	t.Helper()
	c, _, err := s.Claim(t.Context(), id, 0)
	if err != nil {
		t.Fatalf("claim %s: %v", id, err)
	}
	return c
}

func tryClaim(s *Store, id string, known int) error {
	c, _, err := s.Claim(context.Background(), id, known)
	if err == nil {
		c.Release()
	}
	return err
}

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func atNoon() time.Time { return noon }

// numbered gives entries their places after the first known, and a time.
func numbered(known int, at time.Time, entries ...record.Entry) []record.Entry {
	for i := range entries {
		entries[i].Seq, entries[i].Time = known+i+1, at
	}
	return entries
}

func opening(at time.Time) []record.Entry {
	return numbered(0, at, record.Entry{Settings: &record.Settings{}}, record.Entry{Question: &record.Question{Text: "Why?", Model: "m"}})
}

func note(known int) []record.Entry {
	return numbered(known, noon, record.Entry{Note: &record.Note{Topic: "test", Text: "A note."}})
}

func put(t testing.TB, c reckon.Claim, entries []record.Entry) {
	t.Helper()
	if err := c.Append(t.Context(), entries, nil); err != nil {
		t.Fatal(err)
	}
}

func agentOf(t testing.TB, cfg reckon.Config, turns ...reckontest.Turn) *reckon.Agent {
	cfg.BaseURL, cfg.RetryDelay = reckontest.Start(t, turns...).URL, time.Millisecond
	return must(reckon.New(cfg))
}

func tool(name string, run func(context.Context, json.RawMessage) (any, error)) reckon.Tool {
	return reckon.Tool{Name: name, Description: "A tool.", Schema: json.RawMessage(`{"type":"object"}`), Run: run}
}

func echo(_ context.Context, input json.RawMessage) (any, error) { return string(input), nil }

func asJSON(v any) string { return string(must(json.Marshal(v))) }

// eventually waits for what another process or a server is about to do.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting for " + what)
		}
	}
}
