package data

import (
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
		`"database":{"type":"string","description":"The database to query, where there are several."}},` +
		`"required":["sql"],"additionalProperties":false}`
	resultSchema = `{"type":"object","properties":{` +
		`"columns":{"type":"array","items":{"type":"string"}},"rows":{"type":"array","items":{"type":"array"}},` +
		`"truncated":{"type":"boolean"},"notes":{"type":"array","items":{"type":"string"}}},` +
		`"required":["columns","rows","truncated","notes"]}`

	useDataFrame = "await query_database.df(sql=...) in Python gives a DataFrame of any size"
)

type result struct {
	Columns   []string       `json:"columns"`
	Rows      jsontext.Value `json:"rows"`
	Truncated bool           `json:"truncated"`
	Notes     []string       `json:"notes"`
}

// Tool returns query_database, whose description lists the tables.
func (db *DB) Tool() reckon.Tool {
	return reckon.Tool{
		Name:         "query_database",
		Description:  db.describe(),
		Schema:       json.RawMessage(inputSchema),
		ResultSchema: json.RawMessage(resultSchema),
		Run: func(ctx context.Context, input json.RawMessage) (any, error) {
			return db.run(ctx, reckon.ScopeOf(ctx), input)
		},
		ReadOnly: true,
		Timeout:  db.config.Timeout + 10*time.Second, // so that the query's own limit speaks first
		Warm: func() {
			if db.HasTables() {
				db.databases[0].warm()
			}
		},
	}
}

func (db *DB) run(ctx context.Context, scope reckon.Scope, input json.RawMessage) (out reckon.Output, err error) {
	var in struct{ SQL, Database string }
	if err := json.Unmarshal(input, &in); err != nil {
		return out, fmt.Errorf("invalid input: %w", err)
	}
	if strings.TrimSpace(in.SQL) == "" || len(in.SQL) > maxSQL || strings.Contains(in.SQL, "\x00") {
		return out, errors.New("sql must be a query of at most 1 MB, without a NUL character")
	}
	d, err := db.choose(in.Database, in.SQL)
	if err != nil {
		return out, err
	}
	request := engine.Request{SQL: in.SQL, Limits: modelLimits}
	if scope.FromCode {
		request.Limits = codeLimits
	}
	if scope.WantsTable {
		out.Text = "The result went to the code as a table."
		out.Table, err = db.export(ctx, d, request)
	} else {
		out.Value, err = db.page(ctx, d, request, scope.FromCode)
	}
	if err == nil && d.local {
		db.unconfined.Do(func() {
			if _, err := confine.Probe(); err != nil {
				out.Notes = []string{fmt.Sprintf("Only the SQL engine's own locks keep queries read-only, as %v", err)}
			}
		})
	}
	return out, err
}

// choose returns the database of that name or, without one, the only database
// that has a table which the query names.
func (db *DB) choose(name, sql string) (*database, error) {
	if !db.HasTables() {
		return nil, errors.New(strings.Join(append([]string{"there is no table to query."}, db.omissions...), " "))
	}
	var names []string
	var fits []*database
	for _, d := range db.databases {
		names = append(names, d.name)
		if strings.EqualFold(d.name, name) || name == "" && (len(db.databases) == 1 || d.mentioned(sql) != nil) {
			fits = append(fits, d)
		}
	}
	if len(fits) != 1 {
		return nil, fmt.Errorf("set database to one of %s; a query cannot join two of them", table.Clip(strings.Join(names, ", "), maxErrorBytes))
	}
	return fits[0], nil
}

func (db *DB) export(ctx context.Context, d *database, request engine.Request) (path string, err error) {
	file, err := os.CreateTemp("", "reckon-*.parquet")
	if err != nil {
		return "", err
	}
	request.Parquet = file.Name()
	if err = file.Close(); err == nil {
		_, err = db.query(ctx, d, request)
	}
	if err != nil {
		os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}

func (db *DB) page(ctx context.Context, d *database, request engine.Request, whole bool) (json.RawMessage, error) {
	page, err := db.query(ctx, d, request)
	if err != nil {
		return nil, err
	}
	r := result{Columns: page.Columns, Rows: jsontext.Value(page.Rows()), Truncated: page.Full || page.Clipped}
	switch {
	case whole && r.Truncated:
		return nil, fmt.Errorf("the result is too large for JSON, which takes %s or %d MB: %s",
			table.Count(codeLimits.MaxRows, "row"), codeLimits.MaxBytes>>20, useDataFrame)
	case !whole && len(strings.Join(page.Columns, `","`)) > maxNamesBytes:
		return nil, fmt.Errorf("the names of the result's %s are too long to show: select fewer, or give them short names with AS", table.Count(len(page.Columns), "column"))
	case page.Full:
		r.Notes = append(r.Notes, fmt.Sprintf("Cut after %s; there are more, so do not count or add up these. Aggregate or filter in SQL; %s.", table.Count(page.Count, "row"), useDataFrame))
	}
	if page.Clipped {
		r.Notes = append(r.Notes, fmt.Sprintf("Values of more than %s were cut.", table.Count(modelLimits.MaxCell, "byte")))
	}
	var notes []string
	for _, t := range d.mentioned(request.SQL) {
		notes = append(notes, notesOf(t)...)
	}
	r.Notes = append(r.Notes, fitNotes(notes, maxNotesBytes)...)
	return jsonv2.Marshal(r, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// fitNotes returns as many notes as fit in size bytes, and counts the rest.
func fitNotes(notes []string, size int) []string {
	for i, note := range notes {
		if size -= len(note); size < 0 {
			return append(slices.Clip(notes[:i]), fmt.Sprintf("There is no room for %s more.", table.Count(len(notes)-i, "note")))
		}
	}
	return notes
}

// query runs a request when its turn comes, within the time limit.
func (db *DB) query(ctx context.Context, d *database, request engine.Request) (*table.Page, error) {
	db.running.RLock()
	defer db.running.RUnlock()
	if err := context.Cause(db.open); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(db.open, func() { cancel(context.Cause(db.open)) })()
	select {
	case d.turns <- struct{}{}:
		defer func() { <-d.turns }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	ctx, stop := context.WithTimeoutCause(ctx, db.config.Timeout, fmt.Errorf(
		"the query was stopped at its time limit of %v: filter or aggregate earlier, and check for a join without a condition", db.config.Timeout))
	defer stop()
	page, err := d.answer(ctx, request)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx) // also without an error: an interrupted function may return anything
	case err != nil:
		return nil, errors.New(systemSuggestion.ReplaceAllString(table.Clip(err.Error(), maxErrorBytes), "") + db.hint(d, request.SQL, err))
	}
	return page, nil
}
