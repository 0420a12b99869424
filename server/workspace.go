package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/reckon/reckon/journal"
)

// A Workspace is a conversation's uploads, as copies on this machine.
type Workspace struct {
	// Files are the paths of the data files, in the order of their first upload.
	// Each ends in the user's name for it, made safe, and no two end alike.
	Files []string
	// Scratch names a folder for what is derived from them. It goes when they do.
	Scratch string
	// Note tells the user something about the files, such as what was assumed in reading them.
	Note func(text string)

	purged bool // the conversation's files have been deleted at some time
}

// OutDir returns the function that names where a conversation's tools must put
// the files that they make, for a [RunnerConfig] whose Dir is dir.
func OutDir(dir string) func(conversation string) string {
	return func(id string) string { return filepath.Join(dir, id, "out") }
}

// workspace returns a conversation's uploads among files, and copies out of the journal those that this machine lacks.
func (r *Runner) workspace(ctx context.Context, id string, files []journal.File) (Workspace, error) {
	w := Workspace{Scratch: filepath.Join(r.cfg.Dir, id, "scratch"), Note: func(string) {}}
	for _, f := range r.sourcesAt(files, math.MaxInt) {
		dir := r.workspaces.uploads(id, f.Seq)
		if err := r.copyOut(ctx, dir, f, false); err != nil {
			return w, err
		}
		w.Files = append(w.Files, filepath.Join(dir, f.Name))
	}
	return w, nil
}

// sourcesAt returns the latest version of each data file that came before an entry, in the order of their first upload.
func (r *Runner) sourcesAt(files []journal.File, seq int) (sources []journal.File) {
	for _, f := range files {
		if !r.isData(f) || f.Seq >= seq {
			continue
		}
		if i := slices.IndexFunc(sources, func(old journal.File) bool { return old.Name == f.Name }); i >= 0 {
			sources[i] = f
		} else {
			sources = append(sources, f)
		}
	}
	return sources
}

// isReplacement reports whether files has an earlier upload of f's name.
func isReplacement(f journal.File, files []journal.File) bool {
	return slices.ContainsFunc(files, func(old journal.File) bool { return old.Uploaded && old.Name == f.Name && old.Seq < f.Seq })
}

// restoreMade gives a conversation's tools the latest version of each file that they made, on whichever machine.
func (r *Runner) restoreMade(ctx context.Context, id string, files []journal.File) error {
	seen, current := map[string]bool{}, r.workspaces.madeUpTo(id)
	for _, f := range slices.Backward(files) {
		if f.Uploaded || seen[f.Name] || !filepath.IsLocal(f.Name) {
			continue
		}
		seen[f.Name] = true
		// A later version may have the same size. What a tool has since put in a file's way stays.
		if err := r.copyOut(ctx, r.cfg.Agent.OutDir(id), f, f.Seq > current); err != nil && !errors.Is(err, errInTheWay) {
			return err
		}
	}
	return nil
}

// withWorkspace passes use the uploads that a conversation had at an entry, in the user's turn among those who import files.
func (s *Server) withWorkspace(c *call, seq int, use func(Workspace) error) error {
	job, err := c.store.Job(c.Context(), c.id)
	if err != nil {
		return err
	}
	leave, err := s.placeForFiles(c)
	if err != nil {
		return err
	}
	defer leave()
	defer s.runner.workspaces.use(c.id, job.Purges)()
	files, err := c.store.Files(c.Context(), c.id)
	if err != nil {
		return err
	}
	w, err := s.runner.workspace(c.Context(), c.id, s.runner.sourcesAt(files, seq))
	if err != nil {
		return err
	}
	w.purged = job.Purges > 0
	return use(w)
}

func (r *Runner) isData(f journal.File) bool { return f.Uploaded && r.isDataName(f.Name) }

// isDataName reports whether an upload goes to the tools. A PDF does if they take files at all.
func (r *Runner) isDataName(name string) bool {
	return !isAttachment(name) || pictureType(name) == "" && r.cfg.Equip != nil
}

// add adds a file. One that replaces another takes its place, so that each keeps the name of its table.
func (w *Workspace) add(path string) {
	if i := slices.IndexFunc(w.Files, func(old string) bool { return filepath.Base(old) == filepath.Base(path) }); i >= 0 {
		w.Files[i] = path
	} else {
		w.Files = append(w.Files, path)
	}
}

// errInTheWay means that a file's place is taken by a folder, or lies beyond a file or a link that leads outside.
var errInTheWay = errors.New("something else is in the file's place")

// copyOut writes a file of the journal under dir, unless it is there and is not stale.
// Others may be reading it, so it appears whole. No link leads it out of dir, where scripts may write.
func (r *Runner) copyOut(ctx context.Context, dir string, f journal.File, stale bool) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if info, err := root.Lstat(f.Name); err == nil && info.Size() == f.Size && !stale {
		return nil
	}
	partial := ".copy-" + newID()
	out, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer root.Remove(partial) //nolint:errcheck // it has mostly been renamed
	if err := errors.Join(r.store.CopyFile(ctx, out, f), out.Close()); err != nil {
		return err
	}
	if err := cmp.Or(root.MkdirAll(filepath.Dir(f.Name), 0o700), root.Rename(partial, f.Name)); err != nil {
		return fmt.Errorf("%w: %w", errInTheWay, err)
	}
	return nil
}
