package reckon

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/reckon/reckon/claude"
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
	own.spent = own.amount(spend)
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
	s := record.Spend{Usage: u, USD: float64(u.WebSearches) * claude.WebSearchPrice}
	p := m.PriceAt(u.Prompt())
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
			total = total.Add(price(use.advisor, claude.Usage{Input: prompt + maxTokens, Output: use.result}, true))
		}
		// The model then reads everything again, with the result, and goes on.
		u := r.missed(use.result + maxTokens)
		if u.Input > 0 {
			u.Input += prompt
		} else {
			u.CacheRead = prompt
		}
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
	prompt := size.bound() + len(req.Aside) + 2*len(req.Format)
	if r.model.IsClaude() {
		prompt = min(prompt, r.model.Context) // a longer one is refused, at no charge
	}
	least := leastAnswer
	if req.Thinking.Mode == claude.Enabled {
		least += claude.MinBudget
	}
	least = min(least, req.MaxTokens)

	// The bound is loose, so before it stops a run, ask for the real figure.
	if size.unsure || slices.ContainsFunc(r.budgets, func(b *Budget) bool { return b.amount(r.worst(prompt, least)) > b.limit-b.Spent() }) {
		if n, err := r.client.CountTokens(r.ctx, req); err == nil {
			prompt = n + n/50 + blockOverhead // the count is itself an estimate
		}
	}

	h := &hold{budgets: r.budgets, prompt: prompt}
	for _, b := range r.budgets {
		cost := func(maxTokens int) float64 { return b.amount(r.worst(prompt, maxTokens)) }
		want := cost(req.MaxTokens)
		amount, ok := b.reserve(r.ctx, cost(least), want)
		if !ok {
			h.settle(record.Spend{})
			return nil, b.exhausted(cost(least))
		}
		h.amounts = append(h.amounts, amount)
		if amount < want {
			req.MaxTokens = least + sort.Search(req.MaxTokens-least, func(i int) bool { return cost(least+i+1) > amount })
		}
	}
	fitBudget(req)
	return h, nil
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
	return fmt.Errorf("the cap of %s is reached: %s is spent, and the next reply could cost %s", dollars(b.limit), dollars(b.Spent()), dollars(need))
}

// spend returns what an attempt cost. One that has no final count is charged
// its prompt and as much output as it could have made in the time.
func (r *run) spend(req *claude.Request, reply *claude.Reply, h *hold, took time.Duration) (s record.Spend) {
	passes := reply.Passes
	if !reply.Final {
		if !reply.Started && r.ctx.Err() == nil {
			return s
		}
		u := reply.Usage()
		if u.Prompt() == 0 {
			u = r.missed(h.prompt)
		}
		could := reply.Received + int(math.Ceil(took.Seconds()*fastestOutput)) + 4*blockOverhead
		u.Output = min(max(u.Output, could), req.MaxTokens)
		passes, s.Estimated = []claude.Pass{{Usage: u}}, true
	}
	for _, pass := range passes {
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

// alert notes each threshold that the run has passed since it stood at before.
func (r *run) alert(before record.Spend, rounds int) {
	limits, now := r.cfg.Alerts, r.state.view.spend
	say := func(format string, value any) {
		r.note(record.Note{Topic: record.TopicAlert, Text: fmt.Sprintf(format, value)})
	}
	if before.USD < limits.USD && limits.USD <= now.USD {
		say("this run has cost %s", dollars(now.USD))
	}
	if before.Usage.Thinking < limits.ThinkingTokens && limits.ThinkingTokens <= now.Usage.Thinking {
		say("this run has thought for %d tokens", now.Usage.Thinking)
	}
	if rounds < limits.Rounds && limits.Rounds <= r.state.rounds() {
		say("this run has taken %d rounds", r.state.rounds())
	}
}
