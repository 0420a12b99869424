package data

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/reckon/reckon/internal/datafile"
)

// A file is a data file of a source, or with an unknown format a document.
type file struct {
	given  string // the path by which it was found
	label  string // for people
	name   string
	format datafile.Format
	zipped bool
	// optional is set for a file in a folder, which may be unreadable without
	// keeping the others from being used.
	optional bool
	stamp    stamp

	// These are set by [file.pin].
	path    string // without symbolic links, as confinement needs it
	version string

	// secret is set for a file in a folder whose tables have turned out to hold secrets.
	secret bool
}

// A stamp is what the file system says of a file. It differs after any change.
type stamp struct {
	inode   uint64 // 0 where the system has none
	size    int64
	changed int64 // in nanoseconds; unlike the time of modification, it cannot be set
	log     int64 // when the write-ahead log of a SQLite file changed, unless it is empty
}

func stem(base string) string {
	if ext := filepath.Ext(base); strings.EqualFold(ext, ".gz") {
		base = strings.TrimSuffix(base, ext)
	}
	if name := strings.TrimSuffix(base, filepath.Ext(base)); name != "" {
		return name
	}
	return base
}

// namedFile returns a file that the user has named, whatever its name ends in.
func namedFile(path, label, name string) (file, error) {
	f, err := newFile(path, label, name)
	if err == nil && f.format == datafile.Unknown {
		f.format, err = sniff(path)
		if datafile.IsDocument(path) {
			err = nil // it need not be a table
		}
	}
	if err != nil {
		return f, fmt.Errorf("%s: %w", label, err)
	}
	return f.stamped(), nil
}

func newFile(path, label, name string) (f file, err error) {
	f = file{given: path, label: label, name: name}
	f.format, f.zipped = datafile.FormatOf(path)
	info, err := os.Stat(path)
	if err != nil {
		return f, err
	}
	if !info.Mode().IsRegular() {
		return f, errors.New("it is not a regular file: save the data to one first")
	}
	return f, nil
}

// stamped returns the file with its present stamp.
func (f file) stamped() file {
	f.stamp = stampOf(f.given)
	if f.format == datafile.SQLite {
		path, _ := filepath.EvalSymlinks(f.given) // a file that is gone has no log
		if log := stampOf(path + "-wal"); log.size > 0 {
			f.stamp.log = log.changed
		}
	}
	return f
}

// pin fixes which file, and which version of it, is to be read.
func (f *file) pin() (err error) {
	if f.path, err = filepath.EvalSymlinks(f.given); err == nil {
		f.version, err = f.currentVersion()
	}
	return err
}

// currentVersion digests the size, the time and both ends of the file. Unlike its stamp, that survives a copy.
func (f file) currentVersion() (string, error) {
	const end = 64 << 10
	info, err := os.Stat(f.path)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	fmt.Fprintln(hash, info.Size(), info.ModTime().UnixNano())
	if f.format == datafile.SQLite {
		// It is not opened, since closing it would drop any lock that this process holds on it.
		if log, err := os.Stat(f.path + "-wal"); err == nil && log.Size() > 0 {
			fmt.Fprintln(hash, log.Size(), log.ModTime().UnixNano())
		}
	} else {
		r, err := os.Open(f.path)
		if err != nil {
			return "", err
		}
		defer r.Close()
		if _, err := io.Copy(hash, io.MultiReader(io.LimitReader(r, end), io.NewSectionReader(r, max(end, info.Size()-end), end))); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:12]), nil
}

// checksum stands for the content of a file, whatever its path and time.
// Of a Parquet file it reads only the end, which describes all the rest.
func (f file) checksum() (string, error) {
	r, err := os.Open(f.path)
	if err != nil {
		return "", err
	}
	defer r.Close()
	var from int64
	if f.format == datafile.Parquet {
		from = max(0, f.stamp.size-16<<20)
	}
	hash := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, err = io.Copy(hash, io.NewSectionReader(r, from, f.stamp.size-from))
	return fmt.Sprintf("%08x", hash.Sum32()), err
}
