package engine

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/reckon/reckon/tools/data/internal/table"
)

type mySQL struct {
	db      *sql.DB
	conn    *sql.Conn
	id      int64
	version string
}

// OpenMySQL connects to MySQL or MariaDB. Each query may run for timeout.
func OpenMySQL(ctx context.Context, location *url.URL, timeout time.Duration) (Server, error) {
	config, err := mysqlConfig(location)
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	s := &mySQL{db: sql.OpenDB(connector)}
	if s.conn, err = s.db.Conn(ctx); err != nil {
		return nil, errors.Join(mysqlTLS.advise(err), s.db.Close())
	}
	err = s.conn.QueryRowContext(ctx, "SELECT connection_id(), version()").Scan(&s.id, &s.version)
	limit := fmt.Sprint("max_execution_time = ", (timeout + grace).Milliseconds())
	if strings.Contains(s.version, "MariaDB") {
		limit = fmt.Sprint("max_statement_time = ", (timeout + grace).Seconds())
	}
	// A server's settings can cut a result, or what group_concat joins, without an error.
	for _, setting := range []string{"TRANSACTION READ ONLY", limit + ", group_concat_max_len = 1073741824, sql_select_limit = 18446744073709551615"} {
		if err == nil {
			_, err = s.conn.ExecContext(ctx, "SET SESSION "+setting)
		}
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// mysqlConfig takes few parameters, since the driver has some that would let a
// query run several statements or read this machine's files.
func mysqlConfig(location *url.URL) (*mysql.Config, error) {
	c, host := mysql.NewConfig(), cmp.Or(location.Hostname(), "localhost")
	c.Net, c.Addr = "tcp", net.JoinHostPort(host, cmp.Or(location.Port(), "3306"))
	c.DBName, c.Timeout, c.Logger = strings.TrimPrefix(location.Path, "/"), connectTime, &mysql.NopLogger{}
	c.TLSConfig = "true"
	if isLocal(host) || location.Query().Has("socket") {
		c.TLSConfig = "preferred"
	}
	password, _ := location.User.Password()
	c.User, c.Passwd = location.User.Username(), cmp.Or(password, os.Getenv("MYSQL_PWD"))
	for name, values := range location.Query() {
		switch name {
		case "tls":
			c.TLSConfig = values[0]
		case "ssl-ca":
			c.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
			if text, err := os.ReadFile(values[0]); err != nil {
				return nil, fmt.Errorf("ssl-ca: %w", err)
			} else if !c.TLS.RootCAs.AppendCertsFromPEM(text) {
				return nil, fmt.Errorf("ssl-ca: %s has no certificate in PEM", values[0])
			}
		case "socket":
			c.Net, c.Addr = "unix", values[0]
		case "user":
			c.User = values[0]
		case "password":
			c.Passwd = values[0]
		case "charset", "parseTime": // common, and of no use here
		default:
			return nil, fmt.Errorf("unknown parameter %q: a MySQL URL takes tls, ssl-ca, socket, user and password", name)
		}
	}
	if c.DBName == "" {
		return nil, errors.New("the URL must name a database, as in mysql://user@host/shop")
	}
	return c, nil
}

func (s *mySQL) Dialect() string {
	version, _, _ := strings.Cut(s.version, "-")
	if strings.Contains(s.version, "MariaDB") {
		return "MariaDB " + version
	}
	return "MySQL " + version
}

func (s *mySQL) Close() error {
	_ = s.conn.Close() // already done if a query was cancelled
	return s.db.Close()
}

// kill stops the query on the server, which does not notice a closed line.
func (s *mySQL) kill() {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	_, _ = s.db.ExecContext(ctx, fmt.Sprint("KILL QUERY ", s.id)) // failing that, the time limit ends it
}

func (s *mySQL) parse(ctx context.Context, query string) error {
	statement, err := s.conn.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	return statement.Close()
}

func (s *mySQL) Query(ctx context.Context, query string, _ int, sink table.Sink) (err error) {
	// A query cannot build the name of a function, so this finds every call.
	if strings.Contains(strings.ToLower(query), "load_file") {
		return errors.New("refused: load_file is not available, as queries can read nothing but the tables")
	}
	// What parses both alone and as a subquery is one query, and has no INTO.
	if err := s.parse(ctx, query); err != nil {
		return err
	}
	if s.parse(ctx, "SELECT EXISTS "+nested(query)) != nil {
		return fmt.Errorf("%w; for tables and columns, select from information_schema", errNotQuery)
	}
	ctx, stop := context.WithCancel(ctx)
	defer func() {
		if ctx.Err() != nil {
			s.kill()
		}
		stop()
	}()
	rows, err := s.conn.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	columns, err := rows.ColumnTypes()
	if err != nil {
		return errors.Join(err, rows.Close())
	}
	names, kinds := make([]string, len(columns)), make([]table.Kind, len(columns))
	for i, c := range columns {
		names[i], kinds[i] = c.Name(), mysqlKind(c.DatabaseTypeName())
	}
	sink.Begin(names, kinds)
	return drain(rows, len(names), hangUp{sink, stop}, func(i int, v any) table.Cell {
		return mysqlCell(kinds[i], columns[i].DatabaseTypeName(), v)
	})
}

// hangUp cuts the line when a sink stops, or closing the rows would read them all.
type hangUp struct {
	table.Sink
	stop func()
}

func (h hangUp) Row(cells []table.Cell) error {
	err := h.Sink.Row(cells)
	if err != nil {
		h.stop()
	}
	return err
}

func mysqlKind(name string) table.Kind {
	switch name {
	case "DECIMAL":
		return table.Decimal
	case "FLOAT", "DOUBLE":
		return table.Float
	case "DATE":
		return table.Date
	case "DATETIME", "TIMESTAMP":
		return table.Timestamp
	case "JSON":
		return table.JSON
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "GEOMETRY":
		return table.Blob
	}
	if name == "YEAR" || name == "BIT" || strings.HasSuffix(name, "INT") {
		return table.Int
	}
	return table.Text // also TIME, which may be a span of more than a day
}

func mysqlCell(kind table.Kind, typeName string, v any) table.Cell {
	switch v := v.(type) {
	case float32:
		return floatCell(float64(v), 32)
	case float64:
		return floatCell(v, 64)
	case []byte:
		text := string(v)
		if typeName == "BIT" {
			var n uint64
			for _, b := range v {
				n = n<<8 | uint64(b)
			}
			text = strconv.FormatUint(n, 10)
		}
		return table.Cell{Kind: kind, Text: text}
	}
	return table.Cell{Kind: kind, Text: fmt.Sprint(v)}
}

func (s *mySQL) Tables(ctx context.Context) ([]table.Table, error) {
	tables, err := readCatalog(ctx, s, `
		SELECT c.table_name, '', t.table_type = 'VIEW', t.table_rows, c.column_name, '', CAST(c.column_type AS CHAR), c.column_key = 'PRI', k.target,
			IF(t.table_type = 'VIEW', '', t.table_comment), c.column_comment
		FROM information_schema.columns c
		JOIN (SELECT DISTINCT BINARY table_name AS name, table_type, table_rows, table_comment FROM information_schema.tables WHERE table_schema = database()) t
			ON t.name = BINARY c.table_name
		LEFT JOIN (SELECT BINARY table_name AS name, column_name, min(concat(referenced_table_name, '.', referenced_column_name)) AS target
			FROM information_schema.key_column_usage WHERE table_schema = database() GROUP BY 1, 2) k
			ON k.name = t.name AND k.column_name = c.column_name
		WHERE c.table_schema = database() ORDER BY 3, t.name, c.ordinal_position`, mysqlRef)
	if err == nil {
		addDetails(ctx, s, tables)
	}
	return tables, err
}
