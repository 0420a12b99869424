package bulk

import (
	"context"
	"fmt"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
)

// AssumedOutput is the output tokens of each item, thinking included, that an [Estimate] reckons with.
const AssumedOutput = 300

// sampleSize is the most items whose size an estimate measures.
const sampleSize = 50

// An Estimate says what is left of a job, and what that may cost.
type Estimate struct {
	Model       string `json:"model"`        // of the job's agent
	Left        int    `json:"left"`         // the items that have no answer yet
	InputTokens int    `json:"input_tokens"` // of their first requests
	// LikelyUSD is their cost if each takes one reply of [AssumedOutput] tokens. It is nil if a price is unknown.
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
	begun, err := agent.Conversation(job.ID).ReadEntries(ctx)
	if err != nil {
		return nil, fmt.Errorf("job %s: %w", job.ID, err)
	}
	rows, err := loadRows(ctx, agent, &job, items, len(begun) > 0)
	if err != nil {
		return nil, err
	}
	return job.estimate(agent, base.Model, rows)
}

func (job *Job) estimate(agent *reckon.Agent, model string, rows []row) (*Estimate, error) {
	e := &Estimate{Model: model, MaxCost: job.MaxCost, LikelyUSD: new(0.0)}
	left := map[*reckon.Agent][]*Item{nil: nil} // by Item.Agent
	for i := range rows {
		row := &rows[i]
		e.SpentUSD += row.Spend.USD
		if row.standing().done == 0 {
			left[row.Agent] = append(left[row.Agent], row.Item)
		}
	}
	for own, items := range left {
		if err := e.add(job.agentFor(own, agent), items, job.Batch); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// add counts the items that one agent has yet to answer.
func (e *Estimate) add(agent *reckon.Agent, items []*Item, batch bool) error {
	base, err := agent.Estimate("?")
	if err != nil {
		return err
	}
	n, shared := len(items), base.InputTokens
	own := max(meanTokens(agent, items)-shared, 0)
	e.Left += n
	e.InputTokens += n * (shared + own)
	if base.Price == nil || e.LikelyUSD == nil {
		e.LikelyUSD = nil
		return nil
	}
	u := claude.Usage{Input: n * (shared + own), Output: n * AssumedOutput}
	if m, _ := claude.Lookup(base.Model); n > 1 && 0 < m.MinCache && m.MinCache <= shared {
		u.Input, u.CacheWrite, u.CacheRead = n*own, shared, (n-1)*shared
	}
	usd := base.Price.Cost(u)
	if batch {
		usd *= claude.BatchFactor
	}
	*e.LikelyUSD += usd
	return nil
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
