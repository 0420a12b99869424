package rules

import (
	"cmp"
	"strings"

	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// leastCompactAt keeps a small cap from bringing summaries of short conversations.
const leastCompactAt = 140_000

// CanCompact reports whether a summary is allowed and possible now.
func (r *Run) CanCompact() bool { return r.CompactAt >= 0 && r.CanSummarize() }

// summaryDue reports whether the next request is to ask for a summary.
func (r *Run) summaryDue() bool {
	return r.CanCompact() && r.Outgrown(r.threshold(), r.Model().Context)
}

// threshold returns the size in tokens above which a summary is due. A large
// window can hold more than the cap pays for, and then no request could be made
// any more, not even for a summary. So a prompt is kept to half of the cap.
func (r *Run) threshold() int {
	at := r.Model().Context * 7 / 10
	if usd := r.Tariff.PromptUSD(at); usd > r.MaxCost/2 {
		at = max(int(float64(at)*r.MaxCost/2/usd), min(at, leastCompactAt))
	}
	return cmp.Or(r.CompactAt, at)
}

// adoptSummary restarts the history from a summary that has come. The question
// and the plan are repeated word for word, since a summary may blur them.
func adoptSummary(r *Run) []record.Entry {
	summary := r.Summary()
	if summary == nil {
		return nil
	}
	say := "The earlier messages have been replaced by the summary above."
	if wire.CompactionAt(summary) < 0 {
		say = "This is your own summary of the conversation so far, which it replaces:\n\n" + wire.Words(summary)
	}
	say += "\n\nGo on with the user's current request, without repeating what is done:\n\n" + r.Question().Text
	if plan := r.Plan(); plan.Phase == transcript.PlanSettled && plan.Text != "" {
		say += "\n\nThe agreed plan:\n\n" + plan.Text
	}
	if steered := r.Steered(); len(steered) > 0 {
		say += "\n\nThe user has since added:\n\n" + strings.Join(steered, "\n\n")
	}
	return []record.Entry{{
		Summary: &record.Summary{Say: say, Thinking: new(r.Thinking(r.Model()))},
		Note:    Note(record.TopicCompacted, "a summary has replaced %d rounds, to keep within the window", r.Replies()),
	}}
}
