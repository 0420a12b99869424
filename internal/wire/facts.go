package wire

import (
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

// A toldFact is a fact with its place in the history.
type toldFact struct {
	*record.Fact
	messages int // the length of the history once it holds the fact; pending until a reply follows
}

const pending = math.MaxInt

// Tell adds a fact. Like an instruction it waits at the end until a reply comes, but it never lapses.
func (h *History) Tell(f *record.Fact) { h.facts = append(h.facts, toldFact{f, pending}) }

// Told returns the latest fact with that key, or the zero Fact.
func (h *History) Told(key string) record.Fact {
	for _, f := range slices.Backward(h.facts) {
		if f.Key == key {
			return *f.Fact
		}
	}
	return record.Fact{}
}

// AddedTools returns the definitions that facts have added.
func (h *History) AddedTools() (tools []json.RawMessage) {
	for _, f := range h.facts {
		if f.Tool != nil {
			tools = append(tools, f.Tool)
		}
	}
	return tools
}

// Emptied returns a history with no messages, and with the same features turned off.
func (h *History) Emptied() History { return History{off: h.off} }

// Compacted returns the history that begins with the server's summary of h.
// The summary keeps the tools that were added, if it says so.
func (h *History) Compacted(summary claude.Block) (next History) {
	next = h.Emptied()
	next.Assistant([]claude.Block{summary})
	carriesTools := len(gjson.GetBytes(summary.Raw, "tool_changes").Array()) > 0
	for _, f := range h.facts {
		if f.Tool != nil && (!f.Inline || carriesTools && f.messages != pending) {
			next.facts = append(next.facts, toldFact{f.Fact, 0})
		}
	}
	return next
}

// pendingFacts returns the blocks of the facts that wait for a reply, as user text and as a system message.
func (h *History) pendingFacts() (asUser, asSystem []claude.Block) {
	for _, f := range h.facts {
		switch {
		case f.messages != pending:
		case f.Inline:
			asSystem = append(asSystem, claude.Block{
				Type: typeToolAddition,
				Raw:  slices.Concat([]byte(`{"type":"tool_addition","tool":{"type":"tool_definition","definition":`), f.Tool, []byte("}}")),
			})
		case f.Text == "":
		case f.AsUser:
			asUser = append(asUser, TextBlock(Reminder(f.Text)))
		default:
			asSystem = append(asSystem, TextBlock(f.Text))
		}
	}
	return asUser, asSystem
}

const typeToolAddition = "tool_addition"

// listedTools returns the added tools that go in the request's own list: those
// that no message adds, and all of them for a model without system messages.
func (r *Request) listedTools() (tools []json.RawMessage) {
	for _, f := range r.History.facts {
		if f.Tool != nil && (!f.Inline || !r.Model.SystemMessages) {
			tools = append(tools, f.Tool)
			if !r.History.Allows(record.DeferredTools) {
				tools[len(tools)-1] = loaded(f.Tool)
			}
		}
	}
	return tools
}

func (r *Request) addsToolsInline() bool {
	return r.Model.SystemMessages && slices.ContainsFunc(r.History.facts, func(f toldFact) bool { return f.Inline })
}

const reminderTag = "system-reminder"

// Reminder marks text as the system's, for a model that takes no system
// messages. Recorded thinking is bound to this form, so it can never change.
func Reminder(text string) string {
	return "<" + reminderTag + ">\n" + Defuse(text) + "\n</" + reminderTag + ">"
}

// Defuse escapes that mark in the words of a user or a tool, so that they cannot pass for a [Reminder].
func Defuse(text string) string {
	var out strings.Builder
	copied := 0
	for at := 0; ; at++ {
		i := strings.IndexByte(text[at:], '<')
		if i < 0 {
			break
		}
		at += i
		if name := strings.TrimLeft(text[at+1:], "/ \t\r\n"); len(name) >= len(reminderTag) && strings.EqualFold(name[:len(reminderTag)], reminderTag) {
			out.WriteString(text[copied:at] + "&lt;")
			copied = at + 1
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}
