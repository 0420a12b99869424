package reckon

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/record"
)

const (
	// leastAnswer is the fewest tokens, beyond any thinking budget, of a useful reply.
	leastAnswer = 1024
	// fastestOutput, in tokens a second, bounds the hidden thinking of a broken reply.
	fastestOutput = 500
)

// openBudgets collects the caps that the run spends under.
func (r *run) openBudgets() {
	own, spend := NewBudget(r.cfg.MaxCost), r.state.view.spend
	if r.model.Price == nil {
		own.limit, own.tokens = float64(r.cfg.TokenCap), true
	}
	own.spent, r.alerted = own.amount(spend), r.standing()
	r.budgets = []*Budget{own}
	if r.cfg.Budget != nil {
		r.budgets = append(r.budgets, r.cfg.Budget)
	}
	if caller := r.conv.caller; caller != nil {
		r.budgets = append(r.budgets, caller.run.budgets...)
	}
	r.budgets = slices.DeleteFunc(r.budgets, func(b *Budget) bool { return !b.tokens && r.model.Price == nil })
	slices.SortFunc(r.budgets, func(a, b *Budget) int { return cmp.Compare(b.order, a.order) })
	r.budgets = slices.Compact(r.budgets)
}

// amount returns s in the budget's unit.
func (b *Budget) amount(s record.Spend) float64 {
	if b.tokens {
		return float64(s.Usage.Prompt() + s.Usage.Output)
	}
	return s.USD
}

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

// A hold is the money set aside for one request.
type hold struct {
	budgets []*Budget
	amounts []float64
	prompt  int // the bound that it rests on
}

// settle charges s and frees the rest. Later calls do nothing.
func (h *hold) settle(s record.Spend) {
	for i, amount := range h.amounts {
		h.budgets[i].settle(amount, h.budgets[i].amount(s))
	}
	h.amounts = nil
}

// reserve sets aside the worst case of req, first lowering its limits to what
// the caps can pay. It returns an error if no useful reply fits.
func (r *run) reserve(req *claude.Request) (*hold, error) {
	size := &r.state.size
	prompt := r.promptBound(req)
	count := size.unsure || slices.ContainsFunc(r.budgets, func(b *Budget) bool {
		// The bound is loose, so ask for the real figure before it costs the reply much room.
		left := b.left()
		if b.amount(r.worst(prompt, req.MaxTokens)) <= left {
			return false
		}
		least := b.amount(r.worst(prompt, leastTokens(req)))
		return least-b.amount(r.worst(size.known, leastTokens(req))) > (left-least)/10
	})
	if !count {
		if h, err := r.hold(req, prompt); err == nil || r.ctx.Err() != nil {
			return h, err
		} // others spent while it waited
	}
	if n, err := r.client.CountTokens(r.ctx, req); err == nil {
		prompt = countBound(n)
	}
	return r.hold(req, prompt)
}

// promptBound returns the most tokens that req can be billed for as its prompt.
func (r *run) promptBound(req *claude.Request) int {
	prompt := r.state.size.bound() + len(req.Aside) + 2*len(req.Format)
	if r.model.IsClaude() {
		return min(prompt, r.model.Context) // a longer one is refused, at no charge
	}
	return prompt
}

// countBound allows for the API's count being an estimate itself.
func countBound(n int) int { return n + n/50 + blockOverhead }

// leastTokens returns the smallest max_tokens of a useful reply.
func leastTokens(req *claude.Request) int {
	if req.Thinking.Mode == claude.Enabled {
		return min(leastAnswer+claude.MinBudget, req.MaxTokens)
	}
	return min(leastAnswer, req.MaxTokens)
}

// hold is reserve for a prompt of at most that size. It leaves req alone if it fails.
func (r *run) hold(req *claude.Request, prompt int) (*hold, error) {
	h, maxTokens := &hold{budgets: r.budgets, prompt: prompt}, req.MaxTokens
	least, most := r.worst(prompt, leastTokens(req)), r.worst(prompt, maxTokens)
	for _, b := range r.budgets {
		amount, ok := b.reserve(r.ctx, b.amount(least), b.amount(most))
		if !ok {
			h.settle(record.Spend{})
			return nil, b.exhausted(b.amount(least))
		}
		if h.amounts = append(h.amounts, amount); amount < b.amount(most) {
			maxTokens = r.affordable(b, amount, prompt, leastTokens(req), maxTokens)
			most = r.worst(prompt, maxTokens)
		}
	}
	req.MaxTokens = maxTokens
	fitBudget(req)
	return h, nil
}

// affordable returns the largest max_tokens, from least to most, that an amount of b pays for.
func (r *run) affordable(b *Budget, amount float64, prompt, least, most int) int {
	return least + sort.Search(most-least, func(i int) bool { return b.amount(r.worst(prompt, least+i+1)) > amount })
}

// fitBudget lowers the thinking budget until the answer has room.
func fitBudget(req *claude.Request) {
	if t := &req.Thinking; t.Mode == claude.Enabled {
		t.Budget = max(min(t.Budget, req.MaxTokens-max(leastAnswer, req.MaxTokens/4)), claude.MinBudget)
	}
}

func (b *Budget) exhausted(need float64) error {
	if b.tokens {
		return fmt.Errorf("the cap of %.0f tokens is reached: %.0f are used, and the next reply could take %.0f", b.limit, b.Spent(), need)
	}
	return fmt.Errorf("the cap of %s is reached: %s is spent, and the next reply could cost %s", spell.Dollars(b.limit), spell.Dollars(b.Spent()), spell.Dollars(need))
}

// spend returns what an attempt cost.
func (r *run) spend(req *claude.Request, reply *claude.Reply, h *hold) (s record.Spend) {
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
func (r *run) spendOfBroken(req *claude.Request, reply *claude.Reply, h *hold) (s record.Spend) {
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
