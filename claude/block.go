package claude

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"
)

// The types of block that a client must understand. Any other is carried as it is.
const (
	TypeText             = "text"
	TypeThinking         = "thinking"
	TypeRedactedThinking = "redacted_thinking"
	TypeToolUse          = "tool_use"
	TypeToolResult       = "tool_result"
	TypeImage            = "image"
	TypeDocument         = "document"
	TypeCompaction       = "compaction"
)

// A Block is one piece of a message. Raw is what is sent and stored; the
// other fields are read from it. Its JSON form is Raw.
type Block struct {
	Raw   json.RawMessage
	Type  string
	Text  string          // of text or thinking
	ID    string          // of a call, or of the call that a result answers
	Name  string          // of the tool that is called
	Input json.RawMessage // of a call

	FromCode bool // hosted code made the call that this block is or answers
}

// ParseBlock reads a block from valid JSON.
func ParseBlock(raw []byte) Block {
	b := Block{Raw: raw}
	gjson.ParseBytes(raw).ForEach(func(key, value gjson.Result) bool {
		b.set(key.Str, value)
		return true
	})
	return b
}

func (b *Block) set(key string, value gjson.Result) {
	switch key {
	case "type":
		b.Type = value.Str
	case "text", "thinking":
		b.Text = value.Str
	case "id", "tool_use_id":
		b.ID = value.Str
	case "name":
		b.Name = value.Str
	case "input":
		b.Input = json.RawMessage(value.Raw)
	case "caller":
		b.FromCode = strings.HasPrefix(value.Get("type").Str, "code_execution")
	}
}

// MarshalJSON returns Raw.
func (b Block) MarshalJSON() ([]byte, error) { return b.Raw, nil }

// UnmarshalJSON is [ParseBlock].
func (b *Block) UnmarshalJSON(data []byte) error {
	*b = ParseBlock(bytes.Clone(data))
	if b.Type == "" {
		return errors.New("a block has no type")
	}
	return nil
}

// IsThinking reports whether b is thinking, readable or not.
func (b Block) IsThinking() bool { return b.Type == TypeThinking || b.Type == TypeRedactedThinking }

// IsServerCall reports whether b is a call that the API itself answers.
func (b Block) IsServerCall() bool { return strings.HasSuffix(b.Type, "_tool_use") }

// IsServerResult reports whether b is the API's answer to a server call.
func (b Block) IsServerResult() bool { return strings.HasSuffix(b.Type, "_tool_result") }

// FileIDs returns the files that a result of hosted code names.
func (b Block) FileIDs() (ids []string) {
	if b.IsServerResult() {
		for _, id := range gjson.GetBytes(b.Raw, "content.content.#.file_id").Array() {
			ids = append(ids, id.Str)
		}
	}
	return ids
}

// A Citation is a source that a text block rests on.
type Citation struct {
	Title string `json:"title,omitempty"`
	URL   string `json:"url,omitempty"`
	Quote string `json:"quote,omitempty"`
}

// Citations returns the sources of a text block.
func (b Block) Citations() (all []Citation) {
	if b.Type != TypeText || !bytes.Contains(b.Raw, []byte(`"citations"`)) {
		return nil
	}
	for _, c := range gjson.GetBytes(b.Raw, "citations").Array() {
		title := c.Get("title").Str + c.Get("document_title").Str
		all = append(all, Citation{Title: title, URL: c.Get("url").Str, Quote: c.Get("cited_text").Str})
	}
	return all
}

// A Prefix is the part of a conversation that never changes, encoded.
type Prefix struct {
	System   json.RawMessage   `json:"system,omitempty"`   // a text block
	Tools    []json.RawMessage `json:"tools,omitempty"`    // definitions that the model sees at once
	Deferred []json.RawMessage `json:"deferred,omitempty"` // definitions that it must search for
	Betas    []string          `json:"betas,omitempty"`    // that those tools need
}

// The stop reasons that the API documents. It may add more.
const (
	StopEndTurn      = "end_turn"
	StopSequence     = "stop_sequence"
	StopToolUse      = "tool_use"
	StopPause        = "pause_turn"
	StopMaxTokens    = "max_tokens"
	StopContext      = "model_context_window_exceeded"
	StopRefusal      = "refusal"
	StopCompaction   = "compaction"
	StopSchemaFailed = "schema_enforcement_failed"
)
