package reckon

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/record"
)

// tune sets how the model thinks about the current question.
func (r *run) tune() {
	s, m, q := r.state, r.model, r.state.question
	if text := modelNote(m, r.cfg.TokenCap); text != "" && s.model != m.ID {
		r.note(record.Note{Topic: record.TopicModel, Text: text})
	}
	if s.model != m.ID && s.replies > 0 && m.BindsThinking && !s.unbind {
		// Another model may have seen the history differently, and its thinking is bound to that.
		r.note(record.Note{Topic: record.TopicUnbind, Text: "the model has changed, so the API is asked to drop any earlier thinking that no longer fits"})
	}
	want := r.cfg.Thinking.wanted(Depth(q.Depth))
	fit := m.Fit(want)
	if asked := r.unmet(want, fit); asked != "" {
		r.note(record.Note{Topic: record.TopicAdjusted, Text: fmt.Sprintf("%s cannot work with %s, so it uses %s", m.ID, asked, fit)})
	}
	reason := "depth " + q.Depth
	if q.Why != "" {
		reason += " (" + q.Why + ")"
	}
	// To think too little about a harder question is never worth the saving.
	needed := q.Why == "" || r.shallow(s.inForce(m.MessageEffort)) && !r.shallow(fit)
	r.note(r.change(fit, reason, needed))
}

func (r *run) shallow(t claude.Thinking) bool {
	return t.Allowance() < r.model.Fit(r.cfg.Thinking.wanted(Standard)).Allowance()
}

// unmet describes what was asked for if fit falls short of it, and is otherwise "".
func (r *run) unmet(want, fit claude.Thinking) string {
	if want.Mode == claude.Adaptive && fit.Mode == claude.Enabled && r.cfg.Thinking.Effort == "" {
		want.Mode = claude.Enabled // a depth stands for either
	}
	if want.Mode == fit.Mode && (fit.Mode != claude.Adaptive || want.Effort == fit.Effort) && (fit.Mode != claude.Enabled || want.Budget == fit.Budget) {
		return ""
	}
	return want.String()
}

// deepen answers a round in which every call failed with more thought. It never turns thinking on.
func (r *run) deepen() {
	now := r.state.inForce(r.model.MessageEffort)
	next := r.model.Deeper(now)
	next.Budget = min(next.Budget, r.cfg.Thinking.ceiling())
	n := record.Note{Topic: record.TopicDepth}
	if next != now {
		n = r.change(next, "every call of the last round failed", false)
	}
	if n.Effort != "" { // which applies only to a user turn with more than results
		n.Say = "Those calls failed. Think about why before you go on."
	}
	r.note(n)
}

// change returns the note that moves thinking to next. A message does that for
// free where the model allows. Elsewhere it costs the cached messages, and
// unless it is needed it is made only if that is less than the thinking at stake.
func (r *run) change(next claude.Thinking, reason string, needed bool) record.Note {
	s, m := r.state, r.model
	now := s.inForce(m.MessageEffort)
	n := record.Note{Topic: record.TopicDepth, Text: reason + ": " + next.String()}
	inBand := m.MessageEffort && next.Mode == claude.Adaptive
	switch {
	case s.model == m.ID && next == now:
		return n
	case s.model == m.ID && inBand && now.Mode == claude.Adaptive && s.replies > 0:
		n.Effort = next.Effort
		return n
	}
	if lost := s.size.cached; s.model == m.ID && lost > 0 && r.cfg.Now().Sub(s.size.cachedAt) < r.cfg.Cache.TTL() {
		p, loss := m.PriceAt(lost), fmt.Sprintf("%d cached tokens", lost)
		rates := cmp.Or(p, &claude.Price{Input: 1, Output: 5, Write5m: 1.25, Write1h: 2, CacheRead: 0.1}) // the usual ratios
		cost := rates.Cost(r.missed(lost)) - rates.Cost(claude.Usage{CacheRead: lost})
		if p != nil {
			loss += " (" + spell.Dollars(cost) + ")"
		}
		if !needed && cost > math.Abs(rates.Cost(claude.Usage{Output: next.Allowance() - now.Allowance()})) {
			n.Text = fmt.Sprintf("%s: staying at %s, because %s would rewrite %s", reason, now, next, loss)
			return n
		}
		n.Text += ", which rewrites " + loss
	}
	n.Model, n.Thinking = m.ID, &next
	if earlier := s.history.Effort(); inBand && earlier != "" && earlier != next.Effort {
		n.Effort = next.Effort // or that message would still win
	}
	return n
}

// modelNote returns what the user should know about the model, or "".
func modelNote(m *claude.Model, tokenCap int) string {
	switch {
	case !m.Retires.IsZero():
		return fmt.Sprintf("%s is deprecated, and Anthropic ends it on %s", m.ID, m.Retires.Format(time.DateOnly))
	case m.Price == nil:
		return fmt.Sprintf("the price of %s is unknown, so a run is capped at %d tokens instead", m.ID, tokenCap)
	}
	return ""
}
