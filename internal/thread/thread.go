// Package thread has the server keep a long history, so that each request
// uploads only what is new. The record stays the only source of truth: whenever
// a thread cannot be continued, the whole history is sent.
package thread

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/common"
	"github.com/reckon/reckon/internal/wire"
)

const (
	// worthwhile is the size, in bytes, from which a request begins a thread.
	worthwhile = 32 << 10
	// life is how long the server keeps a thread after its last request.
	life = 5 * time.Minute
	// mostLost is how many threads in a row a conversation may lose before it does without.
	mostLost = 2
)

// What is known of whether an organisation can have threads.
const (
	unknown = iota
	asking  // one request is finding out, and the others do without meanwhile
	granted
	denied
)

var standings common.Values[wire.Account, atomic.Int32]

type sender struct {
	standing *atomic.Int32
	next     wire.Sender
}

// New returns a sender that puts large requests on threads.
func New(of wire.Account, next wire.Sender) wire.Sender { return &sender{standings.Get(of), next} }

func (s *sender) Send(ctx context.Context, req *wire.Request, l wire.Listener) (*wire.Reply, error) {
	t := req.Outlook.Thread
	if t == nil || t.Lost >= mostLost || !suits(req) {
		return s.next.Send(ctx, req, l)
	}
	if s.standing.CompareAndSwap(unknown, asking) {
		defer s.standing.CompareAndSwap(asking, unknown)
	} else if s.standing.Load() != granted {
		return s.next.Send(ctx, req, l)
	}

	lost := t.Lost
	if t.End != nil && time.Since(t.Used) < life && req.Continues(t.End) {
		reply, err := s.send(ctx, req, t.End, l)
		if !refused(err) {
			t.Lost = 0
			return reply, err
		}
		lost++
	}
	reply, err := s.send(ctx, req, new(wire.Link), l)
	if !refused(err) {
		t.Lost = lost
		if reply.Started {
			s.standing.Store(granted)
		}
		return reply, err
	}
	// Gateways refuse threads in words of their own, so only a request without one shows what was to blame.
	reply, err = s.next.Send(ctx, req, l)
	if reply.Started {
		t.Lost = mostLost
		if !req.History.Summarized() { // which may be all that stood in the way
			s.standing.CompareAndSwap(asking, denied)
		}
	}
	return reply, err
}

// suits reports whether a request stands to gain. A first one may well be the only one.
func suits(req *wire.Request) bool {
	return !req.Outlook.First && !req.Compact && req.Aside == "" && req.Model.IsClaude() && req.Size() >= worthwhile
}

// send makes one attempt that follows a link, and notes where the thread ends after it.
func (s *sender) send(ctx context.Context, req *wire.Request, after *wire.Link, l wire.Listener) (*wire.Reply, error) {
	req.Link = after
	defer func() { req.Link = nil }()
	t, sent := req.Outlook.Thread, time.Now()
	reply, err := s.next.Send(ctx, req, l)
	if reply.Started || refused(err) {
		t.End = nil
	}
	// The server's copy of a reply that was repaired or thinned differs from the record's.
	if err == nil && len(reply.Malformed) == 0 && !reply.CutCall && reply.Dropped == "" && reply.StopReason != claude.StopRefusal {
		t.End, t.Used = req.LinkTo(reply), sent
	}
	return reply, err
}

// refused reports whether the server would not take a request as it was.
func refused(err error) bool {
	e, ok := errors.AsType[*claude.Error](err)
	return ok && e.Status >= http.StatusBadRequest && e.Status < http.StatusInternalServerError &&
		e.Status != http.StatusUnauthorized && e.Status != http.StatusTooManyRequests
}
