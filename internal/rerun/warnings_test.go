package rerun

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/record"
)

func TestWordsThatAScriptWritesIntoFiles(t *testing.T) {
	for code, want := range map[string]bool{
		`plt.title("Revenue in March")`:                    true,
		`ax.set_title('Q1 sales')`:                         true,
		"doc.add_paragraph('''Sales rose\nby 12%.''')":     true,
		`plt.title(f"Revenue of {total:,.2f} in {month}")`: false,
		`plt.title("Revenue by country"); save("q1.png")`:  false,
		`print("Top 10 rows") # it's 5 of 'the 9 best'`:    false,
		`query(sql="SELECT a FROM t LIMIT 10")`:            false,
	} {
		input, _ := json.Marshal(map[string]string{"code": code})
		for _, files := range [][]string{nil, {"chart.png"}} {
			r := Run{Plan: &record.Rerun{Calls: []record.RerunCall{{Input: input}}}}
			r.Sources = []figures.Source{{Call: r.callID(0), Files: files}}
			if answer, _ := r.conclude(); strings.Contains(answer, "titles or sentences") != (want && files != nil) {
				t.Errorf("%s, with files %v: %s", code, files, answer)
			}
		}
	}
}
