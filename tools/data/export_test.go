package data

import (
	"context"
	"time"

	"github.com/reckon/reckon/tools/data/internal/engine"
)

// TimeChecks times a query on files, and then its checks.
func TimeChecks(ctx context.Context, db *DB, sql string) (query, checks time.Duration, err error) {
	s, started := db.latest(), time.Now()
	s.files.probes.values = nil
	_, err = s.files.answer(ctx, engine.Request{SQL: sql, Limits: modelLimits})
	query = time.Since(started)
	s.check(ctx, s.files, sql, query)
	return query, time.Since(started) - query, err
}

// RunAs runs the tool in a given scope, as for a call from code.
var RunAs = (*DB).run
