package ingest

import (
	"fmt"
	"slices"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// groupColumn is added to a table whose subtotals alone named their groups.
const groupColumn = "part_of"

// totals are what a body does with the rows that sum up others.
type totals struct {
	// moved are the numbers of the rows that go to [Table.Totals]. It is nil if
	// all the totals are the table's last rows, which are simply left out.
	moved     map[int]bool
	movedRows []row
	groups    map[int]string // the values of groupColumn, by row
	notes     []string
	doubt     string // which rows add up, but were kept
}

// settleTotals is called when the body has been given its rows, of which it has
// held the last back. It reports whether it must be given them again, as some
// that it has loaded are totals.
func (b *body) settleTotals(g *grid) (again bool, err error) {
	if err := b.examine(); err != nil {
		return false, err
	}
	s, err := b.searchTotals(g)
	if err != nil {
		return false, err
	}
	notes := &Table{unit: g.unit}
	below, why := s.unproved()
	if below != nil {
		b.end = below[0].number
	}
	closing := s.closingLines(b.end)
	if len(closing) == len(s.found) {
		notes.noteLeftOut("as a row of totals", closing)
		if len(closing) > 0 {
			b.end = closing[0].number
		}
	} else {
		again = true
		b.restart(g)
		b.totals.moved = s.found
		b.nameGroups(s.groups)
	}
	var lines []*line
	for _, p := range below {
		lines = append(lines, p.tail)
	}
	notes.noteLeftOut(why, lines)
	if n := len(s.rows); below == nil && n > 1 && s.rows[n-1].isWrongTotal(s.rows[:n-1]) {
		notes.notef("The last row, %q, is labelled as a total, but the rows above do not add up to it.", table.Clip(s.rows[n-1].label, 60))
	}
	if p := s.doubt; p != nil && p.number < b.end {
		b.totals.doubt = "rows such as " + tally{1, p.number, table.Clip(p.label, 60)}.where(g.unit)
	}
	b.totals.notes, b.table.Partial = notes.Notes, notes.Partial
	return again, b.release()
}

// closingLines returns the totals that are the last rows above the given one.
func (s *search) closingLines(end int) []*line {
	lines := slices.DeleteFunc(slices.Clone(s.tail), func(l *line) bool { return l.number >= end })
	first := len(lines)
	for first > 0 && s.found[lines[first-1].number] {
		first--
	}
	return lines[first:]
}

// isWrongTotal reports whether p alone is called a total, and is none of the other rows.
func (p *posting) isWrongTotal(others []*posting) bool {
	rest := sumOf(others, len(p.amounts))
	m := compare(p.amounts, rest, rest)
	return saysTotal(p.label) && m.exact == 0 && m.off > 0 && all(others, func(p *posting) bool { return p.claim == noClaim })
}

// searchTotals tries the other notation too, if the numbers leave that open.
func (b *body) searchTotals(g *grid) (s *search, err error) {
	end := ending{tail: b.dataLines(b.tail), columns: b.columns, above: b.count(), gaps: b.odd.empty.n > 0}
	columns := withLines(b.columns, end.tail)
	for _, guess := range []notation{point, comma} {
		book := newLedger(columns, end.above+len(end.tail), guess)
		if s, err = b.searchLedger(g, book, end); err != nil || len(s.found) > 0 || !book.unclear {
			break
		}
	}
	return s, err
}

// withLines returns the evidence of columns with that of some more lines.
func withLines(columns []*column, lines []*line) (with []*column) {
	for _, c := range columns {
		with = append(with, &column{evidence: c.evidence})
		with[len(with)-1].categories = categories{many: true} // or it would add to the other's
	}
	for _, l := range lines {
		for i, cell := range l.cells[:l.width()] {
			if i == len(with) {
				with = append(with, new(column))
			}
			e := entry{text: cell.Text, kind: cell.Kind}
			with[i].look(e)
			with[i].examine(e, l.number)
		}
	}
	return with
}

// searchLedger searches all the rows if they are in memory. Of a longer table it
// has the first and the last, and the sum of the others. It reads those others
// again only on a sign of subtotals.
func (b *body) searchLedger(g *grid, book *ledger, end ending) (*search, error) {
	lines := b.lines[:len(b.lines)-len(b.tail)]
	elided := slices.IndexFunc(lines, (*line).isElided)
	if elided >= 0 {
		lines = lines[:elided]
	}
	var head, tail []*posting
	for _, l := range b.dataLines(lines) {
		head = append(head, book.post(l))
	}
	for _, l := range end.tail {
		tail = append(tail, book.post(l))
		tail[len(tail)-1].tail = l
	}
	if elided < 0 {
		return findTotals(append(head, tail...), end, true), nil
	}
	sample := findTotals(head, ending{}, true)
	signs := len(sample.found) > 0 || sample.doubt != nil || b.odd.totals.n > 0 || b.totalCategory() != ""
	if !signs || book.rows > maxLedgerRows {
		middle := book.remainder(slices.Concat(head, tail))
		middle.number = b.lines[elided].number
		s := findTotals(slices.Concat(head, []*posting{middle}, tail), end, false)
		if first := slices.IndexFunc(head, func(p *posting) bool { return p == sample.doubt || sample.found[p.number] && !s.found[p.number] }); first >= 0 {
			s.doubt = head[first]
		}
		return s, nil
	}
	head = head[:0]
	err := g.scan(func(r row) error {
		if r = r.within(b.left, b.right); r.number >= b.start && r.number < b.tailStart() && b.isData(r) {
			head = append(head, book.post(newLine(r, 0)))
		}
		return nil
	})
	return findTotals(append(head, tail...), end, true), err
}

// nameGroups adds groupColumn after the others, if any row has a value for it.
func (b *body) nameGroups(groups map[int]string) {
	if len(groups) == 0 {
		return
	}
	width := len(b.block.names)
	for _, l := range b.lines {
		width = max(width, l.width())
	}
	names := make([]string, width, width+1)
	copy(names, b.block.names)
	b.totals.groups, b.loader.names = groups, append(names, groupColumn)
}

// withGroup returns a row with its value for groupColumn.
func (b *body) withGroup(r row) row {
	cells := make([]table.Cell, len(b.loader.names))
	copy(cells, r.cells)
	cells[len(cells)-1] = textCell(b.totals.groups[r.number])
	return row{r.number, cells}
}

// totalCategory returns a value such as Total that a column has beside others, in a table with numbers.
func (b *body) totalCategory() string {
	if !slices.ContainsFunc(b.columns, func(c *column) bool { return c.numbers.n > c.words.n }) {
		return ""
	}
	for _, c := range b.columns {
		values := c.categories.order
		if i := slices.IndexFunc(values, func(s string) bool { return claimOf(s) == plainClaim }); i >= 0 && len(values) > 1 {
			return values[i]
		}
	}
	return ""
}

// noteTotals notes the rows that were taken for totals, and those that may be some.
func (b *body) noteTotals() {
	t := b.table
	if rows := b.totals.movedRows; rows != nil {
		first := tally{len(rows), rows[0].number, table.Clip(rows[0].label(), 60)}
		t.noteTally(first, "row", "Left out as totals of other rows, so that nothing counts twice: %s (%s).")
	}
	if b.totals.groups != nil {
		t.notef("The last column was added. It has the label of the totals that each row is part of.")
	}
	t.Notes = append(t.Notes, b.totals.notes...)
	which := b.totals.doubt
	if kept := b.odd.totals; kept.n > 0 {
		which = fmt.Sprintf("%s (%s)", table.Count(kept.n, "row"), kept.where(t.unit))
	} else if category := b.totalCategory(); category != "" {
		which = fmt.Sprintf("the rows that say %q", category)
	}
	if which != "" {
		t.notef("Kept although they may be totals of other rows, and then count twice in a sum: %s.", which)
	}
}

// loadTotals makes a table of the rows that were moved, once the body's own is finished.
func (b *body) loadTotals() error {
	if b.totals.movedRows == nil {
		return nil
	}
	l := b.newLoader(b.table.unit)
	l.names, l.offset, l.delimiter, l.model = b.loader.names, b.offset, b.delimiter, b.plans
	t, err := l.load(func() error {
		for _, r := range b.totals.movedRows {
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
