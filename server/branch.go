package server

import (
	"fmt"
	"io"
	"slices"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/record"
)

// An origin is what a new conversation takes over from the one that it branches from.
type origin struct {
	entries []record.Entry
	files   []journal.File
}

// branch asks a question in place of an earlier one, in a new conversation that has all that came before.
func (s *Server) branch(c *call) error {
	run, err := c.chooseRun()
	if err != nil {
		return err
	}
	m, done, err := s.receive(c)
	defer done()
	if err != nil {
		return err
	}
	m.digest += run.String()
	original, err := s.runner.agent.Restore(c.id, run.entries)
	if err != nil {
		return err
	}
	fork, err := original.Fork(c.Context(), run.n)
	if err != nil {
		return err
	}
	files, err := c.store.Files(c.Context(), c.id)
	if err != nil {
		return err
	}
	from := origin{entries: fork.Entries()}
	for _, f := range files {
		switch {
		case f.Seq >= run.asked[run.n]:
		case !f.Uploaded || run.n > 0 && f.Seq < run.asked[run.n-1]:
			from.files = append(from.files, f)
		case !slices.Contains(m.names, f.Name): // it came with the old question, and so comes with the new
			m.names = append(m.names, f.Name)
			if err := s.addFile(c, m, f); err != nil {
				return err
			}
		}
	}
	return s.begin(c, m, from)
}

// A chosenRun is the run of a conversation that a request names.
type chosenRun struct {
	id      string
	entries []record.Entry // of the whole conversation
	asked   []int          // the Seq of each question
	n       int            // the run's place among those, from 0
}

func (c *call) chooseRun() (chosenRun, error) {
	entries, err := c.store.Entries(c.Context(), c.id, 0)
	if err != nil {
		return chosenRun{}, err
	}
	asked := questionsOf(entries)
	n, err := number("run", c.URL.Query().Get("run"), len(asked)-1, 0, len(asked)-1)
	return chosenRun{c.id, entries, asked, n}, err
}

// String tells the run from all others.
func (r chosenRun) String() string { return fmt.Sprint(r.id, "/", r.n) }

// upToEnd returns the entries that come before the next run's question.
func (r chosenRun) upToEnd() []record.Entry {
	if r.n == len(r.asked)-1 {
		return r.entries
	}
	return r.entries[:r.asked[r.n+1]-1]
}

// questionsOf returns the Seq of each question.
func questionsOf(entries []record.Entry) (asked []int) {
	for _, e := range entries {
		if e.Question != nil {
			asked = append(asked, e.Seq)
		}
	}
	return asked
}

// addFile copies a stored file among a message's, as if it had been uploaded with it.
func (s *Server) addFile(c *call, m *message, f journal.File) error {
	m.size += f.Size
	return s.runner.copyOut(c.Context(), m.dir, f, false)
}

// copies returns the origin's files for the branch to store as its own, so that deleting either leaves the other whole.
func (o origin) copies(c *call) (files []journal.NewFile, size int64) {
	for _, f := range o.files {
		size += f.Size
		files = append(files, journal.NewFile{Name: f.Name, Seq: f.Seq, Uploaded: f.Uploaded, Open: func() (io.ReadCloser, error) {
			r, w := io.Pipe()
			go func() { w.CloseWithError(c.store.CopyFile(c.Context(), w, f)) }()
			return r, nil
		}})
	}
	return files, size
}
