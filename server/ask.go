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
	"time"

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
	return s.begin(c, m, origin{})
}

// begin asks the first question of a new conversation, or of a branch.
func (s *Server) begin(c *call, m *message, from origin) error {
	c.id = newID()
	if m.key != "" {
		c.id = keyedID(c.user.Name, m.key)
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
		e := &edit{Editor: editor, id: c.id, change: journal.Change{Entries: from.entries}}
		var copied int64
		e.change.Files, copied = from.copies(c)
		if err := s.checkQuota(c, m.size+copied); err != nil {
			return err
		}
		return s.ask(c, e, from.files, m)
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
		if m.Steer && len(m.names) == 0 {
			if err := s.steer(c, m); !errors.Is(err, reckon.ErrEnded) {
				return err
			}
		}
		e, err := c.edit()
		if err == nil {
			defer e.Release()
		}
		if repeated, err := c.repeats(m); repeated || err != nil { // a twin may have come first
			return err
		}
		if m.Steer && (errors.Is(err, errRunning) || err == nil && !waitingOf(e.latest()).isEmpty()) {
			if len(m.names) == 0 { // another run has just begun
				return reckon.ErrBusy
			}
			return refuse(http.StatusConflict, "files can be added once the run has ended: wait for it, or stop it")
		} else if err != nil {
			return err
		}
		files, err := c.store.Files(c.Context(), c.id)
		if err == nil {
			err = s.checkQuota(c, m.size)
		}
		if err != nil {
			return err
		}
		return s.ask(c, e, files, m)
	})
}

// steer leaves a message for the latest run. The error is [reckon.ErrEnded] if it is too late for that.
func (s *Server) steer(c *call, m *message) error {
	if strings.TrimSpace(m.Question) == "" {
		return refuse(http.StatusBadRequest, "the question is empty")
	}
	err := c.store.Post(c.Context(), c.id, m.Question, m.key, m.digest)
	if errors.Is(err, journal.ErrInboxFull) {
		return refuse(http.StatusTooManyRequests, "the run has %d messages to read already", journal.MaxUnread).retryAfter(5 * time.Second)
	}
	s.wake(c.id)
	return err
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

// ask records a question with its files, and sets its run going. The conversation has the earlier files.
func (s *Server) ask(c *call, e *edit, earlier []journal.File, m *message) error {
	terms, err := s.limits(m.question)
	if err != nil {
		return err
	}
	if !m.placed && (len(m.names) > 0 || slices.ContainsFunc(earlier, s.runner.isData)) { // they may have to be imported again
		leave, err := s.placeForFiles(c)
		if err != nil {
			return err
		}
		defer leave()
	}
	day, done, err := s.admit(c)
	defer done()
	if err != nil {
		return err
	}
	r := s.runner
	day.fit(&terms, 0, r.maxCost())
	defer r.workspaces.use(c.id, e.job.Purges)()
	w, err := r.workspace(c.Context(), c.id, earlier)
	if err != nil {
		return err
	}

	// The files go under the last entry so far, which no other question follows.
	seq := len(e.all())
	dir := r.workspaces.uploads(c.id, seq)
	for _, name := range m.names {
		open := func() (io.ReadCloser, error) { return os.Open(filepath.Join(dir, name)) }
		e.change.Files = append(e.change.Files, journal.NewFile{Name: name, Seq: seq, Uploaded: true, Open: open})
	}
	e.change.Key, e.change.Digest = m.key, m.digest
	if err = r.moveFiles(m, dir, &w); err == nil {
		err = r.submit(c.Context(), e, w, day, m, reckon.Options{
			User: s.queueKey(c.user.Name), Depth: m.Depth, Plan: m.Plan, ReviewPlan: m.ReviewPlan, MaxCost: terms.MaxCost, MaxRounds: terms.MaxRounds,
			Rerun: m.rerun, Context: strings.Join(m.remarks, " "),
		})
	}
	if err == nil {
		err = s.launch(c, e, terms)
	}
	if err != nil {
		os.RemoveAll(dir)
	}
	return err
}

// moveFiles moves a message's files to dir. It adds the data to w, and attaches what the model can look at.
func (r *Runner) moveFiles(m *message, dir string, w *Workspace) error {
	if len(m.names) == 0 {
		return nil
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(dir), 0o700), os.RemoveAll(dir), os.Rename(m.dir, dir)); err != nil {
		return err
	}
	for _, name := range slices.Sorted(slices.Values(m.names)) { // as the journal will list them
		if r.isDataName(name) {
			w.add(filepath.Join(dir, name))
		}
	}
	for _, name := range m.names {
		if !isAttachment(name) || m.rerun != nil {
			continue
		}
		path := filepath.Join(dir, name)
		if a, err := reckon.Attach(path); err == nil {
			m.attachments = append(m.attachments, a)
		} else if !r.isDataName(name) { // else it is too large to look at, or the tools will say what is wrong with it
			return refuse(http.StatusBadRequest, "%s", strings.ReplaceAll(err.Error(), path, name))
		}
	}
	return nil
}

// submit imports the files, and adds a question to an edit with what was assumed in reading them.
func (r *Runner) submit(ctx context.Context, e *edit, w Workspace, day allowance, m *message, o reckon.Options) error {
	notes := slices.Clone(m.remarks)
	w.Note = func(text string) {
		text = r.reword(text)
		if !slices.ContainsFunc(e.all(), func(old record.Entry) bool { return old.Note != nil && old.Note.Text == text }) {
			notes = append(notes, text)
		}
	}
	importing, cancel := context.WithTimeout(ctx, r.importTime)
	defer cancel()
	agent, release, err := r.equip(importing, w, m.Interactive)
	if err != nil && errors.Is(importing.Err(), context.DeadlineExceeded) {
		return refuse(http.StatusBadRequest, "the files take more than %v to import", r.importTime)
	} else if err != nil {
		return r.badRequest(err)
	}
	defer release()
	conv := e.conversation(agent.With(o))
	if err := conv.Submit(ctx, m.Question, m.attachments...); err != nil {
		return r.badRequest(err)
	}
	for _, text := range notes {
		if err := conv.Note(ctx, text); err != nil {
			return err
		}
	}
	if m.rerun != nil { // it asks no model
		return nil
	}
	return day.check(ctx, conv)
}
