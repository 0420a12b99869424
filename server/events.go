package server

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/record"
)

func (s *Server) events(c *call) error {
	after, err := number("Last-Event-ID", c.Header.Get("Last-Event-ID"), 0, 0, math.MaxInt32)
	if err != nil {
		return err
	}
	return s.stream(c, after, &eventWriter{replay: reckon.NewReplay(c.id, s.runner.shown), after: after})
}

// An eventWriter is the format that has each event as JSON.
type eventWriter struct {
	replay *reckon.Replay
	after  int // the client has the events up to here
	out    []byte
}

func (w *eventWriter) entry(entry record.Entry) {
	if e, ok := w.replay.Add(entry); ok && e.Seq > w.after {
		w.out = fmt.Appendf(w.out, "id: %d\n", e.Seq)
		w.out = appendEvent(w.out, string(e.Kind), e)
	}
}

// live writes a delta as its Event would be encoded, without the garbage.
func (w *eventWriter) live(n news) {
	if n.nested != nil {
		w.out = appendEvent(w.out, string(n.nested.Kind), n.nested)
		return
	}
	w.out = append(append(w.out, "event: "...), n.kind...)
	w.out = append(append(w.out, "\ndata: {\"kind\":\""...), n.kind...)
	w.out = strconv.AppendInt(append(w.out, `","round":`...), int64(n.round), 10)
	w.out, _ = jsontext.AppendQuote(append(w.out, `,"text":`...), n.text) // it mends broken UTF-8
	w.out = append(w.out, "}\n\n"...)
}

func (w *eventWriter) take() ([]byte, time.Duration, error) {
	out := w.out
	if w.out = out[:0]; cap(out) > 4<<10 {
		w.out = nil
	}
	return out, 0, nil
}

func appendEvent(out []byte, name string, data any) []byte {
	text, _ := json.Marshal(data) // it is plain data, or came from JSON
	return fmt.Appendf(out, "event: %s\ndata: %s\n\n", name, text)
}

// A format turns what happens in a conversation into server-sent events.
type format interface {
	// entry takes each entry of the record, in order.
	entry(record.Entry)
	// live takes a delta of the reply to the latest request, or a subagent's event.
	live(news)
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
	wake chan struct{}

	after   int            // the client has had the entries up to here
	read    int            // entries that were read from the journal
	unsent  []record.Entry // of those
	request int            // the Seq of the request whose deltas the client is to get, or 0
	ended   bool           // no run is going on after the entries that were sent
	written time.Time
}

// stream sends events until the latest run has ended, the client has left or the server has stopped.
func (s *Server) stream(c *call, after int, f format) error {
	st := &stream{call: c, format: f, after: after, wake: make(chan struct{}, 1)}
	at, leave := s.feeds.follow(c.id, st.wake) // first, so that nothing falls between the journal and the feed
	defer leave()
	if err := st.fetch(); err != nil {
		return err
	}
	if after > st.read {
		return refuse(http.StatusBadRequest, "Last-Event-ID is past the end of the record, which is at %d", st.read)
	}
	if after == st.read && replayed(c.id, st.unsent, nil).Status != reckon.Running {
		c.w.WriteHeader(http.StatusNoContent) // which tells an EventSource to stop
		return nil
	}
	c.w.Header().Set("Content-Type", "text/event-stream")
	c.w.Header().Set("X-Accel-Buffering", "no")
	if err := st.follow(at, s.closed.Done()); err != nil && c.Context().Err() == nil {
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
		if err != nil || !st.flush(out) || st.ended || closing {
			return err
		}
		time.Sleep(pause)
		quiet.Reset(poll)
		select {
		case <-st.wake:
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

// relay passes on a delta, or what the journal has up to a whole event.
func (st *stream) relay(n news) error {
	switch {
	case n.seq > 0 || n.kind == reckon.EventEnd:
		if n.seq == 0 || n.seq > st.read {
			if err := st.fetch(); err != nil {
				return err
			}
		}
		st.sendUpTo(n.seq)
	case n.nested != nil, n.request == st.request && n.request > 0:
		st.live(n)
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
		e := st.unsent[0]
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
