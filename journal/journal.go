// Package journal keeps conversations in SQLite or PostgreSQL, so that they
// can be listed, audited and resumed, also after a crash.
//
// Give a [Store] to an agent as its Config.Journal. The entries are stored
// unredacted, because the API needs them as they were. [Jobs] and the types
// of its methods are the server's.
//
// # Storage
//
// The folder migrations defines the tables. conversations, entries and usage hold
// the record and its totals, and a conversation's holder and token are its claim.
// servers, jobs, owners, spending, receipts, files, chunks, listings, passages,
// inbox and probe are the server's. In PostgreSQL, leases has the live processes
// and channel says where they send events. The highest version_id in
// journal_versions is the format. Times are in UTC.
//
// An entry's kind names the key of its body that has the content. Rows from format
// 1 have the kind note for everything from resume to subagent in [record.Entry].
// Raw JSON comes back byte for byte, while in other text a byte that is not UTF-8
// becomes U+FFFD.
//
// SQLite runs in WAL mode with full sync. A process opens up to 16 connections to
// PostgreSQL, or the URL's pool_max_conns, and one more that holds an advisory
// lock. So a pooler in transaction mode is refused. All processes should use one
// role, or one that froze inside a transaction cannot be taken over.
package journal

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/reckon/reckon/redact"
)

// A Store is a journal. It is safe for concurrent use, and any number of
// processes may have the same one open.
type Store struct {
	*database
	owner  string
	scoped bool // it sees only the owner's conversations
	shown  *redact.Redactor
	byMeta func(json.RawMessage) (*redact.Redactor, error)
}

// database is what the views of one Store share.
type database struct {
	backend
	pool   *sql.DB
	holder int64 // names this Store in its claims
	open   context.Context
	close  func() error

	joining sync.Mutex
	joined  bool
}

// A backend is what SQLite and PostgreSQL do differently. The SQL is the same.
type backend interface {
	// write calls change in a transaction and commits it durably. It may roll
	// back and call change again.
	write(ctx context.Context, change func(tx) error) error
	// join shows other processes that the holder lives, from now until shut.
	join(ctx context.Context) error
	// lives reports whether the claims of a holder still count.
	lives(ctx context.Context, holder int64) (bool, error)
	// evict frees what a holder that no longer lives has locked.
	evict(ctx context.Context, holder int64) error
	// scrub removes copies of deleted rows, as far as it can.
	scrub(ctx context.Context)
	// matching returns the query for the passages that have all the words, of which the last may be
	// only begun. Its arguments are the pattern, a place to stay below and a limit.
	matching(words []string, begun bool) (query, pattern string)
	shut() error
}

// A tx runs a statement in a transaction, and returns how many rows it changed.
type tx func(query string, args ...any) (int64, error)

var errClosed = errors.New("the journal is closed")

// Open opens the journal in a SQLite file, or in the PostgreSQL database that
// a postgres:// URL names. It creates what is missing, for the user's eyes
// only, upgrades an older format and refuses a newer one.
func Open(ctx context.Context, pathOrURL string) (*Store, error) {
	d := &database{holder: newToken()}
	var err error
	switch scheme, _, isURL := strings.Cut(pathOrURL, "://"); {
	case pathOrURL == "":
		err = errors.New("the journal has no path")
	case !isURL:
		if d.backend, d.pool, err = openSQLite(ctx, pathOrURL, d.holder); err != nil {
			err = fmt.Errorf("journal %s: %w", pathOrURL, err)
		}
	case scheme == "postgres", scheme == "postgresql":
		if d.backend, d.pool, err = openPostgres(ctx, pathOrURL, d.holder); err != nil {
			err = fmt.Errorf("journal in PostgreSQL: %w", err)
		}
	default:
		err = fmt.Errorf("a journal is a file or a postgres:// URL, not %s://", scheme)
	}
	if err != nil {
		return nil, err
	}
	var closed context.CancelFunc
	d.open, closed = context.WithCancel(context.Background())
	d.close = sync.OnceValue(func() error {
		closed()
		d.joining.Lock()
		defer d.joining.Unlock()
		return errors.Join(d.shut(), d.pool.Close())
	})
	return &Store{database: d, shown: redact.New(redact.Config{})}, nil
}

// DefaultPath returns the place of the command's journal, in the user's data folder.
func DefaultPath() (string, error) {
	dir := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(dir) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("no folder for the journal: %w", err)
		}
		switch runtime.GOOS {
		case "darwin":
			dir = filepath.Join(home, "Library", "Application Support")
		case "windows":
			dir = cmp.Or(os.Getenv("LocalAppData"), filepath.Join(home, "AppData", "Local"))
		default:
			dir = filepath.Join(home, ".local", "share")
		}
	}
	return filepath.Join(dir, "reckon", "journal.db"), nil
}

// For returns a view of the journal that holds one owner's conversations. To
// each of its methods, those of others do not exist. The Store from [Open] sees
// them all, and gives new ones the owner "". A subagent's conversation belongs
// to the owner of its parent.
func (s *Store) For(owner string) *Store {
	view := *s
	view.owner, view.scoped = storable(owner), true
	return &view
}

// Identity is equal for the views of one Store that hold the same conversations; see [reckon.Journal].
func (s *Store) Identity() any { return [...]any{s.database, s.scoped, s.owner} }

// Redacting returns a view whose [Store.List] and [Store.Get] redact with r,
// in place of the built-in rules, and with the patterns that a run has recorded.
// Nil hides nothing beyond what the agent hid from the result of a run that has ended.
func (s *Store) Redacting(r *redact.Redactor) *Store {
	view := *s
	view.shown = r
	return &view
}

// RedactingByMeta returns a view that asks choose how to redact a run whose
// result its agent did not store, such as one that has not ended. So the patterns
// that an application keeps in [Store.Meta] can apply to every result.
func (s *Store) RedactingByMeta(choose func(meta json.RawMessage) (*redact.Redactor, error)) *Store {
	view := *s
	view.byMeta = choose
	return &view
}

// Close gives up every claim and closes the journal, with all its views.
func (s *Store) Close() error { return s.close() }

// newToken returns a random number above zero.
func newToken() int64 { return rand.Int64N(1<<62) + 1 }
