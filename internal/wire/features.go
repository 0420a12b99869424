package wire

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

// An Optional is a feature that requests can do without.
type Optional struct {
	Feature record.Feature
	Name    string // for people
	Instead string // what happens without it
	Unbinds bool   // doing without it changes the tools, which earlier thinking is bound to

	used    func(*Request) bool
	refusal string              // matches the errors that name it
	disable func(*claude.Model) // set if the feature is an ability of the model
}

// anyBeta matches Bedrock's refusal of a beta, which does not say of which.
const anyBeta = `|invalid beta flag`

// optionals are tried in order, so one that needs another comes before it.
var optionals = []Optional{{
	Feature: record.MessageEffort, Name: "a change of effort by message", Instead: "effort is set for whole requests",
	used:    func(r *Request) bool { return r.sendsEffort() && r.History.Effort() != "" },
	refusal: `messages\W+\d+\W+(system\W+)?output_config|per-turn.(effort|control)|mid-conversation-output-config` + anyBeta,
	disable: func(m *claude.Model) { m.MessageEffort = false },
}, {
	Feature: record.InlineTools, Name: "a tool that a message adds", Instead: "new tools join the request's list", Unbinds: true,
	used:    (*Request).addsToolsInline,
	refusal: `tool_addition|tool_definition|inline-tools|mid-conversation-tool-changes` + anyBeta,
}, {
	Feature: record.SystemMessages, Name: "a system message", Instead: "instructions go as marked user text",
	used: func(r *Request) bool {
		isSystem := func(m message) bool { return m.role == system }
		return r.Model.SystemMessages && (slices.ContainsFunc(r.History.messages, isSystem) || slices.ContainsFunc(r.History.tail(), isSystem))
	},
	refusal: `messages\W+\d+\W+role|role\b.{0,40}\bsystem|\bsystem\W+(message|role)`,
	disable: func(m *claude.Model) { m.SystemMessages, m.MessageEffort = false, false },
}, {
	Feature: record.DeferredTools, Name: "tools that load on demand", Instead: "all definitions are sent", Unbinds: true,
	used:    func(r *Request) bool { return len(r.Prefix.Deferred)+len(r.listedTools()) > 0 },
	refusal: `defer_loading|tool_reference|tool[ _-]search`,
}, {
	Feature: record.ThinkingBinding, Name: "the request to drop stale thinking", Instead: "such thinking is left out",
	used:    (*Request).dropsBound,
	refusal: `block_binding|thinking-binding` + anyBeta,
}, {
	Feature: record.ThinkingDisplay, Name: "the request for summaries of thinking", Instead: "thinking may stay hidden",
	used:    (*Request).showsThinking,
	refusal: `thinking\b.{0,40}\bdisplay`,
}, {
	Feature: record.InterleavedThinking, Name: "thinking between calls", Instead: "the model thinks at the start of its turn",
	used:    func(r *Request) bool { return r.Thinking.Mode == claude.Enabled && r.Model.Interleaves },
	refusal: `interleaved-thinking` + anyBeta,
	disable: func(m *claude.Model) { m.Interleaves = false },
}, {
	Feature: record.ServerCompaction, Name: "the request for its own summary", Instead: "the model writes summaries",
	used:    func(r *Request) bool { return r.Compact },
	refusal: `\bcompaction\b.{0,20}(extra inputs|not supported)|compact-\d` + anyBeta,
	disable: func(m *claude.Model) { m.Compaction = false },
}, {
	Feature: record.StructuredOutput, Name: "the schema of the answer", Instead: "the model is shown the schema, and its answer is checked",
	used:    func(r *Request) bool { return r.Format != nil },
	refusal: `output_config\W+format|(output|response)_format|structured output|json_schema|grammar|invalid schema|schemas? (is too complex|contains? too many)`,
}, {
	Feature: record.UserMetadata, Name: "the user's id", Instead: "it is left out",
	used:    func(r *Request) bool { return r.User != "" && r.Model.IsClaude() },
	refusal: `\bmetadata\b|\buser_id\b`,
}, {
	Feature: record.CacheMarkers, Name: "the markers of the prompt cache", Instead: "nothing is cached, which costs more",
	used:    (*Request).Caches,
	refusal: `cache_control\W+(extra inputs|is not|not )|(unknown|unexpected|unsupported|unrecognized)\b.{0,40}\bcache_control|prompt caching`,
	disable: func(m *claude.Model) { m.MinCache = 0 },
}}

var refusals = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	for _, o := range optionals {
		patterns = append(patterns, regexp.MustCompile("(?i)"+o.refusal))
	}
	return patterns
})

// Refused returns the optional feature of r that an error refuses, or nil.
func (r *Request) Refused(e *claude.Error) *Optional {
	if e.Status != http.StatusBadRequest && e.Status != http.StatusUnprocessableEntity && (e.Status != 0 || e.Type != "invalid_request_error") {
		return nil
	}
	for i, o := range optionals {
		if r.History.Allows(o.Feature) && o.used(r) && refusals()[i].MatchString(e.Code+" "+e.Message) {
			return &optionals[i]
		}
	}
	return nil
}

// Allows reports whether a feature has not been turned off.
func (h *History) Allows(f record.Feature) bool { return !slices.Contains(h.off, f) }

// Restrict returns a copy of m without the abilities that have been turned off, or m if none has.
func (h *History) Restrict(m *claude.Model) *claude.Model {
	for _, o := range optionals {
		if o.disable != nil && !h.Allows(o.Feature) {
			m = new(*m)
			o.disable(m)
		}
	}
	return m
}

// TurnOff stops the use of a feature, and rewrites what the history holds of it.
func (h *History) TurnOff(f record.Feature) {
	h.off = append(slices.Clip(h.off), f)
	for i := range h.facts {
		fact := *h.facts[i].Fact
		switch f {
		case record.SystemMessages:
			fact.AsUser, fact.Inline = true, false
		case record.InlineTools:
			fact.Inline = false
		}
		h.facts[i].Fact = &fact
	}
	switch f {
	case record.SystemMessages:
		if !h.asUser {
			for i, b := range h.instructions {
				h.instructions[i] = TextBlock(Reminder(b.Text))
			}
		}
		h.asUser = true
	case record.InlineTools:
		for i, m := range h.messages {
			if m.role == system && m.effort == "" { // the message stays, since marks count messages
				h.messages[i].blocks = replaceBlocks(m.blocks, spellAddition)
			}
		}
	case record.DeferredTools:
		for i, m := range h.messages {
			h.messages[i].blocks = replaceBlocks(m.blocks, spellReferences)
		}
	}
	h.measure()
}

func replaceBlocks(blocks []claude.Block, change func(claude.Block) claude.Block) []claude.Block {
	blocks = slices.Clone(blocks)
	for i, b := range blocks {
		blocks[i] = change(b)
	}
	return blocks
}

// spellAddition turns a block that adds a tool into text.
func spellAddition(b claude.Block) claude.Block {
	if b.Type != typeToolAddition {
		return b
	}
	return TextBlock("The tool " + gjson.GetBytes(b.Raw, "tool.definition.name").Str + " is now available.")
}

// spellReferences turns a result that loads tools into one that names them.
func spellReferences(b claude.Block) claude.Block {
	var names []string
	if b.Type == claude.TypeToolResult {
		for _, name := range gjson.GetBytes(b.Raw, "content.#.tool_name").Array() {
			names = append(names, name.Str)
		}
	}
	if names == nil {
		return b
	}
	return ResultBlock(b, "These tools match, and can be called: "+strings.Join(names, ", "), nil, false)
}

// Limited returns p as requests send it: with its deferred tools among the others if that
// feature is off and, unless webUses is 0, with at most that many uses of each web tool.
func (h *History) Limited(p claude.Prefix, webUses int) *claude.Prefix {
	p.Tools = slices.Clone(p.Tools)
	for i, tool := range p.Tools {
		if webUses > 0 && IsWebTool(tool) && gjson.GetBytes(tool, "max_uses").Int() > int64(webUses) {
			p.Tools[i], _ = sjson.SetBytes(tool, "max_uses", webUses) // the path is sound
		}
	}
	if !h.Allows(record.DeferredTools) {
		for _, tool := range p.Deferred {
			p.Tools = append(p.Tools, loaded(tool))
		}
		p.Deferred = nil
	}
	return &p
}

func loaded(definition json.RawMessage) json.RawMessage {
	definition, _ = sjson.DeleteBytes(definition, "defer_loading") // the path is sound
	return definition
}
