package ingest

import (
	"slices"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

const (
	// searchRows is how far from an end of a table its titles, details and totals are sought.
	searchRows = 40
	// headRows is how many of a table's first rows say what it is like.
	headRows = 200
	// An outline has a file's first headCells, and up to maxOutlineCells in all.
	headCells, maxOutlineCells = 60_000, 400_000
)

// An outline is as much of a long CSV file as its layout depends on: the start,
// the end, and the rows around each place where another table may begin. Each
// run of rows in between becomes one line, with a value from each of its columns.
// So the layout is found in one way for all grids, in memory that does not grow.
type outline struct {
	lines []*line
	cells int

	gap       int
	hadDigits bool // the last row had a value that starts with a digit
	keepUntil int  // the count of rows up to which they are kept
	// recent are the last rows, which wait until it is known what comes after them.
	recent [searchRows]line
	count  int // of the rows that have entered recent
	run    *line
	open   int // how many cells of run are still empty
}

// add takes the next row. It gives each row past the start of the file to pass,
// with the number of empty ones above it, once searchRows more have followed.
func (o *outline) add(r row, pass func(r row, gap int) error) (err error) {
	if r.width() == 0 {
		o.gap++
		return nil
	}
	gap := o.gap
	if o.gap = 0; o.count == 0 && (o.cells < headCells || len(o.lines) < headRows) {
		o.lines, o.cells = append(o.lines, newLine(row{r.number, slices.Clone(r.cells)}, gap)), o.cells+len(r.cells)
		return nil
	}
	hasDigits := slices.ContainsFunc(r.cells, func(c table.Cell) bool { return c.Text != "" && c.Text[0]-'0' <= 9 })
	if (gap > 0 || o.hadDigits && !hasDigits) && o.cells < maxOutlineCells {
		o.keepUntil = o.count + searchRows
	}
	slot := &o.recent[o.count%searchRows]
	if o.count >= searchRows {
		err = pass(slot.row, slot.gap)
		if o.count-searchRows < o.keepUntil {
			o.keep(slot)
		} else {
			o.elide(slot)
		}
	}
	slot.number, slot.gap, slot.cells = r.number, gap, append(slot.cells[:0], r.cells...)
	o.count, o.hadDigits = o.count+1, hasDigits
	return err
}

// waiting returns the rows that have not been passed on.
func (o *outline) waiting() (rows []*line) {
	for i := max(0, o.count-searchRows); i < o.count; i++ {
		rows = append(rows, &o.recent[i%searchRows])
	}
	return rows
}

// end adds the last rows of the file to the lines.
func (o *outline) end() {
	for _, l := range o.waiting() {
		o.keep(l)
	}
}

func (o *outline) keep(l *line) {
	if o.run != nil {
		run := newLine(o.run.row, 0)
		run.last = o.run.last
		o.lines, o.run = append(o.lines, run), nil
	}
	cells := slices.Clone(l.cells)
	for i := range cells {
		cells[i].Text = strings.Clone(cells[i].Text) // lest it keep a block of the file in memory
	}
	o.lines, o.cells = append(o.lines, newLine(row{l.number, cells}, l.gap)), o.cells+len(cells)
}

func (o *outline) elide(l *line) {
	if o.run == nil {
		o.run, o.open = &line{row: row{number: l.number}}, 0
	}
	o.run.last = l.number
	if more := len(l.cells) - len(o.run.cells); more > 0 {
		o.run.cells, o.open = append(o.run.cells, make([]table.Cell, more)...), o.open+more
	}
	for i := 0; o.open > 0 && i < len(l.cells); i++ {
		if c := l.cells[i]; c.Text != "" && o.run.cells[i].Text == "" {
			o.run.cells[i], o.open = table.Cell{Kind: c.Kind, Text: strings.Clone(c.Text)}, o.open-1
		}
	}
}

// scanOf gives lines as rows, with the empty ones between them.
func scanOf(lines []*line) scan {
	return func(yield func(row) error) error {
		for _, l := range lines {
			if err := yieldAfterGap(yield, l.row, l.gap); err != nil {
				return err
			}
		}
		return nil
	}
}

func yieldAfterGap(yield func(row) error, r row, gap int) error {
	for ; gap > 0; gap-- {
		if err := yield(row{number: r.number - gap}); err != nil {
			return err
		}
	}
	return yield(r)
}
