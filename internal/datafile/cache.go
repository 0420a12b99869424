package datafile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const keepUnused = 7 * 24 * time.Hour

// A Cache is a folder of copies of the user's files, each entry a file or a folder.
// They are private data, so a new version replaces the old one, and what has been
// unused for a week goes. Several processes may share it without locks, as long
// as each makes again an entry that it finds gone.
type Cache struct {
	Path string
	// Prefix begins the name of every entry, since the folder may hold other things.
	Prefix string
}

// Entry returns the path of the entry for a version of a file.
func (c Cache) Entry(file, version []byte) string {
	return filepath.Join(c.Path, fmt.Sprintf("%s%.8x-%.16x", c.Prefix, sha256.Sum256(file), sha256.Sum256(version)))
}

// Touch marks an entry as used now.
func Touch(entry string) { _ = os.Chtimes(entry, time.Time{}, time.Now()) } // at worst it is made again

// Sweep removes the other versions of the entries that are in use, and what has
// long been unused. What it cannot remove is left for the next time.
func (c Cache) Sweep(inUse ...string) {
	fileOf := func(name string) string { return name[:strings.LastIndex(name, "-")+1] }
	names, files := map[string]bool{}, map[string]bool{}
	for _, entry := range inUse {
		name := filepath.Base(entry)
		names[name], files[fileOf(name)] = true, true
	}
	_ = c.remove(func(e fs.DirEntry) bool {
		if names[e.Name()] {
			return false
		}
		info, err := e.Info()
		return files[fileOf(e.Name())] || err == nil && time.Since(info.ModTime()) > keepUnused
	})
}

// Clear removes every entry.
func (c Cache) Clear() error { return c.remove(func(fs.DirEntry) bool { return true }) }

func (c Cache) remove(chosen func(fs.DirEntry) bool) error {
	entries, err := os.ReadDir(c.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), c.Prefix) && chosen(e) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(c.Path, e.Name())))
		}
	}
	return err
}

// Size returns the bytes of all entries, as far as they can be listed.
func (c Cache) Size() (size int64) {
	entries, _ := os.ReadDir(c.Path)
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), c.Prefix) {
			continue
		}
		_ = filepath.Walk(filepath.Join(c.Path, e.Name()), func(_ string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode().IsRegular() {
				size += info.Size()
			}
			return nil
		})
	}
	return size
}
