package server

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/record"
)

// workspaces knows which conversations have left something in this process: a
// folder of working copies, or state in a tool. It removes a folder that has gone
// unused, and all of it once any process has deleted the conversation or its files.
type workspaces struct {
	dir     string
	store   journal.Jobs
	forget  func(conversation string)
	folders *regexp.Regexp // the part of an upload's path that precedes its name

	linger time.Duration // how long an unused folder is kept for a follow-up
	period time.Duration // between two looks at the journal

	mu       sync.Mutex
	known    map[string]*usage
	watching bool
}

// watched is how long after its last use a conversation's deletion is looked out for. An idle interpreter ends before.
const watched = time.Hour

// A usage is what is known of one conversation.
type usage struct {
	users  int       // requests and runs that are using its folder
	idle   time.Time // since when it has had no users
	purges int       // how often its files had been deleted when it was last used
	family []string  // its id, and those of its subagents
	stored int       // the Seq of the last entry that a run stored from this process
	gone   bool      // its folders have been removed
}

func newWorkspaces(dir string, store journal.Jobs, forget func(string)) *workspaces {
	folders := regexp.MustCompile(regexp.QuoteMeta(filepath.Clean(dir)) + `[/\\]\w+[/\\]upload-\d+[/\\]`)
	return &workspaces{dir: dir, store: store, forget: forget, folders: folders, linger: 10 * time.Minute, period: 5 * time.Second, known: map[string]*usage{}}
}

func (w *workspaces) withoutFolders(text string) string { return w.folders.ReplaceAllString(text, "") }

// uploads returns the folder for the files that came with an entry. Users see its name
// where a note tells an upload from the operator's file of the same name.
func (w *workspaces) uploads(id string, seq int) string {
	return filepath.Join(w.dir, id, "upload-"+strconv.Itoa(seq))
}

// use keeps a conversation's folder until done is called, and a while longer.
// If its files have been deleted since its last use, what is left of them goes first.
func (w *workspaces) use(id string, purges int) (done func()) {
	w.discard(id, true, func(u *usage) bool { return u.purges < purges })
	w.mu.Lock()
	defer w.mu.Unlock()
	u := w.known[id]
	if u == nil {
		u = &usage{purges: purges, family: []string{id}}
		w.known[id] = u
	}
	u.users, u.gone = u.users+1, false
	if !w.watching {
		w.watching = true
		time.AfterFunc(w.period, w.watch)
	}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		u.users, u.idle = u.users-1, time.Now()
	}
}

// follow takes the entries that a run in this process has stored. What its subagents leave goes with its own.
func (w *workspaces) follow(id string, entries []record.Entry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	u := w.known[id]
	if u == nil {
		return
	}
	for _, e := range entries {
		u.stored = e.Seq
		if e.Result != nil && e.Result.Subagent != "" && !slices.Contains(u.family, e.Result.Subagent) {
			u.family = append(u.family, e.Result.Subagent)
		}
	}
}

// madeUpTo returns the Seq up to which a conversation's output folder has the files that it made.
func (w *workspaces) madeUpTo(id string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if u := w.known[id]; u != nil {
		return u.stored
	}
	return 0
}

// clear removes at once what this process has of a conversation.
func (w *workspaces) clear(id string) { w.discard(id, true, func(*usage) bool { return true }) }

// discard removes a conversation's folders if that is due, and with deleted also its tools' state.
func (w *workspaces) discard(id string, deleted bool, due func(*usage) bool) {
	w.mu.Lock()
	u := w.known[id]
	if u == nil || !due(u) {
		w.mu.Unlock()
		return
	}
	u.gone = true
	if deleted {
		delete(w.known, id)
	}
	// Under the lock, which every run needs, the folders are only moved aside.
	family, aside := slices.Clone(u.family), filepath.Join(w.dir, "unused-"+newID())
	for i, member := range family {
		_ = os.Rename(filepath.Join(w.dir, member), aside+strconv.Itoa(i)) // there may be none
	}
	w.mu.Unlock()
	for i, member := range family {
		if deleted && w.forget != nil {
			w.forget(member)
		}
		os.RemoveAll(aside + strconv.Itoa(i))
	}
}

// watch looks at every conversation that is known, and again for as long as there is one.
func (w *workspaces) watch() {
	w.mu.Lock()
	ids := slices.Collect(maps.Keys(w.known))
	w.mu.Unlock()
	for some := range slices.Chunk(ids, 500) {
		asked := time.Now()
		purges, err := w.store.Purges(context.Background(), some...)
		for _, id := range some {
			n, exists := purges[id]
			w.discard(id, true, func(u *usage) bool {
				return err == nil && u.users == 0 && u.idle.Before(asked) && (!exists || u.purges < n)
			})
			w.discard(id, false, func(u *usage) bool { return u.users == 0 && !u.gone && time.Since(u.idle) > w.linger })
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.known, func(_ string, u *usage) bool { return u.gone && (w.forget == nil || time.Since(u.idle) > watched) })
	w.watching = len(w.known) > 0
	if w.watching {
		time.AfterFunc(w.period, w.watch)
	}
}
