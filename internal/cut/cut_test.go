package cut

import (
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/reckon/reckon/redact"
)

func TestNoCutLeavesTheEndOfAKey(t *testing.T) {
	const line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n"
	key := "-----BEGIN RSA PRIVATE KEY-----\n" + strings.Repeat(line, 8) + "-----END RSA PRIVATE KEY-----\n"
	shown := redact.New(redact.Config{})
	for _, text := range []string{"before " + key + key + "the total", strconv.Quote(key+key) + " the total"} {
		for i := range len(text) - 2*len("the total") - 2 {
			if got := shown.String(Tail(text[i:])); strings.Contains(got, "IBAQC7VJTUt9Us8cKj") || !strings.HasSuffix(got, "the total") {
				t.Fatalf("cut at %d: %q", i, got)
			}
		}
	}
}

func TestCutsFallBetweenWordsOrCharacters(t *testing.T) {
	if head, tail := Head("100, 200, 30"), Tail("0, 200, 300"); head != "100, 200, " || tail != " 200, 300" {
		t.Errorf("head %q, tail %q", head, tail)
	}
	text := strings.Repeat("é€😀", 3)
	for i := range len(text) + 1 {
		if head, tail := Head(text[:i]), Tail(text[i:]); !utf8.ValidString(head) || !utf8.ValidString(tail) || len(head)+len(tail) < len(text)-4 {
			t.Errorf("cut at %d: %q and %q", i, head, tail)
		}
	}
}
