package reckon

import (
	"cmp"
	"slices"
	"sort"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// leastAnswer is the fewest tokens, beyond any thinking budget, of a useful reply.
const leastAnswer = 1024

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
func (r *run) reserve(req *wire.Request) (*hold, error) {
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
func (r *run) promptBound(req *wire.Request) int {
	prompt := r.state.size.bound() + len(req.Aside) + 2*len(req.Format)
	if r.model.IsClaude() {
		return min(prompt, r.model.Context) // a longer one is refused, at no charge
	}
	return prompt
}

// countBound allows for the API's count being an estimate itself.
func countBound(n int) int { return n + n/50 + blockOverhead }

// leastTokens returns the smallest max_tokens of a useful reply.
func leastTokens(req *wire.Request) int {
	if req.Thinking.Mode == claude.Enabled {
		return min(leastAnswer+claude.MinBudget, req.MaxTokens)
	}
	return min(leastAnswer, req.MaxTokens)
}

// hold is reserve for a prompt of at most that size. It leaves req alone if it fails.
func (r *run) hold(req *wire.Request, prompt int) (*hold, error) {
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
func fitBudget(req *wire.Request) {
	if t := &req.Thinking; t.Mode == claude.Enabled {
		t.Budget = max(min(t.Budget, req.MaxTokens-max(leastAnswer, req.MaxTokens/4)), claude.MinBudget)
	}
}
