// Package outdir saves files that a model's code made, without harm to the user's own.
package outdir

import (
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
	name = strings.ToValidUTF8(name[max(len(name)-maxName, 0):], "")  // the end has the extension
	if name = strings.TrimLeft(name, "./"); !filepath.IsLocal(name) { // no hidden files, which other programs may obey
		name = "file"
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	ext := filepath.Ext(name)
	target := filepath.Join(dir, name)
	for n := 2; ; n++ {
		f, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, fs.ErrExist) {
			target = filepath.Join(dir, fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, ext), n, ext))
			continue
		} else if err != nil {
			return "", err
		}
		_, err = io.Copy(f, content)
		if err = errors.Join(err, f.Close()); err != nil {
			return "", errors.Join(err, os.Remove(target))
		}
		return target, nil
	}
}
