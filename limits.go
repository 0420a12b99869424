package reckon

import (
	"errors"

	"github.com/reckon/reckon/internal/spend"
)

// A Budget is a dollar cap that any number of runs can share. Before each
// request a run sets aside the most that it could cost, so the cap holds
// before the money is spent. When the others have set aside too much, runs
// wait in line; a run stops only when what is truly left buys no useful reply.
type Budget struct{ shared *spend.Budget }

// NewBudget returns a budget of that many dollars.
func NewBudget(usd float64) *Budget {
	if !(usd >= 0) {
		return &Budget{} // which New and With refuse
	}
	return &Budget{spend.NewBudget(usd)}
}

func (b *Budget) check() error {
	if b != nil && b.shared == nil {
		return errors.New("a Budget must come from NewBudget, with zero or more dollars")
	}
	return nil
}

// Spent returns the dollars that finished requests have cost.
func (b *Budget) Spent() float64 {
	if b.shared == nil {
		return 0
	}
	return b.shared.Spent()
}

// Alerts are thresholds for one run, its subagents' spending included. Zero means none.
type Alerts struct {
	USD            float64
	ThinkingTokens int
	Rounds         int
}

// openCaps collects the caps that the run spends under.
func (r *run) openCaps() {
	r.caps = spend.NewCaps(r.targets[0].model(), r.rules.MaxCost, r.cfg.TokenCap, r.transcript.Spend(), r.sharedCaps()...)
	r.rules.Caps = r.caps
	if r.row != nil && r.row.Batched {
		r.rules.Caps = r.caps[:1] // its own: what batches take of the others mostly comes back
	}
}

// sharedCaps returns the budgets that the run shares with others: with its job, its caller or any run.
func (r *run) sharedCaps() (shared spend.Caps) {
	for _, b := range append([]*Budget{r.cfg.Budget}, r.budgets...) {
		if b != nil {
			shared = append(shared, b.shared)
		}
	}
	if r.row != nil {
		shared = append(shared, r.row.Budget)
	}
	if caller := r.conv.caller.run; caller != nil {
		shared = append(shared, caller.caps...)
	}
	return shared
}
