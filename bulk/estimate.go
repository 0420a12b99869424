package bulk

import (
	"context"
	"fmt"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

// AssumedOutput is the output tokens of each item, thinking included, that an [Estimate] reckons with.
const AssumedOutput = 300

// sampleSize is the most items whose size an estimate measures.
const sampleSize = 50

// An Estimate says what is left of a job, and what that may cost.
type Estimate struct {
	Model       string `json:"model"`
	Left        int    `json:"left"`         // the items that have no answer yet
	InputTokens int    `json:"input_tokens"` // of their first requests
	// LikelyUSD is their cost if each takes one reply of [AssumedOutput] tokens. It is nil if the price is unknown.
	LikelyUSD *float64 `json:"likely_usd"`
	SpentUSD  float64  `json:"spent_usd"` // so far
	MaxCost   float64  `json:"max_cost"`
}

// Estimate returns what [Map] would have to do for the job. It sends and records nothing.
func (job Job) Estimate(ctx context.Context, agent *reckon.Agent, items []Item) (*Estimate, error) {
	agent = agent.With(reckon.Options{Schema: job.Schema})
	base, err := job.complete(agent, items)
	if err != nil {
		return nil, err
	}
	var begun []record.Entry
	if agent.Journal() != nil {
		if begun, err = readEntries(ctx, agent.Journal(), job.ID); err != nil {
			return nil, fmt.Errorf("job %s: %w", job.ID, err)
		}
	}
	rows, err := loadRows(ctx, agent, &job, items, len(begun) > 0)
	if err != nil {
		return nil, err
	}
	e := &Estimate{Model: base.Model, MaxCost: job.MaxCost}
	var left []*Item
	for i := range rows {
		if e.SpentUSD += rows[i].Spend.USD; rows[i].standing().done == 0 {
			left = append(left, rows[i].Item)
		}
	}
	e.Left = len(left)
	own := max(meanTokens(agent, left)-base.InputTokens, 0)
	if e.InputTokens = e.Left * (base.InputTokens + own); base.Price == nil {
		return e, nil
	}
	u := claude.Usage{Input: e.InputTokens, Output: e.Left * AssumedOutput}
	if m, _ := claude.Lookup(base.Model); e.Left > 1 && 0 < m.MinCache && m.MinCache <= base.InputTokens {
		u.Input, u.CacheWrite, u.CacheRead = e.Left*own, base.InputTokens, (e.Left-1)*base.InputTokens
	}
	if e.LikelyUSD = new(base.Price.Cost(u)); job.Batch {
		*e.LikelyUSD *= claude.BatchFactor
	}
	return e, nil
}

// meanTokens returns the mean size of the first request, over items that are spread through the list.
func meanTokens(agent *reckon.Agent, items []*Item) int {
	sum, n := 0, 0
	for i := 0; i < len(items); i += max(len(items)/sampleSize, 1) {
		files, _ := items[i].attachments() // an item that cannot be asked says so when it is run
		if e, err := agent.Estimate(items[i].Question, files...); err == nil {
			sum, n = sum+e.InputTokens, n+1
		}
	}
	return sum / max(n, 1)
}
