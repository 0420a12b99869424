// Package audit turns the record of a conversation into a report: what the
// model thought, called and answered, how long that took and what it cost.
//
// A [Report] is written as text, Markdown or one self-contained HTML page, and
// encodes as JSON. In each, what users, models and tools wrote stays text.
//
// Text and Markdown have 300 characters of each thought, 40 lines of an input, 10
// of an output and 20 calls of a script. HTML has them whole, and 100 rows of a
// table. Markdown that would be slow to parse, such as a paragraph with over 5,000
// marks, is shown as plain text.
//
// A page that shows a fragment, such as that of [Round.HTML], needs only "img-src
// data:" in its content security policy.
package audit

import (
	"context"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

// Options say how a report is made. The zero value is a good default.
type Options struct {
	// Redactor replaces the built-in rules. The patterns that a run has recorded apply as well.
	Redactor *redact.Redactor
	// Raw turns redaction off.
	Raw bool
	// Live leaves the model's words to the user as events have them, for a page
	// that shows users their own conversation. A report to pass on redacts them.
	Live bool
	// Subagent returns the entries of a subagent's conversation. Without it, or
	// if it fails, the report has only the call and its result. [Load] sets it.
	Subagent func(id string) ([]record.Entry, error)
	// ReadFile reads a file that a run made: if it keeps versions, the one of the
	// entry with that Seq. With it, a page also shows the images that the record
	// only names, such as a script's ninth chart, and an answer's page has its files.
	ReadFile func(path string, seq int) ([]byte, error)
}

// A Report describes a conversation. It is made to be passed on, so it is
// redacted as events are, and further: in the answer, and in a table's column of passwords.
type Report struct {
	// Result is that of the latest run, so the JSON of a report is also that of a result.
	*reckon.Result
	Runs  []*Run       `json:"runs"`
	Total record.Spend `json:"total"` // of all the runs, subagents included

	builder
}

// A Run is one question and what came of it.
type Run struct {
	*reckon.Result
	Why      string        `json:"depth_reason,omitempty"`
	Took     time.Duration `json:"took_ns"`         // without waits for people
	Notes    []Note        `json:"notes,omitempty"` // from before the first round
	Timeline []*Round      `json:"timeline"`
	Thinking Thinking      `json:"thinking"`

	seq         int
	attachments []picture
	products    []product
	report      *Report
	retries     []span // the waits between attempts
}

// A Round is one turn of the model, with the calls that it made. An attempt
// that was discarded and a request for a summary are rounds of their own, with
// the number of the round that they came before.
type Round struct {
	Number     int             `json:"round"`
	Seq        int             `json:"seq"` // of its request, so unique in the conversation
	Started    time.Time       `json:"started"`
	Took       time.Duration   `json:"took_ns"` // by the model
	Model      string          `json:"model"`
	Thinking   claude.Thinking `json:"thinking"`
	StopReason string          `json:"stop_reason,omitempty"`
	Discarded  string          `json:"discarded,omitempty"` // why it is no part of the conversation
	Compaction bool            `json:"compaction,omitempty"`
	Spend      record.Spend    `json:"spend"` // without subagents
	Steps      []Step          `json:"steps"`
	Notes      []Note          `json:"notes,omitempty"` // from between its request and the next

	requests []span // several if hosted code paused it; none until the reply
	pictures []picture
}

// A Step is one piece of a round: thinking, words or a call.
type Step struct {
	Type StepType `json:"type"`
	Text string   `json:"text,omitempty"`
	Call *Call    `json:"call,omitempty"`
}

// A StepType says what a [Step] is.
type StepType string

// The types of step. Thinking has no text where the API withheld it.
const (
	StepThinking StepType = "thinking"
	StepText     StepType = "text"
	StepCall     StepType = "call"
)

// A Call is one use of a tool.
type Call struct {
	reckon.Call
	State    CallState `json:"state"`
	Started  time.Time `json:"started,omitzero"`
	OnServer bool      `json:"on_server,omitempty"` // the API ran it
	Approval string    `json:"approval,omitempty"`  // asked, approved or denied
	Reason   string    `json:"reason,omitempty"`    // for that decision
	Calls    []*Call   `json:"calls,omitempty"`     // that its code made
	Report   *Report   `json:"report,omitempty"`    // of its subagent, or the last of them

	Subagents int           `json:"subagents,omitempty"` // how many it has started
	Spend     *record.Spend `json:"spend,omitempty"`     // theirs, once it has its result

	pictures []picture
}

// A CallState says how far a [Call] has got.
type CallState string

// The states of a call.
const (
	CallNotRun   CallState = "not_run"
	CallAwaiting CallState = "awaiting_approval"
	CallBegun    CallState = "begun" // it has no result
	CallDone     CallState = "done"
	CallFailed   CallState = "failed"
	CallDenied   CallState = "denied"
)

// A Note is a remark of reckon's, a plan, or a stop and start within a run.
type Note struct {
	Time  time.Time `json:"time"`
	Topic string    `json:"topic"` // one of package record's, "plan_" and its state, "end" or "resume"
	Text  string    `json:"text"`
}

// New returns the report of conversation id, from its entries or any prefix of them.
func New(id string, entries []record.Entry, opts Options) *Report {
	switch {
	case opts.Raw:
		opts.Redactor = nil
	case opts.Redactor == nil:
		opts.Redactor = redact.New(redact.Config{})
	}
	return newReport(id, entries, opts, map[string]bool{})
}

// A Source has recorded conversations. A *journal.Store is one.
type Source interface {
	Get(ctx context.Context, id string) (*reckon.Result, error)
	Entries(ctx context.Context, id string, after int) ([]record.Entry, error)
}

// Load returns the report of a recorded conversation with its subagents. Unlike
// [New], it can tell an interrupted run from one that is running.
func Load(ctx context.Context, from Source, id string, opts Options) (*Report, error) {
	latest, err := from.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	entries, err := from.Entries(ctx, id, 0)
	if err != nil {
		return nil, err
	}
	if opts.Subagent == nil {
		opts.Subagent = func(id string) ([]record.Entry, error) { return from.Entries(ctx, id, 0) }
	}
	r := New(id, entries, opts)
	if latest.Status == reckon.Interrupted {
		r.interrupt()
	}
	return r, ctx.Err() // or subagents may be missing
}
