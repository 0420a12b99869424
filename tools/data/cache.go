package data

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/reckon/reckon/tools/data/internal/table"
)

const (
	// keepUnused is how long an import outlives its last use.
	keepUnused   = 7 * 24 * time.Hour
	manifestName = "tables.json"
)

// An imported file is a folder of the cache, with a manifest and Parquet files.
type imported struct {
	// Tables are named after their part of the file, if it has parts.
	Tables []table.Table
	// Untabled says why a JSON file has no tables.
	Untabled string

	dir string
}

func (i imported) parquet(n int) string { return filepath.Join(i.dir, fmt.Sprint(n, ".parquet")) }

// A cache is a folder of imports, which several processes may share.
type cache struct {
	dir    string
	pruned bool // once is enough for any number of imports
}

// get returns the import of a file, and has fill make it if there is none.
func (c *cache) get(f file, fill func(*imported) error) (imported, error) {
	key := sha256.Sum256(fmt.Appendln(nil, importVersion, f.path, f.format, f.version))
	dir := filepath.Join(c.dir, fmt.Sprintf("import-%x", key[:16]))
	if i, err := readImport(dir, f); err == nil {
		touch(dir)
		return i, nil
	} else if _, err := os.Stat(dir); err == nil {
		if i, err := readImport(dir, f); err == nil { // it has just been finished
			return i, nil
		}
		_ = os.RemoveAll(dir) // damaged; a failure shows when it is replaced
	}

	c.prune()
	draft, err := os.MkdirTemp(c.dir, "import-draft-")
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

func readImport(dir string, f file) (imported, error) {
	i := imported{dir: dir}
	manifest, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err == nil {
		err = json.Unmarshal(manifest, &i)
	}
	for n := 0; err == nil && f.format < parquet && n < len(i.Tables); n++ {
		_, err = os.Stat(i.parquet(n))
	}
	return i, err
}

func touch(dir string) { _ = os.Chtimes(dir, time.Time{}, time.Now()) } // at worst it is imported again

func (c *cache) prune() {
	if c.pruned {
		return
	}
	c.pruned = true
	entries, _ := os.ReadDir(c.dir) // pruning is a courtesy
	for _, e := range entries {
		ours, _ := filepath.Match("import-*", e.Name())
		if info, err := e.Info(); ours && err == nil && time.Since(info.ModTime()) > keepUnused {
			_ = os.RemoveAll(filepath.Join(c.dir, e.Name()))
		}
	}
}

// keepFresh saves imports from being pruned until ctx is done.
func keepFresh(ctx context.Context, dirs []string) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Hour):
			for _, dir := range dirs {
				touch(dir)
			}
		}
	}
}
