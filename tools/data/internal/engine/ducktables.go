package engine

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
)

// A View gives a Parquet file a name.
type View struct {
	// Path must have none of [PathMarks].
	Name, Path string
	Aliases    []string // further names in lower case, which no listing shows
}

// PathMarks make DuckDB take a path for a pattern, or a folder for a column.
const PathMarks = "*?[="

// A duckTable is a [View] and what has been made of it so far. Queries read its
// file directly, since binding a view costs the square of its columns.
type duckTable struct {
	View
	listed  bool // the catalog has a view
	wide    bool // that view widens the numbers
	planned bool // the planner has an empty table of the same types
}

func (v View) names() []string { return append([]string{strings.ToLower(v.Name)}, v.Aliases...) }

func (s *duckSession) add(views []View) {
	for _, v := range views {
		t := &duckTable{View: v}
		for _, name := range v.names() {
			s.tables[name] = t
		}
	}
}

// drop undoes add, and whatever queries have made of the views since.
func (s *duckSession) drop(ctx context.Context, views []View) (err error) {
	for _, v := range views {
		for _, name := range v.names() {
			delete(s.tables, name)
		}
		name := quoted(v.Name)
		err = errors.Join(err, execute(ctx, s.planner, "DROP TABLE IF EXISTS temp.main."+name), execute(ctx, s.conn, "DROP VIEW IF EXISTS "+name))
	}
	return err
}

// findTable is asked about each name that the catalog lacks.
func (s *duckSession) findTable(name string) (function string, arguments []any, _ error) {
	switch t := s.tables[strings.ToLower(name)]; {
	case t == nil:
		return "", nil, nil
	case s.planning && t.planned, t.listed: // to the empty table, or to the view
		return "query_table", []any{quoted(t.Name)}, nil
	default:
		return "read_parquet", []any{t.Path}, nil
	}
}

var readsCatalog = regexp.MustCompile(`(?i)\b(show\b|describe\b|duckdb_|pragma_|pg_|sqlite_|information_schema)`)

// provide readies the tables that a query may need. One too many costs only time.
func (s *duckSession) provide(ctx context.Context, query string, wide bool) (err error) {
	text, all := strings.ToLower(strings.ReplaceAll(query, `""`, `"`)), readsCatalog.MatchString(query)
	for name, t := range s.tables {
		named := strings.Contains(text, name)
		if all && !t.listed || (all || named) && t.wide != wide {
			err = s.list(ctx, t, wide)
		}
		if err == nil && named && !t.planned {
			source := "read_parquet(" + literal(t.Path) + ")"
			if t.listed {
				source = "memory.main." + quoted(t.Name)
			}
			err = execute(ctx, s.planner, fmt.Sprintf("CREATE OR REPLACE TEMP TABLE %s AS FROM %s LIMIT 0", quoted(t.Name), source))
			t.planned = err == nil
		}
		if err != nil {
			return fmt.Errorf("reading %s: %w", t.Name, err)
		}
	}
	return nil
}

// list puts a table into the catalog. Files are imported with types just large
// enough for their numbers, which halves the time of arithmetic. A wide view
// has the types in which a product does not overflow.
func (s *duckSession) list(ctx context.Context, t *duckTable, wide bool) error {
	query := "FROM read_parquet(" + literal(t.Path) + ")"
	if wide {
		narrow, err := s.shape(query)
		if err != nil {
			return err
		}
		columns := make([]string, len(narrow.names))
		for i, name := range narrow.names {
			columns[i] = fmt.Sprintf("#%d%s AS %s", i+1, widening(narrow.types[i]), quoted(name))
		}
		query = "SELECT " + strings.Join(columns, ", ") + " " + query
	}
	if err := execute(ctx, s.conn, fmt.Sprintf("CREATE OR REPLACE VIEW %s AS %s", quoted(t.Name), query)); err != nil {
		return err
	}
	t.listed, t.wide, t.planned = true, wide, t.planned && t.wide == wide
	return nil
}

// widening returns the cast that gives a type's arithmetic more room, if any does.
func widening(t duckType) string {
	const widerThanInt64 = 19
	switch {
	case t.isSmallInteger():
		return "::BIGINT"
	case t.id == duckdb.TYPE_DECIMAL && t.width < widerThanInt64:
		return fmt.Sprintf("::DECIMAL(%d,%d)", widerThanInt64, t.scale)
	}
	return ""
}
