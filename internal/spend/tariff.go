// Package spend prices requests, and keeps them under their caps before the money is spent.
package spend

import (
	"math"
	"slices"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

const (
	// fastestOutput, in tokens a second, bounds the hidden thinking of a broken reply.
	fastestOutput = 500
	// advisorOverhead is the advisor's own instructions: up to 1,650 tokens in recorded traffic.
	advisorOverhead = 2500
	// refusedUse is the tokens of the error that answers a use beyond the limit.
	refusedUse = 200
)

// A Tariff says what the requests to one model cost.
type Tariff struct {
	Model      *claude.Model
	Cache      claude.Cache
	Models     []claude.Model // the application's own rows, for passes of other models
	ServerUses []ServerUse
	Batch      bool // the requests go into Message Batches
}

// A ServerUse is one use of a server tool that a request must be able to pay for.
type ServerUse struct {
	Result   int // tokens that it may add to the prompt
	Searches int
	WebUse   int // which use of a web tool it is, from 1; 0 for other tools
	Advisor  *claude.Model
	Caches   bool // the advisor writes a cache of its own
}

// MostWebUses returns how often a request may use the web tool that it may use most.
func MostWebUses(uses []ServerUse) (most int) {
	for _, use := range uses {
		most = max(most, use.WebUse)
	}
	return most
}

// LimitWebUses returns uses with at most limit of each web tool, unless that is 0.
// The model learns of a lowered limit only when a use is refused, and then takes another pass, so that is paid for too.
func LimitWebUses(uses []ServerUse, limit int) []ServerUse {
	if limit == 0 {
		return uses
	}
	uses = slices.DeleteFunc(slices.Clone(uses), func(use ServerUse) bool { return use.WebUse > limit+1 })
	for i, use := range uses {
		if use.WebUse > limit {
			uses[i] = ServerUse{Result: refusedUse}
		}
	}
	return uses
}

// dearest is the highest list price that a Claude model on general sale has had, that of Opus 4.1.
var dearest = &claude.Price{Input: 15, Output: 75, Write5m: 18.75, Write1h: 30, CacheRead: 1.5}

// Rates returns a model's prices, or the usual ratios between them.
func Rates(m *claude.Model, prompt int) *claude.Price {
	if p := m.PriceAt(prompt); p != nil && p.CacheRead > 0 {
		return p
	}
	return &claude.Price{Input: 1, Output: 5, Write5m: 1.25, Write1h: 2, CacheRead: 0.1}
}

// price returns what one pass of a model costs.
func (t *Tariff) price(m *claude.Model, u claude.Usage, usOnly bool) record.Spend {
	return t.priceAt(m, u.Prompt(), u, usOnly)
}

// priceAt is price at the rates for a prompt of that size.
func (t *Tariff) priceAt(m *claude.Model, prompt int, u claude.Usage, usOnly bool) record.Spend {
	p, s := m.PriceAt(prompt), record.Spend{Usage: u, USD: float64(u.WebSearches) * claude.WebSearchPrice}
	if p == nil {
		s.Unpriced = true
		if m.IsClaude() {
			s.AssumedUSD = dearest.Cost(u)
		}
		return s
	}
	factor := 1.0
	if usOnly {
		factor = claude.USOnlyFactor
	}
	if t.Batch {
		factor *= claude.BatchFactor
	}
	cost, uncached := p.Cost(u), p.Cost(claude.Usage{Input: u.Prompt(), Output: u.Output})
	s.USD, s.SavedUSD = s.USD+factor*cost, factor*(uncached-cost)
	return s
}

// Missed returns a prompt as it is billed when none of it is in the cache.
func (t *Tariff) Missed(prompt int) claude.Usage {
	switch {
	case t.Cache == claude.CacheOff || t.Model.MinCache == 0:
		return claude.Usage{Input: prompt}
	case t.Cache == claude.Cache1h:
		return claude.Usage{CacheWrite: prompt, CacheWrite1h: prompt}
	}
	return claude.Usage{CacheWrite: prompt}
}

// Worst returns the most that a request can cost: the cache misses, the reply
// runs to its limit, and every server tool is used as often as it may be.
func (t *Tariff) Worst(prompt, maxTokens int) record.Spend {
	u := t.Missed(prompt)
	u.Output = maxTokens
	total := t.price(t.Model, u, true)
	for _, use := range t.ServerUses {
		if use.Advisor != nil {
			u := claude.Usage{Input: prompt + maxTokens + advisorOverhead, Output: use.Result}
			if use.Caches {
				u.Input, u.CacheWrite, u.CacheWrite1h = 0, u.Input, u.Input
			}
			total = total.Add(t.price(use.Advisor, u, true))
		}
		// The model then reads everything again, with the result, and goes on.
		// The server caches between its passes, from the model's minimum up.
		cached := 0
		if t.Cache != claude.CacheOff {
			cached = max(prompt-t.Model.MinCache, 0)
		}
		u := t.Missed(prompt - cached + use.Result + maxTokens)
		u.CacheRead = cached
		u.Output, u.WebSearches = maxTokens, use.Searches
		total, prompt = total.Add(t.price(t.Model, u, true)), prompt+use.Result+maxTokens
	}
	return ceiling(total, record.Spend{})
}

// ceiling returns the charge for a request that has cost at least known, and at most most.
func ceiling(most, known record.Spend) record.Spend {
	known.Estimated, known.Unpriced = true, most.Unpriced
	known.UnconfirmedUSD, known.UnconfirmedTokens = max(most.USD-known.USD, 0), max(tokens(most)-tokens(known), 0)
	known.USD, known.AssumedUSD = max(most.USD, known.USD), max(most.AssumedUSD, known.AssumedUSD)
	return known
}

// tokens returns all that a cap in tokens counts of s.
func tokens(s record.Spend) int { return s.Usage.Prompt() + s.Usage.Output + s.UnconfirmedTokens }

// PromptUSD returns the most that a prompt of that many tokens costs.
func (t *Tariff) PromptUSD(tokens int) float64 { return t.price(t.Model, t.Missed(tokens), true).USD }

// Of returns what a reply with a final count cost, and the shares of that which other models incurred.
func (t *Tariff) Of(reply *wire.Reply) (s record.Spend, shares map[string]record.Spend) {
	if t.Model.IsClaude() && reply.FreeRefusal() {
		return record.Spend{Unpriced: t.Model.Price == nil}, nil
	}
	if reply.Summed() {
		// A long prompt's price goes by each pass, so the sum must not decide it.
		u, first := reply.Usage(), reply.First.Prompt()
		largest := first + u.Output
		for _, b := range reply.Blocks {
			largest += len(b.Raw)
		}
		s = t.priceAt(t.Model, first, u, reply.USOnly)
		if most := t.priceAt(t.Model, max(first, min(largest, u.Prompt()-first)), u, reply.USOnly); most.USD > s.USD {
			s = ceiling(most, s)
		}
		return s, nil
	}
	for _, pass := range reply.Passes {
		m := t.modelOf(pass)
		cost := t.price(m, pass.Usage, reply.USOnly)
		s = s.Add(cost)
		if m != t.Model {
			if shares == nil {
				shares = map[string]record.Spend{}
			}
			shares[pass.Model] = shares[pass.Model].Add(cost)
		}
	}
	return s, shares
}

// modelOf returns the model that made a pass, which is t.Model under any of its names.
func (t *Tariff) modelOf(pass wire.Pass) *claude.Model {
	if pass.Model == "" || pass.Model == t.Model.ID {
		return t.Model
	}
	own, _ := claude.Lookup(t.Model.ID, t.Models...)
	if other, known := claude.Lookup(pass.Model, t.Models...); known && other.ID != own.ID || !known && !pass.Main {
		return &other
	}
	return t.Model
}

// OfBroken charges an attempt that has no final count: its prompt, as much
// output as it could have made in the time that it took and, once it has
// called a tool of the server, every use of those, or each call if it made more.
func (t *Tariff) OfBroken(req *wire.Request, reply *wire.Reply, promptBound int, took time.Duration) record.Spend {
	u := reply.Usage()
	known := t.price(t.Model, u, reply.USOnly)
	if u.Prompt() == 0 {
		u = t.Missed(promptBound)
	}
	could := min(reply.Received+int(math.Ceil(max(took, 0).Seconds()*fastestOutput))+4*transcript.BlockOverhead, req.MaxTokens)
	if slices.ContainsFunc(reply.Blocks, func(b claude.Block) bool { return b.IsServerCall() || b.IsServerResult() }) {
		return ceiling(t.covering(reply.Blocks).Worst(min(u.Prompt(), promptBound), could), known)
	}
	u.Output = max(u.Output, could)
	return ceiling(t.price(t.Model, u, reply.USOnly), known)
}

// covering returns t with a use for each of the server calls among blocks. Nothing limits how many the model makes.
func (t *Tariff) covering(blocks []claude.Block) *Tariff {
	wider, calls := *t, 0
	for _, b := range blocks {
		if b.IsServerCall() {
			calls++
		}
	}
	if n := len(t.ServerUses); 0 < n && n < calls {
		wider.ServerUses = slices.Concat(t.ServerUses, slices.Repeat(t.ServerUses[n-1:], calls-n))
	}
	return &wider
}
