package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// A Describer describes and stacks Parquet files, with a DuckDB that it opens when first
// needed. It runs no SQL but its own, so it is not confined.
type Describer struct{ session *duckSession }

// Close frees what the Describer holds.
func (d *Describer) Close() {
	if d.session != nil {
		_ = d.session.Close() // it has nothing to save
	}
}

// unchecked is a session that runs a query as it is.
type unchecked struct{ *duckSession }

func (s unchecked) Query(ctx context.Context, query string, limit int, sink table.Sink) error {
	p, err := s.shape(query)
	if err != nil {
		return withoutExcerpt(err)
	}
	return s.spellRows(ctx, p, limit, sink)
}

// globs keeps DuckDB from taking a path for a pattern.
var globs = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

func readParquet(path string) string {
	return fmt.Sprintf("read_parquet(%s, hive_partitioning = false)", literal(globs.Replace(path)))
}

func (d *Describer) open(ctx context.Context) (err error) {
	if d.session == nil {
		d.session, err = openDuck(ctx, "SET enable_external_file_cache = false; SET max_expression_depth = 10000")
	}
	return err
}

// A Layer is one of the Parquet files that are to be stacked.
type Layer struct {
	Path, Label string
	Columns     []string // those to take
}

// Stack writes the rows of all layers to one file, matching columns by their
// names. A last column, of the given name, has the label of each row's layer.
func (d *Describer) Stack(ctx context.Context, layers []Layer, labelName, path string) error {
	if err := d.open(ctx); err != nil {
		return err
	}
	selects, labelName := make([]string, len(layers)), quoted(labelName)
	for i, l := range layers {
		selects[i] = "SELECT "
		for _, name := range l.Columns {
			selects[i] += quoted(name) + ", "
		}
		selects[i] += literal(l.Label) + " AS " + labelName + " FROM " + readParquet(l.Path)
	}
	return execute(ctx, d.session.conn, fmt.Sprintf("COPY (SELECT * EXCLUDE (%s), %[1]s FROM (%s)) TO %s (FORMAT parquet)",
		labelName, strings.Join(selects, " UNION ALL BY NAME "), literal(path)))
}

// IsEmpty reports whether a column of a Parquet file has nothing but NULL.
func (d *Describer) IsEmpty(ctx context.Context, path, column string) (bool, error) {
	if err := d.open(ctx); err != nil {
		return false, err
	}
	rows, err := texts(ctx, unchecked{d.session}, fmt.Sprintf("SELECT 1 FROM %s WHERE %s IS NOT NULL LIMIT 1", readParquet(path), quoted(column)))
	return rows == nil, err
}

// Describe returns the columns, size and samples of a Parquet file.
func (d *Describer) Describe(ctx context.Context, path string) (t table.Table, err error) {
	if err := d.open(ctx); err != nil {
		return t, err
	}
	s, file := unchecked{d.session}, readParquet(path)
	tables, err := readCatalog(ctx, s, "SELECT '', '', 0, 0, column_name, '', column_type, 0, '', '', '' FROM (DESCRIBE FROM "+file+")", Ref)
	if err != nil {
		return t, err
	}
	t = tables[0]
	t.Ref = file
	if err := detail(ctx, s, &t); err != nil {
		return t, err
	}
	for i := range t.Columns {
		t.Columns[i].Type = strings.Replace(t.Columns[i].Type, " WITH TIME ZONE", "TZ", 1)
	}
	return t, addRanges(ctx, s, &t)
}
