// Package ingest turns CSV files, workbooks and JSON files, as people save them,
// into Parquet. Whatever is assumed or left out on the way becomes a note.
//
// A sheet or a CSV file is a [grid] of rows, in which package layout finds the
// blocks that are tables. A [body] picks the rows of a block, less those that
// package totals finds, and gives them to a [loader], as a list in JSON gives its
// records. The loader has package literal read every value, decides each column's
// type from what they have in common (decide.go), and writes the table.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/tools/data/internal/layout"
	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/data/internal/workbook"
)

var (
	// ErrEmpty means that a file holds nothing.
	ErrEmpty = errors.New("the file is empty")
	// ErrTooLarge means that a file comes to more than [Options.Limit].
	ErrTooLarge = workbook.ErrTooLarge

	errChanged = errors.New("the file changed while it was read")
)

// Options say how to read a file. Dir and Limit are needed.
type Options struct {
	// Dir gets a Parquet file for each table, and may get others.
	Dir string
	// Limit is how many bytes the file may come to, unpacked and as rows of text.
	Limit int64
	// Encoding is that of text which is not Unicode. By default it is detected.
	Encoding string
	// Progress is called as rows are read. The total is 0 while it is unknown.
	Progress func(rows, total int)
}

// A File is what was read from a file.
type File struct {
	Tables []*Table
	// Cells has the cells as they are written, with their places and comments. It
	// is nil for JSON, and for a CSV file that is nothing but one table.
	Cells *Table
}

// A Table is a table of a file. Its Name, and how SQL spells names, are left to the caller.
type Table struct {
	table.Table
	Path string // of its Parquet file
	// Part names the sheet or the JSON member, in a file that has such parts.
	Part string
	// Block is empty for the largest table of a part. For another it is its title, or a number.
	Block string
	// Place says which rows or lines of its part it has, as in "rows 4 to 8".
	Place string
	// Partial says that [File.Cells] has something about it that it does not show.
	Partial bool
	// Totals has the rows that were left out for being totals of others. It is nil
	// if there are none but the last rows, which a note quotes.
	Totals *Table

	unit string // what a row's number counts: "line", "row" or "record"
}

// A reading is one attempt to read a file.
type reading struct {
	Options
	ctx   context.Context
	files int   // that have been named
	bytes int64 // of the rows that have been written
}

func newReading(ctx context.Context, o Options) *reading {
	if o.Progress == nil {
		o.Progress = func(int, int) {}
	}
	return &reading{Options: o, ctx: ctx}
}

func (r *reading) newPath() string {
	r.files++
	return filepath.Join(r.Dir, fmt.Sprintf("table-%d.parquet", r.files))
}

// A tally counts things of one sort and remembers the first.
type tally struct {
	n      int
	number int // of the first one's row
	text   string
}

func (t *tally) add(number int, text string) {
	t.n++
	if t.n == 1 {
		t.remember(number, text)
	}
}

func (t *tally) remember(number int, text string) {
	t.number, t.text = number, strings.Clone(table.Clip(text, 60))
}

func (t *tally) merge(other tally) {
	if other.n > 0 && (t.n == 0 || other.number < t.number) {
		t.number, t.text = other.number, other.text
	}
	t.n += other.n
}

// where says where the first one is, as in `"n/a" in line 7`.
func (t tally) where(unit string) string {
	at := fmt.Sprintf("%s %d", unit, t.number)
	if t.text != "" {
		at = fmt.Sprintf("%q in %s", t.text, at)
	}
	if t.n > 1 {
		return "first " + at
	}
	return at
}

func (t *Table) notef(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

// noteTally notes a tally that is not zero. The format takes how many and where.
func (t *Table) noteTally(n tally, noun, format string) {
	if n.n > 0 {
		t.notef(format, spell.Count(n.n, noun), n.where(t.unit))
	}
}

// noteLeftOut quotes the first few of the rows that are no part of the table.
func (t *Table) noteLeftOut(why string, rows []*layout.Line) {
	const most = 4
	var parts []string
	for _, r := range rows[:min(len(rows), most)] {
		parts = append(parts, fmt.Sprintf("%s %d %s", t.unit, r.Number, r.Row))
	}
	if len(rows) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(rows)-most))
	}
	if parts != nil {
		t.notef("Left out %s: %s.", why, strings.Join(parts, ", "))
		t.Partial = true
	}
}

// list quotes names for a note, and counts those that would make it long.
func list(names []string) string {
	const most = 8
	quoted := make([]string, min(len(names), most))
	for i := range quoted {
		quoted[i] = fmt.Sprintf("%q", table.Clip(names[i], 60))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-most)
	}
	return strings.Join(quoted, ", ")
}
