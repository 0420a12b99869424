// Package warm manages the prompt cache: it decides what is written and for how
// long, lets one request write what many will read, and renews entries during waits.
package warm

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/common"
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/internal/wire"
)

const (
	// longestFollow bounds the wait for another request to write the cache, since its run may have stalled.
	longestFollow = 20 * time.Second
	// leastTokenBytes is the fewest bytes that a token of ordinary text takes.
	leastTokenBytes = 2
	// memory is about how many of the latest conversations decide whether the next will go on.
	memory = 16
)

// A ledger follows the first requests of one account's conversations with one model.
type ledger struct {
	mu       sync.Mutex
	prefixes map[uint64]*prefix
	swept    int                // how many prefixes the last sweep left
	kinds    map[uint64]*habits // by tools and system prompt
}

// A prefix is a beginning that some request has had.
type prefix struct {
	users   int           // conversations that began with it
	seen    time.Time     // when the latest did
	warm    time.Time     // until when the cache holds it
	writing chan struct{} // closed when its writer's reply has begun or failed; nil without a writer
}

// habits are those of the conversations that have the same tools and system prompt.
type habits struct {
	single float64 // the share that have had only one request
}

type key struct {
	wire.Account
	model string
}

var ledgers common.Values[key, ledger]

type sharer struct {
	*ledger
	next wire.Sender
}

// Share returns a sender that places the breakpoints of each conversation's
// first request, and holds it back while another writes the same beginning.
func Share(account wire.Account, model string, next wire.Sender) wire.Sender {
	return &sharer{ledgers.Get(key{account, model}), next}
}

func (s *sharer) Send(ctx context.Context, req *wire.Request, l wire.Listener) (*wire.Reply, error) {
	look := &req.Outlook
	if !req.Caches() {
		return s.next.Send(ctx, req, l)
	}
	if look.FollowUp { // its conversation was counted as single
		s.mu.Lock()
		h := s.habitsOf(req)
		h.single = max(h.single-1.0/memory, 0)
		s.mu.Unlock()
	}
	var prefixes []wire.Prefix
	if look.First {
		prefixes = req.Prefixes(leastTokenBytes * req.Model.MinCache)
	}
	if len(prefixes) == 0 {
		return s.next.Send(ctx, req, l)
	}

	w := &writer{Listener: l, ledger: s.ledger, life: req.Cache.TTL()}
	if err := w.follow(ctx, req, prefixes); err != nil {
		return new(wire.Reply), err
	}
	defer w.finish(false)
	reply, err := s.next.Send(ctx, req, w)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		for _, p := range w.begins { // or its next attempt would take its own prompt for a shared one
			p.users--
		}
		return reply, err
	}
	w.habits.single *= 1 - 1.0/memory
	if reply.StopReason == claude.StopEndTurn {
		w.habits.single += 1.0 / memory
	}
	return reply, nil
}

// habitsOf returns those of a request's kind. The caller holds the lock.
func (l *ledger) habitsOf(req *wire.Request) *habits {
	if l.kinds == nil || len(l.kinds) > 1024 {
		l.kinds = map[uint64]*habits{}
	}
	kind := req.Kind()
	if l.kinds[kind] == nil {
		l.kinds[kind] = new(habits)
	}
	return l.kinds[kind]
}

// A writer is a first request, with the prefixes that it reads or writes.
type writer struct {
	wire.Listener
	*ledger
	habits *habits
	life   time.Duration
	sent   time.Time
	begins []*prefix     // all that the request begins with
	marked []*prefix     // those that end at a breakpoint
	done   chan struct{} // nil unless it is the first to write one of them
}

// follow waits until nobody is writing any of the prefixes, and then places the request's breakpoints.
func (w *writer) follow(ctx context.Context, req *wire.Request, prefixes []wire.Prefix) error {
	var late <-chan time.Time
	for overdue := false; ; {
		w.mu.Lock()
		var leader chan struct{}
		for _, p := range prefixes {
			if known := w.prefixes[p.Key]; known != nil && known.writing != nil {
				leader = known.writing
			}
		}
		if leader == nil || overdue {
			w.place(req, prefixes, time.Now())
			w.mu.Unlock()
			return nil
		}
		w.mu.Unlock()
		if late == nil {
			late = time.After(longestFollow)
		}
		select {
		case <-leader:
		case <-late:
			overdue = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// place chooses the breakpoints. The caller holds the lock.
func (w *writer) place(req *wire.Request, prefixes []wire.Prefix, now time.Time) {
	w.sweep(now)
	w.habits = w.habitsOf(req)
	req.Shared, req.ReadOnce = wire.Mark{}, req.Outlook.Last || req.ForbidCall || !worthWriting(&req.Model, req.Cache, 1-w.habits.single)

	var guess wire.Mark // of what later conversations may share, which is free to mark if all is written anyway
	for _, p := range prefixes {
		known := w.prefixes[p.Key]
		switch {
		case p.Part == wire.Settings:
		case known != nil && known.users > 0 && now.Sub(known.seen) < w.life:
			req.Shared = p.End
		case p.Part == wire.Examples: // a new one may be a chat that the application keeps, and will send again
			req.ReadOnce = false
		case p.Part == wire.Attachments:
			guess = p.End
		}
	}
	if req.Shared == (wire.Mark{}) && !req.ReadOnce && !req.History.HasReply() {
		req.Shared = guess
	}

	warmBytes := 0
	for _, p := range prefixes {
		known := w.prefixes[p.Key]
		if known == nil {
			known = new(prefix)
			w.prefixes[p.Key] = known
		}
		known.users++
		known.seen = now
		w.begins = append(w.begins, known)
		if p.Part != wire.Settings && p.End != req.Shared && (p.Part != wire.Question || req.ReadOnce) {
			continue
		}
		w.marked = append(w.marked, known)
		if now.Before(known.warm) {
			warmBytes = p.Bytes
		} else if known.writing == nil {
			if w.done == nil {
				w.done = make(chan struct{})
			}
			known.writing = w.done
		}
	}
	req.Outlook.Fresh = int(float64(req.Outlook.Fresh) * (1 - float64(warmBytes)/float64(req.Size())))
}

// worthWriting reports whether to write a prompt that has that chance of being sent again.
func worthWriting(m *claude.Model, life claude.Cache, chance float64) bool {
	p := spend.Rates(m, 0)
	write := writePrice(p, life)
	return chance*(write-p.CacheRead) >= write-p.Input
}

// sweep forgets stale prefixes, whenever their number has doubled.
func (l *ledger) sweep(now time.Time) {
	if l.prefixes == nil {
		l.prefixes = map[uint64]*prefix{}
	}
	if len(l.prefixes) > 1024+2*l.swept {
		maps.DeleteFunc(l.prefixes, func(_ uint64, p *prefix) bool {
			return p.writing == nil && now.After(p.warm) && now.Sub(p.seen) > claude.Cache5m.TTL()
		})
		l.swept = len(l.prefixes)
	}
}

func (w *writer) Leaving() error {
	w.sent = time.Now()
	return w.Listener.Leaving()
}

func (w *writer) Began(reply *wire.Reply) {
	w.finish(true)
	w.Listener.Began(reply)
}

// finish lets the followers go: to read what was written, or for one of them to write it.
func (w *writer) finish(written bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range w.marked {
		if written {
			p.warm = w.sent.Add(w.life)
		}
		if p.writing == w.done {
			p.writing = nil
		}
	}
	if w.done != nil {
		close(w.done)
	}
	w.marked, w.done = nil, nil
}
