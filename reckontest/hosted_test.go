package reckontest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func TestHostedCode(t *testing.T) {
	srv := lax.Start(t,
		Reply(Think("Loop."), Code("await price({})"), CodeCall("price", nil), CodeCall("price", nil)),
		Reply(CodeCall("price", `{"a":1}`)).Times(2),
		Reply(CodeResult("543", File{"chart.png", []byte("picture")}), Think("Done."), Text("543.")),
		Say("Yes."))
	c := newChat(t, srv).with("tools.0.allowed_callers", `["code_execution_20260120"]`)
	first := c.round()
	equal(t, "caller", first.Get("content.2.caller.tool_id").Str, first.Get("content.1.id").Str)
	c.refused("container_id is required")
	c.with("container", `"container_other"`).refused("another container")
	c = c.with("container", first.Get("container.id").Raw)
	c.with("messages.2.content.-1", `{"type":"text","text":"Hi"}`).refused("only `tool_result` blocks")
	c.with("messages.2.content.0.content", list(1, pngBlock(t, "image/png", 1, 1))).refused("only text")

	stream := c.with("stream", "true").ok().Raw
	equal(t, "events of a pause", outline(stream), "mstart mstop")
	equal(t, "its message", data(stream)[0].Get("message.[content.0.input,stop_reason,container.id]").Raw,
		`[{"a":1},"tool_use",`+first.Get("container.id").Raw+"]")
	equal(t, "its usage", srv.Last().Usage, Usage{})
	equal(t, "its results", srv.Last().Results[1].FromCode && !srv.Last().CodeTimedOut, true)
	c.round()
	prompt := srv.Last().Prompt

	srv.Advance(5 * time.Minute)
	end := c.round()
	equal(t, "timed out", srv.Last().CodeTimedOut, true)
	equal(t, "prompt, without the code's calls and results", srv.Last().Prompt, prompt)
	equal(t, "end", end.Get("[content.#.type,container]").Raw, `[["code_execution_tool_result","thinking","text"]]`)
	file := "/v1/files/" + end.Get("content.0.content.content.0.file_id").Str
	_, about, _ := c.fetch(http.MethodGet, file)
	_, content, _ := c.fetch(http.MethodGet, file+"/content")
	equal(t, "file", gjson.Get(about, "filename").Str+" "+content, "chart.png picture")

	c.add("user", `"Again?"`)
	srv.Advance(48 * time.Hour)
	c.refused("500 Internal server error")
	c.with("container", "").ok()
}

func TestToolSearchLoadsDeferredTools(t *testing.T) {
	srv := lax.Start(t, Reply(FindTools("rare", "rare"), Think("Found."), Call("rare", nil)), Say("Done."))
	c := newChat(t, srv).with("tools.-1", `{"type":"tool_search_tool_bm25_20251119","name":"tool_search_tool_bm25"}`,
		"tools.-1", `{"name":"rare","description":"`+strings.Repeat("abcd", 5000)+`","input_schema":{"type":"object"},"defer_loading":true}`)
	equal(t, "found", c.round().Get("content.1.content.tool_references.0.tool_name").Str, "rare")
	equal(t, "thousands of tokens before", srv.Last().Prompt/1000, 0)
	c.with("tools.2.description", `"Other."`).refused("bound to a different conversation")
	c.ok()
	equal(t, "thousands of tokens after", srv.Last().Prompt/1000, 5)
}

func TestAdvisorIsBilledApart(t *testing.T) {
	srv := lax.Start(t, Reply(Advise("Buy.").Tokens(9000), Advise("Sell."), Text("Buy.")))
	reply := newChat(t, srv).with("Anthropic-Beta", betaAdvisor,
		"tools.-1", `{"type":"advisor_20260301","name":"advisor","model":"claude-fable-5-2","max_uses":1,"max_tokens":2000}`).ok()
	equal(t, "iterations", reply.Get("usage.iterations.#.[type,model,output_tokens]").Raw,
		`[["message",9],["advisor_message","claude-fable-5-2",2000],["message",9],["message",1]]`)
	equal(t, "reported output", reply.Get("usage.output_tokens").Int(), 19)
	equal(t, "second use", reply.Get("content.3.content.error_code").Str, "max_uses_exceeded")
	own, advisor := reply.Get("usage.input_tokens").Num, reply.Get("usage.iterations.1.input_tokens").Num
	equal(t, "cost", fmt.Sprintf("%.6f", srv.Cost()), fmt.Sprintf("%.6f", (own*4+19*20+advisor*8+2000*40)/1e6))
}

func TestPausedTurnGoesOn(t *testing.T) {
	page := Page{"https://example.com", "Prices", "NVDA is at 181."}
	srv := lax.Start(t, Reply(WebSearch("NVDA", page), Text("Reading.")).Stop("pause_turn"), Reply(Think("So."), Cite("181", page)))
	c := newChat(t, srv).with("tools.-1", `{"type":"web_search_20260209","name":"web_search"}`)
	equal(t, "searches", c.round().Get("usage.server_tool_use.web_search_requests").Int(), 1)
	equal(t, "citation", c.round().Get("content.1.citations.0.url").Str, page.URL)
	c.refused("prefill")
}

func TestCompaction(t *testing.T) {
	srv := lax.Start(t, Rounds(Reply(Think("On."), Call("price", nil))))
	c := newChat(t, srv).with("Anthropic-Beta", betaCompact)
	c.round()
	c.round()
	ask := c.with("compaction.type", `"summarize"`)
	ask.with("Anthropic-Beta", "").refused("compaction: Extra inputs")
	ask.with("messages.4", "").refused("compaction_incomplete_turn")
	ask.with("stop_sequences", `["a"]`).refused("cannot be combined")
	summary := ask.ok()
	equal(t, "summary", summary.Get("[stop_reason,content.#.type,usage.input_tokens,usage.iterations.#.type]").Raw, `["compaction",["compaction"],0,["compaction"]]`)
	equal(t, "streamed", outline(ask.with("stream", "true").ok().Raw), "mstart compaction ping compaction_delta stop mdelta mstop")

	c.round()
	block := `{"role":"assistant","content":` + summary.Get("content").Raw + "}"
	kept := gjson.Get(c.body, "messages.[5,6]").Raw[1:]
	c = c.with("messages", "["+block+","+kept)
	c.round()
	c.ok()
	last := srv.Last()
	equal(t, "place", fmt.Sprint(last.Question, last.Round, last.Replies), "How much?4 4")

	c.with("messages", `[{"role":"user","content":"My own summary."},`+kept).refused("bound to a different conversation")
	c.with("system", `"New."`).refused("bound to a different conversation")
	c.with("messages", `[{"role":"user","content":"Hi"},`+block+","+kept).refused("compaction_block_misplaced")
	c.with("messages", "["+block+","+block+","+kept).refused("compaction_block_ambiguous")
	c.with("messages.0.content.0.content", `"Other."`).refused("compaction_content_mismatch")
	c.with("messages.0.content.0.signature", `"AAAA"`).refused("compaction_signature_invalid")
}
