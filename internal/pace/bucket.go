package pace

import (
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

// meters says where a response tells of each measure, and how far off the remaining amount may be.
var meters = [measures]struct {
	limit, remaining string
	rounding         float64
}{
	{"Anthropic-Ratelimit-Requests-Limit", "Anthropic-Ratelimit-Requests-Remaining", 0},
	{"Anthropic-Ratelimit-Input-Tokens-Limit", "Anthropic-Ratelimit-Input-Tokens-Remaining", 500},
	{"Anthropic-Ratelimit-Output-Tokens-Limit", "Anthropic-Ratelimit-Output-Tokens-Remaining", 500},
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
type bucket struct {
	rate     float64   // the server's, a second; 0 while it is unknown
	capacity float64   // the most that the server has been seen to hold
	level    float64   // what this process may take; negative for a debt
	at       time.Time // of that level
	taken    float64   // by all requests so far
	seen     time.Time // when the latest request left whose response has told of the bucket
	emptied  time.Time // when it last refused a request
}

// refill brings the level up to now. It can reach one request's need, however small the share.
func (b *bucket) refill(now time.Time, share, need float64) {
	b.level = min(b.level+share*b.rate*now.Sub(b.at).Seconds(), max(share*b.capacity, need))
	b.at = now
}

// delay returns how long the bucket takes to hold so much.
func (b *bucket) delay(now time.Time, share, need float64) time.Duration {
	if b.rate == 0 {
		return 0
	}
	need = min(need, b.capacity) // the server admits a request that is larger than its bucket once that is full
	b.refill(now, share, need)
	if b.level >= need*(1-1e-9) {
		return 0
	}
	return time.Duration((need-b.level)/(share*b.rate)*float64(time.Second)) + time.Microsecond
}

// headroom returns how much to leave in the server's bucket for requests that
// cross. Beside other processes it must absorb their errors too.
func (b *bucket) headroom(need float64, contended bool) float64 {
	if contended {
		return min(b.capacity*2/3, max(2*b.rate, 10*need))
	}
	return min(b.capacity/8, b.rate/4)
}
