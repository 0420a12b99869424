package redact

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
)

// A span is a secret's place in the text. A rule that finds none may still set
// end, to say that it need not be asked again before there.
type span struct {
	start, end int
	kind       kind
}

// A scanner finds the secrets of one text, which may grow between calls.
type scanner struct {
	read    int        // bytes that the filter has read
	state   uint64     // the filter's state there
	waiting uint16     // rules triggered there that need more text to decide
	resume  [rules]int // where each rule's last match ended; skipping to there keeps time linear
	spans   []span     // secrets not yet released
	done    int        // bytes released or replaced
}

// scan reads on in s. Unless s is final, it stops at a trigger that only more
// text can decide.
func (sc *scanner) scan(r *Redactor, s string, final bool) {
	if sc.read == 0 {
		sc.state = r.filter.start()
	}
	for {
		for ; sc.waiting != 0; sc.waiting &= sc.waiting - 1 {
			which := rule(bits.TrailingZeros16(sc.waiting))
			if sc.read <= sc.resume[which] {
				continue
			}
			t := text{s: s}
			found := r.match(which, &t, sc.read)
			if t.starved && !final {
				return
			}
			if which != literalRule { // literal secrets may overlap each other
				sc.resume[which] = found.end
			}
			if found.kind != none {
				sc.spans = append(sc.spans, found)
			}
		}
		if sc.read == len(s) {
			return
		}
		end, wanted := len(s), uint16(allRules)
		if resume := sc.resume[keyLinesRule]; resume > sc.read { // in base64 it would hit every few bytes
			end, wanted = min(end, resume), wanted&^(1<<keyLinesRule)
		}
		sc.read, sc.state = r.filter.next(s[:end], sc.read, sc.state, wanted)
		sc.waiting = hits(sc.state)
	}
}

// match applies a rule whose trigger may end at i.
func (r *Redactor) match(which rule, t *text, i int) span {
	if !r.builtin && which != literalRule {
		return t.weak(which, i, r.weak)
	}
	switch which {
	case literalRule:
		return t.literal(i, &r.secrets)
	case dashRule, underscoreRule, otherTokenRule:
		return t.token(i, providers[which])
	case jwtRule:
		return t.jwt(i)
	case bearerRule:
		return t.bearer(i)
	case passwordRule, keyRule, headerRule:
		return t.assignment(i)
	case pemRule:
		return t.pem(i)
	case urlRule:
		if t.at(i-1) == 'p' {
			return t.dsn(i)
		}
		return t.url(i)
	case keyLinesRule:
		return t.keyLines(i)
	case ipv4Rule:
		return t.ipv4(i)
	case ipv6Rule:
		return t.ipv6(i)
	case hostRule:
		return t.host(i)
	default:
		return t.path(i)
	}
}

// release returns the redacted form of what is new in s[:limit]. Every secret
// that starts before limit must have been found.
func (sc *scanner) release(s string, limit int) string {
	if len(sc.spans) == 0 {
		return sc.take(s, limit)
	}
	slices.SortFunc(sc.spans, func(a, b span) int {
		return cmp.Or(a.start-b.start, cmp.Compare(b.kind, a.kind))
	})
	var out strings.Builder
	out.Grow(max(0, limit-sc.done))
	for len(sc.spans) > 0 && sc.spans[0].start < limit {
		found := sc.spans[0]
		sc.spans = sc.spans[1:]
		if found.start >= sc.done {
			out.WriteString(sc.take(s, found.start))
			out.WriteString(placeholders[found.kind])
		}
		sc.done = max(sc.done, found.end)
	}
	out.WriteString(sc.take(s, limit))
	return out.String()
}

// take releases s up to limit as it is.
func (sc *scanner) take(s string, limit int) string {
	from := sc.done
	sc.done = max(from, limit)
	return s[from:sc.done]
}

// forget adjusts the offsets to a text that has lost its first n bytes.
func (sc *scanner) forget(n int) {
	sc.read -= n
	sc.done -= n
	for i := range sc.resume {
		sc.resume[i] = max(0, sc.resume[i]-n)
	}
	for i := range sc.spans {
		sc.spans[i].start -= n
		sc.spans[i].end -= n
	}
}
