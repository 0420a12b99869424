// Package outdir saves files that a model's code made, without harm to the user's own.
package outdir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode"
)

// maxName, in bytes, leaves room for a number within what file systems take.
const maxName = 200

const folderMode = 0o750

// Save writes content to a new file in dir, which it makes if need be, and
// returns the file's path. The name is not trusted: only its last element is
// used, and it gets a number if it is taken. No link is followed.
func Save(dir, name string, content io.Reader) (string, error) {
	name = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || strings.ContainsRune(`\:*?"<>|`, r) {
			return '_'
		}
		return r
	}, path.Base(name))
	name = strings.ToValidUTF8(name[max(len(name)-maxName, 0):], "") // the end has the extension
	name = strings.TrimLeft(name, "./")
	if !filepath.IsLocal(name) { // no hidden files, which other programs may obey
		name = "file"
	}
	root, err := Open(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if name, err = Create(root, name, content); err != nil {
		return "", fmt.Errorf("save in %s: %w", dir, err)
	}
	return filepath.Join(dir, name), nil
}

// Open opens dir, which it makes if need be.
func Open(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

// Create writes content to a new file in root and returns its name: the given
// slash-separated one, or the first of name-2, name-3 and so on that is free.
// Only a whole file gets a name, and no link is followed.
func Create(root *os.Root, name string, content io.Reader) (string, error) {
	if err := makeFolders(root, path.Dir(name)); err != nil {
		return "", err
	}
	temp := ".reckon-" + rand.Text()
	f, err := createNew(root, temp)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(f, content)
	if err = errors.Join(err, f.Close()); err == nil {
		name, err = reserve(root, name)
	}
	if err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		return "", errors.Join(err, root.Remove(temp))
	}
	return name, nil
}

// makeFolders makes dir and its parents, none of which may be a link.
func makeFolders(root *os.Root, dir string) error {
	if dir == path.Dir(dir) {
		return nil
	}
	if err := makeFolders(root, path.Dir(dir)); err != nil {
		return err
	}
	err := root.Mkdir(dir, folderMode)
	if info, missing := root.Lstat(dir); missing == nil && info.IsDir() {
		return nil
	}
	return err
}

// reserve makes an empty file under the first free name.
func reserve(root *os.Root, name string) (string, error) {
	ext := path.Ext(name)
	for n, free := 2, name; ; n++ {
		if f, err := createNew(root, free); err == nil {
			return free, f.Close()
		} else if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		free = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, ext), n, ext)
	}
}

func createNew(root *os.Root, name string) (*os.File, error) {
	return root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
}
