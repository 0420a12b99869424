package redact

import "strings"

// A class is a set of bytes.
type class uint16

const (
	digit class = 1 << iota
	lower
	upper
	hex
	dash
	underscore
	dot
	plusSlash
	padding   // =
	otherSign // the other signs that may stand inside a word
	bracket   // brackets and list separators, which end a word but not a password
	blank     // space and tab

	base64Sign  = plusSlash | padding
	base64Digit = alnum | plusSlash
	letter      = lower | upper
	alnum       = letter | digit
	base64      = alnum | base64Sign
	base64URL   = alnum | dash | underscore
	hostname    = alnum | dash | underscore | dot
	word        = hostname | base64Sign | otherSign
)

var classes = func() (c [256]class) {
	for _, set := range []struct {
		class   class
		members string
	}{
		{digit, "0123456789"}, {hex, "0123456789abcdefABCDEF"},
		{lower, "abcdefghijklmnopqrstuvwxyz"}, {upper, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"},
		{dash, "-"}, {underscore, "_"}, {dot, "."}, {plusSlash, "+/"}, {padding, "="},
		{otherSign, `!#$%&*:?@\^~`}, {bracket, "()[]{}<>|,;"}, {blank, " \t"},
	} {
		for _, b := range set.members {
			c[b] |= set.class
		}
	}
	return c
}()

func (c class) has(b byte) bool { return classes[b]&c != 0 }

// maxWord is how far a rule looks back from its trigger.
const maxWord = 128

// glance is how much of a value decides whether it is a secret.
const glance = 64

// unbounded is the limit of a run that may have any length.
const unbounded = 1 << 30

// A text is what the rules read. They are written as if it were complete; a
// look past its end marks it starved, so that a stream asks again later. That
// is why the way in which a text is split cannot change the result.
//
// A built-in rule may start its span no earlier than back(i, word|bracket), where
// i is the end of its trigger: a stream has released what lies before that.
type text struct {
	s       string
	starved bool
}

// at returns the byte at i, or 0 outside the text.
func (t *text) at(i int) byte {
	if uint(i) < uint(len(t.s)) {
		return t.s[i]
	}
	t.starved = t.starved || i >= 0
	return 0
}

// has reports whether s stands at i.
func (t *text) has(i int, s string) bool {
	if i < 0 {
		return false
	}
	if rest := t.s[min(i, len(t.s)):]; len(rest) < len(s) {
		t.starved = t.starved || strings.HasPrefix(s, rest)
		return false
	}
	return t.s[i:i+len(s)] == s
}

// hasFold is like has for lower-case s, and ignores case.
func (t *text) hasFold(i int, s string) bool {
	for n := range len(s) {
		if toLower(t.at(i+n)) != s[n] {
			return false
		}
	}
	return true
}

// run returns the end of the bytes of class c, at most limit, that start at i.
func (t *text) run(i int, c class, limit int) int {
	s, end := t.s, i+limit
	for i < end && uint(i) < uint(len(s)) && c.has(s[i]) {
		i++
	}
	t.starved = t.starved || i < end && i >= len(s)
	return i
}

// back returns the start of the bytes of class c, at most maxWord, that end at i.
func (t *text) back(i int, c class) int {
	for floor := max(0, i-maxWord); i > floor && c.has(t.s[i-1]); {
		i--
	}
	return i
}

// startsWord reports whether i follows neither a letter nor a digit, other than
// the last of an escape: \n, \u00a0, %20 or a terminal's colour code.
func (t *text) startsWord(i int) bool {
	switch b := t.at(i - 1); {
	case !alnum.has(b), t.isEscape(i - 2):
		return true
	case hex.has(b):
		return t.at(i-3) == '%' || t.has(i-6, `\u`)
	case b == 'm':
		j := i - 2
		for j > i-16 && (digit.has(t.at(j)) || t.at(j) == ';') {
			j--
		}
		return t.at(j) == '['
	}
	return false
}

// isEscape reports whether JSON's escape for white space or a quote is at i.
func (t *text) isEscape(i int) bool {
	return t.at(i) == '\\' && strings.IndexByte(`nrt"`, t.at(i+1)) >= 0
}

// skipEscape returns i, moved past the end of an escape that began just before it.
func (t *text) skipEscape(i int) int {
	switch {
	case t.isEscape(i - 1):
		return i + 1
	case t.has(i-1, `\u`):
		return t.run(i+1, hex, 4)
	}
	return i
}

// continues reports whether the byte at i goes on with a value that has no
// quotes. Beyond ASCII, everything does but common punctuation.
func (t *text) continues(i int, c class) bool {
	switch b := t.at(i); b {
	case 0xE2, 0xE3:
		return t.at(i+1) != 0x80
	case 0xEF:
		return t.at(i+1) != 0xBC
	default:
		return b >= 0x80 || c.has(b) && !t.isEscape(i)
	}
}

// trim returns end, moved back over the punctuation of the sentence around a value.
func (t *text) trim(start, end int) int {
	return start + len(strings.TrimRight(t.s[start:end], `.,;:?)]}>\`))
}

func toLower(b byte) byte {
	if upper.has(b) {
		return b - 'A' + 'a'
	}
	return b
}

// looksRandom tells a generated key from words, by its first bytes: it mixes
// digits with letters, changes case often, or has a long part with no break.
func looksRandom(s string) bool {
	var seen class
	part, humps := 0, 0
	for i := range min(len(s), glance) {
		c := classes[s[i]]
		seen |= c
		part++
		if c&alnum == 0 {
			part = 0
		}
		if part > 1 && c&upper != 0 && lower.has(s[i-1]) {
			humps++
		}
		if part >= 20 || humps >= 4 {
			return true
		}
	}
	return seen&digit != 0 && seen&letter != 0
}
