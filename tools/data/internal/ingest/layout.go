package ingest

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

// A block is where a table is in a grid.
type block struct {
	left, right int // columns; right is the first that is not in it
	start, end  int // the numbers of its rows of data; end is the first that is not
	title       string
	header      []*line
	names       []string
	doubtful    bool         // the last line of the header could be data
	pairs       bool         // it has names down one column and their values down the next
	skip        map[int]bool // the rows within it that are no data
	fill        []int        // the columns in which a label stands for the rows below it
	lines       []*line      // its rows of data, of which those of a long table are elided
	tail        []*line      // the last of them, which may sum it up
	size        int          // in cells

	// What is left out around it, for notes.
	above, between, within, below, beside, declaredTotals []*line
}

// A layout is the blocks of a grid. They are found by cutting it into regions, at
// empty columns and where a new header starts, until each has at most one table.
type layout struct {
	csv    bool
	blocks []*block
	loose  []*line // that are in no block
	// largest is the best of the regions that are no table, for a grid that has none.
	largest *section
}

// A region is a part of a grid. Its lines have only the cells from left to right.
type region struct {
	lines       []*line
	left, right int
}

// findBlocks returns the tables among the lines of a grid, from the top left.
func findBlocks(lines []*line, declared []workbook.Table, csv bool) []*block {
	y := layout{csv: csv}
	for _, t := range declared[:min(len(declared), maxBlocks)] {
		lines = y.declare(t, lines)
	}
	for len(lines) > 1 && isComment(lines[0].row) && isComment(lines[1].row) { // the last may be the header
		y.loose, lines = append(y.loose, lines[0]), lines[1:]
	}
	y.cut(region{lines, 0, math.MaxInt}, 0)
	if s := y.largest; s != nil && all(y.blocks, func(b *block) bool { return b.pairs && s.usual > 2 }) {
		own := map[*line]bool{}
		for _, l := range s.lines {
			own[l] = true
		}
		y.loose = slices.DeleteFunc(y.loose, func(l *line) bool { return own[l] })
		y.blocks = append(y.blocks, s.block())
	}
	slices.SortStableFunc(y.blocks, func(a, b *block) int { return cmp.Or(a.top()-b.top(), a.left-b.left) })
	if y.blocks == nil {
		return nil
	}
	if main := mainBlock(y.blocks); main.pairs {
		main.names = nil // it is a table without a header
	}
	y.assignLoose()
	return y.blocks
}

func (b *block) top() int {
	if b.header != nil {
		return b.header[0].number
	}
	return b.start
}

// tailStart returns the number of the first row of the tail, or else the end.
func (b *block) tailStart() int {
	if len(b.tail) > 0 {
		return b.tail[0].number
	}
	return b.end
}

// declare makes a block of a range that the workbook declares, and returns the rest of the lines.
func (y *layout) declare(t workbook.Table, lines []*line) []*line {
	b := &block{left: t.From.Column, right: t.To.Column + 1, start: t.From.Row + 1, end: t.To.Row + 2, title: t.Name}
	from, _ := slices.BinarySearchFunc(lines, b.start, func(l *line, number int) int { return l.number - number })
	to, _ := slices.BinarySearchFunc(lines, b.end, func(l *line, number int) int { return l.number - number })
	own := reshape(lines[from:to], func(r row) row { return r.within(b.left, b.right) })
	if len(own) == 0 {
		return lines
	}
	if t.Header && own[0].number == b.start {
		b.header, b.names, b.start, own = own[:1], own[0].texts(own[0].width()), b.start+1, own[1:]
	}
	if n := len(own) - 1; t.Totals && n >= 0 && own[n].number == b.end-1 {
		b.declaredTotals, b.end, own = own[n:], b.end-1, own[:n]
	} else {
		b.tail = own[max(0, n):]
	}
	b.lines, b.size = own, (len(own)+len(b.declaredTotals))*(b.right-b.left)
	y.blocks = append(y.blocks, b)

	if to < len(lines) {
		lines[to].gap++
	}
	return slices.Concat(lines[:from], reshape(lines[from:to], func(r row) row {
		if r.width() <= b.right {
			return r.within(0, b.left)
		}
		r.cells = slices.Clone(r.cells)
		clear(r.within(b.left, b.right).cells)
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
			if parts = r.stacked(true); len(parts) > maxTitled {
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
		if y.loose = append(y.loose, s.lines...); y.largest == nil || len(s.lines) > len(y.largest.lines) {
			y.largest = s
		}
		return
	}
	if len(b.above) > 1 {
		if details := newSection(region{b.above, s.left, s.right}, y.csv).pairs(); details != nil {
			y.blocks, b.above, b.title = append(y.blocks, details), details.below, titleOf(details.below)
			details.below = nil
		}
	}
	y.blocks = append(y.blocks, b)
}

// assignLoose gives each line that is in no block to the nearest, for its notes.
func (y *layout) assignLoose() {
	for _, l := range y.loose {
		distance := func(b *block) int { return max(b.top()-l.number, l.number-b.end+1, 0) }
		switch b := slices.MinFunc(y.blocks, func(a, b *block) int { return distance(a) - distance(b) }); {
		case l.number < b.top():
			b.above = append(b.above, l)
		case l.number >= b.end:
			b.below = append(b.below, l)
		default:
			b.beside = append(b.beside, l)
		}
	}
	for _, b := range y.blocks {
		for _, lines := range []*[]*line{&b.above, &b.below} {
			*lines = slices.DeleteFunc(slices.Clone(*lines), func(l *line) bool {
				return strings.HasPrefix(l.text(0), fence) || sepLine().MatchString(l.text(0)+", ")
			})
			slices.SortStableFunc(*lines, func(a, b *line) int { return a.number - b.number })
		}
	}
}

// mainBlock returns the block that takes the name of its sheet or file: the first
// that is about as large as any, and not a list of names and values.
func mainBlock(blocks []*block) *block {
	onlyPairs := all(blocks, func(b *block) bool { return b.pairs })
	weight := func(b *block) int {
		if b.pairs && !onlyPairs {
			return 0
		}
		return b.size + 1
	}
	most := weight(slices.MaxFunc(blocks, func(a, b *block) int { return weight(a) - weight(b) }))
	return blocks[slices.IndexFunc(blocks, func(b *block) bool { return 4*weight(b) >= 3*most })]
}
