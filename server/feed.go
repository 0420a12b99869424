package server

import (
	"slices"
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
	last    *link
	request int       // the Seq of the request whose reply is streaming, or 0
	soFar   []passage // of that reply, for a client that comes late
	clients int
	touched time.Time
}

// A passage is a row of deltas of one kind.
type passage struct {
	kind  reckon.EventKind
	round int
	text  []byte
}

// A link is a place in a feed. Its other fields are set before ready is closed.
type link struct {
	ready   chan struct{}
	event   reckon.Event
	request int // that the event came after
	next    *link
}

func newLink() *link { return &link{ready: make(chan struct{})} }

// set fills a link in, and returns the next.
func (l *link) set(e reckon.Event, request int, next *link) *link {
	l.event, l.request, l.next = e, request, next
	close(l.ready)
	return next
}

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
		f = &feed{last: newLink()}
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
	if e.Parent == "" {
		f.track(e)
	}
	f.last, f.touched = f.last.set(e, f.request, newLink()), time.Now()
	if f.request == 0 && f.clients == 0 {
		delete(fs.byID, id)
	}
}

// track keeps what there is of the reply that is streaming.
func (f *feed) track(e reckon.Event) {
	switch e.Kind {
	case reckon.EventRequest:
		f.request, f.soFar = e.Seq, nil
	case reckon.EventReply, reckon.EventDiscard, reckon.EventEnd:
		f.request, f.soFar = 0, nil
	case reckon.EventThinking, reckon.EventText:
		if n := len(f.soFar); n == 0 || f.soFar[n-1].kind != e.Kind {
			f.soFar = append(f.soFar, passage{kind: e.Kind, round: e.Round})
		}
		p := &f.soFar[len(f.soFar)-1]
		p.text = append(p.text, e.Text...)
	}
}

// start returns links that lead a new client through the reply so far, and into the feed.
func (f *feed) start() *link {
	at := f.last
	before := func(e reckon.Event) {
		l := newLink()
		l.set(e, f.request, at)
		at = l
	}
	if f.request > 0 {
		for _, p := range slices.Backward(f.soFar) {
			before(reckon.Event{Kind: p.kind, Round: p.round, Text: string(p.text)})
		}
		before(reckon.Event{Kind: reckon.EventRequest, Seq: f.request})
	}
	return at
}

// follow returns where a new client begins, and what it calls when it leaves.
func (fs *feeds) follow(id string) (*link, func()) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f := fs.get(id)
	f.clients++
	return f.start(), func() {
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
