// Package events turns a whole message of the Messages API into the
// server-sent events that the API would have streamed for it.
package events

import (
	"encoding/json"
	"hash/crc32"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
	"github.com/tidwall/sjson"
)

// An Event is one server-sent event.
type Event struct {
	Wire   string // as sent, with its closing blank line
	Blocks int    // how many content blocks have begun, counting this event
}

// A Flaw is what a block's JSON cannot say about how it was streamed.
type Flaw struct {
	Input    string // streamed in place of the block's input; it need not be JSON
	Unclosed bool   // no content_block_stop follows
}

// Ping is the keep-alive event, which alone has no padding.
const Ping = "event: ping\ndata: {\"type\": \"ping\"}\n\n"

// Frame returns the event that carries an object with the given type and
// further members, padded with up to 15 spaces as the API pads it.
func Frame(name, members string) string {
	pad := "               "[:crc32.ChecksumIEEE([]byte(members))%16]
	if members != "" {
		members = "," + members
	}
	return "event: " + name + "\ndata: {\"type\":\"" + name + `"` + members + pad + "}\n\n"
}

// Join returns the bytes of a stream.
func Join(events []Event) string {
	var b strings.Builder
	for _, e := range events {
		b.WriteString(e.Wire)
	}
	return b.String()
}

// Split is the inverse of [Join].
func Split(stream string) []Event {
	var s sequence
	for wire := range strings.SplitAfterSeq(stream, "\n\n") {
		if wire != "" {
			s.add(wire)
		}
	}
	return s
}

// Of returns the events of a message. Flaws are keyed by block index.
func Of(message string, flaws map[int]Flaw) []Event {
	message = string(pretty.Ugly([]byte(message)))
	var s sequence
	blocks, usage := gjson.Get(message, "content").Array(), gjson.Get(message, "usage")
	if len(blocks) > 0 && fromCode(blocks[0]) && usage.Get("output_tokens").Int() == 0 {
		// Resumed code has called again: nothing was sampled, so nothing streams.
		s.add(Frame("message_start", `"message":`+message))
		s.add(Frame("message_stop", ""))
		return s
	}

	start := set(message, "content", "[]")
	delta := "{}"
	for _, key := range []string{"stop_reason", "stop_sequence", "stop_details", "container"} {
		if v := gjson.Get(start, key); v.Exists() {
			start, delta = set(start, key, "null"), set(delta, key, v.Raw)
		}
	}
	end := `"delta":` + delta + `,"usage":` + without(usage.Raw, "cache_creation", "service_tier", "inference_geo")
	if v := gjson.Get(start, "context_management"); v.Exists() {
		start, end = without(start, "context_management"), end+`,"context_management":`+v.Raw
	}
	s.add(Frame("message_start", `"message":`+set(start, "usage", opening(usage))))
	for i, block := range blocks {
		s.block(i, block, flaws[i])
	}
	s.add(Frame("message_delta", end))
	s.add(Frame("message_stop", ""))
	return s
}

// opening returns what is known of the usage when a reply begins.
func opening(usage gjson.Result) string {
	early := without(usage.Raw, "iterations", "output_tokens_details", "server_tool_use")
	for _, key := range []string{"input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"} {
		if v := usage.Get("iterations.0." + key); v.Exists() {
			early = set(early, key, v.Raw)
		}
	}
	return set(early, "output_tokens", strconv.FormatInt(min(usage.Get("output_tokens").Int(), 1), 10))
}

type sequence []Event

func (s *sequence) add(wire string) {
	e := Event{Wire: wire}
	if n := len(*s); n > 0 {
		e.Blocks = (*s)[n-1].Blocks
	}
	if strings.HasPrefix(wire, "event: content_block_start") {
		e.Blocks++
	}
	*s = append(*s, e)
}

func (s *sequence) block(i int, block gjson.Result, flaw Flaw) {
	index := `"index":` + strconv.Itoa(i)
	start, deltas := dissect(block, flaw)
	s.add(Frame("content_block_start", index+`,"content_block":`+start))
	if i == 0 {
		s.add(Ping)
	}
	for _, delta := range deltas {
		s.add(Frame("content_block_delta", index+`,"delta":{"type":`+delta+"}"))
	}
	if !flaw.Unclosed {
		s.add(Frame("content_block_stop", index))
	}
}

// dissect returns a block as it starts, and the deltas that complete it, each
// from the value of its type on.
func dissect(block gjson.Result, flaw Flaw) (start string, deltas []string) {
	start = block.Raw
	switch block.Get("type").Str {
	case "text":
		if cited := block.Get("citations"); cited.IsArray() {
			start = set(start, "citations", "[]")
			for _, c := range cited.Array() {
				deltas = append(deltas, `"citations_delta","citation":`+c.Raw)
			}
		}
		return set(start, "text", `""`), chunks(deltas, `"text_delta","text":`, block.Get("text").Str, 90)
	case "thinking":
		start, deltas = set(start, "thinking", `""`), chunks(nil, `"thinking_delta","thinking":`, block.Get("thinking").Str, 44)
		if signature := block.Get("signature"); signature.Str != "" {
			start, deltas = set(start, "signature", `""`), append(deltas, `"signature_delta","signature":`+signature.Raw)
		}
	case "tool_use", "server_tool_use", "mcp_tool_use":
		if fromCode(block) {
			break
		}
		const kind = `"input_json_delta","partial_json":`
		input := flaw.Input
		if whole := block.Get("input").Raw; input == "" && whole != "{}" {
			input = whole
		}
		return set(start, "input", "{}"), chunks([]string{kind + `""`}, kind, input, 20)
	case "compaction":
		delta := `"compaction_delta"`
		for _, key := range []string{"content", "encrypted_content"} {
			if v := block.Get(key); v.Exists() {
				start, delta = set(start, key, "null"), delta+`,"`+key+`":`+v.Raw
			}
		}
		deltas = []string{delta}
	}
	return start, deltas
}

// chunks appends text as deltas of uneven length, each of whole characters.
func chunks(deltas []string, kind, text string, longest int) []string {
	for text != "" {
		n := min(len(text), 1+(len(deltas)*37+11)%longest)
		for n < len(text) && !utf8.RuneStart(text[n]) {
			n++
		}
		deltas, text = append(deltas, kind+Quote(text[:n])), text[n:]
	}
	return deltas
}

// Quote returns text as a JSON string. Like the API, it leaves HTML unescaped.
func Quote(text string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(b.String(), "\n")
}

func fromCode(block gjson.Result) bool {
	return strings.HasPrefix(block.Get("caller.type").Str, "code_execution")
}

// sjson fails only on a malformed path, and those here are constants.

func set(object, key, value string) string {
	object, _ = sjson.SetRaw(object, key, value)
	return object
}

func without(object string, keys ...string) string {
	if object == "" {
		return "{}"
	}
	for _, key := range keys {
		object, _ = sjson.Delete(object, key)
	}
	return object
}
