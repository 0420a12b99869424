package transcript

import (
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

func (t *Transcript) applyPrompt(p *record.Prompt) {
	switch p.Reason {
	case record.LastRound:
		t.lastRound = true
	case record.Silence:
		t.silent, t.askedAgain = false, true
	case record.NoProgress:
		t.breaker.warn()
	case record.GoOn:
		t.lifted = false
	case record.Steered:
		t.steering, t.outcome, t.silent = t.steering[min(max(p.Messages, 0), len(t.steering)):], "", false
		t.steered = append(t.steered, p.Text)
	case record.Correction:
		t.outcome, t.silent = "", false
		t.corrections++
	}
	if !p.Instruction {
		t.say(t.history.Remark, nil, p.Text)
		return
	}
	t.history.Instruct(p.Text, p.AsUser)
	t.size.fresh += len(p.Text) + BlockOverhead
	t.instructed = t.instructed || p.Reason == record.AskForPlan || p.Reason == record.LastRound
}

func (t *Transcript) applyFact(f *record.Fact) {
	t.history.Tell(f)
	t.size.fresh += len(f.Text) + BlockOverhead
	if f.Tool != nil {
		t.size.fresh += len(f.Tool) + toolsOverhead
		if !f.Inline {
			t.size.cached = 0
		}
	}
}

func (t *Transcript) applyDepth(d *record.Depth) {
	t.depthSet, t.failedRound = true, false
	if d.Thinking != nil {
		if d.Model != t.model && t.model != "" {
			t.size.changeModel()
		} else if *d.Thinking != t.thinking {
			t.size.cached = 0
		}
		t.model, t.thinking = d.Model, *d.Thinking
	}
	t.say(t.history.Remark, nil, d.Say)
	if d.Effort != "" {
		t.history.SetEffort(d.Effort)
	}
}

func (t *Transcript) applyRepair(r *record.Repair) {
	var attachments []claude.Block // of a question that the repair puts again
	switch r.Kind {
	case record.TopicUnbind:
		t.unbind, t.stale, t.size.cached = true, t.stale || r.Stale, 0
	case record.TopicStrip, record.TopicStripMedia:
		t.history.Strip(r.Kind == record.TopicStripMedia)
		t.size.forget()
		t.attempts.Stripped, t.stale = r.Kind, false
	case record.TopicFeatureOff:
		t.turnOff(r.Feature)
	case record.TopicWebUses:
		t.webUses = r.Uses
		t.restrict()
	case record.TopicWithheld:
		t.withhold(r.Tools)
	case record.TopicDropMedia:
		t.history.DropMedia(r.Media)
		t.size.forget()
	case record.TopicDeclined:
		t.rewind(t.unfinished.from)
		if t.unfinished.from == (wire.Mark{}) {
			t.history = t.history.Emptied()
		}
		t.replies, t.lastReply, t.overflow = t.unfinished.replies, wire.Mark{}, false
		t.answered = true // so that the next question takes nothing more out
	case record.TopicOwnSummary:
		t.attempts.BadSummaries++
	case record.TopicContainer:
		t.container = ""
		if len(t.serverCalls) > 0 {
			t.rewind(t.beforeServer)
		}
	case record.TopicOverflow:
		t.overflow = true
	case record.TopicDropRound:
		t.rewind(t.lastReply)
		t.lastReply, t.replies = wire.Mark{}, t.replies-1
		if !t.answered {
			t.start, attachments = t.history.Mark(), t.question.Attachments
			t.unfinished.from, t.unfinished.replies = t.start, t.replies
		}
	}
	t.say(t.history.Remark, attachments, r.Say)
}

// turnOff does without a feature. Its refusal uses up no retry.
func (t *Transcript) turnOff(f record.Feature) {
	switch f {
	case record.MessageEffort, record.SystemMessages:
		t.depthSet = t.depthSet && t.history.Effort() == ""
	case record.DeferredTools:
		for _, tool := range t.prefix.Deferred {
			t.size.fresh += len(tool)
		}
	}
	before := t.history.Size()
	t.history.TurnOff(f)
	t.size.fresh += max(t.history.Size()-before, 0) + 4*BlockOverhead // for the marks around instructions
	t.attempts.Errors = max(t.attempts.Errors-1, 0)
	t.restrict()
}

// restrict brings the prefix up to date with what requests may no longer have.
func (t *Transcript) restrict() {
	t.prefix = t.history.Limited(without(t.settings.Prefix, t.withheld), t.webUses)
	t.size.cached = 0
	t.restrictions++
}

// applySummary starts the history afresh from the summary, and the words that say how to go on.
func (t *Transcript) applySummary(s *record.Summary) {
	if s.Thinking != nil { // messages that set the effort go with the rest
		t.thinking = *s.Thinking
	}
	earlier := t.history
	t.history, t.stale = earlier.Emptied(), false
	t.size.begin(t.prefix)
	if i := wire.CompactionAt(t.summary); i >= 0 {
		t.history = earlier.Compacted(t.summary[i])
		t.size.fresh += max(t.size.summary, len(t.summary[i].Raw)/2)
	}
	t.say(t.history.User, t.question.Attachments, s.Say)
	t.size.floor = load{bytes: t.history.Size(), images: t.size.images}
	t.summary, t.overflow, t.attempts.BadSummaries, t.replies, t.stop = nil, false, 0, 0, ""
	t.lastReply, t.answered, t.start, t.unfinished = wire.Mark{}, true, wire.Mark{}, span{effects: t.unfinished.effects}
}
