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
	"cmp"
	"encoding/json"
	"iter"
	"time"

	"github.com/reckon/reckon/claude"
)

// An Entry is one thing that happened. One of its pointers is set, and Note may
// be set beside it. It is never changed once it has been appended.
type Entry struct {
	Seq  int       `json:"seq"` // the place in the conversation, from 1
	Time time.Time `json:"time"`
	// Copied marks an entry that a fork took over. The original has its cost and counts.
	Copied bool `json:"copied,omitempty"`

	Settings *Settings `json:"settings,omitempty"`
	Question *Question `json:"question,omitempty"`
	Request  *Request  `json:"request,omitempty"`
	Reply    *Reply    `json:"reply,omitempty"`
	Approval *Approval `json:"approval,omitempty"`
	Call     *Call     `json:"call,omitempty"`
	Result   *Result   `json:"result,omitempty"`
	Plan     *Plan     `json:"plan,omitempty"`
	End      *End      `json:"end,omitempty"`
	Resume   *Resume   `json:"resume,omitempty"`

	Steer    *Steer    `json:"steer,omitempty"`
	Prompt   *Prompt   `json:"prompt,omitempty"`
	Fact     *Fact     `json:"fact,omitempty"`
	Depth    *Depth    `json:"depth,omitempty"`
	Repair   *Repair   `json:"repair,omitempty"`
	Summary  *Summary  `json:"summary,omitempty"`
	Fallback *Fallback `json:"fallback,omitempty"`
	Subagent *Subagent `json:"subagent,omitempty"`
	Renewal  *Renewal  `json:"renewal,omitempty"`
	Batch    *Batch    `json:"batch,omitempty"`

	Note *Note `json:"note,omitempty"`
}

// Kind returns the JSON name of the pointer that is set: "note" only for a note that stands alone.
func (e *Entry) Kind() string {
	for _, kind := range [...]struct {
		name string
		set  bool
	}{
		{"settings", e.Settings != nil}, {"question", e.Question != nil}, {"request", e.Request != nil}, {"reply", e.Reply != nil},
		{"approval", e.Approval != nil}, {"call", e.Call != nil}, {"result", e.Result != nil}, {"plan", e.Plan != nil},
		{"end", e.End != nil}, {"resume", e.Resume != nil}, {"steer", e.Steer != nil}, {"prompt", e.Prompt != nil},
		{"fact", e.Fact != nil}, {"depth", e.Depth != nil}, {"repair", e.Repair != nil}, {"summary", e.Summary != nil},
		{"fallback", e.Fallback != nil}, {"subagent", e.Subagent != nil}, {"renewal", e.Renewal != nil},
		{"batch", e.Batch != nil}, {"note", e.Note != nil},
	} {
		if kind.set {
			return kind.name
		}
	}
	return ""
}

// Settings is the first entry: the prefix that every request repeats.
type Settings struct {
	claude.Prefix
	Parent string `json:"parent,omitempty"`  // the conversation whose subagent this is, or the job whose row
	ForkOf string `json:"fork_of,omitempty"` // the conversation that this one branched from
	Job    bool   `json:"job,omitempty"`     // this is the record of a job, whose rows are conversations under it
}

// A Question begins a run.
type Question struct {
	Text        string          `json:"text"`
	Attachments []claude.Block  `json:"attachments,omitempty"`
	Format      json.RawMessage `json:"format,omitempty"` // the schema of a typed answer, as the API takes it
	Schema      json.RawMessage `json:"schema,omitempty"` // the same in full, which the answer is checked against
	Plan        bool            `json:"plan,omitempty"`   // a plan comes first
	Model       string          `json:"model"`
	Depth       string          `json:"depth"`
	Why         string          `json:"why,omitempty"`  // the policy's reason, if it chose the depth
	Meta        json.RawMessage `json:"meta,omitempty"` // the application's own settings

	History    []Exchange `json:"history,omitempty"`     // imported messages, which come before the question
	Context    string     `json:"context,omitempty"`     // what the application tells the model for this run
	User       string     `json:"user,omitempty"`        // the end user's id
	Tools      []string   `json:"tools,omitzero"`        // the only tools that may run; nil allows all
	ReviewPlan bool       `json:"review_plan,omitempty"` // the run parks until its plan is decided on
	Limits     Limits     `json:"limits,omitzero"`
	Rerun      *Rerun     `json:"rerun,omitempty"`    // the calls to make, in place of a model
	Patterns   []string   `json:"patterns,omitempty"` // regular expressions whose matches people are not shown
}

// An Exchange is a user's message and its answer, from a chat that took place elsewhere.
type Exchange struct {
	User      string `json:"user"`
	Assistant string `json:"assistant,omitempty"` // empty if there was no answer
}

// Limits replace the agent's limits for one run. Zero leaves a limit as it was.
type Limits struct {
	MaxRounds int     `json:"max_rounds,omitempty"`
	MaxCost   float64 `json:"max_cost,omitempty"`
	MaxTokens int     `json:"max_tokens,omitempty"`
}

// Or returns l, with the limits of other where l has none.
func (l Limits) Or(other Limits) Limits {
	return Limits{cmp.Or(l.MaxRounds, other.MaxRounds), cmp.Or(l.MaxCost, other.MaxCost), cmp.Or(l.MaxTokens, other.MaxTokens)}
}

// A Request is written before each attempt to get a reply.
type Request struct {
	Model     string          `json:"model"`
	Thinking  claude.Thinking `json:"thinking"` // in force
	MaxTokens int             `json:"max_tokens"`
	Compact   bool            `json:"compact,omitempty"` // it asks for a summary to go on from
	Worst     Spend           `json:"worst"`             // charged if no Reply follows
	Cache     claude.Cache    `json:"cache,omitempty"`   // the lifetime of what it writes
	Batched   string          `json:"batched,omitempty"` // its custom id, if it goes into a Message Batch
}

// A Renewal is a request that only keeps the last one's prompt in the cache.
// It has an entry with Worst before it is sent, and then one with Spend.
type Renewal struct {
	Model string `json:"model"`
	Worst *Spend `json:"worst,omitempty"` // charged if no Spend follows
	Spend *Spend `json:"spend,omitempty"`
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
	// Shares are the parts of Spend that other models incurred, such as an advisor.
	Shares map[string]Spend `json:"shares,omitempty"`
	// Waited is how much of the run's patience a failed attempt took. Such an attempt uses no retry.
	Waited time.Duration `json:"waited_ns,omitempty"`
}

// Spend is what something used and cost. Where the API gave no final count,
// Usage has what it had reported, and USD is a ceiling.
type Spend struct {
	Usage     claude.Usage `json:"usage"`
	USD       float64      `json:"usd"`
	SavedUSD  float64      `json:"saved_usd,omitempty"` // by the cache; negative until writes have paid off
	Estimated bool         `json:"estimated,omitempty"` // USD is a ceiling
	Unpriced  bool         `json:"unpriced,omitempty"`  // some tokens have no known price, so USD is too low

	// These are what caps count beyond the API's own figures.
	UnconfirmedUSD    float64 `json:"unconfirmed_usd,omitempty"`    // part of USD
	UnconfirmedTokens int     `json:"unconfirmed_tokens,omitempty"` // not in Usage
	AssumedUSD        float64 `json:"assumed_usd,omitempty"`        // for Claude's tokens that have no known price; not in USD
}

// Add returns the sum of s and t.
func (s Spend) Add(t Spend) Spend {
	return Spend{
		s.Usage.Add(t.Usage), s.USD + t.USD, s.SavedUSD + t.SavedUSD, s.Estimated || t.Estimated, s.Unpriced || t.Unpriced,
		s.UnconfirmedUSD + t.UnconfirmedUSD, s.UnconfirmedTokens + t.UnconfirmedTokens, s.AssumedUSD + t.AssumedUSD,
	}
}

// Less returns s without a part of it.
func (s Spend) Less(part Spend) Spend {
	u, p := &s.Usage, part.Usage
	*u = claude.Usage{
		Input: u.Input - p.Input, Output: u.Output - p.Output, Thinking: u.Thinking - p.Thinking, CacheRead: u.CacheRead - p.CacheRead,
		CacheWrite: u.CacheWrite - p.CacheWrite, CacheWrite1h: u.CacheWrite1h - p.CacheWrite1h, WebSearches: u.WebSearches - p.WebSearches,
	}
	s.USD, s.SavedUSD = s.USD-part.USD, s.SavedUSD-part.SavedUSD
	s.UnconfirmedUSD, s.UnconfirmedTokens, s.AssumedUSD = s.UnconfirmedUSD-part.UnconfirmedUSD, s.UnconfirmedTokens-part.UnconfirmedTokens, s.AssumedUSD-part.AssumedUSD
	return s
}

// ByModel yields what each model spent on the reply, beginning with the one that was asked.
func (r *Reply) ByModel(asked string) iter.Seq2[string, Spend] {
	return func(yield func(string, Spend) bool) {
		own := r.Spend
		for _, share := range r.Shares {
			own = own.Less(share)
		}
		if !yield(asked, own) {
			return
		}
		for model, share := range r.Shares {
			if !yield(model, share) {
				return
			}
		}
	}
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

// A Result answers a call. For a call from local code it may keep only a preview.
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
	Spend    *Spend `json:"spend,omitempty"`    // the subagent's in all, which Subagent entries have already counted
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
	By     string `json:"by,omitempty"` // who decided

	// Proposed is the model's own input, if a hook or a person has replaced it.
	Proposed json.RawMessage `json:"proposed,omitempty"`
	Edited   bool            `json:"edited,omitempty"` // whoever decided has changed the input

	External bool   `json:"external,omitempty"` // the call waits for its answer, not for leave to run
	Answer   string `json:"answer,omitempty"`   // of such a call, once it is Approved
}

// A Plan is the model's plan when it is put forward, or as it was decided on.
type Plan struct {
	Text  string `json:"text"`
	State string `json:"state"`
	By    string `json:"by,omitempty"` // who decided
}

// The statuses of an [End]. Package reckon describes them.
const (
	Done             = "done"
	Failed           = "failed"
	MaxRounds        = "max_rounds"
	MaxCost          = "max_cost"
	Stuck            = "stuck"
	Refused          = "refused"
	Truncated        = "truncated"
	AwaitingApproval = "awaiting_approval"
	Cancelled        = "cancelled"
)

// An End closes a run.
type End struct {
	Status string `json:"status"`
	Error  string `json:"error,omitempty"`

	Figures []Figure    `json:"figures,omitzero"` // of the answer; nil unless they were traced
	Rerun   *Comparison `json:"rerun,omitempty"`
}

// A Resume reopens the last run.
type Resume struct {
	Meta   json.RawMessage `json:"meta,omitempty"` // the application's settings from here on
	Limits Limits          `json:"limits,omitzero"`

	Patterns []string `json:"patterns,omitempty"` // added to those of the [Question]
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
