package python

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/outdir"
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
	s.files++
	if s.files > maxFiles {
		s.lose("Only the first %d files of the script were kept. More would need an archive.", maxFiles)
		return nil
	}
	if !plainPath(f.name) {
		s.lose("%.100q was not kept: its name is hidden, too long or not plain text.", f.name)
		return nil
	}
	digest := newDigest()
	f.body = io.TeeReader(f.body, digest)
	defer func() { s.in.digests.Store(f.name, digest.Sum64()) }()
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
	name, err := s.saved.save(dir, f, s.in.cfg.Disk)
	if err != nil {
		s.lose("%s was not saved: %v.", f.name, err)
		return nil
	}
	saved := filepath.Join(dir, filepath.FromSlash(name))
	s.remark("Saved for the user: %s", name)
	s.out.Files = append(s.out.Files, saved)
	return nil
}

// lose tells the model of a file that is not kept, and the user too if files are.
func (s *script) lose(format string, args ...any) {
	if s.remark(format, args...) && s.outDir != nil {
		s.out.Notes = append(s.out.Notes, fmt.Sprintf(format, args...))
	}
}

// plainPath reports whether name stays inside a folder and is safe to show.
// Hidden names are refused since other programs run them: .bashrc, .git/hooks.
func plainPath(name string) bool {
	return fs.ValidPath(name) && len(name) <= 200 && name[0] != '.' && !strings.Contains(name, "/.") &&
		!strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) || r == '\\' })
}

// savedFiles remembers what a conversation has saved, so that a script can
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
	root, err := outdir.Open(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()

	old, replace := s.byName[f.name]
	if replace {
		now, err := root.Lstat(old.name)
		replace = err == nil && unchanged(old.info, now)
	}
	total := s.bytes + f.size
	if replace {
		total -= old.info.Size()
	}
	if total > limit || len(s.byName) >= confine.MaxScratchFiles {
		return "", fmt.Errorf("a conversation may save %d MiB in %d files", limit>>20, confine.MaxScratchFiles)
	}
	name, err := outdir.Create(root, f.name, f.body)
	if err != nil {
		return "", err
	}
	if replace && root.Rename(name, old.name) == nil { // or both are kept
		name = old.name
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
