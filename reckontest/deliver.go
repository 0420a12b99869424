package reckontest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/internal/recording/events"
)

// messages serves POST /v1/messages.
func (s *Server) messages(x *exchange) error {
	defer s.threads.leave(x)
	if err := s.accept(x); err != nil {
		return err
	}
	if err := s.throttle(x); err != nil {
		return err
	}
	defer s.meter(x) // a request that failed gives back the input that it was expected to use
	turn, err := s.choose(x)
	if err != nil {
		return err
	} else if turn.expires {
		return errors.New("the script has Expire for a request that is not in a batch")
	}
	for _, h := range turn.header {
		x.w.Header().Set(h[0], h[1])
	}
	s.ledger.record(x)
	d := &delivery{exchange: x, server: s, turn: turn}
	for _, what := range turn.before {
		if !d.happen(what) {
			return nil
		}
	}
	switch {
	case turn.failure.status != 0:
		d.fail(&turn.failure)
	case turn.recorded != nil:
		d.replay(*turn.recorded)
	default:
		if d.reply, err = s.compose(x, turn); err != nil {
			return err
		}
		x.began = true
		d.deliver(d.reply.message(), d.reply.flaws)
	}
	return nil
}

func (s *Server) choose(x *exchange) (turn Turn, err error) {
	random := s.config.random(x.serial)
	spoiled := random.Float64() < s.config.FaultRate
	turn, intercepted := s.script.intercept(x.Request)
	switch {
	case intercepted:
	case x.MaxTokens == 0:
		turn = Reply().Stop("max_tokens") // it only warms the cache
	case x.Compact:
		turn = Script(s.config.Summarize)
	default:
		var ok bool
		if turn, ok = s.script.next(!spoiled); !ok {
			return turn, fmt.Errorf("the script has no turn left for round %d of %.80q%s", x.Round, x.Question, lastResult(x.Results))
		}
	}
	turn, err = turn.resolve(x.Request)
	if spoiled {
		turn = spoil(turn, random, x.Stream)
	}
	return turn, err
}

func lastResult(results []Result) string {
	if len(results) == 0 {
		return ""
	}
	last := results[len(results)-1]
	return fmt.Sprintf(", in which %s gave %.200q", last.Name, last.Text)
}

// A delivery is a turn on its way to the client.
type delivery struct {
	*exchange
	server    *Server
	turn      Turn
	reply     *reply // nil unless the turn is a Reply
	streaming bool   // the headers of a stream are out
}

func (d *delivery) replay(r recorded) {
	switch {
	case r.status != http.StatusOK:
		d.Status = r.status
		d.server.send(d.exchange, "application/json", r.body)
	case strings.HasPrefix(strings.TrimSpace(r.body), "{"):
		d.deliver(r.body, nil)
	default:
		d.begin()
		d.play(events.Split(r.body))
	}
}

func (d *delivery) deliver(message string, flaws map[int]events.Flaw) {
	if d.Stream {
		d.begin()
	}
	stream := events.Of(message, flaws)
	if d.reply != nil && len(d.reply.passes) > 1 { // message_start knows only of the first
		opening := *d.reply
		opening.passes = opening.passes[:1]
		stream[0] = events.Of(opening.message(), nil)[0]
	}
	if d.play(stream) && !d.Stream {
		d.server.send(d.exchange, "application/json", message)
	}
}

func (d *delivery) begin() {
	d.w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	d.w.Header().Set("Cache-Control", "no-cache")
	d.streaming = true
}

// play sends the events, with what the turn has placed between them, and
// reports whether it got to the end. A request that does not stream goes
// through the same pauses and faults.
func (d *delivery) play(stream []events.Event) bool {
	ahead := d.place(stream)
	billed := -1
	for i, event := range stream {
		for len(ahead) > 0 && ahead[0].at == i {
			if !d.happen(ahead[0].what) {
				return false
			}
			ahead = ahead[1:]
		}
		if d.turn.pace > 0 && !d.happen(Sleep(d.turn.pace)) {
			return false
		}
		// The log is ahead of the wire, so that it is right whenever the client looks.
		if last := i == len(stream)-1; d.reply != nil && (last || event.Blocks > billed) {
			billed = event.Blocks
			d.reply.bill(billed, last)
			d.server.meter(d.exchange)
			d.server.ledger.record(d.exchange)
			if last && d.Thread != "" {
				d.server.threads.extend(d.reply)
			}
		}
		d.write(event.Wire)
	}
	return true
}

// place returns all that is to happen during a stream, in order.
func (d *delivery) place(stream []events.Event) []placed {
	last := len(stream) - 1
	var all []placed
	if d.reply != nil {
		// A block runs from its start to the next one's, and the last to message_delta.
		start := func(block int) int {
			if i := slices.IndexFunc(stream, func(e events.Event) bool { return e.Blocks > block }); i >= 0 {
				return i
			}
			return last - 1
		}
		for _, c := range d.reply.cues {
			at := start(c.block)
			if c.midway {
				at = (at + start(c.block+1) + 1) / 2
			}
			all = append(all, placed{at, c.what})
		}
	}
	for _, p := range d.turn.placed {
		if p.at < 0 {
			p.at += len(stream)
		}
		all = append(all, placed{max(0, min(p.at, last)), p.what})
	}
	slices.SortStableFunc(all, func(a, b placed) int { return cmp.Compare(a.at, b.at) })
	return all
}

func (d *delivery) happen(what Part) bool {
	if what.fault != "" {
		d.Fault = what.fault
		d.server.ledger.record(d.exchange)
	}
	d.flush()
	return what.act(d)
}

// write and flush ignore errors: a client that has left is noticed at the next pause.
func (d *delivery) write(wire string) {
	if d.streaming && (wire != events.Ping || !d.server.lacks(PingEvents)) {
		_, _ = io.WriteString(d.w, wire)
	}
}

func (d *delivery) flush() {
	if d.streaming {
		_ = http.NewResponseController(d.w).Flush()
	}
}

func (d *delivery) fail(e *apiError) bool {
	d.Status, d.Fault = e.status, "status "+strconv.Itoa(e.status)
	d.server.send(d.exchange, "application/json", e.body(d.exchange))
	return false
}

// abort has net/http drop the connection. It does not return.
func (d *delivery) abort() bool { panic(http.ErrAbortHandler) }
