package spend

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// LeastAnswer is the fewest tokens, beyond any thinking budget, of a useful reply.
const LeastAnswer = 1024

// Caps are the budgets that one run spends under.
type Caps []*Budget

// DefaultTokenCap is the cap of a run whose price is unknown.
const DefaultTokenCap = 2_000_000

// NewCaps returns a run's own caps, of which spent is used, with the budgets that
// it shares. Where the model's price is unknown, the own cap is in tokens. Unless
// those are given, Claude is then also held to usd at the price of its dearest model.
func NewCaps(m *claude.Model, usd float64, tokens int, spent record.Spend, shared ...*Budget) Caps {
	priced, dollars := m.Price != nil, NewBudget(usd)
	var caps Caps
	if dollars.assumed = !priced; priced || m.IsClaude() && tokens == 0 {
		caps = append(caps, dollars)
	}
	if !priced {
		own := NewBudget(float64(cmp.Or(tokens, DefaultTokenCap)))
		own.tokens, caps = true, append(caps, own)
	}
	for _, own := range caps {
		own.spent, own.estimated = own.amount(spent), spent.Estimated
	}
	for _, b := range shared {
		if b != nil && (b.tokens || priced || m.IsClaude()) {
			caps = append(caps, b)
		}
	}
	slices.SortFunc(caps, func(a, b *Budget) int { return cmp.Compare(b.order, a.order) })
	return slices.Compact(caps)
}

// A Hold is the money set aside for one request.
type Hold struct {
	Prompt  int // the bound on the prompt's tokens that it rests on
	caps    Caps
	amounts []float64 // one for each cap
}

// Settle charges s and frees the rest. Later calls do nothing.
func (h *Hold) Settle(s record.Spend) {
	for i, amount := range h.amounts {
		h.caps[i].settle(amount, s)
	}
	h.amounts = nil
}

// Pledge counts the worst case of a request as spent, whatever is left, unless
// that has been done. Merely setting it aside would make other runs wait for its reply.
func (c Caps) Pledge(id string, worst record.Spend) {
	for _, b := range c {
		b.mu.Lock()
		if b.pledged == nil {
			b.pledged = map[string]float64{}
		}
		b.spent += b.amount(worst) - b.pledged[id]
		b.pledged[id] = b.amount(worst)
		b.mu.Unlock()
	}
}

// Charge counts s as spent, whatever is left, in place of any pledge for that request.
func (c Caps) Charge(id string, s record.Spend) {
	for _, b := range c {
		b.mu.Lock()
		b.spent += b.amount(s) - b.pledged[id]
		delete(b.pledged, id)
		b.mu.Unlock()
	}
}

// A Counter asks the API for the size of a request's prompt.
type Counter func(context.Context, *wire.Request) (int, error)

// Reserve sets aside the worst case of req, first lowering its limits to what
// the caps can pay. It returns an error if no useful reply fits.
func (c Caps) Reserve(ctx context.Context, t *Tariff, req *wire.Request, size transcript.Size, count Counter) (*Hold, error) {
	prompt := PromptBound(req, size)
	tooLoose := size.Unsure || slices.ContainsFunc(c, func(b *Budget) bool {
		// Ask for the real figure before the bound costs the reply much room.
		left := b.left()
		if b.amount(t.Worst(prompt, req.MaxTokens)) <= left {
			return false
		}
		least := b.amount(t.Worst(prompt, leastTokens(req)))
		return least-b.amount(t.Worst(size.Counted, leastTokens(req))) > (left-least)/10
	})
	if !tooLoose {
		if h, err := c.hold(ctx, t, req, prompt); err == nil || ctx.Err() != nil {
			return h, err
		} // others spent while it waited
	}
	if n, err := count(ctx, req); err == nil {
		prompt = CountBound(n)
	}
	return c.hold(ctx, t, req, prompt)
}

// Least returns the most that the shortest useful reply to req can cost.
func (t *Tariff) Least(req *wire.Request, prompt int) record.Spend {
	return t.Worst(prompt, leastTokens(req))
}

// Afford reports whether what is left pays for a useful reply to req.
func (c Caps) Afford(t *Tariff, req *wire.Request, prompt int) bool {
	return c.Pay(t.Least(req, prompt))
}

// Pay reports whether every cap has s left.
func (c Caps) Pay(s record.Spend) bool {
	return !slices.ContainsFunc(c, func(b *Budget) bool { return b.amount(s) > b.left() })
}

// Fit lowers the limits of req to what the tightest cap pays for, sets nothing aside, and returns what that cap has left.
func (c Caps) Fit(t *Tariff, req *wire.Request, prompt int) (left float64) {
	tightest := slices.MinFunc(c, func(a, b *Budget) int { return cmp.Compare(a.left(), b.left()) })
	left = max(tightest.left(), 0)
	limitReply(req, affordable(t, tightest, left, prompt, leastTokens(req), req.MaxTokens))
	return left
}

// PromptBound returns the most tokens that req can be billed for as its prompt.
func PromptBound(req *wire.Request, size transcript.Size) int {
	prompt := size.Bound + len(req.Aside) + 2*len(req.Format)
	if req.Model.IsClaude() {
		return min(prompt, req.Model.Context) // a longer one is refused, at no charge
	}
	return prompt
}

// CountBound allows for the API's count being an estimate itself.
func CountBound(n int) int { return n + n/50 + transcript.BlockOverhead }

// leastTokens returns the smallest max_tokens of a useful reply.
func leastTokens(req *wire.Request) int {
	if req.Thinking.Mode == claude.Enabled {
		return min(LeastAnswer+claude.MinBudget, req.MaxTokens)
	}
	return min(LeastAnswer, req.MaxTokens)
}

// hold is Reserve for a prompt of at most that size. It leaves req alone if it fails.
func (c Caps) hold(ctx context.Context, t *Tariff, req *wire.Request, prompt int) (*Hold, error) {
	h, maxTokens := &Hold{caps: c, Prompt: prompt}, req.MaxTokens
	least, most := t.Worst(prompt, leastTokens(req)), t.Worst(prompt, maxTokens)
	for _, b := range c {
		amount, ok := b.reserve(ctx, b.amount(least), b.amount(most))
		if !ok {
			h.Settle(record.Spend{})
			return nil, b.exhausted(b.amount(least))
		}
		if h.amounts = append(h.amounts, amount); amount < b.amount(most) {
			maxTokens = affordable(t, b, amount, prompt, leastTokens(req), maxTokens)
			most = t.Worst(prompt, maxTokens)
		}
	}
	limitReply(req, maxTokens)
	return h, nil
}

// affordable returns the largest max_tokens, from least to most, that an amount of b pays for.
func affordable(t *Tariff, b *Budget, amount float64, prompt, least, most int) int {
	return least + sort.Search(most-least, func(i int) bool { return b.amount(t.Worst(prompt, least+i+1)) > amount })
}

// limitReply sets max_tokens, and lowers the thinking budget until the answer has room.
func limitReply(req *wire.Request, maxTokens int) {
	req.MaxTokens = maxTokens
	if t := &req.Thinking; t.Mode == claude.Enabled {
		t.Budget = max(min(t.Budget, maxTokens-max(LeastAnswer, maxTokens/4)), claude.MinBudget)
	}
}
