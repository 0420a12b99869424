package server

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/record"
)

// A scene is how one run of a conversation now looks on the page.
type scene struct {
	Run    int           `json:"run" jsonschema:"its place in the conversation, from 0"`
	Status reckon.Status `json:"status"`
	Pieces []piece       `json:"pieces" jsonschema:"all of them, in order"`
}

// A piece is one element of a scene.
type piece struct {
	Key  string `json:"key"`
	Slot string `json:"slot" jsonschema:"where a new one goes, at the end: head, work, waiting or tail"`
	HTML string `json:"html,omitempty" jsonschema:"absent if it has not changed"`
}

func (s *Server) view(c *call) error {
	from, err := number("from", c.FormValue("from"), 0, 0, math.MaxInt32)
	if err != nil {
		return err
	}
	opts := s.pageOptions(c)
	opts.Subagent = func(id string) ([]record.Entry, error) { return c.store.Entries(c.Context(), id, 0) }
	st := &stream{call: c, stay: c.FormValue("stay") == "true"}
	st.format = &viewWriter{
		stream: st, runner: s.runner, report: audit.New(c.id, nil, opts), real: reckon.NewReplay(c.id, nil), from: from,
	}
	return s.stream(st)
}

// A viewWriter is the format of the page: scenes, whose rounds are those of a report.
type viewWriter struct {
	stream   *stream
	runner   *Runner
	report   *audit.Report
	real     *reckon.Replay // not redacted, for the calls that await approval
	asked    []record.Entry // each question
	files    []journal.File
	job      journal.Job
	activity string // what the latest run last said that it is doing, until its next entry
	unread   []reckon.Message
	looked   int // the stream's looks at the journal when they were read

	lastEntry time.Time // when it was recorded
	seen      time.Time // when the journal was last told that the page is open

	fresh   []record.Entry // that the report has yet to take
	draft   draft
	dirty   bool
	from    int               // the first run that may have changed
	sent    map[string]uint64 // the hash of each piece of that run
	settled int               // the Seq of the last round that can no longer change
}

// A draft is the reply that is streaming.
type draft struct {
	Open            bool
	Round           int
	Thinking, Words strings.Builder
}

func (v *viewWriter) entry(e record.Entry) {
	v.fresh, v.dirty, v.activity = append(v.fresh, e), true, ""
	v.lastEntry = e.Time
	v.real.Add(e)
	if e.Question != nil {
		v.asked = append(v.asked, record.Entry{Seq: e.Seq, Copied: e.Copied, Question: &record.Question{Text: e.Question.Text}}) // without its attachments
	}
	if e.Request != nil || e.Reply != nil || e.End != nil {
		v.draft = draft{Open: e.Request != nil}
	}
}

func (v *viewWriter) live(n news) {
	switch {
	case n.kind == reckon.EventThinking:
		v.draft.Thinking.WriteString(n.text)
	case n.kind == reckon.EventText && v.stream.link == "": // the holder of a link gets words only once they are redacted
		v.draft.Words.WriteString(n.text)
	case n.whole != nil && n.whole.Kind == reckon.EventProgress:
		v.activity = n.whole.Text
	case n.whole != nil && n.whole.Kind == reckon.EventWait:
		v.activity = "Waiting for the model: " + n.whole.Text
		if n.whole.Wait >= time.Second {
			v.activity += fmt.Sprintf(". Next try in %v", n.whole.Wait.Round(time.Second))
		}
	default:
		return
	}
	v.dirty = true
}

func (v *viewWriter) queued() { v.activity, v.dirty = "Waiting for its turn", true }

func (v *viewWriter) take() (out []byte, pause time.Duration, err error) {
	v.noteSeen()
	if err := v.readInbox(); err != nil || !v.dirty {
		return nil, 0, err
	}
	began, recorded := time.Now(), len(v.fresh) > 0
	if slices.ContainsFunc(v.fresh, func(e record.Entry) bool { return e.Question != nil || e.End != nil }) {
		if v.files, err = v.stream.store.Files(v.stream.Context(), v.stream.id); err != nil {
			return nil, 0, err
		}
		if v.job, err = v.stream.store.Job(v.stream.Context(), v.stream.id); err != nil && !errors.Is(err, reckon.ErrNotFound) { // a subagent's has none
			return nil, 0, err
		}
	}
	v.report.Add(v.fresh...)
	v.fresh, v.dirty = nil, false
	for ; v.from < len(v.report.Runs); v.from++ {
		s, err := v.scene(v.from, recorded)
		if err != nil {
			return nil, 0, err
		}
		out = appendEvent(out, "scene", s)
		if v.from == len(v.report.Runs)-1 {
			break
		}
		clear(v.sent)
	}
	// However long the reply or the round, drawing it takes a small share of the time.
	return out, min(max(60*time.Millisecond, 10*time.Since(began)), 2*time.Second), nil
}

// readInbox follows the messages that wait for the run, whenever the stream has looked at the journal.
func (v *viewWriter) readInbox() error {
	st := v.stream
	if v.looked == st.looks || st.link != "" || !v.dirty && v.report.Status == reckon.Done {
		return nil
	}
	unread, err := st.store.Inbox(st.Context(), st.id, 0)
	v.unread, v.looked, v.dirty = unread, st.looks, v.dirty || !slices.Equal(unread, v.unread)
	return err
}

var hashSeed = maphash.MakeSeed()

// scene draws a run. Unless something was recorded, only its draft has changed.
func (v *viewWriter) scene(n int, recorded bool) (s scene, err error) {
	run, t := v.report.Runs[n], v.runView(n)
	s = scene{Run: n, Status: run.Status}
	before := v.sent
	v.sent = make(map[string]uint64, len(before))
	add := func(slot, key string, stale bool, write func(io.Writer) error) {
		p := piece{Key: key, Slot: slot}
		old, had := before[key]
		v.sent[key] = old
		if stale || !had {
			var html strings.Builder
			err = cmp.Or(err, write(&html))
			v.sent[key] = maphash.String(hashSeed, html.String())
			if v.sent[key] != old {
				p.HTML = html.String()
			}
		}
		s.Pieces = append(s.Pieces, p)
	}

	add("head", "question", false, draw("question", t))
	for i, text := range t.Messages() {
		add("head", fmt.Sprint("added-", i), false, draw("message", text))
	}
	add("work", "summary", recorded || t.Activity != "", draw("summary", t))
	for i, round := range run.Timeline[t.Skipped:] {
		last := t.Skipped+i == len(run.Timeline)-1
		switch {
		case last && t.Latest && v.draft.Open:
			v.draft.Round = round.Number
			add("work", fmt.Sprint("draft-", round.Seq), true, draw("draft", &v.draft))
			continue
		case last && (run.Status == reckon.Done || run.PlanPending):
			round = withoutAnswer(round)
		}
		// A round can change until the next has had its reply.
		add("work", fmt.Sprint("round-", round.Seq), recorded && round.Seq > v.settled, func(w io.Writer) error { return abridged(round).HTML(w) })
	}
	if n := len(run.Timeline); n > 2 {
		v.settled = run.Timeline[n-3].Seq
	}
	if t.Latest && !t.ReadOnly {
		awaited := waitingOf(v.real.Result())
		if awaited.Plan != "" {
			add("waiting", "plan", false, draw("plan", awaited.Plan))
		}
		for _, call := range inOrderOf(run, awaited.Pending) {
			add("waiting", "call-"+call.ID, false, draw("approval", call))
		}
		for _, m := range v.unread {
			add("waiting", fmt.Sprint("message-", m.ID), recorded, draw("unread", object{"Text": v.runner.agent.Redact(m.Text), "Status": run.Status}))
		}
	}
	add("tail", "outcome", recorded, draw("outcome", t))
	add("tail", "bill", recorded, draw("bill", t)) // by itself, since a renewal changes it while the answer is being read
	return s, err
}

func (v *viewWriter) runView(n int) runView {
	run, asked := v.report.Runs[n], v.asked[n]
	t := runView{
		Run: run, Wording: asked.Question.Text, Latest: n == len(v.report.Runs)-1, Asked: asked.Seq, Next: math.MaxInt32,
		Skipped: max(len(run.Timeline)-shownRounds, 0), ReadOnly: v.stream.link != "", Inherited: asked.Copied,
		files: v.files, sources: v.runner.sourcesAt(v.files, asked.Seq), runner: v.runner,
	}
	if n > 0 {
		t.since = v.asked[n-1].Seq
	}
	if t.Latest {
		t.job, t.Activity = v.job, v.activity
	} else {
		t.Next = v.asked[n+1].Seq
	}
	return t
}

// inOrderOf sorts calls as the model made them. They are recorded in the order that they happened to start.
func inOrderOf(run *audit.Run, calls []reckon.Call) []reckon.Call {
	place := func(c reckon.Call) int {
		return slices.IndexFunc(run.Timeline[len(run.Timeline)-1].Steps, func(s audit.Step) bool { return s.Call != nil && s.Call.ID == c.ID })
	}
	slices.SortStableFunc(calls, func(a, b reckon.Call) int { return place(a) - place(b) })
	return calls
}

// withoutAnswer returns a copy of the last round that lacks its last words, which the outcome or the plan's form shows.
func withoutAnswer(round *audit.Round) *audit.Round {
	short := *round
	if n := len(short.Steps); n > 0 && short.Steps[n-1].Type == audit.StepText {
		short.Steps = short.Steps[:n-1]
	}
	return &short
}

// The page shows so many of a run's last rounds, and of a script's first calls. The report has them all.
const shownRounds, shownCalls = 100, 200

// abridged returns a copy of a round that a browser can redraw many times a second.
func abridged(round *audit.Round) *audit.Round {
	short := *round
	short.Steps = slices.Clone(short.Steps)
	for i, step := range short.Steps {
		if step.Call != nil && len(step.Call.Calls) > shownCalls {
			call := *step.Call
			note := fmt.Sprintf("These are the first %d of its %d calls. The report has them all.", shownCalls, len(call.Calls))
			call.Calls, call.Notes = call.Calls[:shownCalls], append([]string{note}, call.Notes...)
			short.Steps[i].Call = &call
		}
	}
	return &short
}
