package server

import (
	"context"
	"net/http"
	"slices"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/record"
)

// An edit is a claim on a conversation in which no run is going on. It is also
// that conversation's journal, and gathers what is appended, so that one
// commit stores the entries with their files and terms, or a refusal stores nothing.
type edit struct {
	*journal.Editor
	id      string
	job     journal.Job
	entries []record.Entry // those that are stored
	change  journal.Change
}

var errRunning = refuse(http.StatusConflict, "the run has not ended: wait for it, or stop it")

// edit claims a conversation that exists. The caller releases it.
func (c *call) edit() (*edit, error) {
	e := &edit{id: c.id}
	check := func() (err error) {
		if e.job, err = c.store.Job(c.Context(), c.id); err == nil && !e.job.Ended {
			return errRunning
		}
		return err
	}
	err := whileBusy(c.Context(), func() (err error) {
		if err = check(); err == nil {
			e.Editor, e.entries, err = c.store.Edit(c.Context(), c.id)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := check(); err != nil {
		e.Release()
		return nil, err
	}
	return e, nil
}

// conversation returns the conversation as an agent has it, with its new entries going to the edit.
func (e *edit) conversation(agent *reckon.Agent) *reckon.Conversation {
	return agent.With(reckon.Options{Journal: e}).Conversation(e.id)
}

// all returns the record with what has been appended.
func (e *edit) all() []record.Entry { return slices.Concat(e.entries, e.change.Entries) }

// latest returns the latest run as it would stand after the edit, not redacted.
func (e *edit) latest() *reckon.Result { return replayed(e.id, e.all()) }

// Claim implements [reckon.Journal].
func (e *edit) Claim(_ context.Context, _ string, known int) (reckon.Claim, []record.Entry, error) {
	return gathering{&e.change}, e.all()[known:], nil
}

// gathering is the claim that adds to a change.
type gathering struct{ change *journal.Change }

func (gathering) Release() {}

func (g gathering) Append(_ context.Context, entries []record.Entry, ended *reckon.Result) error {
	g.change.Entries, g.change.Ended = append(g.change.Entries, entries...), ended
	return nil
}

// replayed returns the latest run of a record, not redacted.
func replayed(id string, entries []record.Entry) *reckon.Result {
	replay := reckon.NewReplay(id, nil)
	for _, e := range entries {
		replay.Add(e)
	}
	return replay.Result()
}
