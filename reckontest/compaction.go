package reckontest

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/recording/events"
)

// A summary is what the signature of a compaction block records.
type summary struct {
	Content      digest
	Head, Prefix digest // the chain before and after the messages that it replaces
	Changes      digest // its tool_changes; 0 in the signature of a summary that had none

	Question       string
	Round, Replies int
}

// recall returns the record of a compaction block, or an empty one.
func recall(b *Block) summary {
	if s := unseal[summary](gjson.Get(b.JSON, "signature").Str); s != nil {
		return *s
	}
	return summary{}
}

func checkCompaction(r *Request) error {
	if !r.Compact {
		return nil
	}
	for _, path := range []string{"context_management", "stop_sequences", "output_config.format", "output_config.task_budget.remaining"} {
		if present(r.get(path)) {
			return invalid("compaction: cannot be combined with %s", path)
		}
	}
	switch first := r.Messages[0].Blocks; {
	case !r.model.Compaction:
		return invalid("compaction: not supported for this model")
	case r.forcesTool():
		return invalid("compaction: cannot be combined with a forced tool choice")
	case len(r.Messages) == 1 && len(first) == 1 && first[0].Type == "compaction":
		return coded("compaction_nothing_to_summarize", "compaction: there is nothing to summarize")
	}
	if err := oneOf("type", r.get("compaction.type"), "summarize"); err != nil {
		return under("compaction", err)
	}
	return under("compaction", checkFields(r.get("compaction"), "type:s! instructions:s", false))
}

// resume checks a compaction block that has come back. If the tools and the system
// prompt are as they were, the thinking in the turns after it stays valid.
func (s *Server) resume(r *Request, b *Block, first bool) error {
	if s.config.SkipSignatures {
		return nil
	}
	switch was := recall(b); {
	case !first && len(r.Messages[0].Blocks) > 0 && r.Messages[0].Blocks[0].Type == "compaction":
		return coded("compaction_block_ambiguous", "messages: only one compaction block may be sent")
	case !first:
		return coded("compaction_block_misplaced", "messages: the compaction block must be the first block of messages")
	case was.Content == 0:
		return coded("compaction_signature_invalid", "messages.0.content.0: Invalid `signature` in `compaction` block")
	case was.Content != digestSummary(b.Text, gjson.Get(b.JSON, "encrypted_content").Str):
		return coded("compaction_content_mismatch", "messages.0.content.0: the compaction block was modified")
	case was.Changes != 0 && was.Changes != digestJSON(gjson.Get(b.JSON, "tool_changes")):
		return coded("compaction_tool_changes_mismatch", "messages.0.content.0: the tool_changes of the compaction block were modified")
	case was.Head == r.prompt.head:
		r.prompt.prefix = was.Prefix
	}
	return nil
}

func digestSummary(content, encrypted string) digest {
	return digestOf(content).with(digestOf(encrypted))
}

// summarize turns a finished reply to a compaction request into its one block.
func (r *reply) summarize() {
	var text strings.Builder
	for _, b := range r.blocks {
		if b.Type == "text" {
			text.WriteString(b.Text)
		}
	}
	content, encrypted := text.String(), seal(r.Prompt)
	changes := r.offer.changes()
	signature := seal(summary{digestSummary(content, encrypted), r.prompt.head, r.prompt.prefix, digestJSON(gjson.Parse(changes)), r.Question, r.Round, r.Replies})
	if changes != "" {
		changes = `,"tool_changes":` + changes
	}
	r.blocks = []Block{{JSON: fmt.Sprintf(`{"type":"compaction","content":%s,"encrypted_content":%q,"signature":%q%s}`,
		events.Quote(content), encrypted, signature, changes)}}
	r.bills, r.stop = append(r.bills[:1], r.passes), "compaction"
}
