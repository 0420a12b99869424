package pace

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/wire"
)

const (
	// retreat is what a refusal leaves of the process's share.
	retreat = 0.8
	// leastShare keeps a process from starving beside many others.
	leastShare = 0.05
	// gain is the most that one answer changes the share by, up when the server has room and down when it has none.
	gain = 0.02
	// contention is how long after a refusal other processes are taken to draw on the limits.
	contention = 10 * time.Minute
	// trust is the weight of one response against the pacer's own count.
	trust = 0.5
	// firstOutput is the guess at the tokens of a reply until one has ended.
	firstOutput = 500
)

// limits mirror the server's token buckets. Other processes may draw on those
// too, so this one takes only a share of what is left and of what flows in. The
// share shrinks at a refusal and grows while the server has room, which lets
// processes settle on the limit without knowing of each other.
type limits struct {
	buckets   [measures]bucket
	ceded     float64   // 1 less the share
	retreated time.Time // when the share last shrank; requests sent before that cannot shrink it again
	scale     average   // of input tokens as the server counts them, for each that was estimated
	output    average   // of the tokens of a reply
	blind     blind
}

// An average is the mean of about the latest fifty values.
type average struct{ mean, count float64 }

func (a *average) add(value float64) {
	a.count = min(a.count+1, 50)
	a.mean += (value - a.mean) / a.count
}

// A claim is what one request has taken.
type claim struct {
	sent    time.Time
	paced   bool    // a limit was known by then
	guess   float64 // at its input tokens
	amounts [measures]float64
	taken   [measures]float64 // by it and all before it
}

func (l *limits) share() float64 { return 1 - l.ceded }

func (l *limits) contended() bool { return time.Since(l.retreated) < contention }

func (l *limits) known() bool {
	return slices.ContainsFunc(l.buckets[:], func(b bucket) bool { return b.rate > 0 })
}

// need returns what a request with that guess at its input is likely to take.
func (l *limits) need(guess float64) [measures]float64 {
	return [measures]float64{1, guess * cmp.Or(l.scale.mean, 1), cmp.Or(l.output.mean, firstOutput)}
}

func (l *limits) delay(guess float64, now time.Time) time.Duration {
	wait := l.blind.delay(now)
	for i, need := range l.need(guess) {
		wait = max(wait, l.buckets[i].delay(now, l.share(), need))
	}
	return wait
}

func (l *limits) take(guess float64, now time.Time) claim {
	c := claim{sent: now, guess: guess, amounts: l.need(guess)}
	for i, need := range c.amounts {
		b := &l.buckets[i]
		if b.rate > 0 {
			b.refill(now, l.share(), min(need, b.capacity))
			b.level, c.paced = b.level-need, true
		}
		b.taken += need
		c.taken[i] = b.taken
	}
	l.blind.take(now)
	return c
}

// correct replaces what a request was expected to take by what it took. A later refusal has told the level better.
func (l *limits) correct(c *claim, measure int, amount float64) {
	if b := &l.buckets[measure]; c.sent.After(b.emptied) {
		b.level += c.amounts[measure] - amount
	}
	c.amounts[measure] = amount
}

// began takes the start of a reply, and whether other requests are waiting.
func (l *limits) began(c *claim, reply *wire.Reply, waiting bool) {
	if used := float64(reply.First.Input + reply.First.CacheWrite); reply.First.Prompt() > 0 {
		l.correct(c, input, used)
		if c.guess > 0 {
			l.scale.add(min(max(used/c.guess, 0.1), 3))
		}
	}
	l.blind.succeed(waiting)
	if room := l.observe(c, reply.Header, 0); room > 0 || l.contended() {
		l.ceded = 1 - min(max(l.share()+gain*room*math.Sqrt(l.share()), leastShare), 1)
	}
}

func (l *limits) ended(c *claim, reply *wire.Reply) {
	if used := float64(reply.Usage().Output); reply.Final {
		l.correct(c, output, used)
		if used > 0 {
			l.output.add(used)
		}
	}
}

// failed takes a request that has had no reply, and so has used nothing. RetryAfter is set if a limit refused it.
func (l *limits) failed(c *claim, header http.Header, retryAfter time.Duration, waiting bool) {
	for i := range measures {
		l.buckets[i].taken -= c.amounts[i]
		c.taken[i] -= c.amounts[i]
		l.correct(c, i, 0)
	}
	if retryAfter <= 0 {
		return
	}
	if c.paced && c.sent.After(l.retreated) {
		l.ceded, l.retreated = 1-max(l.share()*retreat, leastShare), time.Now()
	}
	l.observe(c, header, retryAfter)
	if !l.known() {
		l.blind.refuse(c.sent, waiting)
	}
}

// observe takes what a response says of the limits. It returns how much room the
// tightest has, from -1 for none to 1 for plenty.
func (l *limits) observe(c *claim, header http.Header, retryAfter time.Duration) (room float64) {
	room = 1
	for i := range measures {
		if limit, remaining, ok := read(header, i); ok {
			room = min(room, l.align(c, i, limit, remaining, retryAfter))
		}
	}
	return max(room, -1)
}

// align moves one bucket towards what the server has said of it, and returns its room.
func (l *limits) align(c *claim, measure int, limit, remaining float64, retryAfter time.Duration) (room float64) {
	b, now, amount := &l.buckets[measure], time.Now(), c.amounts[measure]
	first := b.rate == 0
	b.refill(now, l.share(), max(b.level, 0))
	b.rate = limit / 60
	b.capacity = min(max(b.capacity, remaining+amount, b.rate), limit)
	headroom := b.headroom(amount, l.contended())

	// The header is from when the request arrived. Since then more has flowed in, and later requests have drawn.
	told := l.share() * (remaining - headroom + b.rate*now.Sub(c.sent).Seconds())
	if c.paced || first {
		told -= b.taken - c.taken[measure]
	}
	admission := [measures]float64{1, l.need(c.guess)[input], 1}[measure] // what the server wants to see before it admits
	switch refused := retryAfter > 0; {
	case refused && remaining < admission+meters[measure].rounding: // only the wait shows how deep the debt is
		b.level, b.emptied = admission-l.share()*b.rate*retryAfter.Seconds(), now
	case first && measure == output: // replies that are under way have yet to draw theirs
		b.level = told - c.taken[measure]
	case first:
		b.level = told
	case measure == output && !l.contended(): // for the same reason, a process that is alone knows better
	case refused && told < b.level:
		b.level = told
	case told < b.level || c.paced && c.sent.After(b.seen): // good news counts only if it is the latest
		b.level += trust * (told - b.level)
	}
	if c.sent.After(b.seen) {
		b.seen = c.sent
	}
	return (remaining + amount - headroom) / min(headroom, b.capacity-headroom)
}
