package reckon

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/catalog"
	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// Verify says what happens to a figure of the answer that cannot be traced to
// the result of a call, or to what the user gave. [Result.Figures] has them all.
// Traced means that a figure came from the data, not that it is right.
type Verify string

// The settings. The zero Verify is VerifyOff. None changes a run's status.
const (
	VerifyOff    Verify = "off"
	VerifyFlag   Verify = "flag"   // the figure is marked
	VerifyRepair Verify = "repair" // the model is sent back once, if the run's limits allow; what remains is marked
)

func (v Verify) on() bool { return v == VerifyFlag || v == VerifyRepair }

// mostTracing is how many of an agent's runs may trace an answer, or wait for the journal to store its figures.
// Either takes about a kilobyte for each figure, so runs that end together would otherwise set the peak of memory.
const mostTracing = 32

// longestTurn is how long a run keeps its slot. A journal may hang, and the agent's other runs may not even use it.
const longestTurn = time.Second

// traceAndFinish is finish, once it is the run's turn to trace. A run whose context has ended does not wait.
func (r *run) traceAndFinish() {
	if r.cfg.Verify.on() {
		if release, err := r.tracing.Acquire(r.ctx, r.scope.User, nil); err == nil {
			defer release()
			defer time.AfterFunc(longestTurn, release).Stop()
		}
	}
	r.finish()
	_ = r.log.Commit() // a failure ends the run's context
}

// addFigures gives the end of a run the figures of its answer, if it has one.
func (w *recorder) addFigures(end *record.End) {
	answered := !slices.Contains([]Status{Failed, Cancelled, AwaitingApproval}, Status(end.Status))
	if w.agent.cfg.Verify.on() && answered && end.Figures == nil {
		end.Figures = w.tracer.Trace(w.replay.Result().Answer)
	}
}

// checkFigures returns the answer check of [VerifyRepair]. It refuses only where the model can do better.
// A cancel abandons a check, which must then touch nothing without the lock, so the rest is looked up first.
func (r *run) checkFigures() func(context.Context, Answer) error {
	canRepair, hasData, user := r.canRepair(), r.hasData(), r.scope.User
	return func(ctx context.Context, a Answer) error {
		release, err := r.tracing.Acquire(ctx, user, nil)
		if err != nil {
			return err
		}
		defer release()
		var finding string
		r.log.Read(func(*transcript.Transcript) {
			if t := &r.log.tracer; canRepair && !a.Last && !t.SentBack() && (hasData || t.HasResults()) {
				finding = figures.Finding(a.Text, t.Trace(a.Text))
			}
		})
		if finding != "" {
			return errors.New(finding)
		}
		return nil
	}
}

// canRepair reports whether the limits leave room for a call and a new answer, so that the run can still end as done.
func (r *run) canRepair() bool {
	req, _ := r.rules.Request()
	prompt := spend.PromptBound(req, r.transcript.Size()) + correctionRoom
	return r.transcript.Rounds()+2 <= r.rules.MaxRounds && r.rules.Caps.Afford(r.rules.Tariff, req, 2*prompt)
}

// hasData reports whether the model has a tool that could tell it anything, which running code cannot.
func (r *run) hasData() bool {
	allowed := catalog.Subset(r.transcript.Question().Tools)
	return slices.ContainsFunc(r.cfg.ServerTools, func(t json.RawMessage) bool { return allowed.Has(wire.ToolName(t)) }) ||
		slices.ContainsFunc(r.cfg.Tools, func(t Tool) bool {
			return allowed.Has(t.Name) && t.Describe == nil && !t.External && t.Callers != CodeOnly
		})
}
