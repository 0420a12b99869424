package layout

import (
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// MaxSummaries is how many of a table's last rows may sum it up.
const MaxSummaries = 6

// A Block is where a table is in a grid.
type Block struct {
	Left, Right int // columns; Right is the first that is not in it
	Start, End  int // the numbers of its rows of data; End is the first that is not
	title       string
	Header      []*Line
	Names       []string
	Doubtful    bool         // the last line of the header could be data
	pairs       bool         // it has names down one column and their values down the next
	Skip        map[int]bool // the rows within it that are no data
	Fill        []int        // the columns in which a label stands for the rows below it
	Lines       []*Line      // its rows of data, of which those of a long table are elided
	Tail        []*Line      // the last of them, which may sum it up
	size        int          // in cells

	// What is left out around it, for notes.
	Above, Below, Beside []*Line
	Between              []*Line // its header and its data
	Within               []*Line // its data
	DeclaredTotals       []*Line
}

// Top returns the number of the first row of the header, or else of the data.
func (b *Block) Top() int {
	if b.Header != nil {
		return b.Header[0].Number
	}
	return b.Start
}

// TailStart returns the number of the first row of the tail, or else the end.
func (b *Block) TailStart() int {
	if len(b.Tail) > 0 {
		return b.Tail[0].Number
	}
	return b.End
}

// setTail takes up to so many of the last lines for the tail.
func (b *Block) setTail(n int) {
	b.Tail = lastOf(b.Lines, n)
	for slices.ContainsFunc(b.Tail, (*Line).IsElided) {
		b.Tail = b.Tail[1:]
	}
}

// IsData reports whether a row within the block, cut to its columns, is one of the table's.
func (b *Block) IsData(r Row) bool { return r.Width() > 0 && !b.Skip[r.Number] && !b.RepeatsHeader(r) }

// DataLines returns the lines for which [Block.IsData] holds.
func (b *Block) DataLines(lines []*Line) []*Line {
	return slices.DeleteFunc(slices.Clone(lines), func(l *Line) bool { return !b.IsData(l.Row) })
}

// RepeatsHeader finds the headers of a report's pages, or of files that were joined end to end.
func (b *Block) RepeatsHeader(r Row) bool {
	for _, l := range b.Header {
		if l.IsRecord() && isHeading(r.Cell(l.First), l.Cell(l.First)) && slices.EqualFunc(r.Cells[:r.Width()], l.Cells[:l.Width()], isHeading) {
			return true
		}
	}
	return false
}

// isHeading reports whether a cell is a heading, or its first or last lines:
// a header whose levels share a cell may come again with a row for each.
func isHeading(c, heading table.Cell) bool {
	n := len(heading.Text) - len(c.Text)
	if n <= 0 || c.Text == "" {
		return c.Text == heading.Text
	}
	return heading.Text[len(c.Text)] == '\n' && strings.HasPrefix(heading.Text, c.Text) || heading.Text[n-1] == '\n' && strings.HasSuffix(heading.Text, c.Text)
}

// Name returns what tells the block from the others of its grid, of which it is the nth.
func (b *Block) Name(n int) string {
	switch {
	case b.title != "" && len(b.title) <= 48:
		return b.title
	case b.pairs:
		return "details"
	}
	return strconv.Itoa(n + 1)
}

// MainBlock returns the block that takes the name of its sheet or file: the first
// that is about as large as any, and not a list of names and values.
func MainBlock(blocks []*Block) *Block {
	if len(blocks) == 0 {
		return nil
	}
	onlyPairs := all(blocks, func(b *Block) bool { return b.pairs })
	weight := func(b *Block) int {
		if b.pairs && !onlyPairs {
			return 0
		}
		return b.size + 1
	}
	most := weight(slices.MaxFunc(blocks, func(a, b *Block) int { return weight(a) - weight(b) }))
	return blocks[slices.IndexFunc(blocks, func(b *Block) bool { return 4*weight(b) >= 3*most })]
}
