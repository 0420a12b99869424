package display

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/termtext"
)

func plain(lines []string) string { return ansi.Strip(strings.Join(lines, "\n")) }

func TestMarkdown(t *testing.T) {
	const table = "| Region | Revenue | Note |\n|---|--:|---|\n| 华东 | -1,204,555 | rose in the north |"
	for _, c := range []struct {
		source string
		width  int
		want   string
	}{
		{"It fell by about -24.7% on 2026-01-25", 19, "It fell by about\n-24.7% on\n2026-01-25"},
		{"From ~5 to ~7, a \\* b &amp; `c*d*`", 40, "From ~5 to ~7, a * b & c*d*"},
		{"[safe](https://example.com/x) <b>", 40, "safe (https://example.com/x) <b>"},
		{"9. one two three four\n   - five\n10. six", 16, "9. one two three\n   four\n   • five\n10. six"},
		{"2*3*4 = (1+1)*(a*b), 2**3**2; *x*, **y**z, 很*高*的", 60, "2*3*4 = (1+1)*(a*b), 2**3**2; x, yz, 很高的"},
		{"Up 5%[^1]\n\n[^1]: estimated", 40, "Up 5%[^1]\n\n[^1]: estimated"},
		{"| a | b |\n|--|--|\n| 1<br>2 | x | 7 |\n| 3 |", 40, "a   b\n──  ─────\n1   x | 7\n2\n3"},
		{"```\nif x:\n\ty\n```", 40, "  if x:\n      y"},
		{table, 32, "Region     Revenue  Note\n──────  ──────────  ────────────\n华东    -1,204,555  rose in the\n                    north"},
		{table, 22, "Region: 华东\nRevenue: -1,204,555\nNote: rose in the\n  north"},
	} {
		if got := plain(markdown(c.source, c.width)); got != c.want {
			t.Errorf("%q at %d columns:\n%s\nwant:\n%s", c.source, c.width, got, c.want)
		}
	}
}

// Whatever a model writes fits the width, keeps its numbers and steers nothing.
func TestAnyMarkdown(t *testing.T) {
	pieces := []string{
		" 7 ", " 7 ", " word ", "收入", "\n", "\n\n", "\n\n# ", "\n\n- ", "\n\n> ", "**", "*", "`", "\n```\n", "\n\n| a | b |\n|--|--|\n| ", "<i>", "\n\n<div>",
		"\x1b[2J", "&#27;[2J", "&#x9b;", "\u202e", "&#x202e;", "[x](&#27;c)", "\r", "\t", "-", " | ", "\n\n[a]: ",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var source string
		for range 30 {
			source += pieces[random.IntN(len(pieces))]
		}
		width := 40 + random.IntN(60)
		lines := markdown(source, width)
		for _, line := range lines {
			if ansi.StringWidth(line) > width {
				t.Fatalf("%q at %d columns gives %q", source, width, line)
			}
			if bare := sgr.ReplaceAllString(line, ""); termtext.Clean(bare) != bare {
				t.Fatalf("%q gives %q", source, line)
			}
		}
		sevens := func(text string) int { return strings.Count(strings.ReplaceAll(text, "#27;", ""), "7") }
		if got := strings.ReplaceAll(plain(lines), "\n", ""); sevens(got) < sevens(source) {
			t.Fatalf("%q loses a number:\n%s", source, plain(lines))
		}
	}
}

var sgr = regexp.MustCompile(`\x1b\[[\d;]*m`)

func TestAnApprovalHidesNothing(t *testing.T) {
	input := `{"to": "a\u202eb` + "\u200b\U000e0041" + `", "amount": 9007199254740993, "code": "ok()#\rrm()\nto: \"x\"", "list": ["` + strings.Repeat("x", 50) + `"]}`
	want := `? pay needs approval
  │ to: "a\u202eb\u200b\U000e0041"
  │ amount: 9007199254740993
  │ code:
  │   ok()#␍rm()
  │   to: "x"
  │ list: ["xxxxxxxxxxxxxxxxxxxxxxxxxxxx
  │ xxxxxxxxxxxxxxxxxxxxxx"]`
	if got := plain(inFull(reckon.Call{Tool: "pay", Input: []byte(input)}, 40)); got != want {
		t.Errorf("got:\n%s", got)
	}
}
