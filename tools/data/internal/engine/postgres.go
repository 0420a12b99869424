package engine

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/reckon/reckon/tools/data/internal/table"
)

type postgres struct {
	conn      *pgconn.PgConn
	begin     string
	superuser bool
}

// OpenPostgres connects to PostgreSQL. Each query may run for timeout.
func OpenPostgres(ctx context.Context, location *url.URL, timeout time.Duration) (Server, error) {
	config, err := postgresConfig(*location)
	if err != nil {
		return nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTime)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "reckon")
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: grace}
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, postgresTLS.advise(err)
	}
	// Settings are local to the transaction, so that a connection pooler passes them.
	s := &postgres{conn: conn, superuser: conn.ParameterStatus("is_superuser") == "on", begin: fmt.Sprintf(
		`BEGIN READ ONLY; SET LOCAL statement_timeout = %d; SET LOCAL DateStyle = 'ISO'; SET LOCAL bytea_output = 'hex';
		SET LOCAL extra_float_digits = 1; SET LOCAL synchronize_seqscans = off;`, (timeout + grace).Milliseconds())}
	if s.superuser {
		// A superuser's functions reach the server's files even when read-only, so
		// step down. Row security would then hide rows: have it fail instead.
		s.begin += `SET LOCAL row_security = off; SELECT set_config('role', rolname, true) FROM pg_roles WHERE rolname = 'pg_read_all_data'`
	}
	return s, nil
}

// postgresConfig reads a URL as libpq does, but verifies another machine unless sslmode is given.
func postgresConfig(location url.URL) (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig(location.String())
	if err != nil || location.Query().Has("sslmode") || os.Getenv("PGSSLMODE") != "" {
		return config, err
	}
	// libpq's default shows as a second attempt, without TLS.
	if !slices.ContainsFunc(config.Fallbacks, func(f *pgconn.FallbackConfig) bool { return f.TLSConfig == nil && !isLocal(f.Host) }) {
		return config, nil
	}
	location.RawQuery = strings.TrimPrefix(location.RawQuery+"&sslmode=verify-full", "&")
	return pgconn.ParseConfig(location.String())
}

func (s *postgres) Dialect() string {
	version, _, _ := strings.Cut(s.conn.ParameterStatus("server_version"), ".")
	return "PostgreSQL " + version
}

func (s *postgres) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	return s.conn.Close(ctx)
}

// stepsUp finds the ways in which a query can take its role back or run text as SQL.
var stepsUp = regexp.MustCompile(`(?i)set_config|query_to_xml|ts_stat\b|ts_rewrite|dblink|crosstab|connectby|xpath_table|U&"`)

func (s *postgres) Query(ctx context.Context, query string, _ int, sink table.Sink) error {
	if word := stepsUp.FindString(query); s.superuser && word != "" {
		return fmt.Errorf("refused: %s is not available on a superuser's connection", word)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := s.conn.Exec(ctx, s.begin).Close(); err != nil {
		return err
	}
	defer func() { _ = s.conn.Exec(ctx, "ROLLBACK").Close() }() // closing the connection does the same

	described, err := s.conn.Prepare(ctx, "", query, nil)
	if err != nil {
		return explain(err, query)
	}
	// A cursor takes nothing but a query that does not write. It is parsed and
	// never opened, since it would rule out a parallel plan.
	if _, err := s.conn.Prepare(ctx, "", "DECLARE reckon CURSOR FOR "+query, nil); err != nil {
		return errNotQuery
	}
	names, kinds := make([]string, len(described.Fields)), make([]table.Kind, len(described.Fields))
	for i, f := range described.Fields {
		names[i], kinds[i] = f.Name, cmp.Or(postgresKinds[f.DataTypeOID], table.Text)
	}
	sink.Begin(names, kinds)
	result, cells := s.conn.ExecParams(ctx, query, nil, nil, nil, nil), make([]table.Cell, len(names))
	for result.NextRow() {
		for i, v := range result.Values() {
			cells[i] = postgresCell(kinds[i], v)
		}
		if err := sink.Row(cells); err != nil {
			stop()
			_, _ = result.Close() // reports the cancellation
			return finished(err)
		}
	}
	_, err = result.Close()
	return explain(err, query)
}

var postgresKinds = map[uint32]table.Kind{
	pgtype.BoolOID: table.Bool, pgtype.Int2OID: table.Int, pgtype.Int4OID: table.Int, pgtype.Int8OID: table.Int,
	pgtype.NumericOID: table.Decimal, pgtype.Float4OID: table.Float, pgtype.Float8OID: table.Float,
	pgtype.DateOID: table.Date, pgtype.TimeOID: table.Time, pgtype.TimestampOID: table.Timestamp, pgtype.TimestamptzOID: table.Instant,
	pgtype.ByteaOID: table.Blob, pgtype.JSONOID: table.JSON, pgtype.JSONBOID: table.JSON,
}

func postgresCell(kind table.Kind, v []byte) table.Cell {
	switch {
	case v == nil:
		return table.Cell{}
	case kind == table.Bool:
		return table.Cell{Kind: kind, Text: fmt.Sprint(v[0] == 't')}
	case kind == table.Blob:
		v, _ = hex.AppendDecode(nil, v[len(`\x`):]) // the server was told to send hex
	case kind == table.Decimal && v[len(v)-1] > '9':
		kind = table.Float // NaN or Infinity
	}
	return table.Cell{Kind: kind, Text: string(v)}
}

// explain adds what PostgreSQL says beside its message.
func explain(err error, query string) error {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	message := e.Message
	if runes := []rune(query); e.Position > 0 && int(e.Position) <= len(runes) {
		message += fmt.Sprintf(" (at %q)", table.Clip(string(runes[e.Position-1:]), 40))
	}
	return errors.New(strings.TrimSpace(message + "\n" + strings.TrimSpace(e.Detail+" "+e.Hint)))
}

func (s *postgres) Tables(ctx context.Context) ([]table.Table, error) {
	tables, err := readCatalog(ctx, s, `
		SELECT c.relname, c.oid::regclass::text, (c.relkind IN ('v', 'f'))::int, c.reltuples::bigint,
			a.attname, quote_ident(a.attname), format_type(a.atttypid, a.atttypmod),
			(EXISTS (SELECT FROM pg_constraint k WHERE k.conrelid = c.oid AND k.contype = 'p' AND a.attnum = ANY (k.conkey)))::int,
			(SELECT min(k.confrelid::regclass::text || '.' || quote_ident(f.attname)) FROM pg_constraint k
				JOIN pg_attribute f ON f.attrelid = k.confrelid AND f.attnum = k.confkey[array_position(k.conkey, a.attnum)]
				WHERE k.conrelid = c.oid AND k.contype = 'f'),
			obj_description(c.oid, 'pg_class'), col_description(c.oid, a.attnum)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid
		WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND a.attnum > 0 AND NOT a.attisdropped
			AND n.nspname !~ '^(pg_|information_schema$)'
			AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
		ORDER BY 3, NOT pg_table_is_visible(c.oid), n.nspname, c.relname, a.attnum`, Ref)
	if err == nil {
		addDetails(ctx, s, tables)
	}
	return tables, err
}
