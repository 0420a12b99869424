package data

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/reckon/reckon/internal/datafile"
	"github.com/reckon/reckon/internal/fair"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/tools/data/internal/engine"
	"github.com/reckon/reckon/tools/data/internal/lint"
	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/data/internal/worker"
)

const (
	// filesName is the name of the database that holds the tables of all files.
	filesName = "files"
	// maxVersions is how many files of a folder get a version each. More share
	// one, since every conversation is told them all.
	maxVersions = 50
)

// A loader fills a snapshot from the sources of a [DB].
type loader struct {
	*DB
	*snapshot
	store     cache // of the source in hand
	describer engine.Describer
	// sqlite is for the file in hand, so that one process both lists and searches it. It starts none until it is asked.
	sqlite *worker.Pool
	// reopening is set for a source that has been opened before. Its failure is then a note, not an error.
	reopening bool

	databaseNames, tableNames table.Names
	// fileNames are kept for the files that have them, so that no part of an earlier file takes one.
	fileNames table.Names

	tables  []table.Table
	views   []engine.View
	aliases []alias
}

// An alias is another name that someone might try for a table.
type alias struct {
	name  string
	table int
}

// load reads the files of the listings, which are those of the DB's sources.
func (db *DB) load(ctx context.Context, listings []listing) (*snapshot, error) {
	l := loader{DB: db, snapshot: &snapshot{listings: listings}, databaseNames: table.Names{filesName: 1}, tableNames: table.Names{}, fileNames: table.Names{}}
	defer l.describer.Close()
	for _, found := range listings {
		for _, f := range found.files {
			l.fileNames.Take(identifier(f.name))
		}
	}
	for i, s := range db.config.Sources {
		l.reopening = db.latest() != nil || i < db.inherited
		if err := l.addSource(ctx, s, listings[i]); err != nil {
			return nil, errors.Join(err, l.snapshot.close())
		}
	}
	l.addFiles()
	for _, d := range l.databases {
		l.versions = append(l.versions, versionsOf(d.tables)...)
	}
	l.description, l.terse = l.describe()
	if db.latest() == nil { // a snapshot that is replaced takes its own imports with it
		db.cache.sweep(l.imports)
	}
	return l.snapshot, nil
}

func (l *loader) addSource(ctx context.Context, s Source, found listing) (err error) {
	if s.location != nil {
		return l.addServer(ctx, s)
	}
	l.store = l.cache
	if s.cacheDir != "" {
		l.store, err = openCache(s.cacheDir)
	}
	whole := file{given: s.path, label: filepath.Base(s.path), name: s.Name()}
	switch err = cmp.Or(found.err, err); {
	case err != nil:
	case s.pattern:
		err = l.addStack(ctx, whole, found.files)
	default:
		if err := l.addEach(ctx, s, found.files); err != nil {
			return err
		}
		if !slices.ContainsFunc(found.files, func(f file) bool { return !f.secret || l.isNamed(f) }) {
			err = nothingToRead(s, slices.Concat(found.withheld, found.files))
		}
	}
	switch {
	case err == nil:
		l.notePassedOver(s, found)
	case l.reopening:
		return l.leaveOut(ctx, whole, err)
	}
	return err
}

// addEach adds a file, or those of a folder.
func (l *loader) addEach(ctx context.Context, s Source, files []file) error {
	earlier := len(l.tables)
	for i := range files {
		if err := l.addFile(ctx, &files[i]); err != nil {
			if err := l.leaveOut(ctx, files[i], err); err != nil {
				return err
			}
		}
	}
	if len(files) > maxVersions {
		version := versionOf(s.Name(), fingerprint(files)[:8])
		for n := earlier; n < len(l.tables); n++ {
			l.tables[n].Version = version
		}
	}
	return nil
}

// isNamed reports whether a file is also a source by itself.
func (l *loader) isNamed(f file) bool {
	return slices.ContainsFunc(l.config.Sources, func(s Source) bool { return stampOf(s.path) == f.stamp })
}

// notePassedOver tells of the files in a folder or a pattern that were not read.
func (l *loader) notePassedOver(s Source, found listing) {
	withheld := slices.Clone(found.withheld)
	for _, f := range found.files {
		if f.secret {
			withheld = append(withheld, f)
		}
	}
	if withheld = slices.DeleteFunc(withheld, l.isNamed); len(withheld) > 0 {
		l.omit("%s", withheldNote(withheld))
	}
	if found.others != nil {
		l.omit("Left out of the folder %s for not being a readable %s file: %s (%s).",
			s.Name(), formatNames, spell.Count(len(found.others), "file"), table.Clip(strings.Join(found.others, ", "), 200))
	}
	if len(found.files)+len(found.withheld) >= maxFiles && slices.ContainsFunc(found.others, datafile.IsDocument) {
		l.omit("Only the first %d documents of the folder %s are read: name a smaller folder.", maxFiles, s.Name())
	}
}

// leaveOut goes on without a file that cannot be read, or returns why it must not.
func (l *loader) leaveOut(ctx context.Context, f file, cause error) error {
	if !f.optional && !l.reopening || ctx.Err() != nil {
		return fmt.Errorf("%s: %w", f.label, cause)
	}
	if !f.optional {
		l.tableNames.Take(identifier(f.name)) // or another file of that name would stand in for it
	}
	if _, ok := errors.AsType[syscall.Errno](cause); ok {
		l.retry = true // such as a full disk, which no change of the file will end
	}
	// A server's users read the note, and its folders are not their business.
	text := strings.NewReplacer(l.store.dir, "the cache", cmp.Or(f.path, f.given), f.label, filepath.Dir(f.given)+"/", "").Replace(cause.Error())
	if errors.Is(cause, fs.ErrNotExist) && stampOf(f.given) == (stamp{}) {
		text = "it has been moved or deleted"
	}
	l.omit("%s was left out: %s.", f.label, strings.TrimPrefix(text, f.label+": "))
	return nil
}

// omit tells the user and the model about data that is not there.
func (l *loader) omit(format string, args ...any) {
	l.omissions = append(l.omissions, fmt.Sprintf(format, args...))
}

func (l *loader) addFile(ctx context.Context, f *file) error {
	l.sqlite = &worker.Pool{Memory: l.config.Memory}
	defer l.sqlite.Close()
	i, err := l.read(ctx, f)
	if err == nil && f.optional {
		f.secret, err = l.holdsSecrets(ctx, *f, i)
	}
	switch {
	case f.secret:
	case err != nil && ctx.Err() == nil && f.version != "" && datafile.IsDocument(f.label):
		l.addTables(*f, imported{Untabled: err.Error()})
	case err != nil:
		return err
	case f.format == datafile.SQLite:
		l.addSQLite(*f, i)
	default:
		l.addTables(*f, i)
	}
	return nil
}

// read returns the import of a file, from the cache if it is there. That of a mere document is empty.
func (l *loader) read(ctx context.Context, f *file) (imported, error) {
	if err := f.pin(); err != nil || f.format == datafile.Unknown {
		return imported{}, err
	}
	if dir := filepath.Dir(f.path); filepath.Dir(dir) == l.cache.dir && strings.HasPrefix(filepath.Base(dir), entryPrefix) {
		l.imports = append(l.imports, imported{dir: dir}) // a saved pipe, which must not be swept
	}
	if f.format == datafile.SQLite {
		l.sqlite.Database.SQLite = f.path
	}
	return l.cached(*f, func(i *imported) (err error) {
		if f.format == datafile.SQLite {
			i.Checksum = f.version[:8]
			i.Tables, err = l.sqlite.Tables(ctx)
			return err
		}
		if i.Checksum, err = f.checksum(); err != nil {
			return err
		}
		return l.importFile(ctx, *f, i)
	})
}

func (l *loader) cached(f file, fill func(*imported) error) (imported, error) {
	i, err := l.store.get(f, l.config.Encoding, func(i *imported) error {
		err := fill(i)
		hideSecrets(i.Tables)
		return err
	})
	if err == nil {
		l.imports = append(l.imports, i)
	}
	return i, err
}

func (l *loader) addTables(f file, i imported) {
	if i.Untabled != "" {
		l.omit("%s is a document but not a table: %s.", f.label, i.Untabled)
	}
	for n, t := range i.Tables {
		part, path := t.Name, i.path(n)
		name := f.name + "_" + part
		if part == "" {
			name, part = f.name, i.MainPart
		}
		t.Name = identifier(name)
		if name != f.name && l.fileNames.Has(t.Name) {
			t.Name = l.fileNames.Take(t.Name)
		}
		t.Name = l.tableNames.Take(t.Name)
		t.Ref, t.Version = engine.Ref(t.Name), versionOf(f.name, i.Checksum)
		if t.Name != identifier(name) {
			t.Notes = append(t.Notes, fmt.Sprintf("This is %s; another table has its name.", filepath.Join(filepath.Base(filepath.Dir(f.given)), filepath.Base(f.given))))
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
	i.refer(l.tables[len(l.tables)-len(i.Tables):])
}

// identifier makes a name that SQL needs no quotes for, as far as it can.
func identifier(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r != '_' && !unicode.In(r, unicode.L, unicode.N, unicode.M) })
	if len(words) == 0 {
		return "data"
	}
	return strings.Join(words, "_")
}

// addFiles adds the database of all the files' tables. Without any it is not
// listed, but still parses queries and joins SQLite files.
func (l *loader) addFiles() {
	d := l.newDatabase(filesName, lint.DuckDB)
	d.dialect, d.lookUp, d.tables, d.aliases = "DuckDB", "SHOW TABLES and DESCRIBE name", l.tables, map[string]int{}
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
	l.files = d
	if l.tables != nil {
		l.databases = append([]*database{d}, l.databases...)
	}
}

func (l *loader) addSQLite(f file, i imported) {
	d := l.newDatabase(l.databaseNames.Take(f.name), lint.SQLite)
	d.dialect, d.lookUp, d.tables, d.file = "SQLite", "sqlite_schema and pragma_table_info('name')", i.Tables, f
	d.copies = map[string]stamp{}
	for n := range d.tables {
		d.tables[n].Version = versionOf(f.name, i.Checksum)
	}
	l.useWorkers(d, worker.Database{SQLite: f.path})
	l.databases = append(l.databases, d)
}

func (l *loader) newDatabase(name string, family lint.Dialect) *database {
	if l.queues[name] == nil {
		l.queues[name] = fair.New(maxQueries)
	}
	return &database{name: name, family: family, queue: l.queues[name]}
}

func (l *loader) useWorkers(d *database, files worker.Database) {
	d.pool = &worker.Pool{Database: files, Memory: l.config.Memory}
	d.answer, l.pools = d.pool.Answer, append(l.pools, d.pool)
}
