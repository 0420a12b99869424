package layout

import (
	"slices"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
)

const (
	// searchRows is how far from an end of a table its titles and details are sought.
	searchRows = 40
	// headRows is how many of a table's first rows say what it is like.
	headRows = 200
	// An outline has a file's first headCells, and up to maxOutlineCells in all.
	headCells, maxOutlineCells = 60_000, 400_000
)

// An Outline is as much of a long CSV file as its layout depends on: the start,
// the end, and the rows around each place where another table may begin. Each
// run of rows in between becomes one line, with a value from each of its columns.
// So the layout is found in one way for all grids, in memory that does not grow.
type Outline struct {
	Lines []*Line
	cells int

	gap       int
	hadDigits bool // the last row had a value that starts with a digit
	keepUntil int  // the count of rows up to which they are kept
	// recent are the last rows, which wait until it is known what comes after them.
	recent [searchRows]Line
	count  int // of the rows that have entered recent
	run    *Line
	open   int // how many cells of run are still empty
}

// Add takes the next row. It gives each row past the start of the file to pass,
// with the number of empty ones above it, once searchRows more have followed.
func (o *Outline) Add(r Row, pass func(r Row, gap int) error) (err error) {
	if r.Width() == 0 {
		o.gap++
		return nil
	}
	gap := o.gap
	o.gap = 0
	if o.count == 0 && (o.cells < headCells || len(o.Lines) < headRows) {
		o.Lines, o.cells = append(o.Lines, NewLine(r.Clone(), gap)), o.cells+len(r.Cells)
		return nil
	}
	hasDigits := slices.ContainsFunc(r.Cells, func(c table.Cell) bool { return c.Text != "" && literal.IsDigitByte(c.Text[0]) })
	if (gap > 0 || o.hadDigits && !hasDigits) && o.cells < maxOutlineCells {
		o.keepUntil = o.count + searchRows
	}
	slot := &o.recent[o.count%searchRows]
	if o.count >= searchRows {
		err = pass(slot.Row, slot.Gap)
		if o.count-searchRows < o.keepUntil {
			o.keep(slot)
		} else {
			o.elide(slot)
		}
	}
	slot.Number, slot.Gap, slot.Cells = r.Number, gap, append(slot.Cells[:0], r.Cells...)
	o.count, o.hadDigits = o.count+1, hasDigits
	return err
}

// Waiting returns the rows that have not been passed on.
func (o *Outline) Waiting() (rows []*Line) {
	for i := max(0, o.count-searchRows); i < o.count; i++ {
		rows = append(rows, &o.recent[i%searchRows])
	}
	return rows
}

// End adds the last rows of the file to the lines.
func (o *Outline) End() {
	for _, l := range o.Waiting() {
		o.keep(l)
	}
}

func (o *Outline) keep(l *Line) {
	if o.run != nil {
		run := NewLine(o.run.Row, 0)
		run.Last = o.run.Last
		o.Lines, o.run = append(o.Lines, run), nil
	}
	cells := slices.Clone(l.Cells)
	for i := range cells {
		cells[i].Text = strings.Clone(cells[i].Text) // lest it keep a block of the file in memory
	}
	o.Lines, o.cells = append(o.Lines, NewLine(Row{l.Number, cells}, l.Gap)), o.cells+len(cells)
}

func (o *Outline) elide(l *Line) {
	if o.run == nil {
		o.run, o.open = &Line{Row: Row{Number: l.Number}}, 0
	}
	o.run.Last = l.Number
	if more := len(l.Cells) - len(o.run.Cells); more > 0 {
		o.run.Cells, o.open = append(o.run.Cells, make([]table.Cell, more)...), o.open+more
	}
	for i := 0; o.open > 0 && i < len(l.Cells); i++ {
		if c := l.Cells[i]; c.Text != "" && o.run.Cells[i].Text == "" {
			o.run.Cells[i], o.open = table.Cell{Kind: c.Kind, Text: strings.Clone(c.Text)}, o.open-1
		}
	}
}

// ScanOf gives lines as rows, with the empty ones between them.
func ScanOf(lines []*Line) Scan {
	return func(yield func(Row) error) error {
		for _, l := range lines {
			if err := YieldAfterGap(yield, l.Row, l.Gap); err != nil {
				return err
			}
		}
		return nil
	}
}

// YieldAfterGap gives so many empty rows, and then r.
func YieldAfterGap(yield func(Row) error, r Row, gap int) error {
	for ; gap > 0; gap-- {
		if err := yield(Row{Number: r.Number - gap}); err != nil {
			return err
		}
	}
	return yield(r)
}
