package wire

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

type role uint8

const (
	user role = iota
	assistant
	system
)

type message struct {
	role   role
	blocks []claude.Block
	effort claude.Effort // a system message that sets it has no blocks
}

// A History is the messages of a conversation. It holds each block's bytes
// once, and a request points at them. The zero History is empty.
type History struct {
	messages  []message
	size      int
	compacted bool // the server has summarised of its own accord, inside a reply

	// A system message must stand last or right before a reply, so it waits here until one comes.
	instructions []claude.Block
	asUser       bool // the instructions are user text
	effort       claude.Effort

	facts []toldFact
	off   []record.Feature // that the server has refused
}

// User adds to the user's turn. An instruction that got no reply lapses.
func (h *History) User(blocks ...claude.Block) {
	h.instructions = nil
	if !h.Allows(record.DeferredTools) {
		blocks = replaceBlocks(blocks, spellReferences)
	}
	h.add(user, blocks)
}

// Remark is User for words that are not the user's own. After results they get
// a message to themselves, which the API merges, and a reader can tell from a question.
func (h *History) Remark(blocks ...claude.Block) {
	if n := len(h.messages); n > 0 && h.messages[n-1].role == user && h.messages[n-1].blocks[0].Type == claude.TypeToolResult {
		h.messages = append(h.messages, message{role: user})
	}
	h.User(blocks...)
}

// Assistant adds a reply, which should have been through [Replayable].
func (h *History) Assistant(blocks []claude.Block) {
	if len(blocks) == 0 {
		return
	}
	h.compacted = h.compacted || len(h.messages) > 0 && CompactionAt(blocks) >= 0
	h.messages = append(h.messages, h.tail()...)
	h.instructions, h.effort = nil, ""
	for i := len(h.facts) - 1; i >= 0 && h.facts[i].messages == pending; i-- {
		h.facts[i].messages = len(h.messages) + 1
	}
	h.add(assistant, blocks)
}

// Instruct adds an instruction for the next reply: a system message where the
// place allows one, and user text elsewhere. With asUser it stays user text on
// any later model, since the thinking that follows is bound to that.
func (h *History) Instruct(text string, asUser bool) {
	h.instructions, h.asUser = append(h.instructions, TextBlock(text)), asUser
}

// SetEffort changes the effort from the current user turn on, keeping the
// cache. That turn must hold more than tool results.
func (h *History) SetEffort(e claude.Effort) { h.effort = e }

func (h *History) add(r role, blocks []claude.Block) {
	for _, b := range blocks {
		h.size += len(b.Raw)
	}
	if n := len(h.messages); n > 0 && h.messages[n-1].role == r {
		h.messages[n-1].blocks = slices.Concat(h.messages[n-1].blocks, blocks)
	} else {
		h.messages = append(h.messages, message{role: r, blocks: blocks})
	}
}

// tail returns the messages that wait for a reply: user text, then the effort,
// which must directly follow the user's turn, then system text.
func (h *History) tail() (tail []message) {
	asUser, asSystem := h.pendingFacts()
	// Recorded thinking is bound to this choice of role, so it can never change.
	if h.asUser || h.effort != "" || h.EndsOnReply() {
		asUser = append(asUser, h.instructions...)
	} else {
		asSystem = append(asSystem, h.instructions...)
	}
	if len(asUser) > 0 {
		tail = append(tail, message{role: user, blocks: asUser})
	}
	if h.effort != "" {
		tail = append(tail, message{role: system, effort: h.effort})
	}
	if len(asSystem) > 0 {
		tail = append(tail, message{role: system, blocks: asSystem})
	}
	return tail
}

// EndsOnReply reports whether the last message is the assistant's.
func (h *History) EndsOnReply() bool {
	return len(h.messages) > 0 && h.messages[len(h.messages)-1].role == assistant
}

// Size returns the bytes in all blocks.
func (h *History) Size() int { return h.size }

// Effort returns the effort that the latest message to set one has set.
func (h *History) Effort() claude.Effort {
	if h.effort != "" {
		return h.effort
	}
	for _, m := range slices.Backward(h.messages) {
		if m.effort != "" {
			return m.effort
		}
	}
	return ""
}

// A Mark is a place in a History.
type Mark struct{ messages, blocks int }

// Mark returns the present end.
func (h *History) Mark() Mark {
	if n := len(h.messages); n > 0 {
		return Mark{n, len(h.messages[n-1].blocks)}
	}
	return Mark{}
}

// Rewind drops all that came after m. Signatures stay valid, since each looks only backwards.
func (h *History) Rewind(m Mark) {
	h.messages, h.instructions, h.effort = h.messages[:min(m.messages, len(h.messages))], nil, ""
	if n := len(h.messages); n > 0 && n == m.messages {
		last := &h.messages[n-1]
		last.blocks = last.blocks[:min(m.blocks, len(last.blocks))]
	}
	h.facts = slices.DeleteFunc(h.facts, func(f toldFact) bool { return f.messages > len(h.messages) })
	h.measure()
}

// BeforeLastReply returns a copy of the history as the request for its last reply had it, or nil if it has no reply.
func (h *History) BeforeLastReply() *History {
	for i, m := range slices.Backward(h.messages) {
		if m.role != assistant || i == 0 {
			continue
		}
		before := &History{messages: slices.Clone(h.messages[:i]), compacted: h.compacted, off: h.off}
		before.facts = slices.DeleteFunc(slices.Clone(h.facts), func(f toldFact) bool { return f.messages > i+1 })
		before.measure()
		return before
	}
	return nil
}

func (h *History) measure() {
	h.size = 0
	for _, m := range h.messages {
		for _, b := range m.blocks {
			h.size += len(b.Raw)
		}
	}
}

// Strip replaces all thinking and, if media is set, all images and documents
// by a few words. It is the last resort when the API refuses one of them, and
// loses the cache.
func (h *History) Strip(media bool) {
	for i := range h.messages {
		m := &h.messages[i]
		blocks := slices.DeleteFunc(slices.Clone(m.blocks), claude.Block.IsThinking)
		if m.role == assistant && Replayable(blocks) == nil {
			blocks = []claude.Block{TextBlock("[Thinking was removed here.]")}
		}
		for j, b := range blocks {
			switch {
			case !media:
			case b.Type == claude.TypeImage || b.Type == claude.TypeDocument:
				blocks[j] = TextBlock(removedMedia)
			case b.Type == claude.TypeToolResult && gjson.GetBytes(b.Raw, "content.#(source)").Exists():
				text := gjson.GetBytes(b.Raw, "content.0.text").Str + "\n" + removedMedia
				blocks[j] = ResultBlock(b, strings.TrimSpace(text), nil, gjson.GetBytes(b.Raw, "is_error").Bool())
			}
		}
		m.blocks = blocks
	}
	h.measure()
}
