package claude

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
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
	typeFallback         = "fallback"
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
	if *b = ParseBlock(bytes.Clone(data)); b.Type == "" {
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

// TextBlock encodes text, which must not be blank.
func TextBlock(text string) Block {
	raw := append(make([]byte, 0, roomFor(len(text))), `{"type":"text","text":`...)
	return Block{Raw: append(quote(raw, text), '}'), Type: TypeText, Text: text}
}

// MediaBlock encodes an image or, for "application/pdf", a document.
func MediaBlock(mediaType string, data []byte) Block {
	b := Block{Type: TypeImage}
	if mediaType == "application/pdf" {
		b.Type = TypeDocument
	}
	b.Raw = quote([]byte(`{"type":"`+b.Type+`","source":{"type":"base64","media_type":`), mediaType)
	b.Raw = append(base64.StdEncoding.AppendEncode(append(b.Raw, `,"data":"`...), data), `"}}`...)
	return b
}

// ReferenceBlock returns the block that, in a result, loads a deferred tool.
func ReferenceBlock(tool string) Block {
	return ParseBlock(append(quote([]byte(`{"type":"tool_reference","tool_name":`), tool), '}'))
}

// ResultBlock encodes the result of call: text, then any further blocks.
func ResultBlock(call Block, text string, more []Block, isError bool) Block {
	raw := append(make([]byte, 0, roomFor(len(text))+len(call.ID)), `{"type":"tool_result","tool_use_id":`...)
	raw = quote(raw, call.ID)
	if isError {
		raw = append(raw, `,"is_error":true`...)
	}
	switch blank := strings.TrimSpace(text) == ""; {
	case len(more) > 0:
		if !blank {
			more = append([]Block{TextBlock(text)}, more...)
		}
		raw = append(raw, `,"content":[`...)
		for _, b := range more {
			raw = append(append(raw, b.Raw...), ',')
		}
		raw[len(raw)-1] = ']'
	case !blank:
		raw = quote(append(raw, `,"content":`...), text)
	}
	return Block{Raw: append(raw, '}'), Type: TypeToolResult, ID: call.ID, FromCode: call.FromCode}
}

// roomFor returns a capacity that holds a block with n bytes of ordinary text.
func roomFor(n int) int { return n + n/16 + 72 }

// quote appends s as a JSON string, with U+FFFD for any broken UTF-8.
func quote[S ~string | ~[]byte](dst []byte, s S) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // the error only reports that replacement
	return dst
}

// Replayable returns the blocks of a reply that go back to the API. It leaves
// out empty text, thinking with neither text nor signature, a reply of nothing
// but blank text, and what a model began before the server fell back to another.
func Replayable(blocks []Block) []Block {
	fallback, plain := -1, true
	for i, b := range blocks {
		if b.Type == typeFallback {
			fallback = i
		}
		plain = plain && !b.hollow()
	}
	if !plain || fallback >= 0 {
		all := blocks
		blocks = nil
		for i, b := range all {
			abandoned := i < fallback && (b.IsThinking() || b.Type == TypeToolUse || b.IsServerCall() && !answered(all, b.ID))
			if !b.hollow() && !abandoned {
				blocks = append(blocks, b)
			}
		}
	}
	for _, b := range blocks {
		if b.Type != TypeText || strings.TrimSpace(b.Text) != "" {
			return blocks
		}
	}
	return nil
}

func (b Block) hollow() bool {
	return b.Text == "" && (b.Type == TypeText || b.Type == TypeThinking && gjson.GetBytes(b.Raw, "signature").Str == "")
}

func answered(blocks []Block, id string) bool {
	for _, b := range blocks {
		if b.IsServerResult() && b.ID == id {
			return true
		}
	}
	return false
}
