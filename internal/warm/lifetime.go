package warm

import (
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/internal/transcript"
)

// Lifetime returns the cheaper lifetime for what the next request writes, if the
// conversation goes on pausing as it has. The long one costs more for each new
// token, once. The short one costs, in each long pause, renewals of the whole
// prompt or else its rewriting.
func Lifetime(t *transcript.Transcript, tariff *spend.Tariff, maxCost float64, now time.Time) claude.Cache {
	pauses := t.Pauses(now)
	if pauses.Long == 0 {
		return ""
	}
	cached, _ := t.Cached()
	p := spend.Rates(tariff.Model, cached)
	lapse := float64(pauses.Long) * (p.Write5m - p.CacheRead)
	if pauses.Renewed && t.Renewable() {
		lapse = min(lapse, float64(pauses.Length/period(claude.Cache5m))*p.CacheRead)
	}
	fresh := float64(t.Uncached())
	if fresh*(p.Write1h-p.Write5m) >= (float64(cached)+fresh)*lapse/float64(pauses.Requests) {
		return ""
	}
	// The cap sets aside the price of writing the whole prompt, which must not shorten the reply.
	if worst := p.Cost(claude.Usage{CacheWrite: t.Size().Bound, CacheWrite1h: t.Size().Bound}); 2*worst > maxCost-t.Spend().USD {
		return ""
	}
	return claude.Cache1h
}
