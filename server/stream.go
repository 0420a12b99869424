package server

import (
	"errors"
	"net/http"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/record"
)

// A format turns what happens in a conversation into server-sent events.
type format interface {
	// entry takes each entry of the record, in order.
	entry(record.Entry)
	// live takes a delta of the reply to the latest request, or another event that is not recorded.
	live(news)
	// queued says that the run waits for its turn, until the next entry.
	queued()
	// take returns what there is to send, and how long to let more gather afterwards.
	take() (out []byte, pause time.Duration, err error)
}

const (
	// poll is how long a stream goes without news before it looks in the journal.
	poll = time.Second
	// keepAlive is how often a silent stream gets a comment, so that proxies keep it open.
	keepAlive = 15 * time.Second
)

// A stream follows a conversation for one client. Entries come from the
// journal, so they are the same on any server. The feed adds the deltas, and
// says when to read on.
type stream struct {
	*call
	format
	stay bool // it goes on after the latest run has ended
	wake chan struct{}

	after   int            // the client has had the entries up to here
	looks   int            // at the journal, so far
	read    int            // entries that were read from the journal
	unsent  []record.Entry // of those
	request int            // the Seq of the request whose deltas the client is to get, or 0
	ended   bool           // no run is going on after the entries that were sent
	unbegun bool           // the latest run has been set going, has done nothing since, and is not known to be queued
	written time.Time
}

// stream sends events until the latest run has ended, the client has left or the server has stopped.
func (s *Server) stream(st *stream) error {
	c, after := st.call, st.after
	st.wake = make(chan struct{}, 1)
	at, leave := s.feeds.follow(c.id, st.wake) // first, so that nothing falls between the journal and the feed
	defer leave()
	if err := st.fetch(); err != nil {
		return err
	}
	if after > st.read {
		return refuse(http.StatusBadRequest, "Last-Event-ID is past the end of the record, which is at %d", st.read)
	}
	if after == st.read && replayed(c.id, st.unsent).Status != reckon.Running {
		c.w.WriteHeader(http.StatusNoContent) // which tells an EventSource to stop
		return nil
	}
	c.w.Header().Set("Content-Type", "text/event-stream")
	c.w.Header().Set("X-Accel-Buffering", "no")
	if err := st.follow(at, s.closed.Done()); err != nil && c.Context().Err() == nil && !errors.Is(err, reckon.ErrNotFound) {
		s.cfg.Log.Warn("a stream of events broke off", "run", c.id, "error", err)
	}
	return nil
}

func (st *stream) follow(at *link, closed <-chan struct{}) error {
	quiet := time.NewTimer(poll)
	defer quiet.Stop()
	for closing := false; ; {
		for next := at.next.Load(); next != nil; at, next = next, next.next.Load() {
			if err := st.relay(at.news); err != nil {
				return err
			}
		}
		st.sendUpTo(st.read)
		out, pause, err := st.take()
		if err != nil || !st.flush(out) || st.ended && !st.stay || closing {
			return err
		}
		time.Sleep(pause)
		quiet.Reset(poll)
		select {
		case <-st.wake:
			continue
		case <-quiet.C:
			st.checkQueued()
		case <-closed:
			closing = true
		case <-st.Context().Done():
			return nil
		}
		if err := st.fetch(); err != nil {
			return err
		}
	}
}

// checkQueued says so, once, if nothing drives the run. That holds for any queue, in this process or in a cluster.
func (st *stream) checkQueued() {
	if !st.unbegun {
		return
	}
	if r, err := st.store.Get(st.Context(), st.id); err == nil && r.Status == reckon.Interrupted {
		st.unbegun = false
		st.queued()
	}
}

// relay passes on a delta, or what the journal has up to a whole event.
func (st *stream) relay(n news) error {
	switch {
	case n.seq > 0 || n.kind == reckon.EventEnd || n.kind == kindChanged:
		if n.seq == 0 || n.seq > st.read {
			if err := st.fetch(); err != nil {
				return err
			}
		}
		st.sendUpTo(n.seq)
	case n.whole != nil, n.request == st.request && n.request > 0:
		st.live(n)
	}
	return nil
}

func (st *stream) fetch() error {
	if err := st.checkLink(); err != nil {
		return err
	}
	entries, err := st.store.Entries(st.Context(), st.id, st.read)
	st.looks++
	st.unsent, st.read = append(st.unsent, entries...), st.read+len(entries)
	return err
}

func (st *stream) sendUpTo(seq int) {
	for ; len(st.unsent) > 0 && st.unsent[0].Seq <= seq; st.unsent = st.unsent[1:] {
		e := st.unsent[0]
		st.unbegun = e.Question != nil || e.Resume != nil || st.unbegun && e.Note != nil
		switch {
		case e.Question != nil, e.Resume != nil, e.End != nil:
			st.ended, st.request = e.End != nil, 0
		case e.Reply != nil:
			st.request = 0
		case e.Request != nil && e.Seq > st.after: // else the client may have some of its deltas, and gets the reply whole
			st.request = e.Seq
		}
		st.entry(e)
	}
	if len(st.unsent) == 0 {
		st.unsent = nil
	}
}

// flush reports whether the client is still there.
func (st *stream) flush(out []byte) bool {
	if len(out) == 0 {
		if time.Since(st.written) < keepAlive {
			return true
		}
		out = []byte(":\n\n")
	}
	_, err := st.Write(out)
	st.written = time.Now()
	return err == nil && http.NewResponseController(st.w).Flush() == nil
}
