package server

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/record"
)

// sent is the data of one server-sent event.
type sent struct {
	reckon.Event
	HTML string `json:"html,omitempty" jsonschema:"the event as the page shows it, if that was asked for"`
}

const (
	// poll is how long a stream goes without news before it looks in the journal.
	poll = time.Second
	// keepAlive is how often a silent stream gets a comment, so that proxies keep it open.
	keepAlive = 15 * time.Second
)

// A stream sends one client a conversation's events. Whole events come from
// the journal, so they are the same on any server. The feed adds the deltas,
// and says when to read on.
type stream struct {
	*call
	replay *reckon.Replay
	render func(reckon.Event) string // nil unless HTML was asked for

	after   int            // the client has the events up to here
	read    int            // entries that were read from the journal
	unsent  []record.Entry // of those
	request int            // the Seq of the request whose deltas the client is to get, or 0
	ended   bool           // no run is going on after the entries that were sent

	out     []byte
	written time.Time
}

func (s *Server) events(c *call) error {
	after, err := number("Last-Event-ID", c.Header.Get("Last-Event-ID"), 0, 0, math.MaxInt32)
	if err != nil {
		return err
	}
	st := &stream{call: c, replay: reckon.NewReplay(c.id, s.runner.shown), after: after}
	at, leave := s.feeds.follow(c.id) // first, so that nothing falls between the journal and the feed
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
	if err := st.follow(at, s.closed.Done()); err != nil && c.Context().Err() == nil {
		s.cfg.Log.Debug("a stream of events broke off", "run", c.id, "error", err)
	}
	return nil
}

// follow sends events until the latest run has ended, the client has left or closed is.
func (st *stream) follow(at *link, closed <-chan struct{}) error {
	quiet := time.NewTimer(poll)
	defer quiet.Stop()
	for closing := false; ; {
		for ; isReady(at); at = at.next {
			if err := st.relay(at); err != nil {
				return err
			}
		}
		st.sendUpTo(st.read)
		if err := st.flush(); err != nil || st.ended || closing {
			return err
		}
		quiet.Reset(poll)
		select {
		case <-at.ready:
			continue
		case <-quiet.C:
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

func isReady(l *link) bool {
	select {
	case <-l.ready:
		return true
	default:
		return false
	}
}

// relay passes on a delta, or what the journal has up to a whole event.
func (st *stream) relay(l *link) error {
	switch e := l.event; {
	case e.Seq > 0 || e.Kind == reckon.EventEnd && e.Parent == "":
		if e.Seq == 0 || e.Seq > st.read {
			if err := st.fetch(); err != nil {
				return err
			}
		}
		st.sendUpTo(e.Seq)
	case e.Parent != "", l.request == st.request && l.request > 0:
		st.send(e)
	}
	if len(st.out) > 64<<10 {
		return st.flush()
	}
	return nil
}

func (st *stream) fetch() error {
	entries, err := st.store.Entries(st.Context(), st.id, st.read)
	st.unsent, st.read = append(st.unsent, entries...), st.read+len(entries)
	return err
}

func (st *stream) sendUpTo(seq int) {
	for ; len(st.unsent) > 0 && st.unsent[0].Seq <= seq; st.unsent = st.unsent[1:] {
		e, ok := st.replay.Add(st.unsent[0])
		if !ok {
			continue
		}
		switch e.Kind {
		case reckon.EventQuestion, reckon.EventResume, reckon.EventEnd:
			st.ended, st.request = e.Kind == reckon.EventEnd, 0
		case reckon.EventReply, reckon.EventDiscard:
			st.request = 0
		case reckon.EventRequest:
			if e.Seq > st.after { // else the client may have some of its deltas, and gets the reply whole
				st.request = e.Seq
			}
		}
		if e.Seq > st.after {
			st.send(e)
		}
	}
	if len(st.unsent) == 0 {
		st.unsent = nil
	}
}

func (st *stream) send(e reckon.Event) {
	data := sent{Event: e}
	if st.render != nil {
		data.HTML = st.render(e)
	}
	text, _ := json.Marshal(data) // it came from the journal's JSON
	if e.Seq > 0 {
		st.out = fmt.Appendf(st.out, "id: %d\n", e.Seq)
	}
	st.out = fmt.Appendf(st.out, "event: %s\ndata: %s\n\n", e.Kind, text)
}

func (st *stream) flush() error {
	if len(st.out) == 0 {
		if time.Since(st.written) < keepAlive {
			return nil
		}
		st.out = append(st.out, ":\n\n"...)
	}
	_, err := st.Write(st.out)
	if st.out, st.written = st.out[:0], time.Now(); cap(st.out) > 4<<10 {
		st.out = nil
	}
	if err != nil {
		return err
	}
	return http.NewResponseController(st.w).Flush()
}
