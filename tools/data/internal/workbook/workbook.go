// Package workbook reads the cells of spreadsheets: xlsx, xls and ods files, and
// the HTML and XML that programs save under the name .xls.
//
// It gives what each cell holds and what the file says about it, and leaves it
// to the caller to find tables. The readers are our own since that takes a
// cell's type, raised marks, comments and declared ranges, and must fail on a
// damaged sheet: excelize's row reader does not, and reads only xlsx. The Go
// readers of xls that we tried lose the results of formulas.
package workbook

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// Errors of [Read].
var (
	ErrTooLarge    = errors.New("the file unpacks to too much")
	ErrNotWorkbook = errors.New("this is not a workbook")
)

// Limits of a sheet. The first two are Excel's.
const (
	MaxColumns = 16384
	maxRows    = 1 << 20
	maxCells   = 50_000_000
)

// A Sheet is a worksheet in memory.
type Sheet struct {
	Name   string
	Hidden bool
	// Rows hold numbers as Float cells, and all else as Text: dates and times in
	// ISO 8601, and a raised mark as in 42³ or 42[a].
	Rows       [][]table.Cell
	HiddenRows map[int]bool
	Comments   map[Position]string
	Merged     []Range
	Tables     []Table

	Formulas   int
	Uncomputed Count // formulas without a result
	Zeros      Count // formulas whose result is 0
	Durations  Count // which are numbers of days

	book  *book
	cells int
}

// A Position counts rows and columns from 0.
type Position struct{ Row, Column int }

// String spells the position as in B7.
func (p Position) String() string {
	b := make([]byte, 0, 16)
	for n := p.Column + 1; n > 0; n = (n - 1) / 26 {
		b = append(b, byte('A'+(n-1)%26))
	}
	slices.Reverse(b)
	return string(strconv.AppendInt(b, int64(p.Row+1), 10))
}

// A Range is a rectangle of cells, with both of its corners.
type Range struct{ From, To Position }

// A Table is a range that the workbook declares to be one.
type Table struct {
	Range
	Name           string
	Header, Totals bool // it has such a first or last row
}

// A Count is a number of cells, and the place of the first.
type Count struct {
	N     int
	First Position
}

func (c *Count) add(at Position) {
	c.N++
	if c.N == 1 {
		c.First = at
	}
}

// A book is what the sheets of a file share while it is read.
type book struct {
	ctx    context.Context
	sheets []*Sheet
	in1904 bool
	// The bytes that may still be unpacked, and that cells may still take up.
	unpack, memory int64
}

func newBook(ctx context.Context, limit int64) *book {
	return &book{ctx: ctx, unpack: limit, memory: limit}
}

func (b *book) addSheet(name string) *Sheet {
	s := &Sheet{Name: name, HiddenRows: map[int]bool{}, Comments: map[Position]string{}, book: b}
	b.sheets = append(b.sheets, s)
	return s
}

// Read reads an xlsx, xls or ods file, whatever its name. It fails with
// [ErrTooLarge] if that takes more than limit bytes.
func Read(ctx context.Context, path string, limit int64) ([]*Sheet, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, 4))
	if err != nil {
		return nil, err
	}
	b := newBook(ctx, limit)
	switch string(start) {
	case "PK\x03\x04":
		err = b.readZip(path)
	case "\xd0\xcf\x11\xe0":
		err = b.readXLS(file)
	case "\x09\x00\x04\x00", "\x09\x02\x06\x00", "\x09\x04\x06\x00":
		err = errBefore97
	default:
		err = ErrNotWorkbook
	}
	return b.sheets, err
}

func (b *book) readZip(path string) error {
	files, err := zip.OpenReader(path)
	if err != nil {
		return damaged(err)
	}
	defer files.Close()
	a := archive{book: b, files: files.File}
	switch {
	case a.find("xl/workbook.bin") != nil:
		return errors.New("xlsb workbooks cannot be read: save it as xlsx")
	case a.find("content.xml") != nil:
		return damaged(a.decode("content.xml", b.readODS))
	}
	return (&xlsx{archive: a}).read()
}

func damaged(err error) error {
	_, large := errors.AsType[sizeError](err)
	stopped := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	if err == nil || large || errors.Is(err, ErrTooLarge) || stopped {
		return err
	}
	return fmt.Errorf("the workbook is damaged: %w", err)
}

// A sizeError says that a sheet is past a limit.
type sizeError string

func (e sizeError) Error() string { return string(e) }

// Set puts a cell in its place, unless it is empty. It fails past a limit.
func (s *Sheet) Set(at Position, cell table.Cell) error {
	const cellSize = 24
	if cell.Text == "" {
		return nil
	}
	if at.Row < 0 || at.Column < 0 || at.Row >= maxRows || at.Column >= MaxColumns {
		return fmt.Errorf("a cell is outside the sheet, in row %d and column %d", at.Row+1, at.Column+1)
	}
	if more := at.Row + 1 - len(s.Rows); more > 0 {
		s.Rows, s.book.memory = append(s.Rows, make([][]table.Cell, more)...), s.book.memory-cellSize*int64(more)
		if err := s.book.ctx.Err(); err != nil {
			return err
		}
	}
	if more := at.Column + 1 - len(s.Rows[at.Row]); more > 0 {
		if s.Rows[at.Row] == nil && at.Row > 0 { // it is likely to be as wide as the row above
			s.Rows[at.Row] = make([]table.Cell, 0, len(s.Rows[at.Row-1]))
		}
		s.Rows[at.Row], s.book.memory = append(s.Rows[at.Row], make([]table.Cell, more)...), s.book.memory-cellSize*int64(more)
		s.cells += more
	}
	s.Rows[at.Row][at.Column] = cell
	if s.cells > maxCells {
		return sizeError(fmt.Sprintf("a sheet has more than %s: save it as CSV", spell.Count(maxCells, "cell")))
	} else if s.book.memory < 0 {
		return ErrTooLarge
	}
	return nil
}

// span records that a cell covers so many rows and columns.
func (s *Sheet) span(at Position, rows, columns int) {
	if rows > 1 || columns > 1 {
		s.Merged = append(s.Merged, Range{at, Position{at.Row + rows - 1, at.Column + columns - 1}})
	}
}

// formula counts a formula with the result that the file has for it.
func (s *Sheet) formula(at Position, result string, computed bool) {
	s.Formulas++
	if !computed {
		s.Uncomputed.add(at)
	} else if result == "0" {
		s.Zeros.add(at)
	}
}

// parsePosition reads B7 or $B$7. A part that is missing is -1.
func parsePosition(reference string) (p Position) {
	reference = strings.TrimPrefix(reference, "$")
	for n := 0; reference != "" && reference[0] >= 'A'; n, reference = n+1, reference[1:] {
		if n < 4 {
			p.Column = p.Column*26 + int(reference[0]&^' '-'A') + 1
		}
	}
	p.Row, _ = strconv.Atoi(strings.TrimPrefix(reference, "$"))
	return Position{p.Row - 1, p.Column - 1}
}

func parseRange(reference string) (r Range, ok bool) {
	from, to, _ := strings.Cut(reference, ":")
	r = Range{parsePosition(from), parsePosition(to)}
	return r, r.valid()
}

// valid reports whether the range has its corners in order, and within a sheet.
func (r Range) valid() bool {
	return 0 <= r.From.Row && r.From.Row <= r.To.Row && r.To.Row < maxRows &&
		0 <= r.From.Column && r.From.Column <= r.To.Column && r.To.Column < MaxColumns
}

// atLeastOne reads a count of rows or columns, which is 1 if it is missing.
func atLeastOne(s string) int {
	n, _ := strconv.Atoi(s)
	return min(max(n, 1), 2*maxRows)
}
