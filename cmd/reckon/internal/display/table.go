package display

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const columnGap = "  "

// Table writes rows to standard output in columns. The first row is the heading,
// and the columns in right are set to the right. On a terminal the last column
// is cut to fit.
func (s *Screen) Table(rows [][]string, right ...int) error {
	lines := grid(oneLineEach(rows), func(column int) bool { return slices.Contains(right, column) }, 0)
	if width, _ := s.out.size(); width > 0 {
		lines = clipEach(lines, width)
	} else {
		lines = slices.Delete(lines, 1, 2) // the rule is in a script's way
	}
	return s.out.write(lines)
}

// Grid is [Screen.Table] for rows of which nothing may be cut: what is too wide is wrapped.
func (s *Screen) Grid(rows [][]string, right ...int) error {
	width, _ := s.out.size()
	if width == 0 || len(rows) == 1 {
		return s.Table(rows, right...)
	}
	return s.out.write(grid(oneLineEach(rows), func(column int) bool { return slices.Contains(right, column) }, width))
}

func oneLineEach(rows [][]string) [][]string {
	for _, row := range rows {
		for i, cell := range row {
			row[i] = oneLine(cell)
		}
	}
	return rows
}

// grid lays out styled cells under a heading, wrapping them to fit the width.
// No word or number is broken: a table too wide for that becomes a list of records.
func grid(rows [][]string, isRight func(column int) bool, width int) (lines []string) {
	widths := columnWidths(rows, width)
	if widths == nil {
		return records(rows, width)
	}
	for r, row := range rows {
		cells, height := make([][]string, len(row)), 0
		for i, cell := range row {
			cells[i] = wrap(cell, widths[i])
			if r == 0 {
				bold.each(cells[i])
			}
			height = max(height, len(cells[i]))
		}
		for y := range height {
			parts := make([]string, len(row))
			for i, cell := range cells {
				if y < len(cell) {
					parts[i] = cell[y]
				}
				if pad := strings.Repeat(" ", max(widths[i]-ansi.StringWidth(parts[i]), 0)); isRight(i) {
					parts[i] = pad + parts[i]
				} else {
					parts[i] += pad
				}
			}
			lines = append(lines, strings.TrimRight(strings.Join(parts, columnGap), " "))
		}
		if r == 0 {
			rules := make([]string, len(widths))
			for i, w := range widths {
				rules[i] = strings.Repeat("─", w)
			}
			lines = append(lines, faint.of(strings.Join(rules, columnGap)))
		}
	}
	return lines
}

// columnWidths narrows the widest columns until all fit, or returns nil if they cannot.
func columnWidths(rows [][]string, width int) []int {
	widths, least := make([]int, len(rows[0])), make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
			for word := range strings.FieldsSeq(ansi.Strip(cell)) {
				least[i] = max(least[i], min(ansi.StringWidth(word), 30)) // a longer one is no word
			}
		}
	}
	if width == 0 {
		return widths
	}
	total := len(columnGap) * (len(widths) - 1)
	for i := range widths {
		widths[i] = min(widths[i], width)
		total += widths[i]
	}
	for ; total > width; total-- {
		widest := -1
		for i, w := range widths {
			if w > least[i] && (widest < 0 || w > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return nil
		}
		widths[widest]--
	}
	return widths
}

func records(rows [][]string, width int) (lines []string) {
	for _, row := range rows[1:] {
		if len(lines) > 0 {
			lines = append(lines, "")
		}
		for i, cell := range row {
			lines = append(lines, hang("", "  ", wrap(bold.of(rows[0][i])+": "+cell, inset(width, 2)))...)
		}
	}
	return lines
}
