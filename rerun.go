package reckon

import (
	"errors"
	"slices"

	"github.com/reckon/reckon/internal/rerun"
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
// approval, and one that fails makes the run fail.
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

// isRerun reports whether the latest question is a rerun.
func (r *run) isRerun() bool {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	q := r.transcript.Question()
	return q != nil && q.Rerun != nil
}

// replayRound takes the next reply of a rerun from its plan.
func (r *run) replayRound() {
	t := r.transcript
	next := rerun.Run{Plan: t.Question().Rerun, Conversation: r.conv.id, Rounds: t.Rounds(), Sources: r.log.tracer.Sources(), Shown: r.shown}
	next.Rewrites = slices.ContainsFunc(r.cfg.Hooks, func(h Hooks) bool { return h.BeforeCall != nil })
	r.log.Append(next.Next()...)
}

// worksForRerun reports whether the run is a subagent's that a rerun has called.
func (r *run) worksForRerun() bool { return r.conv.caller.run != nil && r.conv.caller.run.isRerun() }
