package wire

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
)

// This file puts the events of a stream in their blocks. Gateways and local
// servers skip and reuse indexes, and leave out or repeat starts and stops, so
// an index is only a label, and an event is refused only if it could mean two things.

// noIndex stands for an index that an event lacks. It means the latest block.
const noIndex = -1

// labelled returns the latest block with that index, or nil.
func (a *assembler) labelled(index int) *draft {
	for _, d := range slices.Backward(a.drafts) {
		if d.index == index || index == noIndex {
			return d
		}
	}
	return nil
}

// start opens a block, and returns it unless the reply has failed.
func (a *assembler) start(index int, block gjson.Result) *draft {
	d := newDraft(block)
	d.index = index
	if !block.IsObject() || d.Type == "" {
		a.fail("block %d has no type", index)
		return nil
	} else if len(a.drafts) == maxBlocks {
		a.err = &claude.Error{Message: fmt.Sprintf("the reply has more than %d blocks", maxBlocks)}
		return nil
	}
	if earlier := a.labelled(index); earlier != nil && !earlier.closed {
		if earlier.Type == d.Type && earlier.ID == d.ID && d.Text == "" && !d.hasInput {
			return earlier // its start is only repeated
		}
		a.abandon(earlier)
	}
	if d.Type == claude.TypeToolUse {
		a.identify(d)
	}
	a.drafts = append(a.drafts, d)
	a.reply.Received += len(block.Raw)
	if d.Text != "" {
		a.say(d, d.Text)
	}
	return d
}

// identify gives a call an id of its own if it has none.
func (a *assembler) identify(d *draft) {
	i := slices.IndexFunc(a.drafts, func(other *draft) bool { return other.Type == claude.TypeToolUse && other.ID == d.ID })
	if i >= 0 {
		d.namesake = a.drafts[i]
	} else if d.ID != "" {
		return
	}
	seed := fmt.Appendf(nil, "%s %s %d", a.reply.ID, d.ID, len(a.drafts))
	if a.request != nil { // such a server may give every reply the same id too
		seed = fmt.Appendf(seed, " %d", a.request.History.Size())
	}
	d.ID = fmt.Sprintf("call_%.12x", sha256.Sum256(seed))
	d.replace("id", `"`+d.ID+`"`)
}

// target returns the block that a piece of a field belongs to, or nil if the piece is to be left out.
func (a *assembler) target(index int, field string, empty bool) *draft {
	d, kind := a.labelled(index), ""
	switch field {
	case "text":
		kind = claude.TypeText
	case "thinking", "signature":
		kind = claude.TypeThinking
	case "input":
		kind = claude.TypeToolUse
	}
	plain := d != nil && (d.Type == claude.TypeText || d.Type == claude.TypeThinking || d.Type == claude.TypeToolUse)
	if d != nil && !d.closed && (d.Type == kind || kind == "" || !plain) {
		return d
	} else if empty {
		return nil
	}
	var fitting []*draft
	for _, other := range a.drafts {
		if other.Type == kind && !other.closed {
			fitting = append(fitting, other)
		}
	}
	// Input for a call that has been closed is not that of the next one.
	closedCall := d != nil && d.Type == claude.TypeToolUse && kind == claude.TypeToolUse
	switch {
	case len(fitting) == 1 && !closedCall:
		return fitting[0]
	case len(fitting) == 0 && field == kind:
		words := a.start(len(a.drafts)+unlabelled, gjson.Parse(`{"type":"`+kind+`","`+kind+`":""}`))
		if words != nil && (d == nil || d.closed) {
			words.index = index
		}
		return words
	}
	a.fail("block %d is not open for its %s", index, field)
	return nil
}

// unlabelled is beyond any index that a server gives.
const unlabelled = 1 << 30

func (a *assembler) delta(index int, delta gjson.Result) {
	replaces := delta.Get("type").Str == "compaction_delta"
	delta.ForEach(func(key, v gjson.Result) bool {
		switch {
		case key.Str == "type":
		case key.Str == "partial_json":
			a.extend(index, "input", []byte(v.Str))
		case key.Str == "citation" || replaces:
			d := a.target(index, "", false)
			a.reply.Received += len(v.Raw)
			if d != nil && key.Str == "citation" {
				d.cite(v.Raw)
			} else if d != nil {
				d.replace(key.Str, v.Raw)
			}
		case v.Type == gjson.String:
			a.extend(index, key.Str, []byte(v.Str))
		}
		return a.err == nil
	})
}

func (a *assembler) extend(index int, field string, piece []byte) {
	d := a.target(index, field, len(piece) == 0)
	if d == nil {
		return
	}
	a.reply.Received += len(piece)
	if added := d.extend(field, piece); field == d.Type && added != "" {
		a.say(d, added)
	} else if field == "input" && d.Type == claude.TypeToolUse && added != "" {
		d.hasInput = true
		a.listener.Input(d.ID, d.Name, added)
	}
}

func (a *assembler) say(d *draft, text string) {
	if d.Type == claude.TypeText || d.Type == claude.TypeThinking {
		a.listener.Delta(d.Type, text)
	}
}

// stop closes a block. One that is not open needs no closing.
func (a *assembler) stop(d *draft) {
	if d == nil || d.closed {
		return
	}
	d.close()
	if twin := d.namesake; twin != nil && (!twin.closed || twin.Name == d.Name && bytes.Equal(twin.Input, d.Input)) {
		a.fail("two calls have one id, and may be one call")
	} else if !d.malformed {
		a.listener.Closed(d.Block)
	}
}

// abandon closes a block that the server has left open. A call is then whole only if its input shows so.
func (a *assembler) abandon(d *draft) {
	if !d.closed && d.IsServerCall() {
		a.fail("a call of the server was never closed")
		return
	}
	d.malformed = d.malformed || !d.closed && a.mayBeCut(d)
	a.stop(d)
}

// mayBeCut reports whether a call has no input, though its tool takes some.
func (a *assembler) mayBeCut(d *draft) bool {
	return d.Type == claude.TypeToolUse && !d.hasInput && (a.request == nil || a.request.takesInput(d.Name))
}

// takesInput reports whether the schema of a tool describes any input, or is not known.
func (r *Request) takesInput(name string) bool {
	for _, tool := range slices.Concat(r.Prefix.Tools, r.Prefix.Deferred, r.History.AddedTools()) {
		if ToolName(tool) == name {
			schema := gjson.GetBytes(tool, "input_schema")
			more := schema.Get("additionalProperties")
			return len(schema.Get("properties").Map()) > 0 || more.Exists() && more.Type != gjson.False
		}
	}
	return true
}

// stopReasons are the OpenAI API's, which some gateways pass on.
var stopReasons = map[string]string{
	"stop": claude.StopEndTurn, "tool_calls": claude.StopToolUse, "function_call": claude.StopToolUse,
	"length": claude.StopMaxTokens, "content_filter": claude.StopRefusal,
}

// finish ends a reply that the server has said is complete.
func (a *assembler) finish() {
	r := a.reply
	a.done, r.Final = true, a.counted()
	if reason, ok := stopReasons[r.StopReason]; ok {
		r.StopReason = reason
	}
	switch r.StopReason {
	case "":
		a.fail("it has no stop reason")
	case claude.StopEndTurn, claude.StopSequence, claude.StopToolUse, claude.StopPause, claude.StopCompaction:
		for _, d := range a.drafts {
			a.abandon(d)
		}
	}
	// Some servers end every turn so. They say the same when the model's stream broke off.
	if r.StopReason == claude.StopEndTurn {
		for _, d := range a.drafts {
			if d.Type == claude.TypeToolUse {
				r.StopReason, d.malformed = claude.StopToolUse, d.malformed || a.mayBeCut(d)
			}
		}
	}
}

// counted reports whether the server has given a count that can be final. A
// gateway that has none reports zeros, which are true only if the model wrote nothing.
func (a *assembler) counted() bool {
	written := func(d *draft) bool { return d.Type == claude.TypeText || d.Type == claude.TypeToolUse && !d.FromCode }
	u := a.reply.Usage()
	return len(a.reply.Passes) > 0 && (u.Prompt() > 0 && u.Output > 0 || !slices.ContainsFunc(a.drafts, written))
}

// collect moves the finished blocks to the reply. Text is worth keeping even
// when it was cut; half a thought or call is not.
func (a *assembler) collect() {
	r := a.reply
	r.Blocks = make([]claude.Block, 0, len(a.drafts))
	for _, d := range a.drafts {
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
