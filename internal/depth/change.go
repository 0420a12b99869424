package depth

import (
	"fmt"
	"math"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/record"
)

// A Setter works out the entries that set how a model thinks in a conversation.
type Setter struct {
	*transcript.Transcript
	Scale  Scale
	Tariff *spend.Tariff // names the model
	Now    time.Time
}

// Set returns the entries that fit thinking to the latest question and to the model.
func (s Setter) Set() (entries []record.Entry) {
	m, q := s.Tariff.Model, s.Question()
	want := s.Scale.Wanted(q.Depth)
	fit := m.Fit(want)
	if asked := s.unmet(want, fit); asked != "" {
		text := fmt.Sprintf("%s cannot work with %s, so it uses %s", m.ID, asked, fit)
		entries = append(entries, record.Entry{Note: &record.Note{Topic: record.TopicAdjusted, Text: text}})
	}
	reason := "depth " + q.Depth
	if q.Why != "" {
		reason += " (" + q.Why + ")"
	}
	// To think too little about a harder question is never worth the saving.
	needed := q.Why == "" || s.shallow(s.Thinking(m)) && !s.shallow(fit)
	return append(entries, s.change(fit, reason, needed))
}

func (s Setter) shallow(t claude.Thinking) bool {
	return t.Allowance() < s.Tariff.Model.Fit(s.Scale.Wanted(standard)).Allowance()
}

// unmet describes what was asked for if fit falls short of it, and is otherwise "".
func (s Setter) unmet(want, fit claude.Thinking) string {
	if want.Mode == claude.Adaptive && fit.Mode == claude.Enabled && s.Scale.Effort == "" {
		want.Mode = claude.Enabled // a depth stands for either
	}
	if want.Mode == fit.Mode && (fit.Mode != claude.Adaptive || want.Effort == fit.Effort) && (fit.Mode != claude.Enabled || want.Budget == fit.Budget) {
		return ""
	}
	return want.String()
}

// Deepen answers a round in which every call failed with more thought. It never turns thinking on.
func (s Setter) Deepen() record.Entry {
	m := s.Tariff.Model
	now := s.Thinking(m)
	next := m.Deeper(now)
	next.Budget = min(next.Budget, s.Scale.ceiling())
	if next == now {
		return record.Entry{Depth: &record.Depth{}}
	}
	e := s.change(next, "every call of the last round failed", false)
	if e.Depth.Effort != "" { // which applies only to a user turn with more than results
		e.Depth.Say = "Those calls failed. Think about why before you go on."
	}
	return e
}

// change returns the entry that moves thinking to next. A message does that for
// free where the model allows. Elsewhere it costs the cached messages, and
// unless it is needed it is made only if that is less than the thinking at stake.
func (s Setter) change(next claude.Thinking, reason string, needed bool) record.Entry {
	m := s.Tariff.Model
	now, sameModel := s.Thinking(m), s.ThinkingModel() == m.ID
	e := record.Entry{Depth: &record.Depth{}, Note: &record.Note{Topic: record.TopicDepth, Text: reason + ": " + next.String()}}
	byMessage := m.MessageEffort && next.Mode == claude.Adaptive
	switch {
	case sameModel && next == now:
		return e
	case sameModel && byMessage && now.Mode == claude.Adaptive && s.Replies() > 0:
		e.Depth.Effort = next.Effort
		return e
	}
	if lost, at := s.Cached(); sameModel && lost > 0 && s.Tariff.Cache != claude.CacheOff && s.Now.Sub(at) < s.CachedFor().TTL() {
		p, loss := m.PriceAt(lost), fmt.Sprintf("%d cached tokens", lost)
		rates := spend.Rates(m, lost)
		cost := rates.Cost(s.Tariff.Missed(lost)) - rates.Cost(claude.Usage{CacheRead: lost})
		if p != nil {
			loss += " (" + spell.Dollars(cost) + ")"
		}
		if !needed && cost > math.Abs(rates.Cost(claude.Usage{Output: next.Allowance() - now.Allowance()})) {
			e.Note.Text = fmt.Sprintf("%s: staying at %s, because %s would rewrite %s", reason, now, next, loss)
			return e
		}
		e.Note.Text += ", which rewrites " + loss
	}
	e.Depth.Model, e.Depth.Thinking = m.ID, &next
	if earlier := s.MessageEffort(); byMessage && earlier != "" && earlier != next.Effort {
		e.Depth.Effort = next.Effort // or that message would still win
	}
	return e
}
