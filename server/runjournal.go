package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/record"
)

// A runJournal is the journal of one run, whose claim is already held. It stores
// each file with the entry that tells of it, and records the file's name in
// place of its path, which means nothing on another machine.
type runJournal struct {
	editor  *journal.Editor
	entries []record.Entry // until the run has taken them
	id      string
	runner  *Runner
	names   map[string]string // of the paths so far; "" for one that was not kept
}

// Claim implements [reckon.Journal].
func (j *runJournal) Claim(ctx context.Context, id string, known int) (reckon.Claim, []record.Entry, error) {
	if id != j.id { // a subagent's
		return j.runner.store.Claim(ctx, id, known)
	}
	entries := j.entries
	j.entries = nil
	return j, entries, nil
}

// Release implements [reckon.Claim].
func (j *runJournal) Release() { j.editor.Release() }

// Append implements [reckon.Claim].
func (j *runJournal) Append(ctx context.Context, entries []record.Entry, ended *reckon.Result) error {
	change := journal.Change{Entries: slices.Clone(entries)}
	for i, e := range entries {
		switch {
		case e.Result != nil && len(e.Result.Files) > 0:
			result := *e.Result
			result.Files = j.store(&change, e.Seq, result.Files, j.id, result.Subagent)
			if len(result.Files) < len(e.Result.Files) {
				result.Notes = append(slices.Clip(result.Notes), "Only plain files in the conversation's output folder are kept, and not all of this call's are.")
			}
			change.Entries[i].Result = &result
		case e.Note != nil && len(e.Note.Files) > 0:
			note := *e.Note
			note.Files = j.store(&change, e.Seq, note.Files, j.id)
			change.Entries[i].Note = &note
		}
	}
	if ended != nil {
		change.Ended = new(*ended)
		change.Ended.Files = j.named(ended.Files)
	}
	err := j.commit(ctx, change)
	if !errors.Is(err, journal.ErrUnread) {
		return err
	}
	// A message came after the run had last looked. All but the end is kept, and the ticket is driven again.
	change.Entries, change.Ended = change.Entries[:len(entries)-1], nil
	return cmp.Or(j.commit(ctx, change), reckon.ErrBusy)
}

func (j *runJournal) commit(ctx context.Context, change journal.Change) error {
	err := j.editor.Commit(ctx, change)
	if err == nil {
		j.runner.workspaces.follow(j.id, change.Entries)
	}
	return err
}

// store adds files to a change and returns their names. It leaves out any that
// is not a plain file within the output folder of one of the conversations.
func (j *runJournal) store(change *journal.Change, seq int, paths []string, conversations ...string) (names []string) {
	for _, path := range paths {
		if _, known := j.names[path]; !known {
			j.names[path] = ""
		}
	}
	for _, id := range conversations {
		if id == "" {
			continue
		}
		dir := j.runner.cfg.Agent.OutDir(id)
		for _, path := range paths {
			local, err := filepath.Rel(dir, path)
			name := filepath.ToSlash(local)
			if err != nil || slices.Contains(names, name) {
				continue
			}
			open := func() (io.ReadCloser, error) { return openPlain(dir, local) }
			if f, err := open(); err == nil {
				f.Close()
				names, change.Files = append(names, name), append(change.Files, journal.NewFile{Name: name, Seq: seq, Open: open})
				j.names[path] = name
			}
		}
	}
	return names
}

// named returns the names of a run's files. Those from before it was resumed are names already.
func (j *runJournal) named(files []string) []string {
	names, seen := []string{}, map[string]bool{"": true}
	for _, file := range files {
		name, isPath := j.names[file]
		if !isPath {
			name = file
		}
		if !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return names
}

func openPlain(dir, name string) (io.ReadCloser, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("it is not a plain file")
	}
	return root.Open(name)
}
