package rules

import (
	"time"

	"github.com/reckon/reckon/internal/depth"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// fitModel sets the thinking for a model that is new to the conversation.
func fitModel(r *Run) (entries []record.Entry) {
	m := r.Model()
	switch {
	case r.ThinkingModel() == m.ID:
		return nil
	case !m.Retires.IsZero():
		entries = []record.Entry{{Note: Note(record.TopicModel, "%s is deprecated, and Anthropic ends it on %s", m.ID, m.Retires.Format(time.DateOnly))}}
	case m.Price == nil:
		entries = []record.Entry{{Note: Note(record.TopicModel, "the price of %s is unknown, so a run is capped at %d tokens instead", m.ID, r.TokenCap)}}
	}
	if r.ThinkingModel() != "" && r.Replies() > 0 { // another model may have seen the history differently
		entries = append(entries, r.Unbind("the model has changed")...)
	}
	return append(entries, r.setter().Set()...)
}

// TurnOff returns the entries that do without a feature which the server has refused.
func (r *Run) TurnOff(o *wire.Optional) []record.Entry {
	entries := []record.Entry{{
		Repair: &record.Repair{Kind: record.TopicFeatureOff, Feature: o.Feature},
		Note:   Note(record.TopicFeatureOff, "the server refused %s, so from here on %s", o.Name, o.Instead),
	}}
	if o.Unbinds && r.Replies() > 0 {
		entries = append(entries, r.Unbind("the tools have changed")...)
	}
	return entries
}

// Unbind has the API drop thinking that is bound to another prefix, where it would refuse it.
func (r *Run) Unbind(why string) []record.Entry {
	switch m := r.Model(); {
	case !m.BindsThinking:
		return nil
	case r.DepthSet() && !r.Thinking(m).On(): // only a request with thinking on may ask that
		return []record.Entry{{Repair: &record.Repair{Kind: record.TopicStrip}, Note: Note(record.TopicStrip, "%s, so any earlier thinking is left out", why)}}
	case r.Unbound():
		return nil
	}
	return []record.Entry{{
		Repair: &record.Repair{Kind: record.TopicUnbind},
		Note:   Note(record.TopicUnbind, "%s, so the API is asked to drop any earlier thinking that no longer fits", why),
	}}
}

// setDepth sets the thinking for a new question.
func setDepth(r *Run) []record.Entry {
	if r.DepthSet() {
		return nil
	}
	return r.setter().Set()
}

// deepen raises a depth that the policy chose, after a round in which every call failed.
func deepen(r *Run) []record.Entry {
	if !r.RoundFailed() || r.Question().Why == "" || r.Rounds() >= r.MaxRounds {
		return nil
	}
	return []record.Entry{r.setter().Deepen()}
}

func (r *Run) setter() depth.Setter {
	return depth.Setter{Transcript: r.Transcript, Scale: r.Scale, Tariff: r.Tariff, Now: r.Now()}
}
