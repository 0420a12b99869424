package server

import (
	"cmp"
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
	HTML string `json:"html,omitempty" jsonschema:"absent if it has not changed"`
}

func (s *Server) view(c *call) error {
	from, err := number("from", c.FormValue("from"), 0, 0, math.MaxInt32)
	if err != nil {
		return err
	}
	opts := s.auditOptions()
	opts.Live = true
	opts.Subagent = func(id string) ([]record.Entry, error) { return c.store.Entries(c.Context(), id, 0) }
	return s.stream(c, 0, &viewWriter{
		call: c, report: audit.New(c.id, nil, opts), real: reckon.NewReplay(c.id, nil), from: from,
	})
}

// A viewWriter is the format of the page: scenes, whose rounds are those of a report.
type viewWriter struct {
	*call
	report *audit.Report
	real   *reckon.Replay // not redacted, for the calls that await approval
	asked  []int          // the Seq of each question
	files  []journal.File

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
	v.fresh, v.dirty = append(v.fresh, e), true
	v.real.Add(e)
	if e.Question != nil {
		v.asked = append(v.asked, e.Seq)
	}
	if e.Request != nil || e.Reply != nil || e.End != nil {
		v.draft = draft{Open: e.Request != nil}
	}
}

func (v *viewWriter) live(n news) {
	if n.nested != nil {
		return
	}
	if v.dirty = true; n.kind == reckon.EventThinking {
		v.draft.Thinking.WriteString(n.text)
	} else {
		v.draft.Words.WriteString(n.text)
	}
}

func (v *viewWriter) take() (out []byte, pause time.Duration, err error) {
	if !v.dirty {
		return nil, 0, nil
	}
	began, recorded := time.Now(), len(v.fresh) > 0
	if slices.ContainsFunc(v.fresh, func(e record.Entry) bool { return e.Question != nil || e.End != nil }) {
		if v.files, err = v.store.Files(v.Context(), v.id); err != nil {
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
		if out = appendEvent(out, "scene", s); v.from == len(v.report.Runs)-1 {
			break
		}
		clear(v.sent)
	}
	// However long the reply or the round, drawing it takes a small share of the time.
	return out, min(max(60*time.Millisecond, 10*time.Since(began)), 2*time.Second), nil
}

var hashSeed = maphash.MakeSeed()

// scene draws a run. Unless something was recorded, only its draft has changed.
func (v *viewWriter) scene(n int, recorded bool) (s scene, err error) {
	run, latest := v.report.Runs[n], n == len(v.report.Runs)-1
	s = scene{Run: n, Status: run.Status}
	before := v.sent
	v.sent = make(map[string]uint64, len(before))
	add := func(key string, stale bool, write func(io.Writer) error) {
		p := piece{Key: key}
		old, had := before[key]
		if v.sent[key] = old; stale || !had {
			var html strings.Builder
			err = cmp.Or(err, write(&html))
			if v.sent[key] = maphash.String(hashSeed, html.String()); v.sent[key] != old {
				p.HTML = html.String()
			}
		}
		s.Pieces = append(s.Pieces, p)
	}
	t := turn{Run: run, Latest: latest, Asked: v.asked[n], Next: math.MaxInt32, Skipped: max(len(run.Timeline)-shownRounds, 0), files: v.files}
	if n > 0 {
		t.since = v.asked[n-1]
	}
	if !latest {
		t.Next = v.asked[n+1]
	} else {
		t.Waiting = inOrderOf(run, waitingOf(v.real.Result()).Pending)
	}

	add("question", false, draw("question", t))
	add("summary", recorded, draw("summary", t))
	for i, round := range run.Timeline[t.Skipped:] {
		last := t.Skipped+i == len(run.Timeline)-1
		switch {
		case last && latest && v.draft.Open:
			v.draft.Round = round.Number
			add(fmt.Sprint("draft-", round.Seq), true, draw("draft", &v.draft))
			continue
		case last && run.Status == reckon.Done:
			round = withoutAnswer(round)
		}
		// A round can change until the next has had its reply.
		add(fmt.Sprint("round-", round.Seq), recorded && round.Seq > v.settled, func(w io.Writer) error { return abridged(round).HTML(w) })
	}
	if n := len(run.Timeline); n > 2 {
		v.settled = run.Timeline[n-3].Seq
	}
	add("outcome", recorded, draw("outcome", t))
	return s, err
}

// inOrderOf sorts calls as the model made them. They are recorded in the order that they happened to start.
func inOrderOf(run *audit.Run, calls []reckon.Call) []reckon.Call {
	place := func(c reckon.Call) int {
		return slices.IndexFunc(run.Timeline[len(run.Timeline)-1].Steps, func(s audit.Step) bool { return s.Call != nil && s.Call.ID == c.ID })
	}
	slices.SortStableFunc(calls, func(a, b reckon.Call) int { return place(a) - place(b) })
	return calls
}

// withoutAnswer returns a copy of the last round that lacks its last words, which the outcome shows.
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
