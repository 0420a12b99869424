package journal

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
)

// conditions builds a WHERE clause, with parameters as both databases number them.
type conditions struct {
	text string
	args []any
}

// add requires a condition, which has a question mark for each of args.
func (c *conditions) add(condition string, args ...any) {
	for _, arg := range args {
		c.args = append(c.args, arg)
		condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(c.args)), 1)
	}
	if c.text == "" {
		c.text = "WHERE " + condition
	} else {
		c.text += " AND " + condition
	}
}

// in requires a column to have one of the values.
func (c *conditions) in(column string, values []string) {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = storable(value)
	}
	c.add(column+" IN (NULL"+strings.Repeat(", ?", len(args))+")", args...)
}

type scanner func(dest ...any) error

// collect returns the rows of a query, each as read fills it in.
func collect[T any](ctx context.Context, db *sql.DB, query string, args []any, read func(scanner, *T) error) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		all = append(all, *new(T))
		if err := read(rows.Scan, &all[len(all)-1]); err != nil {
			return nil, err
		}
	}
	return all, rows.Err()
}

// do runs one statement that writes.
func (d *database) do(ctx context.Context, query string, args ...any) error {
	return d.write(ctx, func(exec tx) error {
		_, err := exec(query, args...)
		return err
	})
}
