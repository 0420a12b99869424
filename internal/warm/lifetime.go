package warm

import (
	"cmp"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/internal/transcript"
)

// Lifetime returns the cheaper lifetime for what the next request writes, if it is followed
// as requests like it have been. The long one costs more for each token written, once. The
// short one costs, in a long pause, renewals of the whole prompt or else its rewriting.
//
// A run's first request is judged apart from its later ones. Where the model
// starts with a call, the user's pauses all follow the later ones.
func Lifetime(t *transcript.Transcript, tariff *spend.Tariff, maxCost float64, now time.Time) claude.Cache {
	pauses := t.Pauses(now)
	if len(pauses.Long) == 0 {
		return ""
	}
	cached, _ := t.Cached()
	p := spend.Rates(tariff.Model, cached)
	alike := pauses.Midrun
	if !t.Answered() {
		alike = pauses.Count - pauses.Midrun
	}
	var saved float64 // for each token, had the long lifetime come before those pauses
	for _, pause := range pauses.Long {
		if pause.Midrun == t.Answered() || alike == 0 {
			saved += pauseCost(p, claude.Cache5m, pause.Length, pauses.Renewed) - pauseCost(p, claude.Cache1h, pause.Length, pauses.Renewed)
		}
	}
	prompt := cached + t.Uncached()
	if float64(prompt-t.Readable(now))*(p.Write1h-p.Write5m) >= float64(prompt)*saved/float64(cmp.Or(alike, pauses.Count)) {
		return ""
	}
	// The cap sets aside the price of writing the whole prompt, which must not shorten the reply.
	if worst := p.Cost(claude.Usage{CacheWrite: t.Size().Bound, CacheWrite1h: t.Size().Bound}); 2*worst > maxCost-t.Spend().USD {
		return ""
	}
	return claude.Cache1h
}

// pauseCost returns what a pause adds to the price of each token that is cached for that lifetime.
func pauseCost(p *claude.Price, life claude.Cache, pause time.Duration, renewed bool) float64 {
	var renewals int
	if renewed {
		renewals = min(int(pause/period(life)), mostRenewals(p, life, AfterPerson))
	}
	cost := float64(renewals) * p.CacheRead
	if pause >= reach(life, renewals) {
		cost += writePrice(p, life) - p.CacheRead
	}
	return cost
}

func writePrice(p *claude.Price, life claude.Cache) float64 {
	if life == claude.Cache1h {
		return p.Write1h
	}
	return p.Write5m
}
