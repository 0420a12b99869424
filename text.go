package reckon

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

func blank(s string) bool { return strings.TrimSpace(s) == "" }

// firstRunes returns the first n characters of s.
func firstRunes(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for i := range s {
		if n--; n < 0 {
			return s[:i]
		}
	}
	return s
}

// clip cuts the middle out of text that is over limit bytes, and says so. The
// end stays because errors and totals stand there. Cuts fall between words
// where they can, so that no secret is left in halves that redaction would miss.
func clip(text string, limit int, advice string) string {
	if len(text) <= limit {
		return text
	}
	const separators, reach = " \t\r\n\",", 256
	head, tail := limit-limit/5, len(text)-limit/5
	from := max(head-reach, head/2)
	if i := strings.LastIndexAny(text[from:head], separators); i >= 0 {
		head = from + i + 1
	}
	if i := strings.IndexAny(text[tail:tail+min(reach, limit/10)], separators); i >= 0 {
		tail += i
	}
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return fmt.Sprintf("%s\n[Clipped: %d of %d bytes are left out here.%s]\n%s", text[:head], tail-head, len(text), advice, text[tail:])
}

// dollars formats an amount with enough places to show a small one.
func dollars(usd float64) string {
	if usd < 0.1 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}
