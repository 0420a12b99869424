// Package termtext makes text from users, models and tools safe to print on a
// terminal.
package termtext

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clean returns text with every character that a terminal would obey, rather
// than show, replaced by a visible one. Newlines and tabs stay, and CRLF
// becomes a newline. Other C0 controls become their pictures, such as ␛ for the
// escape that starts a sequence. C1 controls, bidirectional embeddings,
// overrides and isolates, and bytes that are not UTF-8 become U+FFFD.
//
// Clean keeps no state, and pieces of a stream that are cleaned one by one are
// as safe as the whole, wherever they were cut.
func Clean(text string) string {
	return strings.Map(visible, strings.ReplaceAll(text, "\r\n", "\n"))
}

func visible(r rune) rune {
	switch {
	case r == '\n', r == '\t':
		return r
	case r < ' ':
		return '␀' + r
	case r == '\x7f':
		return '␡'
	case unicode.IsControl(r), '\u202a' <= r && r <= '\u202e', '\u2066' <= r && r <= '\u2069':
		return utf8.RuneError
	}
	return r
}
