package data

import (
	"context"
	"encoding/json"
	"time"

	"github.com/reckon/reckon/tools/data/internal/engine"
	"github.com/reckon/reckon/tools/data/internal/lint"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// checkTime is how long the checks of a query may take, unless the query itself took longer.
const checkTime = 3 * time.Second

var probeLimits = table.Limits{MaxRows: 3, MaxBytes: 4_000, MaxCell: 100}

func (s *snapshot) parse(ctx context.Context, sql string) ([]byte, error) {
	page, err := s.files.answer(ctx, engine.Request{SQL: sql, Parse: true})
	if err != nil {
		return nil, err
	}
	return page.Data, nil
}

// tablesIn returns the tables that a query reads, or none if it cannot be parsed.
func (s *snapshot) tablesIn(ctx context.Context, sql string) []lint.Name {
	return lint.Parse(ctx, lint.DuckDB, sql, s.parse).Tables()
}

// check returns notes on the ways in which a query that has run misleads.
func (s *snapshot) check(ctx context.Context, d *database, sql string, took time.Duration) []string {
	if !lint.Worthwhile(sql) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, max(checkTime, took))
	defer cancel()
	return lint.Parse(ctx, d.family, sql, s.parse).Check(lint.Database{
		Table: d.find,
		Probe: func(sql string) ([]string, error) { return d.probe(ctx, sql) },
	})
}

// probe returns the first value of a query's first few rows. Imported files
// cannot change, so what was asked of them is remembered.
func (d *database) probe(ctx context.Context, sql string) ([]string, error) {
	if values, ok := d.probes.Get(sql); ok {
		return values, nil
	} else if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	page, err := d.answer(ctx, engine.Request{SQL: sql, Limits: probeLimits, Probe: true})
	if err != nil {
		return nil, err
	}
	var rows [][]json.RawMessage
	if err := json.Unmarshal(page.Rows(), &rows); err != nil {
		return nil, err
	}
	values := make([]string, len(rows))
	for i, row := range rows {
		if json.Unmarshal(row[0], &values[i]) != nil {
			values[i] = string(row[0])
		}
	}
	if d.family == lint.DuckDB {
		d.probes.Put(sql, values)
	}
	return values, nil
}
