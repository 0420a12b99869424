package ingest

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

const (
	headRows   = 200 // that are read to find the header
	searchRows = 40  // at either end, among which titles and footers are sought
)

// A head is the first rows of a grid, without the empty ones.
type head struct {
	rows []row
	// comments are the lines above rows that start with #, all but the last,
	// which may be the header.
	comments []row
	gaps     []bool // an empty row stands above
	csv      bool
	shape    []class // what each column mostly holds; text if nothing stands out
}

// findHeader fills in where the body starts and what its columns are called.
func (t *Table) findHeader() error {
	h, err := readHead(t.grid)
	if err != nil {
		return err
	}
	at := h.skipPreamble()
	var groups row
	if h.hasGroups(at) {
		groups, at = h.rows[at], at+1
	}
	header := h.rows[at]
	if above := slices.DeleteFunc(append(h.comments, h.rows[:at]...), func(r row) bool {
		return r.number == groups.number && hasRepeats(header) || strings.HasPrefix(r.text(0), fence) || sepLine().MatchString(r.text(0)+", ")
	}); len(above) > 0 {
		t.notef("Left out above the header: %s.", t.quoteRows(above))
	}

	t.body.width = len(header.cells)
	if h.isData(at) {
		t.body.start = header.number
		t.notef("The first row holds data, not names, so the columns are numbered.")
		return nil
	}
	t.body.start, t.body.header, t.body.names = header.number+1, header, joinNames(groups, header)
	if at+2 < len(h.rows) && (h.isUnits(h.rows[at+1]) || isRule(h.rows[at+1])) {
		units := h.rows[at+1]
		t.body.start = units.number + 1
		t.notef("Left out below the header, as a row of units or dashes: %s.", t.quoteRows([]row{units}))
	}
	return nil
}

func readHead(g grid) (*head, error) {
	h, gap := &head{csv: g.delimiter != 0}, false
	err := g.scan(func(r row) error {
		if r.filled() == 0 {
			gap = true
			return nil
		}
		if len(h.rows) == 1 && isComment(h.rows[0]) && isComment(r) {
			h.comments, h.rows, h.gaps = append(h.comments, h.rows[0]), nil, nil
		}
		h.rows, h.gaps, gap = append(h.rows, r.clone()), append(h.gaps, gap), false
		if len(h.rows) == headRows {
			return table.ErrEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, table.ErrEnough) {
		return nil, err
	}
	if len(h.rows) == 0 {
		return nil, ErrEmpty
	}
	h.shape = shapeOf(h.rows[max(1, min(len(h.rows)/3, searchRows)):])
	return h, nil
}

func isComment(r row) bool {
	first := r.text(0)
	return strings.HasPrefix(first, "# ") || strings.HasPrefix(first, "##") || first == "#" && r.filled() == 1
}

// shapeOf returns, for each column, the class of at least half of its values.
func shapeOf(rows []row) []class {
	var counts [][classes]int
	for _, r := range rows {
		for len(counts) < len(r.cells) {
			counts = append(counts, [classes]int{})
		}
		for i, c := range r.cells {
			counts[i][classOf(c)]++
		}
	}
	shape := make([]class, len(counts))
	for i, count := range counts {
		shape[i] = text
		for c := number; c < classes; c++ {
			if count[c] > 0 && count[c] >= count[shape[i]] {
				shape[i] = c
			}
		}
	}
	return shape
}

// match counts the cells of a row that stand in columns of numbers, dates or
// the like: the values, which are of that sort, and the labels, which are not.
func (h *head) match(r row) (values, labels int) {
	for i, want := range h.shape {
		switch got := classOf(r.cell(i)); {
		case want == text || got == missing:
		case got == want:
			values++
		default:
			labels++
		}
	}
	return values, labels
}

// skipPreamble returns the index of the first row that is no title or remark.
func (h *head) skipPreamble() int {
	var fills []int
	for _, r := range h.rows[len(h.rows)/3:] {
		fills = append(fills, r.filled())
	}
	slices.Sort(fills)
	usual := fills[len(fills)/2]
	last := min(len(h.rows)-1, searchRows)

	start := 0
	for i := 1; i < last; i++ {
		if h.gaps[i] && h.startsTable(start, i) {
			start = i
		}
	}
	for start < last && h.isRemark(start, usual) {
		start++
	}
	return start
}

// startsTable reports whether the row at i, below an empty one, is a header
// and the rows from start up to it are details such as "Account: 123".
func (h *head) startsTable(start, i int) bool {
	header := h.rows[i]
	values, labels := h.match(header)
	if values > 0 && !h.isPeriods(i) || header.filled() < 2 {
		return false
	}
	typed := labels > 0 || values > 0
	for _, r := range h.rows[start:i] {
		pair := typed && r.filled() == 2 && r.text(r.first()) != header.text(header.first())
		if r.filled() >= header.filled() && (!pair || h.namesColumns(h.rows[start]) && i-start > 1 && h.fits(h.rows[i-1])) {
			return false
		}
	}
	return typed || header.filled() > 2
}

func (h *head) namesColumns(r row) bool {
	values, labels := h.match(r)
	return labels > 0 && values == 0
}

func (h *head) fits(r row) bool {
	values, labels := h.match(r)
	return values > 0 && labels == 0
}

// isRemark reports whether the row at i is too narrow to head the table, in
// which a row usually fills so many cells.
func (h *head) isRemark(i, usual int) bool {
	r, next := h.rows[i], h.rows[i+1]
	switch filled := r.filled(); {
	case strings.HasPrefix(r.text(0), fence):
		return true
	case usual < 2:
		// One column: a title is told from the name only by the gap below it.
		return filled == 1 && (next.filled() > 1 || h.gaps[i+1] && h.namesColumns(next))
	case filled == 1:
		// Above an index column without a name, a header of two is half empty.
		return r.text(1) == "" || next.filled() > 2 || !h.fits(next)
	case isComment(r) && (filled < usual || h.namesColumns(next)) && !h.fits(next):
		return true
	case filled >= usual:
		return h.csv && h.namesColumns(next) && len(r.cells) != len(next.cells) && next.filled() >= usual && !h.isUnits(next)
	case h.hasGroups(i):
		return false
	}
	// A header may lack names, but then no fuller one comes after it.
	for j := i + 1; j < min(len(h.rows), searchRows); j++ {
		if below := h.rows[j]; below.filled() >= usual {
			typed := slices.ContainsFunc(h.shape, func(c class) bool { return c != text })
			return h.namesColumns(below) || h.isPeriods(j) || !typed && r.filled()*2 <= usual
		}
	}
	return false
}

// hasGroups reports whether the row at i names groups of the columns that the
// next row names, as cells merged across them do.
func (h *head) hasGroups(i int) bool {
	if i+2 >= len(h.rows) || h.gaps[i+1] {
		return false
	}
	upper, lower := h.rows[i], h.rows[i+1]
	if h.csv && len(upper.cells) < lower.extent() || upper.filled() < 2 || !h.namesColumns(lower) && !h.isPeriods(i+1) {
		return false
	}
	if h.isUnits(lower) && upper.extent() >= lower.extent() {
		return false
	}
	for j := upper.first() + 1; j < lower.extent(); j++ {
		if lower.text(j) != "" && (upper.text(j) == "" || upper.text(j) == upper.text(j-1)) {
			return true
		}
	}
	return false
}

// joinNames returns the names of a header, with their groups in front if that
// is needed to tell them apart.
func joinNames(groups, header row) []string {
	names := make([]string, max(header.extent(), groups.extent()))
	repeats, group := hasRepeats(header), ""
	for i := range names {
		if groups.text(i) != "" {
			group = groups.text(i)
		}
		switch name := header.text(i); {
		case name == "":
			names[i] = groups.text(i)
		case repeats && name != group:
			names[i] = trim(group + " " + name)
		default:
			names[i] = name
		}
	}
	return names
}

func hasRepeats(header row) bool {
	seen := map[string]bool{}
	for _, c := range header.cells {
		if c.Text != "" && seen[c.Text] {
			return true
		}
		seen[c.Text] = true
	}
	return false
}

// isData reports whether the row at i is like those below it, so no header.
func (h *head) isData(i int) bool {
	r := h.rows[i]
	if i == len(h.rows)-1 {
		return !slices.ContainsFunc(r.cells, func(c table.Cell) bool { return classOf(c) == text })
	}
	return h.fits(r) && !h.isPeriods(i)
}

// isPeriods reports whether the row at i names its columns of numbers by years
// in order, or by 0, 1, 2 and so on as pandas does.
func (h *head) isPeriods(i int) bool {
	r := h.rows[i]
	var years []int
	below, yearsBelow, counts := 0, 0, r.text(0) == "" && r.extent() > 1
	for j, want := range h.shape {
		counts = counts && (j == 0 || r.text(j) == strconv.Itoa(j-1))
		if want != number || classOf(r.cell(j)) != number {
			continue
		}
		year, ok := asYear(r.text(j))
		if !ok {
			return counts && r.text(r.extent()-1) == strconv.Itoa(r.extent()-2)
		}
		years = append(years, year)
		for _, other := range h.rows[i+1:] {
			if _, ok := asYear(other.text(j)); ok {
				yearsBelow++
			}
			if other.text(j) != "" {
				below++
			}
		}
	}
	if values, _ := h.match(r); values == 0 || values > len(years) {
		return false
	}
	if len(years) > 1 && years[0] > years[1] {
		slices.Reverse(years)
	}
	return slices.IsSorted(years) && yearsBelow*2 <= below
}

func asYear(s string) (int, bool) {
	year, err := strconv.Atoi(s)
	return year, err == nil && year >= 1800 && year <= 2200
}

// isRule reports whether a row has nothing but dashes.
func isRule(r row) bool {
	return !slices.ContainsFunc(r.cells, func(c table.Cell) bool { return strings.Trim(c.Text, "-=:") != "" })
}

// isUnits reports whether a row has short labels where numbers belong, and no
// value there, nor more than a dash where text belongs.
func (h *head) isUnits(r row) bool {
	if !h.namesColumns(r) {
		return false
	}
	for i, c := range r.cells {
		bracketed := strings.HasPrefix(c.Text, "(") || strings.HasPrefix(c.Text, "[")
		typed := i < len(h.shape) && h.shape[i] != text
		if !bracketed && classOf(c) != missing && (!typed || len(c.Text) > 12) {
			return false
		}
	}
	return true
}
