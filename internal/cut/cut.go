// Package cut shortens and repairs text. It cuts between words, since half a
// number would pass for a whole one, and half a secret would escape redaction.
package cut

import (
	"strings"
	"unicode/utf8"
)

const (
	separators = " \t\r\n\","
	reach      = 256 // how far a separator is sought
)

// Head shortens the start of a text, which is being kept, so that it ends
// between words if it can, and else between characters.
func Head(s string) string {
	from := max(len(s)-reach, len(s)/2)
	if i := strings.LastIndexAny(s[from:], separators); i >= 0 {
		return s[:from+i+1]
	}
	for i := len(s) - 1; i >= max(0, len(s)-utf8.UTFMax); i-- {
		if utf8.RuneStart(s[i]) && !utf8.FullRuneInString(s[i:]) {
			return s[:i]
		}
	}
	return s
}

// Tail is [Head] for the end of a text.
func Tail(s string) string {
	s = s[strings.IndexAny(s[:min(reach, len(s)/2)], separators)+1:]
	for n := 1; n < utf8.UTFMax && s != "" && !utf8.RuneStart(s[0]); n++ {
		s = s[1:]
	}
	return s
}

// Valid returns s with a replacement character for whatever is not UTF-8. It is quick where nothing is.
func Valid(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// Runes returns the first n characters of s.
func Runes(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for i := range s {
		if n <= 0 {
			return s[:i]
		}
		n--
	}
	return s
}
