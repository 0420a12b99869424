package layout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// A Row is one of a sheet or a CSV file. Cells are Text where the file gives no type.
type Row struct {
	Number int
	Cells  []table.Cell // valid until the next row
}

// A Scan calls yield with each row of a grid in turn, until that fails.
type Scan func(yield func(Row) error) error

// Cell returns the cell in a column, which is empty past the end of the row.
func (r Row) Cell(i int) table.Cell {
	if i < len(r.Cells) {
		return r.Cells[i]
	}
	return table.Cell{}
}

// Text returns the text in a column.
func (r Row) Text(i int) string { return r.Cell(i).Text }

// Label returns the text of the first filled cell.
func (r Row) Label() string {
	for _, c := range r.Cells {
		if c.Text != "" {
			return c.Text
		}
	}
	return ""
}

// Width is the length of the row without its trailing empty cells.
func (r Row) Width() int {
	n := len(r.Cells)
	for n > 0 && r.Cells[n-1].Text == "" {
		n--
	}
	return n
}

// Within returns the part of the row in a range of columns.
func (r Row) Within(left, right int) Row {
	return Row{r.Number, r.Cells[min(left, len(r.Cells)):min(right, len(r.Cells))]}
}

// Clone returns a row that outlasts the scan.
func (r Row) Clone() Row { return Row{r.Number, slices.Clone(r.Cells)} }

func (r Row) equal(other Row) bool {
	return r.Text(0) == other.Text(0) && slices.Equal(r.Cells[:r.Width()], other.Cells[:other.Width()])
}

// String quotes the row for a note.
func (r Row) String() string {
	var parts []string
	for _, c := range r.Cells {
		if c.Text != "" {
			parts = append(parts, c.Text)
		}
	}
	return fmt.Sprintf("%q", table.Clip(strings.Join(parts, " | "), 80))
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

func (r Row) texts(width int) []string {
	texts := make([]string, width)
	for i := range texts {
		texts[i] = r.Text(i)
	}
	return texts
}

func (r Row) hasRepeats() bool { return repeatAt(r.texts(len(r.Cells))) >= 0 }
