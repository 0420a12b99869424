package ingest

import (
	"fmt"
	"math"
	"slices"

	"github.com/reckon/reckon/tools/data/internal/layout"
	"github.com/reckon/reckon/tools/data/internal/workbook"
)

// A grid is a sheet or a CSV file.
type grid struct {
	scan      layout.Scan // can be called again
	unit      string      // what a row's number counts: "line" or "row"
	delimiter byte        // of a CSV file
}

// readBlocks returns a table for each block of a grid. A body that has been given
// all its rows already is passed as started.
func (r *reading) readBlocks(g *grid, blocks []*layout.Block, started *body, inMemory func(*layout.Block) layout.Scan) ([]*Table, error) {
	var bodies []*body
	defer func() {
		for _, b := range bodies {
			b.abandon()
		}
	}()
	var pending []*body
	for _, block := range blocks {
		b := started
		if b == nil || b.Block != block {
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
	main := layout.MainBlock(blocks)
	for n, b := range bodies {
		if err := b.loadTotals(); err != nil {
			return nil, err
		}
		if b.Block != main {
			b.table.Block = b.Name(n)
		}
		b.table.Partial = b.table.Partial || len(blocks) > 1
		tables = append(tables, b.table)
	}
	return tables, nil
}

// feedAgain takes a step with each body, and feeds and returns those that then ask for their rows again.
func feedAgain(g *grid, bodies []*body, inMemory func(*layout.Block) layout.Scan, step func(*body) (again bool, err error)) (asking []*body, err error) {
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
func feed(g *grid, bodies []*body, inMemory func(*layout.Block) layout.Scan) error {
	var rest []*body
	for _, b := range bodies {
		if rows := inMemory(b.Block); rows == nil {
			rest = append(rest, b)
		} else if err := rows(b.take); err != nil {
			return err
		}
	}
	if rest == nil {
		return nil
	}
	return g.scan(func(r layout.Row) error {
		for _, b := range rest {
			if err := b.take(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// among returns a function that finds the rows of a block among lines, unless some are elided.
func among(lines []*layout.Line) func(*layout.Block) layout.Scan {
	return func(b *layout.Block) layout.Scan {
		from, _ := slices.BinarySearchFunc(lines, b.Start, func(l *layout.Line, number int) int { return l.Last - number })
		to, _ := slices.BinarySearchFunc(lines, b.End, func(l *layout.Line, number int) int { return l.Number - number })
		if own := lines[from:max(from, to)]; !slices.ContainsFunc(own, (*layout.Line).IsElided) {
			return layout.ScanOf(own)
		}
		return nil
	}
}

// readStream reads a grid that may not fit in memory, and returns its outline too.
//
// Most long files are one table, perhaps with titles and totals. So the block that
// the start of the file suggests is loaded during the scan that makes the outline.
// Only if the outline then shows something else is the file read again.
func (r *reading) readStream(g *grid) ([]*Table, []*layout.Line, error) {
	var o layout.Outline
	var guess *body
	defer func() {
		if guess != nil {
			guess.abandon()
		}
	}()
	var take func(layout.Row) error
	pass := func(next layout.Row, gap int) error {
		if guess == nil {
			b := slices.MaxFunc(layout.FindBlocks(o.Lines, nil, true), func(a, b *layout.Block) int { return a.End - b.End })
			b.End, b.Tail = math.MaxInt, nil
			guess = r.newBody(b, g)
			take = guess.take
			if err := layout.ScanOf(o.Lines)(take); err != nil {
				return err
			}
		}
		return layout.YieldAfterGap(take, next, gap)
	}
	if err := g.scan(func(next layout.Row) error {
		if len(next.Cells) > workbook.MaxColumns {
			return fmt.Errorf("row %d has more than %d columns", next.Number, workbook.MaxColumns)
		}
		return o.Add(next, pass)
	}); err != nil {
		return nil, nil, err
	}
	o.End()
	if o.Lines == nil {
		return nil, nil, ErrEmpty
	}
	blocks := layout.FindBlocks(o.Lines, nil, true)
	var started *body
	if guess != nil && slices.ContainsFunc(blocks, guess.adopt) {
		if err := layout.ScanOf(o.Waiting())(take); err != nil {
			return nil, nil, err
		}
		started = guess
	} else if guess != nil {
		guess.discard()
	}
	tables, err := r.readBlocks(g, blocks, started, among(o.Lines))
	return tables, o.Lines, err
}
