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
	labels []string // the last ones of the columns to fill
	last   int      // the number of the last row that it has been given

	held    []row // the last rows, which wait until it is known whether they are totals
	settled bool  // that is known
	totals  totals
}

// oddRows are the rows of a body that deserve a note.
type oddRows struct {
	empty, headers, short, long, totals, restarts, filled tally
}

func (r *reading) newBody(b *block, g *grid) *body {
	l := r.newLoader(g.unit)
	l.names, l.offset, l.delimiter = b.names, b.left, g.delimiter
	return &body{block: b, loader: l, labels: make([]string, len(b.fill))}
}

// restart forgets the rows that the body has been given.
func (b *body) restart(g *grid) {
	b.discard()
	*b = *b.newBody(b.block, g)
}

// take is given every row of the grid.
func (b *body) take(r row) error {
	b.last = r.number
	if r.number < b.start || r.number >= b.end {
		return nil
	}
	if !b.settled && r.number >= b.tailStart() {
		b.held = append(b.held, r.clone())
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
	}
	isTotal := b.totals.moved != nil && b.totals.moved[r.number]
	if !b.again && !isTotal {
		b.inspect(r)
	}
	if b.fill != nil {
		r = b.filled(r)
	}
	if b.totals.groups != nil {
		r = b.withGroup(r)
	}
	if !isTotal {
		return b.add(r)
	}
	if !b.again {
		b.totals.movedRows = append(b.totals.movedRows, r.clone())
	}
	return nil
}

// release takes the rows that were held back.
func (b *body) release() error {
	b.settled = true
	for _, r := range b.held {
		if err := b.take(r); err != nil {
			return err
		}
	}
	return nil
}

// isData reports whether a row within the block, cut to its columns, is one of the table's.
func (b *block) isData(r row) bool { return r.width() > 0 && !b.skip[r.number] && !b.repeatsHeader(r) }

func (b *block) dataLines(lines []*line) []*line {
	return slices.DeleteFunc(slices.Clone(lines), func(l *line) bool { return !b.isData(l.row) })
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
	label := r.label()
	if saysTotal(label) {
		b.odd.totals.add(r.number, label)
	}
	if b.blank.n > 0 {
		if len(b.tail) > 0 && b.tail[0].hasValues() && newLine(r, 0).isRecord() && !newLine(r, 0).hasValues() && r.width() >= b.tail[0].width() {
			b.odd.restarts.add(r.number, label)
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
			clear(b.labels[n:])
			b.labels[n] = r.text(i)
		} else if i < len(r.cells) && b.labels[n] != "" {
			r.cells[i] = textCell(b.labels[n])
			b.odd.filled.add(r.number, b.labels[n])
		}
	}
	return r
}

// adopt moves a body that was started on a guess to the block that it turned out
// to be, if the rows that it has taken are right for that.
func (b *body) adopt(final *block) bool {
	sameRows := final.start == b.start && final.left == b.left && final.right == b.right && final.tailStart() > b.last &&
		maps.Equal(final.skip, b.skip) && slices.Equal(final.fill, b.fill)
	if !sameRows || !slices.Equal(final.names, b.block.names) || len(final.header) != len(b.header) {
		return false
	}
	b.block = final
	return true
}

// noteLayout notes what was left out around the block, and what is odd within it.
func (b *body) noteLayout() {
	t, odd := b.table, b.odd
	t.Place = fmt.Sprintf("%ss %d to %d", t.unit, b.top(), b.end-1)
	t.noteLeftOut("above the header", b.above)
	if b.block.names == nil {
		t.notef("The first row holds data, not names, so the columns are numbered.")
	}
	if n := len(b.header); b.doubtful {
		t.notef("Taken for names of columns, not for data: %s %d %s.", t.unit, b.header[n-1].number, b.header[n-1].row)
	}
	t.noteLeftOut("below the header, as details, units or dashes", b.between)
	t.noteLeftOut("between the rows", b.within)
	t.noteLeftOut("as a row of totals", b.declaredTotals)
	b.noteTotals()
	t.noteLeftOut("below the table", b.below)
	t.noteLeftOut("beside the table", b.beside)
	t.noteTally(odd.restarts, "place", "A second table may start in %s (%s). Its rows were kept, and would spoil counts and sums.")
	t.noteTally(odd.empty, "row", "Left out for being empty: %s (%s). The rows that follow were taken for more of the same table.")
	t.noteTally(odd.headers, "row", "Left out for repeating the header: %s (%s). The rows that follow were taken for more of the same table.")
	t.noteTally(odd.filled, "cell", "Empty labels were taken to repeat the one above, as in a pivot table: %s (%s).")
	t.noteTally(odd.short, "row", "Fewer values than the header has names, so the last columns are NULL: %s (%s).")
	t.noteTally(odd.long, "row", "More values than the header has names, so values may stand in the wrong columns: %s (%s). The extra values are in the last columns.")
	t.Partial = t.Partial || odd.headers.n+odd.restarts.n+odd.filled.n > 0
}
