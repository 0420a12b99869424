package data

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/reckon/reckon/tools/data/internal/engine"
	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/data/internal/worker"
)

// filesName is the name of the database that holds the tables of all files.
const filesName = "files"

// A loader fills a [DB] from its sources.
type loader struct {
	*DB
	cache     cache
	describer engine.Describer

	databaseNames, tableNames table.Names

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
	if s.cacheDir != "" {
		own, err := l.openCache(s.cacheDir)
		if err != nil {
			return err
		}
		defer func(shared cache) { l.cache = shared }(l.cache)
		l.cache = own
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
	if i.Untabled != "" {
		l.omit("%s is a document but not a table: %s.", f.label, i.Untabled)
	}
	main := mainTable(i.Tables)
	for n, t := range i.Tables {
		part, path := t.Name, i.parquet(n)
		if f.format == parquet {
			path = f.path
		}
		name := f.name + "_" + part
		if n == main {
			name = f.name
		}
		t.Name = l.tableNames.Take(identifier(name))
		t.Ref = engine.Ref(t.Name)
		if t.Name != identifier(name) {
			t.Notes = append(t.Notes, fmt.Sprintf("This is %s; another table has its name.", f.path))
		}
		others := []string{name}
		if part != "" {
			others = append(others, part, identifier(part), identifier(f.name+"_"+part))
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
		if n >= 0 && !l.tableNames.Has(name) {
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
