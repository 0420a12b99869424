// Package record defines the entries that a conversation consists of.
//
// A conversation is an append-only list of entries. Requests, results, costs,
// events and resuming all derive from that list, so storing it is all that a
// journal has to do. Entries are not redacted, because the API needs the
// original; package reckon's Replay gives the view that is fit for people.
//
// The JSON form of these types is the journal's format. A field may be added,
// but none may be renamed or change its meaning.
package record

import (
	"encoding/json"
	"time"

	"github.com/reckon/reckon/claude"
)

// An Entry is one thing that happened. Exactly one of its pointers is set.
// It is never changed once it has been appended.
type Entry struct {
	Seq  int       `json:"seq"` // the place in the conversation, from 1
	Time time.Time `json:"time"`

	Settings *Settings `json:"settings,omitempty"`
	Question *Question `json:"question,omitempty"`
	Request  *Request  `json:"request,omitempty"`
	Reply    *Reply    `json:"reply,omitempty"`
	Approval *Approval `json:"approval,omitempty"`
	Call     *Call     `json:"call,omitempty"`
	Result   *Result   `json:"result,omitempty"`
	Plan     *Plan     `json:"plan,omitempty"`
	Note     *Note     `json:"note,omitempty"`
	End      *End      `json:"end,omitempty"`
	Resume   *Resume   `json:"resume,omitempty"`
}

// Settings is the first entry: the prefix that every request repeats.
type Settings struct {
	claude.Prefix
	Parent string `json:"parent,omitempty"` // the conversation whose subagent this is
}

// A Question begins a run.
type Question struct {
	Text        string          `json:"text"`
	Attachments []claude.Block  `json:"attachments,omitempty"`
	Format      json.RawMessage `json:"format,omitempty"` // the schema of a typed answer
	Plan        bool            `json:"plan,omitempty"`   // a plan comes first
	Model       string          `json:"model"`
	Depth       string          `json:"depth"`
	Why         string          `json:"why,omitempty"`  // the policy's reason, if it chose the depth
	Meta        json.RawMessage `json:"meta,omitempty"` // the application's own settings
}

// A Request is written before each attempt to get a reply.
type Request struct {
	Model     string          `json:"model"`
	Thinking  claude.Thinking `json:"thinking"` // in force
	MaxTokens int             `json:"max_tokens"`
	Compact   bool            `json:"compact,omitempty"` // it asks for a summary to go on from
	Worst     Spend           `json:"worst"`             // charged if no Reply follows
}

// A Reply ends each attempt, also one that failed.
type Reply struct {
	ID         string         `json:"id,omitempty"`
	Blocks     []claude.Block `json:"blocks,omitempty"` // as the API sent them
	StopReason string         `json:"stop_reason,omitempty"`
	// Discarded says why the reply is no part of the conversation, if it is not.
	Discarded string       `json:"discarded,omitempty"`
	Malformed []string     `json:"malformed,omitempty"` // ids of calls whose input was no JSON object
	Container string       `json:"container,omitempty"`
	Last      claude.Usage `json:"last,omitzero"`  // of the last main pass
	First     claude.Usage `json:"first,omitzero"` // of the first pass, if Last is only a sum over all
	Spend     Spend        `json:"spend"`
}

// Spend is what something used and cost.
type Spend struct {
	Usage     claude.Usage `json:"usage"`
	USD       float64      `json:"usd"`
	SavedUSD  float64      `json:"saved_usd,omitempty"` // by the cache; negative until writes have paid off
	Estimated bool         `json:"estimated,omitempty"` // the API gave no final count
	Unpriced  bool         `json:"unpriced,omitempty"`  // some tokens have no known price, so USD is too low
}

// Add returns the sum of s and t.
func (s Spend) Add(t Spend) Spend {
	return Spend{s.Usage.Add(t.Usage), s.USD + t.USD, s.SavedUSD + t.SavedUSD, s.Estimated || t.Estimated, s.Unpriced || t.Unpriced}
}

// A Call is written before a tool runs, or is refused. A read-only call can
// have two, if a crash came between.
type Call struct {
	ID       string          `json:"id"`
	Tool     string          `json:"tool"`
	Input    json.RawMessage `json:"input"`
	Parent   string          `json:"parent,omitempty"` // the call whose code made this one
	ReadOnly bool            `json:"read_only,omitempty"`
}

// A Result answers a call. For a call from local code it keeps only a preview.
type Result struct {
	ID      string         `json:"id"`
	Tool    string         `json:"tool"`
	Parent  string         `json:"parent,omitempty"`
	Text    string         `json:"text"`
	Blocks  []claude.Block `json:"blocks,omitempty"` // that follow Text, such as images
	IsError bool           `json:"is_error,omitempty"`
	Took    time.Duration  `json:"took_ns"`
	Files   []string       `json:"files,omitempty"`
	Notes   []string       `json:"notes,omitempty"`

	Subagent string `json:"subagent,omitempty"` // the id of its conversation
	Spend    *Spend `json:"spend,omitempty"`    // the subagent's in all, which notes have already counted
}

// The states of an Approval or a Plan.
const (
	Asked    = "asked"
	Approved = "approved"
	Denied   = "denied"
)

// An Approval is a request for a decision on a call, or the decision. It holds
// for that id and that input alone.
type Approval struct {
	Call
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
}

// A Plan is the model's plan when it is put forward, or as it was decided on.
type Plan struct {
	Text  string `json:"text"`
	State string `json:"state"`
}

// A Note is something that reckon itself said or changed.
type Note struct {
	Topic string `json:"topic"`          // one of the constants below
	Text  string `json:"text,omitempty"` // for people

	Say    string `json:"say,omitempty"`     // user text for the model
	Steer  string `json:"steer,omitempty"`   // an instruction for its next reply
	AsUser bool   `json:"as_user,omitempty"` // Steer is user text, since the model takes no system messages

	Model    string           `json:"model,omitempty"`    // that Thinking was fitted to
	Thinking *claude.Thinking `json:"thinking,omitempty"` // of requests from here on
	Effort   claude.Effort    `json:"effort,omitempty"`   // set by a message, which keeps the cache
	Files    []string         `json:"files,omitempty"`    // made by hosted code
	Digest   string           `json:"digest,omitempty"`   // of the tools, when they have changed

	Subagent string `json:"subagent,omitempty"` // the id of its conversation
	Call     string `json:"call,omitempty"`     // the id of the call that it begins to work for
	Worst    *Spend `json:"worst,omitempty"`    // of a request that it is about to send; charged if no Spend follows
	Spend    *Spend `json:"spend,omitempty"`    // of that request
}

// The topics of notes.
const (
	TopicDepth     = "depth"      // how the model is to think was set or changed
	TopicAdjusted  = "adjusted"   // the model cannot do what was asked, so the nearest setting is used
	TopicModel     = "model"      // the model is about to retire, or has no known price
	TopicPlan      = "plan"       // a plan was asked for
	TopicGoOn      = "go_on"      // the model was told to carry on, after a plan or a limit
	TopicLastRound = "last_round" // the model was asked for its best answer so far
	TopicCutCall   = "cut_call"   // the output limit fell inside a call
	TopicStuck     = "stuck"      // the model was told that it makes no progress
	TopicSilent    = "silent"     // the model ended its turn with no words
	TopicAlert     = "alert"      // a threshold of Config.Alerts was passed
	TopicCacheMiss = "cache_miss" // the cache served less than it should have
	TopicTools     = "tools"      // the tools or system prompt differ from the recorded ones
	TopicFiles     = "files"      // hosted code made files
	TopicSubagent  = "subagent"   // a subagent begins, or spends under this run's cap
	TopicCompacted = "compacted"  // a summary has replaced the earlier messages

	TopicDropped    = "thinking_dropped" // the API dropped earlier thinking
	TopicUnbind     = "unbind"           // from here on it is asked to, rather than refuse
	TopicStrip      = "strip_thinking"   // all earlier thinking is left out
	TopicStripMedia = "strip_media"      // so are all earlier images and documents
	TopicContainer  = "container"        // the hosted container and its unfinished work are given up
	TopicOverflow   = "overflow"         // the window is full, so a summary is due
	TopicOwnSummary = "own_summary"      // the server gives none, so the model is to write it
	TopicDropRound  = "drop_round"       // the last round is left out, to make room for one
)

// An End closes a run.
type End struct {
	Status string `json:"status"`
	Error  string `json:"error,omitempty"`
}

// A Resume reopens the last run.
type Resume struct {
	Meta json.RawMessage `json:"meta,omitempty"` // the application's settings from here on
}

// MetaAfter returns the application's settings that hold after e, given those before it.
func (e Entry) MetaAfter(before json.RawMessage) json.RawMessage {
	switch {
	case e.Question != nil:
		return e.Question.Meta
	case e.Resume != nil && e.Resume.Meta != nil:
		return e.Resume.Meta
	}
	return before
}
