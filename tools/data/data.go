package data

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/fair"
	"github.com/reckon/reckon/tools/data/internal/ingest"
	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/internal/confine"
)

// Config says what to [Open]. Only Sources is needed.
type Config struct {
	Sources []Source
	// CacheDir keeps imported files until they change. The default is
	// reckon/data in [os.UserCacheDir], or a temporary folder without that.
	CacheDir string
	// Progress is called while a file is imported, by Open or after the file
	// has changed, and never by two goroutines at once.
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
	// Encoding is that of text files which are not Unicode, such as "gbk" or
	// "windows-1251". By default it is detected.
	Encoding string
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
	cache     cache
	servers   map[Source]*database   // listed once, by Open
	queues    map[string]*fair.Queue // by database, for all its snapshots
	inherited int                    // how many sources came from another DB

	refreshing chan struct{} // held while the sources are listed and loaded
	mu         sync.Mutex
	current    *snapshot
	readers    memo[reader] // by conversation

	open       context.Context // ends with Close
	close      context.CancelCauseFunc
	running    sync.RWMutex // held for reading by each user of a snapshot
	closers    []func() error
	unconfined sync.Once
}

// Open imports the files that are not in the cache and lists the tables of each
// database. A file that changes later is read again. ctx bounds only the opening.
func Open(ctx context.Context, config Config) (*DB, error) {
	return open(ctx, config, &DB{servers: map[Source]*database{}, queues: map[string]*fair.Queue{}})
}

// With opens a DB of this one's sources and those of config, such as a user's
// uploads. Other fields of config that are zero, but for Progress, are as in this
// DB. The two share their queues for queries, and are closed apart.
func (db *DB) With(ctx context.Context, config Config) (*DB, error) {
	if err := db.Refresh(ctx); err != nil { // under its own limits
		return nil, err
	}
	db.refreshing <- struct{}{}
	with := &DB{servers: maps.Clone(db.servers), queues: maps.Clone(db.queues), inherited: len(db.config.Sources)}
	<-db.refreshing
	config.Sources, config.CacheDir = slices.Concat(db.config.Sources, config.Sources), cmp.Or(config.CacheDir, db.cache.dir)
	config.Timeout, config.Memory = cmp.Or(config.Timeout, db.config.Timeout), cmp.Or(config.Memory, db.config.Memory)
	config.MaxUnpacked, config.Encoding = cmp.Or(config.MaxUnpacked, db.config.MaxUnpacked), cmp.Or(config.Encoding, db.config.Encoding)
	return open(ctx, config, with)
}

func open(ctx context.Context, config Config, db *DB) (_ *DB, err error) {
	config.Timeout, config.Memory = cmp.Or(config.Timeout, defaultTimeout), cmp.Or(config.Memory, defaultMemory)
	config.MaxUnpacked = cmp.Or(config.MaxUnpacked, defaultUnpacked)
	if config.Timeout < 0 || config.Memory < leastMemory {
		return nil, errors.New("a query needs a positive Timeout and a Memory of 512 MiB or more")
	}
	if config.MaxUnpacked < 0 {
		return nil, errors.New("MaxUnpacked must be zero or more")
	}
	if err := ingest.CheckEncoding(config.Encoding); err != nil {
		return nil, err
	}
	if config.Progress == nil {
		config.Progress = func(Progress) {}
	}
	db.config, db.refreshing = config, make(chan struct{}, 1)
	db.open, db.close = context.WithCancelCause(context.Background())
	defer func() {
		if err != nil {
			_ = db.Close() // the first error is the one to tell
		}
	}()
	if db.cache, err = db.openCache(config.CacheDir); err != nil {
		return nil, fmt.Errorf("the cache of imported files: %w", err)
	}
	db.config.Sources = distinct(config.Sources)
	for i, s := range db.config.Sources {
		if s.path == "" && s.location == nil {
			return nil, errors.New("a Source must come from ParseSource")
		} else if db.config.Sources[i], err = s.savedIn(ctx, db.cache); err != nil {
			return nil, err
		}
	}
	if db.current, err = db.load(ctx, list(db.config.Sources)); err != nil {
		return nil, err
	}
	go db.keepImports()
	return db, nil
}

func distinct(sources []Source) (kept []Source) {
	for _, s := range sources {
		if !slices.Contains(kept, s) {
			kept = append(kept, s)
		}
	}
	return kept
}

func (db *DB) openCache(dir string) (cache, error) {
	c, err := openCache(dir)
	if err == nil || dir != "" {
		return c, err
	}
	dir, remove, err := confine.TempDir("reckon-data-")
	if err != nil {
		return c, err
	}
	db.closers = append(db.closers, remove)
	return openCache(dir)
}

// Notes returns what was assumed or left out in reading the files, for the
// user. They quote the files, so treat them as untrusted text.
func (db *DB) Notes() []string {
	s := db.latest()
	notes := slices.Clone(s.omissions)
	for _, d := range s.databases {
		for _, t := range d.tables {
			notes = append(notes, notesOf(t)...)
		}
	}
	return notes
}

func notesOf(t table.Table) []string {
	notes := make([]string, len(t.Notes))
	for i, note := range t.Notes {
		notes[i] = t.Name + ": " + note
	}
	return notes
}

// HasTables reports whether there is anything to query, so whether [DB.Tool]
// is worth offering.
func (db *DB) HasTables() bool { return len(db.latest().databases) > 0 }

// A Table describes a table or a view. Its texts come from the data, so treat them as untrusted.
type Table struct {
	Name     string   `json:"name"` // as SQL must spell it
	Database string   `json:"database"`
	Rows     int64    `json:"rows"` // -1 if unknown; an estimate for a large table on a server
	Comment  string   `json:"comment,omitempty"`
	Columns  []Column `json:"columns"`
	Notes    []string `json:"notes,omitempty"`
}

// A Column is part of a [Table].
type Column struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Comment string `json:"comment,omitempty"`
}

// Tables returns the tables of all databases, as of the latest question or [DB.Refresh].
func (db *DB) Tables() (tables []Table) {
	for _, d := range db.latest().databases {
		for _, t := range d.tables {
			columns := make([]Column, len(t.Columns))
			for i, c := range t.Columns {
				columns[i] = Column{Name: c.Name, Type: c.Type, Comment: c.Comment}
			}
			tables = append(tables, Table{Name: t.Ref, Database: d.name, Rows: t.Rows, Comment: t.Comment, Columns: columns, Notes: slices.Clone(t.Notes)})
		}
	}
	return tables
}

// Fingerprint is [Source.Fingerprint] for the files as they were last read, without listing them again.
func (db *DB) Fingerprint(s Source) (string, error) {
	if i := slices.Index(db.config.Sources, s); i >= 0 && s.location == nil {
		return fingerprint(db.latest().listings[i].files), nil
	}
	return s.Fingerprint()
}

// Close stops the queries that are running and frees what the DB holds.
func (db *DB) Close() error {
	db.close(errors.New("the database is closed"))
	db.running.Lock()
	defer db.running.Unlock()
	var errs []error
	if s := db.latest(); s != nil {
		errs = append(errs, s.close())
	}
	for _, closer := range slices.Backward(db.closers) {
		errs = append(errs, closer())
	}
	db.closers = nil
	return errors.Join(errs...)
}
