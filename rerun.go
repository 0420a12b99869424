package reckon

import (
	"errors"
	"slices"

	"github.com/reckon/reckon/internal/catalog"
	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/internal/rerun"
	"github.com/reckon/reckon/internal/toolrun"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/record"
)

// PlanRerun returns the calls that the latest answer of a conversation and its
// files rest on. Give it as [Options.Rerun] to an agent whose tools have the new
// data, and ask its Question in a new conversation:
//
//	plan, err := reckon.PlanRerun(id, entries)
//	result, err := agent.With(reckon.Options{Rerun: plan}).Run(ctx, plan.Question)
//
// The run sends no request. [Result.Rerun] has each traced figure as it was and
// as it is, and the answer shows them as a table. A call with effects needs
// approval, and one that fails makes the run fail. A script's ask_model gets
// the recorded answers, and fails on a question that is new.
func PlanRerun(id string, entries []record.Entry) (*record.Rerun, error) {
	return rerun.Plan(id, entries)
}

// AskForWords returns the question that has the model write a new answer after a rerun, in its conversation.
func AskForWords(plan *record.Rerun) string { return rerun.AskForWords(plan) }

// rerunPlan returns the plan for a question, which only the first of a conversation can have.
func (r *run) rerunPlan() (*record.Rerun, error) {
	if r.opts.Rerun != nil && r.transcript.Settings() != nil {
		return nil, errors.New("a rerun needs a new conversation")
	}
	return r.opts.Rerun, nil
}

// currentRerun returns the plan of the latest question, or nil if that is no rerun.
func (r *run) currentRerun() (plan *record.Rerun) {
	r.log.Read(func(t *transcript.Transcript) {
		if q := t.Question(); q != nil {
			plan = q.Rerun
		}
	})
	return plan
}

func (r *run) isRerun() bool { return r.currentRerun() != nil }

// replayRound takes the next reply of a rerun from its plan.
func (r *run) replayRound() {
	rewrites := slices.ContainsFunc(r.cfg.Hooks, func(h Hooks) bool { return h.BeforeCall != nil })
	var entries []record.Entry
	r.log.Read(func(t *transcript.Transcript) {
		next := rerun.Run{Plan: t.Question().Rerun, Conversation: r.conv.id, Rounds: t.Rounds(), Sources: r.log.tracer.Sources(), Shown: r.shown, Rewrites: rewrites}
		entries = next.Next()
	})
	r.log.Append(entries...)
}

// recordedAnswers gives a rerun's scripts the answers that ask_model gave before.
func (r *run) recordedAnswers(next toolrun.Handler) toolrun.Handler {
	return func(c *toolrun.Call) (catalog.Output, error) {
		if c.Tool != figures.AskModel || !r.isRerun() {
			return next(c)
		}
		answer, err := rerun.Answer(r.currentRerun(), c.Input)
		return catalog.Output{Value: answer}, err
	}
}

// worksForRerun reports whether the run is a subagent's that a rerun has called.
func (r *run) worksForRerun() bool { return r.conv.caller.run != nil && r.conv.caller.run.isRerun() }
