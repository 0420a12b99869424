package difficulty

import (
	"unicode"
	"unicode/utf8"
)

// Tokens estimates the tokens of text for Claude 4.7 and later. Earlier models
// need about a quarter fewer for Latin script. It is no upper bound, and leaves
// out what the API adds around messages and tools.
//
// The rates for ASCII are fitted to recorded usage. The recordings have no CJK
// text, so its rate is set toward the high end of the 1 to 1.5 tokens for a
// character that users report.
func Tokens(text []byte) int {
	hundredths, previous := 0, ' '
	for _, r := range string(text) {
		hundredths += cost(previous, r)
		previous = r
	}
	return (hundredths + 99) / 100
}

// cost returns the hundredths of a token that r adds after previous.
func cost(previous, r rune) int {
	switch {
	case isLower(r) && (isLower(previous) || isUpper(previous)):
		return 26
	case isUpper(r) && isUpper(previous):
		return 45
	case (isLower(r) || isUpper(r)) && previous == ' ':
		return 60
	case r == ' ' && previous != ' ': // a space belongs to the next word
		return 0
	case isDigit(r) && isDigit(previous):
		return 25
	case isDigit(r) && previous == ' ': // but not to a number
		return 200
	case r < utf8.RuneSelf && r == previous: // indentation, rules
		return 20
	case r < utf8.RuneSelf:
		return 100
	case r > 0xFFFF: // emoji, rare characters
		return 300
	case unicode.In(r, unicode.Cyrillic, unicode.Greek, unicode.Arabic, unicode.Hebrew):
		return 65
	}
	return 135
}

func isLower(r rune) bool { return 'a' <= r && r <= 'z' }
func isUpper(r rune) bool { return 'A' <= r && r <= 'Z' }
func isDigit(r rune) bool { return '0' <= r && r <= '9' }
