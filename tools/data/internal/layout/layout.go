// Package layout finds the tables in a sheet or a CSV file, and in each the
// header and the data:
//
//	Sales by shop                    a title
//	        Units       Sales        a header, here of two levels
//	Shop    2023  2024  2023  2024
//	        pcs   pcs   EUR   EUR    details
//	Quay    1     2     10    20     the data; Shop is its key column
//	Mill    3     4     30    40
//	Total   4     6     40    60     still data here: see package totals
//	Source: the tills                a footer
//
// A line with several cells is a record. The shape of some records is what each of
// their columns mostly holds. Nearly every rule asks whether a line fits that shape,
// as data does, or has text where the shape has values, as a header does.
//
// [FindBlocks] goes from the whole to the parts:
//
//  1. It cuts the grid into regions, at empty columns (beside.go) and where
//     another header starts (stacked.go), until each has at most one table.
//  2. Such a region is a section (section.go). It may be a list of names and
//     values (pairs.go).
//  3. Otherwise its header is sought from the top (header.go, details.go,
//     periods.go) and its footer from the bottom (footer.go), and its columns
//     are named (names.go). That makes a [Block].
//
// A long CSV file is first reduced to an [Outline].
package layout

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/workbook"
)

const (
	// maxBlocks bounds the tables of a grid. Smaller ones are left out.
	maxBlocks = 200
	// maxTitled is how many titled sections with one header are still separate tables.
	maxTitled = 50
	// maxCuts is how often a region is cut, by turns down and across.
	maxCuts = 4
)

// A layout is the blocks of a grid. They are found by cutting it into regions, at
// empty columns and where a new header starts, until each has at most one table.
type layout struct {
	csv    bool
	blocks []*Block
	loose  []*Line // that are in no block
	// largest is the best of the regions that are no table, for a grid that has none.
	largest *section
}

// A region is a part of a grid. Its lines have only the cells from left to right.
type region struct {
	lines       []*Line
	left, right int
}

// FindBlocks returns the tables among the lines of a grid, from the top left.
func FindBlocks(lines []*Line, declared []workbook.Table, csv bool) []*Block {
	y := layout{csv: csv}
	for _, t := range declared[:min(len(declared), maxBlocks)] {
		lines = y.declare(t, lines)
	}
	for len(lines) > 1 && IsComment(lines[0].Row) && IsComment(lines[1].Row) { // the last may be the header
		y.loose, lines = append(y.loose, lines[0]), lines[1:]
	}
	y.cut(region{lines, 0, math.MaxInt}, 0)
	// Where there is no table but names and values, the best of the rest is one.
	if s := y.largest; s != nil && all(y.blocks, func(b *Block) bool { return b.pairs && s.usual > 2 }) {
		own := map[*Line]bool{}
		for _, l := range s.lines {
			own[l] = true
		}
		y.loose = slices.DeleteFunc(y.loose, func(l *Line) bool { return own[l] })
		y.blocks = append(y.blocks, s.block())
	}
	slices.SortStableFunc(y.blocks, func(a, b *Block) int { return cmp.Or(a.Top()-b.Top(), a.Left-b.Left) })
	if y.blocks == nil {
		return nil
	}
	if main := MainBlock(y.blocks); main.pairs {
		main.Names = nil // it is a table without a header
	}
	y.assignLoose()
	return y.blocks
}

// declare makes a block of a range that the workbook declares, and returns the rest of the lines.
func (y *layout) declare(t workbook.Table, lines []*Line) []*Line {
	b := &Block{Left: t.From.Column, Right: t.To.Column + 1, Start: t.From.Row + 1, End: t.To.Row + 2, title: t.Name}
	from, _ := slices.BinarySearchFunc(lines, b.Start, func(l *Line, number int) int { return l.Number - number })
	to, _ := slices.BinarySearchFunc(lines, b.End, func(l *Line, number int) int { return l.Number - number })
	own := reshape(lines[from:to], func(r Row) Row { return r.Within(b.Left, b.Right) })
	if len(own) == 0 {
		return lines
	}
	if t.Header && own[0].Number == b.Start {
		b.Header, b.Names, b.Start, own = own[:1], own[0].texts(own[0].Width()), b.Start+1, own[1:]
	}
	b.Lines, b.size = own, len(own)*(b.Right-b.Left)
	if n := len(own) - 1; t.Totals && n >= 0 && own[n].Number == b.End-1 {
		b.Lines, b.DeclaredTotals, b.End = own[:n], own[n:], b.End-1
	} else {
		b.setTail(1)
	}
	y.blocks = append(y.blocks, b)

	if to < len(lines) {
		lines[to].Gap++
	}
	return slices.Concat(lines[:from], reshape(lines[from:to], func(r Row) Row {
		if r.Width() <= b.Right {
			return r.Within(0, b.Left)
		}
		r.Cells = slices.Clone(r.Cells)
		clear(r.Within(b.Left, b.Right).Cells)
		return r
	}), lines[to:])
}

func (y *layout) cut(r region, depth int) {
	if len(r.lines) == 0 {
		return
	}
	if depth < maxCuts {
		parts := r.sideBySide()
		if len(parts) == 1 {
			parts = r.stacked(true)
			if len(parts) > maxTitled {
				parts = r.stacked(false)
			}
		}
		if len(parts) > 1 {
			for _, part := range parts {
				y.cut(part, depth+1)
			}
			return
		}
	}
	y.read(newSection(r, y.csv), depth > 0 || y.blocks != nil)
}

// read finds the one table of a section, and any names and values above it.
func (y *layout) read(s *section, hasNeighbours bool) {
	if b := s.pairs(); b != nil && hasNeighbours && len(y.blocks) < maxBlocks {
		y.blocks = append(y.blocks, b)
		return
	}
	b := s.block()
	if !s.isTable(b) || len(y.blocks) >= maxBlocks {
		y.loose = append(y.loose, s.lines...)
		if y.largest == nil || len(s.lines) > len(y.largest.lines) {
			y.largest = s
		}
		return
	}
	if len(b.Above) > 1 {
		if details := newSection(region{b.Above, s.left, s.right}, y.csv).pairs(); details != nil {
			y.blocks, b.Above, b.title = append(y.blocks, details), details.Below, titleOf(details.Below)
			details.Below = nil
		}
	}
	y.blocks = append(y.blocks, b)
}

// assignLoose gives each line that is in no block to the nearest, for its notes.
func (y *layout) assignLoose() {
	for _, l := range y.loose {
		distance := func(b *Block) int { return max(b.Top()-l.Number, l.Number-b.End+1, 0) }
		switch b := slices.MinFunc(y.blocks, func(a, b *Block) int { return distance(a) - distance(b) }); {
		case l.Number < b.Top():
			b.Above = append(b.Above, l)
		case l.Number >= b.End:
			b.Below = append(b.Below, l)
		default:
			b.Beside = append(b.Beside, l)
		}
	}
	for _, b := range y.blocks {
		for _, lines := range []*[]*Line{&b.Above, &b.Below} {
			*lines = slices.DeleteFunc(slices.Clone(*lines), isSyntax)
			slices.SortStableFunc(*lines, func(a, b *Line) int { return a.Number - b.Number })
		}
	}
}

// isSyntax reports whether a line is a code fence or Excel's "sep=;", which deserve no note.
func isSyntax(l *Line) bool {
	return strings.HasPrefix(l.Text(0), fence) || len(l.Text(0)) <= len(`"sep=;"`) && strings.HasPrefix(strings.ToLower(strings.Trim(l.Text(0), `"`)), "sep=")
}
