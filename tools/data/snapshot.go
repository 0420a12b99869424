package data

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/reckon/reckon/internal/datafile"
	"github.com/reckon/reckon/internal/fair"
	"github.com/reckon/reckon/tools/data/internal/engine"
	"github.com/reckon/reckon/tools/data/internal/lint"
	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/data/internal/worker"
)

// A snapshot is the databases that the sources made at one moment. When a file
// changes the [DB] loads a new one, and closes the old after its last query.
type snapshot struct {
	listings  []listing // of each source
	databases []*database
	files     *database // among databases only if it has tables
	omissions []string  // notes on data that is not there
	versions  []string  // of the files that have tables
	imports   []imported
	retry     bool // a file was left out for a cause that may pass
	pools     []*worker.Pool

	description string          // of the tool
	terse       map[string]bool // by name, the databases for whose comments that has no room

	users int // guarded by DB.mu
}

// A database is what one query can reach.
type database struct {
	name    string
	family  lint.Dialect
	dialect string // with its version
	lookUp  string // how to find its tables and columns
	tables  []table.Table
	aliases map[string]int // into tables, in lower case
	answer  func(context.Context, engine.Request) (*table.Page, error)
	queue   *fair.Queue
	pool    *worker.Pool // nil for a server
	file    file         // of SQLite

	probes  memo[[]string]   // what lint has asked of files, by its SQL
	copying sync.Mutex       // held while a table of SQLite is copied
	copies  map[string]stamp // by table, the file as it was when that was copied
}

func (s *snapshot) close() (err error) {
	for _, pool := range s.pools {
		err = errors.Join(err, pool.Close())
	}
	return err
}

// A refreshMode is how hard to look for changes before a snapshot is used.
type refreshMode uint8

const (
	noRefresh refreshMode = iota
	// quickRefresh overlooks writes to a SQLite file, which queries see anyway, and
	// after each of which its tables would be counted again.
	quickRefresh
	// fullRefresh also finds an emptied cache, and retries what could not be read.
	fullRefresh
)

// shows reports whether the snapshot is still true of the sources.
func (s *snapshot) shows(now []listing, mode refreshMode) bool {
	if mode == fullRefresh && (s.retry || slices.ContainsFunc(s.imports, func(i imported) bool { return !i.use() })) {
		return false
	}
	samePath := func(f, g file) bool { return f.given == g.given }
	unchanged := func(f, g file) bool {
		return samePath(f, g) && (f.stamp == g.stamp || mode == quickRefresh && f.format == datafile.SQLite && f.stamp.inode != 0 && f.stamp.inode == g.stamp.inode)
	}
	return slices.EqualFunc(s.listings, now, func(a, b listing) bool {
		return fmt.Sprint(a.err) == fmt.Sprint(b.err) && slices.EqualFunc(a.files, b.files, unchanged) && slices.EqualFunc(a.withheld, b.withheld, samePath)
	})
}

func (db *DB) latest() *snapshot {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.current
}

// Refresh reads again the files that have changed. The tool does so by itself,
// so this is only needed before [DB.Tables], [DB.Files] and the like. A file that
// can no longer be read is no error, but is left out with a note.
func (db *DB) Refresh(ctx context.Context) error {
	return db.use(ctx, fullRefresh, func(context.Context, *snapshot) error { return nil })
}

// use calls do with a snapshot that stays open meanwhile, and a context that ends with the DB.
func (db *DB) use(ctx context.Context, mode refreshMode, do func(context.Context, *snapshot) error) error {
	db.running.RLock()
	defer db.running.RUnlock()
	if err := context.Cause(db.open); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(db.open, func() { cancel(context.Cause(db.open)) })()
	if err := db.refresh(ctx, mode); err != nil {
		return err
	}
	db.mu.Lock()
	s := db.current
	s.users++
	db.mu.Unlock()
	defer db.change(s, func() { s.users-- })
	return do(ctx, s)
}

// change calls update under the lock, and then closes s if it is neither current
// nor in use, and removes the imports that only it had.
func (db *DB) change(s *snapshot, update func()) {
	db.mu.Lock()
	update()
	current, done := db.current, s != db.current && s.users == 0
	db.mu.Unlock()
	if !done {
		return
	}
	_ = s.close() // its temporary folders go with the process at the latest
	for _, old := range s.imports {
		if !slices.ContainsFunc(current.imports, func(i imported) bool { return i.dir == old.dir }) {
			_ = os.RemoveAll(old.dir) // or it is swept
		}
	}
}

func (db *DB) refresh(ctx context.Context, mode refreshMode) error {
	if mode == noRefresh {
		return nil
	}
	select {
	case db.refreshing <- struct{}{}:
		defer func() { <-db.refreshing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	old, listings := db.latest(), list(db.config.Sources)
	if old.shows(listings, mode) {
		return nil
	}
	next, err := db.load(ctx, listings)
	if err == nil {
		db.change(old, func() { db.current = next })
	}
	return err
}
