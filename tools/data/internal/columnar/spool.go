package columnar

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// Write writes the rows that fill gives, with types that hold every cell. To
// find those it first keeps the rows in a temporary file beside path.
func Write(ctx context.Context, path string, fill func(table.Sink) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), "reckon-spool-")
	if err != nil {
		return err
	}
	defer file.Close()
	_ = os.Remove(file.Name()) // at once, so that nothing is left if the process is killed
	s := &spool{w: bufio.NewWriterSize(file, 1<<18)}
	if err := errors.Join(fill(s), s.w.Flush()); err != nil {
		return err
	}
	fields := make([]table.Field, len(s.columns))
	for i, c := range s.columns {
		fields[i] = c.field()
	}
	w, err := Create(path, fields)
	if err != nil {
		return err
	}
	return cmp.Or(s.replay(ctx, bufio.NewReaderSize(io.NewSectionReader(file, 0, 1<<62), 1<<18), w), w.Close())
}

// A spool is a [table.Sink] that keeps each cell as its kind, length and text.
type spool struct {
	w       *bufio.Writer
	rows    int
	columns []spooled
}

type spooled struct {
	name          string
	expected      table.Kind
	seen          uint16 // a bit for each Kind
	whole, places int    // the most digits before and after the point
	wide          bool   // has an integer beyond 64 bits
}

func (s *spool) Begin(names []string, kinds []table.Kind) {
	taken := table.Names{}
	for i, name := range names {
		s.columns = append(s.columns, spooled{name: taken.Take(cmp.Or(name, fmt.Sprint("column_", i+1))), expected: kinds[i]})
	}
}

func (s *spool) Row(cells []table.Cell) error {
	b := s.w.AvailableBuffer()
	for i, c := range cells {
		s.columns[i].measure(c)
		b = append(binary.AppendUvarint(append(b, byte(c.Kind)), uint64(len(c.Text))), c.Text...)
	}
	s.rows++
	_, err := s.w.Write(b)
	return err
}

func (s *spool) replay(ctx context.Context, r *bufio.Reader, w *Writer) error {
	cells, text := make([]table.Cell, len(s.columns)), []byte(nil)
	for range s.rows {
		for i := range cells {
			kind, _ := r.ReadByte() // the next read fails too
			size, err := binary.ReadUvarint(r)
			text = slices.Grow(text[:0], int(size))[:size]
			if err == nil {
				_, err = io.ReadFull(r, text)
			}
			if err != nil {
				return err
			}
			cells[i] = table.Cell{Kind: table.Kind(kind), Text: string(text)}
			if cells[i].Kind == table.Blob && w.columns[i].field.Kind != table.Blob {
				cells[i].Text = fmt.Sprintf(`\x%x`, text) // binary among text
			}
		}
		if err := cmp.Or(w.Row(cells), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (c *spooled) measure(cell table.Cell) {
	switch cell.Kind {
	case table.Null:
		return
	case table.Int, table.Decimal:
		whole, fraction, _ := strings.Cut(strings.TrimPrefix(cell.Text, "-"), ".")
		c.whole, c.places = max(c.whole, len(whole)), max(c.places, len(fraction))
		if len(whole) > digits64 {
			_, err := strconv.ParseInt(cell.Text, 10, 64)
			c.wide = c.wide || err != nil
		}
	case table.Date, table.Time, table.Timestamp, table.Instant:
		if _, ok := parseMoment(cell.Kind, cell.Text); !ok {
			cell.Kind = table.Text // such as infinity, 0000-00-00 or a date BC
		}
	}
	c.seen |= 1 << cell.Kind
}

// field never has a type of 32 bits, in which NumPy would overflow without a word.
func (c spooled) field() table.Field {
	const exact, doubleDigits = 1<<table.Int | 1<<table.Decimal, 15
	f := table.Field{Name: c.name, Kind: table.Text, Digits: max(digits64, c.whole+c.places), Places: c.places}
	switch seen := cmp.Or(c.seen, 1<<c.expected); {
	case seen == 1<<table.Int && !c.wide:
		f.Kind = table.Int
	case seen&^exact == 0 && f.Digits <= table.MaxDigits:
		f.Kind = table.Decimal
	case seen&^(exact|1<<table.Float) == 0 && c.whole <= doubleDigits:
		f.Kind = table.Float
	case seen&exact == 0 && bits.OnesCount16(seen) == 1:
		f.Kind = table.Kind(bits.TrailingZeros16(seen))
	}
	return f
}
