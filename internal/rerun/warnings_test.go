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

func TestAnOldTitleIsQuotedWithItsFile(t *testing.T) {
	r := Run{Plan: &record.Rerun{Calls: []record.RerunCall{{Input: []byte(`{"code":"plt.title('Spend, September 2026')"}`)}}}}
	r.Sources = []figures.Source{{Call: r.callID(0), Files: []string{"out/spend.png"}}}
	if answer, _ := r.conclude(); !strings.Contains(answer, "Check spend.png for") || !strings.Contains(answer, ": “Spend, September 2026”.") {
		t.Error(answer)
	}
}

func TestNewRows(t *testing.T) {
	table := func(columns, rows string) string { return `{"columns":[` + columns + `],"rows":[` + rows + `]}` }
	for _, c := range []struct{ was, now, want string }{
		{table(`"month","team","n"`, `["2026-09","IT",1],["2026-09","HR",2]`), table(`"month","team","n"`, `["2026-10","HR",3],["2026-10","Legal",4]`), "Legal."},
		{table(`"year","n"`, `[2025,1]`), table(`"year","n"`, `[2025,1],[2026,2]`), "2026."},
		{table(`"team","n"`, `["IT",1],["HR",2]`), table(`"team","n"`, `["HR",5]`), ""},
		{"team spend\n0 IT $1,200.50 NaN\n1 HR -3.5% 2", "team spend\n0 HR 1.2e+06 1\n1 Legal aid 7 2\n2 IT 3 4", "Legal aid."},
		{table(`"name","password"`, `["Ann","x9!kQ2"]`), table(`"name","password"`, `["Bo","vv81-Lm0z"]`), "Bo."},
	} {
		_, got, _ := strings.Cut(strings.Join(new(Run).newRows(record.RerunCall{Rows: rowDigests(c.was)}, &figures.Source{Text: c.now}, nil), ""), ": ")
		if got != c.want {
			t.Errorf("%s has the new rows %q, want %q", c.now, got, c.want)
		}
	}
	now := figures.Source{Text: table(`"team","state","n"`, `["IT","over",1],["HR","over",2]`)}
	followed := []record.Figure{{Offset: strings.Index(now.Text, "1")}}
	if got := new(Run).newRows(record.RerunCall{Rows: []string{"other"}}, &now, followed); len(got) != 1 || !strings.HasSuffix(got[0], ": HR / over.") {
		t.Errorf("with a figure in the first row: %q", got)
	}
}
