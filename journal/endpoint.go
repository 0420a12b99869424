package journal

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// An endpoint says how to reach PostgreSQL, directly or through a pooler.
type endpoint struct {
	config      *pgx.ConnConfig
	settings    map[string]string // of each session
	connections int               // in the pool, at most
}

func parseEndpoint(url string, holder int64) (*endpoint, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil { // its words may quote the password
		return nil, errors.New("the URL is not valid: check its options, and escape any punctuation in the password")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	e := &endpoint{config: config, settings: config.RuntimeParams}
	if e.connections, err = strconv.Atoi(cmp.Or(e.settings["pool_max_conns"], "16")); err != nil || e.connections < 2 {
		return nil, errors.New("pool_max_conns must be a number of at least 2")
	}
	// A pooler refuses or drops most parameters of the startup message, so the settings are made afterwards.
	config.RuntimeParams = map[string]string{"application_name": sessionName(holder)}
	if options := e.settings["options"]; options != "" {
		config.RuntimeParams["options"] = options
	}
	for _, name := range []string{"application_name", "options", "pool_max_conns"} {
		delete(e.settings, name)
	}
	e.settings["search_path"] = cmp.Or(e.settings["search_path"], "reckon")
	e.settings["default_transaction_isolation"] = "read committed"
	config.AfterConnect = e.configure
	return e, nil
}

func sessionName(holder int64) string { return "reckon " + strconv.FormatInt(holder, 10) }

// configure makes the settings of a new session, in one round trip.
func (e *endpoint) configure(ctx context.Context, conn *pgconn.PgConn) error {
	var batch pgconn.Batch
	for name, value := range e.settings {
		batch.ExecParams(`SELECT set_config($1, $2, false)`, [][]byte{[]byte(name), []byte(value)}, nil, nil, nil)
	}
	return conn.ExecBatch(ctx, &batch).Close()
}

var errSharedSessions = errors.New("the pooler shares sessions between its clients, and the journal's locks and schema need one each: " +
	"set pool_mode = session for this database, or connect to PostgreSQL itself")

// checkSessions refuses a pooler in transaction mode. It changes no setting,
// since there that would reach the pooler's other clients.
func (e *endpoint) checkSessions(ctx context.Context) error {
	bare := e.config.Config.Copy()
	bare.AfterConnect = nil
	first, err := pgconn.ConnectConfig(ctx, bare)
	if err != nil {
		return err
	}
	defer first.Close(ctx)
	own, err := backendOf(ctx, first)
	if err != nil || own == strconv.FormatUint(uint64(first.PID()), 10) { // a pooler makes the id up
		return err
	}
	second, err := pgconn.ConnectConfig(ctx, bare)
	if err != nil {
		return err
	}
	defer second.Close(ctx)
	// Whichever idle session a pooler prefers, the two get the same one, or the first gets another.
	for range 3 {
		for _, conn := range []*pgconn.PgConn{second, first} {
			if backend, err := backendOf(ctx, conn); err != nil || (backend == own) != (conn == first) {
				return cmp.Or(err, errSharedSessions)
			}
		}
	}
	return nil
}

// backendOf returns the id of the server process that answers a connection just now.
func backendOf(ctx context.Context, conn *pgconn.PgConn) (string, error) {
	result := conn.ExecParams(ctx, `SELECT pg_backend_pid()`, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return "", result.Err
	}
	return string(result.Rows[0][0]), nil
}
