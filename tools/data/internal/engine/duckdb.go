package engine

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// A View gives a Parquet file a name.
type View struct {
	Name, Path string
	Aliases    []string // further names in lower case, which no listing shows
}

// Room is what a local engine may use.
type Room struct {
	Memory int64  // bytes
	Dir    string // for results, and for what does not fit in memory
}

const maxSpill = "20GB"

type duckSession struct {
	connector *duckdb.Connector
	db        *sql.DB
	conn      *sql.Conn
}

// openDuck opens a database in memory that loads no extension, and runs setup.
func openDuck(ctx context.Context, room Room, setup ...string) (*duckSession, error) {
	connector, err := duckdb.NewConnector("?autoinstall_known_extensions=false&autoload_known_extensions=false&allow_community_extensions=false", nil)
	if err != nil {
		return nil, err
	}
	s := &duckSession{connector: connector, db: sql.OpenDB(connector)}
	if s.conn, err = s.db.Conn(ctx); err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	if err := s.exec(ctx, append([]string{
		fmt.Sprintf("SET memory_limit = '%dB'", room.Memory),
		"SET temp_directory = " + literal(room.Dir),
		"SET max_temp_directory_size = " + literal(maxSpill),
		"SET TimeZone = 'UTC'",
	}, setup...)...); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *duckSession) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := s.conn.ExecContext(ctx, statement); err != nil {
			return withoutExcerpt(err)
		}
	}
	return nil
}

// OpenDuckDB opens a database of views that can reach no other file.
func OpenDuckDB(ctx context.Context, room Room, views []View) (Session, error) {
	var setup, paths []string
	aliases := map[string]string{}
	for _, v := range views {
		for _, alias := range v.Aliases {
			aliases[alias] = quoted(v.Name, `"`)
		}
		setup = append(setup, v.create())
		paths = append(paths, literal(v.Path))
	}
	s, err := openDuck(ctx, room, append(setup,
		"SET parquet_metadata_cache = true",
		"SET allowed_paths = ["+strings.Join(paths, ", ")+"]",
		"SET allowed_directories = ["+literal(room.Dir)+"]",
		"SET enable_external_access = false",
		"SET lock_configuration = true")...)
	if err != nil {
		return nil, err
	}
	duckdb.RegisterReplacementScan(s.connector, func(name string) (string, []any, error) {
		if view, ok := aliases[strings.ToLower(name)]; ok {
			return "query_table", []any{view}, nil
		}
		return "", nil, nil
	})
	return s, nil
}

// globs keeps DuckDB from taking a path for a pattern.
var globs = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

func (v View) create() string {
	return fmt.Sprintf("CREATE OR REPLACE VIEW %s AS FROM read_parquet(%s, hive_partitioning = false)", quoted(v.Name, `"`), literal(globs.Replace(v.Path)))
}

func (s *duckSession) Close() error { return errors.Join(s.conn.Close(), s.db.Close()) }

// A plan is a query and the shape of its result.
type plan struct {
	query string
	names []string
	types []duckdb.Type
	kinds []table.Kind
}

// plan checks a query and returns what to run for it.
func (s *duckSession) plan(ctx context.Context, query string) (plan, error) {
	if err := s.check(ctx, query); err != nil {
		return plan{}, err
	}
	asked, err := s.shape(query)
	if err != nil {
		return asked, err
	}
	if query, err = s.withTrueMedians(ctx, query); err != nil || query == asked.query {
		return asked, err
	}
	mended, err := s.shape(query)
	mended.names = asked.names
	return mended, err
}

func (s *duckSession) shape(query string) (p plan, err error) {
	p.query = query
	err = s.conn.Raw(func(conn any) error {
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
			t, typeErr := statement.ColumnType(i)
			p.names, p.types, p.kinds, err = append(p.names, name), append(p.types, t), append(p.kinds, duckKind(t)), errors.Join(nameErr, typeErr)
			if info, err := statement.ColumnTypeInfo(i); err == nil && info.Alias() == "JSON" {
				p.kinds[i] = table.JSON
			}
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
	p, err := s.plan(ctx, query)
	if err != nil {
		return err
	}
	names, kinds := p.names, p.kinds
	spelled := make([]string, len(names))
	for i, kind := range kinds {
		switch kind {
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
	if message, _, found := strings.Cut(err.Error(), "\n\nLINE "); found {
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
			if cells[i] = (table.Cell{}); v != nil {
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
	p, err := s.plan(ctx, query)
	if err != nil {
		return err
	}
	// Sums of integers have 128 bits, which DuckDB would write as doubles.
	for _, huge := range []string{"BIGINT", "DECIMAL(38,0)"} {
		columns, taken, narrowed := make([]string, len(p.names)), table.Names{}, false
		for i, t := range p.types {
			cast := ""
			switch t {
			case duckdb.TYPE_HUGEINT, duckdb.TYPE_UHUGEINT:
				cast, narrowed = "::"+huge, true
			case duckdb.TYPE_INTERVAL: // pandas would get Parquet's twelve bytes
				cast = "::VARCHAR"
			}
			columns[i] = fmt.Sprintf("#%d%s AS %s", i+1, cast, quoted(taken.Take(p.names[i]), `"`))
		}
		err = s.exec(ctx, fmt.Sprintf("COPY (SELECT %s FROM query(%s)) TO %s (FORMAT parquet)",
			strings.Join(columns, ", "), literal(p.query), literal(path)))
		if err == nil || !narrowed || !strings.Contains(err.Error(), "INT128") {
			break
		}
	}
	return err
}
