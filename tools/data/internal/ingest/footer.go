package ingest

import (
	"slices"
	"strings"
)

const totalWords = `(grand |sub-? ?)?totals?( général| general)?|sum|summe|gesamt(summe|ergebnis)?|zwischensumme|totaal|totale|suma|soma|average|итого|合計|合计|总计`

var (
	remark = pattern(`(?i)^(\*|©|\(c\)|#\s|(sources?|notes?|quelle|fuente|stand)\s*:|` +
		`(generated|exported|printed|downloaded|copyright|confidential|end of)\b|page \d|\(?\d+ (rows?|records?)\b)`)
	onlyTotal   = pattern(`(?i)^(` + totalWords + `)( ?:| \(.*\))?$`)
	withTotal   = pattern(`(?i)^(` + totalWords + `)([\s:(]|$)|\s(sub)?total:?$`)
	statistic   = pattern(`(?i)^(average|avg|mean|median|min(imum)?|max(imum)?|count):?$`)
	totalStarts = []string{"sum", "som", "ges", "zwi", "ave"} // of the words that lack "ota"
)

// weighTail weighs the last rows of the grid, less any footer and totals.
func (t *Table) weighTail(tail []heldRow, odd *oddRows) {
	footer := t.footerStart(tail)
	for i := footer - 1; i > 0 && statistic().MatchString(tail[i].text(tail[i].first())); i-- {
		if above := tail[i-1]; onlyTotal().MatchString(above.text(above.first())) {
			footer = i
		}
	}
	for i, r := range tail[:footer] {
		if i < footer-1 {
			t.keep(r, odd)
			continue
		}
		switch total, doubt := t.isTotal(r.row, odd.totals.n); {
		case total:
			t.body.end = r.number
			t.notef("Left out as a row of totals: %s.", t.quoteRows([]row{r.row}))
		case doubt && totalLabel(r.row) == "":
			odd.totals.add(r.number, r.text(r.first()))
			fallthrough
		default:
			t.keep(r, odd)
		}
	}
	var below []row
	for _, r := range tail[footer:] {
		t.body.end = min(t.body.end, r.number)
		if r.text(0) != fence {
			below = append(below, r.row)
		}
	}
	if below != nil {
		t.notef("Left out below the table: %s.", t.quoteRows(below))
	}
}

// fence stands around a table that was copied from a chat or a README.
const fence = "```"

// footerStart returns the index of the first of the last rows that are remarks.
func (t *Table) footerStart(tail []heldRow) int {
	rows := make([]row, (len(tail)+1)/2)
	for i := range rows {
		rows[i] = tail[i].row
	}
	h := head{shape: shapeOf(rows)}
	width := t.body.header.filled()
	for _, r := range rows {
		width = max(width, r.filled())
	}
	start := len(tail)
	for i := len(tail) - 1; i > 0; i-- {
		r := tail[i]
		first, filled := r.cell(r.first()), r.filled()
		values, labels := h.match(r.row)
		unpadded := t.grid.delimiter != 0 && len(r.cells) == 1
		// A record may begin as a remark does: "End of year review,Ann,".
		thin := filled < width && (filled == 1 || filled*2 <= width || t.grid.delimiter != 0 && len(r.cells) != t.body.width)
		switch {
		case first.Text == fence, (thin || r.gap) && values == 0 && remark().MatchString(first.Text):
			start = i
		case filled >= width || values > 0 || classOf(first) != text:
			return start
		case filled == 1 && (labels > 0 || unpadded && isSentence(first.Text)), r.gap && (labels > 0 || filled*2 <= width):
			start = i
		}
		// Any other thin row is a remark only if one above it turns out to be.
	}
	return start
}

func isSentence(s string) bool { return strings.Count(s, " ") > 2 || strings.Contains(s, ": ") }

// totalLabel returns the first cell of a row if it has a word such as Total.
func totalLabel(r row) string {
	label := r.text(r.first())
	if len(label) < 3 || label[0] <= '9' {
		return ""
	}
	// The pattern is too slow to try on every row.
	if label[0] < 0x80 && !strings.Contains(label, "ota") && !strings.Contains(label, "OTA") &&
		!slices.Contains(totalStarts, string([]byte{label[0] | ' ', label[1] | ' ', label[2] | ' '})) {
		return ""
	}
	if !withTotal().MatchString(label) {
		return ""
	}
	return label
}

// isTotal reports whether the last row sums up the others, or else may do so.
// A word is not enough, as Total is also a company: the row must add up or be
// out of shape.
func (t *Table) isTotal(r row, earlierTotals int) (total, doubt bool) {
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
	addsUp := t.Rows > 2 && sums > 0 && sums >= others
	switch label := totalLabel(r); {
	case label == "":
		return addsUp && misfits > 0 && r.text(0) == "", addsUp
	case earlierTotals > 0 && !strings.HasPrefix(strings.ToLower(label), "grand"):
		return false, true
	case onlyTotal().MatchString(label):
		return sums > 0 || misfits > 0, true
	}
	return sums > 0 && (misfits > 0 || sums > 1), true
}
