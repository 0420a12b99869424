// Package fair shares a fixed number of slots between users.
//
// A slot that comes free goes to the waiting user who holds the fewest, and
// each user's requests are served in their order. Since a slot is never taken
// back, order alone would let one user fill them all with long work. So a user
// also leaves about an eighth of the slots free, and the last free slot goes
// only to a user who holds none.
//
// The empty name stands for the only user of a program, who may take every slot.
package fair

import (
	"container/list"
	"context"
	"sync"
)

// share is how many slots a user may hold for each one that they leave free.
const share = 7

// A Queue hands out slots. It is safe for concurrent use.
type Queue struct {
	mu       sync.Mutex
	free     int
	accounts map[string]*account // of the users who hold or await a slot
	clock    uint64              // counts arrivals and grants, to order users
}

type account struct {
	user    string
	held    int
	waiters list.List // of chan struct{}, each closed when it is granted a slot
	since   uint64    // the clock when the user last arrived or was served
}

// New returns a queue of so many slots, and at least one.
func New(slots int) *Queue {
	return &Queue{free: max(slots, 1), accounts: map[string]*account{}}
}

// Acquire takes a slot for user, and returns the function that gives it back,
// which may be called more than once. If it has to wait, it first calls onWait,
// unless that is nil. If ctx ends first, it returns the cause and holds nothing.
func (q *Queue) Acquire(ctx context.Context, user string, onWait func()) (release func(), err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	granted := make(chan struct{})
	q.mu.Lock()
	a := q.account(user)
	place := a.waiters.PushBack(granted)
	q.dispatch()
	q.mu.Unlock()

	release = sync.OnceFunc(func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if closed(granted) {
			a.held--
			q.free++
		} else {
			a.waiters.Remove(place)
		}
		if a.held == 0 && a.waiters.Len() == 0 {
			delete(q.accounts, user)
		}
		q.dispatch()
	})
	if closed(granted) {
		return release, nil
	}
	if onWait != nil {
		onWait()
	}
	select {
	case <-granted:
		return release, nil
	case <-ctx.Done():
		release()
		return nil, context.Cause(ctx)
	}
}

// Load returns how many slots user holds, and how many more they are waiting for.
func (q *Queue) Load(user string) (held, waiting int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if a := q.accounts[user]; a != nil {
		return a.held, a.waiters.Len()
	}
	return 0, 0
}

func (q *Queue) account(user string) *account {
	a := q.accounts[user]
	if a == nil {
		q.clock++
		a = &account{user: user, since: q.clock}
		q.accounts[user] = a
	}
	return a
}

// dispatch grants slots until none is free or no waiter may have one.
func (q *Queue) dispatch() {
	for q.free > 0 {
		var next *account
		for _, a := range q.accounts {
			eligible := a.waiters.Len() > 0 && (a.user == "" || a.held <= share*(q.free-1))
			if eligible && (next == nil || a.held < next.held || a.held == next.held && a.since < next.since) {
				next = a
			}
		}
		if next == nil {
			return
		}
		q.free--
		q.clock++
		next.held++
		next.since = q.clock
		close(next.waiters.Remove(next.waiters.Front()).(chan struct{}))
	}
}

func closed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
