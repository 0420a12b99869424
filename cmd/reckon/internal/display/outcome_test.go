package display

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/record"
)

func TestFiguresAreMarked(t *testing.T) {
	r := &reckon.Result{Answer: "Of 830, 412 are angry, or 77%.", Figures: []record.Figure{
		{Text: "830", Start: 3, Traced: true}, {Text: "412", Start: 8, Traced: true, FromModel: true}, {Text: "77%", Start: 26},
	}}
	for want, lines := range map[string][]string{
		"Of 830, 412† are angry, or 77%[?].":                     markdown(r.Answer, 80, r.Figures...),
		"† From a model's answers, not from the data alone: 412": New(true, false).fromModel(r),
		"2 of 3 figures traced (1 to a model's answers)":         facts(r, 0)[:1],
	} {
		if got := ansi.Strip(strings.Join(lines, " ")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
