package ingest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// A row is one of a sheet or a CSV file. Cells are Text where the file gives no type.
type row struct {
	number int
	cells  []table.Cell // valid until the next row
}

// A scan calls yield with each row of a grid in turn, until that fails.
type scan func(yield func(row) error) error

func (r row) cell(i int) table.Cell {
	if i < len(r.cells) {
		return r.cells[i]
	}
	return table.Cell{}
}

func (r row) text(i int) string { return r.cell(i).Text }

// label returns the text of the first filled cell.
func (r row) label() string {
	for _, c := range r.cells {
		if c.Text != "" {
			return c.Text
		}
	}
	return ""
}

// width is the length of the row without its trailing empty cells.
func (r row) width() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1].Text == "" {
		n--
	}
	return n
}

// within returns the part of the row in a range of columns.
func (r row) within(left, right int) row {
	return row{r.number, r.cells[min(left, len(r.cells)):min(right, len(r.cells))]}
}

// clone returns a row that outlasts the scan.
func (r row) clone() row { return row{r.number, slices.Clone(r.cells)} }

func (r row) equal(other row) bool {
	return r.text(0) == other.text(0) && slices.Equal(r.cells[:r.width()], other.cells[:other.width()])
}

// String quotes the row for a note.
func (r row) String() string {
	var parts []string
	for _, c := range r.cells {
		if c.Text != "" {
			parts = append(parts, c.Text)
		}
	}
	return fmt.Sprintf("%q", table.Clip(strings.Join(parts, " | "), 80))
}

// A line is a row that is not empty, as the layout sees it.
type line struct {
	row
	last          int // the number of the last row that it stands for: see [outline]
	gap           int // how many empty rows stand above it
	hidden        bool
	aside         bool // it interrupts a table, as a summary of the rows so far does
	filled, first int  // how many cells hold something, and the first of them
	classes       []class
}

func newLine(r row, gap int) *line {
	l := &line{row: r, last: r.number, gap: gap}
	for i, c := range slices.Backward(r.cells) {
		if c.Text != "" {
			l.filled, l.first = l.filled+1, i
		}
	}
	return l
}

// isRecord tells a line that may be part of a table from one that may be a title or a remark.
func (l *line) isRecord() bool { return l.filled > 1 && !l.aside }

// isElided reports whether the line stands for several rows: see [outline].
func (l *line) isElided() bool { return l.last > l.number }

func (l *line) class(i int) class {
	if l.classes == nil {
		l.classes = make([]class, len(l.cells))
		for i, c := range l.cells {
			l.classes[i] = classOf(c)
		}
	}
	if i < len(l.classes) {
		return l.classes[i]
	}
	return missing
}

// hasValues reports whether the line has a number, a date or the like.
func (l *line) hasValues() bool {
	for i := range l.cells {
		if l.class(i) > text {
			return true
		}
	}
	return false
}

// repeatAt returns the first column whose text stands in a later one too, or -1.
func repeatAt(texts []string) int {
	at, seen := -1, map[string]bool{}
	for i, s := range slices.Backward(texts) {
		if s != "" && seen[s] {
			at = i
		}
		seen[s] = true
	}
	return at
}

func (r row) texts(width int) []string {
	texts := make([]string, width)
	for i := range texts {
		texts[i] = r.text(i)
	}
	return texts
}

func (r row) hasRepeats() bool { return repeatAt(r.texts(len(r.cells))) >= 0 }

// reshape returns lines with other cells, less those that are then empty.
func reshape(lines []*line, cells func(row) row) (out []*line) {
	gap := 0
	for _, old := range lines {
		l := newLine(cells(old.row), gap+old.gap)
		if l.last, l.hidden, l.aside, gap = old.last, old.hidden, old.aside, 0; l.filled > 0 {
			out = append(out, l)
		} else {
			gap = l.gap + 1
		}
	}
	return out
}

func records(lines []*line) []*line {
	return slices.DeleteFunc(slices.Clone(lines), func(l *line) bool { return !l.isRecord() })
}

// A shape is what each column of a table mostly holds; text if nothing stands out.
type shape []class

// shapeOf leaves out the first third of the lines, where a header may be.
func shapeOf(lines []*line) shape {
	var counts [][classes]int
	for _, l := range lines[min(len(lines)/3, searchRows):] {
		for len(counts) < len(l.cells) {
			counts = append(counts, [classes]int{})
		}
		for i := range l.cells {
			counts[i][l.class(i)]++
		}
	}
	s := make(shape, len(counts))
	for i, count := range counts {
		s[i] = text
		for c := number; c < classes; c++ {
			if count[c] > 0 && count[c] >= count[s[i]] {
				s[i] = c
			}
		}
	}
	for len(s) > 0 && s[len(s)-1] == text {
		s = s[:len(s)-1]
	}
	return s
}

// typed reports whether any column holds something other than text.
func (s shape) typed() bool { return len(s) > 0 }

func (s shape) isText(i int) bool { return i >= len(s) || s[i] == text }

// match counts the cells of a line that stand in columns of numbers, dates or
// the like: the values, which are of that sort, and the labels, which are not.
func (s shape) match(l *line) (values, labels int) {
	for i, want := range s {
		switch got := l.class(i); {
		case want == text || got < text:
		case got == want:
			values++
		default:
			labels++
		}
	}
	return values, labels
}

func (s shape) fits(l *line) bool {
	values, labels := s.match(l)
	return values > 0 && labels == 0
}

func (s shape) isNamedBy(l *line) bool {
	values, labels := s.match(l)
	return labels > 0 && values == 0
}
