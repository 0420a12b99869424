// Package columnar writes tables as Parquet files.
//
// The schema, the headers and the run-length coding come from
// parquet-go. Its writer is not used, since it takes an optional value only as a
// parquet.Value, one for each NULL too, which costs more than reading the file.
package columnar

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// A group of rows is held in memory, and is what one thread of a query reads.
const groupRows, groupBytes = 122_880, 64 << 20

const magic = "PAR1"

// A Writer writes a table whose types are known beforehand. Give it rows with
// [Writer.Row], or fill each [Column] and then call [Writer.EndRows].
type Writer struct {
	file    *os.File
	out     *bufio.Writer // keeps its first error for Flush
	offset  int64
	columns []*Column
	rows    int // of the group
	footer  format.FileMetaData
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
	w := &Writer{file: file, out: bufio.NewWriterSize(file, 64<<10)}
	w.footer.Version, w.footer.CreatedBy = 1, "reckon"
	w.footer.Schema = append(w.footer.Schema, format.SchemaElement{Name: "table", NumChildren: thrift.New(int32(len(fields)))})
	for _, f := range fields {
		w.columns = append(w.columns, newColumn(f))
		w.footer.Schema = append(w.footer.Schema, elementOf(f))
		w.footer.ColumnOrders = append(w.footer.ColumnOrders, *typeOf(f).ColumnOrder())
	}
	w.write([]byte(magic))
	return w, nil
}

func (w *Writer) write(b []byte) {
	n, _ := w.out.Write(b)
	w.offset += int64(n)
}

// Column returns the column of a field. Different columns may be filled at once.
func (w *Writer) Column(field int) *Column { return w.columns[field] }

// Row adds a row, and fails if a field cannot hold its cell whole.
func (w *Writer) Row(cells []table.Cell) error {
	for i, cell := range cells {
		if c := w.columns[i]; cell.Kind == table.Null {
			c.Nulls(1)
		} else if !c.Parse(cell.Text) {
			return fmt.Errorf("%q in column %q is no %s", table.Clip(cell.Text, 60), c.field.Name, TypeName(c.field))
		}
	}
	return w.EndRows(1)
}

// EndRows says that every column has been given n more values.
func (w *Writer) EndRows(n int) error {
	bytes := 0
	for _, c := range w.columns {
		bytes += c.size()
	}
	w.rows += n
	if w.rows < groupRows && bytes < groupBytes {
		return nil
	}
	return w.endGroup()
}

func (w *Writer) endGroup() error {
	if w.rows == 0 {
		return nil
	}
	var encoding errgroup.Group
	encoding.SetLimit(runtime.GOMAXPROCS(0))
	chunks := make([]format.ColumnMetaData, len(w.columns))
	for i, c := range w.columns {
		encoding.Go(func() (err error) {
			chunks[i], err = c.encode(w.rows)
			return err
		})
	}
	if err := encoding.Wait(); err != nil {
		return err
	}
	group := format.RowGroup{NumRows: int64(w.rows), FileOffset: w.offset}
	for i, chunk := range chunks {
		if chunk.DataPageOffset > 0 {
			chunk.DictionaryPageOffset = w.offset
		}
		chunk.DataPageOffset += w.offset
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: chunk})
		group.TotalByteSize += chunk.TotalUncompressedSize
		group.TotalCompressedSize += chunk.TotalCompressedSize
		w.write(w.columns[i].pages)
	}
	w.footer.RowGroups, w.footer.NumRows, w.rows = append(w.footer.RowGroups, group), w.footer.NumRows+group.NumRows, 0
	return w.out.Flush()
}

// Close finishes the file.
func (w *Writer) Close() error {
	groupErr := w.endGroup()
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &w.footer)
	w.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	return cmp.Or(groupErr, err, w.out.Flush(), w.file.Close())
}
