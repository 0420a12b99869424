package reckon

import (
	"time"

	"github.com/reckon/reckon/internal/outbox"
	"github.com/reckon/reckon/internal/rules"
	"github.com/reckon/reckon/internal/scrub"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/record"
)

// A recorder is a run's only way into the record. It removes credentials from
// each entry, applies it to the conversation's folds, and puts it and its event
// in the outbox. Its methods are safe for concurrent use.
type recorder struct {
	*state  // whose mu guards the fields below
	agent   *Agent
	outbox  outbox.Outbox[Event, Result]
	endedAt int // the seq of the last end that was appended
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
		before := w.transcript.Tally
		w.add(e, now)
		if !e.Copied {
			for _, alert := range rules.Alerts(w.agent.cfg.Alerts).Passed(&before, &w.transcript.Tally) {
				w.add(alert, now)
			}
		}
	}
	return true
}

func (w *recorder) add(e record.Entry, now time.Time) {
	e.Seq = w.transcript.Seq() + 1
	if e.Time.IsZero() {
		e.Time = now
	}
	stored := e
	if !e.Copied {
		if e.End != nil {
			w.addFigures(e.End)
		}
		stored = scrub.Entry(w.agent.credentials, e)
	}
	w.transcript.Apply(&e)
	w.tracer.Add(&stored)
	event, hasEvent := w.replay.Add(stored)

	w.outbox.Add(stored, event.Result)
	if w.outbox.Store == nil && !w.unseen {
		w.entries = append(w.entries, stored)
	}
	if e.End != nil { // its event is sent last of all, once the claim is free
		w.endedAt = e.Seq
	} else if hasEvent {
		w.outbox.Post(event)
	}
}

// Commit stores all that was appended. After a failure nothing more is stored, and the run's context has ended.
func (w *recorder) Commit() error { return w.outbox.Commit() }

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

// post queues an event that has no entry.
func (w *recorder) post(e Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outbox.Post(e)
}
