package server

import (
	"slices"
	"sync"
	"sync/atomic"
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
	clients []chan struct{}
	touched time.Time
}

// A passage is a row of deltas of one kind.
type passage struct {
	kind  reckon.EventKind
	round int
	text  []byte
}

// A link is a place in a feed. Its news is set before its next is.
type link struct {
	news
	next atomic.Pointer[link]
}

// news is what a client needs of an event. It is kept small, since garbage
// from deltas is what sets the pace of collections, and so their delays.
type news struct {
	kind       reckon.EventKind
	text       string
	seq, round int
	request    int           // that it came after
	whole      *reckon.Event // if it is not recorded and no delta of words, such as progress or a subagent's
}

// kindChanged is the kind of news that only says to look in the journal.
const kindChanged reckon.EventKind = "changed"

// get returns a conversation's feed. The caller holds the lock.
func (fs *feeds) get(id string) *feed {
	f := fs.byID[id]
	if f == nil {
		if fs.byID == nil {
			fs.byID = map[string]*feed{}
		}
		f = &feed{last: new(link)}
		fs.byID[id] = f
	}
	return f
}

func (fs *feeds) publish(id string, e reckon.Event) {
	n := news{kind: e.Kind, seq: e.Seq, round: e.Round}
	switch {
	case e.Seq > 0:
	case e.Parent == "" && (e.Kind == reckon.EventThinking || e.Kind == reckon.EventText):
		n.text = e.Text
	case e.Parent != "" || e.Kind != reckon.EventEnd && e.Kind != kindChanged:
		n = news{whole: new(e)}
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f := fs.get(id)
	f.track(n)
	n.request = f.request
	l := f.last
	l.news, f.last, f.touched = n, new(link), time.Now()
	l.next.Store(f.last)
	for _, wake := range f.clients {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
	fs.dropUnused(id)
}

// track keeps what there is of the reply that is streaming.
func (f *feed) track(n news) {
	switch n.kind {
	case reckon.EventRequest:
		f.request, f.soFar = n.seq, nil
	case reckon.EventReply, reckon.EventDiscard, reckon.EventEnd:
		f.request, f.soFar = 0, nil
	case reckon.EventThinking, reckon.EventText:
		if len(f.soFar) == 0 || f.soFar[len(f.soFar)-1].kind != n.kind {
			f.soFar = append(f.soFar, passage{kind: n.kind, round: n.round})
		}
		p := &f.soFar[len(f.soFar)-1]
		p.text = append(p.text, n.text...)
	}
}

// start returns links that lead a new client through the reply so far, and into the feed.
func (f *feed) start() *link {
	at := f.last
	before := func(n news) {
		l := &link{news: n}
		l.next.Store(at)
		at = l
	}
	if f.request > 0 {
		for _, p := range slices.Backward(f.soFar) {
			before(news{kind: p.kind, text: string(p.text), round: p.round, request: f.request})
		}
		before(news{kind: reckon.EventRequest, seq: f.request})
	}
	return at
}

// follow returns where a new client begins, and what it calls when it leaves.
// Until then, wake is signalled whenever the feed grows.
func (fs *feeds) follow(id string, wake chan struct{}) (*link, func()) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f := fs.get(id)
	f.clients = append(f.clients, wake)
	return f.start(), func() {
		fs.mu.Lock()
		defer fs.mu.Unlock()
		f.clients = slices.DeleteFunc(f.clients, func(c chan struct{}) bool { return c == wake })
		fs.dropUnused(id)
	}
}

// dropUnused forgets a feed that has no client and no reply. One that went
// silent in a reply, as when its worker died, goes too. The caller holds the lock.
func (fs *feeds) dropUnused(id string) {
	if f := fs.byID[id]; len(f.clients) == 0 && (f.request == 0 || time.Since(f.touched) > 10*time.Minute) {
		delete(fs.byID, id)
	}
}

func (fs *feeds) dropIdle() {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for id := range fs.byID {
		fs.dropUnused(id)
	}
}
