package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

const (
	conversionMemory = 2 << 30
	groupBytes       = 64 << 20
)

// A Converter writes and describes Parquet files, with a DuckDB that it opens
// when first needed. It runs no SQL but its own, so it is not confined.
type Converter struct {
	// Dir takes its temporary files.
	Dir string

	session *duckSession
}

func (c *Converter) exec(ctx context.Context, statement string) (err error) {
	if c.session == nil {
		// DuckDB makes this folder if it needs it, and removes it.
		room := Room{conversionMemory, filepath.Join(c.Dir, "reckon-spill-"+rand.Text())}
		if c.session, err = openDuck(ctx, room, "SET enable_external_file_cache = false"); err != nil {
			return err
		}
	}
	return c.session.exec(ctx, statement)
}

// Close frees what the Converter holds.
func (c *Converter) Close() {
	if c.session != nil {
		_ = c.session.Close() // it has nothing to save
	}
}

// Write writes the rows that fill gives to a Parquet file.
func (c *Converter) Write(ctx context.Context, path string, fill func(table.Sink) error) error {
	dir, err := os.MkdirTemp(filepath.Dir(path), "reckon-spool-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file, err := os.Create(filepath.Join(dir, "rows.csv"))
	if err != nil {
		return err
	}
	spool := table.NewSpool(file)
	if err := errors.Join(fill(spool), spool.Flush(), file.Close()); err != nil {
		return err
	}

	columns, names := []string{"lead: 'VARCHAR'"}, make([]string, len(spool.Names))
	for i, t := range spool.Types() {
		columns = append(columns, fmt.Sprintf("c%d: %s", i, literal(t)))
		names[i] = fmt.Sprintf("c%d AS %s", i, quoted(spool.Names[i], `"`))
	}
	line := max(spool.Longest+1, 1<<20)
	// A group of rows is held in memory, so wide rows need smaller ones.
	group := min(max(groupBytes/(spool.Bytes/max(spool.Rows, 1)+16*len(names)), 2048), 122_880)
	return c.exec(ctx, fmt.Sprintf(`COPY (SELECT %s FROM read_csv(%s, columns = {%s},
		auto_detect = false, header = false, delim = ',', quote = '"', escape = '"', new_line = '\n', allow_quoted_nulls = false,
		hive_partitioning = false, max_line_size = %d, buffer_size = %d)) TO %s (FORMAT parquet, ROW_GROUP_SIZE %d)`,
		strings.Join(names, ", "), literal(globs.Replace(file.Name())), strings.Join(columns, ", "), line, 4*line, literal(path), group))
}

// Describe returns the columns, size and samples of a Parquet file.
func (c *Converter) Describe(ctx context.Context, path string) (table.Table, error) {
	if err := c.exec(ctx, View{Name: "t", Path: path}.create()); err != nil {
		return table.Table{}, err
	}
	s := c.session
	tables, err := readCatalog(ctx, s, "SELECT 't', '', 0, 0, column_name, '', column_type, 0, '' FROM (DESCRIBE t)", `"`)
	if err != nil {
		return table.Table{}, err
	}
	t := tables[0]
	if err := detail(ctx, s, &t); err != nil {
		return t, err
	}
	// Questions about "last month" need to know where the data ends.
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
	rows, err := texts(ctx, s, "SELECT "+strings.Join(ranges, ", ")+" FROM t")
	for i := 0; err == nil && i < len(dated); i++ {
		dated[i].Samples = rows[0][i]
	}
	return t, err
}
