// Package rules decides what is appended to a conversation before its next
// request: how deeply to think, what to tell the model, when to summarise and when to stop.
package rules

import (
	"fmt"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/catalog"
	"github.com/reckon/reckon/internal/depth"
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// A Rule returns the entries that are due, or nil. Once they are applied it must not return them again.
type Rule func(*Run) []record.Entry

// all are the rules, in order. What is said as the user comes before
// instructions, which lapse when the user speaks.
var all = []Rule{
	fitModel,
	stripStale,
	boundServerTools,
	sendIf((*Run).ServerAtWork),
	adoptSummary,
	Steering,
	breakSilence,
	goOn,
	tellFacts,
	setDepth,
	withholdServerTools,
	fitWebUses,
	sendIf((*Run).summaryDue),
	deepen,
	unstick,
	lastRound,
	askForPlan,
}

// A Run is what the rules may look at. They change nothing.
type Run struct {
	*transcript.Transcript
	Tariff   *spend.Tariff // names the model
	Caps     spend.Caps
	Platform claude.Platform
	Tools    *catalog.Catalog
	Subset   catalog.Subset // of whoever drives the run, which narrows that of its question
	Scale    depth.Scale
	Now      func() time.Time
	TellDate bool

	// These are as in reckon.Config, with the run's own limits in force.
	MaxRounds, MaxCodeCalls, MaxTokens, TokenCap, CompactAt int
	MaxCost                                                 float64

	// Waiting are the user's messages that the model has yet to get. They arrive
	// at any time, so the rules work on a copy.
	Waiting []string
	// States are the facts that the tools have reported.
	States []record.Fact
	// OnStuck returns the application's advice. It is nil if there is no such hook.
	OnStuck func(reason string) (string, error)
}

// Due returns the entries of the first rule that has any. With none, the request can be sent.
func (r *Run) Due() []record.Entry {
	for _, rule := range all {
		if entries := rule(r); entries != nil {
			return entries
		}
	}
	return nil
}

// sendIf returns a rule that keeps the later ones from applying.
func sendIf(condition func(*Run) bool) Rule {
	return func(r *Run) []record.Entry {
		if condition(r) {
			return []record.Entry{}
		}
		return nil
	}
}

// Model returns the model that the next request goes to.
func (r *Run) Model() *claude.Model { return r.Tariff.Model }

// allowed returns the tools that the run may use.
func (r *Run) allowed() catalog.Subset { return catalog.Subset(r.Question().Tools).And(r.Subset) }

// Instruction returns a prompt that holds for the next reply only.
func (r *Run) Instruction(reason record.Reason, text string) *record.Prompt {
	p := &record.Prompt{Reason: reason, Text: text, Instruction: true}
	if !r.Model().SystemMessages {
		p.Text, p.AsUser = wire.Reminder(text), true
	}
	return p
}

// Note returns a remark for people.
func Note(topic, format string, args ...any) *record.Note {
	return &record.Note{Topic: topic, Text: fmt.Sprintf(format, args...)}
}

func end(status, format string, args ...any) []record.Entry {
	return []record.Entry{{End: &record.End{Status: status, Error: fmt.Sprintf(format, args...)}}}
}
