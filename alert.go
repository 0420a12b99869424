package reckon

import (
	"fmt"

	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/record"
)

// Alerts are thresholds for one run, its subagents' spending included. Zero means none.
type Alerts struct {
	USD            float64
	ThinkingTokens int
	Rounds         int
}

// standing returns how far the run has got in each measure.
func (r *run) standing() Alerts {
	spend := &r.state.view.spend
	return Alerts{spend.USD, spend.Usage.Thinking, r.state.rounds()}
}

// alert notes each threshold that the run has passed since the last call.
func (r *run) alert() {
	limits := r.cfg.Alerts
	r.conv.mu.Lock()
	before, now := r.alerted, r.standing()
	r.alerted = now
	r.conv.mu.Unlock()
	say := func(format string, value any) {
		r.note(record.Note{Topic: record.TopicAlert, Text: fmt.Sprintf(format, value)})
	}
	if before.USD < limits.USD && limits.USD <= now.USD {
		say("this run has cost %s", spell.Dollars(now.USD))
	}
	if before.ThinkingTokens < limits.ThinkingTokens && limits.ThinkingTokens <= now.ThinkingTokens {
		say("this run has thought for %d tokens", now.ThinkingTokens)
	}
	if before.Rounds < limits.Rounds && limits.Rounds <= now.Rounds {
		say("this run has taken %d rounds", now.Rounds)
	}
}
