// Package rerun does the work behind an answer again, with no model. [Plan]
// picks the calls from the record. The loop then asks [Run.Next] for each reply in
// place of a model, so a rerun is approved, recorded and resumed like any run.
package rerun

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/internal/pynames"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// A step is a call that the model made, with its result.
type step struct {
	record.Call
	proposed json.RawMessage // the input as the hooks got it
	result   *record.Result
	request  int  // the seq of the request that it answered
	latest   bool // it belongs to the latest question
	needed   bool
}

func (s *step) code() string { return gjson.GetBytes(s.Input, "code").Str }

// A history is what a plan needs of a conversation.
type history struct {
	evidence figures.Evidence
	steps    []*step
	question string
	answer   string
	end      *record.End
	answers  map[string]json.RawMessage // of ask_model
}

func read(entries []record.Entry) *history {
	h, open, request := &history{answers: map[string]json.RawMessage{}}, map[string]*step{}, 0
	asked := map[string]json.RawMessage{} // the inputs of ask_model
	for i := range entries {
		e := &entries[i]
		h.evidence.Add(e)
		switch {
		case e.Question != nil:
			h.answer, h.end = "", nil
			if e.Question.Rerun != nil {
				h.question = e.Question.Rerun.Question
				maps.Copy(h.answers, e.Question.Rerun.Answers)
			} else if question, isWords := strings.CutPrefix(e.Question.Text, wordsLead); isWords {
				h.question = question
				continue // its answer is about the rerun's files
			} else {
				h.question = e.Question.Text
			}
			for _, s := range h.steps {
				s.latest = false
			}
		case e.Request != nil:
			request = e.Seq
		case e.Reply != nil && e.Reply.Discarded == "":
			h.answer = cmp.Or(wire.Words(e.Reply.Blocks), h.answer)
			for _, b := range e.Reply.Blocks {
				if b.Type == "tool_use" && !b.FromCode {
					open[b.ID] = &step{Call: record.Call{ID: b.ID, Tool: b.Name, Input: b.Input}, proposed: b.Input, request: request, latest: true}
					h.steps = append(h.steps, open[b.ID])
				}
			}
		case e.Call != nil && e.Call.Tool == figures.AskModel:
			asked[e.Call.ID] = e.Call.Input
		case e.Result != nil && e.Result.Tool == figures.AskModel:
			noteAnswers(h.answers, asked[e.Result.ID], e.Result)
		case e.Call != nil && open[e.Call.ID] != nil:
			s := open[e.Call.ID]
			if s.Tool != e.Call.Tool { // the model named it in the input of another
				s.proposed = json.RawMessage(gjson.GetBytes(s.Input, "input").Raw)
			}
			s.Call = *e.Call // as it really ran
		case e.Approval != nil && e.Approval.Edited && open[e.Approval.ID] != nil:
			s := open[e.Approval.ID]
			s.Tool, s.proposed = e.Approval.Tool, e.Approval.Input
		case e.Result != nil && open[e.Result.ID] != nil:
			open[e.Result.ID].result = e.Result
		case e.End != nil:
			h.end = e.End
		}
	}
	h.steps = slices.DeleteFunc(h.steps, func(s *step) bool { return s.result == nil || s.result.Subagent != "" })
	return h
}

// Plan returns the calls that the latest answer of a conversation and its files rest on.
func Plan(id string, entries []record.Entry) (*record.Rerun, error) {
	h := read(entries)
	if h.end == nil || h.end.Status != record.Done && h.end.Status != record.MaxRounds {
		return nil, fmt.Errorf("conversation %s has no finished answer to rerun", id)
	}
	sources, traced := h.evidence.Sources(), h.end.Figures
	if traced == nil {
		traced = figures.Trace(h.answer, sources)
	}
	h.choose(traced)

	plan := &record.Rerun{Of: id, Question: h.question, Columns: columnsIn(sources), Answers: h.answers}
	places, round := map[string]int{}, -1
	var last *step
	for _, s := range h.steps {
		if !s.needed {
			continue
		}
		if last == nil || last.request != s.request || s.code() != "" && last.code() != "" { // scripts keep their order
			round++
		}
		last, places[s.ID] = s, len(plan.Calls)
		call := record.RerunCall{Round: round, Tool: s.Tool, Input: s.Input, Failed: s.result.IsError}
		if !bytes.Equal(s.proposed, s.Input) {
			call.Proposed = s.proposed
		}
		plan.Calls = append(plan.Calls, call)
	}
	if len(plan.Calls) == 0 {
		return nil, errors.New("the answer rests on no call that can be made without a model, as hosted code and subagents cannot")
	}
	plan.Quotes = h.quotes(traced, sources, places)
	for _, s := range sources {
		if place, ok := places[s.Call]; ok && slices.ContainsFunc(plan.Quotes, func(q record.Quote) bool { return q.Call == place }) {
			plan.Calls[place].Rows = rowDigests(s.Text)
		}
	}
	return plan, nil
}

// choose marks the steps that are needed.
func (h *history) choose(traced []record.Figure) {
	quoted, made := false, map[string]bool{}
	for _, s := range slices.Backward(h.steps) {
		s.needed = slices.ContainsFunc(traced, func(f record.Figure) bool { return f.Call == s.ID })
		quoted = quoted || slices.ContainsFunc(traced, func(f record.Figure) bool { return f.Call == s.ID && !f.File })
		for _, file := range s.result.Files {
			s.needed = s.needed || s.latest && !s.result.IsError && !made[file]
			made[file] = true
		}
	}
	for _, s := range h.steps { // with no figure to go by, any of the question's results may matter
		s.needed = s.needed || !quoted && s.latest && !s.result.IsError && (s.ReadOnly || s.code() != "")
	}
	h.chooseScripts()
}

// chooseScripts adds the scripts whose variables or files a needed one uses.
func (h *history) chooseScripts() {
	bound := map[string]bool{}
	for _, s := range h.steps {
		for name := range pynames.Read(s.code()).Binds {
			bound[name] = true
		}
	}
	wanted, later := map[string]bool{}, ""
	for _, s := range slices.Backward(h.steps) {
		if s.code() == "" {
			continue
		}
		script := pynames.Read(s.code())
		for name := range wanted {
			s.needed = s.needed || script.Binds[name] || script.Changes[name] && !s.result.IsError
		}
		s.needed = s.needed || slices.ContainsFunc(s.result.Files, func(file string) bool { return pynames.ReadsFile(later, filepath.Base(file)) })
		if !s.needed {
			continue
		}
		for name := range script.Defines {
			if !s.result.IsError { // or it may not have got that far
				delete(wanted, name)
			}
		}
		for name := range script.Free {
			if bound[name] {
				wanted[name] = true
			}
		}
		later += s.code()
	}
}

// headers returns what the answer calls the column of each figure, by the figure's start.
func (h *history) headers() map[int]string {
	if h.end.Rerun == nil {
		return figures.Headers(h.answer)
	}
	headers := map[int]string{}
	found := slices.DeleteFunc(slices.Clone(h.end.Rerun.Changes), func(c record.Change) bool { return c.Now == "" })
	for i, f := range h.end.Figures[:min(len(found), len(h.end.Figures))] {
		headers[f.Start] = found[i].Column
	}
	return headers
}

// quotes returns each cell that the answer quotes, once, and the traced figures that no call of the plan gives.
func (h *history) quotes(traced []record.Figure, sources []figures.Source, places map[string]int) (all []record.Quote) {
	readers, headers := map[string]figures.Reader{}, h.headers()
	for i := range sources {
		if _, ok := places[sources[i].Call]; ok {
			readers[sources[i].Call] = figures.NewReader(&sources[i])
		}
	}
	for i, f := range traced {
		same := func(other record.Figure) bool {
			return other.Call == f.Call && other.Offset == f.Offset && other.Value == f.Value
		}
		if !f.Traced || f.File || slices.ContainsFunc(traced[:i], same) {
			continue
		}
		q := record.Quote{Call: -1, Text: f.Text, Value: f.Value, Row: f.Row, Column: f.Column}
		if place, ok := places[f.Call]; ok {
			q = readers[f.Call].Quote(f)
			q.Call = place
		}
		q.Header = headers[f.Start]
		if q.Call < 0 && q.Row == "" {
			q.Sentence = sentenceAt(h.answer, f.Start)
		}
		all = append(all, q)
	}
	return all
}

// sentenceAt returns the sentence of a text that has the byte at an offset.
func sentenceAt(text string, offset int) string {
	for line := range strings.Lines(text) {
		for sentence := range strings.SplitAfterSeq(line, ". ") {
			if offset < len(sentence) {
				return strings.TrimSpace(sentence)
			}
			offset -= len(sentence)
		}
	}
	return ""
}

const wordsLead = "The calls above were made again on the data as it is now. From their results alone, and with no further call, write a new answer to this question. " +
	"Say so if a warning above bears on it, and place any chart as ![title](name.png).\n\n"

// AskForWords returns the question that has a model write the answer anew, after the rerun.
func AskForWords(plan *record.Rerun) string { return wordsLead + plan.Question }
