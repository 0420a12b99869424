package transcript

import (
	"slices"
	"time"

	"github.com/reckon/reckon/claude"
)

// mostPauses is how many long pauses are kept. Then the older half is forgotten, with half of the counts.
const mostPauses = 32

// Pauses are the times between a conversation's latest requests.
type Pauses struct {
	Count  int
	Midrun int     // how many followed a request that was not the first of its run
	Long   []Pause // those that outlasted the cache's short lifetime
	// Renewed says that renewals were to be had in the latest pause that needed them.
	Renewed bool

	afterMidrun bool // Midrun, for the pause that has begun
}

// A Pause is the time from one request to the next.
type Pause struct {
	Length time.Duration
	Midrun bool // the request before it was not the first of its run
}

// Pauses returns how the conversation has paused, up to a request that is sent now.
func (t *Transcript) Pauses(now time.Time) Pauses {
	p := t.pauses
	if t.attempts != (Attempts{}) {
		return p
	}
	midrun := p.afterMidrun
	p.afterMidrun = t.answered
	if t.size.sending.IsZero() {
		return p
	}
	p.Count++
	if midrun {
		p.Midrun++
	}
	length := now.Sub(t.size.sending)
	if length < claude.Cache5m.TTL() {
		return p
	}
	lapsed := now.Sub(t.size.cachedAt) >= t.cachedFor.TTL() && t.Readable(now) == 0
	if lapsed && (t.renewals == 0 || length < claude.Cache1h.TTL()) { // renewals never began, or broke off early
		p.Renewed = false
	}
	if len(p.Long) == mostPauses {
		p.Long, p.Count, p.Midrun = p.Long[mostPauses/2:], p.Count/2, p.Midrun/2
	}
	p.Long = append(slices.Clip(p.Long), Pause{length, midrun})
	return p
}

// LongPauses returns those that have ended, and outlasted the cache's short lifetime.
func (t *Transcript) LongPauses() []Pause { return t.pauses.Long }
