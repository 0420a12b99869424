package data

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/reckon/reckon/tools/data/internal/engine"
	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/data/internal/tidy"
	"github.com/reckon/reckon/tools/data/internal/worker"
)

// filesName is the name of the database that holds the tables of all files.
const filesName = "files"

// A loader fills a [DB] from its sources.
type loader struct {
	*DB
	cache cache

	databaseNames, tableNames, documentNames table.Names

	tables  []table.Table
	views   []engine.View
	aliases []alias
	imports []string // their folders
}

// An alias is another name that someone might try for a table.
type alias struct {
	name  string
	table int
}

func (l *loader) load(ctx context.Context, s Source) error {
	if s.location != nil {
		return l.addServer(ctx, s)
	}
	if s.path == "" {
		return errors.New("a Source must come from ParseSource")
	}
	files, others, err := s.files()
	if err != nil {
		return err
	}
	for _, f := range files {
		if err := l.addFile(ctx, f); err != nil && (!f.optional || ctx.Err() != nil) {
			return fmt.Errorf("%s: %w", f.label, err)
		} else if err != nil {
			l.omit("%s was left out: %v.", f.label, err)
		}
	}
	if others != nil {
		l.omit("Left out of the folder %s for not being a readable %s file: %s (%s).",
			s.Name(), formatNames, table.Count(len(others), "file"), table.Clip(strings.Join(others, ", "), 200))
	}
	return nil
}

// omit tells the user and the model about data that is not there.
func (l *loader) omit(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	l.notes, l.omissions = append(l.notes, note), append(l.omissions, note)
}

func (l *loader) addFile(ctx context.Context, f file) error {
	if f.format == sqliteFormat {
		return l.addSQLite(ctx, f)
	}
	i, err := l.cache.get(f, func(i *imported) error { return l.importFile(ctx, f, i) })
	if err != nil {
		return err
	}
	l.imports = append(l.imports, i.dir)
	if f.format == jsonFormat && !f.zipped {
		l.documents[l.documentNames.Take(f.name)] = f.path
	}
	if i.Untabled != "" {
		l.omit("%s is a document but not a table: %s.", f.label, i.Untabled)
	}
	main := mainTable(i.Tables)
	for n, t := range i.Tables {
		part, path := t.Name, i.parquet(n)
		if f.format == parquet {
			path = f.path
		}
		name, whole := f.name+"_"+part, f.name
		if n == main {
			name, whole = f.name, name
		}
		t.Name = l.tableNames.Take(identifier(name))
		t.Ref = engine.Ref(t.Name)
		if t.Name != identifier(name) {
			t.Notes = append(t.Notes, fmt.Sprintf("This is %s; another table has its name.", f.path))
		}
		others := []string{name}
		if part != "" {
			others = append(others, part, identifier(part))
		}
		if part != "" && n == main {
			others = append(others, identifier(whole))
		}
		for _, other := range others {
			l.aliases = append(l.aliases, alias{other, len(l.tables)})
		}
		l.tables, l.views = append(l.tables, t), append(l.views, engine.View{Name: t.Name, Path: path})
	}
	return nil
}

// mainTable returns the table that takes the name of its file: the only one,
// or the only one with several columns, beside sheets of remarks. It may be -1.
func mainTable(tables []table.Table) int {
	main := -1
	for n, t := range tables {
		if len(t.Columns) > 1 || len(tables) == 1 {
			if main >= 0 {
				return -1
			}
			main = n
		}
	}
	return main
}

// identifier makes a name that SQL needs no quotes for, as far as it can.
func identifier(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r != '_' && !unicode.In(r, unicode.L, unicode.N, unicode.M) })
	if len(words) == 0 {
		return "data"
	}
	return strings.Join(words, "_")
}

func (l *loader) importFile(ctx context.Context, f file, into *imported) error {
	if f.format == parquet {
		t, err := engine.DescribeParquet(ctx, f.path)
		t.Name = ""
		into.Tables = append(into.Tables, t)
		return err
	}
	l.config.Progress(Progress{File: f.label, Size: f.size})
	tables, err := readTables(ctx, f)
	if f.format == jsonFormat && !f.zipped && (errors.Is(err, tidy.ErrNotTabular) || errors.Is(err, tidy.ErrInvalid) || errors.Is(err, tidy.ErrEmpty)) {
		into.Untabled, err = err.Error(), nil
	}
	if err != nil {
		return err
	}
	progress := &progressSink{report: l.config.Progress, Progress: Progress{File: f.label, Size: f.size}}
	for _, t := range tables {
		progress.Total += t.Rows
	}
	for n, source := range tables {
		if err := engine.WriteParquet(ctx, into.parquet(n), func(sink table.Sink) error {
			progress.Sink = sink
			return source.Write(progress)
		}); err != nil {
			return err
		}
		t, err := engine.DescribeParquet(ctx, into.parquet(n))
		if err != nil {
			return err
		}
		if t.Rows != int64(source.Rows) {
			return fmt.Errorf("only %d of its %d rows were imported", t.Rows, source.Rows)
		}
		t.Name, t.Notes = source.Part, source.Notes
		into.Tables = append(into.Tables, t)
	}
	if version, err := f.currentVersion(); err != nil || version != f.version {
		return errors.New("the file changed while it was read")
	}
	progress.Done = true
	l.config.Progress(progress.Progress)
	return nil
}

func readTables(ctx context.Context, f file) ([]*tidy.Table, error) {
	switch f.format {
	case workbook:
		return tidy.Workbook(ctx, f.path)
	case jsonFormat, jsonLines:
		return tidy.JSON(ctx, f.path, f.format == jsonLines)
	}
	return tidy.CSV(ctx, f.path)
}

type progressSink struct {
	table.Sink
	Progress
	report func(Progress)
}

func (p *progressSink) Row(cells []table.Cell) error {
	if p.Rows++; p.Rows%100_000 == 0 {
		p.report(p.Progress)
	}
	return p.Sink.Row(cells)
}

// addFiles adds the database of all the files' tables, if there are any.
func (l *loader) addFiles() {
	if l.tables == nil {
		return
	}
	d := &database{name: filesName, dialect: "DuckDB", lookUp: "SHOW TABLES and DESCRIBE name", tables: l.tables, aliases: map[string]int{}}
	claims := map[string]int{}
	for _, a := range l.aliases {
		if other, ok := claims[strings.ToLower(a.name)]; ok && other != a.table {
			a.table = -1
		}
		claims[strings.ToLower(a.name)] = a.table
	}
	for name, n := range claims {
		if n >= 0 && !l.tableNames[name] {
			d.aliases[name] = n
			l.views[n].Aliases = append(l.views[n].Aliases, name)
		}
	}
	l.useWorkers(d, worker.Database{Views: l.views})
	l.databases = append([]*database{d}, l.databases...)
}

func (l *loader) useWorkers(d *database, files worker.Database) {
	pool := &worker.Pool{Database: files, Memory: l.config.Memory}
	d.answer, d.warm, d.local = pool.Answer, pool.Warm, true
	l.closers = append(l.closers, pool.Close)
}

func (l *loader) addSQLite(ctx context.Context, f file) error {
	// The session stays open so that the side files of a database with a
	// write-ahead log exist, which a confined process could not make.
	session, err := engine.OpenSQLite(ctx, f.path)
	if err != nil {
		return err
	}
	l.closers = append(l.closers, session.Close)
	i, err := l.cache.get(f, func(i *imported) (err error) {
		i.Tables, err = session.Tables(ctx)
		return err
	})
	if err != nil {
		return err
	}
	d := &database{name: l.databaseNames.Take(f.name), dialect: "SQLite", lookUp: "sqlite_schema and pragma_table_info('name')", tables: i.Tables}
	l.useWorkers(d, worker.Database{SQLite: f.path})
	l.databases = append(l.databases, d)
	return nil
}

// addServer adds a database that gets a new connection for each query, so that
// no query can leave a setting or a lock behind for the next.
func (l *loader) addServer(ctx context.Context, s Source) error {
	connect := engine.OpenMySQL
	if strings.HasPrefix(s.location.Scheme, "postgres") {
		connect = engine.OpenPostgres
	}
	use := func(ctx context.Context, do func(engine.Server) error) error {
		server, err := connect(ctx, s.location, l.config.Timeout)
		if err != nil {
			return fmt.Errorf("cannot connect to %s: %w", s.Name(), withoutSecrets(err, s))
		}
		defer server.Close()
		return do(server)
	}
	d := &database{name: l.databaseNames.Take(s.Name()), lookUp: "information_schema.tables and information_schema.columns", warm: func() {}}
	d.answer = func(ctx context.Context, r engine.Request) (page *table.Page, err error) {
		err = use(ctx, func(server engine.Server) (err error) {
			page, err = engine.Answer(ctx, server, r)
			return err
		})
		return page, err
	}
	l.databases = append(l.databases, d)
	ctx, cancel := context.WithTimeout(ctx, max(l.config.Timeout, defaultTimeout))
	defer cancel()
	return use(ctx, func(server engine.Server) (err error) {
		d.dialect = server.Dialect()
		if d.tables, err = server.Tables(ctx); err != nil {
			return fmt.Errorf("listing the tables of %s: %w", s.Name(), err)
		}
		return nil
	})
}

// withoutSecrets keeps a driver from quoting a password.
func withoutSecrets(err error, s Source) error {
	message := err.Error()
	for _, secret := range s.Secrets() {
		message = strings.ReplaceAll(message, secret, "***")
	}
	if message == err.Error() {
		return err
	}
	return errors.New(message)
}
