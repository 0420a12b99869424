package journal

import (
	"context"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

// A Stat totals what one model did on one day. Each request and call counts
// once, on the day that it ended and under the model that made it, so a
// subagent's share is under the subagent's model.
type Stat struct {
	Day   string `json:"day"` // in UTC, such as 2027-01-02
	Model string `json:"model"`

	Runs       int          `json:"runs"`     // questions asked, but not of subagents
	Requests   int          `json:"requests"` // failed attempts too
	ToolCalls  int          `json:"tool_calls"`
	ToolErrors int          `json:"tool_errors"`
	Usage      claude.Usage `json:"usage"`
	CostUSD    float64      `json:"cost_usd"`
	SavedUSD   float64      `json:"cache_saved_usd"`
	Unpriced   int          `json:"unpriced_requests"`  // whose price is unknown, and so missing from CostUSD
	Estimated  int          `json:"estimated_requests"` // whose cost is a ceiling, which makes CostUSD one

	ThinkingShare float64 `json:"thinking_share"` // of the output tokens
	CacheHitRate  float64 `json:"cache_hit_rate"`
}

// Stats returns the totals from the day of since onward, newest day first and
// then by model. The zero time gives them all.
func (s *Store) Stats(ctx context.Context, since time.Time) ([]Stat, error) {
	var where conditions
	where.add("day >= ?", dayOf(since))
	if s.scoped {
		where.add("owner = ?", s.owner)
	}
	return collect(ctx, s.pool, `
		SELECT CAST(day AS text), model, sum(runs), sum(requests), sum(tool_calls), sum(tool_errors),
			sum(input_tokens), sum(output_tokens), sum(thinking_tokens), sum(cache_read_tokens), sum(cache_write_tokens),
			sum(cache_write_1h_tokens), sum(web_searches), sum(unpriced), sum(cost_usd), sum(cache_saved_usd), sum(estimated)
		FROM usage `+where.text+` GROUP BY day, model ORDER BY day DESC, model`, where.args,
		func(scan scanner, s *Stat) error {
			err := scan(s.columns()...)
			s.setRates()
			return err
		})
}

// Total sums stats. Its Day and Model are empty.
func Total(stats []Stat) Stat {
	var t Stat
	for _, s := range stats {
		t.Runs, t.Requests, t.Unpriced = t.Runs+s.Runs, t.Requests+s.Requests, t.Unpriced+s.Unpriced
		t.ToolCalls, t.ToolErrors, t.Estimated = t.ToolCalls+s.ToolCalls, t.ToolErrors+s.ToolErrors, t.Estimated+s.Estimated
		t.Usage, t.CostUSD, t.SavedUSD = t.Usage.Add(s.Usage), t.CostUSD+s.CostUSD, t.SavedUSD+s.SavedUSD
	}
	t.setRates()
	return t
}

func (s *Stat) setRates() {
	s.ThinkingShare = float64(s.Usage.Thinking) / float64(max(s.Usage.Output, 1))
	s.CacheHitRate = s.Usage.HitRate()
}

func (s *Stat) addRequest(spend record.Spend) {
	s.Usage, s.CostUSD, s.SavedUSD = s.Usage.Add(spend.Usage), s.CostUSD+spend.USD, s.SavedUSD+spend.SavedUSD
	s.Requests++
	if spend.Unpriced {
		s.Unpriced++
	} else if spend.Estimated {
		s.Estimated++
	}
}

// columns points to the fields in the order of the statements here.
func (s *Stat) columns() []any {
	u := &s.Usage
	return []any{
		&s.Day, &s.Model, &s.Runs, &s.Requests, &s.ToolCalls, &s.ToolErrors,
		&u.Input, &u.Output, &u.Thinking, &u.CacheRead, &u.CacheWrite,
		&u.CacheWrite1h, &u.WebSearches, &s.Unpriced, &s.CostUSD, &s.SavedUSD, &s.Estimated,
	}
}

const addUsage = `
	INSERT INTO usage (conversation, owner, day, model, runs, requests, tool_calls, tool_errors,
		input_tokens, output_tokens, thinking_tokens, cache_read_tokens, cache_write_tokens,
		cache_write_1h_tokens, web_searches, unpriced, cost_usd, cache_saved_usd, estimated)
	VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)
	ON CONFLICT (day, model, conversation) DO UPDATE SET
		runs = usage.runs + excluded.runs,
		requests = usage.requests + excluded.requests,
		tool_calls = usage.tool_calls + excluded.tool_calls,
		tool_errors = usage.tool_errors + excluded.tool_errors,
		input_tokens = usage.input_tokens + excluded.input_tokens,
		output_tokens = usage.output_tokens + excluded.output_tokens,
		thinking_tokens = usage.thinking_tokens + excluded.thinking_tokens,
		cache_read_tokens = usage.cache_read_tokens + excluded.cache_read_tokens,
		cache_write_tokens = usage.cache_write_tokens + excluded.cache_write_tokens,
		cache_write_1h_tokens = usage.cache_write_1h_tokens + excluded.cache_write_1h_tokens,
		web_searches = usage.web_searches + excluded.web_searches,
		unpriced = usage.unpriced + excluded.unpriced,
		cost_usd = usage.cost_usd + excluded.cost_usd,
		cache_saved_usd = usage.cache_saved_usd + excluded.cache_saved_usd,
		estimated = usage.estimated + excluded.estimated`
