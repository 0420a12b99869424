package bill

import (
	"fmt"
	"time"

	"github.com/reckon/reckon/claude"
	rt "github.com/reckon/reckon/reckontest"
)

// least returns what a job would have cost with hindsight, given the answered
// requests of a runtime that finished it. The system prompt and tools are written
// once. Every other token is paid for once, in the cheapest way that gets it to
// the next request, and is read from the cache after that.
func least(j *job, answered []*rt.Request, inBatches bool) (usd float64) {
	m, _ := claude.Lookup(j.Model)
	runs := map[int][]*rt.Request{}
	for _, r := range answered {
		var run int
		_, _ = fmt.Sscanf(r.Question, "Case %d", &run) // as job.question wrote it
		runs[run] = append(runs[run], r)
	}
	shared := runs[0][0].Prompt - len(runs[0][0].Question)/bytesPerToken
	usd = float64(shared) * (m.Price.Write5m - m.Price.CacheRead)
	for _, requests := range runs {
		cached := shared
		for i, r := range requests {
			p, prompt := m.PriceAt(r.Prompt), float64(r.Prompt)
			fresh := prompt - float64(cached)
			pay := fresh * p.Input
			if i+1 < len(requests) {
				pause := requests[i+1].Time.Sub(r.Time)
				lapse, renewed := pay+prompt*(p.Write5m-p.CacheRead), fresh*p.Write5m+float64(pause/(5*time.Minute))*prompt*p.CacheRead
				pay = min(lapse, renewed, fresh*p.Write1h+float64(pause/time.Hour)*prompt*p.CacheRead)
			}
			read := p.CacheRead
			if inBatches { // where no client can help a miss
				read = batchHitRate*read + (1-batchHitRate)*p.Write5m
			}
			usd, cached = usd+pay+float64(cached)*read+float64(r.Usage.Output)*p.Output, r.Prompt
		}
	}
	if inBatches {
		usd /= 2
	}
	return usd / 1e6
}
