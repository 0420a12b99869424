package figures

import (
	"slices"

	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

// A Tracer follows a conversation, to trace its answers as they come.
type Tracer struct {
	Evidence
	// On says that the evidence is kept. A rerun, which needs it, turns it on.
	On bool

	// The answer that was last traced, and its figures. A check and the end of the run ask for the same.
	answer  string
	figures []record.Figure
}

// Add takes the next entry.
func (t *Tracer) Add(e *record.Entry) {
	t.On = t.On || e.Question != nil && e.Question.Rerun != nil
	if t.On || e.Settings != nil {
		t.Evidence.Add(e)
		t.figures = nil
	}
}

// Trace returns the figures of an answer, in a list that is never nil.
func (t *Tracer) Trace(answer string) []record.Figure {
	if t.figures == nil || t.answer != answer {
		t.answer, t.figures = answer, Trace(answer, t.Sources())
	}
	if t.figures == nil {
		t.figures = []record.Figure{}
	}
	return t.figures
}

// Redacted returns figures with what they quote of a result redacted.
func Redacted(shown *redact.Redactor, all []record.Figure) []record.Figure {
	all = slices.Clone(all)
	for i := range all {
		f := &all[i]
		f.Value, f.Row, f.Column = shown.String(f.Value), shown.String(f.Row), shown.String(f.Column)
	}
	return all
}
