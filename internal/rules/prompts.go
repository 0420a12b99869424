package rules

import (
	"strings"

	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/record"
)

// Steering passes on the messages that the user sent during the run.
func Steering(r *Run) []record.Entry {
	if len(r.Waiting) == 0 {
		return nil
	}
	return []record.Entry{{Prompt: &record.Prompt{Reason: record.Steered, Text: strings.Join(r.Waiting, "\n\n"), Messages: len(r.Waiting)}}}
}

// breakSilence asks once more for an answer from a model that ended its turn without one.
func breakSilence(r *Run) []record.Entry {
	if !r.Silent() || r.Lifted() || r.CutOff() {
		return nil
	}
	return []record.Entry{{
		Prompt: &record.Prompt{Reason: record.Silence, Text: "You ended your turn without a word. Go on with the request, and end with your answer in full."},
		Note:   Note(record.TopicSilent, "the model ended its turn without a word, so it is asked again"),
	}}
}

// goOn starts the model again after it has stopped for a plan or at a limit.
func goOn(r *Run) []record.Entry {
	if !r.Lifted() && !r.EndsOnReply() {
		return nil
	}
	text := "The plan is accepted. Carry it out now, with the tools, and then give the final report."
	switch plan := r.Plan(); {
	case r.CutOff(): // only the last reply counts as the answer
		text = "Your last reply was cut off. Give the whole of it again, more briefly if you can. You may call tools."
	case !r.Question().Plan || plan.Phase != transcript.PlanSettled || r.Rounds() > plan.AgreedAt:
		text = "Go on from where you stopped, and finish the request. You may call tools."
	case plan.Edited:
		text = "The user has edited the plan. Carry out this version now, with the tools, and then give the final report:\n\n" + plan.Text
	}
	return []record.Entry{{Prompt: &record.Prompt{Reason: record.GoOn, Text: text}}}
}

// askForPlan has the model write a plan before it calls any tool.
func askForPlan(r *Run) []record.Entry {
	if r.Plan().Phase != transcript.PlanWanted || r.Instructed() {
		return nil
	}
	return []record.Entry{{Prompt: r.Instruction(record.AskForPlan, "For your next reply only: call no tool, and do not answer yet. Write your plan for this request: "+
		"the framework you will use, the steps with the tools that each needs, and the shape of the final report. "+
		"You will be told when to carry it out.")}}
}
