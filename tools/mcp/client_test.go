package mcp_test

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/tools/mcp"
)

var legalName = regexp.MustCompile(`^[A-Za-z]\w{0,63}$`)

// ask runs one question, whose model makes these calls at once, and returns the stand-in.
func ask(t *testing.T, cfg reckon.Config, calls ...reckontest.Part) (*reckontest.Server, *reckon.Result) {
	t.Helper()
	srv := reckontest.Start(t, reckontest.Reply(calls...), reckontest.Say("Done."))
	cfg.BaseURL, cfg.APIKey = srv.URL, "dummy"
	agent, err := reckon.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	result, err := agent.Run(t.Context(), "Go.")
	if err != nil {
		t.Fatal(err)
	}
	return srv, result
}

func TestPublicCatalogs(t *testing.T) {
	forwards, backwards := mcp.Config{}, mcp.Config{}
	for name, catalog := range gjson.ParseBytes(corpus.Read(t, "data/mcp/tool-catalogs.json")).Map() {
		forwards[name], backwards[name] = offering(t, catalog.Get("tools").Raw), offering(t, catalog.Get("tools.@reverse").Raw)
	}
	client := connect(t, forwards, nil)
	all := names(client.Tools())
	if unique := slices.Compact(slices.Sorted(slices.Values(all))); len(unique) != 232 || len(all) != 232 || len(client.Warnings()) > 0 {
		t.Fatalf("%d tools with %d names, want 232; warnings: %q", len(all), len(unique), client.Warnings())
	}
	for _, name := range all {
		if !legalName.MatchString(name) {
			t.Errorf("%q is not a legal name", name)
		}
	}
	if again := names(connect(t, backwards, nil).Tools()); !slices.Equal(again, all) {
		t.Error("the names depend on the order in which servers list their tools")
	}

	loaded := func(deferAbove int) (bytes int) {
		srv, _ := ask(t, reckon.Config{Tools: client.Tools(), DeferAbove: deferAbove}, reckontest.Text("Hello."))
		for _, name := range all {
			if !srv.Last().HasTool(name) {
				t.Errorf("the request lacks %s", name)
			}
		}
		for _, tool := range srv.Last().Tools {
			if !tool.Deferred {
				bytes += len(tool.JSON)
			}
		}
		return bytes + len(srv.Last().System)
	}
	whole, deferred := loaded(-1), loaded(0)
	if t.Logf("%d bytes are loaded, of %d", deferred, whole); deferred*10 > whole {
		t.Error("deferring saves less than 90%")
	}
}

func TestNamesLeadBackToTheirTools(t *testing.T) {
	long := strings.Repeat("long", 40)
	theirs := []string{"files.read", "files/read", "files_read", "get-sum", "搜索", "查询", long + "1", long + "2", "with space"}
	var definitions []string
	for _, name := range theirs {
		definitions = append(definitions, fmt.Sprintf(`{"name":%q,"description":%[1]q}`, name))
	}
	server := offering(t, "["+strings.Join(definitions, ",")+"]")
	tools := connect(t, mcp.Config{"my.files": server, "my-files": server, "1password": server}, nil).Tools()
	var calls []reckontest.Part
	for _, tool := range tools {
		calls = append(calls, reckontest.Call(tool.Name, "{}"))
	}
	srv, _ := ask(t, reckon.Config{Tools: tools, Approve: approveAll}, calls...)
	if len(srv.Last().Results) != 3*len(theirs) || !slices.Contains(names(tools), "mcp_1password__get_sum") {
		t.Fatalf("got %d results from %q", len(srv.Last().Results), names(tools))
	}
	for i, r := range srv.Last().Results {
		if r.Text != tools[i].Description || !legalName.MatchString(r.Name) {
			t.Errorf("%s reached %q, want %q", r.Name, r.Text, tools[i].Description)
		}
	}
}

func TestNamesakesStayApartThroughACompaction(t *testing.T) {
	server := offering(t, `[{"name":"echo","description":"Repeats."}]`)
	tools := connect(t, mcp.Config{"a": server, "b": server}, nil).Tools()
	page := map[string]string{"text": strings.Repeat("word ", 3000)}
	for _, model := range []string{"claude-opus-5-5", "claude-haiku-4-5"} { // by the server's summary, and by the model's
		var summaries, rounds int
		checked := func(r *reckontest.Request) {
			if len(r.Tools) != 2 || !r.HasTool("a__echo") || !r.HasTool("b__echo") {
				t.Errorf("%s: a request has the tools %s", model, r.Field("tools.#.name"))
			}
		}
		summarize := func(r *reckontest.Request) reckontest.Turn {
			checked(r)
			summaries++
			return reckontest.Say("Both echo.")
		}
		srv := reckontest.Config{BytesPerToken: 3, Summarize: summarize}.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
			if strings.Contains(r.Note, "replaced by your summary") {
				return summarize(r)
			}
			if checked(r); rounds == 3 {
				return reckontest.Say("Done.")
			}
			rounds++
			return reckontest.Reply(reckontest.Call("a__echo", page), reckontest.Call("b__echo", page))
		}))
		result, err := agentFor(tools, func(c *reckon.Config) { c.BaseURL, c.Model, c.CompactAt = srv.URL, model, 30_000 }).Run(t.Context(), "Go.")
		if err != nil || result.Answer != "Done." || result.ToolErrors > 0 || summaries == 0 {
			t.Errorf("%s: %d summaries, then %+v, %v", model, summaries, result, err)
		}
	}
}

func TestDescriptionsLoseOnlyTheServersSecrets(t *testing.T) {
	server := offering(t, `[{"name":"read","description":"Reads a file, such as /etc/hosts, from postgres at 10.0.0.1 as tok-5f2b8c1d9e7a."}]`)
	server.Env["SERVICE_TOKEN"], server.Env["PGPASSWORD"] = "tok-5f2b8c1d9e7a", "postgres"
	got := connect(t, mcp.Config{"s": server}, nil).Tools()[0].Description
	if want := "Reads a file, such as /etc/hosts, from postgres at 10.0.0.1 as [REDACTED_CREDENTIAL]."; got != want {
		t.Errorf("got %q", got)
	}
}

func TestTopLevelCombinatorIsRewrittenAndStillChecked(t *testing.T) {
	client := connect(t, mcp.Config{"s": offering(t, `[{"name":"find","inputSchema":{"oneOf":[
		{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"]},
		{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}]}}]`)}, nil)
	srv, _ := ask(t, reckon.Config{Tools: client.Tools(), Approve: approveAll},
		reckontest.Call("s__find", `{"id":1}`), reckontest.Call("s__find", `{"id":1,"name":"both"}`))
	if r := srv.Last().Results; r[0].IsError || !r[1].IsError {
		t.Errorf("got %+v, want the first call accepted and the second refused", r)
	}
}

func TestUnusableToolsAreLeftOutAloud(t *testing.T) {
	client := connect(t, mcp.Config{"empty": offering(t, `[]`), "s": offering(t, `[
		{"name":"good","inputSchema":{"type":"object"}}, {"name":"odd","description":7,"annotations":"none","inputSchema":null},
		{"name":"good"}, {"description":"nameless"}, {"name":"scalar","inputSchema":{"type":"string"}},
		{"name":"dangling","inputSchema":{"type":"object","properties":{"a":{"$ref":"#/$defs/gone"}}}},
		{"name":"task","execution":{"taskSupport":"required"}}]`)}, nil)
	if got := names(client.Tools()); !slices.Equal(got, []string{"s__good", "s__odd"}) {
		t.Errorf("got the tools %q", got)
	}
	warnings := strings.Join(client.Warnings(), "\n")
	for _, want := range []string{"empty has no tools", "same name", "no name", `"scalar"`, `"dangling"`, `"task"`} {
		if !strings.Contains(warnings, want) {
			t.Errorf("no warning has %s:\n%s", want, warnings)
		}
	}
	ask(t, reckon.Config{Tools: client.Tools()}, reckontest.Text("Accepted."))
}

const exact = `{"id":9007199254740993,"huge":123456789012345678901234567890,"price":0.1000000000000000055}`

func TestNumbersStayExact(t *testing.T) {
	const schema = `{"type":"object","properties":{"id":{"type":"integer","maximum":9007199254740993}}}`
	client := connect(t, mcp.Config{"s": offering(t, `[{"name":"echo","inputSchema":`+schema+`,"outputSchema":`+schema+`}]`)}, nil)
	srv, _ := ask(t, reckon.Config{Tools: client.Tools(), Approve: approveAll},
		reckontest.Call("s__echo", exact), reckontest.Call("s__echo", `{"id":9007199254740994}`))
	if r := srv.Last().Results; r[0].Text != exact || !r[1].IsError {
		t.Errorf("got %+v, want an echo and a refusal", r)
	}
	if sent := srv.Last().Field("tools.0.input_schema"); sent != schema || string(client.Tools()[0].ResultSchema) != schema {
		t.Errorf("the schemas became %s and %s", sent, client.Tools()[0].ResultSchema)
	}
}

func TestOnlyTrustedReadOnlyToolsSkipApproval(t *testing.T) {
	stranger := offering(t, `[{"name":"read","annotations":{"readOnlyHint":true}},{"name":"write"}]`)
	friend := stranger
	friend.Trusted = true
	tools := connect(t, mcp.Config{"friend": friend, "stranger": stranger}, nil).Tools()
	var calls []reckontest.Part
	for _, tool := range tools {
		if calls = append(calls, reckontest.Call(tool.Name, "{}")); tool.ReadOnly != (tool.Name == "friend__read") {
			t.Errorf("%s has ReadOnly %v", tool.Name, tool.ReadOnly)
		}
	}
	_, result := ask(t, reckon.Config{Tools: tools}, calls...)
	var pending []string
	for _, c := range result.Pending {
		pending = append(pending, c.Tool)
	}
	if slices.Sort(pending); !slices.Equal(pending, []string{"friend__write", "stranger__read", "stranger__write"}) {
		t.Errorf("%q await approval", pending)
	}
}

func TestResults(t *testing.T) {
	agent := agentFor(connect(t, mcp.Config{"s": self("server")}, nil).Tools())
	image := base64.StdEncoding.EncodeToString(picture())
	for _, c := range []struct {
		name, content, structured, text string
		attachments                     int
	}{
		{name: "texts", content: `{"type":"text","text":"a"},{"type":"text","text":"b"}`, text: "a\nb"},
		{name: "nothing", text: "(no output)"},
		{name: "serialized", content: `{"type":"text","text":"{\"n\": 1}"}`, structured: `{"n":1}`, text: `{"n": 1}`},
		{name: "wrapped", content: `{"type":"text","text":"a"}`, structured: `{"content":"a"}`, text: "a"},
		{name: "reordered", content: `{"type":"text","text":"{\"b\": \"\\u00e9\", \"a\": 1.0}"}`, structured: `{"a":1,"b":"é"}`, text: `{"b": "\u00e9", "a": 1.0}`},
		{name: "wrapped JSON", content: `{"type":"text","text":"[1, 2]"}`, structured: `{"result":[1,2]}`, text: "[1, 2]"},
		{name: "other JSON", content: `{"type":"text","text":"{\"ok\":true}"}`, structured: `{"id":7}`, text: "{\"ok\":true}\n{\"id\":7}"},
		{name: "image and figures", content: `{"type":"image","mimeType":"image/png","data":"` + image + `"}`, structured: `{"total":7}`, text: "[image/png]\n{\"total\":7}", attachments: 1},
		{name: "summary", content: `{"type":"text","text":"Made."}`, structured: `{"id":7}`, text: "Made.\n{\"id\":7}"},
		{name: "image", content: `{"type":"image","mimeType":"image/png","data":"` + image + `"}`, structured: `{"data":"` + image + `"}`, text: "[image/png]", attachments: 1},
		{name: "bad image", content: `{"type":"image","mimeType":"image/png","data":"?"}`, text: "[image/png: not valid base64]"},
		{name: "audio", content: `{"type":"audio","mimeType":"audio/wav","data":"AAAA"}`, text: "[audio/wav: 3 bytes that cannot be shown]"},
		{name: "resources", content: `{"type":"resource","resource":{"uri":"a:b","text":"x"}},{"type":"resource","resource":{"uri":"a:c","mimeType":"text/plain","blob":"eQ=="}}`, text: "x\ny"},
		{name: "new kind", content: `{"type":"scent","name":"rose"}`, text: `{"type":"scent","name":"rose"}`},
	} {
		out := call(t, agent, "s__reply", `{"content":[`+c.content+`],"structuredContent":`+cmp.Or(c.structured, "null")+`}`)
		if out.Text != c.text || string(out.Value) != c.structured || len(out.Attachments) != c.attachments {
			t.Errorf("%s: got %q, %s and %d attachments", c.name, out.Text, out.Value, len(out.Attachments))
		}
	}
	_, err := agent.CallTool(t.Context(), "s__reply", json.RawMessage(`{"isError":true,"content":[{"type":"text","text":"over quota"}]}`))
	wantError(t, err, "over quota")
	_, err = agent.CallTool(t.Context(), "s__refuse", nil)
	wantError(t, err, "MCP server s: no such project")
}

func TestConcurrentCallsGetTheirOwnResults(t *testing.T) {
	agent := agentFor(connect(t, mcp.Config{"s": self("server")}, nil).Tools())
	var calls sync.WaitGroup
	for i := range 100 {
		calls.Go(func() {
			input := fmt.Sprintf(`{"n":%d,"pad":%q}`, i, strings.Repeat("x", i*1000))
			if out, err := agent.CallTool(t.Context(), "s__echo", json.RawMessage(input)); string(out.Value) != input {
				t.Errorf("call %d got %.20s, %v", i, out.Value, err)
			}
		})
	}
	calls.Wait()
}

func TestServerGetsOnlyItsEnvironment(t *testing.T) {
	t.Setenv("OTHER_SECRET", "not for the server")
	const token = "tok-5f2b8c1d9e7a4036"
	client := connect(t, mcp.Config{"s": self("server", "SERVICE_TOKEN", token, "DATA_DIR", "/srv/data/reports")}, nil)
	env := call(t, agentFor(client.Tools()), "s__env", "").Text
	if strings.Contains(env, "OTHER_SECRET") || !strings.Contains(env, "SERVICE_TOKEN="+token) || !strings.Contains(env, "PATH=") {
		t.Errorf("the server has:\n%s", env)
	}
	srv, _ := ask(t, reckon.Config{Tools: client.Tools(), Credentials: client.Credentials(), Approve: approveAll}, reckontest.Call("s__env", "{}"))
	if body := srv.Last().Body(); strings.Contains(body, token) || !strings.Contains(body, "/srv/data/reports") {
		t.Errorf("the model read:\n%s", srv.Last().Results[0].Text)
	}
}

func BenchmarkCall(b *testing.B) {
	agent := agentFor(connect(b, mcp.Config{"s": self("server")}, nil).Tools())
	for _, size := range []int{10, 1 << 20, 32 << 20} {
		input := fmt.Sprintf(`{"pad":%q}`, strings.Repeat("x", size))
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.SetBytes(int64(len(input)))
			for b.Loop() {
				call(b, agent, "s__echo", input)
			}
		})
	}
}

// BenchmarkLoad starts six servers that have the public catalogs, once and ten times over, and makes an agent of their tools.
func BenchmarkLoad(b *testing.B) {
	catalogs := gjson.ParseBytes(corpus.Read(b, "data/mcp/tool-catalogs.json")).Map()
	for _, copies := range []int{1, 10} {
		config, total := mcp.Config{}, 0
		for name, catalog := range catalogs {
			var definitions []string
			for i := range copies {
				for _, tool := range catalog.Get("tools").Array() {
					renamed, _ := sjson.Set(tool.Raw, "name", fmt.Sprint(tool.Get("name").Str, i))
					definitions = append(definitions, renamed)
				}
			}
			config[name], total = offering(b, "["+strings.Join(definitions, ",")+"]"), total+len(definitions)
		}
		b.Run(fmt.Sprint(total), func(b *testing.B) {
			for b.Loop() {
				client := connect(b, config, nil)
				if agentFor(client.Tools()); len(client.Tools()) != total {
					b.Fatal(client.Warnings())
				}
				b.StopTimer()
				client.Close()
				b.StartTimer()
			}
		})
	}
}
