// Package pace holds requests back so that the server need not refuse them.
//
// All runs of a process that share an account and a model share a pacer. It
// keeps them under the rate limits, which it learns from the responses, and
// while the server keeps failing it lets one request at a time find out whether that is over.
package pace

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/common"
	"github.com/reckon/reckon/internal/wire"
)

// reportEvery is how often a request that waits says so. A shorter wait goes unmentioned.
const reportEvery = 2 * time.Second

// longestDebt bounds how far one refusal can show a limit to be overdrawn.
const longestDebt = 5 * time.Minute

type pacer struct {
	mu     sync.Mutex
	limits limits
	outage outage
	queue  queue
	timer  *time.Timer // calls dispatch when the first in line is due
}

type key struct {
	wire.Account
	model string
}

var pacers common.Values[key, pacer]

type sender struct {
	*pacer
	retryDelay time.Duration
	next       wire.Sender
}

// New returns a sender that waits for the pacer of an account and a model. It
// sets Held and Transient in its replies. RetryDelay is the first wait between probes.
func New(account wire.Account, model string, retryDelay time.Duration, next wire.Sender) wire.Sender {
	return &sender{pacers.Get(key{account, model}), retryDelay, next}
}

// A ticket is one request's place in line, and then its claim on the limits.
type ticket struct {
	wire.Listener
	pacer *pacer
	look  wire.Outlook

	ready    chan struct{} // closed when it may leave; nil if it never had to wait
	admitted bool
	gone     bool          // it has given up its place
	downFrom time.Duration // the outage's clock when it joined the queue
	held     time.Duration

	claim    claim
	probe    *list.Element // its place among the outage's probes, if it is one
	answered bool
}

func (s *sender) Send(ctx context.Context, req *wire.Request, l wire.Listener) (*wire.Reply, error) {
	t := &ticket{Listener: l, pacer: s.pacer, look: req.Outlook}
	reply, err := new(wire.Reply), context.Canceled
	defer func() { s.settle(t, reply, err) }() // also if the listener panics, in line or later, or the others would wait for it
	if err := s.wait(ctx, t); err != nil {
		return reply, err
	}
	reply, err = s.next.Send(ctx, req, t)
	return reply, err
}

// wait returns when the request may leave.
func (p *pacer) wait(ctx context.Context, t *ticket) error {
	p.mu.Lock()
	now := time.Now()
	if p.queue.empty() {
		p.outage.forgetIfStale(now)
		if p.delay(t, now) == 0 {
			p.admit(t, now)
			p.mu.Unlock()
			return nil
		}
	}
	t.ready, t.downFrom = make(chan struct{}), p.outage.clock(now)
	p.queue.push(t)
	p.dispatch()
	p.mu.Unlock()

	for every := min(reportEvery, cmp.Or(t.look.Patience, reportEvery)); ; {
		select {
		case <-t.ready:
			return nil
		case <-time.After(every):
		case <-ctx.Done():
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		p.mu.Lock()
		now = time.Now()
		why, wait := p.explain(now)
		// A long line reports less often, or its reports would be most of the work.
		every = max(reportEvery, min(wait, time.Minute), time.Duration(p.queue.length)*time.Millisecond)
		switch left := t.look.Patience - (p.outage.clock(now) - t.downFrom); {
		case t.admitted:
		case p.outage.active() && left <= 0: // its last try, which fails with the server's own words
			p.queue.remove(t)
			p.release(t, now)
		case p.outage.active():
			every = min(every, left)
		}
		p.dispatch()
		admitted := t.admitted
		p.mu.Unlock()
		if !admitted {
			t.Waiting(why, wait)
		}
	}
}

// delay returns how long a request has to wait, unless another is answered first.
func (p *pacer) delay(t *ticket, now time.Time) time.Duration {
	if wait := p.outage.delay(now); wait > 0 && t.look.Patience > 0 {
		return wait
	}
	return p.limits.delay(float64(t.look.Fresh), now)
}

func (p *pacer) explain(now time.Time) (why string, wait time.Duration) {
	if p.outage.active() {
		return p.outage.cause, max(p.outage.until.Sub(now), 0)
	}
	return "Rate limit", 0
}

func (p *pacer) admit(t *ticket, now time.Time) {
	t.admitted, t.claim, t.probe = true, p.limits.take(float64(t.look.Fresh), now), p.outage.admit(now)
}

func (p *pacer) release(t *ticket, now time.Time) {
	p.admit(t, now)
	t.held = p.outage.clock(now) - t.downFrom
	close(t.ready)
}

// withdraw ends the probe of a request that got no answer.
func (p *pacer) withdraw(t *ticket) {
	if t.probe != nil {
		p.outage.probes.Remove(t.probe)
	}
}

// dispatch lets go all that may leave. The caller holds the lock.
func (p *pacer) dispatch() {
	if p.timer != nil {
		p.timer.Stop()
		p.timer = nil
	}
	for !p.queue.empty() {
		t, now := p.queue.first(), time.Now()
		if wait := p.delay(t, now); wait > 0 {
			p.timer = time.AfterFunc(wait, func() {
				p.mu.Lock()
				defer p.mu.Unlock()
				p.dispatch()
			})
			return
		}
		p.queue.pop()
		p.release(t, now)
	}
}

// Began tells the pacer that the server is well, and what it says of its limits.
func (t *ticket) Began(reply *wire.Reply) {
	p := t.pacer
	p.mu.Lock()
	t.answered = true
	p.withdraw(t)
	p.outage.succeed(p.queue.length)
	p.limits.began(&t.claim, reply, !p.queue.empty())
	p.dispatch()
	p.mu.Unlock()
	t.Listener.Began(reply)
}

// settle takes the end of an attempt, whether or not it has had its turn.
func (s *sender) settle(t *ticket, reply *wire.Reply, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.dispatch()
	if !t.admitted {
		s.queue.remove(t)
		return
	}
	s.withdraw(t)
	s.outage.reached = s.outage.reached || reply.Header != nil
	e, _ := errors.AsType[*claude.Error](err)
	reply.Held = t.held
	reply.Transient = e != nil && (wire.IsBusy(e) || e.Status == 0 && e.Retryable && !reply.Started && s.outage.reached)
	if t.answered { // so the server takes requests, and the run backs off by itself if this one broke
		s.limits.ended(&t.claim, reply)
		return
	}
	var retryAfter time.Duration
	if e != nil && e.Status == http.StatusTooManyRequests && e.Retryable {
		retryAfter = min(e.RetryAfter, longestDebt)
	}
	s.limits.failed(&t.claim, reply.Header, retryAfter, !s.queue.empty())
	if reply.Transient && t.look.Patience > 0 {
		s.outage.fail(e, t.claim.sent, s.retryDelay, retryAfter > 0 && s.limits.known())
	}
}
