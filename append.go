package reckon

import (
	"context"
	"fmt"

	"github.com/reckon/reckon/record"
)

// append adds entries to the record. They are not durable before commit.
func (r *run) append(entries ...record.Entry) {
	now := r.cfg.Now()
	r.conv.mu.Lock()
	defer r.conv.mu.Unlock()
	for _, e := range entries {
		if e.Seq = r.state.seq + 1; e.Time.IsZero() {
			e.Time = now
		}
		r.state.apply(e)
		e = r.withoutCredentials(e)
		if event, ok := r.state.view.Add(e); ok {
			r.events = append(r.events, event)
		}
		if r.claim != nil {
			r.unstored = append(r.unstored, e)
			continue
		}
		if r.stored = len(r.events); !r.conv.unseen {
			r.conv.entries = append(r.conv.entries, e)
		}
	}
}

func (r *run) note(n record.Note) {
	n.Say, n.Steer = r.credentials.String(n.Say), r.credentials.String(n.Steer)
	n.AsUser = n.Steer != "" && !r.model.SystemMessages
	r.append(record.Entry{Note: &n})
}

// commit stores all that was appended. Calls that commit at once share one
// write. After a failure nothing more is stored and the run stops.
func (r *run) commit() error {
	if r.claim == nil {
		return nil
	}
	r.committing.Lock()
	defer r.committing.Unlock()
	r.conv.mu.Lock()
	entries, err := r.unstored, r.broken
	r.unstored = nil
	var ended *Result
	if n := len(entries); n > 0 && entries[n-1].End != nil {
		ended = r.state.view.Result()
	}
	r.conv.mu.Unlock()
	if err != nil || len(entries) == 0 {
		return err
	}

	err = r.claim.Append(context.WithoutCancel(r.ctx), entries, ended)
	r.conv.mu.Lock()
	defer r.conv.mu.Unlock()
	if err != nil {
		r.broken = fmt.Errorf("the run has stopped, because its journal cannot be written: %w", err)
		r.cancel(r.broken)
		return r.broken
	}
	for r.stored < len(r.events) && r.events[r.stored].Seq <= entries[len(entries)-1].Seq {
		r.stored++
	}
	return nil
}

func (r *run) failure() error {
	r.conv.mu.Lock()
	defer r.conv.mu.Unlock()
	return r.broken
}

// deliver commits, and passes on the events of what is stored. Only the loop's goroutine calls it.
func (r *run) deliver() {
	_ = r.commit() // a failure has ended r.ctx
	r.conv.mu.Lock()
	events := r.events[:r.stored]
	r.conv.mu.Unlock()
	for i := range events {
		if e := &events[i]; e.Kind != EventEnd || e.Parent != "" { // stream sends the run's own end
			r.emit(*e)
		}
	}
	r.conv.mu.Lock()
	r.events, r.stored = append(r.events[:0], r.events[len(events):]...), r.stored-len(events)
	r.conv.mu.Unlock()
}

func (r *run) emit(e Event) {
	if r.observe != nil {
		r.observe(e)
	}
	if r.yield != nil && !r.yield(e, nil) {
		r.yield = nil
		r.cancel(context.Canceled)
	}
}
