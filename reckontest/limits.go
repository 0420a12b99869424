package reckontest

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Limits are an organization's rate limits. Each model has its own buckets,
// which begin full and refill steadily by the server's clock. Zero is no limit.
type Limits struct {
	// Requests, Input and Output are a minute's worth. Input counts plain input
	// and cache writes, but not cache reads. Output counts tokens as they are made.
	Requests, Input, Output int
	// Burst is how much a bucket holds, as the time that it takes to fill. The
	// default is a minute. The API may enforce its limits over as little as a second.
	Burst time.Duration
}

type limiter struct {
	mu     sync.Mutex
	limits Limits
	models map[string]*buckets
}

// buckets are one model's, of requests, input tokens and output tokens.
type buckets [3]bucket

// A bucket may be overdrawn, since tokens are known only after they are used.
type bucket struct {
	name      string
	perMinute int
	capacity  float64
	used      float64
	at        time.Time
}

// fill returns how long the bucket takes to gain so much.
func (b *bucket) fill(amount float64) time.Duration {
	return time.Duration(amount / float64(b.perMinute) * float64(time.Minute))
}

// wait returns how long it is until the bucket can give so much. A full bucket
// admits a request that is larger than it.
func (b *bucket) wait(need int) time.Duration {
	if b.perMinute == 0 {
		return 0
	}
	return max(0, b.fill(b.used+min(float64(need), b.capacity)-b.capacity))
}

func (b *bucket) take(n int) {
	if b.perMinute > 0 {
		b.used = max(0, b.used+float64(n))
	}
}

// of returns a model's buckets as they are now. The caller holds the lock.
func (l *limiter) of(model string, now time.Time) *buckets {
	all := l.models[model]
	if all == nil {
		all = &buckets{l.bucket("requests", l.limits.Requests), l.bucket("input-tokens", l.limits.Input), l.bucket("output-tokens", l.limits.Output)}
		l.models[model] = all
	}
	for i := range all {
		if b := &all[i]; now.After(b.at) {
			b.used, b.at = max(0, b.used-now.Sub(b.at).Minutes()*float64(b.perMinute)), now
		}
	}
	return all
}

func (l *limiter) bucket(name string, perMinute int) bucket {
	return bucket{name: name, perMinute: perMinute, capacity: max(1, float64(perMinute)*cmp.Or(l.limits.Burst, time.Minute).Minutes())}
}

// throttle admits a request under the limits, or refuses it with a 429. Its
// input is estimated from the cache as it stands, and corrected by [Server.meter].
func (s *Server) throttle(x *exchange) error {
	l := &s.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.limits == (Limits{}) {
		return nil
	}
	all, estimate := l.of(x.model.ID, s.Now()), x.Prompt-s.cache.peek(x)
	if !s.lacks(RateHeaders) {
		defer all.describe(x.w.Header())
	}
	var tightest *bucket
	var wait time.Duration
	for i, need := range []int{1, estimate, 1} {
		if w := all[i].wait(need); w > wait {
			tightest, wait = &all[i], w
		}
	}
	if tightest != nil {
		x.w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
		return unforeseen(refuse(http.StatusTooManyRequests, "This request would exceed the rate limit for your organization of %d %s per minute.",
			tightest.perMinute, strings.ReplaceAll(tightest.name, "-", " ")))
	}
	all[0].take(1)
	all[1].take(estimate)
	x.metered = &Usage{Input: estimate}
	return nil
}

// meter brings the buckets up to date with what an admitted request has used so far.
func (s *Server) meter(x *exchange) {
	if x.metered == nil {
		return
	}
	s.limiter.mu.Lock()
	defer s.limiter.mu.Unlock()
	all, now := s.limiter.of(x.model.ID, s.Now()), Usage{Input: x.Usage.prompt() - x.Usage.CacheRead, Output: x.Usage.Output}
	all[1].take(now.Input - x.metered.Input)
	all[2].take(now.Output - x.metered.Output)
	*x.metered = now
}

// describe sets the API's rate headers. Those for "tokens" are of the tighter of the two token limits.
func (all *buckets) describe(h http.Header) {
	var tighter *bucket
	for i := range all {
		if b := &all[i]; b.perMinute > 0 {
			b.describe(h, b.name)
			if i > 0 && (tighter == nil || b.capacity-b.used < tighter.capacity-tighter.used) {
				tighter = b
			}
		}
	}
	if tighter != nil {
		tighter.describe(h, "tokens")
	}
}

func (b *bucket) describe(h http.Header, name string) {
	left := max(0, b.capacity-b.used)
	if name != "requests" {
		left = math.Round(left/1000) * 1000
	}
	full := b.at.Add(b.fill(b.used) + time.Second - 1) // the header has whole seconds
	prefix := "Anthropic-Ratelimit-" + name
	h.Set(prefix+"-Limit", strconv.Itoa(b.perMinute))
	h.Set(prefix+"-Remaining", strconv.Itoa(int(left)))
	h.Set(prefix+"-Reset", full.UTC().Format(time.RFC3339))
}
