package ingest

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// A body picks the rows of a block out of its grid, and loads them.
type body struct {
	*block
	*loader
	odd    oddRows
	blank  tally    // the empty rows since the last filled one
	label  string   // of the last row
	groups []string // the last labels of the columns to fill
	last   int      // the number of the last row that it has been given
}

// oddRows are the rows of a body that deserve a note.
type oddRows struct {
	empty, headers, short, long, totals, restarts, filled tally
}

func (r *reading) newBody(b *block, g *grid) *body {
	l := r.newLoader(g.unit)
	l.names, l.offset, l.delimiter = b.names, b.left, g.delimiter
	return &body{block: b, loader: l, groups: make([]string, len(b.fill))}
}

// take is given every row of the grid.
func (b *body) take(r row) error {
	if b.last = r.number; r.number < b.start || r.number >= b.end {
		return nil
	}
	r = r.within(b.left, b.right)
	switch {
	case r.width() == 0:
		b.blank.add(r.number, "")
		return nil
	case b.repeatsHeader(r):
		b.odd.headers.add(r.number, "")
		return nil
	case len(b.skip) > 0 && b.skip[r.number]:
		return nil
	case len(b.tail) > 0 && r.number >= b.tail[0].number && !b.again && b.count() > 0:
		if err := b.examine(); err != nil {
			return err
		}
		if i := slices.IndexFunc(b.tail, func(l *line) bool { return l.last == r.number }); i >= 0 && b.endsAt(b.tail[i:]) {
			b.end = r.number
			return nil
		}
	}
	if !b.again {
		b.inspect(r)
	}
	if b.fill != nil {
		r = b.filled(r)
	}
	return b.add(r)
}

// repeatsHeader finds the headers of a report's pages, or of files that were joined end to end.
func (b *block) repeatsHeader(r row) bool {
	for _, l := range b.header {
		if l.isRecord() && isHeading(r.cell(l.first), l.cell(l.first)) && slices.EqualFunc(r.cells[:r.width()], l.cells[:l.width()], isHeading) {
			return true
		}
	}
	return false
}

// isHeading reports whether a cell is a heading, or its first or last lines:
// a header whose levels share a cell may come again with a row for each.
func isHeading(c, heading table.Cell) bool {
	n := len(heading.Text) - len(c.Text)
	if n <= 0 || c.Text == "" {
		return c.Text == heading.Text
	}
	return heading.Text[len(c.Text)] == '\n' && strings.HasPrefix(heading.Text, c.Text) || heading.Text[n-1] == '\n' && strings.HasSuffix(heading.Text, c.Text)
}

// inspect counts what is odd about a row that is kept.
func (b *body) inspect(r row) {
	if b.label = r.label(); saysTotal(b.label) {
		b.odd.totals.add(r.number, b.label)
	}
	if b.blank.n > 0 {
		if len(b.tail) > 0 && b.tail[0].hasValues() && newLine(r, 0).isRecord() && !newLine(r, 0).hasValues() && r.width() >= b.tail[0].width() {
			b.odd.restarts.add(r.number, b.label)
		}
		b.odd.empty.merge(b.blank)
		b.blank = tally{}
	}
	if b.delimiter == 0 || b.header == nil || b.right != math.MaxInt {
		return
	}
	if width := len(b.header[len(b.header)-1].cells); r.width() > max(width, len(b.block.names)) {
		b.odd.long.add(r.number, "")
	} else if len(r.cells) < len(b.block.names) {
		b.odd.short.add(r.number, "")
	}
}

// filled returns a row with the labels of its groups.
func (b *body) filled(r row) row {
	r.cells = slices.Clone(r.cells)
	for n, i := range b.fill {
		if r.text(i) != "" {
			clear(b.groups[n:])
			b.groups[n] = r.text(i)
		} else if i < len(r.cells) && b.groups[n] != "" {
			r.cells[i] = textCell(b.groups[n])
			b.odd.filled.add(r.number, b.groups[n])
		}
	}
	return r
}

// adopt moves a body that was started on a guess to the block that it turned out
// to be, if the rows that it has taken are right for that.
func (b *body) adopt(final *block) bool {
	sameRows := final.start == b.start && final.left == b.left && final.right == b.right && final.end > b.last &&
		(len(final.tail) == 0 || final.tail[0].number > b.last) && maps.Equal(final.skip, b.skip) && slices.Equal(final.fill, b.fill)
	if !sameRows || !slices.Equal(final.names, b.block.names) || len(final.header) != len(b.header) {
		return false
	}
	b.block = final
	return true
}

// noteLayout notes what was left out around the block, and what is odd within it.
func (b *body) noteLayout() {
	t, odd := b.table, b.odd
	totals := t.Notes
	t.Notes, t.Place = nil, fmt.Sprintf("%ss %d to %d", t.unit, b.top(), b.end-1)
	t.noteLeftOut("above the header", b.above)
	if b.block.names == nil {
		t.notef("The first row holds data, not names, so the columns are numbered.")
	}
	if n := len(b.header); b.doubtful {
		t.notef("Taken for names of columns, not for data: %s %d %s.", t.unit, b.header[n-1].number, b.header[n-1].row)
	}
	t.noteLeftOut("below the header, as details, units or dashes", b.between)
	t.noteLeftOut("between the rows", b.within)
	t.Notes = append(t.Notes, totals...)
	t.noteLeftOut("as a row of totals", b.totals)
	t.noteLeftOut("below the table", b.below)
	t.noteLeftOut("beside the table", b.beside)
	t.noteTally(odd.restarts, "place", "A second table may start in %s (%s). Its rows were kept, and would spoil counts and sums.")
	t.noteTally(odd.empty, "row", "Left out for being empty: %s (%s). The rows that follow were taken for more of the same table.")
	t.noteTally(odd.headers, "row", "Left out for repeating the header: %s (%s). The rows that follow were taken for more of the same table.")
	t.noteTally(odd.filled, "cell", "Empty labels were taken to repeat the one above, as in a pivot table: %s (%s).")
	t.noteTally(odd.short, "row", "Fewer values than the header has names, so the last columns are NULL: %s (%s).")
	t.noteTally(odd.long, "row", "More values than the header has names, so values may stand in the wrong columns: %s (%s). The extra values are in the last columns.")
	if which := b.keptTotals(); which != "" {
		t.notef("Kept although they may be totals of other rows, and then count twice in a sum: %s.", which)
	}
	t.Partial = t.Partial || odd.headers.n+odd.restarts.n+odd.filled.n > 0
}
