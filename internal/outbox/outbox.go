// Package outbox stores a run's entries in order, and holds its events back until
// all that came before them is stored, so that nobody sees what a crash could undo.
package outbox

import (
	"sync"

	"github.com/reckon/reckon/record"
)

// An Outbox has the entries that wait to be stored and the events that wait to be shown.
type Outbox[Event, Result any] struct {
	// L is held by whoever calls Add or Post. What is added under one hold is
	// stored together, unless a run ends within it.
	L sync.Locker
	// Store writes all the entries or none. If the last of them ends a run,
	// ended is its result. Without Store, entries are dropped and events do not wait.
	Store func(entries []record.Entry, ended *Result) error

	storing sync.Mutex // keeps the writes in order
	writes  []write[Result]
	err     error // of Store, after which nothing more is stored or shown

	events          []Event // that have yet to be delivered
	ready, consumed int     // how many events in all may be shown, and how many have left the list
}

// A write is the arguments of one call of Store.
type write[Result any] struct {
	entries []record.Entry
	ended   *Result
}

// Add queues an entry, with the result of the run if the entry ends one.
func (o *Outbox[Event, Result]) Add(e record.Entry, ended *Result) {
	if o.Store == nil {
		return
	}
	if n := len(o.writes); n == 0 || o.writes[n-1].ended != nil {
		o.writes = append(o.writes, write[Result]{})
	}
	last := &o.writes[len(o.writes)-1]
	last.entries, last.ended = append(last.entries, e), ended
}

// Post queues an event.
func (o *Outbox[Event, Result]) Post(e Event) { o.events = append(o.events, e) }

// Commit stores all that was added. Callers that commit at once share one write.
func (o *Outbox[Event, Result]) Commit() error {
	o.storing.Lock()
	defer o.storing.Unlock()
	o.L.Lock()
	writes, posted := o.writes, o.consumed+len(o.events)
	o.writes = nil
	o.L.Unlock()
	for i := 0; o.err == nil && i < len(writes); i++ {
		o.err = o.Store(writes[i].entries, writes[i].ended)
	}
	if o.err == nil {
		o.L.Lock()
		o.ready = posted
		o.L.Unlock()
	}
	return o.err
}

// Deliver commits, and passes on the events that may be shown. Only one goroutine may call it.
func (o *Outbox[Event, Result]) Deliver(show func(Event)) {
	_ = o.Commit() // after a failure, the events of earlier writes are still due
	o.L.Lock()
	due := o.events[:o.ready-o.consumed]
	o.L.Unlock()
	for i := range due {
		show(due[i])
	}
	o.L.Lock()
	defer o.L.Unlock()
	o.events = append(o.events[:0], o.events[len(due):]...)
	o.consumed += len(due)
}
