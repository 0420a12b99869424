package wire

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
)

// TextBlock encodes text, which must not be blank.
func TextBlock(text string) claude.Block {
	raw := append(make([]byte, 0, roomFor(len(text))), `{"type":"text","text":`...)
	return claude.Block{Raw: append(quote(raw, text), '}'), Type: claude.TypeText, Text: text}
}

// MediaBlock encodes an image or, for "application/pdf", a document.
func MediaBlock(mediaType string, data []byte) claude.Block {
	b := claude.Block{Type: claude.TypeImage}
	if mediaType == "application/pdf" {
		b.Type = claude.TypeDocument
	}
	b.Raw = quote([]byte(`{"type":"`+b.Type+`","source":{"type":"base64","media_type":`), mediaType)
	b.Raw = append(base64.StdEncoding.AppendEncode(append(b.Raw, `,"data":"`...), data), `"}}`...)
	return b
}

// ReferenceBlock returns the block that, in a result, loads a deferred tool.
func ReferenceBlock(tool string) claude.Block {
	return claude.ParseBlock(append(quote([]byte(`{"type":"tool_reference","tool_name":`), tool), '}'))
}

// ResultBlock encodes the result of call: text, then any further blocks.
func ResultBlock(call claude.Block, text string, more []claude.Block, isError bool) claude.Block {
	raw := append(make([]byte, 0, roomFor(len(text))+len(call.ID)), `{"type":"tool_result","tool_use_id":`...)
	raw = quote(raw, call.ID)
	if isError {
		raw = append(raw, `,"is_error":true`...)
	}
	switch blank := strings.TrimSpace(text) == ""; {
	case len(more) > 0:
		if !blank {
			more = append([]claude.Block{TextBlock(text)}, more...)
		}
		raw = append(raw, `,"content":[`...)
		for _, b := range more {
			raw = append(append(raw, b.Raw...), ',')
		}
		raw[len(raw)-1] = ']'
	case !blank:
		raw = quote(append(raw, `,"content":`...), text)
	}
	return claude.Block{Raw: append(raw, '}'), Type: claude.TypeToolResult, ID: call.ID, FromCode: call.FromCode}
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
func Replayable(blocks []claude.Block) []claude.Block {
	fallback, plain := -1, true
	for i, b := range blocks {
		if b.Type == typeFallback {
			fallback = i
		}
		plain = plain && !hollow(b)
	}
	if !plain || fallback >= 0 {
		all := blocks
		blocks = nil
		for i, b := range all {
			abandoned := i < fallback && (b.IsThinking() || b.Type == claude.TypeToolUse || b.IsServerCall() && !answered(all, b.ID))
			if !hollow(b) && !abandoned {
				blocks = append(blocks, b)
			}
		}
	}
	for _, b := range blocks {
		if b.Type != claude.TypeText || strings.TrimSpace(b.Text) != "" {
			return blocks
		}
	}
	return nil
}

// hollow reports whether the API would refuse b as empty.
func hollow(b claude.Block) bool {
	return b.Text == "" && (b.Type == claude.TypeText || b.Type == claude.TypeThinking && gjson.GetBytes(b.Raw, "signature").Str == "")
}

func answered(blocks []claude.Block, id string) bool {
	for _, b := range blocks {
		if b.IsServerResult() && b.ID == id {
			return true
		}
	}
	return false
}

// typeFallback marks where the server went on with another model.
const typeFallback = "fallback"

// Words returns the words of a reply, or "" if they are blank. What the
// model said before using a server tool counts only if it said nothing after.
func Words(blocks []claude.Block) string {
	var earlier, latest []string
	for _, b := range blocks {
		if b.Type == claude.TypeText {
			latest = append(latest, b.Text)
		} else if b.IsServerResult() && len(latest) > 0 {
			earlier, latest = latest, nil
		}
	}
	for _, texts := range [][]string{latest, earlier} {
		if text := strings.Join(texts, ""); strings.TrimSpace(text) != "" {
			return text
		}
	}
	return ""
}

// CompactionAt returns the place of the server's summary among blocks, or -1.
func CompactionAt(blocks []claude.Block) int {
	return slices.IndexFunc(blocks, func(b claude.Block) bool { return b.Type == claude.TypeCompaction })
}

// ToolName returns the name in a tool's definition.
func ToolName(definition json.RawMessage) string { return gjson.GetBytes(definition, "name").Str }

// IsServerTool reports whether a definition is that of a tool which the API runs.
func IsServerTool(definition json.RawMessage) bool {
	return !gjson.GetBytes(definition, "input_schema").Exists()
}

// IsWebTool reports whether a definition is that of the API's web search or web fetch.
func IsWebTool(definition json.RawMessage) bool {
	return strings.HasPrefix(gjson.GetBytes(definition, "type").Str, "web_")
}
