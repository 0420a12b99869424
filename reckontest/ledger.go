package reckontest

import (
	"sync"
	"sync/atomic"

	"github.com/reckon/reckon/claude"
)

// Usage counts billed tokens. The prompt is Input, CacheRead and the two cache
// writes, which do not overlap; Thinking is a part of Output.
type Usage struct {
	Input, CacheRead, CacheWrite5m, CacheWrite1h int
	Output, Thinking                             int
}

func (u Usage) prompt() int { return u.Input + u.CacheRead + u.CacheWrite5m + u.CacheWrite1h }

// plus returns u with v added so many times.
func (u Usage) plus(times int, v Usage) Usage {
	return Usage{
		u.Input + times*v.Input, u.CacheRead + times*v.CacheRead,
		u.CacheWrite5m + times*v.CacheWrite5m, u.CacheWrite1h + times*v.CacheWrite1h,
		u.Output + times*v.Output, u.Thinking + times*v.Thinking,
	}
}

func (u Usage) cost(model claude.Model) float64 {
	p := model.PriceAt(u.prompt())
	if p == nil {
		return 0
	}
	return (float64(u.Input)*p.Input + float64(u.CacheRead)*p.CacheRead + float64(u.CacheWrite5m)*p.Write5m +
		float64(u.CacheWrite1h)*p.Write1h + float64(u.Output)*p.Output) / 1e6
}

// A Pass is one run of a model within a request. A reply that uses the server's
// own tools has several.
type Pass struct {
	Type  string // message, advisor_message or compaction
	Model string
	Usage
}

type ledger struct {
	serial atomic.Uint64

	mu       sync.Mutex
	keep     int
	log      []*Request
	billed   Usage
	cost     float64
	uploaded int64
}

// record logs an exchange as it now stands, in place of how it stood before.
func (l *ledger) record(x *exchange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if x.logged == nil {
		x.logged = new(Request)
		if l.keep >= 0 {
			l.log = append(l.log, x.logged)
		}
		if l.keep > 0 && len(l.log) > l.keep {
			l.log[0], l.log = nil, l.log[1:]
		}
	}
	l.billed = l.billed.plus(-1, x.logged.Usage).plus(1, x.Usage)
	l.cost += x.Cost - x.logged.Cost
	l.uploaded += int64(x.Bytes - x.logged.Bytes)
	*x.logged = *x.Request
	x.logged.fields, x.logged.prompt = nil, prompt{} // these are as large as the body
}

// Requests returns the requests so far, to every endpoint and refused or not,
// oldest first. One that is still being answered is shown as it stands.
func (s *Server) Requests() []*Request {
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	all := make([]*Request, len(s.ledger.log))
	for i, r := range s.ledger.log {
		all[i] = new(*r)
	}
	return all
}

// Last returns the latest of [Server.Requests], or an empty one if there is none.
func (s *Server) Last() *Request {
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	if len(s.ledger.log) == 0 {
		return new(Request)
	}
	return new(*s.ledger.log[len(s.ledger.log)-1])
}

// Billed returns the sum of every request's [Request.Usage].
func (s *Server) Billed() Usage {
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	return s.ledger.billed
}

// Uploaded returns the sum of every request's [Request.Bytes].
func (s *Server) Uploaded() int64 {
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	return s.ledger.uploaded
}

// Cost returns the sum of every request's [Request.Cost].
func (s *Server) Cost() float64 {
	s.ledger.mu.Lock()
	defer s.ledger.mu.Unlock()
	return s.ledger.cost
}
