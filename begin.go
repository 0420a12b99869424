package reckon

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/record"
)

// maxQuestion is the size of a question with its attachments, encoded. The API takes 32 MB in all.
const maxQuestion = 30 << 20

// ask begins a run, first tying up whatever the last one left open.
func (r *run) ask(text string, attachments []Attachment, format json.RawMessage) error {
	if blank(text) {
		return errors.New("the question is empty")
	}
	text = r.credentials.String(strings.ToValidUTF8(text, "\uFFFD"))
	q := &record.Question{Text: text, Format: format, Plan: r.cfg.Plan, Model: r.cfg.Model, Meta: r.cfg.Meta}
	size := len(text)
	for _, a := range attachments {
		block, err := a.block(r.model)
		if err != nil {
			return err
		}
		q.Attachments, size = append(q.Attachments, block), size+len(block.Raw)
	}
	if size > maxQuestion {
		return fmt.Errorf("the question and its attachments come to %d MB, and the limit is %d MB", size>>20, maxQuestion>>20)
	}
	depth, why, err := r.chooseDepth(text)
	if err != nil {
		return err
	}
	q.Depth, q.Why = string(depth), why

	s := r.state
	if s.settings == nil {
		settings := r.tools.settings
		if caller := r.conv.caller; caller != nil {
			settings = &record.Settings{Prefix: settings.Prefix, Parent: caller.run.conv.id}
		}
		r.append(record.Entry{Settings: settings})
	}
	r.chargeLostRequest()
	r.abandonCalls()
	if len(s.serverCalls) > 0 {
		r.giveUpContainer("")
	}
	if r.callOff("a new question was asked") {
		if err := r.commit(); err != nil { // a journal gets each end as the last of a batch
			return err
		}
	}
	r.append(record.Entry{Question: q})
	return nil
}

// callOff ends the last run as cancelled, unless its last reply had settled it.
// It reports whether that run was still open.
func (r *run) callOff(reason string) bool {
	switch s := r.state; {
	case s.verdict != "":
		r.conclude()
	case s.active || s.ended == AwaitingApproval:
		r.chargeLostRequest()
		r.append(record.Entry{End: &record.End{Status: string(Cancelled), Error: reason}})
	default:
		return false
	}
	return true
}

// resume reopens the last run, if there is more that this agent can do for it.
func (r *run) resume() error {
	s := r.state
	switch {
	case s.question == nil:
		return r.notFound()
	case s.ended == Done, s.ended == MaxRounds && s.rounds() >= r.cfg.MaxRounds:
	case s.seq == s.asked: // it was only submitted
	case s.seq == s.opened && bytes.Equal(s.meta, r.cfg.Meta): // or reopened, and there is nothing new to record
	default:
		r.chargeLostRequest()
		r.append(record.Entry{Resume: &record.Resume{Meta: r.cfg.Meta}})
		if d := r.cfg.Depth; d != "" && d != Auto && string(d) != s.question.Depth {
			r.note(record.Note{Topic: record.TopicAdjusted, Text: fmt.Sprintf("this question stays at depth %s; %s holds from the next", s.question.Depth, d)})
		}
	}
	return nil
}

func (r *run) notFound() error { return fmt.Errorf("conversation %s: %w", r.conv.id, ErrNotFound) }

// chargeLostRequest closes what was in flight at a crash: the run's own request, or those of its subagents.
func (r *run) chargeLostRequest() {
	if q := r.state.request; q != nil {
		r.append(record.Entry{Reply: &record.Reply{Discarded: "the run was interrupted during this reply", Spend: q.Worst}})
	}
	for _, n := range slices.Clone(r.state.owed) {
		r.note(record.Note{Topic: record.TopicSubagent, Subagent: n.Subagent, Spend: n.Worst})
	}
}
