package ingest

import (
	"context"
	"fmt"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// A scan calls yield with each row of a grid in turn, until that fails.
type scan func(yield func(row) error) error

// A batch is rows that share one array of cells.
type batch struct {
	rows  []row
	cells []table.Cell
	bytes int
}

const (
	batchCells = 8192
	batchBytes = 1 << 20
	batches    = 4
)

// prefetch returns a scan that reads ahead in a goroutine, and stops with ctx.
func prefetch(ctx context.Context, source scan) scan {
	return func(yield func(row) error) error {
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		full, free := make(chan *batch, batches), make(chan *batch, batches)
		for range batches {
			free <- new(batch)
		}
		go func() {
			defer close(full)
			b := <-free
			if err := source(func(r row) error {
				if len(r.cells) > maxColumns {
					return fmt.Errorf("row %d has more than %d columns", r.number, maxColumns)
				}
				if b.add(r); len(b.cells)+len(b.rows) < batchCells && b.bytes < batchBytes {
					return nil
				}
				full <- b
				b = <-free
				return ctx.Err()
			}); err != nil {
				stop(err)
			}
			full <- b
		}()
		for b := range full {
			for i := 0; i < len(b.rows) && ctx.Err() == nil; i++ {
				if err := yield(b.rows[i]); err != nil {
					stop(err)
				}
			}
			*b = batch{rows: b.rows[:0], cells: b.cells[:0]}
			free <- b
		}
		return context.Cause(ctx)
	}
}

func (b *batch) add(r row) {
	start := len(b.cells)
	b.cells = append(b.cells, r.cells...)
	b.rows = append(b.rows, row{r.number, b.cells[start:len(b.cells):len(b.cells)]})
	for _, c := range r.cells {
		b.bytes += len(c.Text)
	}
}
