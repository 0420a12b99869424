package rules

import (
	"fmt"
	"strings"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/record"
)

// Conclusion returns the entries that end a run which its last reply has settled.
func (r *Run) Conclusion() []record.Entry {
	done := record.Entry{End: &record.End{Status: record.Done}}
	switch {
	case r.Outcome() == record.MaxRounds:
		return end(record.MaxRounds, "it stopped early, at the limit of %d rounds", r.MaxRounds)
	case r.Outcome() == record.Truncated:
		return end(record.Truncated, "the answer was cut off by %s", LimitName(r.StopReason()))
	case !r.Silent():
		return []record.Entry{done}
	case !r.HasWork():
		return end(record.Failed, "the model gave no answer, though it was asked twice")
	}
	return []record.Entry{{ // its work may have been the calls
		Prompt: &record.Prompt{Reason: record.Silence},
		Note:   Note(record.TopicSilent, "the model has nothing to add, so the answer is what it said earlier, if anything"),
	}, done}
}

// LimitName names the limit that a stop reason stands for.
func LimitName(stop string) string {
	if stop == claude.StopContext {
		return "the model's context window"
	}
	return "the limit on a reply's tokens"
}

// GiveUpContainer returns the entry that forgets the hosted container. A server
// call that can no longer be answered goes too, with the messages since it was
// made, so the model is told which of our calls had finished by then.
func GiveUpContainer(t *transcript.Transcript) record.Entry {
	say := "The code container has been replaced: its variables and files are gone."
	if t.Container() == "" {
		say = "The server's tools have been reset."
	}
	if len(t.ServerCalls()) > 0 {
		say += " Your last use of a server tool did not finish, and has been removed from the conversation." + transcript.Recount(t.SinceServerCall())
	}
	return record.Entry{Repair: &record.Repair{Kind: record.TopicContainer, Say: say}}
}

// DropDeclined returns the entry, if one is due before a new question, that takes
// a declined run out of the history, where it would have every later request declined.
// The model is told only the names of the tools with effects, since an input may be what was declined.
func DropDeclined(t *transcript.Transcript) []record.Entry {
	effects, ok := t.Declined()
	if !ok {
		return nil
	}
	say := "An earlier request was declined partway, and has been removed from the conversation with the work on it."
	if len(effects) > 0 {
		say += " These calls with effects had been made, and were not undone. Check before you repeat any:"
	}
	lines := []string{say}
	for _, e := range effects {
		lines = append(lines, fmt.Sprintf("- %s: %d finished, %d failed or were refused", e.Tool, e.Finished, e.Failed))
	}
	return []record.Entry{{
		Repair: &record.Repair{Kind: record.TopicDeclined, Say: strings.Join(lines, "\n")},
		Note:   Note(record.TopicDeclined, "the turn that was declined is left out from here on; what its calls did is not undone"),
	}}
}
