package reckontest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reckon/reckon/claude"
)

// checkMessages applies the rules for single messages and their places.
func (s *Server) checkMessages(r *Request) error {
	if n := len(r.Messages); n == 0 || n > 100_000 {
		return invalid("messages: between 1 and 100000 messages are required")
	}
	var all media
	var last *Message // with content
	for i, m := range r.Messages {
		if m.err != nil {
			return invalid("messages.%d.%v", i, m.err)
		}
		for j := range m.Blocks {
			b := &m.Blocks[j]
			if err := s.checkBlock(r, m, b); err != nil {
				return r.locateMedia(reworded(err, "messages.%d.content.%d.%v", i, j, err), maxImageSide)
			}
			all = all.plus(b.media)
		}
		if m.Role == "system" {
			if err := s.checkSystemFields(r, m); err != nil {
				return invalid("messages.%d.%v", i, err)
			}
			if err := checkSystem(r, m, last); err != nil {
				return invalid("messages.%d: %v", i, err)
			}
		}
		switch {
		case len(m.Blocks) > 0 && m.Role == "user" && last != nil && last.Role == "system":
			return invalid("messages.%d: a system message must be last or be followed by an assistant message", i)
		case len(m.Blocks) > 0:
			last = m
		case m.effort == "" && (m.Role != "assistant" || i < len(r.Messages)-1):
			return invalid("messages.%d: all messages must have non-empty content except for the optional final assistant message", i)
		}
	}
	if last == nil {
		return invalid("messages: at least one message with content is required")
	}
	r.prompt.hasImages = all.images > 0
	r.applyEfforts()
	return cmp.Or(r.locateMedia(all.check(r.model), maxSideOfMany), s.checkPrefill(r, last))
}

// plainBlocks are the types of block that every compatible server reads.
var plainBlocks = []string{"text", "image", "tool_use", "tool_result", "thinking"}

func (s *Server) checkBlock(r *Request, m *Message, b *Block) error {
	if b.err != nil {
		return b.err
	}
	if b.extra != nil {
		if _, ours := s.raw.Load(b.digest); !ours || b.isThinking() {
			return b.extra
		}
	}
	if !r.model.IsClaude() && (!slices.Contains(plainBlocks, b.Type) || b.documents) {
		return invalid("%s: %s is not Claude: it reads only text, images, calls, results and thinking", b.Type, r.Model)
	}
	var allowed bool
	switch b.Type {
	case "text":
		if b.cites && m.Role == "user" && r.version() == newVersion {
			return extraInput("text.citations")
		}
		// Blank text may stand in a reply that has something else.
		return checkText(b.Text, m.Role == "assistant" && (m.others > 0 || strings.TrimSpace(m.text) != ""))
	case "document":
		if b.cites && present(r.get("output_config.format")) {
			return invalid("document.citations: cannot be used with output_config.format")
		}
		allowed = m.Role == "user" || m.Role == "assistant" && r.version() == oldVersion
	case "image", "tool_result", "search_result", "container_upload":
		allowed = m.Role == "user"
	case "tool_addition", "tool_removal":
		byName := b.defines == nil
		allowed = m.Role == "system" && !m.clears && (s.unlocked(r, betaInlineTools) || byName && s.unlocked(r, betaToolChanges))
	case "compaction":
		allowed = m.Role == "assistant" && s.unlocked(r, betaCompact, betaThreshold)
	case "tool_reference":
	default: // a reply may hold types that are newer than this server
		allowed = m.Role == "assistant"
	}
	if !allowed {
		return invalid("type: Input tag '%s' does not match any of the expected tags for the role '%s'", b.Type, m.Role)
	}
	return nil
}

func (s *Server) checkSystemFields(r *Request, m *Message) error {
	switch {
	case m.effort != "" && !s.unlocked(r, betaEffort):
		return extraInput("output_config")
	case m.clears && !s.unlocked(r, betaClearAt):
		return extraInput("clear_at")
	}
	return nil
}

func checkSystem(r *Request, m, previous *Message) error {
	switch {
	case m.effort != "" && !r.model.MessageEffort:
		return invalid("output_config.effort requires a model that supports per-turn effort")
	case !r.model.SystemMessages:
		return invalid(`Unexpected role "system". This model takes a top-level system parameter only.`)
	case m.effort != "" && m.effort != r.topEffort() && r.thinkingOff():
		return invalid("effort cannot change when thinking is disabled")
	case len(m.Blocks) > 0 && (previous == nil || previous.Role == "assistant" && !previous.Blocks[len(previous.Blocks)-1].isServerResult()):
		return invalid("a system message must follow a user message, or an assistant message that ends in a server tool result")
	case m.effort != "":
		return checkEffort(r, m.effort)
	}
	return nil
}

// applyEfforts finds the effort in force. A message's effort applies to the user
// turn that it directly follows, else from the next; bare tool results are no turn.
func (r *Request) applyEfforts() {
	var waiting claude.Effort
	inTurn := false
	for _, m := range r.Messages {
		if m.Role == "system" {
			waiting = cmp.Or(m.effort, waiting)
		} else {
			inTurn = m.Role == "user" && len(m.Blocks) > m.results
		}
		if inTurn && waiting != "" {
			r.Effort, waiting = waiting, ""
		}
	}
}

func (s *Server) checkPrefill(r *Request, last *Message) error {
	if last.Role != "assistant" || r.Compact || r.counting() {
		return nil
	}
	end := &last.Blocks[len(last.Blocks)-1]
	_, paused := s.paused.Load(end.digest)
	switch {
	case paused || end.isServerCall() || end.isServerResult() || end.Type == "compaction" || end.Type == "tool_use":
		return nil // the turn goes on, or is left to the pairing rules
	case end.isThinking() && r.model.IsClaude():
		return invalid("The final block in an assistant message cannot be `thinking`.")
	case !r.model.Prefill && r.model.IsClaude():
		return invalid("This model does not support assistant message prefill. The conversation must end with a user message.")
	case present(r.get("output_config.format")) || r.Thinking == claude.Enabled:
		return invalid("Assistant message prefill cannot be used with thinking or an output format.")
	}
	return nil
}
