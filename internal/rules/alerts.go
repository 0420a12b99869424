package rules

import (
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/record"
)

// Alerts are thresholds for one run. The fields are those of reckon.Alerts.
type Alerts struct {
	USD            float64
	ThinkingTokens int
	Rounds         int
}

// Passed returns a note for each threshold that the run has passed between two tallies.
func (a Alerts) Passed(before, now *transcript.Tally) (notes []record.Entry) {
	say := func(format string, value any) {
		notes = append(notes, record.Entry{Note: Note(record.TopicAlert, format, value)})
	}
	had, has := before.Spend(), now.Spend()
	if had.USD < a.USD && a.USD <= has.USD {
		say("this run has cost %s", spell.Cost(has.USD, has.Estimated))
	}
	if had.Usage.Thinking < a.ThinkingTokens && a.ThinkingTokens <= has.Usage.Thinking {
		say("this run has thought for %d tokens", has.Usage.Thinking)
	}
	if before.Rounds() < a.Rounds && a.Rounds <= now.Rounds() {
		say("this run has taken %d rounds", now.Rounds())
	}
	return notes
}
