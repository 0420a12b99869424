package data

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/reckon/reckon/internal/datafile"
)

// maxFiles bounds the data files of a folder.
const maxFiles = 1000

// A file is a data file of a source.
type file struct {
	path    string // without symbolic links, as confinement needs it
	label   string // for people
	name    string
	format  format
	zipped  bool
	size    int64
	version string
	// optional is set for a file in a folder, which may be unreadable without
	// keeping the others from being used.
	optional bool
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

// files returns the data files of a source, and the names of those passed over.
func (s Source) files() (files []file, others []string, err error) {
	root, err := filepath.EvalSymlinks(s.path)
	if err != nil {
		return nil, nil, err
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		f, err := newFile(s.path, filepath.Base(s.path), s.Name())
		if err == nil && f.format == unknown {
			f.format, err = sniff(s.path)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", filepath.Base(s.path), err)
		}
		return []file{f}, nil, nil
	}
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		label, _ := filepath.Rel(root, path) // both are absolute
		format, _ := formatOf(path)
		switch {
		case path == root:
			return err
		case isHidden(entry.Name()) && entry.IsDir():
			return filepath.SkipDir
		case isHidden(entry.Name()), entry.IsDir() && err == nil:
			return nil
		case len(files) == maxFiles && format != unknown:
			return fmt.Errorf("%s has more than %d data files: name a smaller folder", s.path, maxFiles)
		}
		if format != unknown && err == nil {
			name := filepath.ToSlash(filepath.Join(s.name, filepath.Dir(label), stem(entry.Name())))
			if f, err := newFile(path, label, name); err == nil {
				f.optional = true
				files = append(files, f)
				return nil
			}
		}
		others = append(others, label)
		return nil
	})
	if err == nil && files == nil {
		err = fmt.Errorf("%s has no %s file", s.path, formatNames)
	}
	return files, others, err
}

// isHidden also finds the side files of SQLite.
func isHidden(name string) bool {
	return datafile.Hidden(name) || strings.HasSuffix(name, "-wal") || strings.HasSuffix(name, "-shm")
}

func newFile(path, label, name string) (f file, err error) {
	f = file{label: label, name: name}
	f.format, f.zipped = formatOf(path)
	info, err := os.Stat(path)
	if err != nil {
		return f, err
	}
	if !info.Mode().IsRegular() {
		return f, errors.New("it is not a regular file: save the data to one first")
	}
	if f.path, err = filepath.EvalSymlinks(path); err != nil {
		return f, err
	}
	f.size = info.Size()
	f.version, err = f.currentVersion()
	return f, err
}

// currentVersion digests the size, the time and both ends of the file.
func (f file) currentVersion() (string, error) {
	const end = 64 << 10
	info, err := os.Stat(f.path)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	fmt.Fprintln(hash, info.Size(), info.ModTime().UnixNano())
	if f.format == sqliteFormat {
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
