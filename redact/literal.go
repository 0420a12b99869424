package redact

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// shortSecret is the length below which a secret could be part of any word.
const shortSecret = 8

// spellings returns the ways in which the secrets may be written.
func spellings(secrets []string) []string {
	var all []string
	for _, s := range secrets {
		// A key read from a file often has a line end that the real key lacks.
		if s = strings.TrimSpace(s); s == "" {
			continue
		}
		all = append(all, s)
		if t := (text{s: s}); t.run(0, hostname, unbounded) == len(s) {
			continue // nothing escapes these bytes
		}
		plain := escape(s, false)
		all = append(all, plain, escape(s, true), escapeToASCII(plain), strings.ReplaceAll(plain, "/", `\/`),
			url.QueryEscape(s), url.PathEscape(s), url.User(s).String(), strings.ReplaceAll(url.QueryEscape(s), "+", "%20"))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// escape returns s as it stands between the quotes of a JSON string.
func escape(s string, html bool) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(html)
	_ = enc.Encode(s) // a string always encodes, and a Builder never fails
	return b.String()[len(`"`) : b.Len()-len("\"\n")]
}

// escapeToASCII writes other characters as \uXXXX, as Python's JSON does.
func escapeToASCII(s string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		if unit < utf8.RuneSelf {
			b = append(b, byte(unit))
		} else {
			b = fmt.Appendf(b, `\u%04x`, unit)
		}
	}
	return string(b)
}

// literals are the secrets, by their trigger. Many of them blunt the filter, so
// that it hits at almost every byte.
type literals struct {
	long  map[string][]string // by their first window bytes
	short []string
}

func newLiterals(secrets []string) (l literals) {
	l.long = make(map[string][]string, len(secrets))
	for _, s := range secrets {
		if len(s) < window {
			l.short = append(l.short, s)
		} else {
			l.long[s[:window]] = append(l.long[s[:window]], s)
		}
	}
	return l
}

// literal matches the secrets whose first bytes end at i.
func (t *text) literal(i int, l *literals) span {
	found := t.widen(span{start: i}, i, l.short)
	return t.widen(found, i, l.long[t.s[max(0, i-window):i]])
}

// widen returns found, grown to cover each of the secrets whose first bytes end at i.
func (t *text) widen(found span, i int, secrets []string) span {
	for _, s := range secrets {
		start := i - min(len(s), window)
		if !t.has(start, s) {
			continue
		}
		end := start + len(s)
		if len(s) < shortSecret &&
			(alnum.has(s[0]) && !t.startsWord(start) || alnum.has(s[len(s)-1]) && alnum.has(t.at(end))) {
			continue
		}
		found = span{min(found.start, start), max(found.end, end), credential}
	}
	return found
}
