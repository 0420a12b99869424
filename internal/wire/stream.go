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
	// Delta receives a piece of a block of TypeText or TypeThinking.
	Delta(blockType, text string)
	// Input receives a piece of the JSON input of a call.
	Input(id, tool, text string)
	// Closed receives each block when it is whole, unless it is a malformed call.
	Closed(claude.Block)
}

const (
	maxEvent = 32 << 20 // bytes in one event
	maxReply = 64 << 20 // bytes of content in one reply
)

// An assembler builds a Reply from server-sent events.
type assembler struct {
	listener  Listener
	reply     *Reply
	longCache bool

	open    []*draft // by index
	meter   meter
	scratch []byte
	began   bool
	done    bool
	err     *claude.Error
}

var lineBuffers = sync.Pool{New: func() any { return new([1024]byte) }}

// read consumes the stream, calling progress for each event but a ping.
func (a *assembler) read(body io.Reader, progress func()) error {
	buf := lineBuffers.Get().(*[1024]byte)
	defer lineBuffers.Put(buf)
	lines := bufio.NewScanner(body)
	lines.Buffer(buf[:], maxEvent)
	for !a.done && a.err == nil && lines.Scan() {
		data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		if ok && (a.plainDelta(data) || a.plainStop(data) || a.event(data)) {
			progress()
		}
		if a.reply.Received > maxReply {
			a.err = &claude.Error{Message: "the reply is larger than 64 MB"}
		}
	}
	a.collect()
	switch {
	case a.done && a.err == nil:
		return nil
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return &claude.Error{Message: "an event of the reply is larger than 32 MB"}
	case lines.Err() != nil && (a.err == nil || a.err.Type == ""): // the server's own error says more
		e := brokenStream("the connection broke during the reply: %v", rootCause(lines.Err()))
		e.Err = lines.Err()
		return e
	}
	return cmp.Or(a.err, brokenStream("the reply ended before it was complete"))
}

func (a *assembler) fail(format string, args ...any) {
	a.err = brokenStream("malformed reply: "+format, args...)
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
	return index, rest[digits:], digits > 0
}

// plainStop is plainDelta for the end of a block.
func (a *assembler) plainStop(data []byte) bool {
	index, rest, ok := cutIndex(data, ` {"type":"content_block_stop","index":`)
	if ok = ok && string(bytes.TrimLeft(rest, " ")) == "}"; ok {
		a.stop(index)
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
		if d := a.draft(index); d != nil {
			a.extend(d, kind.field, a.scratch)
		}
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

// event takes any event, and reports whether it was more than a ping.
func (a *assembler) event(raw []byte) bool {
	data, ok := sendable(raw)
	if !ok {
		a.fail("an event is not JSON")
		return false
	}
	switch gjson.Get(data, "type").Str {
	case "message_start":
		if a.began {
			a.fail("it began twice")
			break
		}
		a.began = true
		gjson.Get(data, "message").ForEach(a.field)
	case "content_block_start":
		a.start(indexOf(data), gjson.Get(data, "content_block"))
	case "content_block_delta":
		if d := a.draft(indexOf(data)); d != nil {
			a.delta(d, gjson.Get(data, "delta"))
		}
	case "content_block_stop":
		a.stop(indexOf(data))
	case "message_delta":
		gjson.Parse(data).ForEach(a.field)
		a.reply.Final = len(a.reply.Passes) > 0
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
	return -1
}

func (a *assembler) start(index int, block gjson.Result) {
	d := newDraft(block)
	if !a.began || index != len(a.open) || !block.IsObject() || d.Type == "" {
		a.fail("block %d is out of place or has no type", index)
		return
	}
	a.open = append(a.open, d)
	a.reply.Received += len(block.Raw)
	if d.Text != "" {
		a.say(d, d.Text)
	}
}

func (a *assembler) draft(index int) *draft {
	if index < 0 || index >= len(a.open) || a.open[index].closed {
		a.fail("block %d is not open", index)
		return nil
	}
	return a.open[index]
}

func (a *assembler) delta(d *draft, delta gjson.Result) {
	replaces := delta.Get("type").Str == "compaction_delta"
	delta.ForEach(func(key, v gjson.Result) bool {
		switch {
		case key.Str == "type":
		case key.Str == "partial_json":
			a.extend(d, "input", []byte(v.Str))
		case key.Str == "citation":
			d.cite(v.Raw)
			a.reply.Received += len(v.Raw)
		case replaces:
			d.replace(key.Str, v.Raw)
			a.reply.Received += len(v.Raw)
		case v.Type == gjson.String:
			a.extend(d, key.Str, []byte(v.Str))
		}
		return true
	})
}

func (a *assembler) extend(d *draft, field string, piece []byte) {
	a.reply.Received += len(piece)
	if added := d.extend(field, piece); field == d.Type && added != "" {
		a.say(d, added)
	} else if field == "input" && d.Type == claude.TypeToolUse && added != "" {
		a.listener.Input(d.ID, d.Name, added)
	}
}

func (a *assembler) say(d *draft, text string) {
	if d.Type == claude.TypeText || d.Type == claude.TypeThinking {
		a.listener.Delta(d.Type, text)
	}
}

func (a *assembler) stop(index int) {
	d := a.draft(index)
	if d == nil {
		return
	}
	d.close()
	if d.Type == claude.TypeToolUse {
		for _, other := range a.open {
			if d.ID == "" || other != d && other.Type == claude.TypeToolUse && other.ID == d.ID {
				a.fail("a call has no id of its own")
				return
			}
		}
	}
	if !d.malformed {
		a.listener.Closed(d.Block)
	}
}

func (a *assembler) finish() {
	a.done = true
	a.reply.Final = len(a.reply.Passes) > 0
	switch a.reply.StopReason {
	case "":
		a.fail("it has no stop reason")
	case claude.StopEndTurn, claude.StopSequence, claude.StopToolUse, claude.StopPause, claude.StopCompaction:
		for i, d := range a.open {
			if !d.closed {
				a.fail("block %d was never closed", i)
			}
		}
	}
}

// collect moves the finished blocks to the reply. Text is worth keeping even
// when it was cut; half a thought or call is not.
func (a *assembler) collect() {
	r := a.reply
	r.Blocks = make([]claude.Block, 0, len(a.open))
	for _, d := range a.open {
		if !d.closed && d.Type == claude.TypeText {
			d.close()
		}
		if d.closed {
			r.Blocks = append(r.Blocks, d.Block)
		}
		if d.malformed {
			r.Malformed = append(r.Malformed, d.ID)
		}
		r.CutCall = d.Type == claude.TypeToolUse && (!d.closed || d.malformed || r.StopReason == claude.StopMaxTokens)
	}
}
