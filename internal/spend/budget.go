package spend

import (
	"container/list"
	"context"
	"fmt"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/record"
)

// reportAfter is how long a request waits for a budget before it says so.
const reportAfter = 2 * time.Second

// A Budget is a cap that any number of runs can share. Before each request a
// run sets aside the most that it could cost. When others have set aside too
// much it waits, and it stops only when what is truly left buys no useful reply.
type Budget struct {
	limit   float64
	tokens  bool   // the unit is tokens, not dollars
	assumed bool   // the dollars are at the price that is assumed where none is known
	order   uint64 // runs reserve from newer budgets first, so that none waits in a circle

	mu          sync.Mutex
	spent, held float64
	holders     int                // reservations in held
	estimated   bool               // spent is a ceiling
	pledged     map[string]float64 // the parts of spent that are worst cases, by their requests' ids
	line        list.List          // of the requests that want to reserve, each as the channel that wakes it
	longest     int                // the output tokens of the longest reply so far
}

var budgetsMade atomic.Uint64

// NewBudget returns a budget of that many dollars.
func NewBudget(usd float64) *Budget { return &Budget{limit: usd, order: budgetsMade.Add(1)} }

// Spent returns the dollars that finished requests have cost, with the worst case of those in batches.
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

// ShortLimit returns a max_tokens that is likely to be enough: four times the
// longest reply that the budget has paid for, or 0 before any.
func (b *Budget) ShortLimit() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.shortLimit()
}

func (b *Budget) shortLimit() int {
	if b.longest == 0 {
		return 0
	}
	return max(4*b.longest, LeastAnswer)
}

func (b *Budget) left() float64 { return b.limit - b.Spent() }

// A quote is the worst case of one request, for each max_tokens that it could have.
type quote struct {
	tariff      *Tariff
	prompt      int
	least, most int  // the range of max_tokens
	lowered     bool // most is all that some budget can pay for
}

func (q *quote) cost(b *Budget, maxTokens int) float64 {
	return b.amount(q.tariff.Worst(q.prompt, maxTokens))
}

// affordable returns the largest max_tokens in the range that an amount of b pays for, or else the least.
func (q *quote) affordable(b *Budget, amount float64) int {
	if q.cost(b, q.most) <= amount {
		return q.most
	}
	return q.least + sort.Search(q.most-q.least, func(i int) bool { return q.cost(b, q.least+i+1) > amount })
}

// reserve waits its turn, sets aside the worst case of a request and returns that
// amount. It lowers q.most to what it has reserved for.
func (b *Budget) reserve(ctx context.Context, d *Demand, q *quote) (float64, error) {
	wake := make(chan struct{}, 1)
	b.mu.Lock()
	place := b.line.PushBack(wake)
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.line.Remove(place)
		b.wakeFirst()
	}()

	var slow <-chan time.Time
	for {
		if amount, ok, err := b.tryReserve(place, q, d.MayShorten); ok || err != nil {
			return amount, err
		}
		if slow == nil && d.Waiting != nil {
			slow = time.After(reportAfter)
		}
		select {
		case <-wake:
		case <-slow:
			d.Waiting("Other runs are using the budget", 0)
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// tryReserve is reserve without the wait. If the request has to wait, ok is false.
func (b *Budget) tryReserve(place *list.Element, q *quote, mayShorten bool) (amount float64, ok bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if place != b.line.Front() {
		return 0, false, nil
	}
	left := b.limit - b.spent
	if need := q.cost(b, q.least); !(need <= left) { // also if it is NaN
		return 0, false, b.exhausted(need)
	}
	free, payable := left-b.held, q.affordable(b, left)
	maxTokens := payable
	// Few replies come near their limit. So a request makes do with its share of what is free, if that is likely to be enough.
	if short := b.shortLimit(); mayShorten && short > 0 {
		maxTokens = min(payable, max(short, q.affordable(b, free/float64(b.line.Len()))))
	}
	amount = q.cost(b, maxTokens)
	if amount > free {
		return 0, false, nil
	}
	if maxTokens < q.most {
		q.most, q.lowered = maxTokens, maxTokens == payable
	}
	b.held += amount
	b.holders++
	return amount, true, nil
}

// settle returns a reservation, and charges what was spent.
func (b *Budget) settle(reserved float64, s record.Spend) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.charge(s)
	b.held -= reserved
	b.holders--
	if b.holders == 0 {
		b.held = 0 // and not what rounding left
	}
	b.wakeFirst()
}

// charge adds the cost of one reply. The caller holds the lock.
func (b *Budget) charge(s record.Spend) {
	b.spent += b.amount(s)
	b.estimated = b.estimated || s.Estimated
	if !s.Estimated {
		b.longest = max(b.longest, s.Usage.Output)
	}
}

// wakeFirst has the first in line look again. The caller holds the lock.
func (b *Budget) wakeFirst() {
	if first := b.line.Front(); first != nil {
		select {
		case first.Value.(chan struct{}) <- struct{}{}:
		default:
		}
	}
}

// amount returns s in the budget's unit.
func (b *Budget) amount(s record.Spend) float64 {
	if b.tokens {
		return float64(tokens(s))
	}
	return s.USD + s.AssumedUSD
}

// exhausted returns the error for a request that needs more than is left. The caller holds the lock.
func (b *Budget) exhausted(need float64) error {
	switch {
	case b.tokens:
		return fmt.Errorf("the cap of %.0f tokens is reached: %.0f are used, and the next reply could take %.0f", b.limit, b.spent, need)
	case b.assumed:
		return fmt.Errorf("the model's price is unknown, and on the dearest Claude the next reply could take the run past %s: give its price in the table of models, or set a token cap", spell.Dollars(b.limit))
	}
	return fmt.Errorf("the cap of %s is reached: %s is spent, and the next reply could cost %s", spell.Dollars(b.limit), spell.Cost(b.spent, b.estimated), spell.Dollars(need))
}
