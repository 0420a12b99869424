package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// A Describer describes Parquet files, with a DuckDB that it opens when first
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

// Describe returns the columns, size and samples of a Parquet file.
func (d *Describer) Describe(ctx context.Context, path string) (t table.Table, err error) {
	if d.session == nil {
		if d.session, err = openDuck(ctx, "SET enable_external_file_cache = false"); err != nil {
			return t, err
		}
	}
	s, file := unchecked{d.session}, fmt.Sprintf("read_parquet(%s, hive_partitioning = false)", literal(globs.Replace(path)))
	tables, err := readCatalog(ctx, s, "SELECT '', '', 0, 0, column_name, '', column_type, 0, '' FROM (DESCRIBE FROM "+file+")", `"`)
	if err != nil {
		return t, err
	}
	t = tables[0]
	t.Ref = file
	if err := detail(ctx, s, &t); err != nil {
		return t, err
	}
	var ranges []string
	var dated []*table.Column
	for i := range t.Columns {
		column := &t.Columns[i]
		column.Type = strings.Replace(column.Type, " WITH TIME ZONE", "TZ", 1)
		if i < table.ListedColumns && (column.Type == "DATE" || strings.HasPrefix(column.Type, "TIMESTAMP")) {
			ranges, dated = append(ranges, fmt.Sprintf("min(%s)::VARCHAR || ' to ' || max(%[1]s)::VARCHAR", column.Ref)), append(dated, column)
		}
	}
	if dated == nil {
		return t, nil
	}
	rows, err := texts(ctx, s, "SELECT "+strings.Join(ranges, ", ")+" FROM "+file)
	for i := 0; err == nil && i < len(dated); i++ {
		dated[i].Samples = rows[0][i]
	}
	return t, err
}
