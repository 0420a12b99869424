// Package engine runs one read-only query at a time on DuckDB, SQLite,
// PostgreSQL or MySQL. Each engine's own parser decides what is a query.
package engine

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/reckon/reckon/tools/data/internal/columnar"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// A Session is a connection to a database. It is not for concurrent use.
type Session interface {
	// Query sends the rows of one statement to sink. It stops without an error
	// when sink has had enough, which it will before limit rows, unless that is 0.
	Query(ctx context.Context, sql string, limit int, sink table.Sink) error
	Close() error
}

// A Server is a [Session] on a database server.
type Server interface {
	Session
	// Dialect names the server and its version.
	Dialect() string
	// Tables returns the tables and views that the account may read.
	Tables(context.Context) ([]table.Table, error)
}

const (
	connectTime = 10 * time.Second
	// grace is how long a server has to stop a query before the line is cut.
	grace = 2 * time.Second
)

// A Request is a query and the form that its result should take.
type Request struct {
	SQL string
	// Limits bound the page, unless there is a Parquet file to write instead.
	Limits  table.Limits
	Parquet string
	// Views are further tables for this query alone, on DuckDB.
	Views []View
	// Parse asks DuckDB for the query's parse tree as JSON, in the page's Data, and runs nothing.
	Parse bool
	// Probe says that the first column, as text, is all that is needed. DuckDB then does not plan the query ahead.
	Probe bool
	// Dates are the columns of a Parquet file that are to hold dates, if all their text does.
	Dates []string
}

// Answer runs a request. The page is empty if the result went to a file.
func Answer(ctx context.Context, s Session, r Request) (page *table.Page, err error) {
	page = &table.Page{Limits: r.Limits}
	duck, isDuck := s.(*duckSession)
	if isDuck {
		duck.add(r.Views)
		defer func() { err = errors.Join(err, duck.drop(ctx, r.Views)) }()
	}
	switch {
	case r.Parse && isDuck:
		page.Data, err = serialize(ctx, duck.conn, "json_serialize_sql(?::VARCHAR, skip_null := true, skip_empty := true)", r.SQL)
		return page, err
	case r.Probe && isDuck:
		return page, duck.probe(ctx, r.SQL, r.Limits.MaxRows, page)
	case r.Parquet == "":
		return page, s.Query(ctx, r.SQL, r.Limits.MaxRows+1, page)
	case isDuck:
		return page, duck.export(ctx, r.SQL, r.Parquet)
	}
	return page, columnar.Write(ctx, r.Parquet, func(sink table.Sink) error {
		return s.Query(ctx, r.SQL, 0, &dateSink{Sink: sink, names: r.Dates})
	})
}

// dateSink is a sink that offers the text of some columns as dates or timestamps.
type dateSink struct {
	table.Sink
	names   []string
	columns []int
}

func (d *dateSink) Begin(names []string, kinds []table.Kind) {
	for i, name := range names {
		if slices.Contains(d.names, name) {
			d.columns = append(d.columns, i)
		}
	}
	d.Sink.Begin(names, kinds)
}

func (d *dateSink) Row(cells []table.Cell) error {
	for _, i := range d.columns {
		if c := &cells[i]; c.Kind == table.Text && len(c.Text) == len(time.DateOnly) {
			c.Kind = table.Date
		} else if c.Kind == table.Text {
			c.Kind = table.Timestamp
		}
	}
	return d.Sink.Row(cells)
}

// errNotQuery is the answer to whatever could write.
var errNotQuery = errors.New("refused: the database is read-only and takes exactly one query (SELECT, WITH or VALUES) per call")

var lastSemicolon = regexp.MustCompile(`;[\s;]*(--[^\n'"]*\s*)*$`)

// nested returns a statement in brackets, as a subquery.
func nested(sql string) string { return "(\n" + lastSemicolon.ReplaceAllString(sql, "") + "\n)" }

// finished turns the stop that a sink asked for into success.
func finished(err error) error {
	if errors.Is(err, table.ErrEnough) {
		return nil
	}
	return err
}

func texts(ctx context.Context, s Session, sql string) (table.Strings, error) {
	var rows table.Strings
	err := s.Query(ctx, sql, 0, &rows)
	return rows, err
}
