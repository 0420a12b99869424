package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// conversionMemory is ample for a stream of rows, however long.
const conversionMemory = 1 << 30

// WriteParquet writes the rows that fill gives to a Parquet file.
func WriteParquet(ctx context.Context, path string, fill func(table.Sink) error) error {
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
	s, err := openDuck(ctx, Room{conversionMemory, dir}, fmt.Sprintf(`COPY (SELECT %s FROM read_csv(%s, columns = {%s},
		auto_detect = false, header = false, delim = ',', quote = '"', escape = '"', new_line = '\n', allow_quoted_nulls = false,
		hive_partitioning = false, max_line_size = %d, buffer_size = %d)) TO %s (FORMAT parquet)`,
		strings.Join(names, ", "), literal(globs.Replace(file.Name())), strings.Join(columns, ", "), line, 4*line, literal(path)))
	if err != nil {
		return withoutExcerpt(err)
	}
	return s.Close()
}

// DescribeParquet returns the columns, size and samples of a Parquet file.
func DescribeParquet(ctx context.Context, path string) (table.Table, error) {
	s, err := openDuck(ctx, Room{Memory: conversionMemory}, View{Name: "t", Path: path}.create())
	if err != nil {
		return table.Table{}, withoutExcerpt(err)
	}
	defer s.Close()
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
		c := &t.Columns[i]
		if c.Type = strings.Replace(c.Type, " WITH TIME ZONE", "TZ", 1); c.Type == "DATE" || strings.HasPrefix(c.Type, "TIMESTAMP") {
			ranges, dated = append(ranges, fmt.Sprintf("min(%s)::VARCHAR || ' to ' || max(%[1]s)::VARCHAR", c.Ref)), append(dated, c)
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
