// Package columnar writes tables as Parquet files.
package columnar

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/tools/data/internal/table"
)

const (
	// A batch of rows goes to the library at once.
	batchCells, batchBytes = 32 << 10, 4 << 20
	// A group of rows is held in memory, and is what one thread of a query reads.
	groupRows, groupBytes = 122_880, 64 << 20
)

// A Writer writes a table whose types are known beforehand. While it takes one
// batch of rows it encodes the one before, several columns at once.
type Writer struct {
	file    *os.File
	parquet *parquet.GenericWriter[any]
	columns []column

	batch, spare []table.Cell // row after row
	encoding     errgroup.Group
	batchBytes   int
	rows, bytes  int // of the group
}

type column struct {
	table.Field
	low, high int64 // of dates and times
}

// scratch is the memory in which a column of a batch is encoded.
type scratch struct {
	values []parquet.Value
	text   []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Create starts a file. The fields must differ in their names.
func Create(path string, fields []table.Field) (*Writer, error) {
	if len(fields) == 0 {
		return nil, errors.New("a table needs a column")
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	w := &Writer{file: file}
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

// Row adds a row. If a field cannot hold its cell whole, a later call fails.
func (w *Writer) Row(cells []table.Cell) error {
	const leastRows = 16
	w.batch = append(w.batch, cells...)
	for _, c := range cells {
		w.batchBytes += len(c.Text) + 1
	}
	if w.rows++; w.rows == groupRows || w.bytes+w.batchBytes > groupBytes {
		err := w.flush(true)
		w.rows, w.bytes = 0, 0
		return err
	} else if len(w.batch) >= max(batchCells, leastRows*len(cells)) || w.batchBytes > batchBytes {
		return w.flush(false)
	}
	return nil
}

// flush starts to encode the batch, once the one before is done.
func (w *Writer) flush(endsGroup bool) error {
	if err := w.encoding.Wait(); err != nil {
		return err
	}
	batch := w.batch
	w.batch, w.spare, w.bytes, w.batchBytes = w.spare[:0], batch, w.bytes+w.batchBytes, 0
	w.encoding.Go(func() error {
		var columns errgroup.Group
		var taken atomic.Int64
		for range runtime.GOMAXPROCS(0) {
			columns.Go(func() (err error) {
				for i := int(taken.Add(1)); err == nil && i <= len(w.columns); i = int(taken.Add(1)) {
					err = w.encode(batch, i-1)
				}
				return err
			})
		}
		if err := columns.Wait(); err != nil || !endsGroup {
			return err
		}
		return w.parquet.Flush()
	})
	return nil
}

func (w *Writer) encode(batch []table.Cell, i int) error {
	c, s := &w.columns[i], scratches.Get().(*scratch)
	defer scratches.Put(s)
	s.values, s.text = s.values[:0], s.text[:0]
	for at := i; at < len(batch); at += len(w.columns) {
		value, defined := parquet.Value{}, 0
		if cell := &batch[at]; cell.Kind != table.Null {
			var ok bool
			if value, ok = c.valueOf(cell.Text, s); !ok {
				return fmt.Errorf("%q in column %q is no %s", table.Clip(cell.Text, 60), c.Name, TypeName(c.Field))
			}
			defined = 1
		}
		s.values = append(s.values, value.Level(0, defined, i))
	}
	_, err := w.parquet.ColumnWriters()[i].WriteRowValues(s.values)
	return err
}

// Range spells the first and the last value in a column of dates or
// timestamps, as in "2024-01-01 to 2024-12-31". It is empty for any other.
// Call it after Close.
func (w *Writer) Range(field int) string {
	c := w.columns[field]
	if c.low > c.high || c.Kind == table.Time {
		return ""
	}
	return spellMoment(c.Kind, c.low) + " to " + spellMoment(c.Kind, c.high)
}

// Close finishes the file.
func (w *Writer) Close() error {
	return cmp.Or(w.flush(false), w.encoding.Wait(), w.parquet.Close(), w.file.Close())
}
