package redact

import (
	"strings"
	"unicode/utf8"
)

const (
	// context is the released text that a stream keeps for rules that look back.
	context = maxWord + 32
	// block is the most that a stream allocates ahead of need.
	block = 8 << 10
	// eager is how much undecided text is examined again on every write. More
	// than that must first grow by a quarter, which keeps time linear.
	eager = 256
)

// A Stream redacts text that arrives in pieces. Its output, joined, is what
// [Redactor.String] returns for the whole, however the text is split.
//
// It holds back the last word, which may yet turn out to be a host name or a
// key, and a possible secret until its end is known. With OnlySecrets it holds
// back only what may begin one. See [Config] for patterns.
//
// The zero Stream changes nothing. A Stream is not safe for concurrent use, and
// must not be copied between a Write and the next Flush.
type Stream struct {
	r    *Redactor
	open *openStream
}

// openStream is the state of a Stream between its first Write and Flush.
type openStream struct {
	scanner
	buf     *strings.Builder // only appended to, so results can share its memory
	retry   int              // length of buf at which to scan again
	matched int              // bytes that the patterns are done with
}

// Stream returns a Stream at the start of a text.
func (r *Redactor) Stream() Stream { return Stream{r: r} }

// Write takes the next piece of text and returns what is now safe to show,
// which may be nothing. If pieces end between characters, so do results.
func (st *Stream) Write(chunk string) string {
	if st.r == nil || chunk == "" {
		return chunk
	}
	if st.open == nil {
		st.open = &openStream{buf: new(strings.Builder)}
	}
	o := st.open
	s := o.add(chunk)
	if len(s) < o.retry {
		return ""
	}
	o.scan(st.r, s, false)
	limit := o.decided(st.r, s)
	if p := &st.r.patterns; len(p.list) > 0 {
		if end := p.lastBreak(s, o.matched); end > o.matched {
			o.spans = p.find(o.spans, s[:end], o.matched)
			o.matched = end
		}
		limit = min(limit, o.matched)
	}
	for n := 1; n < utf8.UTFMax && 0 < limit && limit < len(s) && !utf8.RuneStart(s[limit]); n++ {
		limit--
	}
	if held := len(s) - limit; held > eager {
		o.retry = len(s) + held/4
	}
	return o.release(s, limit)
}

// Flush ends the text and returns what was held back. The Stream is then ready
// for another text.
func (st *Stream) Flush() string {
	o := st.open
	if o == nil {
		return ""
	}
	st.open = nil
	s := o.buf.String()
	o.scan(st.r, s, true)
	o.spans = st.r.patterns.find(o.spans, s, o.matched)
	return o.release(s, len(s))
}

// add appends chunk to the text and returns the part of it that is still kept.
func (o *openStream) add(chunk string) string {
	if o.buf.Len()+len(chunk) > o.buf.Cap() {
		o.renew(len(chunk))
	}
	o.buf.WriteString(chunk)
	return o.buf.String()
}

// renew moves the text that is still needed to a buffer with room for n more bytes.
func (o *openStream) renew(n int) {
	needed := min(o.done, o.read)
	if o.matched > 0 {
		needed = min(needed, o.matched)
	}
	drop := max(0, needed-context)
	kept, ahead := o.buf.String()[drop:], min(2*o.buf.Cap()+256, block)
	o.buf.Reset()
	o.buf.Grow(len(kept) + n + max(len(kept), ahead))
	o.buf.WriteString(kept)
	o.forget(drop)
	o.retry = max(0, o.retry-drop)
	o.matched = max(0, o.matched-drop)
}

// decided returns an offset before which no secret that is yet to be found can start.
func (o *openStream) decided(r *Redactor, s string) int {
	limit := max(0, o.read-begun(o.state))
	if o.waiting&(1<<literalRule) != 0 {
		limit = max(0, o.read-window)
	}
	if !r.builtin {
		return limit
	}
	t := text{s: s}
	return min(limit, t.back(o.read, word|bracket))
}
