package python

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/internal/confine"
)

// Limits for one script.
const (
	maxFiles     = 200
	maxImages    = 8
	maxImageSize = 20 << 20
)

var imageExtensions = []string{".png", ".jpg", ".jpeg", ".gif", ".webp"}

// receiveFile shows a script's file to the model if it is an image, and saves
// it for the user. What cannot be done becomes a remark.
func (s *script) receiveFile(f frame) error {
	if s.files++; s.files > maxFiles {
		s.remark("Only the first %d files were kept. Put many files in one archive.", maxFiles)
		return nil
	}
	if !plainPath(f.name) {
		s.remark("%.100q was not kept: its name is hidden, too long or not plain text.", f.name)
		return nil
	}
	if slices.Contains(imageExtensions, strings.ToLower(path.Ext(f.name))) {
		if len(s.out.Attachments) == maxImages || f.size > maxImageSize {
			s.remark("You are shown at most %d images a script, of up to %d MiB each.", maxImages, maxImageSize>>20)
		} else {
			data, err := io.ReadAll(f.body)
			if err != nil {
				return err
			}
			s.out.Attachments = append(s.out.Attachments, reckon.Attachment{Name: f.name, Data: data})
			f.body = bytes.NewReader(data)
		}
	}
	if s.outDir == nil {
		return nil
	}
	dir := s.outDir()
	name, err := s.in.saved.save(dir, f, s.in.cfg.Disk)
	if err != nil {
		s.remark("%s was not saved for the user: %v.", f.name, err)
		s.out.Notes = append(s.out.Notes, fmt.Sprintf("%s was not saved: %v", f.name, err))
		return nil
	}
	saved := filepath.Join(dir, filepath.FromSlash(name))
	s.remark("Saved for the user: %s", name)
	s.out.Files = append(s.out.Files, saved)
	return nil
}

// plainPath reports whether name stays inside a folder and is safe to show.
// Hidden names are refused since other programs run them: .bashrc, .git/hooks.
func plainPath(name string) bool {
	return fs.ValidPath(name) && len(name) <= 200 && name[0] != '.' && !strings.Contains(name, "/.") &&
		!strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) || r == '\\' })
}

// savedFiles remembers what an interpreter has saved, so that a script can
// replace its own file but never the user's.
type savedFiles struct {
	byName map[string]savedFile // by the script's name for it
	bytes  int64
}

type savedFile struct {
	name string
	info fs.FileInfo
}

// save writes f under dir and returns the name that it got there.
func (s *savedFiles) save(dir string, f frame, limit int64) (string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()

	old, replace := s.byName[f.name]
	if replace {
		now, err := root.Lstat(old.name)
		replace = err == nil && os.SameFile(now, old.info) && now.Size() == old.info.Size() && now.ModTime().Equal(old.info.ModTime())
	}
	total := s.bytes + f.size
	if replace {
		total -= old.info.Size()
	}
	if total > limit || len(s.byName) >= confine.MaxScratchFiles {
		return "", fmt.Errorf("a conversation may save %d MiB in %d files", limit>>20, confine.MaxScratchFiles)
	}
	if err := makeFolders(root, path.Dir(f.name)); err != nil {
		return "", err
	}

	// Only a whole file gets its name.
	temp := ".reckon-" + rand.Text()
	if err := create(root, temp, f.body); err != nil {
		return "", err
	}
	name := old.name
	if !replace {
		name, err = reserve(root, f.name)
	}
	if err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		return "", errors.Join(err, root.Remove(temp))
	}
	info, err := root.Lstat(name)
	if err != nil {
		return "", err
	}
	if s.byName == nil {
		s.byName = map[string]savedFile{}
	}
	s.byName[f.name], s.bytes = savedFile{name, info}, total
	return name, nil
}

// makeFolders makes dir and its parents, none of which may be a link.
func makeFolders(root *os.Root, dir string) error {
	if dir == "." {
		return nil
	}
	if err := makeFolders(root, path.Dir(dir)); err != nil {
		return err
	}
	if info, err := root.Lstat(dir); err == nil && info.IsDir() {
		return nil
	}
	return root.Mkdir(dir, 0o755)
}

// reserve creates name, or the first of name-2, name-3 and so on that is free.
func reserve(root *os.Root, name string) (string, error) {
	ext := path.Ext(name)
	for n, free := 2, name; ; n++ {
		if err := create(root, free, strings.NewReader("")); !errors.Is(err, fs.ErrExist) {
			return free, err
		}
		free = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, ext), n, ext)
	}
}

// create writes a new file whole or not at all.
func create(root *os.Root, name string, content io.Reader) error {
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	if err = errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, root.Remove(name))
	}
	return nil
}
