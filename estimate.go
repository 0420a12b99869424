package reckon

import (
	"cmp"
	"context"
	"math"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/spend"
)

// An Estimate says what a question would take.
type Estimate struct {
	Model       string          `json:"model"`
	Depth       Depth           `json:"depth"`
	Why         string          `json:"why"`
	Thinking    claude.Thinking `json:"thinking"`
	InputTokens int             `json:"input_tokens"` // of the first request
	Counted     bool            `json:"counted"`      // by the API
	MaxTokens   int             `json:"max_tokens"`   // as far as the caps pay for

	// The most that the first request and the whole run can cost; nil if the price is unknown.
	WorstRequestUSD *float64 `json:"worst_request_usd"`
	WorstRunUSD     *float64 `json:"worst_run_usd"`
	// NeedsUSD is what the caps must have left for that request to be sent at all.
	NeedsUSD *float64 `json:"needs_usd"`
	// Price is the model's, for a prompt of this size, or nil.
	Price *claude.Price `json:"-"`
}

// Estimate returns the depth, size and worst-case cost of a question, and sends nothing.
func (a *Agent) Estimate(question string, attachments ...Attachment) (*Estimate, error) {
	return a.estimate(context.Background(), question, attachments, false)
}

// Count is [Agent.Estimate] with the API's own count of the input, which is free.
func (a *Agent) Count(ctx context.Context, question string, attachments ...Attachment) (*Estimate, error) {
	return a.estimate(ctx, question, attachments, true)
}

// Estimate is [Agent.Estimate] for the next request of a run that has been submitted or reopened.
func (c *Conversation) Estimate(ctx context.Context) (*Estimate, error) {
	copied, err := c.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	r := copied.newRun(ctx)
	defer r.close()
	return r.estimate(false)
}

func (a *Agent) estimate(ctx context.Context, question string, attachments []Attachment, count bool) (*Estimate, error) {
	if count {
		a.targets[0].describe(ctx, a.client)
	}
	r := a.NewConversation().newRun(ctx)
	defer r.close()
	if err := cmp.Or(a.checkOptions(), r.ask(question, attachments)); err != nil {
		return nil, err
	}
	return r.estimate(count)
}

func (r *run) estimate(count bool) (*Estimate, error) {
	t := r.transcript
	r.aim()
	r.openCaps()
	r.rules.OnStuck = nil
	for t.Active() && len(t.Calls()) == 0 {
		r.aim()
		due := r.rules.Due()
		if len(due) == 0 {
			break
		}
		r.log.Append(due...)
	}
	req, _ := r.rules.Request()
	q, tariff, bound := t.Question(), r.rules.Tariff, spend.PromptBound(req, t.Size())
	e := &Estimate{Model: req.Model.ID, Depth: Depth(q.Depth), Why: cmp.Or(q.Why, "as configured"), Counted: count, InputTokens: t.LikelyTokens()}
	if count {
		var err error
		if e.InputTokens, err = r.client.CountTokens(r.ctx, req); err != nil {
			return nil, err
		}
		bound = spend.CountBound(e.InputTokens)
	}
	needs := tariff.Least(req, min(bound, spend.CountBound(e.InputTokens)))
	left := r.caps.Fit(tariff, req, bound)
	e.Thinking, e.MaxTokens, e.Price = req.Thinking, req.MaxTokens, req.Model.PriceAt(e.InputTokens)
	if worst := tariff.Worst(bound, req.MaxTokens); !worst.Unpriced {
		e.WorstRequestUSD, e.NeedsUSD = new(min(worst.USD, left)), &needs.USD
		if !math.IsInf(left, 1) {
			e.WorstRunUSD = &left
		}
	}
	return e, nil
}
