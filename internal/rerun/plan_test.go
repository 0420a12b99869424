package rerun

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/reckon/reckon/record"
)

func TestScriptsThatTheLastOneNeeds(t *testing.T) {
	for name, c := range map[string]struct {
		scripts []string // one that starts with ! failed
		want    string
	}{
		"its own variables":   {[]string{"df = load()\nprint(df)", "import os\ndf = load()\nprint(df.sum())"}, "1"},
		"an earlier variable": {[]string{"import pandas as pd", "x = 1", "df = pd.read()", "print(x)", "df = df.dropna()\nprint(df)"}, "0 2 4"},
		"changed in place":    {[]string{"df = load()", "df['a'] = 1", "df.dropna(inplace=True)", "print(df.head())", "print(df.a)"}, "0 1 2 4"},
		"a function":          {[]string{"rate = 2", "async def f(x):\n    return x * rate", "print(await f(1))"}, "0 1 2"},
		"set before failing":  {[]string{"!df = load()\nboom()", "!print(df.nope)", "print(df)"}, "0 2"},
		"set again since":     {[]string{"!df = load()\nboom()", "df = load()", "print(df)"}, "1 2"},
		"a keyword":           {[]string{"n = 1", "f(a, n=2)", "print(n)"}, "0 2"},
		"a file":              {[]string{"save('out.csv')", "print(read('out.csv'))"}, "0 1"},
	} {
		h := &history{}
		for _, code := range c.scripts {
			code, failed := strings.CutPrefix(code, "!")
			input, _ := json.Marshal(map[string]string{"code": code})
			s := &step{Call: record.Call{Input: input}, result: &record.Result{IsError: failed}}
			if strings.HasPrefix(code, "save") {
				s.result.Files = []string{"dir/out.csv"}
			}
			h.steps = append(h.steps, s)
		}
		h.steps[len(h.steps)-1].needed = true
		h.chooseScripts()
		var got []int
		for i, s := range h.steps {
			if s.needed {
				got = append(got, i)
			}
		}
		if fmt.Sprint(got) != "["+c.want+"]" {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestFixedValues(t *testing.T) {
	for code, want := range map[string]string{
		"SELECT round(sum(x) / 1000, 2) FROM t WHERE day < '2026-04-01' AND year(day) = 2025 AND kind IN ('a', 'b') AND who='ann' LIMIT 10": "2026-04-01, 2025, 'a', 'b', 'ann'",
		"total = 328068.42\nplt.plot(x, color='red', alpha=0.5)\nprint(df[df.kind == \"web\"])\nq = f\"WHERE p = '{p}'\"":                   `328068.42, "web"`,
		"o[(o.q < '1998Q2') & (o.week > '2024-W07') & (o.day > '2024/03/01')]":                                                              "1998Q2, 2024-W07, 2024/03/01",
		"svg = '<svg xmlns=\"http://www.w3.org/2000/svg\">'":                                                                                "",
		"SELECT strftime(day, '%Y-%m'), 100.0 * count(*) FROM t":                                                                            "",
	} {
		input, _ := json.Marshal(map[string]string{"code": code})
		_, got, _ := strings.Cut(strings.Join(fixedValues(&record.Rerun{Calls: []record.RerunCall{{Input: input}}}), ""), ": ")
		if strings.TrimSuffix(got, ".") != want {
			t.Errorf("%s\nhas %s", code, got)
		}
	}
}
