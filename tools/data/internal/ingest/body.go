package ingest

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A body says which rows of a grid are data.
type body struct {
	start, end int // row numbers; end is the first that is not data
	header     row
	names      []string
	width      int // of the header, with any empty cells at its end
}

func (b *body) holds(r row) bool {
	return r.number >= b.start && r.number < b.end && r.extent() > 0 && !b.repeatsHeader(r)
}

// repeatsHeader finds the headers of files that were joined end to end.
func (b *body) repeatsHeader(r row) bool {
	n := b.header.extent()
	if n < 2 || r.text(n-1) != b.header.text(n-1) {
		return false
	}
	return slices.Equal(r.cells[:r.extent()], b.header.cells[:n])
}

// oddRows are the rows of a body that deserve a note.
type oddRows struct {
	empty, headers, short, long, totals, restarts tally
}

// A heldRow waits to be weighed until it is known not to be in the footer.
type heldRow struct {
	row
	gap bool // an empty row stands above
}

// weighBody finds the body of a grid and weighs its rows.
func (t *Table) weighBody() error {
	if err := t.findHeader(); err != nil {
		return err
	}
	t.body.end = math.MaxInt
	var odd oddRows
	var blank tally // the empty rows since the last filled one
	var ring [searchRows]heldRow
	held := 0
	err := t.grid.scan(func(r row) error {
		switch {
		case r.number < t.body.start:
		case r.extent() == 0:
			blank.add(r.number, "")
		case t.body.repeatsHeader(r):
			odd.headers.add(r.number, "")
		default:
			slot := &ring[held%searchRows]
			if held >= searchRows {
				t.keep(*slot, &odd)
			}
			*slot = heldRow{row{r.number, append(slot.cells[:0], r.cells...)}, blank.n > 0}
			odd.empty.merge(blank)
			blank = tally{}
			held++
		}
		return nil
	})
	if err != nil {
		return err
	}
	var tail []heldRow
	for i := max(0, held-searchRows); i < held; i++ {
		tail = append(tail, ring[i%searchRows])
	}
	t.weighTail(tail, &odd)
	t.noteOddRows(odd)
	return nil
}

// keep weighs a row of the body.
func (t *Table) keep(r heldRow, odd *oddRows) {
	if r.gap && t.isHeader(r.row) {
		odd.restarts.add(r.number, r.text(r.first()))
	}
	t.weigh(r.row)
	if t.grid.delimiter != 0 && len(r.cells) != t.body.width {
		if r.extent() > t.body.width {
			odd.long.add(r.number, "")
		} else if len(r.cells) < len(t.body.names) {
			odd.short.add(r.number, "")
		}
	}
	if label := totalLabel(r.row); label != "" {
		odd.totals.add(r.number, label)
	}
}

// isHeader reports whether a row has only words, some of them below numbers or dates.
func (t *Table) isHeader(r row) bool {
	misfit := false
	for i, cell := range r.cells {
		if class := classOf(cell); class != text && class != missing {
			return false
		} else if class == text && i < len(t.columns) {
			misfit = misfit || t.columns[i].filled > 2*t.columns[i].words.n
		}
	}
	return misfit && r.filled() > 1
}

func (t *Table) noteOddRows(odd oddRows) {
	t.noteTally(odd.restarts, "place", "A second table seems to start in %s (%s). Its rows were kept and will spoil counts and sums; give it a sheet or file of its own.")
	t.noteTally(odd.empty, "row", "Left out for being empty: %s (%s).")
	t.noteTally(odd.headers, "row", "Left out for repeating the header: %s (%s).")
	t.noteTally(odd.short, "row", "Fewer values than the header has names, so the last columns are NULL: %s (%s).")
	t.noteTally(odd.long, "row", "More values than the header has names, so values may stand in the wrong columns: %s (%s). The extra values are in the last columns.")
	t.noteTally(odd.totals, "row", "Kept although they may be totals of other rows, and then count twice in a sum: %s (%s).")
}

// quoteRows quotes the first few rows, with their numbers.
func (t *Table) quoteRows(rows []row) string {
	const most = 4
	var parts []string
	for _, r := range rows[:min(len(rows), most)] {
		parts = append(parts, fmt.Sprintf("%s %d %s", t.grid.unit, r.number, r))
	}
	if len(rows) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(rows)-most))
	}
	return strings.Join(parts, ", ")
}
