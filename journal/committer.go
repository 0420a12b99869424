package journal

import (
	"context"
	"database/sql"
)

// A committer writes to SQLite for a whole process. The changes that arrive
// during one commit share the next, and so its wait for the disk.
type committer struct {
	pool     *sql.DB
	conn     *sql.Conn
	prepared map[string]*sql.Stmt

	changes       chan change
	quit, stopped chan struct{}
}

type change struct {
	apply func(tx) error
	done  chan error
}

// maxGroup bounds how long other processes wait for their turn.
const maxGroup = 256

func newCommitter(pool *sql.DB) *committer {
	c := &committer{
		pool: pool, prepared: map[string]*sql.Stmt{},
		changes: make(chan change), quit: make(chan struct{}), stopped: make(chan struct{}),
	}
	go c.run()
	return c
}

func (c *committer) write(ctx context.Context, apply func(tx) error) error {
	done := make(chan error, 1)
	select {
	case c.changes <- change{apply, done}:
		return <-done
	case <-c.quit:
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *committer) stop() {
	close(c.quit)
	<-c.stopped
	for _, stmt := range c.prepared {
		stmt.Close()
	}
	if c.conn != nil {
		c.conn.Close()
	}
}

func (c *committer) run() {
	defer close(c.stopped)
	for {
		select {
		case first := <-c.changes:
			c.commit(c.gather(first))
		case <-c.quit:
			return
		}
	}
}

func (c *committer) gather(first change) []change {
	group := []change{first}
	for len(group) < maxGroup {
		select {
		case next := <-c.changes:
			group = append(group, next)
		default:
			return group
		}
	}
	return group
}

// commit answers every change of the group. One that fails does so alone.
func (c *committer) commit(group []change) {
	_, err := c.exec(`BEGIN IMMEDIATE`)
	for i := 0; err == nil && i < len(group); i++ {
		if err := group[i].apply(c.exec); err != nil {
			_, _ = c.exec(`ROLLBACK`) // some errors have rolled back already
			group[i].done <- err
			for _, rest := range [][]change{group[:i], group[i+1:]} {
				if len(rest) > 0 {
					c.commit(rest)
				}
			}
			return
		}
	}
	if err == nil {
		if _, err = c.exec(`COMMIT`); err != nil {
			_, _ = c.exec(`ROLLBACK`)
		}
	}
	for _, change := range group {
		change.done <- err
	}
}

func (c *committer) exec(query string, args ...any) (_ int64, err error) {
	ctx := context.Background()
	if c.conn == nil {
		if c.conn, err = c.pool.Conn(ctx); err != nil {
			return 0, err
		}
	}
	stmt := c.prepared[query]
	if stmt == nil {
		if stmt, err = c.conn.PrepareContext(ctx, query); err != nil {
			return 0, err
		}
		c.prepared[query] = stmt
	}
	return changed(stmt.ExecContext(ctx, args...))
}

func changed(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
