package reckon

import (
	"fmt"
	"strings"

	"github.com/reckon/reckon/internal/cut"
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
// end stays because errors and totals stand there.
func clip(text string, limit int, advice string) string {
	if len(text) <= limit {
		return text
	}
	head, tail := cut.Head(text[:limit-limit/5]), cut.Tail(text[len(text)-limit/5:])
	return fmt.Sprintf("%s\n[Clipped: %d of %d bytes are left out here.%s]\n%s", head, len(text)-len(head)-len(tail), len(text), advice, tail)
}
