package rules

import (
	"cmp"
	"strings"

	"github.com/reckon/reckon/record"
)

// unstick warns a model that makes no progress, and then ends the run.
func unstick(r *Run) []record.Entry {
	if reason, _ := r.Stuck(); reason == "" || r.OnLastRound() {
		return nil
	}
	return r.warnOrStop()
}

func (r *Run) warnOrStop() []record.Entry {
	reason, warned := r.Stuck()
	advice := "Do something different, or give your best answer with what you have and say what is missing."
	if r.OnStuck != nil {
		own, err := r.OnStuck(reason)
		if err != nil {
			return end(record.Stuck, "%s: %v", reason, err)
		}
		advice = cmp.Or(strings.TrimSpace(own), advice)
	} else if warned {
		return end(record.Stuck, "the model made no progress: %s", reason)
	}
	prompt := &record.Prompt{Reason: record.NoProgress}
	if len(r.ServerCalls()) == 0 {
		prompt = r.Instruction(record.NoProgress, "You are making no progress: "+reason+". "+advice)
	}
	return []record.Entry{{Prompt: prompt, Note: Note(record.TopicStuck, "no progress: %s", reason)}}
}

// lastRound asks for the best answer so far at the limit of rounds.
func lastRound(r *Run) []record.Entry {
	if r.Rounds() < r.MaxRounds || r.OnLastRound() && r.Instructed() {
		return nil
	}
	return []record.Entry{{
		Prompt: r.Instruction(record.LastRound, "The limit of rounds for this request has been reached. For your next reply only: call no tool. "+
			"Give your best answer from what you have so far, and say plainly what is missing or unchecked."),
		Note: Note(record.TopicLastRound, "the limit of %d rounds is reached; asking for the best answer so far", r.MaxRounds),
	}}
}
