package notebook_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/internal/notebook"
	rt "github.com/reckon/reckon/reckontest"
)

// runCells runs the code of the notebook on standard input.
const runCells = `
import ast, asyncio, json, sys
cells = [c["source"] for c in json.load(sys.stdin)["cells"] if c["cell_type"] == "code"]
for cell in cells:
    if waiting := eval(compile(cell, "cell", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), globals()):
        asyncio.run(waiting)
`

func TestScriptsGetWhatOtherToolsGaveThem(t *testing.T) {
	python := os.Getenv("RECKON_PYTHON")
	if python == "" {
		t.Skip("needs RECKON_PYTHON, with pandas")
	}
	outputs := map[string]reckon.Output{
		"long": {Value: json.RawMessage("[" + strings.Repeat("7,", 5000) + "7]")},
		"both": {Text: "One is missing.", Value: json.RawMessage("[1,null]")},
		"text": {Text: "2024 was good"},
		"huge": {Text: strings.Repeat("word ", 1<<20)},
	}
	get := reckon.NewTool("get", "", func(_ context.Context, in struct {
		Name string `json:"name"`
	}) (reckon.Output, error) {
		return outputs[in.Name], nil
	})
	script := reckon.Tool{Name: "run_python_code", Describe: func([]reckon.Tool, int) string { return "Runs code." }}
	script.Run = func(ctx context.Context, _ json.RawMessage) (any, error) {
		for name := range outputs {
			if _, err := reckon.ScopeOf(ctx).Call(ctx, "get", []byte(`{"name":"`+name+`"}`)); err != nil {
				return nil, err
			}
		}
		return "", nil
	}
	const code = `print(sum(await get("long")), await get(name="both"), await get("text"))
try:
    await get("huge")
except ToolError as error:
    print(error)`
	srv := rt.Start(t, rt.Reply(rt.Call("run_python_code", map[string]string{"code": code})), rt.Say("Done."))
	agent, err := reckon.New(reckon.Config{BaseURL: srv.URL, APIKey: "dummy", Tools: []reckon.Tool{script, get}})
	if err != nil {
		t.Fatal(err)
	}
	conv := agent.NewConversation()
	if _, err := conv.Run(t.Context(), "Go."); err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	if err := notebook.New(audit.New(conv.ID(), conv.Entries(), audit.Options{}), conv.Entries()).Write(&file); err != nil {
		t.Fatal(err)
	}
	run := exec.CommandContext(t.Context(), python, "-c", runCells)
	run.Stdin, run.Dir = &file, t.TempDir()
	const want = "35007 [1, None] 2024 was good\nget needs reckon, and the record does not have this result in full\n"
	if got, err := run.CombinedOutput(); err != nil || string(got) != want {
		t.Errorf("%v: %s", err, got)
	}
}

func TestInstallsThePackagesThatScriptsMayUse(t *testing.T) {
	python := os.Getenv("RECKON_PYTHON")
	if python == "" {
		t.Skip("needs RECKON_PYTHON")
	}
	var file bytes.Buffer
	if err := notebook.New(audit.New("empty", nil, audit.Options{}), nil).Write(&file); err != nil {
		t.Fatal(err)
	}
	const pip = `import sys
print("pip", sys.argv[-1])
with open(sys.argv[-1].removeprefix("python-") + ".py", "w") as module:
    module.write("from unittest.mock import Mock\noptions = Mock()")`
	run := exec.CommandContext(t.Context(), python, "-S", "-c", runCells+"import openpyxl, docx, unheard_of") // -S hides all packages
	run.Stdin, run.Dir = &file, t.TempDir()
	if err := os.WriteFile(filepath.Join(run.Dir, "pip.py"), []byte(pip), 0o600); err != nil {
		t.Fatal(err)
	}
	var stderr strings.Builder
	run.Stderr = &stderr
	if got, _ := run.Output(); string(got) != "pip pandas\npip openpyxl\npip python-docx\n" || !strings.Contains(stderr.String(), "No module named 'unheard_of'") {
		t.Errorf("%s%s", got, &stderr)
	}
}
