package data

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/scrub"
	"github.com/reckon/reckon/tools/data/internal/engine"
	"github.com/reckon/reckon/tools/data/internal/lint"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// addServer adds a database that gets a new connection for each query, so that
// no query can leave a setting or a lock behind for the next.
func (l *loader) addServer(ctx context.Context, s Source) error {
	if d := l.servers[s]; d != nil {
		l.databaseNames.Take(s.Name())
		l.databases = append(l.databases, d)
		return nil
	}
	connect, family := engine.OpenMySQL, lint.MySQL
	if strings.HasPrefix(s.location.Scheme, "postgres") {
		connect, family = engine.OpenPostgres, lint.PostgreSQL
	}
	use := func(ctx context.Context, timeout time.Duration, do func(engine.Server) error) error {
		server, err := connect(ctx, s.location, timeout)
		if err != nil {
			return fmt.Errorf("cannot connect to %s: %w", s.Name(), withoutSecrets(err, s))
		}
		defer server.Close()
		return do(server)
	}
	d := l.newDatabase(l.databaseNames.Take(s.Name()), family)
	d.lookUp, l.servers[s] = "information_schema.tables and information_schema.columns", d
	timeout := l.config.Timeout
	d.answer = func(ctx context.Context, r engine.Request) (page *table.Page, err error) {
		err = use(ctx, timeout, func(server engine.Server) (err error) {
			page, err = engine.Answer(ctx, server, r)
			return err
		})
		return page, err
	}
	l.databases = append(l.databases, d)
	listing := max(timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, listing)
	defer cancel()
	return use(ctx, listing, func(server engine.Server) (err error) {
		d.dialect = server.Dialect()
		if d.tables, err = server.Tables(ctx); err != nil {
			return fmt.Errorf("listing the tables of %s: %w", s.Name(), err)
		}
		hideSecrets(d.tables)
		return nil
	})
}

// withoutSecrets keeps a driver from quoting a password.
func withoutSecrets(err error, s Source) error {
	message := scrub.New(s.Secrets()).String(err.Error())
	if message == err.Error() {
		return err
	}
	return errors.New(message)
}
