package engine

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// Room is what a local engine may use.
type Room struct {
	Memory int64  // bytes
	Dir    string // for results, and for what does not fit in memory
	Copies string // where the views of a [Request] are
}

const maxSpill = "20GB"

type duckSession struct {
	db   *sql.DB
	conn *sql.Conn
	// planner sees an empty table of its own in the place of each file.
	planner  *sql.Conn
	planning bool                  // the planner is asking for tables
	tables   map[string]*duckTable // by each name, in lower case
}

// openDuck opens a database in memory that loads no extension, and runs setup.
func openDuck(ctx context.Context, setup string) (*duckSession, error) {
	connector, err := duckdb.NewConnector("?autoinstall_known_extensions=false&autoload_known_extensions=false&allow_community_extensions=false", nil)
	if err != nil {
		return nil, err
	}
	s := &duckSession{db: sql.OpenDB(connector), tables: map[string]*duckTable{}}
	duckdb.RegisterReplacementScan(connector, s.findTable)
	if s.conn, err = s.db.Conn(ctx); err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	if s.planner, err = s.db.Conn(ctx); err != nil {
		return nil, errors.Join(err, s.conn.Close(), s.db.Close())
	}
	if err := execute(ctx, s.conn, "SET GLOBAL TimeZone = 'UTC'; "+setup); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// OpenDuckDB opens a database of views that can reach no other file.
func OpenDuckDB(ctx context.Context, room Room, views []View) (Session, error) {
	paths := make([]string, len(views))
	for i, v := range views {
		paths[i] = literal(v.Path)
	}
	s, err := openDuck(ctx, fmt.Sprintf(`SET memory_limit = '%dB'; SET temp_directory = %s; SET max_temp_directory_size = '%s';
		SET GLOBAL parquet_metadata_cache = true; SET allowed_paths = [%s]; SET allowed_directories = [%[2]s, %[5]s];
		SET enable_external_access = false; SET lock_configuration = true`, room.Memory, literal(room.Dir), maxSpill, strings.Join(paths, ", "), literal(room.Copies)))
	if err != nil {
		return nil, err
	}
	s.add(views)
	return s, nil
}

func execute(ctx context.Context, conn *sql.Conn, statement string) error {
	_, err := conn.ExecContext(ctx, statement)
	return withoutExcerpt(err)
}

func (s *duckSession) Close() error {
	return errors.Join(s.planner.Close(), s.conn.Close(), s.db.Close())
}

// A plan is a query and the shape of its result.
type plan struct {
	query string
	names []string
	types []duckType
}

type duckType struct {
	id           duckdb.Type
	kind         table.Kind
	width, scale uint8 // of a DECIMAL
}

func (t duckType) isSmallInteger() bool {
	return slices.Contains([]duckdb.Type{
		duckdb.TYPE_TINYINT, duckdb.TYPE_SMALLINT, duckdb.TYPE_INTEGER, duckdb.TYPE_UTINYINT, duckdb.TYPE_USMALLINT, duckdb.TYPE_UINTEGER,
	}, t.id)
}

var (
	overflow = regexp.MustCompile(`^(Out of Range|Conversion) Error`)
	// hidesErrors finds TRY(…), in which an overflow would pass for NULL.
	hidesErrors = regexp.MustCompile(`(?i)\btry\s*\(`)
)

// run checks a query and has do run what it means: a second time, on wider
// numbers, if they may have overflowed.
func (s *duckSession) run(ctx context.Context, query string, do func(plan) error) error {
	if err := s.check(ctx, query); err != nil {
		return err
	}
	for wide := hidesErrors.MatchString(query); ; wide = true {
		if err := s.provide(ctx, query, wide); err != nil {
			return err
		}
		p, err := s.plan(ctx, query)
		if err == nil {
			err = do(p)
		}
		if err == nil || wide || !overflow.MatchString(err.Error()) {
			return err
		}
	}
}

func (s *duckSession) plan(ctx context.Context, query string) (plan, error) {
	asked, err := s.shape(query)
	if err != nil {
		return asked, err
	}
	if query, err = s.withoutRounding(ctx, query); err != nil || query == asked.query {
		return asked, err
	}
	rewritten, err := s.shape(query)
	rewritten.names = asked.names
	return rewritten, err
}

func (s *duckSession) shape(query string) (p plan, err error) {
	p.query = query
	err = s.planner.Raw(func(conn any) error {
		// PrepareContext would run every statement but the last.
		prepared, err := conn.(*duckdb.Conn).Prepare(query)
		if err != nil {
			return err
		}
		defer prepared.Close()
		statement := prepared.(*duckdb.Stmt)
		if statement.NumInput() > 0 {
			return errors.New("parameters are not supported: write the values into the query")
		}
		n, err := statement.ColumnCount()
		for i := 0; i < n && err == nil; i++ {
			name, nameErr := statement.ColumnName(i)
			id, typeErr := statement.ColumnType(i)
			t := duckType{id: id, kind: duckKind(id)}
			if info, err := statement.ColumnTypeInfo(i); err == nil {
				if decimal, ok := info.Details().(*duckdb.DecimalDetails); ok {
					t.width, t.scale = decimal.Width, decimal.Scale
				} else if info.Alias() == "JSON" {
					t.kind = table.JSON
				}
			}
			p.names, p.types, err = append(p.names, name), append(p.types, t), errors.Join(nameErr, typeErr)
		}
		return err
	})
	return p, err
}

func duckKind(t duckdb.Type) table.Kind {
	switch t {
	case duckdb.TYPE_BOOLEAN:
		return table.Bool
	case duckdb.TYPE_TINYINT, duckdb.TYPE_SMALLINT, duckdb.TYPE_INTEGER, duckdb.TYPE_BIGINT, duckdb.TYPE_HUGEINT, duckdb.TYPE_BIGNUM,
		duckdb.TYPE_UTINYINT, duckdb.TYPE_USMALLINT, duckdb.TYPE_UINTEGER, duckdb.TYPE_UBIGINT, duckdb.TYPE_UHUGEINT:
		return table.Int
	case duckdb.TYPE_DECIMAL:
		return table.Decimal
	case duckdb.TYPE_FLOAT, duckdb.TYPE_DOUBLE:
		return table.Float
	case duckdb.TYPE_BLOB:
		return table.Blob
	case duckdb.TYPE_LIST, duckdb.TYPE_ARRAY, duckdb.TYPE_STRUCT, duckdb.TYPE_MAP, duckdb.TYPE_UNION:
		return table.JSON
	}
	return table.Text
}

// Query has DuckDB spell each value, which it does exactly for every type.
func (s *duckSession) Query(ctx context.Context, query string, limit int, sink table.Sink) error {
	return s.run(ctx, query, func(p plan) error { return s.spellRows(ctx, p, limit, sink) })
}

func (s *duckSession) probe(ctx context.Context, query string, limit int, sink table.Sink) error {
	if err := s.check(ctx, query); err != nil {
		return err
	}
	return s.spellRows(ctx, plan{query, []string{"value"}, []duckType{{kind: table.Text}}}, limit, sink)
}

func (s *duckSession) spellRows(ctx context.Context, p plan, limit int, sink table.Sink) error {
	names, kinds := p.names, make([]table.Kind, len(p.names))
	spelled := make([]string, len(names))
	for i, t := range p.types {
		kinds[i] = t.kind
		switch t.kind {
		case table.Blob:
			spelled[i] = fmt.Sprintf("#%d", i+1)
		case table.JSON:
			spelled[i] = fmt.Sprintf("to_json(#%d)::VARCHAR", i+1)
		default:
			spelled[i] = fmt.Sprintf("#%d::VARCHAR", i+1)
		}
	}
	outer := "SELECT " + strings.Join(spelled, ", ") + " FROM query(" + literal(p.query) + ")"
	if limit > 0 {
		outer += fmt.Sprint(" LIMIT ", limit) // the driver holds the whole result
	}
	rows, err := s.conn.QueryContext(ctx, outer)
	if err != nil {
		return withoutExcerpt(err)
	}
	sink.Begin(names, kinds)
	return drain(rows, len(names), sink, func(i int, v any) table.Cell {
		if b, ok := v.([]byte); ok {
			return table.Cell{Kind: kinds[i], Text: string(b)}
		}
		text := v.(string)
		if kinds[i] == table.Decimal && strings.HasPrefix(strings.TrimPrefix(text, "-"), ".") {
			text = strings.Replace(text, ".", "0.", 1)
		}
		return table.Cell{Kind: kinds[i], Text: text}
	})
}

// withoutExcerpt drops the SQL that DuckDB quotes, when that is not the caller's.
func withoutExcerpt(err error) error {
	if err == nil {
		return nil
	} else if message, _, found := strings.Cut(err.Error(), "\n\nLINE "); found {
		return errors.New(message)
	}
	return err
}

// drain sends rows to sink, and closes them. cell gets no NULL.
func drain(rows *sql.Rows, width int, sink table.Sink, cell func(column int, v any) table.Cell) error {
	defer rows.Close()
	values, pointers, cells := make([]any, width), make([]any, width), make([]table.Cell, width)
	for i := range values {
		pointers[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(pointers...); err != nil {
			return err
		}
		for i, v := range values {
			cells[i] = table.Cell{}
			if v != nil {
				cells[i] = cell(i, v)
			}
		}
		if err := sink.Row(cells); err != nil {
			return finished(err)
		}
	}
	return rows.Err()
}

// export writes the result of a query to a Parquet file.
func (s *duckSession) export(ctx context.Context, query, path string) error {
	return s.run(ctx, query, func(p plan) error { return s.copyRows(ctx, p, path) })
}

func (s *duckSession) copyRows(ctx context.Context, p plan, path string) (err error) {
	// Sums of integers have 128 bits, which DuckDB would write as doubles.
	for _, huge := range []string{"BIGINT", "DECIMAL(38,0)"} {
		columns, taken, narrowed := make([]string, len(p.names)), table.Names{}, false
		for i, t := range p.types {
			cast := ""
			switch {
			case t.id == duckdb.TYPE_HUGEINT, t.id == duckdb.TYPE_UHUGEINT:
				cast, narrowed = "::"+huge, true
			case t.isSmallInteger(): // NumPy would overflow without a word
				cast = "::BIGINT"
			case t.id == duckdb.TYPE_INTERVAL: // pandas would get Parquet's twelve bytes
				cast = "::VARCHAR"
			}
			columns[i] = fmt.Sprintf("#%d%s AS %s", i+1, cast, quoted(taken.Take(p.names[i])))
		}
		err = execute(ctx, s.conn, fmt.Sprintf("COPY (SELECT %s FROM query(%s)) TO %s (FORMAT parquet)",
			strings.Join(columns, ", "), literal(p.query), literal(path)))
		if err == nil || !narrowed || !strings.Contains(err.Error(), "INT128") {
			break
		}
	}
	return err
}
