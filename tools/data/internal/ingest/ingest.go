// Package ingest reads tables from CSV, xlsx and JSON files as people save them.
//
// A file is read twice. The first pass finds the header, sets aside titles,
// totals and footers, and weighs every value; the second writes each value in
// one spelling. Whatever was assumed or left out on the way becomes a note.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// ErrEmpty means that a file or a sheet holds nothing.
var ErrEmpty = errors.New("the file is empty")

// ErrTooLarge means that a file unpacks to more than its limit.
var ErrTooLarge = errors.New("the file unpacks to too much")

const maxColumns = 16384 // as in Excel

// A Table is a table in a file, of which every value has been weighed.
type Table struct {
	// Part names the sheet or the JSON member, in a file with several tables.
	Part  string
	Rows  int
	Notes []string

	grid    grid
	body    body
	columns []*column
}

// A grid is a table as its file has it.
type grid struct {
	// scan can be called again. Cells are Text where the file gives no type.
	scan scan
	// unit is what a row's number counts: "line", "row" or "record".
	unit string
	// delimiter is set for CSV, where rows can be too short.
	delimiter byte
	// names is set where the format names the columns. There is then no
	// layout to find, and text keeps its padding.
	names func() []string
}

func scanOf(rows []row) scan {
	return func(yield func(row) error) error {
		for _, r := range rows {
			if err := yield(r); err != nil {
				return err
			}
		}
		return nil
	}
}

type row struct {
	number int
	cells  []table.Cell // valid until the next row
}

func (r row) clone() row { return row{r.number, slices.Clone(r.cells)} }

func (r row) cell(i int) table.Cell {
	if i < len(r.cells) {
		return r.cells[i]
	}
	return table.Cell{}
}

func (r row) text(i int) string { return r.cell(i).Text }

// filled counts the cells that hold something.
func (r row) filled() (n int) {
	for _, c := range r.cells {
		if c.Text != "" {
			n++
		}
	}
	return n
}

// extent is the width of the row without its trailing empty cells.
func (r row) extent() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1].Text == "" {
		n--
	}
	return n
}

// first returns the index of the first filled cell, or -1.
func (r row) first() int {
	return slices.IndexFunc(r.cells, func(c table.Cell) bool { return c.Text != "" })
}

// String quotes the row for a note.
func (r row) String() string {
	var parts []string
	for _, c := range r.cells {
		if c.Text != "" {
			parts = append(parts, c.Text)
		}
	}
	return fmt.Sprintf("%q", table.Clip(strings.Join(parts, " | "), 80))
}

// A tally counts things of one sort and remembers the first.
type tally struct {
	n      int
	number int // of the first one's row
	text   string
}

func (t *tally) add(number int, text string) {
	if t.n == 0 {
		t.number, t.text = number, strings.Clone(table.Clip(text, 60))
	}
	t.n++
}

func (t *tally) merge(other tally) {
	if other.n > 0 && (t.n == 0 || other.number < t.number) {
		t.number, t.text = other.number, other.text
	}
	t.n += other.n
}

// where says where the first one is, as in `"n/a" in line 7`.
func (t tally) where(unit string) string {
	at := fmt.Sprintf("%s %d", unit, t.number)
	if t.text != "" {
		at = fmt.Sprintf("%q in %s", t.text, at)
	}
	if t.n > 1 {
		return "first " + at
	}
	return at
}

func (t *Table) notef(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

// noteTally notes a tally that is not zero. The format takes how many and where.
func (t *Table) noteTally(n tally, noun, format string) {
	if n.n > 0 {
		t.notef(format, table.Count(n.n, noun), n.where(t.grid.unit))
	}
}

// analyze makes the first pass over a grid.
func analyze(ctx context.Context, g grid) (*Table, error) {
	g.scan = prefetch(ctx, g.scan)
	t := &Table{grid: g}
	if g.names != nil {
		if err := g.scan(func(r row) error { t.weigh(r); return nil }); err != nil {
			return nil, err
		}
		t.body.names = g.names()
	} else if err := t.weighBody(); err != nil {
		return nil, err
	}
	t.nameColumns()
	t.typeColumns()
	return t, nil
}

// weigh counts a row of data.
func (t *Table) weigh(r row) {
	t.grow(len(r.cells))
	for i, c := range r.cells {
		t.columns[i].weigh(c, r.number)
	}
	t.Rows++
}

func (t *Table) grow(width int) {
	for len(t.columns) < width {
		t.columns = append(t.columns, &column{index: len(t.columns)})
	}
}

// nameColumns drops the columns that have neither a name nor a value, and
// gives each of the rest a name of its own.
func (t *Table) nameColumns() {
	t.grow(len(t.body.names))
	for i, name := range t.body.names {
		t.columns[i].name = strings.Join(strings.Fields(plainText(name)), " ")
	}
	t.columns = slices.DeleteFunc(t.columns, func(c *column) bool { return c.name == "" && c.filled == 0 })
	taken := table.Names{}
	var repeats []*column
	for _, c := range t.columns {
		if c.name == "" || taken.Has(c.name) {
			repeats = append(repeats, c)
		} else {
			taken.Take(c.name)
		}
	}
	var renamed []string
	for _, c := range repeats {
		if c.name == "" {
			c.name = taken.Take(fmt.Sprintf("column_%d", c.index+1))
			continue
		}
		c.name = taken.Take(c.name)
		renamed = append(renamed, c.name)
	}
	if renamed != nil {
		t.notef("Columns with the same name were numbered: %s.", list(renamed))
	}
}

// Fields returns the columns that [Table.Write] gives.
func (t *Table) Fields() (fields []table.Field) {
	for _, c := range t.columns {
		if fields = append(fields, table.Field{Name: c.name, Kind: c.kind, Digits: c.digits, Places: c.places}); c.rest != "" {
			fields = append(fields, table.Field{Name: c.rest, Kind: table.Text})
		}
	}
	return fields
}

// Write makes the second pass, which gives each row to yield in a slice that it reuses.
func (t *Table) Write(yield func([]table.Cell) error) error {
	rows, out := 0, []table.Cell(nil)
	err := t.grid.scan(func(r row) error {
		if t.grid.names == nil && !t.body.holds(r) {
			return nil
		}
		out = out[:0]
		for _, c := range t.columns {
			value, rest := c.convert(r.cell(c.index))
			if out = append(out, value); c.rest != "" {
				out = append(out, rest)
			}
		}
		rows++
		return yield(out)
	})
	if err == nil && rows != t.Rows {
		return errors.New("the file changed while it was read")
	}
	return err
}

// list quotes names for a note, and counts those that would make it long.
func list(names []string) string {
	const most = 8
	quoted := make([]string, min(len(names), most))
	for i := range quoted {
		quoted[i] = fmt.Sprintf("%q", table.Clip(names[i], 60))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-most)
	}
	return strings.Join(quoted, ", ")
}
