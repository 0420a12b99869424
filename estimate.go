package reckon

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/difficulty"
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
}

// Estimate returns the depth, size and worst-case cost of a question, and sends nothing.
func (a *Agent) Estimate(question string, attachments ...Attachment) (*Estimate, error) {
	return a.estimate(context.Background(), question, attachments, false)
}

// Count is [Agent.Estimate] with the API's own count of the input, which is free.
func (a *Agent) Count(ctx context.Context, question string, attachments ...Attachment) (*Estimate, error) {
	return a.estimate(ctx, question, attachments, true)
}

func (a *Agent) estimate(ctx context.Context, question string, attachments []Attachment, count bool) (*Estimate, error) {
	r := a.NewConversation().newRun(ctx)
	defer r.close()
	if count {
		r.model = a.lookUpModel(ctx)
	}
	if err := r.ask(question, attachments, nil); err != nil {
		return nil, err
	}
	for r.steer() { // it appends until nothing is due
	}
	q, req := r.state.question, r.nextRequest().req
	e := &Estimate{Model: r.model.ID, Depth: Depth(q.Depth), Why: q.Why, Counted: count}
	if e.Why == "" {
		e.Why = "as configured"
	}

	bound := r.promptBound(req)
	if count {
		var err error
		if e.InputTokens, err = a.client.CountTokens(ctx, req); err != nil {
			return nil, err
		}
		bound = countBound(e.InputTokens)
	} else {
		e.InputTokens = guessTokens(req.Prefix, q.Text, q.Attachments)
	}
	r.openBudgets()
	tightest := slices.MinFunc(r.budgets, func(a, b *Budget) int { return cmp.Compare(a.left(), b.left()) })
	left := max(tightest.left(), 0)
	req.MaxTokens = r.affordable(tightest, left, bound, leastTokens(req), req.MaxTokens)
	fitBudget(req)
	e.Thinking, e.MaxTokens = req.Thinking, req.MaxTokens
	if worst := r.worst(bound, req.MaxTokens); !worst.Unpriced {
		if e.WorstRequestUSD = new(min(worst.USD, left)); !math.IsInf(left, 1) {
			e.WorstRunUSD = &left
		}
	}
	return e, nil
}

// guessTokens returns the likely size of a first request, where promptSize gives the largest.
func guessTokens(p *claude.Prefix, question string, attachments []claude.Block) int {
	n := difficulty.Tokens([]byte(question)) + difficulty.Tokens(p.System) + blockOverhead/2
	if len(p.Tools) > 0 {
		n += toolsOverhead / 2
	}
	for _, t := range p.Tools {
		n += difficulty.Tokens(t)
	}
	if slices.ContainsFunc(p.Tools, isServerTool) {
		n += serverOverhead / 2
	}
	for _, b := range attachments {
		if b.Type == claude.TypeImage {
			n += imageTokens / 3
		} else {
			n += 3000 * cmp.Or(pdfPages(b), 1+len(b.Raw)/100_000) // as a page usually is
		}
	}
	return n
}
