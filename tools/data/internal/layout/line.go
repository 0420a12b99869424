package layout

import (
	"slices"

	"github.com/reckon/reckon/tools/data/internal/literal"
)

// A Line is a row that is not empty, as the layout sees it.
type Line struct {
	Row
	Last          int // the number of the last row that it stands for: see [Outline]
	Gap           int // how many empty rows stand above it
	Hidden        bool
	aside         bool // it interrupts a table, as a summary of the rows so far does
	Filled, First int  // how many cells hold something, and the first of them
	classes       []literal.Class
}

// NewLine makes a line of a row that has so many empty ones above it.
func NewLine(r Row, gap int) *Line {
	l := &Line{Row: r, Last: r.Number, Gap: gap}
	for i, c := range slices.Backward(r.Cells) {
		if c.Text != "" {
			l.Filled, l.First = l.Filled+1, i
		}
	}
	return l
}

// IsRecord tells a line that may be part of a table from one that may be a title or a remark.
func (l *Line) IsRecord() bool { return l.Filled > 1 && !l.aside }

// IsElided reports whether the line stands for several rows: see [Outline].
func (l *Line) IsElided() bool { return l.Last > l.Number }

// Class returns that of the cell in a column.
func (l *Line) Class(i int) literal.Class {
	if l.classes == nil {
		l.classes = make([]literal.Class, len(l.Cells))
		for i, c := range l.Cells {
			l.classes[i] = literal.ClassOf(c)
		}
	}
	if i < len(l.classes) {
		return l.classes[i]
	}
	return literal.Missing
}

// HasValues reports whether the line has a number, a date or the like.
func (l *Line) HasValues() bool {
	for i := range l.Cells {
		if l.Class(i) > literal.Text {
			return true
		}
	}
	return false
}

// reshape returns lines with other cells, less those that are then empty.
func reshape(lines []*Line, cells func(Row) Row) (out []*Line) {
	gap := 0
	for _, old := range lines {
		l := NewLine(cells(old.Row), gap+old.Gap)
		l.Last, l.Hidden, l.aside = old.Last, old.Hidden, old.aside
		if l.Filled > 0 {
			out, gap = append(out, l), 0
		} else {
			gap = l.Gap + 1
		}
	}
	return out
}

func records(lines []*Line) []*Line {
	return slices.DeleteFunc(slices.Clone(lines), func(l *Line) bool { return !l.IsRecord() })
}

func firstOf(lines []*Line, n int) []*Line { return lines[:min(len(lines), n)] }
func lastOf(lines []*Line, n int) []*Line  { return lines[max(0, len(lines)-n):] }

func count[T any](items []T, is func(T) bool) (n int) {
	for _, item := range items {
		if is(item) {
			n++
		}
	}
	return n
}

func all[T any](items []T, is func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !is(item) })
}
