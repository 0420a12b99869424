package pace

import (
	"container/list"
	"net/http"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
)

const (
	// streak is how many failures in a row make an outage. Fewer are each run's own to retry.
	streak = 3
	// longestPause bounds the time between probes, whatever the server asks of one request.
	longestPause = time.Minute
)

// An outage follows a server that keeps failing. It lets one probe through at a
// time, and once that is answered, two more for each answer until nobody waits.
// A probe that has had no answer for longestPause makes way for another.
type outage struct {
	reached  bool   // the server has answered this process, so its address is right
	failures int    // in a row
	rounds   int    // of probing that have failed
	cause    string // the message of the last failure

	window   int           // how many requests may be without an answer, or 0 for any number
	probes   list.List     // of when each of those left, the oldest first
	since    time.Time     // the start of the outage, or zero if there is none
	until    time.Time     // when the next probe may leave
	failedAt time.Time     // the last failure that counted
	before   time.Duration // the length of earlier outages
}

// active reports whether an outage is going on.
func (o *outage) active() bool { return !o.since.IsZero() }

// clock returns the length of all outages so far.
func (o *outage) clock(now time.Time) time.Duration {
	if o.active() {
		return o.before + now.Sub(o.since)
	}
	return o.before
}

func (o *outage) delay(now time.Time) time.Duration {
	if untilLapse := expire(&o.probes, longestPause, now); o.window > 0 && o.probes.Len() >= o.window {
		return untilLapse
	}
	return max(o.until.Sub(now), 0)
}

// admit returns the place among the probes of the request that leaves, or nil if it is none.
func (o *outage) admit(now time.Time) *list.Element {
	if o.window == 0 {
		return nil
	}
	return o.probes.PushBack(now)
}

// fail takes a failure of a request that left at sent. One that the rate limits account for only asks for a pause.
func (o *outage) fail(e *claude.Error, sent time.Time, retryDelay time.Duration, accounted bool) {
	now := time.Now()
	if until := now.Add(min(e.RetryAfter, longestPause)); e.Status == http.StatusTooManyRequests && until.After(o.until) {
		o.until = until
	}
	o.failures++
	if accounted && !o.active() {
		o.failures = 0
	}
	if o.failures < streak || o.active() && !sent.After(o.failedAt) {
		return
	}
	if !o.active() {
		o.since, o.rounds = now, 0
	}
	pause := max(wire.Backoff(&claude.Error{}, o.rounds, retryDelay), min(e.RetryAfter, longestPause))
	o.window, o.cause, o.failedAt, o.until = 1, e.Message, now, now.Add(pause)
	o.rounds++
}

func (o *outage) succeed(waiting int) {
	o.failures = 0
	if o.active() {
		o.before, o.since, o.until = o.clock(time.Now()), time.Time{}, time.Time{}
	}
	if o.window > 0 {
		o.window++
		if waiting == 0 {
			o.window = 0
		}
	}
}

// forgetIfStale ends an outage that nobody has looked into for a while.
func (o *outage) forgetIfStale(now time.Time) {
	expire(&o.probes, longestPause, now)
	if o.active() && o.probes.Len() == 0 && now.Sub(o.until) > longestPause {
		o.succeed(0)
	}
}
