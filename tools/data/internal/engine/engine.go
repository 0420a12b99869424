// Package engine runs one read-only query at a time on DuckDB, SQLite,
// PostgreSQL or MySQL. Each engine's own parser decides what is a query.
package engine

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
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
	case r.Parquet == "":
		return page, s.Query(ctx, r.SQL, r.Limits.MaxRows+1, page)
	case isDuck:
		return page, duck.export(ctx, r.SQL, r.Parquet)
	}
	return page, columnar.Write(ctx, r.Parquet, func(sink table.Sink) error {
		return s.Query(ctx, r.SQL, 0, &dating{Sink: sink, names: r.Dates})
	})
}

// dating is a sink that offers the text of some columns as dates or timestamps.
type dating struct {
	table.Sink
	names   []string
	columns []int
}

func (d *dating) Begin(names []string, kinds []table.Kind) {
	for i, name := range names {
		if slices.Contains(d.names, name) {
			d.columns = append(d.columns, i)
		}
	}
	d.Sink.Begin(names, kinds)
}

func (d *dating) Row(cells []table.Cell) error {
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

func literal(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

func quoted(name string, mark string) string {
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

// keywords are the reserved words that people use as names.
const keywords = " all analyze and any array as asc at both by case cast change check column condition create cross current_date" +
	" current_time current_user default desc describe distinct do else end except false fetch for foreign from full function grant" +
	" group groups having in index inner interval into is join key keys lead leading left like limit lines match natural not null offset" +
	" on only option or order outer pivot position primary range rank read references release returning right row rows select set show" +
	" signal some summarize system table then to transaction true union unique usage use user using values when where window with "

// Ref returns a name as DuckDB and SQLite need it spelled.
func Ref(name string) string { return ref(name, `"`) }

func ref(name, mark string) string {
	plain := name != "" && name[0] > '9' && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r|' ' < 'a' || r|' ' > 'z')
	})
	if plain && !strings.Contains(keywords, " "+strings.ToLower(name)+" ") {
		return name
	}
	return quoted(name, mark)
}
