package data

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/tools/data/internal/engine"
	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/internal/confine"
)

var (
	modelLimits = table.Limits{MaxRows: 500, MaxBytes: 24_000, MaxCell: 4_000}
	codeLimits  = table.Limits{MaxRows: 1_000_000, MaxBytes: 16 << 20, MaxCell: 16 << 20}
)

const (
	maxSQL        = 1 << 20
	maxNotesBytes = 4_000
	maxNamesBytes = 16_000
	maxErrorBytes = 2_000

	inputSchema = `{"type":"object","properties":{` +
		`"sql":{"type":"string","description":"One query, in the dialect of the database."},` +
		`"database":{"type":"string","description":"Leave out unless there are several databases."}},` +
		`"required":["sql"],"additionalProperties":false}`
	resultSchema = `{"type":"object","properties":{` +
		`"columns":{"type":"array","items":{"type":"string"}},"rows":{"type":"array","items":{"type":"array"}},` +
		`"truncated":{"type":"boolean"},"notes":{"type":"array","items":{"type":"string"}},` +
		`"versions":{"type":"array","items":{"type":"string"}}},` +
		`"required":["columns","rows","truncated","notes"]}`

	useDataFrame = "await query_database.df(sql=...) in Python gives a DataFrame of any size"
)

type result struct {
	Columns   []string       `json:"columns"`
	Rows      jsontext.Value `json:"rows"`
	Truncated bool           `json:"truncated"`
	Notes     []string       `json:"notes"`
	// Versions are those of the files that were read. The tool's state lists the current ones.
	Versions []string `json:"versions,omitempty"`
}

// Tool returns query_database, whose description lists the tables.
func (db *DB) Tool() reckon.Tool {
	described := db.latest()
	return reckon.Tool{
		Name:         "query_database",
		Description:  described.description,
		Schema:       json.RawMessage(inputSchema),
		ResultSchema: json.RawMessage(resultSchema),
		Run: func(ctx context.Context, input json.RawMessage) (any, error) {
			return db.run(ctx, reckon.ScopeOf(ctx), input)
		},
		ReadOnly: true,
		Timeout:  2*db.config.Timeout + 10*time.Second, // so that the limits of the query and its checks speak first
		State:    func(ctx context.Context, told string) string { return db.state(ctx, described, told) },
		Warm: func() {
			if s := db.latest(); s.databases != nil {
				s.files.pool.Warm() // which parses the queries of every database
				if pool := s.databases[0].pool; pool != nil {
					pool.Warm()
				}
			}
		},
	}
}

type input struct{ SQL, Database string }

func (db *DB) run(ctx context.Context, scope reckon.Scope, text json.RawMessage) (out reckon.Output, err error) {
	var in input
	if err := json.Unmarshal(text, &in); err != nil {
		return out, fmt.Errorf("invalid input: %w", err)
	}
	if strings.TrimSpace(in.SQL) == "" || len(in.SQL) > maxSQL || strings.Contains(in.SQL, "\x00") {
		return out, errors.New("sql must be a query of at most 1 MB, without a NUL character")
	}
	first := quickRefresh
	if r, _ := db.readers.Get(scope.Conversation); r.asks {
		first = noRefresh
	}
	// A query that fails runs once more if the cause may be a changed file or an emptied cache.
	var tried *snapshot
	var failure error
	for _, mode := range []refreshMode{first, fullRefresh} {
		resume := scope.Pause() // importing a file again is not the query's work
		err = db.use(ctx, mode, func(ctx context.Context, s *snapshot) error {
			resume()
			if s != tried {
				tried = s
				out, failure = db.answer(ctx, scope, s, in)
			}
			return failure
		})
		resume()
		if !errors.As(err, new(queryError)) {
			break
		}
	}
	return out, err
}

// A queryError is an engine's complaint, as opposed to a limit or a cancellation.
type queryError struct{ error }

func (db *DB) answer(ctx context.Context, scope reckon.Scope, s *snapshot, in input) (out reckon.Output, err error) {
	choosing, stop := db.limited(ctx)
	defer stop()
	d, err := s.choose(choosing, in.Database, in.SQL)
	if err != nil {
		return out, cmp.Or[error](context.Cause(choosing), queryError{err})
	}
	request := engine.Request{SQL: in.SQL, Limits: modelLimits}
	if scope.FromCode {
		request.Limits = codeLimits
	}
	if scope.WantsTable {
		if request.Parquet, err = tempFile(); err != nil {
			return out, err
		}
	}
	page, warnings, err := db.query(ctx, scope, s, d, request)
	if err != nil {
		if request.Parquet != "" {
			os.Remove(request.Parquet)
		}
		return out, err
	}
	forUser, forModel := db.news(scope.Conversation, s)
	out.Notes = slices.Concat(warnings, forUser)
	if forModel != "" {
		warnings = append(warnings, forModel)
	}
	if read := d.mentioned(in.SQL); scope.WantsTable {
		out.Table = request.Parquet
		out.Text = strings.Join(slices.Concat([]string{"The result went to the code as a table."}, warnings, versionsOf(read)), "\n")
	} else if out.Value, err = encode(page, scope.FromCode, warnings, read, s.terse[d.name]); err != nil {
		return out, err
	}
	if d.pool != nil {
		db.unconfined.Do(func() {
			if _, err := confine.Probe(); err != nil {
				out.Notes = append(out.Notes, fmt.Sprintf("Only the SQL engine's own locks keep queries read-only, as %v", err))
			}
		})
	}
	return out, nil
}

func tempFile() (string, error) {
	file, err := os.CreateTemp("", "reckon-*.parquet")
	if err != nil {
		return "", err
	}
	return file.Name(), file.Close()
}

// encode returns a page as the tool's result. With whole, a page that was cut is an error.
// With comments, its notes include those on the tables that were read.
func encode(page *table.Page, whole bool, warnings []string, read []table.Table, comments bool) (json.RawMessage, error) {
	r := result{Columns: page.Columns, Rows: jsontext.Value(page.Rows()), Truncated: page.Full || page.Clipped, Versions: versionsOf(read)}
	switch {
	case whole && r.Truncated:
		return nil, fmt.Errorf("the result is too large for JSON, which takes %s or %d MB: %s",
			spell.Count(codeLimits.MaxRows, "row"), codeLimits.MaxBytes>>20, useDataFrame)
	case !whole && len(strings.Join(page.Columns, `","`)) > maxNamesBytes:
		return nil, fmt.Errorf("the names of the result's %s are too long to show: select fewer, or give them short names with AS", spell.Count(len(page.Columns), "column"))
	case page.Full:
		r.Notes = append(r.Notes, fmt.Sprintf("Cut after %s; there are more, so do not count or add up these. Aggregate or filter in SQL; %s.", spell.Count(page.Count, "row"), useDataFrame))
	}
	if page.Clipped {
		r.Notes = append(r.Notes, fmt.Sprintf("Values of more than %s were cut.", spell.Count(modelLimits.MaxCell, "byte")))
	}
	var notes []string
	for _, t := range read {
		notes = append(notes, notesOf(t)...)
	}
	if comments {
		notes = append(notes, commentsOn(read)...)
	}
	r.Notes = slices.Concat(r.Notes, warnings, fitNotes(notes, maxNotesBytes))
	return jsonv2.Marshal(r, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// fitNotes returns as many notes as fit in size bytes, and counts the rest.
func fitNotes(notes []string, size int) []string {
	for i, note := range notes {
		if size -= len(note); size < 0 {
			return append(slices.Clip(notes[:i]), fmt.Sprintf("There is no room for %s more.", spell.Count(len(notes)-i, "note")))
		}
	}
	return notes
}

// limited returns a context that ends at the time limit of a query.
func (db *DB) limited(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, db.config.Timeout, fmt.Errorf(
		"the query was stopped at its time limit of %v: filter or aggregate earlier, and check for a join without a condition", db.config.Timeout))
}

// query runs a request when its turn comes, within the time limit, and then checks it.
func (db *DB) query(ctx context.Context, scope reckon.Scope, s *snapshot, d *database, request engine.Request) (page *table.Page, warnings []string, err error) {
	resume := func() {}
	release, err := d.queue.Acquire(ctx, scope.User, func() {
		restart := scope.Pause()
		scope.Progress("Waiting for other queries to finish")
		resume = func() { restart(); scope.Progress("Running the query") }
	})
	resume()
	if err != nil {
		return nil, nil, err
	}
	defer release()
	running, stop := db.limited(ctx)
	defer stop()
	started := time.Now()
	page, err = d.answer(running, request)
	switch {
	case running.Err() != nil:
		return nil, nil, context.Cause(running) // also without an error: an interrupted function may return anything
	case err != nil:
		message := strings.ReplaceAll(table.Clip(err.Error(), maxErrorBytes), db.cache.dir, "the cache")
		return nil, nil, queryError{errors.New(systemSuggestion.ReplaceAllString(message, "") + s.hint(d, request.SQL, err))}
	}
	return page, s.check(ctx, d, request.SQL, time.Since(started)), nil
}
