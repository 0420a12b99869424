package reckon

import (
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

// A Status says how a run ended.
type Status string

// The statuses. Only Done has a complete answer; the others keep the work so
// far, and [Conversation.Resume] goes on from them.
const (
	Done             Status = "done"
	Failed           Status = "failed"
	MaxRounds        Status = "max_rounds"
	MaxCost          Status = "max_cost"
	Stuck            Status = "stuck"
	Refused          Status = "refused"
	Truncated        Status = "truncated"
	AwaitingApproval Status = "awaiting_approval"
	Cancelled        Status = "cancelled"

	Running     Status = "running"     // it has not ended
	Interrupted Status = "interrupted" // it has not ended, and nothing drives it
)

// A Result is the outcome of one run. All of it is redacted but Answer and
// Plan, which lose only [Config.Credentials], and the paths in Files.
type Result struct {
	ID       string `json:"id"` // of the conversation
	Status   Status `json:"status"`
	Question string `json:"question"`
	Answer   string `json:"answer"` // unless the run is Done, the model's latest text
	Error    string `json:"error"`  // why the run is not Done

	Model           string             `json:"model"`
	Depth           Depth              `json:"depth"`
	Rounds          int                `json:"rounds"`
	ToolCalls       int                `json:"tool_calls"`  // from code too
	ToolErrors      int                `json:"tool_errors"` // not counting calls that somebody denied
	Plan            string             `json:"plan,omitempty"`
	ThinkingSummary string             `json:"thinking_summary"` // at most 2,000 characters
	Files           []string           `json:"files"`
	Figures         []record.Figure    `json:"figures,omitzero"` // in the answer's order; nil unless [Config.Verify] is on
	Rerun           *record.Comparison `json:"rerun,omitempty"`  // see [PlanRerun]
	Citations       []claude.Citation  `json:"citations,omitempty"`
	Pending         []Call             `json:"pending,omitempty"`      // calls that await approval; Conversation.Pending has their real input
	PlanPending     bool               `json:"plan_pending,omitempty"` // the plan awaits Conversation.DecidePlan

	CostUSD        *float64           `json:"cost_usd"`                       // nil if a price is unknown
	CostByModel    map[string]float64 `json:"cost_by_model,omitempty"`        // if more than one model was asked
	CostEstimated  bool               `json:"cost_estimated,omitempty"`       // CostUSD is a ceiling, since some attempt ended without a final count
	UnconfirmedUSD float64            `json:"cost_unconfirmed_usd,omitempty"` // the part of that ceiling which the API has not reported
	SavedUSD       float64            `json:"cache_saved_usd"`                // negative until cache writes have paid off
	CacheHitRate   float64            `json:"cache_hit_rate"`
	Usage          claude.Usage       `json:"usage"` // subagents included

	Started time.Time `json:"started"`
	Updated time.Time `json:"updated"`
}

// ConfirmedUSD returns the part of the cost that the API has reported, or 0 if a price is unknown.
func (r *Result) ConfirmedUSD() float64 {
	if r.CostUSD == nil {
		return 0
	}
	return max(*r.CostUSD-r.UnconfirmedUSD, 0)
}
