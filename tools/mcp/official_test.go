package mcp_test

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/tools/mcp"
	"github.com/reckon/reckon/tools/python"
)

func nodeModules(t *testing.T) string {
	dir := os.Getenv("RECKON_TEST_NODE")
	if dir == "" {
		t.Skip("needs the official MCP packages: source .ci/node, which sets RECKON_TEST_NODE")
	}
	return dir
}

func interpreter() string { return cmp.Or(os.Getenv("RECKON_PYTHON"), "python3") }

func TestOfficialServers(t *testing.T) {
	bin, dir := filepath.Join(nodeModules(t), ".bin"), t.TempDir()
	notes, image := write(t, dir, "notes.txt", "Grüße\n"), write(t, dir, "square.png", string(picture()))
	client := connect(t, mcp.Config{
		"everything": {Command: filepath.Join(bin, "mcp-server-everything")},
		"files":      {Command: filepath.Join(bin, "mcp-server-filesystem"), Args: []string{dir}, Trusted: true},
	}, nil)
	t.Logf("%d tools; warnings: %q", len(client.Tools()), client.Warnings())
	sandbox, err := python.New(python.Config{Python: interpreter()})
	if err != nil {
		t.Fatal(err)
	}
	defer sandbox.Close()

	script := `
weather = await everything__get_structured_content(location="Chicago")
await files__write_file(path="` + dir + `/out.txt", content=str(weather["humidity"]))
notes = await files__read_text_file(path="` + notes + `")
print(sorted(weather), notes["content"].strip(), await everything__echo(message="hi"))`
	calls := []struct {
		tool    string
		input   any
		text    string
		images  int
		isError bool
	}{
		{tool: "everything__get_sum", input: `{"a":2,"b":40}`, text: "42"},
		{tool: "everything__get_tiny_image", input: `{}`, images: 1},
		{tool: "everything__get_structured_content", input: `{"location":"Chicago"}`, text: `"humidity"`},
		{tool: "everything__get_resource_links", input: `{"count":1}`, text: `"uri"`},
		{tool: "everything__get_resource_reference", input: `{"resourceType":"Blob"}`, text: "Resource 1"},
		{tool: "everything__trigger_long_running_operation", input: `{"duration":0.1,"steps":2}`, text: "completed"},
		{tool: "files__read_text_file", input: map[string]string{"path": notes}, text: "Grüße"},
		{tool: "files__read_media_file", input: map[string]string{"path": image}, images: 1},
		{tool: "files__read_text_file", input: map[string]string{"path": notes + ".gone"}, text: "ENOENT", isError: true},
		{tool: "run_python_code", input: map[string]string{"code": script}, text: "['conditions', 'humidity', 'temperature'] Grüße Echo: hi"},
	}
	var parts []reckontest.Part
	for _, c := range calls {
		parts = append(parts, reckontest.Call(c.tool, c.input))
	}
	srv, _ := ask(t, reckon.Config{Tools: append(client.Tools(), sandbox.Tool()), Approve: approveAll}, parts...)
	for i, c := range calls {
		if r := srv.Last().Results[i]; !strings.Contains(r.Text, c.text) || r.Images != c.images || r.IsError != c.isError {
			t.Errorf("%s gave %+v", c.tool, r)
		}
	}
	if saved, err := os.ReadFile(filepath.Join(dir, "out.txt")); len(saved) == 0 {
		t.Errorf("the script saved nothing: %v", err)
	}
}

func TestOfficialClient(t *testing.T) {
	type object = map[string]any
	code := func(source string) object {
		return object{"name": "run_python_code", "arguments": object{"code": source}}
	}
	server := self("reckon", "PYTHON", interpreter())
	plan, _ := json.Marshal(object{"server": object{"command": server.Command, "env": server.Env}, "calls": []object{
		{"name": "echo", "arguments": object{"id": 7}},
		{"name": "draw"},
		{"name": "erase"},
		code("kept = (await echo(id=2**53 + 1))['id']"),
		code("print(kept)"),
		code("await erase()"),
	}})
	node := exec.CommandContext(t.Context(), "node", "testdata/client.cjs", string(plan))
	node.Env, node.Stderr = []string{"PATH=" + os.Getenv("PATH"), "NODE_PATH=" + nodeModules(t)}, t.Output()
	out, err := node.Output()
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		`tools.#(name=="run_python_code").description`:   "echo(",
		`tools.#(name=="echo").annotations.readOnlyHint`: "true",
		"results.0.structuredContent":                    `{"id":7}`,
		"results.1.content.1.mimeType":                   "image/png",
		"results.2.isError":                              "true",
		"results.4.content.0.text":                       "9007199254740993",
		"results.5.content.0.text":                       "needs approval",
	} {
		if got := gjson.GetBytes(out, path).String(); !strings.Contains(got, want) {
			t.Errorf("%s is %q, want %q in it", path, got, want)
		}
	}
}
