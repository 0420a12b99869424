package figures_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/reckon/reckon/internal/figures"
)

// checkPlaces requires each figure to be a piece of the answer, in order, and any that is found again in its own result to be the same.
func checkPlaces(t rapid.TB, answer string, sources ...figures.Source) {
	end := 0
	for _, f := range figures.Trace(answer, sources) {
		if f.Start < end || f.Start > len(answer) || f.Text == "" || !strings.HasPrefix(answer[f.Start:], f.Text) {
			t.Fatalf("%+v is not in its place, after byte %d", f, end)
		}
		end = f.Start + len(f.Text)
		for _, s := range sources {
			if f.Call == "" || f.Call != s.Call || f.File {
				continue
			}
			reader := figures.NewReader(&s)
			if again, err := reader.Follow(reader.Quote(f)); err == nil && again.Row != f.Row {
				t.Fatalf("%+v is followed to %+v", f, again)
			}
		}
	}
}

func TestFiguresAreWhereTheySay(t *testing.T) {
	piece := rapid.SampledFrom([]string{"1", "23", "412", "2024", "0", ",", ".", " ", "\n", "|", "-", "|-|-|\n", "**", "`", "$", "%", "万", "１", "，", "e", "k", "[", "]", "{", "}", "(", ")",
		`"`, ":", `\`, "a.png", "![", "\xff", "\t", "USA", "> ", "#", `{"columns":["a"],"rows":[`, "月", "://", "\r"})
	text := rapid.Custom(func(t *rapid.T) string { return strings.Join(rapid.SliceOfN(piece, 0, 30).Draw(t, "pieces"), "") })
	rapid.Check(t, func(t *rapid.T) {
		printed := text.Draw(t, "printed")
		checkPlaces(t, text.Draw(t, "answer"), script(text.Draw(t, "code"), printed), countries, figures.Source{Text: printed})
	})
}

func FuzzTrace(f *testing.F) {
	f.Add("North had $1,204.50 (41.7%), or １２万 in 2026. See ![a](a.png).\n\n| a | b |\n|--|--|\n| x | 1.2bn |", `["North",1204.5,0.417]`, "share  0.417\nx 1.2e9")
	f.Fuzz(func(t *testing.T, answer, rows, printed string) {
		checkPlaces(t, answer, query("SELECT * FROM t", `"region","revenue","share"`, rows), script("print(x)", printed))
	})
}
