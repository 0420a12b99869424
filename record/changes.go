package record

import (
	"encoding/json"

	"github.com/reckon/reckon/claude"
)

// A Steer is a message that the user sent during a run. It waits until a
// [Prompt] passes it on, between two rounds.
type Steer struct {
	Text string `json:"text"`         // empty if a hook refused the message
	ID   int64  `json:"id,omitempty"` // in the application's inbox, if it came from one
}

// A Prompt is words that move a run on.
type Prompt struct {
	Reason Reason `json:"reason"`
	Text   string `json:"text,omitempty"`
	// Instruction makes Text a system message for the next reply, which lapses
	// if the user speaks first. Otherwise Text is part of the user's turn.
	Instruction bool `json:"instruction,omitempty"`
	AsUser      bool `json:"as_user,omitempty"`  // the model takes no system messages
	Messages    int  `json:"messages,omitempty"` // how many [Steer] entries Text passes on
}

// A Reason says what a [Prompt] is for.
type Reason string

// The reasons for a prompt.
const (
	AskForPlan Reason = "plan"
	GoOn       Reason = "go_on"      // after a plan or a limit
	LastRound  Reason = "last_round" // asks for the best answer so far
	CallWasCut Reason = "cut_call"   // the output limit fell inside a call
	NoProgress Reason = "stuck"
	Silence    Reason = "silent"     // the model ended its turn with no words
	Steered    Reason = "steer"      // passes on the messages that wait
	Correction Reason = "correction" // a check has refused the answer
)

// A Fact is a system message that holds until another has the same Key: the
// context of a run, changed instructions, an added tool or the state of a tool.
type Fact struct {
	Key    string `json:"key"`
	Digest string `json:"digest,omitempty"` // of the state that Text describes; empty for the state at the start
	Text   string `json:"text,omitempty"`
	AsUser bool   `json:"as_user,omitempty"` // the model takes no system messages

	Tool   json.RawMessage `json:"tool,omitempty"`   // the definition of an added tool
	Inline bool            `json:"inline,omitempty"` // Tool is sent in the message, and not in the request's list
}

// StateOf returns the Key of the facts that give a tool's state.
func StateOf(tool string) string { return "state:" + tool }

// A Depth sets how the model thinks. With no field set, it stays as it is.
type Depth struct {
	Model    string           `json:"model,omitempty"`    // that Thinking was fitted to
	Thinking *claude.Thinking `json:"thinking,omitempty"` // of requests from here on
	Effort   claude.Effort    `json:"effort,omitempty"`   // set by a message, which keeps the cache
	Say      string           `json:"say,omitempty"`      // user text that the message follows
}

// A Repair changes a conversation that the API has refused or would refuse.
type Repair struct {
	Kind string `json:"kind"`          // one of the topics from [TopicUnbind] on
	Say  string `json:"say,omitempty"` // user text that tells the model

	Stale   bool     `json:"stale,omitempty"`   // with [TopicUnbind], if it is no mere precaution
	Feature Feature  `json:"feature,omitempty"` // with [TopicFeatureOff]
	Tools   []string `json:"tools,omitempty"`   // with [TopicWithheld]; they replace those of an earlier entry
	Uses    int      `json:"uses,omitempty"`    // with [TopicWebUses]
	Media   []Place  `json:"media,omitempty"`   // with [TopicDropMedia]
}

// A Place is that of a block among a conversation's messages, counted from 0.
type Place struct {
	Message int  `json:"message"`
	Block   int  `json:"block"`
	Inner   *int `json:"inner,omitempty"` // within a result
}

// A Summary replaces the earlier messages by the summary in the last reply.
type Summary struct {
	Say      string           `json:"say"`                // user text that follows it
	Thinking *claude.Thinking `json:"thinking,omitempty"` // of requests from here on
}

// A Fallback has another model go on with the run.
type Fallback struct {
	Model   string `json:"model"`
	GivenUp string `json:"given_up,omitempty"` // the model before it, unless that may be tried again in this run
}

// A Subagent entry marks the start of a subagent, or a request that it makes under this run's cap.
type Subagent struct {
	ID    string `json:"id"`              // of its conversation
	Call  string `json:"call,omitempty"`  // the call that it begins to work for
	Model string `json:"model,omitempty"` // of the request
	Worst *Spend `json:"worst,omitempty"` // of a request that is about to be sent; charged if no Spend follows
	Spend *Spend `json:"spend,omitempty"` // of that request
}
