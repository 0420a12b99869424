package ingest

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/reckon/reckon/tools/data/internal/workbook"
)

// A grid is a sheet or a CSV file.
type grid struct {
	scan      scan   // can be called again
	unit      string // what a row's number counts: "line" or "row"
	delimiter byte   // of a CSV file
}

// readBlocks returns a table for each block of a grid. A body that has been given
// all its rows already is passed as started.
func (r *reading) readBlocks(g *grid, blocks []*block, started *body, inMemory func(*block) scan) ([]*Table, error) {
	var bodies []*body
	defer func() {
		for _, b := range bodies {
			b.abandon()
		}
	}()
	var pending []*body
	for _, block := range blocks {
		b := started
		if b == nil || b.block != block {
			b = r.newBody(block, g)
			pending = append(pending, b)
		}
		bodies = append(bodies, b)
	}
	if err := feed(g, pending, inMemory); err != nil {
		return nil, err
	}
	// A body asks for its rows again if some turn out to be totals, and again if its types turn out wrong.
	settle := func(b *body) (bool, error) { return b.settleTotals(g) }
	if _, err := feedAgain(g, bodies, inMemory, settle); err != nil {
		return nil, err
	}
	retyped, err := feedAgain(g, bodies, inMemory, func(b *body) (bool, error) {
		if err := b.examine(); err != nil {
			return false, err
		}
		b.noteLayout()
		return b.finish()
	})
	if err != nil {
		return nil, err
	}
	for _, b := range retyped {
		if _, err := b.finish(); err != nil {
			return nil, err
		}
	}
	var tables []*Table
	for n, b := range bodies {
		if err := b.loadTotals(); err != nil {
			return nil, err
		}
		if b.block != mainBlock(blocks) {
			b.table.Block = b.name(n)
		}
		b.table.Partial = b.table.Partial || len(blocks) > 1
		tables = append(tables, b.table)
	}
	return tables, nil
}

// name returns what tells the block from the others of its grid, of which it is the nth.
func (b *block) name(n int) string {
	switch {
	case b.title != "" && len(b.title) <= 48:
		return b.title
	case b.pairs:
		return "details"
	}
	return strconv.Itoa(n + 1)
}

// feedAgain takes a step with each body, and feeds and returns those that then ask for their rows again.
func feedAgain(g *grid, bodies []*body, inMemory func(*block) scan, step func(*body) (again bool, err error)) (asking []*body, err error) {
	for _, b := range bodies {
		again, err := step(b)
		if err != nil {
			return nil, err
		}
		if again {
			asking = append(asking, b)
		}
	}
	return asking, feed(g, asking, inMemory)
}

// feed gives bodies their rows: from memory where they are there, else all in one scan.
func feed(g *grid, bodies []*body, inMemory func(*block) scan) error {
	var rest []*body
	for _, b := range bodies {
		if rows := inMemory(b.block); rows == nil {
			rest = append(rest, b)
		} else if err := rows(b.take); err != nil {
			return err
		}
	}
	if rest == nil {
		return nil
	}
	return g.scan(func(r row) error {
		for _, b := range rest {
			if err := b.take(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// among returns a function that finds the rows of a block among lines, unless some are elided.
func among(lines []*line) func(*block) scan {
	return func(b *block) scan {
		from, _ := slices.BinarySearchFunc(lines, b.start, func(l *line, number int) int { return l.last - number })
		to, _ := slices.BinarySearchFunc(lines, b.end, func(l *line, number int) int { return l.number - number })
		if own := lines[from:max(from, to)]; all(own, func(l *line) bool { return l.last == l.number }) {
			return scanOf(own)
		}
		return nil
	}
}

// readStream reads a grid that may not fit in memory, and returns its outline too.
//
// Most long files are one table, perhaps with titles and totals. So the block that
// the start of the file suggests is loaded during the scan that makes the outline.
// Only if the outline then shows something else is the file read again.
func (r *reading) readStream(g *grid) ([]*Table, []*line, error) {
	var o outline
	var guess *body
	defer func() {
		if guess != nil {
			guess.abandon()
		}
	}()
	var take func(row) error
	pass := func(next row, gap int) error {
		if guess == nil {
			b := slices.MaxFunc(findBlocks(o.lines, nil, true), func(a, b *block) int { return a.end - b.end })
			b.end, b.tail = math.MaxInt, nil
			guess = r.newBody(b, g)
			take = guess.take
			if err := scanOf(o.lines)(take); err != nil {
				return err
			}
		}
		return yieldAfterGap(take, next, gap)
	}
	if err := g.scan(func(next row) error {
		if len(next.cells) > workbook.MaxColumns {
			return fmt.Errorf("row %d has more than %d columns", next.number, workbook.MaxColumns)
		}
		return o.add(next, pass)
	}); err != nil {
		return nil, nil, err
	}
	if o.end(); o.lines == nil {
		return nil, nil, ErrEmpty
	}
	blocks := findBlocks(o.lines, nil, true)
	var started *body
	if guess != nil && slices.ContainsFunc(blocks, guess.adopt) {
		if err := scanOf(o.waiting())(take); err != nil {
			return nil, nil, err
		}
		started = guess
	} else if guess != nil {
		guess.discard()
	}
	tables, err := r.readBlocks(g, blocks, started, among(o.lines))
	return tables, o.lines, err
}
