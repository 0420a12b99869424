package spend

import (
	"cmp"
	"context"
	"slices"
	"time"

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
	priced := m.Price != nil
	var caps Caps
	if priced || m.IsClaude() && tokens == 0 {
		dollars := NewBudget(usd)
		dollars.assumed = !priced
		caps = append(caps, dollars)
	}
	if !priced {
		own := NewBudget(float64(cmp.Or(tokens, DefaultTokenCap)))
		own.tokens = true
		caps = append(caps, own)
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
	Prompt  int  // the bound on the prompt's tokens that it rests on
	Lowered bool // the request's max_tokens is less than it wanted, and all that a cap can pay for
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
		b.spent -= b.pledged[id]
		delete(b.pledged, id)
		b.charge(s)
		b.mu.Unlock()
	}
}

// A Demand is a request that wants its worst case set aside.
type Demand struct {
	Tariff  *Tariff
	Request *wire.Request
	Size    transcript.Size // of its prompt
	// Count asks the API for the size of the prompt. If it is nil, the bound stands.
	Count func(context.Context, *wire.Request) (int, error)
	// MayShorten lets the request go with a lower max_tokens rather than keep others
	// waiting. The caller asks again for a reply which that cuts off.
	MayShorten bool
	// Waiting, unless it is nil, is told of a long wait for other runs.
	Waiting func(why string, d time.Duration)
}

// Reserve sets aside the worst case of a request, first lowering its limits to
// what the caps can pay. It returns an error if no useful reply fits, or if ctx ends.
func (c Caps) Reserve(ctx context.Context, d Demand) (*Hold, error) {
	prompt := PromptBound(d.Request, d.Size)
	if d.Count == nil || !d.Size.Unsure && !c.tooLoose(&d, prompt) {
		h, err := c.hold(ctx, &d, prompt)
		if err == nil || ctx.Err() != nil || d.Count == nil {
			return h, err
		}
		// Others have spent while it waited, but the true size may still fit.
	}
	if n, err := d.Count(ctx, d.Request); err == nil {
		prompt = CountBound(n)
	}
	return c.hold(ctx, &d, prompt)
}

// tooLoose reports whether paying for the uncounted part of a bound would cost the reply much of its room.
func (c Caps) tooLoose(d *Demand, bound int) bool {
	return slices.ContainsFunc(c, func(b *Budget) bool {
		left := b.left()
		if b.amount(d.Tariff.Worst(bound, d.Request.MaxTokens)) <= left {
			return false
		}
		least := b.amount(d.Tariff.Least(d.Request, bound))
		return least-b.amount(d.Tariff.Least(d.Request, d.Size.Counted)) > (left-least)/10
	})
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
	limitReply(req, t.quote(req, prompt).affordable(tightest, left))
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

func (t *Tariff) quote(req *wire.Request, prompt int) *quote {
	return &quote{tariff: t, prompt: prompt, least: leastTokens(req), most: req.MaxTokens}
}

// hold is Reserve for a prompt of at most that size. It leaves the request alone if it fails.
func (c Caps) hold(ctx context.Context, d *Demand, prompt int) (*Hold, error) {
	h, q := &Hold{caps: c, Prompt: prompt}, d.Tariff.quote(d.Request, prompt)
	defer func() {
		if len(h.amounts) < len(c) { // also if Waiting panics
			h.Settle(record.Spend{})
		}
	}()
	for _, b := range c {
		amount, err := b.reserve(ctx, d, q)
		if err != nil {
			return nil, err
		}
		h.amounts = append(h.amounts, amount)
	}
	h.Lowered = q.lowered
	limitReply(d.Request, q.most)
	return h, nil
}

// limitReply sets max_tokens, and lowers the thinking budget until the answer has room.
func limitReply(req *wire.Request, maxTokens int) {
	req.MaxTokens = maxTokens
	if t := &req.Thinking; t.Mode == claude.Enabled {
		t.Budget = max(min(t.Budget, maxTokens-max(LeastAnswer, maxTokens/4)), claude.MinBudget)
	}
}
