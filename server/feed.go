package server

import (
	"sync"
	"time"

	"github.com/reckon/reckon"
)

// feeds carry live events from runs to their clients. Each is a linked list
// that the run extends and every client walks at its own pace, so none can
// hold the run up. What all have passed is garbage.
type feeds struct {
	mu   sync.Mutex
	byID map[string]*feed
}

type feed struct {
	start   *link // where a new client begins: at the request whose reply is streaming
	last    *link
	request int // the Seq of that request, or 0
	clients int
	touched time.Time
}

// A link is a place in a feed. Its other fields are set before ready is closed.
type link struct {
	ready   chan struct{}
	event   reckon.Event
	request int // that the event came after
	next    *link
}

func newLink() *link { return &link{ready: make(chan struct{})} }

func (l *link) isReady() bool {
	select {
	case <-l.ready:
		return true
	default:
		return false
	}
}

// get returns a conversation's feed. The caller holds the lock.
func (fs *feeds) get(id string) *feed {
	f := fs.byID[id]
	if f == nil {
		if fs.byID == nil {
			fs.byID = map[string]*feed{}
		}
		first := newLink()
		f = &feed{start: first, last: first}
		fs.byID[id] = f
	}
	return f
}

func (fs *feeds) publish(id string, e reckon.Event) {
	if e.Seq > 0 {
		e = reckon.Event{Kind: e.Kind, Seq: e.Seq}
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f := fs.get(id)
	l := f.last
	f.last, f.touched = newLink(), time.Now()
	switch {
	case e.Parent != "":
	case e.Kind == reckon.EventRequest:
		f.start, f.request = l, e.Seq
	case e.Kind == reckon.EventReply, e.Kind == reckon.EventDiscard, e.Kind == reckon.EventEnd:
		f.request = 0
	}
	if f.request == 0 {
		f.start = f.last
	}
	l.event, l.request, l.next = e, f.request, f.last
	close(l.ready)
	if f.request == 0 && f.clients == 0 {
		delete(fs.byID, id)
	}
}

// follow returns where a new client begins, and what it calls when it leaves.
func (fs *feeds) follow(id string) (*link, func()) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f := fs.get(id)
	f.clients++
	return f.start, func() {
		fs.mu.Lock()
		defer fs.mu.Unlock()
		if f.clients--; f.clients == 0 && f.request == 0 {
			delete(fs.byID, id)
		}
	}
}

// dropIdle forgets the feeds of runs that went silent in a reply, as when their worker died.
func (fs *feeds) dropIdle() {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for id, f := range fs.byID {
		if f.clients == 0 && time.Since(f.touched) > 10*time.Minute {
			delete(fs.byID, id)
		}
	}
}
