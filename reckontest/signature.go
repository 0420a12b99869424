package reckontest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/reckon/reckon/claude"
)

// seal returns a record as a signature of a real one's length. It carries all
// that is needed to check it, so servers keep nothing and accept each other's.
func seal(record any) string {
	data, _ := json.Marshal(record) // the records are plain structs
	text := fmt.Sprintf("%-224s", data)
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%016x%s", digestOf(text), text))
}

// unseal returns the record in a signature, or nil if that is damaged.
func unseal[T any](signature string) *T {
	data, err := base64.StdEncoding.Strict().DecodeString(signature)
	record := new(T)
	if err != nil || len(data) < 16 || string(data[:16]) != fmt.Sprintf("%016x", digestOf(string(data[16:]))) ||
		json.Unmarshal(data[16:], record) != nil {
		return nil
	}
	return record
}

// A thought is what the signature of a thinking block records.
type thought struct {
	Prefix   digest // of the tools, the system prompt and all earlier blocks but thinking
	Previous digest // of the thinking block before it in the conversation, or 0
	After    digest // of the last other block before it in its own reply, or 0
	Text     digest
	Tokens   int
	Release  int // of the model that wrote it
}

// release orders models by the version in their ids: claude-opus-5-5 is 55.
func release(m claude.Model) int {
	_, version, _ := strings.Cut(m.ID, m.Line+"-")
	major, minor, _ := strings.Cut(version, "-")
	tens, _ := strconv.Atoi(major)
	if units, err := strconv.Atoi(minor); err == nil && units < 10 {
		return 10*tens + units
	}
	return 10 * tens
}

// A chain is what thinking is bound to, at some point in a conversation.
type chain struct {
	prefix   digest
	previous digest // the last thinking block that the model sees
	after    digest // the last other block
}

// bind moves the chain past a block, and returns the tokens of the deferred tools
// that the block loads.
func (c *chain) bind(role string, b *Block, tools *toolset) (loaded int) {
	switch {
	case b.isThinking():
		c.previous = b.digest
	case b.Type != "text" || b.Text != "": // empty text cannot be sent back
		c.prefix, c.after = c.prefix.with(digest(role[0])).with(b.digest), b.digest
	}
	for _, name := range b.refs {
		if t := tools.named[name]; t != nil && t.Deferred {
			c.prefix, loaded = c.prefix.with(t.digest), loaded+t.tokens
		}
	}
	return loaded
}

// verify checks a thinking block against its record. It returns why the block is
// to be kept from the model, if it is.
func (s *Server) verify(r *Request, b *Block, latest bool) (dropped string, err error) {
	if s.config.SkipSignatures || !r.model.IsClaude() {
		return "", nil
	}
	t, p := b.thought, &r.prompt
	edited := t != nil && t.Text != digestOf(b.Text)
	bound := t == nil || t.Prefix == p.prefix && (p.previous == 0 || t.Previous == p.previous)
	behavior := r.get("thinking.block_binding.prefix_mismatch_behavior").Str
	switch {
	case t != nil && latest && (edited || t.After != 0 && t.After != p.after):
		return "", invalid("`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified. " +
			"These blocks must remain as they were in the original response.")
	case t == nil || edited:
		return "", invalid("Invalid `signature` in `thinking` block")
	case t.Release > p.release:
		return "model_binding_mismatch", nil
	case bound || !r.model.BindsThinking:
		return "", nil
	case behavior == "drop_block" || behavior == "" && r.Batch != "":
		return "prefix_binding_mismatch", nil
	}
	return "", invalid("Invalid `signature` in `thinking` block. The block is bound to a different conversation.")
}
