package python

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/fair"
)

// orderGrace is how long a script waits for an earlier one of its conversation
// that has not arrived. The calls of one reply start at once, in any order.
const orderGrace = 100 * time.Millisecond

// A caller says where a script comes from.
type caller struct {
	conversation string
	user         string
	earlier      int // scripts of the conversation
	// subagent is set if a parent's run waits for this one. The parent may hold the
	// place that it would wait for, so a subagent waits in no queue.
	subagent bool
	// afterRun registers what to do when the run ends. It is nil outside a run.
	afterRun func(func())
	// progress tells the user what the script waits for. It may be nil.
	progress func(text string)
}

func (c caller) say(text string) {
	if c.progress != nil {
		c.progress(text)
	}
}

// wait takes a slot of q, and tells the user why if that takes time.
func (c caller) wait(ctx context.Context, q *fair.Queue, why string) (release func(), err error) {
	if c.subagent {
		return func() {}, nil
	}
	return q.Acquire(ctx, c.user, func() { c.say(why) })
}

// A session is what the pool keeps for a conversation.
type session struct {
	conversation, user string

	// These belong to the script that is running.
	saved   savedFiles
	skipped bool // an earlier script did not come here

	interpreter *interpreter
	running     bool
	waiting     []int  // the numbers of the scripts that await their turn
	next        int    // the number of the script that is due
	pins        int    // the scripts and runs that need the interpreter to stay
	slot        func() // gives back its place in the pool; nil if it has none, and may be evicted
	used        time.Time
	expiry      *time.Timer
}

// A pool keeps the interpreters of conversations, within a number and an amount
// of memory. A conversation holds a slot from its first need of an interpreter
// to the end of its run. Between runs its interpreter stays until the room is needed.
type pool struct {
	limit  int
	memory int64
	idle   time.Duration
	slots  *fair.Queue

	mu       sync.Mutex
	changed  chan struct{} // closed and replaced when a waiter should look again
	sessions map[string]*session
	closed   bool
	errs     error // of closing interpreters
	tasks    sync.WaitGroup
}

func newPool(limit int, memory int64, idle time.Duration) *pool {
	return &pool{limit: limit, memory: memory, idle: idle, slots: fair.New(limit), changed: make(chan struct{}), sessions: map[string]*session{}}
}

// acquire waits until it is the script's turn and there is room for its
// interpreter. It returns that too, or nil if one must be started and given to adopt.
func (p *pool) acquire(ctx context.Context, c caller) (*session, *interpreter, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, nil, errClosed
	}
	s := p.sessions[c.conversation]
	if s == nil {
		s = &session{conversation: c.conversation, user: c.user}
		p.sessions[c.conversation] = s
	}
	s.pins++
	if err := p.awaitEarlier(ctx, s, c.earlier); err != nil {
		p.unpin(s)
		return nil, nil, err
	}
	p.tasks.Add(1)
	err := p.reserve(ctx, s, c)
	p.dropDead(s)
	if err == nil {
		err = p.awaitMemory(ctx, s, c)
	}
	if err != nil {
		p.unlocked(func() { p.release(s) })
		return nil, nil, err
	}
	return s, s.interpreter, nil
}

// awaitMemory returns once s has an interpreter or there is room for one. A subagent makes what room it can, and goes on.
func (p *pool) awaitMemory(ctx context.Context, s *session, c caller) error {
	tell := sync.OnceFunc(func() { c.say("Waiting for memory to run Python") })
	for s.interpreter == nil && !p.makeRoom(s.user) && !c.subagent {
		p.unlocked(tell)
		if err := p.sleep(ctx, time.After(time.Second)); err != nil { // a script may free some
			return err
		}
	}
	return nil
}

// awaitEarlier marks s as running once its earlier scripts have had their turn.
func (p *pool) awaitEarlier(ctx context.Context, s *session, number int) error {
	s.waiting = append(s.waiting, number)
	defer func() {
		i := slices.Index(s.waiting, number)
		s.waiting = slices.Delete(s.waiting, i, i+1)
	}()
	grace := time.Now().Add(orderGrace)
	for {
		var alarm <-chan time.Time
		if left := time.Until(grace); number > s.next && left > 0 {
			alarm = time.After(left)
		} else if !s.running && number == slices.Min(s.waiting) {
			s.running, s.skipped, s.next = true, number > s.next, max(s.next, number)+1
			return nil
		}
		if err := p.sleep(ctx, alarm); err != nil {
			return err
		}
	}
}

// reserve gives s, which the caller has pinned, a slot until the caller's run ends.
func (p *pool) reserve(ctx context.Context, s *session, c caller) (err error) {
	if s.slot == nil {
		var slot func()
		p.unlocked(func() { slot, err = c.wait(ctx, p.slots, "Waiting for a Python interpreter") })
		if err != nil {
			return notRun(err)
		}
		if s.slot == nil {
			s.slot = slot
		} else {
			slot()
		}
	}
	if c.afterRun != nil {
		s.pins++
		p.unlocked(func() {
			c.afterRun(func() {
				p.mu.Lock()
				defer p.mu.Unlock()
				p.unpin(s)
			})
		})
	}
	if p.closed {
		return errClosed
	}
	return nil
}

// keep reports whether the conversation has an interpreter, which then stays until the caller's run ends.
func (p *pool) keep(ctx context.Context, c caller) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.sessions[c.conversation]
	if s == nil || s.interpreter == nil {
		return false
	}
	s.pins++
	defer p.unpin(s)
	return p.reserve(ctx, s, c) == nil && s.interpreter != nil && s.interpreter.alive()
}

func notRun(cause error) error {
	return fmt.Errorf("the script has not run, because no interpreter came free: %w", cause)
}

func (p *pool) unlocked(f func()) {
	p.mu.Unlock()
	defer p.mu.Lock()
	f()
}

// sleep waits for a change in the pool, or for alarm.
func (p *pool) sleep(ctx context.Context, alarm <-chan time.Time) error {
	changed := p.changed
	p.unlocked(func() {
		select {
		case <-changed:
		case <-alarm:
		case <-ctx.Done():
		}
	})
	if p.closed {
		return errClosed
	} else if ctx.Err() != nil {
		return notRun(context.Cause(ctx))
	}
	return nil
}

// makeRoom ends interpreters that no run needs until the pool is within its
// limits, and reports whether user may then start one. Those of the user who has
// the most go first, and of those the longest idle.
//
// So that one user's large data costs the others neither their variables nor a
// wait, nobody frees memory at the cost of a user who has less, and a user's only
// interpreter may pass the limit on memory by half.
func (p *pool) makeRoom(user string) bool {
	var count int
	var memory int64
	var idle []*session
	sizes, places := map[*session]int64{}, map[string]int64{} // a large interpreter takes several places
	for _, s := range p.sessions {
		if s.interpreter != nil {
			sizes[s] = s.interpreter.resident()
			places[s.user] += max(1, sizes[s]/typicalMemory)
			memory += sizes[s]
			if s.slot == nil {
				idle = append(idle, s)
			}
		}
		if s.interpreter != nil || s.slot != nil {
			count++
		}
	}
	allowed := p.memory
	if places[user] == 0 {
		allowed += p.memory / 2
	}
	for (count > p.limit || memory > allowed) && len(idle) > 0 {
		victim := slices.MinFunc(idle, func(a, b *session) int {
			return cmp.Or(cmp.Compare(places[b.user], places[a.user]), a.used.Compare(b.used))
		})
		if count <= p.limit && places[victim.user] < places[user] {
			break // the user's own are all in runs, which will end
		}
		idle = slices.DeleteFunc(idle, func(s *session) bool { return s == victim })
		count--
		places[victim.user] -= max(1, sizes[victim]/typicalMemory)
		memory -= sizes[victim]
		p.evict(victim)
	}
	return memory <= allowed
}

// adopt gives a running session its new interpreter.
func (p *pool) adopt(s *session, in *interpreter) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.interpreter = in
}

// release ends the turn of a script.
func (p *pool) release(s *session) {
	defer p.tasks.Done()
	p.mu.Lock()
	defer p.mu.Unlock()
	s.running = false
	if p.sessions[s.conversation] != s { // it was dropped meanwhile
		p.evict(s)
	}
	p.dropDead(s)
	p.unpin(s)
}

// unpin gives up the slot of a session that nothing needs any more, starts its idle time, and wakes the waiters.
func (p *pool) unpin(s *session) {
	close(p.changed)
	p.changed = make(chan struct{})
	s.pins--
	if s.pins > 0 {
		return
	}
	if s.slot != nil {
		s.slot()
	}
	s.slot, s.used = nil, time.Now()
	switch {
	case p.closed || p.sessions[s.conversation] != s:
		p.forget(s)
	case s.expiry != nil:
		s.expiry.Reset(p.idle)
	default:
		s.expiry = time.AfterFunc(p.idle, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if s.pins == 0 && time.Since(s.used) >= p.idle {
				p.forget(s)
			}
		})
	}
}

func (p *pool) dropDead(s *session) {
	if s.interpreter != nil && !s.interpreter.alive() {
		p.evict(s)
	}
}

// evict closes the session's interpreter in the background: a large process is slow to die.
func (p *pool) evict(s *session) {
	in := s.interpreter
	if in == nil {
		return
	}
	s.interpreter = nil
	p.tasks.Go(func() {
		err := in.close()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.errs = errors.Join(p.errs, err)
	})
}

// forget removes a session. A script that is running loses its interpreter, which release then closes.
func (p *pool) forget(s *session) {
	if p.sessions[s.conversation] == s {
		delete(p.sessions, s.conversation)
	}
	if s.expiry != nil {
		s.expiry.Stop()
	}
	if !s.running {
		p.evict(s)
	} else if s.interpreter != nil && !p.closed { // at Close the script stops it, and says why
		s.interpreter.kill()
	}
}

// drop forgets a conversation, and waits until the folder of its idle interpreter is gone.
func (p *pool) drop(conversation string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.sessions[conversation]
	if s == nil {
		return
	}
	in := s.interpreter
	p.forget(s)
	if in != nil && !s.running {
		p.unlocked(func() { _ = in.close() }) // evict keeps the error
	}
}

// close ends the idle interpreters and waits for the others to be released.
func (p *pool) close() error {
	p.mu.Lock()
	p.closed = true
	for _, s := range p.sessions {
		p.forget(s)
	}
	p.mu.Unlock()
	p.tasks.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.errs
}
