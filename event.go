package reckon

import (
	"encoding/json"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

// An Event is one thing that happened in a run. Its Kind says which of the later
// fields are set. It is redacted as a [Result] is: the model's words to the
// user lose only [Config.Credentials], and all else loses any secret.
type Event struct {
	Kind EventKind `json:"kind"`
	// Seq is the event's place in the record. It is 0 for a delta, progress, a wait and
	// an event of a subagent, which are not replayed.
	Seq   int       `json:"seq,omitempty"`
	Time  time.Time `json:"time,omitzero"` // zero for a delta
	Round int       `json:"round,omitempty"`
	// Parent is the id of the call that this happened inside: a local script's or a subagent's.
	Parent string `json:"parent,omitempty"`

	Text    string   `json:"text,omitempty"`
	Topic   string   `json:"topic,omitempty"`
	By      string   `json:"by,omitempty"` // who decided on a call or a plan
	Request *Request `json:"request,omitempty"`
	Reply   *Reply   `json:"reply,omitempty"`
	Call    *Call    `json:"call,omitempty"`
	Result  *Result  `json:"result,omitempty"`

	// Wait is the time until the next try, for an [EventWait]. It is zero for a request that waits in line.
	Wait time.Duration `json:"wait_ns,omitempty"`
}

// An EventKind says what an [Event] reports. More may be added.
type EventKind string

// The kinds of event.
const (
	EventQuestion EventKind = "question" // a run begins with Text
	EventResume   EventKind = "resume"   // it goes on after an end or a crash
	EventRequest  EventKind = "request"  // Request is about to be sent
	EventWait     EventKind = "wait"     // the next request is held back: Text says why, and Wait for how long
	EventThinking EventKind = "thinking" // Text is a delta of thinking
	EventText     EventKind = "text"     // Text is a delta of the model's words
	EventInput    EventKind = "input"    // Text is a delta of the input of Call, with Config.StreamInput
	EventReply    EventKind = "reply"    // Reply is whole, and is kept
	EventDiscard  EventKind = "discard"  // forget the deltas since the request; Text says why, and Reply has its cost
	EventApproval EventKind = "approval" // Topic says whether Call is "asked" about, "approved" or "denied", and Text why
	EventCall     EventKind = "call"     // Call has begun
	EventProgress EventKind = "progress" // Text says how far Call has got
	EventOutput   EventKind = "output"   // Call has its result
	EventPlan     EventKind = "plan"     // Text is a plan; Topic is "asked", "approved" or "denied"
	EventNote     EventKind = "note"     // reckon's own remark in Text; Topic is one of package record's, and Reply has a renewal's cost
	EventEnd      EventKind = "end"      // the last event, with the Result
)

// A Request is one attempt to get a reply.
type Request struct {
	Model     string          `json:"model"`
	Thinking  claude.Thinking `json:"thinking"`
	MaxTokens int             `json:"max_tokens"`
	Compact   bool            `json:"compact,omitempty"` // it asks for a summary of the conversation
}

// A Reply is what the model sent for one request.
type Reply struct {
	ID         string        `json:"id,omitempty"`
	Model      string        `json:"model"`
	Parts      []Part        `json:"parts,omitempty"`
	StopReason string        `json:"stop_reason,omitempty"`
	Spend      record.Spend  `json:"spend"`
	Took       time.Duration `json:"took_ns"`
}

// A Part is one block of a reply.
type Part struct {
	Type string `json:"type"`           // the API's name for it, such as [claude.TypeThinking]
	Text string `json:"text,omitempty"` // of text or thinking; for a tool of the server, its input
	Tool string `json:"tool,omitempty"` // that is called
}

// A Call is one use of a tool. The fields from Output on are set once it has a result.
type Call struct {
	ID    string          `json:"id"`
	Tool  string          `json:"tool"`
	Input json.RawMessage `json:"input,omitempty"`
	// External marks a pending call that waits for its answer, not for approval.
	External bool `json:"external,omitempty"`

	Output   string        `json:"output,omitempty"`
	IsError  bool          `json:"is_error,omitempty"`
	Took     time.Duration `json:"took_ns,omitempty"`
	Files    []string      `json:"files,omitempty"`
	Notes    []string      `json:"notes,omitempty"`
	Subagent string        `json:"subagent,omitempty"` // the id of its conversation
}

func callOf(c record.Call) Call { return Call{ID: c.ID, Tool: c.Tool, Input: c.Input} }
