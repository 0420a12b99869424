// Package deltas redacts a reply as it streams. A secret may be split between
// two pieces, so each kind of text has a redactor that holds back what could begin one.
package deltas

import (
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/redact"
)

// A Delta is a piece of a block, as people may see it.
type Delta struct {
	Type     string // of the block: text, thinking or a call
	Text     string
	ID, Tool string // of a call
}

// A Writer takes the pieces of one reply. The zero Writer drops them.
type Writer struct {
	emit               func(Delta)
	credentials, shown *redact.Redactor

	words    redact.Stream // loses only credentials
	thinking hidden
	inputs   map[string]*hidden // by the call's id; nil if input is not shown
}

// hidden is streaming text that loses credentials, and then other secrets.
type hidden struct{ credentials, shown redact.Stream }

func (h *hidden) write(text string) string { return h.shown.Write(h.credentials.Write(text)) }
func (h *hidden) flush() string            { return h.shown.Write(h.credentials.Flush()) + h.shown.Flush() }

// NewWriter returns a writer that passes words and thinking to emit and, with input, the input of calls too.
func NewWriter(credentials, shown *redact.Redactor, input bool, emit func(Delta)) Writer {
	w := Writer{emit: emit, credentials: credentials, shown: shown, words: credentials.Stream(), thinking: hidden{credentials.Stream(), shown.Stream()}}
	if input {
		w.inputs = map[string]*hidden{}
	}
	return w
}

// Delta takes a piece of words or of thinking.
func (w *Writer) Delta(blockType, text string) {
	switch {
	case w.emit == nil:
	case blockType == claude.TypeThinking:
		w.pass(Delta{Type: claude.TypeThinking, Text: w.thinking.write(text)})
	default:
		w.pass(Delta{Type: claude.TypeText, Text: w.words.Write(text)})
	}
}

// Input takes a piece of a call's input.
func (w *Writer) Input(id, tool, text string) {
	if w.inputs == nil {
		return
	}
	if w.inputs[id] == nil {
		w.inputs[id] = &hidden{w.credentials.Stream(), w.shown.Stream()}
	}
	w.pass(Delta{claude.TypeToolUse, w.inputs[id].write(text), id, tool})
}

// Flush passes on what was held back of a block that has ended.
func (w *Writer) Flush(b claude.Block) {
	switch input := w.inputs[b.ID]; {
	case w.emit == nil:
	case b.Type == claude.TypeThinking:
		w.pass(Delta{Type: b.Type, Text: w.thinking.flush()})
	case b.Type == claude.TypeText:
		w.pass(Delta{Type: b.Type, Text: w.words.Flush()})
	case input != nil:
		w.pass(Delta{claude.TypeToolUse, input.flush(), b.ID, b.Name})
	}
}

func (w *Writer) pass(d Delta) {
	if d.Text != "" {
		w.emit(d)
	}
}
