package termtext_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/reckon/reckon/internal/termtext"
)

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"a\tb\nc\r\nd":          "a\tb\nc\nd",
		"€ שלום 👩‍💻":            "€ שלום 👩‍💻",
		"\x1b[2Jgone":           "␛[2Jgone",
		"\x1b]52;c;eA==\x07":    "␛]52;c;eA==␇",
		"safe\rrm\b\x00\x7f":    "safe␍rm␈␀␡",
		"\u009b31m \x9b31m":     "\ufffd31m \ufffd31m",
		"a\u202eb\u2066c\u2069": "a\ufffdb\ufffdc\ufffd",
	} {
		if got := termtext.Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestPiecesAreAsSafeAsTheWhole(t *testing.T) {
	const text = "\x1b[31mé\u009b2J\r\n\u202eabc\x1b]0;title\a\xc2"
	obeyed := func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
	for i := range len(text) {
		for j := i; j < len(text); j++ {
			got := termtext.Clean(text[:i]) + termtext.Clean(text[i:j]) + termtext.Clean(text[j:])
			if !utf8.ValidString(got) || strings.ContainsFunc(got, obeyed) {
				t.Fatalf("cut at %d and %d: %q", i, j, got)
			}
		}
	}
}
