package server

import (
	"encoding/json"
	"fmt"
	"math"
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
	return s.stream(&stream{call: c, after: after, format: &eventWriter{replay: reckon.NewReplay(c.id, s.runner.shown), after: after}})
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
	if n.whole != nil {
		w.out = appendEvent(w.out, string(n.whole.Kind), n.whole)
		return
	}
	w.out = append(append(w.out, "event: "...), n.kind...)
	w.out = append(append(w.out, "\ndata: {\"kind\":\""...), n.kind...)
	w.out = strconv.AppendInt(append(w.out, `","round":`...), int64(n.round), 10)
	w.out, _ = jsontext.AppendQuote(append(w.out, `,"text":`...), n.text) // it replaces broken UTF-8
	w.out = append(w.out, "}\n\n"...)
}

// topicWaiting is the topic of the note, which is not recorded, that a run is in the queue.
const topicWaiting = "waiting"

func (w *eventWriter) queued() {
	e := reckon.Event{Kind: reckon.EventNote, Topic: topicWaiting, Text: "the run is waiting for its turn"}
	w.out = appendEvent(w.out, string(e.Kind), e)
}

func (w *eventWriter) take() ([]byte, time.Duration, error) {
	out := w.out
	w.out = out[:0]
	if cap(out) > 4<<10 {
		w.out = nil
	}
	return out, 0, nil
}

func appendEvent(out []byte, name string, data any) []byte {
	text, _ := json.Marshal(data) // it is plain data, or came from JSON
	return fmt.Appendf(out, "event: %s\ndata: %s\n\n", name, text)
}
