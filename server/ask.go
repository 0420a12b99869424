package server

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/record"
)

// started is the answer to a request that sets a run going.
type started struct {
	ID string `json:"id" jsonschema:"of the conversation"`
}

func newID() string { return strings.ToLower(rand.Text()[:12]) }

// keyedID returns the id that a repeated start arrives at, on any server.
func keyedID(owner, key string) string {
	hash := sha256.Sum256(fmt.Appendf(nil, "%q %q", owner, key))
	return strings.ToLower(base32.StdEncoding.EncodeToString(hash[:])[:20])
}

func (s *Server) start(c *call) error {
	m, done, err := s.receive(c)
	defer done()
	if err != nil {
		return err
	}
	if c.id = newID(); m.key != "" {
		c.id = keyedID(c.name, m.key)
	}
	return c.once(m, func() error {
		editor, entries, err := c.store.Edit(c.Context(), c.id)
		if err != nil {
			return err
		}
		defer editor.Release()
		if len(entries) > 0 { // a twin of this request came first
			return reckon.ErrBusy
		}
		return s.ask(c, editor, nil, m)
	})
}

func (s *Server) followUp(c *call) error {
	if _, err := c.store.Job(c.Context(), c.id); err != nil {
		return err
	}
	m, done, err := s.receive(c)
	defer done()
	if err != nil {
		return err
	}
	return c.once(m, func() error {
		e, err := c.edit()
		if err == nil {
			defer e.Release()
		}
		if repeated, err := c.repeats(m); repeated || err != nil { // a twin may have come first
			return err
		}
		if err != nil {
			return err
		}
		return s.ask(c, e.Editor, e.entries, m)
	})
}

// once carries out a message, unless one with its key has been.
func (c *call) once(m *message, do func() error) error {
	err := whileBusy(c.Context(), func() error {
		if repeated, err := c.repeats(m); repeated || err != nil {
			return err
		}
		return do()
	})
	if err != nil {
		return err
	}
	c.w.Header().Set("Location", "/v1/runs/"+c.id)
	return c.reply(started{c.id})
}

func (c *call) repeats(m *message) (bool, error) {
	if m.key == "" {
		return false, nil
	}
	digest, err := c.store.Receipt(c.Context(), c.id, m.key)
	if digest != "" && digest != m.digest {
		err = refuse(http.StatusUnprocessableEntity, "this idempotency key was used for a different request")
	}
	return digest != "", err
}

// ask records a question with its files, and sets its run going.
func (s *Server) ask(c *call, editor *journal.Editor, entries []record.Entry, m *message) error {
	terms, err := s.limits(m.question)
	if err == nil {
		err = s.checkQuota(c, m.size)
	}
	if err != nil {
		return err
	}
	done, err := s.admit(c, &terms, 0)
	defer done()
	if err != nil {
		return err
	}
	if m.dir == "" && len(entries) > 0 { // a form has its place already
		files, err := c.store.Files(c.Context(), c.id)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(files, isData) { // they may have to be imported again
			leave, err := s.placeForFiles()
			if err != nil {
				return err
			}
			defer leave()
		}
	}
	r := s.runner
	defer r.workspaces.use(c.id)()
	w, err := r.workspace(c.Context(), c.id)
	if err != nil {
		return err
	}

	// The files go under the last entry so far, which no other question follows.
	change := journal.Change{Terms: &terms, Key: m.key, Digest: m.digest}
	dir := r.workspaces.uploads(c.id, len(entries))
	attachments, err := m.moveFiles(dir, &w)
	if err == nil {
		if change.Entries, err = r.submit(c, w, entries, m.Question, attachments); err != nil {
			err = refuse(http.StatusBadRequest, "%s", r.reword(err.Error()))
		}
	}
	if err == nil {
		for _, name := range m.names {
			open := func() (io.ReadCloser, error) { return os.Open(filepath.Join(dir, name)) }
			change.Files = append(change.Files, journal.NewFile{Name: name, Seq: len(entries), Uploaded: true, Open: open})
		}
		err = s.launch(c, editor, change)
	}
	if err != nil {
		os.RemoveAll(dir)
	}
	return err
}

// moveFiles moves a message's files to dir, and adds them to w or returns them as attachments.
func (m *message) moveFiles(dir string, w *Workspace) (attachments []reckon.Attachment, err error) {
	if len(m.names) == 0 {
		return nil, nil
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(dir), 0o700), os.RemoveAll(dir), os.Rename(m.dir, dir)); err != nil {
		return nil, err
	}
	for _, name := range m.names {
		path := filepath.Join(dir, name)
		if !isAttachment(name) {
			w.add(path)
			continue
		}
		a, err := reckon.Attach(path)
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "%s", strings.ReplaceAll(err.Error(), path, name))
		}
		attachments = append(attachments, a)
	}
	return attachments, nil
}

// topicData is the topic of a note about uploaded files.
const topicData = "data"

// submit returns the entries that a question adds to a record.
func (r *Runner) submit(c *call, w Workspace, entries []record.Entry, question string, attachments []reckon.Attachment) ([]record.Entry, error) {
	agent := r.clerk
	var notes []string
	w.Note = func(text string) {
		text = r.reword(text)
		if !slices.ContainsFunc(entries, func(e record.Entry) bool { return e.Note != nil && e.Note.Text == text }) {
			notes = append(notes, text)
		}
	}
	if len(w.Files) > 0 {
		ctx, cancel := context.WithTimeout(c.Context(), r.importTime)
		defer cancel()
		equipped, release, err := r.equip(ctx, r.cfg.Agent, w)
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return nil, fmt.Errorf("the files take more than %v to import", r.importTime)
		} else if err != nil {
			return nil, err
		}
		defer release()
		agent = equipped
	}
	conv, err := agent.Restore(c.id, entries)
	if err == nil {
		err = conv.Submit(c.Context(), question, attachments...)
	}
	if err != nil {
		return nil, err
	}
	all := conv.Entries()
	for _, text := range notes {
		all = append(all, record.Entry{Seq: len(all) + 1, Time: all[len(all)-1].Time, Note: &record.Note{Topic: topicData, Text: text}})
	}
	return all[len(entries):], nil
}
