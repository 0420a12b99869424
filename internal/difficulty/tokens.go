package difficulty

import "unicode/utf8"

// Tokens estimates the input tokens of text.
func Tokens(text []byte) int {
	n := 0
	for _, r := range string(text) {
		if r < utf8.RuneSelf {
			n++
		} else {
			n += 4
		}
	}
	return (n + 2) / 3
}
