package transcript

import (
	"cmp"
	"slices"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

// A Tally counts the rounds and the spend of a conversation's latest run. The
// loop and the reports each keep one, so they cannot disagree.
type Tally struct {
	rounds int
	spend  record.Spend
	models []ModelCost
	latest *record.Request // the last request
}

// A ModelCost is the dollars that one model has cost.
type ModelCost struct {
	Model string
	USD   float64
}

// Add takes the next entry.
func (t *Tally) Add(e *record.Entry) {
	switch {
	case e.Question != nil:
		*t = Tally{}
	case e.Request != nil:
		t.latest = e.Request
	case e.Reply != nil:
		request := cmp.Or(t.latest, &record.Request{})
		t.spend = t.spend.Add(e.Reply.Spend)
		for model, spend := range e.Reply.ByModel(request.Model) {
			t.book(model, spend.USD)
		}
		if e.Reply.Discarded == "" && !request.Compact && !isCodePause(e.Reply) {
			t.rounds++
		}
	case e.Subagent != nil && e.Subagent.Spend != nil:
		t.spend = t.spend.Add(*e.Subagent.Spend)
		t.book(e.Subagent.Model, e.Subagent.Spend.USD)
	case e.Renewal != nil && e.Renewal.Spend != nil:
		t.spend = t.spend.Add(*e.Renewal.Spend)
		t.book(e.Renewal.Model, e.Renewal.Spend.USD)
	}
}

func (t *Tally) book(model string, usd float64) {
	if i := slices.IndexFunc(t.models, func(m ModelCost) bool { return m.Model == model }); i >= 0 {
		t.models[i].USD += usd
	} else if model != "" {
		t.models = append(t.models, ModelCost{model, usd})
	}
}

// Rounds returns the number of replies that were kept.
func (t *Tally) Rounds() int { return t.rounds }

// Spend returns what the run has spent, its subagents included.
func (t *Tally) Spend() record.Spend { return t.spend }

// ByModel returns the cost of each model that was asked. The caller must not change it.
func (t *Tally) ByModel() []ModelCost { return t.models }

// isCodePause reports whether a reply only passes on calls that hosted code
// made. The model wrote none of them, so it is not a round.
func isCodePause(r *record.Reply) bool {
	return r.StopReason == claude.StopToolUse &&
		slices.ContainsFunc(r.Blocks, func(b claude.Block) bool { return b.FromCode }) &&
		!slices.ContainsFunc(r.Blocks, func(b claude.Block) bool { return !b.FromCode && !b.IsServerResult() })
}
