package python

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// orderGrace is how long a script waits for an earlier one of its conversation
// that has not arrived. The calls of one reply start at once, in any order.
const orderGrace = 100 * time.Millisecond

// A turn places a script in its conversation.
type turn struct {
	conversation string
	earlier      int
}

// A seat is a conversation's claim to an interpreter.
type seat struct {
	// These two belong to whoever holds the seat.
	interpreter *interpreter
	skipped     bool // an earlier script did not come here

	conversation string
	held         bool
	waiting      []int // turns
	next         int   // the turn that is due
	used         time.Time
	expiry       *time.Timer
}

// A pool keeps the interpreters of conversations, up to a limit.
type pool struct {
	limit int
	idle  time.Duration

	mu      sync.Mutex
	changed chan struct{} // closed and replaced when a waiter should look again
	seats   map[string]*seat
	closed  bool
	errs    error // of closing interpreters
	tasks   sync.WaitGroup
}

func newPool(limit int, idle time.Duration) *pool {
	return &pool{limit: limit, idle: idle, changed: make(chan struct{}), seats: map[string]*seat{}}
}

// acquire waits until it is t's turn and there is room for its interpreter.
func (p *pool) acquire(ctx context.Context, t turn) (*seat, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.seats[t.conversation]
	if s == nil {
		s = &seat{conversation: t.conversation}
		p.seats[t.conversation] = s
	}
	s.waiting = append(s.waiting, t.earlier)
	defer func() {
		i := slices.Index(s.waiting, t.earlier)
		s.waiting = slices.Delete(s.waiting, i, i+1)
		p.settle(s)
	}()
	for grace := time.After(orderGrace); ; {
		switch {
		case p.closed:
			return nil, errClosed
		case ctx.Err() != nil:
			return nil, fmt.Errorf("the script has not run, because no interpreter came free: %w", context.Cause(ctx))
		case !s.held && t.earlier == slices.Min(s.waiting) && (t.earlier <= s.next || grace == nil) && p.makeRoom(s):
			s.held, s.skipped, s.next = true, t.earlier > s.next, max(s.next, t.earlier)+1
			p.tasks.Add(1)
			return s, nil
		}
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-grace:
			grace = nil
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
}

// makeRoom reports whether s has an interpreter or may start one, for which it
// ends the one that has been idle the longest.
func (p *pool) makeRoom(s *seat) bool {
	if p.dropDead(s); s.interpreter != nil {
		return true
	}
	var taken int
	var oldest *seat
	for _, other := range p.seats {
		if !other.held && other.interpreter == nil {
			continue
		}
		taken++
		if !other.held && len(other.waiting) == 0 && (oldest == nil || other.used.Before(oldest.used)) {
			oldest = other
		}
	}
	if taken >= p.limit && oldest != nil {
		p.evict(oldest)
		taken--
	}
	return taken < p.limit
}

func (p *pool) release(s *seat) {
	defer p.tasks.Done()
	p.mu.Lock()
	defer p.mu.Unlock()
	s.held, s.used = false, time.Now()
	if p.closed {
		p.evict(s)
		return
	}
	if s.expiry == nil {
		s.expiry = time.AfterFunc(p.idle, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if !s.held && time.Since(s.used) >= p.idle {
				p.evict(s)
			}
		})
	}
	s.expiry.Reset(p.idle)
	p.dropDead(s)
	p.settle(s)
}

func (p *pool) dropDead(s *seat) {
	if s.interpreter != nil && !s.interpreter.alive() {
		p.evict(s)
	}
}

func (p *pool) evict(s *seat) {
	p.discard(s.interpreter)
	s.interpreter = nil
	p.settle(s)
}

// settle forgets a seat that is of no more use, and wakes the waiters.
func (p *pool) settle(s *seat) {
	if !s.held && s.interpreter == nil && len(s.waiting) == 0 && p.seats[s.conversation] == s {
		delete(p.seats, s.conversation)
		if s.expiry != nil {
			s.expiry.Stop()
		}
	}
	close(p.changed)
	p.changed = make(chan struct{})
}

// discard closes an interpreter in the background: a large process is slow to die.
func (p *pool) discard(in *interpreter) {
	if in == nil {
		return
	}
	p.tasks.Go(func() {
		err := in.close()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.errs = errors.Join(p.errs, err)
	})
}

// close ends the idle interpreters and waits for the others to be released.
func (p *pool) close() error {
	p.mu.Lock()
	p.closed = true
	for _, s := range p.seats {
		if p.settle(s); !s.held {
			p.evict(s)
		}
	}
	p.mu.Unlock()
	p.tasks.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.errs
}
