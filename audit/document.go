package audit

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/internal/spell"
)

// A document is a form that is written from top to bottom: text or Markdown.
// Its methods take text of any origin, and keep it text.
type document interface {
	heading(level int, title, detail string)
	line(text string)
	quote(label, text string)
	answer(markdown string)
	code(label string, s source)
	table(rows [][]string)
	// nested returns the document for the parts of something.
	nested() document
}

// How much a document shows of what can be very long. JSON has it all.
const (
	inputLines  = 40
	outputLines = 10
	nestedCalls = 20
)

func (r *Report) write(d document) {
	d.heading(1, "Conversation "+r.ID, when(len(r.Runs) > 1, r.describe()))
	for i, run := range r.Runs {
		d.heading(2, fmt.Sprintf("Run %d: %s", i+1, words(run.Status)), run.describe())
		d.quote("Question", run.Question)
		run.writeTimeline(d, 3)
		run.writeThinking(d)
		run.writeOutcome(d)
	}
}

func (r *Run) writeTimeline(d document, level int) {
	writeNotes(d.nested(), r.Notes)
	for _, round := range r.Timeline {
		d.heading(level, round.title(), round.describe())
		in := d.nested()
		if round.Discarded != "" {
			in.line(round.Discarded)
		}
		for _, step := range round.Steps {
			switch {
			case step.Call != nil:
				step.Call.write(in, level+1)
			case step.Type == StepThinking:
				in.quote("Thinking", cmp.Or(cut(oneLine(step.Text), previewLength), withheld))
			case !r.isAnswer(step):
				in.quote("Said", step.Text)
			}
		}
		writeNotes(in, round.Notes)
	}
}

const withheld = "(withheld by the API)"

// isAnswer reports whether a step has the words that are shown as the answer, and so need not be twice.
func (r *Run) isAnswer(s Step) bool {
	return s.Type == StepText && strings.TrimSpace(s.Text) == strings.TrimSpace(r.Answer)
}

func writeNotes(d document, notes []Note) {
	for _, n := range notes {
		d.line("Note: " + n.Text)
	}
}

func (c *Call) write(d document, level int) {
	d.heading(level, c.Tool, join(c.describe(), when(c.State == CallAwaiting, c.ID)))
	in := d.nested()
	for _, s := range c.sources() {
		if c.State != CallAwaiting { // whoever decides must see all of it
			s.Text = excerpt(s.Text, inputLines)
		}
		in.code("Input", s)
	}
	for _, inner := range c.Calls[:min(len(c.Calls), nestedCalls)] {
		in.line(join("Called "+inner.Tool+" "+inner.gist(), inner.describe()))
	}
	if more := len(c.Calls) - nestedCalls; more > 0 {
		in.line("[" + spell.Count(more, "more call") + "]")
	}
	if c.Report != nil {
		for _, run := range c.Report.Runs {
			in.line(join("Subagent "+run.ID, run.Model, words(run.Status), cost(run.spend())))
			run.writeTimeline(in, level+1)
		}
	}
	if c.Output != "" {
		in.code(cmp.Or(when(c.IsError, "Error"), "Output"), source{Text: excerpt(c.Output, outputLines)})
	}
	for _, note := range c.Notes {
		in.line("Note: " + note)
	}
}

func (r *Run) writeThinking(d document) {
	if len(r.Thinking.Log) == 0 {
		return
	}
	d.heading(3, "Thinking", "")
	in := d.nested()
	in.table(r.Thinking.table())
	log := [][]string{{"Log", "Round", "Chars", "Tokens"}}
	for _, t := range r.Thinking.Log {
		log = append(log, []string{positionNames[t.Position], number(t.Round), number(t.Chars), number(t.Tokens)})
	}
	in.table(log)
	if r.ThinkingSummary != "" {
		in.quote("Summary", r.ThinkingSummary)
	}
}

func (r *Run) writeOutcome(d document) {
	in := d.nested()
	d.heading(3, "Totals", "")
	for _, f := range r.facts() {
		in.line(f.Name + ": " + f.Value + when(f.Detail != "", " ("+f.Detail+")"))
	}
	if r.Plan != "" {
		d.heading(3, "Plan", "")
		in.answer(r.Plan)
	}
	if r.Answer != "" {
		d.heading(3, r.answerTitle(), "")
		in.answer(r.AnswerWithoutCharts())
	}
	if len(r.Figures) > 0 {
		d.heading(3, "Figures", figures.Tally(r.Figures))
		for _, f := range r.Figures {
			in.line(f.Text + ": " + r.report.originOf(f))
		}
	}
	if len(r.Files)+len(r.Citations) > 0 {
		d.heading(3, "Files and sources", "")
	}
	for _, file := range r.Files {
		in.line(file)
	}
	for _, c := range r.Citations {
		in.line(join(c.Title, c.URL))
	}
}
