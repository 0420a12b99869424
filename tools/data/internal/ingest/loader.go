package ingest

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/tools/data/internal/columnar"
	"github.com/reckon/reckon/tools/data/internal/layout"
	"github.com/reckon/reckon/tools/data/internal/table"
)

const (
	// A batch is handed to the columns once it has so many cells or bytes.
	batchCells, batchBytes = 48 << 10, 8 << 20
	// leastRows keeps the batches of a very wide table from being a row or two.
	leastRows = 64
)

// A loader types and writes one table. While it takes one batch of rows it works
// on the one before, several columns at once.
//
// The types that hold the first batch are taken for those of the table, so that
// each value is parsed once, both to be examined and to be written. If the whole
// table turns out to need other types, [loader.finish] asks for the rows again.
type loader struct {
	*reading
	table     *Table
	names     []string // as the file has them
	offset    int      // of the first column in its grid
	delimiter byte     // of a CSV file
	model     []plan   // of a table whose numbers these are written like, if any

	columns      []*column
	batch, spare batch
	working      errgroup.Group
	rows         int // that have been handed to the columns

	plans   []plan // with which out is written
	out     *columnar.Writer
	written int64 // bytes, as rows of text
	total   int   // of rows, once every value has been examined
	again   bool  // the rows are being given for the second time
}

// A batch holds the cells of some rows that are not NULL, column by column.
type batch struct {
	columns      [][]entry
	numbers      []int // of the rows
	cells, bytes int
}

type entry struct {
	text string
	row  int32 // in the batch
	kind table.Kind
}

func (r *reading) newLoader(unit string) *loader {
	return &loader{reading: r, table: &Table{Path: r.newPath(), unit: unit}}
}

// set gives a cell to the current row.
func (l *loader) set(column int, c table.Cell) {
	b := &l.batch
	for len(b.columns) <= column {
		b.columns = append(b.columns, nil)
	}
	b.columns[column] = append(b.columns[column], entry{c.Text, int32(len(b.numbers)), c.Kind})
	b.cells++
	b.bytes += len(c.Text)
}

func (l *loader) add(r layout.Row) error {
	for i, c := range r.Cells {
		if c.Kind != table.Null {
			l.set(i, c)
		}
	}
	return l.endRow(r.Number)
}

func (l *loader) endRow(number int) error {
	b := &l.batch
	b.numbers = append(b.numbers, number)
	if (b.cells+len(b.numbers) < batchCells || len(b.numbers) < leastRows) && b.bytes < batchBytes {
		return nil
	}
	if l.rows == 0 && !l.again {
		if err := l.examine(); err != nil {
			return err
		}
		plans, _ := l.decide()
		if err := l.create(plans); err != nil {
			return err
		}
	}
	return l.flush()
}

// count returns how many rows have been added.
func (l *loader) count() int { return l.rows + len(l.batch.numbers) }

// wait lets the work on the last batch end, and makes a column for each that there is.
func (l *loader) wait() error {
	err := cmp.Or(l.working.Wait(), l.ctx.Err())
	for len(l.columns) < max(len(l.batch.columns), len(l.names)) {
		l.columns = append(l.columns, new(column))
	}
	return err
}

// eachColumn calls do for every column, on all processors if the batch is worth it.
func eachColumn(columns []*column, b *batch, do func(*column, []entry)) {
	var taken atomic.Int64
	work := func() {
		for i := int(taken.Add(1)) - 1; i < len(columns); i = int(taken.Add(1)) - 1 {
			var cells []entry
			if i < len(b.columns) {
				cells = b.columns[i]
			}
			do(columns[i], cells)
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, b.cells/1024) {
		others.Go(work)
	}
	work()
	others.Wait()
}

// examine brings the columns' evidence up to the last row, and writes nothing.
func (l *loader) examine() error {
	if err := l.wait(); err != nil {
		return err
	}
	eachColumn(l.columns, &l.batch, func(c *column, cells []entry) { c.examineAll(cells, l.batch.numbers) })
	return nil
}

// flush starts the work on the batch.
func (l *loader) flush() error {
	if err := l.wait(); err != nil {
		return err
	}
	l.batch, l.spare = l.spare, l.batch
	for i := range l.batch.columns {
		l.batch.columns[i] = l.batch.columns[i][:0]
	}
	l.batch.numbers, l.batch.cells, l.batch.bytes = l.batch.numbers[:0], 0, 0

	// A short file can repeat a long value, or stand for many empty ones.
	b, columns, out, again := &l.spare, l.columns, l.out, l.again
	size := int64(b.bytes) + int64(len(b.numbers))*int64(len(columns))
	l.written, l.bytes = l.written+size, l.bytes+size
	if l.bytes > l.Limit {
		return ErrTooLarge
	}
	l.rows += len(b.numbers)
	l.Progress(l.rows, l.total)
	l.working.Go(func() error {
		eachColumn(columns, b, func(c *column, cells []entry) { c.load(cells, b.numbers, !again) })
		if out == nil {
			return nil
		}
		return out.EndRows(len(b.numbers))
	})
	return nil
}

// create starts the table's file anew.
func (l *loader) create(plans []plan) (err error) {
	l.abandon()
	l.plans = plans
	for _, c := range l.columns {
		c.output = output{}
	}
	if plans == nil {
		return nil
	}
	if l.out, err = columnar.Create(l.table.Path, fieldsOf(plans)); err != nil {
		return err
	}
	field := 0
	for _, p := range plans {
		c := l.columns[p.index]
		c.output = output{plan: p, values: l.out.Column(field)}
		field++
		if p.rest != "" {
			c.rests = l.out.Column(field)
			field++
		}
	}
	return nil
}

// abandon stops the work and closes the file, if that has not been done.
func (l *loader) abandon() {
	_ = l.working.Wait() // what was written is of no more use
	if l.out != nil {
		_ = l.out.Close()
		l.out = nil
	}
}

// discard abandons the table, which then no longer counts towards the limit.
func (l *loader) discard() {
	l.abandon()
	l.bytes, l.written = l.bytes-l.written, 0
}

// finish completes the table after its last row, unless it returns true. The
// same rows must then be added again, and finish be called once more.
func (l *loader) finish() (again bool, err error) {
	if !l.again {
		if err := l.examine(); err != nil {
			return false, err
		}
		plans, notes := l.decide()
		l.table.Notes = append(l.table.Notes, notes...)
		if l.rows == 0 {
			err = l.create(plans)
		} else if !slices.EqualFunc(plans, l.plans, plan.equal) || l.failed() {
			l.total, l.rows, l.bytes, l.written = l.count(), 0, l.bytes-l.written, 0
			l.batch, l.again = batch{}, true
			return true, l.create(plans)
		}
	}
	if err := cmp.Or(err, l.flush(), l.wait()); err != nil {
		return false, err
	}
	if l.again && l.rows != l.total || l.failed() {
		return false, errChanged
	}
	if l.out != nil {
		err = l.out.Close()
		l.describe()
	}
	l.out, l.columns, l.batch, l.spare = nil, nil, batch{}, batch{}
	return false, err
}

func (l *loader) failed() bool {
	return slices.ContainsFunc(l.columns, func(c *column) bool { return c.failed })
}

func (l *loader) describe() {
	t := l.table
	t.Rows = int64(l.rows)
	add := func(f table.Field, samples table.Samples) {
		n := len(t.Columns)
		t.Columns = append(t.Columns, table.Column{Name: f.Name, Type: columnar.TypeName(f)})
		if n < table.ListedColumns {
			samples.Fill(t.Columns[n:])
		}
		t.Columns[n].Samples = cmp.Or(l.out.Column(n).Range(), t.Columns[n].Samples)
	}
	for _, p := range l.plans {
		c := l.columns[p.index]
		add(p.Field, c.samples)
		if p.rest != "" {
			add(table.Field{Name: p.rest, Kind: table.Text}, c.restSamples)
		}
	}
}

// load reads a table whose rows give can add any number of times.
func (l *loader) load(give func() error) (*Table, error) {
	defer l.abandon()
	for again := true; again; {
		err := give()
		if err == nil {
			again, err = l.finish()
		}
		if err != nil {
			return nil, err
		}
	}
	return l.table, nil
}
