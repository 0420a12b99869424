package reckon

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/cut"
	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

// A Replay turns the entries of a conversation into its events and results.
// A live run uses one too, so a report shows just what was seen at the time,
// without the deltas.
type Replay struct {
	given   *redact.Redactor
	shown   *redact.Redactor // the given redactor, with the patterns of the latest run
	result  Result           // of the latest run, less the fields that the Result method fills in
	tally   transcript.Tally
	request *record.Request // the latest request
	sent    time.Time       // when that request was sent, or a renewal after it
	blocks  []claude.Block  // of the latest reply
	calls   []Call          // the calls that have begun and have no result
	thought []string        // the start of the redacted thinking
	runes   int             // the length of thought, joined
	lost    string          // the words of a discarded reply, which are the work so far until one is kept

	askedIn map[string]string // for each call that awaits approval, the script that made it, or ""
	denied  []string          // the ids of denied calls that have no result yet
}

// NewReplay returns a Replay of conversation id that redacts with shown and the
// patterns that each run has recorded, or not at all if shown is nil.
func NewReplay(id string, shown *redact.Redactor) *Replay {
	return &Replay{given: shown, shown: shown, result: Result{ID: id, Status: Running}, request: &record.Request{}}
}

// Redactor returns what hides secrets in the latest run's events.
func (p *Replay) Redactor() *redact.Redactor { return p.shown }

// Add takes the next entry, and returns its event if it has one.
func (p *Replay) Add(e record.Entry) (Event, bool) {
	res := &p.result
	ev := Event{Seq: e.Seq, Time: e.Time, Round: p.tally.Rounds()}
	p.tally.Add(&e)
	if e.Time.After(res.Updated) && e.Renewal == nil { // which can come long after the end
		res.Updated = e.Time
	}
	switch {
	case e.Question != nil:
		q := e.Question
		p.shown = p.given.With(q.Patterns...)
		ev.Kind, ev.Round, ev.Text = EventQuestion, 0, p.shown.String(q.Text)
		*res = Result{ID: res.ID, Status: Running, Question: ev.Text, Model: q.Model, Depth: Depth(q.Depth), Started: e.Time, Updated: e.Time}
		p.calls, p.thought, p.runes, p.lost = nil, nil, 0, ""
		p.askedIn, p.denied = nil, nil
	case e.Resume != nil:
		p.shown = p.shown.With(e.Resume.Patterns...)
		ev.Kind, res.Status, res.Error = EventResume, Running, ""
		res.Figures, res.Rerun = nil, nil
	case e.Request != nil:
		q := e.Request
		p.request, p.sent, res.Model = q, e.Time, q.Model
		ev.Kind, ev.Request = EventRequest, &Request{q.Model, q.Thinking, q.MaxTokens, q.Compact}
		ev.Round++
	case e.Renewal != nil && e.Renewal.Worst != nil:
		p.sent = e.Time
		return ev, false
	case e.Reply != nil:
		p.reply(&ev, e.Reply)
	case e.Approval != nil:
		p.approval(&ev, e.Approval)
	case e.Call != nil:
		ev.Kind, ev.Call, ev.Parent = EventCall, p.call(e.Call), e.Call.Parent
		p.calls = append(without(p.calls, e.Call.ID), *ev.Call)
	case e.Result != nil:
		ev.Kind, ev.Call, ev.Parent = EventOutput, p.output(e.Result), e.Result.Parent
	case e.Plan != nil:
		ev.Kind, ev.Text, ev.Topic, res.Plan = EventPlan, e.Plan.Text, e.Plan.State, e.Plan.Text
		ev.By, res.PlanPending, res.Answer = e.Plan.By, e.Plan.State == record.Asked, "" // the words so far were the plan
	case e.Steer != nil && e.Note == nil:
		ev.Kind, ev.Topic, ev.Text = EventNote, record.TopicSteer, p.shown.String(e.Steer.Text)
	case e.Subagent != nil:
		if i := p.begun(e.Subagent.Call); i >= 0 {
			p.calls[i].Subagent = e.Subagent.ID
		}
		return ev, false
	case e.Note != nil:
		res.Files = append(res.Files, e.Note.Files...)
		ev.Kind, ev.Topic, ev.Text = EventNote, e.Note.Topic, e.Note.Text
		if r := e.Renewal; r != nil && r.Spend != nil {
			ev.Reply = &Reply{Model: r.Model, Spend: *r.Spend, Took: e.Time.Sub(p.sent)}
		}
		if e.Note.Topic != record.TopicFiles { // whose path the user needs
			ev.Text = p.shown.String(ev.Text)
		}
		return ev, ev.Text != ""
	case e.End != nil:
		res.Status, res.Error = Status(e.End.Status), p.shown.String(e.End.Error)
		res.Figures, res.Rerun = figures.Redacted(p.shown, e.End.Figures), e.End.Rerun
		ev.Kind, ev.Result = EventEnd, p.Result()
	default:
		return ev, false
	}
	return ev, true
}

// Result returns the latest run as it stands. Its status is [Running] until it has ended.
func (p *Replay) Result() *Result {
	r := p.result
	r.Answer = cmp.Or(p.lost, r.Answer)
	r.Files, r.Citations, r.Pending = append([]string{}, r.Files...), slices.Clone(r.Citations), slices.Clone(r.Pending)
	if r.Status == Cancelled { // nobody is asked any more, unless the run is resumed
		r.Pending, r.PlanPending = nil, false
	}
	if models := p.tally.ByModel(); len(models) > 1 {
		r.CostByModel = map[string]float64{}
		for _, m := range models {
			r.CostByModel[m.Model] = m.USD
		}
	}
	total := p.tally.Spend()
	r.Rounds, r.Usage, r.CacheHitRate = p.tally.Rounds(), total.Usage, total.Usage.HitRate()
	r.SavedUSD, r.CostEstimated, r.UnconfirmedUSD = total.SavedUSD, total.Estimated, total.UnconfirmedUSD
	if !total.Unpriced {
		r.CostUSD = new(total.USD)
	}
	r.ThinkingSummary = strings.Join(p.thought, "\n\n")
	if p.runes > summaryLength {
		const mark = " [cut]"
		r.ThinkingSummary = cut.Runes(r.ThinkingSummary, summaryLength-len(mark)) + mark
	}
	return &r
}

const summaryLength = 2000

func (p *Replay) reply(ev *Event, r *record.Reply) {
	res := &p.result
	ev.Kind, ev.Round = EventReply, ev.Round+1
	ev.Reply = &Reply{ID: r.ID, Model: p.request.Model, StopReason: r.StopReason, Spend: r.Spend, Took: ev.Time.Sub(p.sent)}
	if r.Discarded != "" {
		ev.Kind, ev.Text = EventDiscard, p.shown.String(r.Discarded)
		if r.StopReason != claude.StopRefusal && r.StopReason != claude.StopSchemaFailed && !p.request.Compact {
			p.lost = cmp.Or(wire.Words(r.Blocks), p.lost)
		}
		return
	}
	if p.request.Compact {
		return
	}
	res.Answer, p.lost, p.blocks = cmp.Or(wire.Words(r.Blocks), res.Answer), "", r.Blocks
	ev.Reply.Parts = make([]Part, len(r.Blocks))
	for i, b := range r.Blocks {
		part := Part{Type: b.Type, Text: b.Text, Tool: b.Name}
		switch {
		case b.Type == claude.TypeThinking:
			part.Text = p.shown.String(b.Text)
			p.summarize(strings.TrimSpace(part.Text))
		case b.IsServerCall():
			part.Text = string(p.shown.JSON(b.Input))
		}
		for _, c := range b.Citations() {
			c = claude.Citation{Title: p.shown.String(c.Title), URL: p.shown.String(c.URL), Quote: p.shown.String(c.Quote)}
			if !slices.Contains(res.Citations, c) {
				res.Citations = append(res.Citations, c)
			}
		}
		ev.Reply.Parts[i] = part
	}
}

func (p *Replay) approval(ev *Event, a *record.Approval) {
	res := &p.result
	ev.Kind, ev.Call, ev.Parent = EventApproval, p.call(&a.Call), a.Parent
	ev.Topic, ev.Text, ev.By, ev.Call.External = a.State, p.shown.String(a.Reason), a.By, a.External
	res.Pending = without(res.Pending, a.ID)
	delete(p.askedIn, a.ID)
	switch a.State {
	case record.Denied:
		p.denied = append(p.denied, a.ID)
	case record.Asked:
		res.Pending = append(res.Pending, *ev.Call)
		slices.SortStableFunc(res.Pending, func(a, b Call) int { return p.place(a.ID) - p.place(b.ID) }) // they ask in parallel
		if p.askedIn == nil {
			p.askedIn = map[string]string{}
		}
		p.askedIn[a.ID] = a.Parent
	}
}

func (p *Replay) summarize(thought string) {
	room := summaryLength + 1 - p.runes
	if thought == "" || room <= 0 {
		return
	}
	if len(p.thought) > 0 {
		p.runes += len("\n\n")
	}
	thought = cut.Runes(thought, room)
	p.thought, p.runes = append(p.thought, thought), p.runes+utf8.RuneCountInString(thought)
}

// place returns where a call stands in the latest reply, or -1 for one from code.
func (p *Replay) place(id string) int {
	return slices.IndexFunc(p.blocks, func(b claude.Block) bool { return b.ID == id })
}

func (p *Replay) call(c *record.Call) *Call {
	return &Call{ID: c.ID, Tool: c.Tool, Input: p.shown.JSON(c.Input)}
}

func (p *Replay) output(r *record.Result) *Call {
	res := &p.result
	c := &Call{ID: r.ID, Tool: r.Tool, Output: p.shown.String(r.Text), IsError: r.IsError, Took: r.Took, Files: r.Files, Subagent: r.Subagent}
	if i := p.begun(r.ID); i >= 0 {
		c.Input, c.Subagent = p.calls[i].Input, cmp.Or(c.Subagent, p.calls[i].Subagent)
		p.calls = slices.Delete(p.calls, i, i+1)
	}
	for _, note := range r.Notes {
		c.Notes = append(c.Notes, p.shown.String(note))
	}
	for _, file := range r.Files {
		if !slices.Contains(res.Files, file) {
			res.Files = append(res.Files, file)
		}
	}
	// A script that a crash has lost takes the calls that it waited for with it.
	res.Pending = slices.DeleteFunc(res.Pending, func(c Call) bool { return c.ID == r.ID || p.askedIn[c.ID] == r.ID })
	res.ToolCalls++
	if i := slices.Index(p.denied, r.ID); i >= 0 {
		p.denied = slices.Delete(p.denied, i, i+1)
	} else if r.IsError {
		res.ToolErrors++
	}
	return c
}

// begun returns the place of a call in p.calls, or -1.
func (p *Replay) begun(id string) int {
	return slices.IndexFunc(p.calls, func(c Call) bool { return c.ID == id })
}

func without(calls []Call, id string) []Call {
	return slices.DeleteFunc(calls, func(c Call) bool { return c.ID == id })
}
