package ingest

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/reckon/reckon/tools/data/internal/layout"
	"github.com/reckon/reckon/tools/data/internal/totals"
)

// A body picks the rows of a block out of its grid, and loads them.
type body struct {
	*layout.Block
	*loader
	odd    oddRows
	blank  tally    // the empty rows since the last filled one
	labels []string // the last ones of the columns to fill
	last   int      // the number of the last row that it has been given

	held    []layout.Row // the last rows, which wait until it is known whether they are totals
	settled bool         // that is known
	verdict
}

// oddRows are the rows of a body that deserve a note.
type oddRows struct {
	empty, headers, short, long, totals, restarts, filled tally
}

func (r *reading) newBody(b *layout.Block, g *grid) *body {
	l := r.newLoader(g.unit)
	l.names, l.offset, l.delimiter = b.Names, b.Left, g.delimiter
	return &body{Block: b, loader: l, labels: make([]string, len(b.Fill))}
}

// restart forgets the rows that the body has been given.
func (b *body) restart(g *grid) {
	b.discard()
	*b = *b.newBody(b.Block, g)
}

// take is given every row of the grid.
func (b *body) take(r layout.Row) error {
	b.last = r.Number
	if r.Number < b.Start || r.Number >= b.End {
		return nil
	}
	if !b.settled && r.Number >= b.TailStart() {
		b.held = append(b.held, r.Clone())
		return nil
	}
	r = r.Within(b.Left, b.Right)
	switch {
	case r.Width() == 0:
		b.blank.add(r.Number, "")
		return nil
	case b.RepeatsHeader(r):
		b.odd.headers.add(r.Number, "")
		return nil
	case len(b.Skip) > 0 && b.Skip[r.Number]:
		return nil
	}
	_, isTotal := b.found.Totals[r.Number]
	if !b.again && !isTotal {
		b.inspect(r)
	}
	if b.Fill != nil {
		r = b.filled(r)
	}
	if b.groups != nil {
		r = b.withGroup(r)
	}
	if !isTotal {
		return b.add(r)
	}
	if !b.again {
		b.movedRows = append(b.movedRows, r.Clone())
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

// inspect counts what is odd about a row that is kept.
func (b *body) inspect(r layout.Row) {
	label := r.Label()
	if totals.SaysTotal(label) {
		b.odd.totals.add(r.Number, label)
	}
	if b.blank.n > 0 {
		if len(b.Tail) > 0 && b.Tail[0].HasValues() && layout.NewLine(r, 0).IsRecord() && !layout.NewLine(r, 0).HasValues() && r.Width() >= b.Tail[0].Width() {
			b.odd.restarts.add(r.Number, label)
		}
		b.odd.empty.merge(b.blank)
		b.blank = tally{}
	}
	if b.delimiter == 0 || b.Header == nil || b.Right != math.MaxInt {
		return
	}
	if width := len(b.Header[len(b.Header)-1].Cells); r.Width() > max(width, len(b.Names)) {
		b.odd.long.add(r.Number, "")
	} else if len(r.Cells) < len(b.Names) {
		b.odd.short.add(r.Number, "")
	}
}

// filled returns a row with the labels of its groups.
func (b *body) filled(r layout.Row) layout.Row {
	r.Cells = slices.Clone(r.Cells)
	for n, i := range b.Fill {
		if r.Text(i) != "" {
			clear(b.labels[n:])
			b.labels[n] = r.Text(i)
		} else if i < len(r.Cells) && b.labels[n] != "" {
			r.Cells[i] = textCell(b.labels[n])
			b.odd.filled.add(r.Number, b.labels[n])
		}
	}
	return r
}

// adopt moves a body that was started on a guess to the block that it turned out
// to be, if the rows that it has taken are right for that.
func (b *body) adopt(final *layout.Block) bool {
	sameRows := final.Start == b.Start && final.Left == b.Left && final.Right == b.Right && final.TailStart() > b.last &&
		maps.Equal(final.Skip, b.Skip) && slices.Equal(final.Fill, b.Fill)
	if !sameRows || !slices.Equal(final.Names, b.Names) || len(final.Header) != len(b.Header) {
		return false
	}
	b.Block = final
	return true
}

// noteLayout notes what was left out around the block, and what is odd within it.
func (b *body) noteLayout() {
	t, odd := b.table, b.odd
	t.Place = fmt.Sprintf("%ss %d to %d", t.unit, b.Top(), b.End-1)
	t.noteLeftOut("above the header", b.Above)
	if b.Names == nil {
		t.notef("The first row holds data, not names, so the columns are numbered.")
	}
	if n := len(b.Header); b.Doubtful {
		t.notef("Taken for names of columns, not for data: %s %d %s.", t.unit, b.Header[n-1].Number, b.Header[n-1].Row)
	}
	t.noteLeftOut("below the header, as details, units or dashes", b.Between)
	t.noteLeftOut("between the rows", b.Within)
	t.noteLeftOut("as a row of totals", b.DeclaredTotals)
	b.noteTotals()
	t.noteLeftOut("below the table", b.Below)
	t.noteLeftOut("beside the table", b.Beside)
	t.noteTally(odd.restarts, "place", "A second table may start in %s (%s). Its rows were kept, and would spoil counts and sums.")
	t.noteTally(odd.empty, "row", "Left out for being empty: %s (%s). The rows that follow were taken for more of the same table.")
	t.noteTally(odd.headers, "row", "Left out for repeating the header: %s (%s). The rows that follow were taken for more of the same table.")
	t.noteTally(odd.filled, "cell", "Empty labels were taken to repeat the one above, as in a pivot table: %s (%s).")
	t.noteTally(odd.short, "row", "Fewer values than the header has names, so the last columns are NULL: %s (%s).")
	t.noteTally(odd.long, "row", "More values than the header has names, so values may stand in the wrong columns: %s (%s). The extra values are in the last columns.")
	t.Partial = t.Partial || odd.headers.n+odd.restarts.n+odd.filled.n > 0
}
