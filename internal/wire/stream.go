package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
)

// A Listener follows a reply as it arrives. What it hears is void if the attempt fails.
type Listener interface {
	Journey
	// Delta receives a piece of a block of TypeText or TypeThinking.
	Delta(blockType, text string)
	// Input receives a piece of the JSON input of a call.
	Input(id, tool, text string)
	// Closed receives each block when it is whole, unless it is a malformed call.
	Closed(claude.Block)
}

const (
	maxEvent  = 32 << 20 // bytes in one event
	maxReply  = 64 << 20 // bytes of content in one reply
	maxBlocks = 20_000
)

// An assembler builds a Reply from server-sent events.
type assembler struct {
	listener  Listener
	reply     *Reply
	longCache bool

	request *Request // nil if the tools are not known

	drafts    []*draft
	name      []byte // of the event that is being read
	partial   []byte // its data so far, if that is spread over lines
	concluded bool   // a delta has given the stop reason
	meter     meter
	scratch   []byte
	began     bool
	done      bool
	err       *claude.Error
}

func newAssembler(req *Request, l Listener) assembler {
	return assembler{listener: l, reply: new(Reply), request: req, longCache: req.Cache == claude.Cache1h}
}

var lineBuffers = sync.Pool{New: func() any { return new([1024]byte) }}

// read consumes the stream, calling progress for each event but a ping.
func (a *assembler) read(body io.Reader, progress func()) error {
	buf := lineBuffers.Get().(*[1024]byte)
	defer lineBuffers.Put(buf)
	lines := bufio.NewScanner(body)
	lines.Buffer(buf[:], maxEvent)
	for !a.done && a.err == nil && lines.Scan() {
		if a.line(lines.Bytes()) {
			progress()
		}
		if a.reply.Received > maxReply {
			a.err = &claude.Error{Message: "the reply is larger than 64 MB"}
		}
	}
	if !a.done && a.err == nil && lines.Err() == nil && a.concluded {
		a.finish() // only the last event is missing, and that says nothing
	}
	a.collect()
	switch {
	case a.done && a.err == nil:
		return nil
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return &claude.Error{Message: "an event of the reply is larger than 32 MB"}
	case lines.Err() != nil && (a.err == nil || a.err.Type == ""): // the server's own error says more
		return brokenConnection(lines.Err())
	}
	return cmp.Or(a.err, brokenStream("the reply ended before it was complete"))
}

// line takes a line of the stream, and reports whether it held more than a ping.
func (a *assembler) line(line []byte) bool {
	data, isData := bytes.CutPrefix(line, []byte("data:"))
	switch {
	case isData && a.partial != nil:
		a.partial = append(append(a.partial, '\n'), data...)
		a.reply.Received += len(data) + 1
	case isData:
		return a.plainDelta(data) || a.plainStop(data) || a.event(data, false)
	case len(line) == 0:
		data, a.partial = a.partial, nil
		news := data != nil && a.event(data, true)
		a.name = a.name[:0]
		return news
	default:
		if name, ok := bytes.CutPrefix(line, []byte("event:")); ok {
			a.name = append(a.name[:0], bytes.TrimSpace(name)...)
		}
	}
	return false
}

// fail marks the reply as malformed, unless it has failed already.
func (a *assembler) fail(format string, args ...any) {
	a.err = cmp.Or(a.err, brokenStream(malformed+format, args...))
}

// cutIndex takes opening and a block's index off the front of data.
func cutIndex(data []byte, opening string) (index int, rest []byte, ok bool) {
	if len(data) < len(opening) || string(data[:len(opening)]) != opening {
		return 0, nil, false
	}
	rest, digits := data[len(opening):], 0
	for ; digits < min(len(rest), 6) && rest[digits]-'0' < 10; digits++ {
		index = index*10 + int(rest[digits]-'0')
	}
	return index, rest[digits:], digits == 1 || digits > 1 && rest[0] != '0' // JSON has no leading zeros
}

// plainStop is plainDelta for the end of a block.
func (a *assembler) plainStop(data []byte) bool {
	index, rest, ok := cutIndex(data, ` {"type":"content_block_stop","index":`)
	if ok = ok && string(bytes.TrimLeft(rest, " ")) == "}"; ok {
		a.stop(a.labelled(index))
	}
	return ok
}

// plainDelta takes a delta that is spelled as Anthropic's servers spell it,
// which is nearly every event, without parsing it. It reports whether it did.
func (a *assembler) plainDelta(data []byte) bool {
	index, rest, ok := cutIndex(data, ` {"type":"content_block_delta","index":`)
	if !ok {
		return false
	}
	if rest, ok = bytes.CutPrefix(rest, []byte(`,"delta":{"type":"`)); !ok {
		return false
	}
	for _, kind := range plainDeltas {
		value, ok := bytes.CutPrefix(rest, kind.opening)
		if !ok {
			continue
		}
		value, ok1 := bytes.CutSuffix(value, []byte("}"))
		value, ok2 := bytes.CutSuffix(bytes.TrimRight(value, " "), []byte("}"))
		var err error
		if a.scratch, err = jsontext.AppendUnquote(a.scratch[:0], value); err != nil || !ok1 || !ok2 {
			return false
		}
		a.extend(index, kind.field, a.scratch)
		return true
	}
	return false
}

var plainDeltas = []struct {
	opening []byte
	field   string
}{
	{[]byte(`text_delta","text":`), "text"},
	{[]byte(`thinking_delta","thinking":`), "thinking"},
	{[]byte(`input_json_delta","partial_json":`), "input"},
	{[]byte(`signature_delta","signature":`), "signature"},
}

// event takes any event, and reports whether it was more than a ping. Unless whole is set, more lines of it may follow.
func (a *assembler) event(raw []byte, whole bool) bool {
	data, ok := sendable(raw)
	switch text := bytes.TrimSpace(raw); {
	case ok:
	case len(text) == 0, string(a.name) == "ping":
		return false
	case string(text) == "[DONE]":
		a.finish()
		return true
	case whole && text[0] == '{': // which is an accident, and not the server's way
		a.err = brokenStream("an event of the reply is damaged")
		return false
	case whole:
		a.fail("an event is not JSON")
		return false
	default:
		a.partial = bytes.Clone(raw)
		return false
	}
	kind := gjson.Get(data, "type").Str
	if kind == "" {
		kind = string(a.name)
	}
	switch kind {
	case "message_start":
		if a.began && len(a.drafts) > 0 {
			if id := gjson.Get(data, "message.id").Str; id == "" || id != a.reply.ID {
				a.fail("it began twice")
			}
			break
		}
		a.began = true
		gjson.Get(data, "message").ForEach(a.field)
	case "content_block_start":
		a.start(indexOf(data), gjson.Get(data, "content_block"))
	case "content_block_delta":
		a.delta(indexOf(data), gjson.Get(data, "delta"))
	case "content_block_stop":
		a.stop(a.labelled(indexOf(data)))
	case "message_delta":
		gjson.Parse(data).ForEach(a.field)
		a.reply.Final, a.concluded = a.counted(), a.concluded || gjson.Get(data, "delta.stop_reason").Str != ""
	case "message_stop":
		a.finish()
	case "error":
		a.err = eventError(data)
	default:
		if gjson.Get(data, "error").Exists() || gjson.Get(data, "message").Type == gjson.String {
			a.err = eventError(data) // a local server's own shape
		}
		return false
	}
	return true
}

// sendable reports whether raw is JSON, and returns it with U+FFFD for any
// broken character or half a surrogate pair, which the API would not take back.
func sendable(raw []byte) (string, bool) {
	data := string(raw)
	if !gjson.Valid(data) {
		return "", false
	}
	suspect := !utf8.ValidString(data) || strings.Contains(data, `\ud`) || strings.Contains(data, `\uD`)
	if !suspect || jsontext.Value(raw).IsValid(jsontext.AllowDuplicateNames(true)) {
		return data, true
	}
	valid, err := jsontext.AppendFormat(nil, raw, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return string(valid), err == nil
}

func indexOf(data string) int {
	if v := gjson.Get(data, "index"); v.Type == gjson.Number {
		return int(v.Int())
	}
	return noIndex
}

// readWhole takes a reply from a server that does not stream.
func (a *assembler) readWhole(body io.Reader) error {
	raw, err := io.ReadAll(io.LimitReader(body, maxReply))
	if err != nil {
		return brokenConnection(err)
	}
	data, _ := sendable(raw)
	switch root := gjson.Parse(data); {
	case root.Get("content").IsArray():
		return a.takeWhole(root)
	case root.Get("error").Exists():
		return eventError(data)
	}
	return &claude.Error{Message: "the reply is neither a message nor an event stream", Hint: hintBaseURL}
}

// takeWhole takes a message that came in one piece.
func (a *assembler) takeWhole(message gjson.Result) error {
	a.reply.Started = true
	message.ForEach(a.field)
	a.finish()
	a.collect()
	if a.err != nil {
		return a.err
	}
	return nil
}
