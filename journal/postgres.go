package journal

import (
	"context"
	"database/sql"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// lease is how long the claims of a silent process stand. Tests shorten it.
var lease = 8 * time.Second

// postgres is a journal in PostgreSQL. A holder lives for as long as one
// session has its advisory lock, which ends when the process is killed, and
// renews its lease, which ends when the process is frozen or cut off.
type postgres struct {
	*endpoint
	pool   *sql.DB
	holder int64
	lease  time.Duration

	session *pgx.Conn
	stop    context.CancelFunc
	renewer sync.WaitGroup
}

// patience bounds a write, whose caller's context may never end.
const patience = time.Minute

func openPostgres(ctx context.Context, url string, holder int64) (backend, *sql.DB, error) {
	e, err := parseEndpoint(url, holder)
	if err == nil {
		err = e.checkSessions(ctx)
	}
	if err != nil {
		return nil, nil, err
	}

	// A connection is checked when it has been idle, as the server may have restarted since.
	pool := stdlib.OpenDB(*e.config)
	pool.SetMaxOpenConns(e.connections)
	pool.SetMaxIdleConns(e.connections)
	pool.SetConnMaxIdleTime(time.Minute)

	p := &postgres{pool: pool, endpoint: e, holder: holder, lease: lease}
	if err := p.prepare(ctx); err != nil {
		pool.Close()
		return nil, nil, err
	}
	return p, pool, nil
}

// prepare creates the schema or brings it up to date.
func (p *postgres) prepare(ctx context.Context) error {
	if err := p.pool.PingContext(ctx); err != nil {
		return err
	}
	if ok, err := current(ctx, p.pool); ok || err != nil {
		return err
	}
	lock, err := p.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer lock.Rollback() //nolint:errcheck // it only holds the lock
	if _, err := lock.ExecContext(ctx, `SELECT pg_advisory_xact_lock(hashtext($1), 0)`, versionTable); err != nil {
		return err
	}
	// A role that was given its schema may lack the right to create one, even if it exists.
	var exists bool
	if err := p.pool.QueryRowContext(ctx, `SELECT current_schema() IS NOT NULL`).Scan(&exists); err != nil {
		return err
	}
	if !exists {
		first, _, _ := strings.Cut(p.settings["search_path"], ",")
		var name string
		if err := p.pool.QueryRowContext(ctx, `SELECT quote_ident((parse_ident($1))[1])`, first).Scan(&name); err != nil {
			return err
		}
		if _, err := p.pool.ExecContext(ctx, `CREATE SCHEMA `+name); err != nil {
			return err
		}
	}
	return migrate(ctx, p.pool, goose.DialectPostgres, "postgres")
}

// write gives each change its own transaction: the server groups their commits.
func (p *postgres) write(ctx context.Context, change func(tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	t, err := p.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer t.Rollback() //nolint:errcheck // it does nothing after a commit
	err = change(func(query string, args ...any) (int64, error) { return changed(t.ExecContext(ctx, query, args...)) })
	if err != nil {
		return err
	}
	return t.Commit()
}

func (p *postgres) join(ctx context.Context) error {
	if _, err := p.pool.ExecContext(ctx, `DELETE FROM leases WHERE expires < now() - interval '1 day'`); err != nil {
		return err
	}
	if err := p.renew(ctx); err != nil {
		return err
	}
	ctx, p.stop = context.WithCancel(context.Background())
	p.renewer.Go(func() {
		for tick := time.Tick(p.lease / 8); ctx.Err() == nil; {
			select {
			case <-tick:
				_ = p.renew(ctx) // tokens keep the record safe until the next try works
			case <-ctx.Done():
			}
		}
	})
	return nil
}

// renew extends the lease, on a session of its own, so that a busy pool cannot delay it.
func (p *postgres) renew(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, p.config.ConnectTimeout)
	defer cancel()
	if p.session == nil {
		if p.session, err = pgx.ConnectConfig(ctx, p.config); err != nil {
			return err
		}
		// Shared, since the server may not know yet that an earlier session is dead.
		_, err = p.session.Exec(ctx, `SELECT pg_advisory_lock_shared($1)`, p.holder)
	}
	if err == nil {
		_, err = p.session.Exec(ctx, `
			INSERT INTO leases VALUES ($1, now() + $2::interval)
			ON CONFLICT (holder) DO UPDATE SET expires = excluded.expires`, p.holder, p.lease)
	}
	if err != nil {
		p.session.Close(ctx)
		p.session = nil
	}
	return err
}

func (p *postgres) lives(ctx context.Context, holder int64) (lives bool, err error) {
	err = p.pool.QueryRowContext(ctx, `
		SELECT EXISTS (SELECT FROM leases WHERE holder = $1 AND expires > now())
		   AND EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1
		               AND classid::bigint = $1 >> 32 AND objid::bigint = $1 & 4294967295)`, holder).Scan(&lives)
	return lives, err
}

// evict ends the transactions in which a holder froze, as they keep their rows locked.
func (p *postgres) evict(ctx context.Context, holder int64) error {
	_, err := p.pool.ExecContext(ctx, `
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = $1 AND xact_start IS NOT NULL AND usename = current_user AND pid <> pg_backend_pid()`, sessionName(holder))
	return err
}

// scrub leaves deleted rows to the server's vacuum.
func (p *postgres) scrub(context.Context) {}

func (p *postgres) shut() error {
	if p.stop == nil {
		return nil
	}
	p.stop()
	p.renewer.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), p.lease)
	defer cancel()
	if p.session != nil {
		p.session.Close(ctx)
	}
	_, err := p.pool.ExecContext(ctx, `DELETE FROM leases WHERE holder = $1`, p.holder)
	return err
}
