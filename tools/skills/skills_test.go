package skills_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/tools/python"
	"github.com/reckon/reckon/tools/skills"
)

func folder(t *testing.T, files map[string]string) string {
	dir, tree := t.TempDir(), fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestNamesFirstAndTheRestOnDemand(t *testing.T) {
	dir := folder(t, map[string]string{
		"vat/SKILL.md":            "---\r\nname: vat\r\ndescription: >\r\n  Adds tax\r\n  to prices.\r\nallowed-tools: Bash\r\nmetadata: {a: b}\r\n---\r\nRun scripts/add.py.",
		"vat/scripts/add.py":      "import sys, rate\nif __name__ == '__main__':\n    print(int(sys.argv[1]) * rate.RATE)\n    sys.exit(0)",
		"vat/scripts/rate.py":     "RATE = 2",
		"vat/references/terms.md": "Net means before tax.",
		"vat/.env":                "KEY=secret",
		"notes.txt":               "beside the skills",
	})
	if err := os.Symlink(filepath.Join(dir, "notes.txt"), filepath.Join(dir, "vat", "link")); err != nil {
		t.Fatal(err)
	}
	set, err := skills.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	sandbox, err := python.New(python.Config{Python: os.Getenv("RECKON_PYTHON"), Skills: set.Files()})
	if err != nil {
		t.Fatal(err)
	}
	defer sandbox.Close()
	if _, err := sandbox.Check(t.Context()); err != nil {
		t.Skip(err)
	}
	read := func(file string) reckontest.Part {
		return reckontest.Call("read_skill", map[string]string{"skill": "vat", "file": file})
	}
	run := func(code string) reckontest.Part {
		return reckontest.Call("run_python_code", map[string]string{"code": code})
	}
	srv := reckontest.Start(t, reckontest.Reply(
		read(""), read("references/terms.md"), read(".env"), read("../notes.txt"), read("link"),
		run("import os; run_script('skills/vat/scripts/add.py', 21); sorted(os.listdir('skills/vat'))"),
		run("open('skills/vat/scripts/rate.py', 'w')"),
	), reckontest.Say("Done."))
	agent, err := reckon.New(reckon.Config{BaseURL: srv.URL, APIKey: "test", Tools: []reckon.Tool{set.Tool(), sandbox.Tool()}})
	if err == nil {
		_, err = agent.Run(t.Context(), "Add the tax.")
	}
	if err != nil {
		t.Fatal(err)
	}
	if about := set.Tool().Description; !strings.HasSuffix(about, "- vat: Adds tax to prices.") {
		t.Errorf("the model is first told %q", about)
	}
	for i, want := range []string{
		"Run scripts/add.py.\n\n[The skill's files: references/terms.md, scripts/add.py, scripts/rate.py.", "Net means before tax.",
		"has no file", "has no file", "has no file", "42\n['SKILL.md', 'references', 'scripts']", "can write only in its working directory",
	} {
		if got := srv.Last().Results[i].Text; !strings.Contains(got, want) {
			t.Errorf("result %d is %q, want %q", i, got, want)
		}
	}
	one, err := skills.Load(filepath.Join(dir, "vat"))
	if err == nil {
		_, err = one.Tool().Run(t.Context(), json.RawMessage(`{"skill":"vat"}`))
	}
	if err != nil {
		t.Errorf("a folder that is itself a skill: %v", err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for manifest, want := range map[string]string{
		"# No front matter":                      "must begin with a name",
		"---\nname: a--b\ndescription: x\n---":   "single inner hyphens",
		"---\nname: other\ndescription: x\n---":  "that of its folder",
		"---\nname: vat\n---":                    "description must have",
		"---\nname: vat\ndescription: a: b\n---": "SKILL.md: ",
		"---\nname: vat\ndescription: x\n---":    "same name",
	} {
		dir := folder(t, map[string]string{"vat/SKILL.md": manifest})
		if _, err := skills.Load(dir, dir); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gave %v, want %q", manifest, err, want)
		}
	}
	if _, err := skills.Load(t.TempDir()); !strings.Contains(fmt.Sprint(err), "has no skill") {
		t.Errorf("an empty folder gave %v", err)
	}
}
