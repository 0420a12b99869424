package reckon

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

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
	canRepair, hasData := r.canRepair(), r.hasData()
	return func(_ context.Context, a Answer) error {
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
