// Package columnar writes tables as Parquet files.
package columnar

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/reckon/reckon/tools/data/internal/table"
)

const (
	// A batch of rows goes to the library at once.
	batchCells, batchBytes = 16 << 10, 1 << 20
	// A group of rows is held in memory, and is what one thread of a query reads.
	groupRows, groupBytes = 122_880, 64 << 20
)

// A Writer writes a table whose types are known beforehand.
type Writer struct {
	file    *os.File
	parquet *parquet.GenericWriter[any]
	columns []column

	text              []byte // of the batch
	batched, batchMax int    // rows
	grouped, bytes    int    // rows and bytes of the group
}

type column struct {
	table.Field
	batch     []parquet.Value
	low, high int64 // of dates and times
}

// Create starts a file. The fields must differ in their names.
func Create(path string, fields []table.Field) (*Writer, error) {
	if len(fields) == 0 {
		return nil, errors.New("a table needs a column")
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	w := &Writer{file: file, batchMax: max(batchCells/len(fields), 16)}
	root := ordered{Group: parquet.Group{}}
	for _, f := range fields {
		root.Group[f.Name] = parquet.Optional(nodeOf(f))
		root.fields = append(root.fields, parquet.Group{f.Name: root.Group[f.Name]}.Fields()...)
		w.columns = append(w.columns, column{Field: f, low: math.MaxInt64, high: math.MinInt64})
	}
	w.parquet = parquet.NewGenericWriter[any](file, parquet.NewSchema("table", root), parquet.DictionaryMaxBytes(256<<10),
		parquet.PageBufferSize(min(256<<10, groupBytes/4/len(fields))), parquet.DataPageStatistics(false))
	return w, nil
}

// ordered is a group whose fields keep their order, where the library's sorts them.
type ordered struct {
	parquet.Group
	fields []parquet.Field
}

func (o ordered) Fields() []parquet.Field { return slices.Clone(o.fields) }

// Row adds a row. It fails for a cell that its field cannot hold whole.
func (w *Writer) Row(cells []table.Cell) error {
	for i, cell := range cells {
		c, value, defined := &w.columns[i], parquet.Value{}, 0
		if cell.Kind != table.Null {
			var ok bool
			if value, ok = w.valueOf(c, cell.Text); !ok {
				return fmt.Errorf("%q in column %q is no %s", table.Clip(cell.Text, 60), c.Name, TypeName(c.Field))
			}
			defined = 1
		}
		c.batch = append(c.batch, value.Level(0, defined, i))
		w.bytes += len(cell.Text) + 1
	}
	w.batched++
	if w.grouped++; w.grouped == groupRows || w.bytes > groupBytes {
		w.grouped, w.bytes = 0, 0
		return errors.Join(w.flush(), w.parquet.Flush())
	} else if w.batched == w.batchMax || len(w.text) > batchBytes {
		return w.flush()
	}
	return nil
}

func (w *Writer) flush() error {
	for i, to := range w.parquet.ColumnWriters() {
		c := &w.columns[i]
		if _, err := to.WriteRowValues(c.batch); err != nil {
			return err
		}
		c.batch = c.batch[:0]
	}
	w.text, w.batched = w.text[:0], 0
	return nil
}

// Range spells the first and the last value in a column of dates or
// timestamps, as in "2024-01-01 to 2024-12-31". It is empty for any other.
func (w *Writer) Range(field int) string {
	c := w.columns[field]
	if c.low > c.high || c.Kind == table.Time {
		return ""
	}
	return spellMoment(c.Kind, c.low) + " to " + spellMoment(c.Kind, c.high)
}

// Close finishes the file.
func (w *Writer) Close() error { return errors.Join(w.flush(), w.parquet.Close(), w.file.Close()) }
