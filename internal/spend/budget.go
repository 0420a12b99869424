package spend

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/record"
)

// A Budget is a cap that any number of runs can share. Before each request a
// run sets aside the most that it could cost. When others have set aside too
// much it waits, and it stops only when what is truly left buys no useful reply.
type Budget struct {
	limit   float64
	tokens  bool   // the unit is tokens, not dollars
	assumed bool   // the dollars are at the price that is assumed where none is known
	order   uint64 // runs reserve from newer budgets first, so that none waits in a circle

	queue chan struct{} // held by the first in line
	freed chan struct{} // tells the first in line that a reservation was returned

	mu          sync.Mutex
	spent, held float64
	holders     int                // reservations in held
	estimated   bool               // spent is a ceiling
	pledged     map[string]float64 // the parts of spent that are worst cases, by their requests' ids
}

var budgetsMade atomic.Uint64

// NewBudget returns a budget of that many dollars.
func NewBudget(usd float64) *Budget {
	return &Budget{limit: usd, order: budgetsMade.Add(1), queue: make(chan struct{}, 1), freed: make(chan struct{}, 1)}
}

// Spent returns the dollars that finished requests have cost.
func (b *Budget) Spent() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}

// Pledged reports whether the budget counts the worst case of any request, most of which will come back.
func (b *Budget) Pledged() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.pledged) > 0
}

func (b *Budget) left() float64 { return b.limit - b.Spent() }

// reserve sets aside want, or all that is unspent if that is less. It fails
// if that is below least, or if ctx ends first.
func (b *Budget) reserve(ctx context.Context, least, want float64) (float64, bool) {
	select {
	case b.queue <- struct{}{}:
		defer func() { <-b.queue }()
	case <-ctx.Done():
		return 0, false
	}
	for {
		b.mu.Lock()
		left := b.limit - b.spent
		amount := min(want, left)
		if amount < least || math.IsNaN(amount) {
			b.mu.Unlock()
			return 0, false
		}
		if amount <= left-b.held {
			b.held += amount
			b.holders++
			b.mu.Unlock()
			return amount, true
		}
		b.mu.Unlock()
		select {
		case <-b.freed:
		case <-ctx.Done():
			return 0, false
		}
	}
}

// settle returns a reservation, and charges what was spent.
func (b *Budget) settle(reserved float64, s record.Spend) {
	b.mu.Lock()
	b.spent, b.estimated = b.spent+b.amount(s), b.estimated || s.Estimated
	b.held -= reserved
	if b.holders--; b.holders == 0 {
		b.held = 0 // and not what rounding left
	}
	b.mu.Unlock()
	select {
	case b.freed <- struct{}{}:
	default:
	}
}

// amount returns s in the budget's unit.
func (b *Budget) amount(s record.Spend) float64 {
	if b.tokens {
		return float64(tokens(s))
	}
	return s.USD + s.AssumedUSD
}

func (b *Budget) exhausted(need float64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.tokens:
		return fmt.Errorf("the cap of %.0f tokens is reached: %.0f are used, and the next reply could take %.0f", b.limit, b.spent, need)
	case b.assumed:
		return fmt.Errorf("the model's price is unknown, and on the dearest Claude the next reply could take the run past %s: give its price in the table of models, or set a token cap", spell.Dollars(b.limit))
	}
	return fmt.Errorf("the cap of %s is reached: %s is spent, and the next reply could cost %s", spell.Dollars(b.limit), spell.Cost(b.spent, b.estimated), spell.Dollars(need))
}
