package data

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/reckon/reckon/internal/datafile"
	"github.com/reckon/reckon/tools/data/internal/engine"
	"github.com/reckon/reckon/tools/data/internal/ingest"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// cellsName names the table that has the cells of a file as they are written.
const cellsName = "cells"

// importFile converts the tables of a file to Parquet, and describes them.
func (l *loader) importFile(ctx context.Context, f file, into *imported) error {
	if f.format == datafile.Parquet {
		t, err := l.describer.Describe(ctx, f.path)
		into.Tables = append(into.Tables, t)
		return err
	}
	scratch, err := os.MkdirTemp(into.dir, "")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	progress := Progress{File: f.label, Size: f.stamp.size}
	l.config.Progress(progress)
	o := ingest.Options{Dir: scratch, Limit: l.config.MaxUnpacked, Encoding: l.config.Encoding, Progress: func(rows, total int) {
		const step = 100_000
		if rows -= rows % step; rows > 0 && rows != progress.Rows {
			progress.Rows, progress.Total = rows, total
			l.config.Progress(progress)
		}
	}}
	if f.format == datafile.Workbook {
		o.Limit /= 4
	}
	read, err := readFile(ctx, f, o)
	switch {
	case errors.Is(err, ingest.ErrTooLarge):
		return fmt.Errorf("it unpacks to more than the limit of %s", humanize.IBytes(uint64(o.Limit)))
	case f.format == datafile.JSON && !f.zipped && (errors.Is(err, ingest.ErrNotTabular) || errors.Is(err, ingest.ErrInvalid) || errors.Is(err, ingest.ErrEmpty)):
		into.Untabled, read = err.Error(), new(ingest.File)
	case err != nil:
		return err
	}
	if version, err := f.currentVersion(); err != nil || version != f.version {
		return errors.New("the file changed while it was read")
	}
	progress.Total, progress.Done = 0, true
	for _, t := range read.Tables {
		progress.Total += int(t.Rows)
	}
	progress.Rows = progress.Total
	l.config.Progress(progress)
	return into.adopt(read)
}

func readFile(ctx context.Context, f file, o ingest.Options) (*ingest.File, error) {
	switch f.format {
	case datafile.Workbook:
		return ingest.Workbook(ctx, f.path, o)
	case datafile.JSON, datafile.JSONLines:
		return ingest.JSON(ctx, f.path, o, f.format == datafile.JSONLines)
	}
	return ingest.CSV(ctx, f.path, o)
}

// A reference is a note that names other tables of the same file. It is worded
// only once they have their names, which depend on the other sources.
type reference struct {
	From   int
	Before string // the note, up to the names
	To     []int
}

// adopt takes over the tables of a file, and names each after its part of the file.
func (i *imported) adopt(read *ingest.File) error {
	tables, main := read.Tables, mainTable(read.Tables)
	if main >= 0 {
		i.MainPart = tables[main].Part
	}
	var added []*ingest.Table // after the file's own tables
	if read.Cells != nil {
		read.Cells.Name, added = cellsName, append(added, read.Cells)
	}
	for n, t := range tables {
		if t.Name = t.Part; main >= 0 && t.Part == i.MainPart {
			t.Name = ""
		}
		t.Name = strings.Trim(t.Name+" "+t.Block, " ")
		var others []int
		for m, other := range tables {
			if m != n && other.Part == t.Part && (t.Block == "" || other.Block == "") {
				others = append(others, m)
			}
		}
		if others != nil {
			i.References = append(i.References, reference{n, fmt.Sprintf("This table is %s alone, and was taken to be apart from", t.Place), others})
		}
		if t.Totals != nil {
			index := len(tables) + len(added)
			i.References = append(i.References, reference{n, "The rows of totals are in", []int{index}}, reference{index, "These rows are totals of those in", []int{n}})
			t.Totals.Name, added = strings.TrimSpace(t.Name+" totals"), append(added, t.Totals)
		}
		if t.Partial {
			i.References = append(i.References, reference{n, "Every cell of the file, as written, is in", []int{len(tables)}})
		}
	}
	for n, t := range slices.Concat(tables, added) {
		if err := os.Rename(t.Path, i.parquet(n)); err != nil {
			return err
		}
		for c := range t.Columns {
			t.Columns[c].Ref = engine.Ref(t.Columns[c].Name)
		}
		i.Tables = append(i.Tables, t.Table)
	}
	return nil
}

// mainTable returns the table that takes the name of its file: that of the only
// part, or of the only one with several columns, beside sheets of remarks. It may be -1.
func mainTable(tables []*ingest.Table) int {
	parts := slices.DeleteFunc(slices.Clone(tables), func(t *ingest.Table) bool { return t.Block != "" })
	if len(parts) > 1 {
		parts = slices.DeleteFunc(parts, func(t *ingest.Table) bool { return len(t.Columns) == 1 })
	}
	if len(parts) != 1 {
		return -1
	}
	return slices.Index(tables, parts[0])
}

// refer adds the references to the notes of the import's tables, which have been named.
func (i imported) refer(tables []table.Table) {
	for _, r := range i.References {
		var names []string
		for _, n := range r.To {
			names = append(names, tables[n].Ref)
		}
		tables[r.From].Notes = append(slices.Clip(tables[r.From].Notes), r.Before+" "+table.Clip(strings.Join(names, ", "), 400)+".")
	}
}
