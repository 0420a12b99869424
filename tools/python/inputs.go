package python

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The folders in which scripts find the user's files.
const dataFolder, skillsFolder = "data", "skills"

// An inputFolder is the host's folder behind data/ and skills/, which an
// interpreter may read but not write.
//
// What a process may read is fixed when it starts, which is before its
// conversation is known. So the files of [Config.Data] are granted then, and
// stand here as links, whatever their size. Any other file is copied in, as is
// one of those that has since been replaced.
type inputFolder struct {
	dir     string
	granted map[string]fs.FileInfo // by the host's path
	placed  map[string]placedFile  // by the script's
}

type placedFile struct {
	source fs.FileInfo
	linked bool
}

// newInputFolder makes the folder, and returns the paths that the interpreter must be allowed to read.
func newInputFolder(dir string, data map[string]string) (*inputFolder, []string, error) {
	f := &inputFolder{dir: dir, granted: map[string]fs.FileInfo{}, placed: map[string]placedFile{}}
	readable := []string{dir}
	for _, path := range data {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			f.granted[path] = info
			readable = append(readable, path)
		}
	}
	return f, readable, os.MkdirAll(filepath.Join(dir, dataFolder), 0o700)
}

// update makes the folder hold just these files, as they are now. It returns an error for each that it could not place.
func (f *inputFolder) update(files map[string]string) (errs []error) {
	for name := range f.placed {
		if files[name] == "" {
			f.remove(name)
		}
	}
	for name, path := range files {
		if err := f.place(name, path); err != nil {
			f.remove(name)
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				err = pathErr.Err // the host's path is not for the model
			}
			errs = append(errs, fmt.Errorf("%s cannot be read: %w", name, err))
		}
	}
	return errs
}

func (f *inputFolder) remove(name string) {
	delete(f.placed, name)
	_ = os.Remove(filepath.Join(f.dir, name)) // it may never have been there
}

func (f *inputFolder) place(name, path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file")
	case hasLog(path):
		return errors.New("another program has changes to it that only a query tool sees")
	}
	if old, ok := f.placed[name]; ok && (unchanged(old.source, info) || old.linked && os.SameFile(old.source, info)) {
		return nil
	}
	f.remove(name)
	target := filepath.Join(f.dir, name)
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	linked := os.SameFile(f.granted[path], info)
	f.placed[name] = placedFile{info, linked}
	if linked {
		return os.Symlink(path, target)
	}
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

// hasLog reports whether a SQLite file has a write-ahead log, without which its content may be out of date.
func hasLog(path string) bool {
	if !slices.Contains([]string{".db", ".db3", ".sqlite", ".sqlite3"}, strings.ToLower(filepath.Ext(path))) {
		return false
	}
	path, _ = filepath.EvalSymlinks(path) // the caller has just found it
	log, err := os.Stat(path + "-wal")
	return err == nil && log.Size() > 0
}

func unchanged(then, now fs.FileInfo) bool {
	return os.SameFile(then, now) && then.Size() == now.Size() && then.ModTime().Equal(now.ModTime())
}

// absolute returns files with absolute paths, or an error for a name that would leave its folder.
func absolute(files map[string]string) (map[string]string, error) {
	result := make(map[string]string, len(files))
	for name, path := range files {
		if !filepath.IsLocal(name) || filepath.Clean(name) == "." {
			return nil, fmt.Errorf("python: %q cannot be the name of a file for scripts", name)
		}
		var err error
		if result[name], err = filepath.Abs(path); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// inputs returns the host's path for each file that scripts see, with more data than that of Config.
func (c Config) inputs(more map[string]string) map[string]string {
	files := map[string]string{}
	add := func(folder string, paths map[string]string) {
		for name, path := range paths {
			files[folder+"/"+name] = path
		}
	}
	add(dataFolder, c.Data)
	add(dataFolder, more)
	add(skillsFolder, c.Skills)
	return files
}
