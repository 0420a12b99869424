package data

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/reckon/reckon/tools/data/internal/columnar"
	"github.com/reckon/reckon/tools/data/internal/engine"
	"github.com/reckon/reckon/tools/data/internal/ingest"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// importFile converts the tables of a file to Parquet, and describes them.
func (l *loader) importFile(ctx context.Context, f file, into *imported) (err error) {
	if f.format == parquet {
		t, err := l.describer.Describe(ctx, f.path)
		into.Tables = append(into.Tables, t)
		return err
	}
	limit := l.config.MaxUnpacked
	if f.format == workbook {
		limit /= 4
	}
	defer func() {
		if errors.Is(err, ingest.ErrTooLarge) {
			err = fmt.Errorf("it unpacks to more than the limit of %s", humanize.IBytes(uint64(limit)))
		}
	}()
	l.config.Progress(Progress{File: f.label, Size: f.size})
	tables, err := readTables(ctx, f, limit)
	if f.format == jsonFormat && !f.zipped && (errors.Is(err, ingest.ErrNotTabular) || errors.Is(err, ingest.ErrInvalid) || errors.Is(err, ingest.ErrEmpty)) {
		into.Untabled, err = err.Error(), nil
	}
	if err != nil {
		return err
	}
	progress := &meter{report: l.config.Progress, left: limit, Progress: Progress{File: f.label, Size: f.size}}
	for _, t := range tables {
		progress.Total += t.Rows
	}
	for n, source := range tables {
		t, err := store(source, into.parquet(n), progress)
		if err != nil {
			return err
		}
		into.Tables = append(into.Tables, t)
	}
	if version, err := f.currentVersion(); err != nil || version != f.version {
		return errors.New("the file changed while it was read")
	}
	progress.Done = true
	l.config.Progress(progress.Progress)
	return nil
}

func readTables(ctx context.Context, f file, limit int64) ([]*ingest.Table, error) {
	switch f.format {
	case workbook:
		return ingest.Workbook(ctx, f.path, limit)
	case jsonFormat, jsonLines:
		return ingest.JSON(ctx, f.path, limit, f.format == jsonLines)
	}
	return ingest.CSV(ctx, f.path, limit)
}

// store writes a table as Parquet, and describes it.
func store(source *ingest.Table, path string, progress *meter) (table.Table, error) {
	t, fields := table.Table{Name: source.Part, Notes: source.Notes}, source.Fields()
	w, err := columnar.Create(path, fields)
	if err != nil {
		return t, err
	}
	var samples table.Samples
	err = source.Write(func(cells []table.Cell) error {
		if t.Rows++; t.Rows <= table.SampleRows {
			_ = samples.Row(cells) // never fails
		}
		if err := progress.count(cells); err != nil {
			return err
		}
		return w.Row(cells)
	})
	if err := cmp.Or(err, w.Close()); err != nil {
		return t, err
	}
	for _, f := range fields {
		t.Columns = append(t.Columns, table.Column{Name: f.Name, Ref: engine.Ref(f.Name), Type: columnar.TypeName(f)})
	}
	samples.Fill(t.Columns)
	for i := range t.Columns {
		t.Columns[i].Samples = cmp.Or(w.Range(i), t.Columns[i].Samples)
	}
	return t, nil
}

// A meter reports progress. It also bounds what goes to disk, since a short
// file can repeat a long value or stand for many empty ones.
type meter struct {
	Progress
	report func(Progress)
	left   int64 // bytes
}

func (m *meter) count(cells []table.Cell) error {
	for _, c := range cells {
		m.left -= int64(len(c.Text)) + 1
	}
	if m.left < 0 {
		return ingest.ErrTooLarge
	}
	if m.Rows++; m.Rows%100_000 == 0 {
		m.report(m.Progress)
	}
	return nil
}
