package data

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/reckon/reckon/internal/datafile"
	"github.com/reckon/reckon/tools/data/internal/table"
)

const (
	manifestName = "tables.json"
	// entryPrefix begins the name of everything in a cache, whose folder may hold other things.
	entryPrefix = "import-"
)

// An imported file is a folder of the cache, with a manifest and Parquet files.
type imported struct {
	// Tables are named after their part of the file. The main one has no name.
	Tables []table.Table
	// MainPart is the sheet of the main table.
	MainPart   string
	References []reference
	// Untabled says why a JSON file has no tables.
	Untabled string
	// Checksum stands for the file's content.
	Checksum string

	dir     string
	inPlace string // the path of a file that needs no Parquet files
}

func (i imported) parquet(n int) string { return filepath.Join(i.dir, fmt.Sprint(n, ".parquet")) }

// path returns the file that queries read for a table.
func (i imported) path(n int) string {
	if i.inPlace != "" {
		return i.inPlace
	}
	return i.parquet(n)
}

// use marks the import as used now, and reports whether its files are still there.
func (i imported) use() bool {
	datafile.Touch(i.dir)
	for n := 0; i.inPlace == "" && n < len(i.Tables); n++ {
		if _, err := os.Stat(i.parquet(n)); err != nil {
			return false
		}
	}
	return true
}

// A cache is a folder of imports, which several processes may share. It needs no
// locks, since a [DB] that finds an import gone makes it again.
type cache struct{ dir string }

func (c cache) entries() datafile.Cache { return datafile.Cache{Path: c.dir, Prefix: entryPrefix} }

func cacheDir(dir string) (string, error) {
	if dir != "" {
		return filepath.Abs(dir)
	}
	home, err := os.UserCacheDir()
	return filepath.Join(home, "reckon", "data"), err
}

// openCache opens the cache in dir, or for "" the user's.
func openCache(dir string) (cache, error) {
	dir, err := cacheDir(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return cache{dir}, err
}

// get returns the import of a file in an encoding, and has fill make it if there is none.
func (c cache) get(f file, encoding string, fill func(*imported) error) (imported, error) {
	// Only the stamp shows a change in the middle of a file that has kept its size and its time.
	version := fmt.Appendln(nil, importVersion, encoding, f.version, f.stamp.changed)
	dir := c.entries().Entry(fmt.Appendln(nil, f.path, f.format), version)
	if _, err := os.Stat(dir); err == nil {
		if i, err := readImport(dir, f); err == nil {
			return i, nil
		}
		_ = os.RemoveAll(dir) // damaged; a failure shows when it is replaced
	}

	draft, err := c.draft()
	if err != nil {
		return imported{}, err
	}
	defer os.RemoveAll(draft)
	i := imported{dir: draft}
	if err := fill(&i); err != nil {
		return i, err
	}
	manifest, err := json.Marshal(i)
	if err == nil {
		err = os.WriteFile(filepath.Join(draft, manifestName), manifest, 0o600)
	}
	if err != nil {
		return i, err
	}
	renameErr := os.Rename(draft, dir) // fails if another process was first
	if i, err = readImport(dir, f); err != nil {
		return i, errors.Join(renameErr, err)
	}
	return i, nil
}

// draft makes a folder that becomes an entry by being renamed.
func (c cache) draft() (string, error) {
	if err := os.MkdirAll(c.dir, 0o700); err != nil { // someone may have removed it
		return "", err
	}
	return os.MkdirTemp(c.dir, entryPrefix+"draft-")
}

func readImport(dir string, f file) (imported, error) {
	i := imported{dir: dir}
	if f.format == datafile.Parquet || f.format == datafile.SQLite {
		i.inPlace = f.path
	}
	manifest, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err == nil {
		err = json.Unmarshal(manifest, &i)
	}
	if err == nil && !i.use() {
		err = errors.New("the cache was emptied meanwhile")
	}
	return i, err
}

// sweep removes the other versions of the imports that are in use, and what has long been unused.
func (c cache) sweep(inUse []imported) {
	dirs := make([]string, len(inUse))
	for n, i := range inUse {
		dirs[n] = i.dir
	}
	c.entries().Sweep(dirs...)
}

// keepImports marks the imports as used every day until the DB is closed. Otherwise another
// process would sweep those of an idle server, which cannot read a pipe a second time.
func (db *DB) keepImports() {
	for daily := time.Tick(24 * time.Hour); ; {
		select {
		case <-db.open.Done():
			return
		case <-daily:
			for _, i := range db.latest().imports {
				datafile.Touch(i.dir)
			}
		}
	}
}

// CacheSize returns the folder of a cache and the bytes in it. For "" it is the
// default of [Config.CacheDir].
func CacheSize(dir string) (folder string, size int64, err error) {
	if dir, err = cacheDir(dir); err != nil {
		return "", 0, err
	}
	return dir, cache{dir}.entries().Size(), nil
}

// ClearCache empties a cache, or for "" the default one. An open [DB] imports
// its files again when it next needs them, but what came through a pipe is lost.
func ClearCache(dir string) error {
	dir, err := cacheDir(dir)
	if err != nil {
		return err
	}
	return cache{dir}.entries().Clear()
}
