package pace

import (
	"cmp"
	"container/list"
	"net/http"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/wire"
)

const (
	// trust is the weight of one response against the pacer's own count.
	trust = 0.5
	// firstOutput is the guess at the tokens of a reply until one has ended.
	firstOutput = 500
	// ownDebt bounds the wait for output that has been made. Only a refusal can show that it is longer.
	ownDebt = 30 * time.Second
	// A request stops counting as under way after so many times the usual duration, and leastLapse at least.
	lapse, leastLapse = 3, time.Minute
)

// limits mirror the server's token buckets. A request draws on those for requests and input
// as it leaves. Output is made later and the server admits while any is left, so it is
// drawn when the reply ends, and it is the replies under way that hold a request back.
type limits struct {
	buckets  [measures]bucket
	underWay list.List // of when each request left that has neither ended nor lapsed, the oldest first
	scale    average   // of input tokens as the server counts them, for each that was estimated
	output   average   // of the tokens of a reply
	duration average   // of the seconds that a reply takes
	blind    blind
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
	place   *list.Element // among those under way
	paced   bool          // a limit was known by then
	guess   float64       // at its input tokens
	amounts [measures]float64
	taken   [measures]float64 // by it and all before it
}

func (l *limits) known() bool {
	return slices.ContainsFunc(l.buckets[:], func(b bucket) bool { return b.rate > 0 })
}

// need returns what a request with that guess at its input is likely to take as it leaves.
func (l *limits) need(guess float64) [measures]float64 {
	return [measures]float64{requests: 1, input: guess * cmp.Or(l.scale.mean, 1)}
}

// owed returns what the output bucket must hold before one more request leaves. That is what the
// replies under way will draw, less most of what flows in meanwhile; with a small share, less half.
// Some is owed for each in any case, so that requests leave an empty bucket one by one.
func (l *limits) owed() float64 {
	b, reply, underWay := &l.buckets[output], cmp.Or(l.output.mean, firstOutput), float64(l.underWay.Len())
	inflow := max(0.85*b.share(), 0.5) * b.share() * b.rate * l.duration.mean
	return max(underWay*reply-inflow, min((underWay+1)*reply, b.share()*b.capacity)/4)
}

// expire stops counting the requests that are overdue, and returns how long it is until the next is.
// Their runs may have stopped reading. Sent holds when each left, the oldest first.
func expire(sent *list.List, longest time.Duration, now time.Time) time.Duration {
	for sent.Len() > 0 {
		oldest := sent.Front()
		if left := longest - now.Sub(oldest.Value.(time.Time)); left > 0 {
			return left
		}
		sent.Remove(oldest)
	}
	return 0
}

// delay returns how long a request has to wait, unless a reply ends first.
func (l *limits) delay(guess float64, now time.Time) time.Duration {
	// What a request draws once it has lapsed shows in the responses to others.
	longest := max(time.Duration(lapse*l.duration.mean*float64(time.Second)), leastLapse)
	needs, untilLapse := l.need(guess), expire(&l.underWay, longest, now)
	if b := &l.buckets[output]; b.rate > 0 {
		needs[output] = l.owed()
		if needs[output] > b.share()*b.capacity {
			return untilLapse
		}
	}
	wait := l.blind.delay(now)
	for i, need := range needs {
		wait = max(wait, l.buckets[i].delay(now, need))
	}
	return wait
}

func (l *limits) take(guess float64, now time.Time) claim {
	c := claim{sent: now, place: l.underWay.PushBack(now), guess: guess, amounts: l.need(guess)}
	for i, need := range c.amounts {
		b := &l.buckets[i]
		b.draw(now, need)
		c.taken[i], c.paced = b.taken, c.paced || b.rate > 0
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
	l.observe(c, reply.Header, 0)
}

// ended takes the end of a reply that began, whole or not.
func (l *limits) ended(c *claim, reply *wire.Reply) {
	l.underWay.Remove(c.place)
	if l.buckets[output].rate == 0 {
		return
	}
	now, used := time.Now(), float64(reply.Usage().Output)
	if !reply.Final {
		used = cmp.Or(l.output.mean, firstOutput)
	} else if used > 0 {
		l.output.add(used)
		l.duration.add(now.Sub(c.sent).Seconds())
	}
	b := &l.buckets[output]
	if b.seen.After(c.sent) && used > l.output.mean { // a response has since shown the earlier part of a long reply
		used = max(l.output.mean, used*now.Sub(b.seen).Seconds()/now.Sub(c.sent).Seconds())
	}
	b.refill(now, max(b.level, 0))
	deepest := min(b.level, -b.share()*b.rate*ownDebt.Seconds())
	b.draw(now, used)
	b.level = max(b.level, deepest)
}

// failed takes a request that has had no reply, and so has used nothing. RetryAfter is set if a limit refused it.
func (l *limits) failed(c *claim, header http.Header, retryAfter time.Duration, waiting bool) {
	l.underWay.Remove(c.place)
	for i := range measures {
		l.buckets[i].taken -= c.amounts[i]
		c.taken[i] -= c.amounts[i]
		l.correct(c, i, 0)
	}
	if retryAfter <= 0 {
		return
	}
	if !l.observe(c, header, retryAfter) { // by a limit that no header shows, such as that on growth
		for i := range measures {
			l.buckets[i].retreat(c, 0)
		}
	}
	if !l.known() {
		l.blind.refuse(c.sent, waiting)
	}
}

// observe takes what a response says of the limits, and reports whether one of them refused the request.
func (l *limits) observe(c *claim, header http.Header, retryAfter time.Duration) (emptied bool) {
	for i := range measures {
		if limit, remaining, ok := read(header, i); ok {
			emptied = l.align(c, i, limit, remaining, retryAfter) || emptied
		}
	}
	return emptied
}

// align moves one bucket and its share towards what the server has said of it, and reports whether it refused the request.
func (l *limits) align(c *claim, measure int, limit, remaining float64, retryAfter time.Duration) (empty bool) {
	b, now, amount := &l.buckets[measure], time.Now(), c.amounts[measure]
	first, refused := b.rate == 0, retryAfter > 0
	b.refill(now, max(b.level, 0))
	b.rate = limit / 60
	b.capacity = min(max(b.capacity, remaining+amount, b.rate), limit)
	admission := max(l.need(c.guess)[measure], 1) // what the server wants to see before it admits
	empty = refused && remaining < admission+meters[measure].rounding
	if empty {
		b.retreat(c, retryAfter)
	}
	headroom := b.headroom(measure, amount)

	// The header is from when the request arrived. Since then more has flowed in, and more has been drawn.
	told := b.share() * (remaining - headroom + b.rate*now.Sub(c.sent).Seconds())
	if c.paced || first || measure == output {
		told -= b.taken - c.taken[measure]
	}
	switch {
	case empty: // only the wait shows how deep the debt is
		b.level, b.emptied = admission-b.share()*b.rate*retryAfter.Seconds(), now
	case first, refused && told < b.level:
		b.level = told
	case told < b.level || c.paced && c.sent.After(b.seen): // good news counts only if it is the latest
		b.level += trust * (told - b.level)
	}
	if c.sent.After(b.seen) {
		b.seen = c.sent
	}
	if !refused {
		b.adapt(remaining+amount, headroom)
	}
	return empty
}
