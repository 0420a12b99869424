package data

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/tools/data/internal/engine"
)

// Rows returns all the rows of a table, each value as JSON. It fails if they come to more than a million, or 256 MB.
func (db *DB) Rows(ctx context.Context, t Table) (rows [][]json.RawMessage, err error) {
	limits := codeLimits
	limits.MaxBytes = 256 << 20
	request := engine.Request{SQL: "SELECT * FROM " + t.Name, Limits: limits}
	err = db.use(ctx, noRefresh, func(ctx context.Context, s *snapshot) error {
		d, err := s.choose(ctx, t.Database, request.SQL)
		if err != nil {
			return err
		}
		page, _, err := db.query(ctx, reckon.Scope{}, s, d, request)
		if err != nil {
			return err
		} else if page.Full || page.Clipped {
			return fmt.Errorf("%s is too large to read whole: the limit is %s or %d MB", t.Name, spell.Count(limits.MaxRows, "row"), limits.MaxBytes>>20)
		}
		return json.Unmarshal(page.Rows(), &rows)
	})
	return rows, err
}
