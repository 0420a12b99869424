package audit

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/record"
)

// builder is what a report needs to take further entries.
type builder struct {
	opts     Options
	replay   *reckon.Replay
	visited  map[string]bool // conversations, so that a damaged record cannot loop
	verbatim bool            // the model's words to the user are not redacted
	columns  secretColumns
	allCalls map[string]*Call // of the conversation, by id
	failedAt time.Time        // when the latest attempt was discarded, if the run has gone on since without a break
	earlier  record.Spend     // by the runs before the latest
	run      *Run
	round    *Round
	request  *record.Request
	calls    map[string]*Call // of the run, by id
	open     []*Call          // whose subagents may still be at work
}

func newReport(id string, entries []record.Entry, opts Options, visited map[string]bool) *Report {
	visited[id] = true
	r := &Report{Runs: []*Run{}, builder: builder{opts: opts, replay: reckon.NewReplay(id, opts.Redactor), visited: visited, allCalls: map[string]*Call{}}}
	r.columns.rules = opts.Redactor
	r.verbatim = opts.Live && len(visited) == 1 // a subagent's words are a tool's output
	r.Add(entries...)
	return r
}

// Add takes the entries that follow those that the report has, so that a page
// can follow a run. A Report is not safe for concurrent use.
func (r *Report) Add(entries ...record.Entry) {
	for _, e := range entries {
		if e.Question != nil || e.Resume != nil || e.End != nil {
			r.closeSubagents()
			r.failedAt = time.Time{}
		}
		if e.Subagent != nil && e.Subagent.Call != "" {
			r.openSubagent(e.Subagent)
		}
		if e.Question != nil {
			r.settle()
			r.earlier = r.Total
		}
		if ev, ok := r.replay.Add(e); ok && (r.run != nil || e.Question != nil) {
			r.columns.hideIn(&ev)
			r.take(&e, &ev)
		}
	}
	r.followSubagents()
	r.settle()
}

// settle works out what follows from the latest run as a whole.
func (r *Report) settle() {
	r.Result = r.replay.Result()
	if r.run != nil {
		answer := r.Answer
		r.run.Result, r.Answer, r.Plan = r.Result, r.said(answer), r.said(r.Plan)
		r.Figures = figures.Relocate(r.Figures, answer, r.Answer)
		r.columns.hideInResult(r.Result)
		r.Total = r.earlier.Add(r.run.spend())
		r.run.Thinking.settle(r.Usage.Thinking)
		r.run.Took = squeeze(r.run.bars())
	}
}

// said returns the model's words to the user as the report shows them.
func (r *Report) said(text string) string {
	if r.verbatim {
		return text
	}
	return r.columns.hide(r.replay.Redactor().String(text))
}

func (r *Report) take(e *record.Entry, ev *reckon.Event) {
	switch ev.Kind {
	case reckon.EventQuestion:
		r.run = &Run{Why: e.Question.Why, Timeline: []*Round{}, seq: e.Seq, report: r, attachments: images(e.Question.Attachments, "Attached image")}
		r.run.Thinking.Log = []Thought{}
		r.Runs, r.round, r.calls = append(r.Runs, r.run), nil, map[string]*Call{}
	case reckon.EventRequest:
		q := e.Request
		r.request = q
		if !r.failedAt.IsZero() {
			r.run.retries, r.failedAt = append(r.run.retries, span{r.failedAt, max(e.Time.Sub(r.failedAt), 0)}), time.Time{}
		}
		r.round = &Round{Number: ev.Round, Seq: e.Seq, Started: e.Time, Model: q.Model, Thinking: q.Thinking, Compaction: q.Compact, Steps: []Step{}}
		r.run.Timeline = append(r.run.Timeline, r.round)
	case reckon.EventReply, reckon.EventDiscard:
		if r.round != nil {
			r.reply(e.Reply, ev)
		}
		if ev.Kind == reckon.EventDiscard {
			r.failedAt = e.Time
		}
	case reckon.EventApproval:
		c := r.call(ev)
		c.Approval, c.Reason = ev.Topic, ev.Text
		if c.State != CallBegun {
			c.State = map[string]CallState{record.Asked: CallAwaiting, record.Approved: CallNotRun, record.Denied: CallDenied}[ev.Topic]
		}
	case reckon.EventCall:
		c := r.call(ev)
		c.State, c.Started = CallBegun, ev.Time
	case reckon.EventOutput:
		r.output(e.Result, ev)
	case reckon.EventPlan:
		r.run.Thinking.answering = 0 // it led to the plan
		what := map[string]string{record.Asked: "put forward", record.Approved: "taken up", record.Denied: "rejected"}[ev.Topic]
		if ev.By != "" && ev.Topic == record.Approved {
			what = "approved"
		}
		r.note(ev, "plan_"+ev.Topic, "The plan was "+what+when(ev.By != "", " by "+ev.By)+".")
	case reckon.EventNote:
		r.note(ev, ev.Topic, ev.Text)
		if r.round != nil && e.Note != nil {
			made := r.opts.products(e.Note.Files, nil, ev.Seq, false)
			r.round.pictures, r.run.products = append(r.round.pictures, picturesOf(made)...), append(r.run.products, made...)
		}
	case reckon.EventResume:
		r.note(ev, "resume", "Resumed on "+date(ev.Time)+".")
	case reckon.EventEnd:
		for _, c := range r.calls {
			if c.State == CallAwaiting && ev.Result.Status == reckon.Cancelled {
				c.State = CallNotRun
			}
		}
		if result := ev.Result; result.Status != reckon.Done {
			r.note(ev, "end", strings.TrimSuffix("Stopped ("+words(result.Status)+"): "+result.Error, ": "))
		}
	}
}

func (r *Report) note(ev *reckon.Event, topic, text string) {
	notes := &r.run.Notes
	if r.round != nil {
		notes = &r.round.Notes
	}
	*notes = append(*notes, Note{ev.Time, topic, text})
}

func (r *Report) reply(reply *record.Reply, ev *reckon.Event) {
	request := span{r.round.Started, max(ev.Reply.Took, 0)}
	if reply.Discarded != "" && reply.ID == "" && reply.Spend == r.request.Worst {
		request.took = 0 // it was lost in a crash, and has the time of the resume
	}
	// Replies that share a number are one round, which hosted code paused.
	if line, n := r.run.Timeline, len(r.run.Timeline); n > 1 && ev.Kind == reckon.EventReply && !r.round.Compaction {
		if last := line[n-2]; last.Number == r.round.Number && last.kept() {
			last.Notes = append(last.Notes, r.round.Notes...)
			r.run.Timeline, r.round = line[:n-1], last
		}
	}
	round := r.round
	round.requests, round.Took, round.Spend = append(round.requests, request), round.Took+request.took, round.Spend.Add(reply.Spend)
	round.StopReason, round.Discarded = reply.StopReason, ev.Text
	if !round.kept() {
		return
	}
	r.run.Thinking.add(round.Number, reply, ev.Reply.Parts)
	first := max(len(round.Steps)-1, 0)
	for i, part := range ev.Reply.Parts {
		r.block(reply.Blocks[i], part.Text)
	}
	for i := first; i < len(round.Steps); i++ {
		round.Steps[i].Text = r.said(round.Steps[i].Text)
	}
}

func (r *Round) kept() bool { return r.Discarded == "" && !r.Compaction }

// block adds a block of a reply, whose text is shown as given.
func (r *Report) block(b claude.Block, shown string) {
	steps := &r.round.Steps
	switch n := len(*steps); {
	case b.IsThinking():
		*steps = append(*steps, Step{Type: StepThinking, Text: strings.TrimSpace(shown)})
	case b.Type == claude.TypeText && n > 0 && (*steps)[n-1].Type == StepText: // citations split a text
		(*steps)[n-1].Text += shown
	case b.Type == claude.TypeText && strings.TrimSpace(shown) != "":
		*steps = append(*steps, Step{Type: StepText, Text: shown})
	case isCall(b):
		c := &Call{Call: reckon.Call{ID: b.ID, Tool: b.Name, Input: r.columns.known.JSON(r.replay.Redactor().JSON(b.Input))}, State: CallNotRun}
		if b.IsServerCall() {
			c.State, c.OnServer = CallBegun, true
		}
		r.place(c, gjson.GetBytes(b.Raw, "caller.tool_id").Str)
	case b.IsServerResult() && r.calls[b.ID] != nil:
		c := r.calls[b.ID]
		c.Output, c.IsError = serverOutput(b)
		c.Output = r.columns.hide(r.replay.Redactor().String(c.Output))
		c.finish()
	}
}

func isCall(b claude.Block) bool { return b.Type == claude.TypeToolUse || b.IsServerCall() }

// place puts a call under the one whose code made it, or else in the round.
func (r *Report) place(c *Call, parent string) {
	if p := r.calls[parent]; p != nil && parent != "" {
		p.Calls = append(p.Calls, c)
	} else if r.round != nil {
		r.round.Steps = append(r.round.Steps, Step{Type: StepCall, Call: c})
	}
	r.calls[c.ID], r.allCalls[c.ID] = c, c
}

// call returns the call that an event is about, as the event has it.
func (r *Report) call(ev *reckon.Event) *Call {
	c := r.calls[ev.Call.ID]
	// A script that runs again uses its ids again, and a subagent that does has a new conversation.
	if c == nil || c.State == CallDone || c.State == CallFailed || c.Subagent != "" && ev.Kind == reckon.EventCall {
		c = &Call{Call: *ev.Call}
		r.place(c, ev.Parent)
	}
	input := c.Input
	c.Call = *ev.Call
	if c.Input == nil {
		c.Input = input
	}
	return c
}

func (r *Report) output(result *record.Result, ev *reckon.Event) {
	c := r.call(ev)
	c.finish()
	c.Spend = result.Spend
	if c.Subagent == "" {
		made := r.opts.products(result.Files, images(result.Blocks, "Image from "+c.Tool), ev.Seq, result.IsError)
		c.pictures, r.run.products = picturesOf(made), append(r.run.products, made...)
	}
	r.closeSubagent(c)
}

func (c *Call) finish() {
	switch {
	case c.Approval == record.Denied:
		c.State = CallDenied
	case c.IsError:
		c.State = CallFailed
	default:
		c.State = CallDone
	}
}

// serverOutput returns what people can read of the result of a server's tool. Much of the rest is encrypted.
func serverOutput(b claude.Block) (text string, failed bool) {
	content := gjson.GetBytes(b.Raw, "content")
	if content.Type == gjson.String {
		return content.Str, gjson.GetBytes(b.Raw, "is_error").Bool()
	}
	var lines []string
	for _, item := range content.Array() {
		for _, field := range []string{"error_code", "error_message", "stdout", "stderr", "text", "title", "url", "tool_references.#.tool_name"} {
			for _, value := range item.Get(field).Array() {
				if value.Str != "" {
					lines = append(lines, strings.TrimSuffix(value.Str, "\n"))
				}
			}
		}
	}
	return strings.Join(lines, "\n"), content.Get("error_code").Exists() || content.Get("return_code").Int() != 0 || gjson.GetBytes(b.Raw, "is_error").Bool()
}
