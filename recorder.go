package reckon

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/scrub"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/record"
)

// A recorder is a run's only way into the record. It removes credentials,
// applies each entry to the transcript, stores it, and holds its event back
// until it is stored. Its methods are safe for concurrent use.
type recorder struct {
	*state // whose mu guards the fields below
	agent  *Agent
	ctx    context.Context
	cancel context.CancelCauseFunc

	claim        Claim // nil without a journal
	committing   sync.Mutex
	unstored     []commit
	events       []Event // that have yet to be delivered
	storedEvents int     // how many of those may be shown
	endedAt      int     // the seq of the last end that was appended
	broken       error   // the journal's failure
}

// A commit is the entries of one [Claim.Append].
type commit struct {
	entries []record.Entry
	ended   *Result // if the last of them ends a run
}

// Append adds entries, which it takes over. They are not durable before Commit.
func (w *recorder) Append(entries ...record.Entry) {
	w.appendIf(func(*transcript.Transcript) bool { return true }, entries...)
}

// appendIf is Append if a condition holds, which no other append can change meanwhile.
func (w *recorder) appendIf(condition func(*transcript.Transcript) bool, entries ...record.Entry) bool {
	now := w.agent.cfg.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !condition(w.transcript) {
		return false
	}
	for _, e := range entries {
		before := standing(w.transcript)
		if w.add(e, now); (e.Reply != nil || e.Subagent != nil || e.Renewal != nil) && !e.Copied {
			for _, alert := range w.agent.cfg.Alerts.passed(before, standing(w.transcript), w.transcript.Spend().Estimated) {
				w.add(alert, now)
			}
		}
	}
	return true
}

func (w *recorder) add(e record.Entry, now time.Time) {
	if e.Seq = w.transcript.Seq() + 1; e.Time.IsZero() {
		e.Time = now
	}
	stored := e
	if !e.Copied {
		if e.End != nil {
			w.addFigures(e.End)
		}
		stored = scrub.Entry(w.agent.credentials, e)
	}
	w.tracer.Add(&stored)
	w.transcript.Apply(&e)
	event, ok := w.replay.Add(stored)
	if e.End != nil {
		w.endedAt = e.Seq
	}
	if ok && e.End == nil { // a run's own end is sent last of all, once its claim is free
		w.events = append(w.events, event)
	}
	if w.claim == nil {
		if w.storedEvents = len(w.events); !w.unseen {
			w.entries = append(w.entries, stored)
		}
		return
	}
	if n := len(w.unstored); n == 0 || w.unstored[n-1].ended != nil {
		w.unstored = append(w.unstored, commit{})
	}
	last := &w.unstored[len(w.unstored)-1]
	last.entries, last.ended = append(last.entries, stored), event.Result
}

// steer appends a user's message, unless the run has ended.
func (w *recorder) steer(m Message) error {
	if !w.appendIf((*transcript.Transcript).Open, record.Entry{Steer: &record.Steer{Text: m.Text, ID: m.ID}}) {
		return ErrEnded
	}
	return nil
}

// Commit stores all that was appended. Calls that commit at once share one
// write. After a failure nothing more is stored, and the run stops.
func (w *recorder) Commit() error {
	if w.claim == nil {
		return nil
	}
	w.committing.Lock()
	defer w.committing.Unlock()
	w.mu.Lock()
	commits, err := w.unstored, w.broken
	w.unstored = nil
	w.mu.Unlock()
	for i := 0; err == nil && i < len(commits); i++ {
		err = w.store(commits[i])
	}
	return err
}

func (w *recorder) store(b commit) error {
	err := w.claim.Append(context.WithoutCancel(w.ctx), b.entries, b.ended)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.broken = fmt.Errorf("the run has stopped, because its journal cannot be written: %w", err)
		w.cancel(w.broken)
		return w.broken
	}
	for w.storedEvents < len(w.events) && w.events[w.storedEvents].Seq <= b.entries[len(b.entries)-1].Seq {
		w.storedEvents++
	}
	return nil
}

// Read calls f while nothing is appended.
func (w *recorder) Read(f func(*transcript.Transcript)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f(w.transcript)
}

func (w *recorder) result() *Result {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.replay.Result()
}

// post queues an event that has no entry, behind any that wait to be stored.
func (w *recorder) post(e Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.events = append(w.events, e); w.storedEvents == len(w.events)-1 {
		w.storedEvents++
	}
}

// deliver commits, and passes the events of what is stored to emit. Only the loop's goroutine calls it.
func (w *recorder) deliver(emit func(Event)) error {
	err := w.Commit()
	w.mu.Lock()
	events := w.events[:w.storedEvents]
	w.mu.Unlock()
	for i := range events {
		emit(events[i])
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events, w.storedEvents = append(w.events[:0], w.events[len(events):]...), w.storedEvents-len(events)
	return err
}
