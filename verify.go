package reckon

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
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

// A tracer holds a conversation's evidence, if its agent verifies answers or it has a rerun.
type tracer struct {
	evidence figures.Evidence
	keeps    bool

	// The answer that was last traced, and its figures. A check and the end ask for the same.
	answer  string
	figures []record.Figure
}

func (t *tracer) add(e *record.Entry) {
	if t.keeps = t.keeps || e.Question != nil && e.Question.Rerun != nil; t.keeps || e.Settings != nil {
		t.evidence.Add(e)
		t.figures = nil
	}
}

func (t *tracer) trace(answer string) []record.Figure {
	if t.figures == nil || t.answer != answer {
		t.answer, t.figures = answer, append([]record.Figure{}, figures.Trace(answer, t.evidence.Sources())...)
	}
	return t.figures
}

// addFigures gives the end of a run the figures of its answer, if it has one.
func (w *recorder) addFigures(end *record.End) {
	answered := !slices.Contains([]Status{Failed, Cancelled, AwaitingApproval}, Status(end.Status))
	if w.agent.cfg.Verify.on() && answered && end.Figures == nil {
		end.Figures = w.tracer.trace(w.replay.Result().Answer)
	}
}

// checkFigures is the answer check of [VerifyRepair]. It refuses only where the model can do better.
func (r *run) checkFigures(_ context.Context, a Answer) error {
	if a.Last || !r.canRepair() {
		return nil
	}
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	t := &r.log.tracer
	if t.evidence.SentBack() || !t.evidence.HasResults() && !r.hasData() {
		return nil
	}
	if finding := figures.Finding(a.Text, t.trace(a.Text)); finding != "" {
		return errors.New(finding)
	}
	return nil
}

// canRepair reports whether the limits leave room for a call and a new answer, so that the run can still end as done.
func (r *run) canRepair() bool {
	req, _ := r.rules.Request()
	prompt := spend.PromptBound(req, r.transcript.Size()) + correctionRoom
	return r.transcript.Rounds()+2 <= r.rules.MaxRounds && r.rules.Caps.Afford(r.rules.Tariff, req, 2*prompt)
}

// hasData reports whether the model has a tool that could tell it anything, which running code cannot.
func (r *run) hasData() bool {
	return len(r.cfg.ServerTools) > 0 || slices.ContainsFunc(r.cfg.Tools, func(t Tool) bool {
		return t.Describe == nil && !t.External && t.Callers != CodeOnly && (r.transcript.Question().Tools == nil || slices.Contains(r.transcript.Question().Tools, t.Name))
	})
}

// shownFigures returns the figures with what they quote of a result redacted.
func shownFigures(shown *redact.Redactor, all []record.Figure) []record.Figure {
	all = slices.Clone(all)
	for i := range all {
		f := &all[i]
		f.Value, f.Row, f.Column = shown.String(f.Value), shown.String(f.Row), shown.String(f.Column)
	}
	return all
}

func (c *Config) checkVerify() error {
	if v := cmp.Or(c.Verify, VerifyOff); v != VerifyOff && !v.on() {
		return errors.New("unknown way to verify " + string(v) + ": use repair, flag or off")
	}
	return nil
}
