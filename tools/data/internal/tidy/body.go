package tidy

import (
	"fmt"
	"math"
	"regexp"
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
	empty, headers, short, long, totals tally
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
				t.keep(slot.row, &odd)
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
func (t *Table) keep(r row, odd *oddRows) {
	t.weigh(r)
	if t.grid.delimiter != 0 && len(r.cells) != t.body.width {
		if r.extent() > t.body.width {
			odd.long.add(r.number, "")
		} else if len(r.cells) < len(t.body.names) {
			odd.short.add(r.number, "")
		}
	}
	if label := totalLabel(r); label != "" {
		odd.totals.add(r.number, label)
	}
}

// weighTail weighs the last rows of the grid, less any footer and totals.
func (t *Table) weighTail(tail []heldRow, odd *oddRows) {
	footer := t.footerStart(tail)
	for i, r := range tail[:footer] {
		if i == footer-1 && t.isTotal(r.row, odd.totals.n) {
			t.body.end = r.number
			t.notef("Left out as a row of totals: %s.", t.quoteRows([]row{r.row}))
		} else {
			t.keep(r.row, odd)
		}
	}
	var below []row
	for _, r := range tail[footer:] {
		t.body.end = min(t.body.end, r.number)
		if r.text(0) != "```" {
			below = append(below, r.row)
		}
	}
	if below != nil {
		t.notef("Left out below the table: %s.", t.quoteRows(below))
	}
}

var remark = regexp.MustCompile(`(?i)^(\*|©|\(c\)|#\s|(sources?|notes?|quelle|fuente|stand)\s*:|(generated|exported|printed|downloaded|copyright|confidential|end of)\b|page \d|\(?\d+ (rows?|records?)\b)`)

// footerStart returns the index of the first of the last rows that are remarks.
func (t *Table) footerStart(tail []heldRow) int {
	rows := make([]row, len(tail))
	for i, r := range tail {
		rows[i] = r.row
	}
	h := head{shape: shapeOf(rows[:(len(rows)+1)/2])}
	width := max(t.body.header.filled(), min(t.body.width, len(h.shape)))
	start := len(tail)
	for i := len(tail) - 1; i > 0; i-- {
		r := tail[i]
		first := r.cell(r.first())
		values, labels := h.match(r.row)
		unpadded := t.grid.delimiter != 0 && len(r.cells) == 1
		switch lone := r.filled() == 1; {
		case first.Text == "```":
			start = i
		case width < 2 && r.gap && remark.MatchString(first.Text):
			start = i
		case width < 2 || classOf(first) != text || r.filled() > 2 && (values > 0 || r.filled()*2 > width):
			return start
		case lone && (labels > 0 || unpadded && strings.Contains(first.Text, " ") && width > 2 && !isName(first.Text)),
			r.filled() < width && remark.MatchString(first.Text),
			r.gap && (lone || values == 0 && r.filled()*2 <= width):
			start = i
		case !lone && (values > 0 || r.filled()*2 > width):
			return start
		}
	}
	return start
}

// isName reports whether s is short enough to be a value, as against a remark.
func isName(s string) bool { return strings.Count(s, " ") < 3 && !strings.Contains(s, ":") }

var totalWords = regexp.MustCompile(`(?i)^((grand |sub-? ?)?totals?( général| general)?|sum|summe|gesamt(summe|ergebnis)?|zwischensumme|totaal|totale|suma|soma|итого|合計|合计|总计)( ?:| \(.*\))?$|^.{1,40} (sub)?total$`)

// totalLabel returns the first cell of a row if it is a word such as Total.
func totalLabel(r row) string {
	label := r.text(r.first())
	if len(label) < 3 || label[0] <= '9' {
		return ""
	}
	// The pattern is too slow to try on every row.
	if label[0] < 0x80 && !strings.Contains(label, "ota") && !strings.Contains(label, "OTA") &&
		!slices.Contains([]string{"sum", "som", "ges", "zwi"}, string([]byte{label[0] | ' ', label[1] | ' ', label[2] | ' '})) {
		return ""
	}
	if !totalWords.MatchString(label) {
		return ""
	}
	return label
}

// isTotal reports whether the last row sums up the others. A word is not
// enough, as Total is also a company: the row must add up or be out of shape.
func (t *Table) isTotal(r row, earlierTotals int) bool {
	sums, others, misfits := 0, 0, 0
	for i, c := range t.columns {
		switch cell := r.cell(i); {
		case c.sumsTo(cell):
			sums++
		case cell.Text == "" && c.filled == t.Rows, classOf(cell) == text && c.words.n == 0 && c.filled > 0:
			misfits++
		case classOf(cell) == number:
			others++
		}
	}
	label := strings.ToLower(r.text(r.first()))
	if totalLabel(r) != "" && (earlierTotals == 0 || strings.HasPrefix(label, "grand")) {
		return sums > 0 || misfits > 0 && (label[0] == 't' || label[0] == 'g' || !strings.Contains(label, " "))
	}
	// Without a label, the first column is empty, or holds a word among numbers.
	return t.Rows > 2 && sums > 0 && sums >= others && misfits > 0 && !t.columns[0].sumsTo(r.cell(0)) &&
		(r.text(0) == "" || strings.HasPrefix(label, "total"))
}

func (t *Table) noteOddRows(odd oddRows) {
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
