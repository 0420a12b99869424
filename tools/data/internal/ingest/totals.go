package ingest

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reckon/reckon/tools/data/internal/layout"
	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/data/internal/totals"
)

// groupColumn is added to a table whose subtotals alone named their groups.
const groupColumn = "part_of"

// A verdict is what a body does with the rows that sum up others.
type verdict struct {
	found totals.Result
	// movedRows go to [Table.Totals]. There are none if all the totals are the
	// table's last rows, which are simply left out.
	movedRows []layout.Row
	groups    map[int]string // the values of groupColumn, by row
}

// settleTotals is called when the body has been given its rows, of which it has
// held the last back. It reports whether it must be given them again, as some
// that it has loaded are totals.
func (b *body) settleTotals(g *grid) (again bool, err error) {
	if err := b.examine(); err != nil {
		return false, err
	}
	found, err := totals.Find(b.totalsSource(g))
	if err != nil {
		return false, err
	}
	if len(found.Footer) > 0 {
		b.End = found.Footer[0].Number
	}
	again = len(found.Totals) > len(found.Closing)
	if again {
		b.restart(g)
		found.Closing = nil
		b.nameGroups(found.Groups)
	} else if len(found.Closing) > 0 {
		b.End = found.Closing[0].Number
	}
	b.found = found
	return again, b.release()
}

func (b *body) totalsSource(g *grid) totals.Source {
	t := totals.Source{Tail: b.DataLines(b.Tail), Gaps: b.odd.empty.n > 0, Above: summarize(b.columns, b.count())}
	t.Whole = summarize(withLines(b.columns, t.Tail), b.count()+len(t.Tail))
	head := b.Lines[:len(b.Lines)-len(b.Tail)]
	if elided := slices.IndexFunc(head, (*layout.Line).IsElided); elided >= 0 {
		head, t.Suspect = head[:elided], b.odd.totals.n > 0 || b.totalCategory() != ""
		t.Reread = func(yield func(layout.Row)) error {
			return g.scan(func(r layout.Row) error {
				r = r.Within(b.Left, b.Right)
				if r.Number >= b.Start && r.Number < b.TailStart() && b.IsData(r) {
					yield(r)
				}
				return nil
			})
		}
	}
	t.Head = b.DataLines(head)
	return t
}

func summarize(columns []*column, rows int) totals.Summary {
	s := totals.Summary{Rows: rows}
	for _, c := range columns {
		e := &c.numbers
		summary := totals.Column{Filled: c.filled, Words: c.words.n, Numbers: e.n, Nonzero: e.nonzero, Notation: cmp.Or(e.commonestNotation(), literal.Point)}
		summary.Sums[literal.Point], summary.Sums[literal.Comma] = e.sizes[literal.Point].sum, e.sizes[literal.Comma].sum
		if e.notations() == 0 && e.byNotation[literal.Either].n > 0 {
			summary.Notation = literal.Either
		}
		if names := c.categories.order; len(names) > 0 && !literal.IsYear(names[0][:min(4, len(names[0]))]) { // as 2024-Q1 is no name
			summary.Names = len(names)
		}
		isYears := e.low >= 1800 && e.high <= 2200 && e.sizes[literal.Point].scale == 0
		summary.Periods = 2*c.dates.n > c.filled || 2*e.n > c.filled && isYears
		s.Columns = append(s.Columns, summary)
	}
	return s
}

// withLines returns the evidence of columns with that of some more lines.
func withLines(columns []*column, lines []*layout.Line) (with []*column) {
	for _, c := range columns {
		with = append(with, &column{evidence: c.evidence})
		own := &with[len(with)-1].categories // or it would add to the other's
		own.seen, own.order = maps.Clone(own.seen), slices.Clip(own.order)
	}
	for _, l := range lines {
		for i, cell := range l.Cells[:l.Width()] {
			if i == len(with) {
				with = append(with, new(column))
			}
			e := entry{text: cell.Text, kind: cell.Kind}
			with[i].look(e)
			with[i].examine(e, l.Number)
		}
	}
	return with
}

// nameGroups adds groupColumn after the others, if any row has a value for it.
func (b *body) nameGroups(groups map[int]string) {
	if len(groups) == 0 || b.Fill != nil { // a pivot table names them itself
		return
	}
	width := len(b.Names)
	for _, l := range b.Lines {
		width = max(width, l.Width())
	}
	b.groups, b.names = groups, make([]string, width+1)
	copy(b.names, b.Names)
	b.names[width] = groupColumn
}

// withGroup returns a row with its value for groupColumn.
func (b *body) withGroup(r layout.Row) layout.Row {
	cells := make([]table.Cell, len(b.names))
	copy(cells, r.Cells)
	cells[len(cells)-1] = textCell(b.groups[r.Number])
	return layout.Row{Number: r.Number, Cells: cells}
}

// totalCategory returns a value such as Total that a column has beside others, in a table with numbers.
func (b *body) totalCategory() string {
	if !slices.ContainsFunc(b.columns, func(c *column) bool { return c.numbers.n > c.words.n }) {
		return ""
	}
	for _, c := range b.columns {
		values := c.categories.order
		if i := slices.IndexFunc(values, totals.NamesWhole); i >= 0 && len(values) > 1 {
			return values[i]
		}
	}
	return ""
}

// noteTotals notes the rows that were taken for totals, and those that may be some.
func (b *body) noteTotals() {
	t := b.table
	if rows := b.movedRows; rows != nil {
		first := tally{len(rows), rows[0].Number, table.Clip(cmp.Or(b.found.Totals[rows[0].Number], rows[0].Label()), 60)}
		t.noteTally(first, "row", "Left out as totals of other rows, so that nothing counts twice: %s (%s).")
	}
	if r := b.found.Unmarked; r.Row > 0 {
		t.notef("Only its amounts show %s to be a total. If it is a record of its own, add it from the table of totals.", placeOf(r, t.unit))
	}
	if b.groups != nil {
		t.notef("A column %s was added. It has the label of the totals that each row is part of.", groupColumn)
	}
	t.noteLeftOut("as a row of totals", b.found.Closing)
	t.noteLeftOut(b.found.Why, b.found.Footer)
	if label := b.found.WrongTotal; label != "" {
		t.notef("The last row, %q, is labelled as a total, but the rows above do not add up to it.", table.Clip(label, 60))
	}
	const kept = "Kept although they may be totals of other rows, and then count twice in a sum: "
	if b.odd.totals.n > 0 {
		t.noteTally(b.odd.totals, "row", kept+"%s (%s).")
	} else if category := b.totalCategory(); category != "" {
		t.notef(kept+"the rows that say %q.", category)
	}
	for _, r := range b.found.Doubts {
		t.notef(kept+"rows such as %s. %s", placeOf(r, t.unit), r.Why)
	}
}

func placeOf(r totals.Remark, unit string) string {
	return tally{1, r.Row, table.Clip(r.Label, 60)}.where(unit)
}

// loadTotals makes a table of the rows that were moved, once the body's own is finished.
func (b *body) loadTotals() error {
	if b.movedRows == nil {
		return nil
	}
	l := b.newLoader(b.table.unit)
	l.names, l.offset, l.delimiter, l.model = b.names, b.offset, b.delimiter, b.plans
	t, err := l.load(func() error {
		for _, r := range b.movedRows {
			if err := l.add(r); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	t.Notes = slices.DeleteFunc(t.Notes, func(note string) bool { return slices.Contains(b.table.Notes, note) })
	b.table.Totals = t
	return nil
}
