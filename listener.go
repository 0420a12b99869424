package reckon

import (
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/redact"
)

// A listener passes one reply's deltas on, redacted, and starts its read-only calls.
type listener struct {
	run   *run
	round int
	quiet bool // a summary is nobody's answer
	held  bool // a call has to wait, so later ones do too

	words, thinking redact.Stream // without credentials
	shown           redact.Stream // the thinking, without other secrets too
}

func (r *run) newListener(quiet bool) *listener {
	return &listener{run: r, round: r.state.rounds() + 1, quiet: quiet, words: r.credentials.Stream(), thinking: r.credentials.Stream(), shown: r.shown.Stream()}
}

func (l *listener) Delta(blockType, text string) {
	switch {
	case l.quiet:
	case blockType == claude.TypeThinking:
		l.emit(EventThinking, l.shown.Write(l.thinking.Write(text)))
	default:
		l.emit(EventText, l.words.Write(text))
	}
}

func (l *listener) Closed(b claude.Block) {
	l.flush(b.Type)
	if b.Type == claude.TypeToolUse && !l.quiet && !l.held {
		l.held = !l.run.startEarly(b)
	}
}

// flush lets go of what the redactors hold back of a block that has ended.
func (l *listener) flush(blockType string) {
	switch blockType {
	case claude.TypeThinking:
		l.emit(EventThinking, l.shown.Write(l.thinking.Flush())+l.shown.Flush())
	case claude.TypeText:
		l.emit(EventText, l.words.Flush())
	}
}

func (l *listener) emit(kind EventKind, text string) {
	if text != "" {
		l.run.emit(Event{Kind: kind, Round: l.round, Text: text})
	}
}
