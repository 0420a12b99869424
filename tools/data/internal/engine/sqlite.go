package engine

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// SQLite is a [Session] on a SQLite file.
type SQLite struct {
	db   *sql.DB
	conn *sql.Conn
	path string
	// unlocked is the file as it was opened, if no lock keeps a writer from changing it.
	unlocked os.FileInfo
}

// OpenSQLite opens a file for reading, and makes no file beside it. SQLite by
// itself would make the two side files of a database with a write-ahead log, and
// leave them, which stops an owner who may not write to them. Where they are
// missing the database has no writer, so it is read without them, and without locks.
//
// The process must hold no lock on the file, since reading its header drops any.
func OpenSQLite(ctx context.Context, path string) (*SQLite, error) {
	info, logged, err := inspectSQLite(path)
	if err != nil {
		return nil, err
	}
	options := url.Values{
		"mode": {"ro"}, "readonly_shm": {"1"},
		"_dqs":    {"0"}, // or a misspelt "column" is taken for a string
		"_pragma": {"busy_timeout(5000)", "query_only(1)", "trusted_schema(0)"},
	}
	switch {
	case logged && !exists(path+"-wal"):
		options.Set("immutable", "1")
	case logged && !exists(path+"-shm"): // as after a copy: this keeps the log's index in memory
		options.Set("vfs", "unix-none")
		options.Add("_pragma", "locking_mode(exclusive)")
	default:
		info = nil
	}
	location := url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: options.Encode()}
	db, err := sql.Open("sqlite", location.String())
	if err != nil {
		return nil, err
	}
	s := &SQLite{db: db, path: path, unlocked: info}
	if s.conn, err = db.Conn(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if _, err = s.conn.ExecContext(ctx, "SELECT count(*) FROM sqlite_schema"); err == nil {
		err = s.conn.Raw(func(conn any) error { return conn.(sqlite.AuthorizerRegisterer).RegisterAuthorizer(authorize) })
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// inspectSQLite reports whether a database has a write-ahead log, by its header.
func inspectSQLite(path string) (info os.FileInfo, logged bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	const readVersionAt, withLog = 19, 2
	var version [1]byte
	_, _ = file.ReadAt(version[:], readVersionAt) // SQLite says what is wrong with a shorter file
	info, err = file.Stat()
	return info, version[0] == withLog, err
}

var readingPragmas = []string{"table_info", "table_xinfo", "table_list", "foreign_key_list", "index_list", "index_info", "index_xinfo", "data_version"}

func authorize(action sqlite.AuthorizerActionCode, name, _, _, _ string) sqlite.AuthorizerReturnCode {
	switch {
	case action == sqlite.AuthSelect, action == sqlite.AuthRead, action == sqlite.AuthFunction, action == sqlite.AuthRecursive,
		action == sqlite.AuthPragma && slices.Contains(readingPragmas, strings.ToLower(name)):
		return sqlite.AuthorizerOK
	}
	return sqlite.AuthorizerDeny
}

// Close implements [Session].
func (s *SQLite) Close() error { return errors.Join(s.conn.Close(), s.db.Close()) }

// Query implements [Session].
func (s *SQLite) Query(ctx context.Context, query string, _ int, sink table.Sink) error {
	err := s.query(ctx, query, sink)
	if s.unlocked != nil {
		if now, failed := os.Stat(s.path); failed != nil || !now.ModTime().Equal(s.unlocked.ModTime()) {
			return errors.New("the file changed while it was read")
		}
	}
	return err
}

func (s *SQLite) query(ctx context.Context, query string, sink table.Sink) error {
	var columns []sqlite.ColumnInfo
	err := s.conn.Raw(func(conn any) (err error) {
		columns, err = conn.(interface {
			ColumnInfo(string) ([]sqlite.ColumnInfo, error)
		}).ColumnInfo(query)
		return err
	})
	if e, ok := errors.AsType[*sqlite.Error](err); ok && e.Code() == sqlite3.SQLITE_AUTH || err == nil && len(columns) == 0 {
		return errNotQuery
	} else if err != nil {
		return err
	}
	// Nesting leaves room for one query only. The plus hides the declared type,
	// by which the driver would rewrite text that looks like a date.
	names, kinds, aliases := make([]string, len(columns)), make([]table.Kind, len(columns)), make([]string, len(columns))
	for i, c := range columns {
		names[i], kinds[i], aliases[i] = c.Name, table.Text, fmt.Sprint("c", i)
	}
	rows, err := s.conn.QueryContext(ctx, fmt.Sprintf("WITH reckon_result(%s) AS %s SELECT +%s FROM reckon_result",
		strings.Join(aliases, ", "), nested(query), strings.Join(aliases, ", +")))
	if err != nil && strings.Contains(err.Error(), "syntax error") {
		return fmt.Errorf("%w; for a table's columns, select from pragma_table_info('name')", errNotQuery)
	} else if err != nil {
		return err
	}
	sink.Begin(names, kinds)
	return drain(rows, len(names), sink, func(_ int, v any) table.Cell {
		switch v := v.(type) {
		case int64:
			return table.Cell{Kind: table.Int, Text: strconv.FormatInt(v, 10)}
		case float64:
			return floatCell(v, 64)
		case []byte:
			return table.Cell{Kind: table.Blob, Text: string(v)}
		}
		return table.Cell{Kind: table.Text, Text: v.(string)}
	})
}

// Tables returns the tables and views of the file.
func (s *SQLite) Tables(ctx context.Context) ([]table.Table, error) {
	names, err := texts(ctx, s, `SELECT t.name, t.type = 'view', s.sql FROM pragma_table_list t LEFT JOIN sqlite_schema s ON s.name = t.name AND s.type <> 'trigger'
		WHERE t.schema = 'main' AND t.type <> 'shadow' AND t.name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY 2, 1`)
	if err != nil {
		return nil, err
	}
	var tables []table.Table
	for _, n := range names {
		one, err := readCatalog(ctx, s, fmt.Sprintf(`SELECT %s, '', %s, 0, c.name, '', c.type, c.pk > 0,
			(SELECT f."table" || coalesce('.' || f."to", '') FROM pragma_foreign_key_list(%[1]s) f WHERE f."from" = c.name), '', ''
			FROM pragma_table_xinfo(%[1]s) c WHERE c.hidden <> 1 ORDER BY c.cid`, literal(n[0]), n[1]), Ref)
		if err != nil || one == nil {
			// A broken view or an unknown kind of table does not spoil the rest.
			one = []table.Table{{Name: n[0], Ref: Ref(n[0]), View: true, Rows: -1, Notes: []string{fmt.Sprint("It cannot be read: ", err)}}}
		}
		addComments(&one[0], n[2])
		tables = append(tables, one...)
	}
	addDetails(ctx, s, tables)
	return tables, ctx.Err()
}

// commentedLine is a line of a definition that ends in a comment. It finds the line's first word, and the comment.
var commentedLine = regexp.MustCompile(`(?m)^[ \t,]*("[^"\n]+"|\[[^\]\n]+\]|\x60[^\x60\n]+\x60|[\pL\w]+)(?:[^'\n]|'[^'\n]*')*?(?:--(.*)|/\*(.*?)\*/)`)

// addComments finds the comments of a table in its definition, which is the only
// place that SQLite has for them. Each belongs to the column that begins its line.
func addComments(t *table.Table, definition string) {
	for _, m := range commentedLine.FindAllStringSubmatch(definition, -1) {
		word, comment := strings.Trim(m[1], "\"[]`"), strings.TrimSpace(m[2]+m[3])
		if i := slices.IndexFunc(t.Columns, func(c table.Column) bool { return c.Name == word }); i >= 0 {
			t.Columns[i].Comment = comment
		} else if m[1] == "CREATE" && !strings.Contains(m[0][:len(m[0])-len(m[2]+m[3])], ",") {
			t.Comment = comment
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// floatCell spells a number with the fewest digits that tell it from all others.
func floatCell(x float64, bits int) table.Cell {
	format := byte('f')
	if size := math.Abs(x); size >= 1e21 || size > 0 && size < 1e-6 {
		format = 'e'
	}
	return table.Cell{Kind: table.Float, Text: strconv.FormatFloat(x, format, -1, bits)}
}
