// Package data lets an agent query files and databases with SQL, and never
// change them.
//
// CSV, TSV, JSON, JSON Lines, xlsx and Parquet files become tables of one DuckDB
// database. SQLite files and PostgreSQL and MySQL servers are further databases.
// Files are read as people save them, every value is checked, and what had to
// be assumed is told to both the user and the model.
//
// Queries on files run in a confined copy of the program, which this package
// starts by itself. It needs cgo.
package data

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/tools/data/internal/engine"
	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/internal/confine"
)

// Config says what to [Open]. Only Sources is needed.
type Config struct {
	Sources []Source
	// CacheDir keeps imported files until they change. The default is
	// reckon/data in [os.UserCacheDir], or a temporary folder without that.
	CacheDir string
	// Progress is called while a file is imported, from Open's goroutine.
	Progress func(Progress)
	// Timeout stops a query. The default is one minute.
	Timeout time.Duration
	// Memory is how many bytes a query on files may use. The default is 2 GiB
	// and the least is 512 MiB.
	Memory int64
	// MaxUnpacked is how many bytes a file that is imported may come to, both
	// unpacked and as rows of text. A workbook, which is read into memory, gets a
	// quarter of it. The default is 64 GiB.
	MaxUnpacked int64
}

// Progress reports on the import of a file: once as it starts, then for every
// 100,000 rows, and once when it is done.
type Progress struct {
	File string
	Size int64 // in bytes
	// Rows of Total are converted. Total is 0 until every value has been checked.
	Rows, Total int
	Done        bool
}

const (
	defaultTimeout  = time.Minute
	defaultMemory   = 2 << 30
	defaultUnpacked = 64 << 30
	leastMemory     = 512 << 20
	// maxQueries is how many run at once on one database. Others wait their turn.
	maxQueries = 4
)

// A DB is a set of open sources. It is safe for concurrent use.
type DB struct {
	config    Config
	databases []*database
	notes     []string
	omissions []string // those of the notes that are about no table

	open       context.Context // ends with Close
	close      context.CancelCauseFunc
	running    sync.RWMutex // held for reading by each query
	closers    []func() error
	unconfined sync.Once
}

// A database is what one query can reach.
type database struct {
	name    string
	dialect string
	lookUp  string // how to find its tables and columns
	tables  []table.Table
	aliases map[string]int // into tables, in lower case
	local   bool
	answer  func(context.Context, engine.Request) (*table.Page, error)
	warm    func()
	turns   chan struct{}
}

// Open imports the files that are not in the cache and lists the tables of each
// database. The tables show a file as it was then, but for SQLite and Parquet,
// which are read in place. ctx bounds only the opening.
func Open(ctx context.Context, config Config) (_ *DB, err error) {
	config.Timeout, config.Memory = cmp.Or(config.Timeout, defaultTimeout), cmp.Or(config.Memory, defaultMemory)
	if config.Timeout < 0 || config.Memory < leastMemory {
		return nil, errors.New("a query needs a positive Timeout and a Memory of 512 MiB or more")
	}
	if config.MaxUnpacked = cmp.Or(config.MaxUnpacked, defaultUnpacked); config.MaxUnpacked < 0 {
		return nil, errors.New("MaxUnpacked must be zero or more")
	}
	if config.Progress == nil {
		config.Progress = func(Progress) {}
	}
	db := &DB{config: config}
	db.open, db.close = context.WithCancelCause(context.Background())
	defer func() {
		if err != nil {
			_ = db.Close() // the first error is the one to tell
		}
	}()
	l := loader{DB: db, databaseNames: table.Names{filesName: 1}, tableNames: table.Names{}}
	if l.cache, err = db.openCache(config.CacheDir); err != nil {
		return nil, fmt.Errorf("the cache of imported files: %w", err)
	}
	defer l.describer.Close()
	for i, s := range config.Sources {
		if slices.Index(config.Sources, s) < i {
			continue
		}
		if err := l.load(ctx, s); err != nil {
			return nil, err
		}
	}
	l.addFiles()
	for _, d := range db.databases {
		d.turns = make(chan struct{}, maxQueries)
		for _, t := range d.tables {
			db.notes = append(db.notes, notesOf(t)...)
		}
	}
	go keepFresh(db.open, l.imports)
	return db, nil
}

func (db *DB) openCache(dir string) (cache, error) {
	if dir == "" {
		home, err := os.UserCacheDir()
		if dir = filepath.Join(home, "reckon", "data"); err != nil || os.MkdirAll(dir, 0o700) != nil {
			var remove func() error
			if dir, remove, err = confine.TempDir("reckon-data-"); err != nil {
				return cache{}, err
			}
			db.closers = append(db.closers, remove)
		}
	}
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return cache{dir: dir}, err
}

func notesOf(t table.Table) []string {
	notes := make([]string, len(t.Notes))
	for i, note := range t.Notes {
		notes[i] = t.Name + ": " + note
	}
	return notes
}

// Notes returns what was assumed or left out in reading the files, for the
// user. They quote the files, so treat them as untrusted text.
func (db *DB) Notes() []string { return slices.Clone(db.notes) }

// HasTables reports whether there is anything to query, so whether [DB.Tool]
// is worth offering.
func (db *DB) HasTables() bool { return len(db.databases) > 0 }

// Close stops the queries that are running and frees what the DB holds.
func (db *DB) Close() error {
	db.close(errors.New("the database is closed"))
	db.running.Lock()
	defer db.running.Unlock()
	var errs []error
	for _, closer := range slices.Backward(db.closers) {
		errs = append(errs, closer())
	}
	db.closers = nil
	return errors.Join(errs...)
}
