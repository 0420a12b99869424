package journal

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver
)

// sqlite is a journal in a file. A holder lives for as long as it has its own
// file in the folder of locks locked, which ends with its process.
type sqlite struct {
	*committer
	pool  *sql.DB
	locks string
	life  *flock.Flock
}

func openSQLite(ctx context.Context, path string, holder int64) (backend, *sql.DB, error) {
	path, err := createFile(path)
	if err != nil {
		return nil, nil, err
	}
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: url.Values{
		"mode":    {"rw"},
		"_txlock": {"immediate"},
		"_pragma": {"busy_timeout(30000)", "synchronous(full)", "fullfsync(on)", "secure_delete(on)", "journal_size_limit(16777216)"},
	}.Encode()}
	pool, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, nil, err
	}
	const connections = 5 // one writes
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)

	s := &sqlite{pool: pool, locks: path + "-locks"}
	s.life = flock.New(s.lockOf(holder))
	ok, err := current(ctx, pool)
	var mode string // a backup comes back without its write-ahead log
	if ok {
		err = pool.QueryRowContext(ctx, `PRAGMA journal_mode`).Scan(&mode)
	}
	if mode != "wal" && err == nil {
		err = s.prepare(ctx, path)
	}
	if err != nil {
		pool.Close()
		return nil, nil, err
	}
	s.committer = newCommitter(pool)
	return s, pool, nil
}

// createFile makes sure of the file, and returns the one path by which every process knows it.
func createFile(path string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	// An existing file is not opened: closing it would drop SQLite's locks on it.
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		f, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return "", err
		}
		f.Close()
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a file")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// prepare turns an empty file or an older journal into a current one, and leaves any other file alone.
func (s *sqlite) prepare(ctx context.Context, path string) error {
	var tables, ours int
	err := s.pool.QueryRowContext(ctx, `SELECT count(*), count(*) FILTER (WHERE name = $1) FROM sqlite_schema`, versionTable).Scan(&tables, &ours)
	switch {
	case err != nil:
		return err
	case tables > 0 && ours == 0:
		return errors.New("it is a database of something else")
	case tables == 0:
		if err := os.Chmod(path, 0o600); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(s.locks, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.locks, migrationLock))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := s.pool.ExecContext(ctx, `PRAGMA journal_mode = wal`); err != nil {
		return err
	}
	return migrate(ctx, s.pool, goose.DialectSQLite3, "sqlite")
}

const migrationLock = "migration"

func (s *sqlite) lockOf(holder int64) string {
	return filepath.Join(s.locks, strconv.FormatInt(holder, 10))
}

func (s *sqlite) join(ctx context.Context) error {
	if err := os.MkdirAll(s.locks, 0o700); err != nil {
		return err
	}
	// Clear away what killed processes left. A young file may be about to be locked.
	files, _ := os.ReadDir(s.locks)
	for _, file := range files {
		holder, _ := strconv.ParseInt(file.Name(), 10, 64)
		if info, err := file.Info(); err == nil && holder != 0 && time.Since(info.ModTime()) > time.Hour {
			if lives, err := s.lives(ctx, holder); err == nil && !lives {
				os.Remove(s.lockOf(holder))
			}
		}
	}
	return s.life.Lock()
}

func (s *sqlite) lives(_ context.Context, holder int64) (bool, error) {
	probe := flock.New(s.lockOf(holder), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free, err
}

// evict has nothing to do: SQLite's locks end with their process too.
func (s *sqlite) evict(context.Context, int64) error { return nil }

// scrub empties the write-ahead log, unless that takes long because another process reads it.
func (s *sqlite) scrub(ctx context.Context) {
	conn, err := s.pool.Conn(ctx)
	if err != nil {
		return
	}
	defer conn.Close()
	_, _ = conn.ExecContext(context.WithoutCancel(ctx), `PRAGMA busy_timeout = 100; PRAGMA wal_checkpoint(truncate); PRAGMA busy_timeout = 30000`)
}

func (s *sqlite) shut() error {
	s.stop()
	if !s.life.Locked() {
		return nil
	}
	err := s.life.Close()
	os.Remove(s.life.Path())
	return err
}
