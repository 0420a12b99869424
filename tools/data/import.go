package data

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/data/internal/tidy"
)

// importFile converts the tables of a file to Parquet, and describes them.
func (l *loader) importFile(ctx context.Context, f file, into *imported) (err error) {
	if f.format == parquet {
		t, err := l.converter.Describe(ctx, f.path)
		t.Name = ""
		into.Tables = append(into.Tables, t)
		return err
	}
	limit := l.config.MaxUnpacked
	if f.format == workbook {
		limit /= 4
	}
	defer func() {
		if errors.Is(err, tidy.ErrTooLarge) {
			err = fmt.Errorf("it unpacks to more than the limit of %s", humanize.IBytes(uint64(limit)))
		}
	}()
	l.config.Progress(Progress{File: f.label, Size: f.size})
	tables, err := readTables(ctx, f, limit)
	if f.format == jsonFormat && !f.zipped && (errors.Is(err, tidy.ErrNotTabular) || errors.Is(err, tidy.ErrInvalid) || errors.Is(err, tidy.ErrEmpty)) {
		into.Untabled, err = err.Error(), nil
	}
	if err != nil {
		return err
	}
	progress := &progressSink{report: l.config.Progress, left: limit, Progress: Progress{File: f.label, Size: f.size}}
	for _, t := range tables {
		progress.Total += t.Rows
	}
	for n, source := range tables {
		if err := l.converter.Write(ctx, into.parquet(n), func(sink table.Sink) error {
			progress.Sink = sink
			return source.Write(progress)
		}); err != nil {
			return err
		}
		t, err := l.converter.Describe(ctx, into.parquet(n))
		if err != nil {
			return err
		}
		if t.Rows != int64(source.Rows) {
			return fmt.Errorf("only %d of its %d rows were imported", t.Rows, source.Rows)
		}
		t.Name, t.Notes = source.Part, source.Notes
		into.Tables = append(into.Tables, t)
	}
	if version, err := f.currentVersion(); err != nil || version != f.version {
		return errors.New("the file changed while it was read")
	}
	progress.Done = true
	l.config.Progress(progress.Progress)
	return nil
}

func readTables(ctx context.Context, f file, limit int64) ([]*tidy.Table, error) {
	switch f.format {
	case workbook:
		return tidy.Workbook(ctx, f.path, limit)
	case jsonFormat, jsonLines:
		return tidy.JSON(ctx, f.path, limit, f.format == jsonLines)
	}
	return tidy.CSV(ctx, f.path, limit)
}

// A progressSink also bounds what goes to disk, since a short file can repeat a long value or stand for many empty ones.
type progressSink struct {
	table.Sink
	Progress
	report func(Progress)
	left   int64 // bytes
}

func (p *progressSink) Row(cells []table.Cell) error {
	for _, c := range cells {
		p.left -= int64(len(c.Text)) + 1
	}
	if p.left < 0 {
		return tidy.ErrTooLarge
	}
	if p.Rows++; p.Rows%100_000 == 0 {
		p.report(p.Progress)
	}
	return p.Sink.Row(cells)
}
