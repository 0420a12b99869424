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
	if r.ThinkingModel() != "" { // another model may have seen the history differently
		entries = append(entries, r.unbind("the model has changed", false)...)
	}
	return append(entries, r.setter().Set()...)
}

// TurnOff returns the entries that do without a feature which the server has refused.
func (r *Run) TurnOff(o *wire.Optional) (entries []record.Entry) {
	if o.Unbinds {
		entries = r.Unbind("the tools have changed")
	}
	return append(entries, record.Entry{
		Repair: &record.Repair{Kind: record.TopicFeatureOff, Feature: o.Feature},
		Note:   Note(record.TopicFeatureOff, "the server refused %s, so from here on %s", o.Name, o.Instead),
	})
}

// Unbind returns the entries that must come before a change to the prefix. They
// have the API drop thinking that is bound to the old one, where it would refuse it.
func (r *Run) Unbind(why string) []record.Entry { return r.unbind(why, true) }

// unbind is Unbind, or without stale a precaution for thinking that may well still fit.
func (r *Run) unbind(why string, stale bool) []record.Entry {
	switch {
	case !r.Model().BindsThinking || r.Replies() == 0:
		return nil
	case r.cannotUnbind():
		return strip(why)
	}
	e := record.Entry{Repair: &record.Repair{Kind: record.TopicUnbind, Stale: stale}}
	if !r.Unbound() {
		e.Note = Note(record.TopicUnbind, "%s, so the API is asked to drop any earlier thinking that no longer fits", why)
	}
	return []record.Entry{e}
}

// cannotUnbind reports whether the next request is sure to be unable to ask for that, which takes thinking to be on.
func (r *Run) cannotUnbind() bool {
	return r.DepthSet() && !r.Thinking(r.Model()).On() || !r.Allows(record.ThinkingBinding)
}

// stripStale leaves out thinking that no longer fits, once the API cannot be asked to drop it.
func stripStale(r *Run) []record.Entry {
	if !r.StaleThinking() || !r.Model().BindsThinking || !r.cannotUnbind() {
		return nil
	}
	return strip("the API can no longer be asked to drop what does not fit")
}

func strip(why string) []record.Entry {
	return []record.Entry{{Repair: &record.Repair{Kind: record.TopicStrip}, Note: Note(record.TopicStrip, "%s, so any earlier thinking is left out", why)}}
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
