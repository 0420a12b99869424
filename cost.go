package reckon

import (
	"math"
	"slices"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// fastestOutput, in tokens a second, bounds the hidden thinking of a broken reply.
const fastestOutput = 500

// price returns what one pass of a model costs.
func price(m *claude.Model, u claude.Usage, usOnly bool) record.Spend {
	return priceAt(m.PriceAt(u.Prompt()), u, usOnly)
}

func priceAt(p *claude.Price, u claude.Usage, usOnly bool) record.Spend {
	s := record.Spend{Usage: u, USD: float64(u.WebSearches) * claude.WebSearchPrice}
	if p == nil {
		s.Unpriced = true
		return s
	}
	factor := 1.0
	if usOnly {
		factor = claude.USOnlyFactor
	}
	cost, uncached := p.Cost(u), p.Cost(claude.Usage{Input: u.Prompt(), Output: u.Output})
	s.USD, s.SavedUSD = s.USD+factor*cost, factor*(uncached-cost)
	return s
}

// missed returns a prompt as it is billed when none of it is in the cache.
func (r *run) missed(prompt int) claude.Usage {
	switch {
	case r.cfg.Cache == claude.CacheOff || r.model.MinCache == 0:
		return claude.Usage{Input: prompt}
	case r.cfg.Cache == claude.Cache1h:
		return claude.Usage{CacheWrite: prompt, CacheWrite1h: prompt}
	}
	return claude.Usage{CacheWrite: prompt}
}

// worst returns the most that a request can cost: the cache misses, the reply
// runs to its limit, and every server tool is used as often as it may be.
func (r *run) worst(prompt, maxTokens int) record.Spend {
	u := r.missed(prompt)
	u.Output = maxTokens
	total := price(r.model, u, true)
	for _, use := range r.tools.serverUses {
		if use.advisor != nil {
			u := claude.Usage{Input: prompt + maxTokens + advisorOverhead, Output: use.result}
			if use.caches {
				u.Input, u.CacheWrite, u.CacheWrite1h = 0, u.Input, u.Input
			}
			total = total.Add(price(use.advisor, u, true))
		}
		// The model then reads everything again, with the result, and goes on.
		// The server caches between its passes, from the model's minimum up.
		cached := 0
		if r.cfg.Cache != claude.CacheOff {
			cached = max(prompt-r.model.MinCache, 0)
		}
		u := r.missed(prompt - cached + use.result + maxTokens)
		u.CacheRead = cached
		u.Output, u.WebSearches = maxTokens, use.searches
		total, prompt = total.Add(price(r.model, u, true)), prompt+use.result+maxTokens
	}
	total.SavedUSD, total.Estimated = 0, true
	return total
}

// spend returns what an attempt cost.
func (r *run) spend(req *wire.Request, reply *wire.Reply, h *hold) (s record.Spend) {
	switch {
	case !reply.Final:
		return r.spendOfBroken(req, reply, h)
	case reply.Summed():
		// A long prompt's price goes by each pass, so the sum must not decide it.
		u, first := reply.Usage(), reply.First.Prompt()
		largest := first + u.Output
		for _, b := range reply.Blocks {
			largest += len(b.Raw)
		}
		p := r.model.PriceAt(max(first, min(largest, u.Prompt()-first)))
		s = priceAt(p, u, reply.USOnly)
		s.Estimated = p != r.model.PriceAt(first)
		return s
	}
	for _, pass := range reply.Passes {
		m := r.model
		if pass.Model != "" && pass.Model != m.ID {
			if other, known := claude.Lookup(pass.Model, r.cfg.Models...); known || !pass.Main {
				m = &other
			}
		}
		s = s.Add(price(m, pass.Usage, reply.USOnly))
	}
	return s
}

// spendOfBroken charges an attempt that has no final count: its prompt, as much
// output as it could have made in the time and, once it has called a tool of
// the server, every use of those.
func (r *run) spendOfBroken(req *wire.Request, reply *wire.Reply, h *hold) (s record.Spend) {
	if !reply.Started && r.ctx.Err() == nil {
		return s
	}
	u := reply.Usage()
	if u.Prompt() == 0 {
		u = r.missed(h.prompt)
	}
	took := max(r.cfg.Now().Sub(r.state.size.sending), 0)
	could := min(reply.Received+int(math.Ceil(took.Seconds()*fastestOutput))+4*blockOverhead, req.MaxTokens)
	if slices.ContainsFunc(reply.Blocks, func(b claude.Block) bool { return b.IsServerCall() || b.IsServerResult() }) {
		return r.worst(min(u.Prompt(), h.prompt), could)
	}
	u.Output = max(u.Output, could)
	s = price(r.model, u, reply.USOnly)
	s.Estimated = true
	return s
}
