package server

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/record"
)

const (
	// renewAfter is the time from a run's last request until its runner asks whether the conversation
	// still waits for a person. No renewal is due before, and most waits are over, so few records are read again.
	renewAfter = 4 * time.Minute
	// lookEvery is how often the journal is told that a page has a conversation in sight.
	lookEvery = time.Minute
	// longestLife is that of an entry in the cache. A conversation that has been silent for longer has none to renew.
	longestLife = time.Hour
)

// renewals are a runner's uses of [reckon.Conversation.KeepWarm].
type renewals struct {
	ctx      context.Context
	stop     context.CancelFunc
	inFlight sync.RWMutex // each holds a read lock until it is recorded
}

// StopRenewing ends the renewals of the prompt cache that follow [Runner.Drive], for good.
// Call it before the journal is closed, as [Server.Shutdown] and a cluster's worker do.
func (r *Runner) StopRenewing() {
	r.renewals.stop()
	r.renewals.inFlight.Lock()
	defer r.renewals.inFlight.Unlock()
}

// keepWarm has the cache renewed after a job, whose last request left at sent, while its conversation waits for a person.
func (r *Runner) keepWarm(job journal.Job, sent time.Time) {
	time.AfterFunc(sent.Add(renewAfter).Sub(r.cfg.Agent.Now()), func() {
		// KeepWarm ends by itself, or at the journal's first error. The timeout only frees its context.
		ctx, free := context.WithTimeout(r.renewals.ctx, 3*longestLife)
		context.AfterFunc(ctx, free)
		r.limited(r.agent, job, &renewalJournal{runner: r, job: job}).Conversation(job.ID).KeepWarm(ctx)
	})
}

var errNobodyWaits = errors.New("the conversation waits for nobody")

// A renewalJournal is the journal of a conversation that is kept warm. It takes the claim
// only while a renewal is in flight, and lets one leave only within the owner's daily cap.
type renewalJournal struct {
	runner *Runner
	job    journal.Job // after which the conversation waits

	editor *journal.Editor // while a renewal is in flight
}

// Claim implements [reckon.Journal]. Whatever ends the wait later adds an entry, and so makes Append fail.
func (j *renewalJournal) Claim(_ context.Context, id string, known int) (reckon.Claim, []record.Entry, error) {
	ctx, store := j.runner.renewals.ctx, j.runner.store
	latest, err := store.Job(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	inSight := j.runner.cfg.Agent.Now().Sub(latest.Seen) < 2*lookEvery
	if latest.Seq != j.job.Seq || !latest.Parked && !inSight {
		return nil, nil, errNobodyWaits
	}
	entries, err := store.Entries(ctx, id, known)
	return j, entries, err
}

// Append implements [reckon.Claim]. The first entry has the most that the renewal can cost.
func (j *renewalJournal) Append(ctx context.Context, entries []record.Entry, _ *reckon.Result) (err error) {
	if j.editor != nil {
		return j.editor.Commit(ctx, journal.Change{Entries: entries})
	}
	if first := entries[0].Renewal; first == nil || first.Worst == nil {
		return errors.New("only a renewal can follow the end of a run")
	}
	all := &j.runner.renewals
	all.inFlight.RLock()
	if j.editor, _, err = j.runner.store.Edit(all.ctx, j.job.ID); err != nil {
		all.inFlight.RUnlock()
		return err
	}
	return j.editor.Commit(ctx, journal.Change{Entries: entries, Daily: j.job.Daily})
}

// Release implements [reckon.Claim].
func (j *renewalJournal) Release() {
	if j.editor == nil {
		return
	}
	j.editor.Release()
	j.editor = nil
	j.runner.renewals.inFlight.RUnlock()
}

// noteSeen tells the runner, which may be in another process, that the owner's page has the conversation in sight.
func (v *viewWriter) noteSeen() {
	st, now := v.stream, v.runner.cfg.Agent.Now()
	if st.stay && st.link == "" && v.job.Interactive && now.Sub(v.seen) >= lookEvery && now.Sub(v.lastEntry) < longestLife {
		v.seen = now
		_ = st.store.See(st.Context(), st.id, now) // at worst a renewal is left out
	}
}
