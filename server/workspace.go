package server

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/reckon/reckon/journal"
)

// A Workspace is a conversation's uploads, as copies on this machine.
type Workspace struct {
	// Files are the paths of the data files, in the order of their upload. Each
	// ends in the user's name for it, made safe, and no two end alike.
	Files []string
	// Scratch names a folder for what is derived from them. It goes when they do.
	Scratch string
	// Note tells the user something about the files, such as what was assumed in reading them.
	Note func(text string)
}

// OutDir returns the function that names where a conversation's tools must put
// the files that they make, for a [RunnerConfig] whose Dir is dir.
func OutDir(dir string) func(conversation string) string {
	return func(id string) string { return filepath.Join(dir, id, "out") }
}

// workspaces removes the folders that have gone unused. The journal has the originals.
type workspaces struct {
	dir     string
	folders *regexp.Regexp // the part of an upload's path that precedes its name
	linger  time.Duration  // how long an unused folder is kept for a follow-up

	mu    sync.Mutex
	inUse map[string]*usage
}

type usage struct {
	users   int
	removal *time.Timer
}

func newWorkspaces(dir string) *workspaces {
	folders := regexp.MustCompile(regexp.QuoteMeta(filepath.Clean(dir)) + `[/\\]\w+[/\\]\d+[/\\]`)
	return &workspaces{dir: dir, folders: folders, linger: 10 * time.Minute, inUse: map[string]*usage{}}
}

func (w *workspaces) withoutFolders(text string) string { return w.folders.ReplaceAllString(text, "") }

// uploads returns the folder for the files that came with an entry.
func (w *workspaces) uploads(id string, seq int) string {
	return filepath.Join(w.dir, id, strconv.Itoa(seq))
}

// use keeps a conversation's folder until done is called, and a while longer.
func (w *workspaces) use(id string) (done func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	u := w.inUse[id]
	if u == nil {
		u = new(usage)
		w.inUse[id] = u
	} else if u.removal != nil {
		u.removal.Stop()
	}
	u.users++
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if u.users--; u.users > 0 {
			return
		}
		if _, err := os.Stat(filepath.Join(w.dir, id)); err != nil {
			delete(w.inUse, id)
		} else {
			u.removal = time.AfterFunc(w.linger, func() { w.remove(id) })
		}
	}
}

// remove removes a conversation's folder, unless it is in use.
func (w *workspaces) remove(id string) {
	doomed := filepath.Join(w.dir, "unused-"+newID())
	defer os.RemoveAll(doomed) // without the lock, which every run needs
	w.mu.Lock()
	defer w.mu.Unlock()
	if u := w.inUse[id]; u != nil && u.users == 0 {
		u.removal.Stop()
		delete(w.inUse, id)
		_ = os.Rename(filepath.Join(w.dir, id), doomed) // at worst it stays
	}
}

// workspace copies out of the journal the uploads that this machine lacks. The caller holds the claim.
func (r *Runner) workspace(ctx context.Context, id string) (Workspace, error) {
	w := Workspace{Scratch: filepath.Join(r.cfg.Dir, id, "scratch"), Note: func(string) {}}
	files, err := r.store.Files(ctx, id)
	if err != nil {
		return w, err
	}
	for _, f := range files {
		if !isData(f) {
			continue
		}
		path := filepath.Join(r.workspaces.uploads(id, f.Seq), f.Name)
		if info, err := os.Stat(path); err != nil || info.Size() != f.Size {
			if err := r.copyOut(ctx, path, f); err != nil {
				return w, err
			}
		}
		w.add(path)
	}
	return w, nil
}

func isData(f journal.File) bool { return f.Uploaded && !isAttachment(f.Name) }

// add adds a file, in place of any earlier one of its name.
func (w *Workspace) add(path string) {
	w.Files = append(slices.DeleteFunc(w.Files, func(old string) bool { return filepath.Base(old) == filepath.Base(path) }), path)
}

func (r *Runner) copyOut(ctx context.Context, path string, f journal.File) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(r.store.CopyFile(ctx, out, f), out.Close())
}
