package figures_test

import (
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/figures"
)

// Whatever an answer and its results hold, each figure is a piece of the answer, in order.
func FuzzTrace(f *testing.F) {
	f.Add("North had $1,204.50 (41.7%), or １２万 in 2026. See ![a](a.png).\n\n| a | b |\n|--|--|\n| x | 1.2bn |", `["North",1204.5,0.417]`, "share  0.417\nx 1.2e9")
	f.Fuzz(func(t *testing.T, answer, rows, printed string) {
		end := 0
		for _, figure := range figures.Trace(answer, []figures.Source{query("SELECT * FROM t", `"region","revenue","share"`, rows), script("print(x)", printed)}) {
			if figure.Start < end || figure.Start > len(answer) || !strings.HasPrefix(answer[figure.Start:], figure.Text) {
				t.Fatalf("%+v is not in its place, after byte %d", figure, end)
			}
			end = figure.Start + len(figure.Text)
		}
	})
}
