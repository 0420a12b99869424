package pace

import (
	"math"
	"net/http"
	"strconv"
	"time"
)

// The measures that the API limits.
const (
	requests = iota
	input
	output
	measures
)

const (
	// kept is the most that a refusal leaves of the process's share.
	kept = 0.8
	// deepDebt is the debt from which a refusal leaves half of that. One long reply can cause it, so no debt leaves less.
	deepDebt = 6 * time.Second
	// leastShare keeps a process from starving beside many others.
	leastShare = 0.05
	// gain is the most that one answer changes the share by, up when the server has room and down when it has none.
	gain = 0.02
	// contention is how long after a refusal other processes are taken to draw on the limit.
	contention = 10 * time.Minute
)

// meters says where a response tells of each measure, how far off the remaining amount
// may be, and the most of a bucket that is kept as headroom beside other processes.
var meters = [measures]struct {
	limit, remaining string
	rounding, spare  float64
}{
	{"Anthropic-Ratelimit-Requests-Limit", "Anthropic-Ratelimit-Requests-Remaining", 0, 2.0 / 3},
	{"Anthropic-Ratelimit-Input-Tokens-Limit", "Anthropic-Ratelimit-Input-Tokens-Remaining", 500, 2.0 / 3},
	{"Anthropic-Ratelimit-Output-Tokens-Limit", "Anthropic-Ratelimit-Output-Tokens-Remaining", 500, 1.0 / 2},
}

// read returns a minute's worth of a measure, and what is left of it.
func read(header http.Header, measure int) (limit, remaining float64, ok bool) {
	if limit, ok = number(header[meters[measure].limit]); !ok || limit == 0 {
		return 0, 0, false
	}
	remaining, ok = number(header[meters[measure].remaining])
	return limit, remaining, ok
}

func number(values []string) (float64, bool) {
	if len(values) == 0 {
		return 0, false
	}
	n, err := strconv.ParseUint(values[0], 10, 53)
	return float64(n), err == nil
}

// A bucket mirrors the part of one of the server's token buckets that this process may use.
// Other processes may draw on that too, so this one takes only a share of what is left and of
// what flows in. The share shrinks at a refusal and grows while the server has room, which
// lets processes settle on the limit without knowing of each other.
type bucket struct {
	rate      float64   // the server's, a second; 0 while it is unknown
	capacity  float64   // the most that the server has been seen to hold
	level     float64   // what this process may take; negative for a debt
	at        time.Time // of that level
	ceded     float64   // 1 less the share
	retreated time.Time // when the share last shrank; requests sent before that cannot shrink it again
	taken     float64   // by all requests so far
	seen      time.Time // when the latest request left whose response has told of the bucket
	emptied   time.Time // when it last refused a request
}

func (b *bucket) share() float64 { return 1 - b.ceded }

func (b *bucket) setShare(share float64) { b.ceded = 1 - min(max(share, leastShare), 1) }

func (b *bucket) contended() bool { return b.at.Sub(b.retreated) < contention }

// refill brings the level up to now. It can reach one request's need, however small the share.
func (b *bucket) refill(now time.Time, need float64) {
	b.level = min(b.level+b.share()*b.rate*now.Sub(b.at).Seconds(), max(b.share()*b.capacity, need))
	b.at = now
}

// draw takes an amount, also into debt.
func (b *bucket) draw(now time.Time, amount float64) {
	if b.rate > 0 {
		b.refill(now, max(b.level, 0))
		b.level -= amount
	}
	b.taken += amount
}

// delay returns how long the bucket takes to hold so much.
func (b *bucket) delay(now time.Time, need float64) time.Duration {
	if b.rate == 0 {
		return 0
	}
	need = min(need, b.capacity) // the server admits a request that is larger than its bucket once that is full
	b.refill(now, need)
	if b.level >= need*(1-1e-9) {
		return 0
	}
	return time.Duration((need-b.level)/(b.share()*b.rate)*float64(time.Second)) + time.Microsecond
}

// headroom returns how much to leave in the server's bucket for requests that
// cross. Beside other processes it must absorb their errors too.
func (b *bucket) headroom(measure int, need float64) float64 {
	if b.contended() {
		return min(b.capacity*meters[measure].spare, max(2*b.rate, 10*need))
	}
	return min(b.capacity/8, max(b.rate/4, 2*meters[measure].rounding))
}

// retreat shrinks the share after a refusal, the more the longer the server asks for. A second is the least that it can ask.
func (b *bucket) retreat(c *claim, retryAfter time.Duration) {
	if c.paced && c.sent.After(b.retreated) {
		b.setShare(b.share() * kept / (1 + float64(min(max(retryAfter-time.Second, 0), deepDebt))/float64(deepDebt)))
		b.retreated = time.Now()
	}
}

// adapt moves the share by the room that the server had above the headroom when it admitted a request.
func (b *bucket) adapt(held, headroom float64) {
	if room := min(max((held-headroom)/min(headroom, b.capacity-headroom), -1), 1); room > 0 || b.contended() {
		b.setShare(b.share() + gain*room*math.Sqrt(b.share()))
	}
}
