package main

import (
	"os"
	"strings"
	"testing"

	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/tools/python"
)

func TestAnalyse(t *testing.T) {
	sandbox, err := python.New(python.Config{Python: os.Getenv("RECKON_PYTHON")})
	if err != nil {
		t.Fatal(err)
	}
	defer sandbox.Close()
	if _, err := sandbox.Check(t.Context()); err != nil {
		t.Skip(err)
	}
	model := reckontest.Start(t,
		reckontest.Reply(reckontest.Call("run_python_code", map[string]string{"code": `
rows = (await query_database(sql="SELECT revenue FROM sales ORDER BY month"))["rows"]
open("growth.txt", "w").write("see the answer")
print(f"{rows[1][0] / rows[0][0] - 1:.0%}")`})),
		reckontest.Script(func(r *reckontest.Request) reckontest.Turn { return reckontest.Say("Up " + r.Results[0].Text) }),
	)
	t.Setenv("ANTHROPIC_BASE_URL", model.URL)
	t.Setenv("ANTHROPIC_API_KEY", "dummy")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Chdir(t.TempDir())
	if err := os.WriteFile("sales.csv", []byte("month;revenue\n2026-11;1.000,40\n2026-12;1.250,50\n"), 0o600); err != nil {
		t.Fatal(err)
	}

	var out strings.Builder
	if err := analyse(t.Context(), &out, "How fast did we grow?", []string{"sales.csv"}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"decimal comma", "run_python_code", "Up 25%", "growth.txt]"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}
