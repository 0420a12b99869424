package data_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/data"
)

func write(tb testing.TB, dir, name, content string) string {
	tb.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		tb.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func sources(tb testing.TB, specs ...string) (all []data.Source) {
	tb.Helper()
	for _, spec := range specs {
		s, err := data.ParseSource(spec)
		if err != nil {
			tb.Fatal(err)
		}
		all = append(all, s)
	}
	return all
}

// open opens sources until the test ends, with a new cache unless config has one.
func open(tb testing.TB, config data.Config, specs ...string) *data.DB {
	tb.Helper()
	if config.Sources = append(config.Sources, sources(tb, specs...)...); config.CacheDir == "" {
		config.CacheDir = tb.TempDir()
	}
	db, err := data.Open(tb.Context(), config)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := db.Close(); err != nil {
			tb.Error(err)
		}
	})
	return db
}

func callAs(ctx context.Context, db *data.DB, scope reckon.Scope, database, sql string) (reckon.Output, error) {
	input, _ := json.Marshal(map[string]string{"sql": sql, "database": database})
	return data.RunAs(db, ctx, scope, input)
}

type result struct {
	Columns   []string
	Rows      json.RawMessage
	Truncated bool
	Notes     []string
	Versions  []string
}

func queryAs(tb testing.TB, db *data.DB, scope reckon.Scope, sql string) (r result) {
	tb.Helper()
	out, err := callAs(tb.Context(), db, scope, "", sql)
	if err == nil {
		err = json.Unmarshal(out.Value, &r)
	}
	if err != nil {
		tb.Fatalf("%s: %v", sql, err)
	}
	return r
}

// rows returns the rows that the model would read, as JSON.
func rows(tb testing.TB, db *data.DB, sql string) string {
	tb.Helper()
	return string(queryAs(tb, db, reckon.Scope{}, sql).Rows)
}

func wantRows(t *testing.T, db *data.DB, sql, want string) {
	t.Helper()
	if got := rows(t, db, sql); got != want {
		t.Errorf("%s:\n got %s\nwant %s", sql, got, want)
	}
}

func wantError(t *testing.T, db *data.DB, sql string, pieces ...string) {
	t.Helper()
	out, err := callAs(t.Context(), db, reckon.Scope{}, "", sql)
	if err == nil {
		t.Errorf("%s: gave %s, want an error", sql, out.Value)
		return
	}
	wantText(t, err.Error(), pieces...)
}

func wantText(t *testing.T, text string, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		if !strings.Contains(text, piece) {
			t.Errorf("%q is missing from:\n%s", piece, text)
		}
	}
}

// frame opens the Parquet file that code would get for a query, as the table "frame".
func frame(t *testing.T, db *data.DB, sql string) *data.DB {
	t.Helper()
	out, err := callAs(t.Context(), db, reckon.Scope{FromCode: true, WantsTable: true}, "", sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	t.Cleanup(func() { os.Remove(out.Table) })
	return open(t, data.Config{}, "frame="+out.Table)
}
