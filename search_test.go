package reckon_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/reckontest"
)

// publicTools returns the tools of public MCP servers, named server_tool.
func publicTools(t testing.TB) (tools []reckon.Tool) {
	var servers map[string]struct {
		Tools []struct {
			Name, Description string
			InputSchema       json.RawMessage
		}
	}
	if err := json.Unmarshal(corpus.Read(t, "data/mcp/tool-catalogs.json"), &servers); err != nil {
		t.Fatal(err)
	}
	for _, server := range slices.Sorted(maps.Keys(servers)) {
		for _, d := range servers[server].Tools {
			tools = append(tools, reckon.Tool{Name: server + "_" + d.Name, Description: d.Description, Schema: d.InputSchema,
				Run: func(context.Context, json.RawMessage) (any, error) { return "ok", nil }})
		}
	}
	return tools
}

func TestPublicCatalogsLoadOnDemand(t *testing.T) {
	tools := publicTools(t)
	equal(t, "tools", len(tools), 232)
	first := func(cfg reckon.Config) *reckontest.Request {
		cfg.Tools = tools
		agent, srv := start(t, cfg, reckontest.Say("So."))
		ask(t, agent, "Why?", reckon.Done)
		return srv.Last()
	}
	all := first(reckon.Config{DeferAbove: -1})
	equal(t, "tools in the request", len(all.Tools), 232)
	r := first(reckon.Config{})
	t.Logf("simulated: %d tokens in place of %d", r.Prompt, all.Prompt)
	equal(t, "tools in the request", len(r.Tools), 233)
	equal(t, "tools of the server, whose uses the cap cannot bound", r.Field("tools.#.type"), "[]")
	equal(t, "a tenth of the whole prompt, with the list of names", r.Prompt <= all.Prompt/10, true)
}

// manyTools returns echo among enough others to be searched for.
func manyTools() []reckon.Tool {
	tools := []reckon.Tool{echo, pageOf(0)}
	tools[1].Pinned = true
	for i := range 200 {
		tools = append(tools, reckon.NewTool(fmt.Sprint("ledger_", i), longSystem[:300], nothing[words]))
	}
	return tools
}

func TestToolsAreFoundWithTheCacheIntact(t *testing.T) {
	think, search := reckontest.Think("Hm."), reckontest.Call("search_tools", `{"query":"return text"}`)
	for name, cfg := range map[string]reckon.Config{"plain": {}, "hosted code": {HostedCode: true}, "a cloud": {Platform: &claude.Platform{Name: "a cloud"}}} {
		t.Run(name, func(t *testing.T) {
			cfg.Tools, cfg.System = manyTools(), longSystem
			agent, srv := start(t, cfg, reckontest.Reply(think, search, reckontest.Call("page", nil)), reckontest.Reply(think, callEcho("a")), reckontest.Say("So."))
			o := ask(t, agent, "Echo.", reckon.Done)
			equal(t, "errors", o.ToolErrors, 0)
			costs(t, "cost", *o.CostUSD, srv.Cost())
			sent := srv.Requests()
			equal(t, "deferred", sent[0].Field(`tools.#(name=="echo").defer_loading`), "true")
			equal(t, "pinned", sent[0].Field(`tools.#(name=="page").defer_loading`), "")
			mentions(t, sent[1].Body(), `[{"type":"tool_reference","tool_name":"echo"}`)
			readsAllOf(t, sent[1], sent[0])
			readsAllOf(t, sent[2], sent[1])
		})
	}
}

func TestAnotherModelCallsWhatItFindsThroughOneTool(t *testing.T) {
	use := func(input string) reckontest.Turn { return reckontest.Reply(reckontest.Call("use_tool", input)) }
	srv := reckontest.Config{Models: []claude.Model{claude.Guess("qwen3")}}.Start(t,
		reckontest.Reply(reckontest.Call("search_tools", `{"query":"return text"}`)),
		use(`{"name":"echo","input":{"text":7}}`), use(`{"name":"echo","input":{"text":"a"}}`), reckontest.Say("So."))
	o := ask(t, agentFor(t, srv, reckon.Config{Model: "qwen3", Tools: manyTools()}), "Echo.", reckon.Done)
	sent := generated(srv)
	equal(t, "tools", sent[0].Field("tools.#.name"), `["page","use_tool","search_tools"]`)
	mentions(t, sent[1].Results[0].Text, `"name":"echo"`, "input_schema")
	mentions(t, sent[2].Results[0].Text, "invalid input for echo")
	equal(t, "result", sent[3].Results[0].Text, "a")
	equal(t, "the tool in the event", o.of(reckon.EventOutput)[2].Call.Tool, "echo")
}

func TestCodeFindsDeferredTools(t *testing.T) {
	code := tool("code", func(ctx context.Context) (any, error) {
		return reckon.ScopeOf(ctx).Call(ctx, "search_tools", json.RawMessage(`{"query":"return text"}`))
	})
	code.Describe = func(loaded []reckon.Tool, deferred int) string { return fmt.Sprint(len(loaded), " and ", deferred) }
	agent, srv := start(t, reckon.Config{Tools: append(manyTools(), code)}, reckontest.Reply(reckontest.Call("code", nil)), reckontest.Say("So."))
	ask(t, agent, "Echo.", reckon.Done)
	equal(t, "what code is told of", srv.Last().Field(`tools.#(name=="code").description`), `"2 and 201"`)
	mentions(t, srv.Last().Results[0].Text, `"name":"echo"`, "input_schema")
}
