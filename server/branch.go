package server

import (
	"io"
	"path/filepath"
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
	entries, err := c.store.Entries(c.Context(), c.id, 0)
	if err != nil {
		return err
	}
	asked, n, err := c.chooseRun(entries)
	if err != nil {
		return err
	}
	m, done, err := s.receive(c)
	defer done()
	if err != nil {
		return err
	}
	original, err := s.runner.agent.Restore(c.id, entries)
	if err != nil {
		return err
	}
	fork, err := original.Fork(c.Context(), n)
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
		case f.Seq >= asked[n]:
		case !f.Uploaded || n > 0 && f.Seq < asked[n-1]:
			from.files = append(from.files, f)
		case !slices.Contains(m.names, f.Name): // it came with the old question, and so comes with the new
			if err := s.addFile(c, m, f); err != nil {
				return err
			}
		}
	}
	return s.begin(c, m, from)
}

// chooseRun returns the Seq of each question, and the place of the run that the request names.
func (c *call) chooseRun(entries []record.Entry) (asked []int, n int, err error) {
	asked = questionsOf(entries)
	n, err = number("run", c.URL.Query().Get("run"), len(asked)-1, 0, len(asked)-1)
	return asked, n, err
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

// addFile adds a stored file to a message, as if it had been uploaded with it.
func (s *Server) addFile(c *call, m *message, f journal.File) error {
	m.names, m.size = append(m.names, f.Name), m.size+f.Size
	return s.runner.copyOut(c.Context(), filepath.Join(m.dir, f.Name), f)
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
