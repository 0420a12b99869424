package reckontest

import (
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-12 {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestOverloadAndDeclineAreByModelAndUseNoTurn(t *testing.T) {
	srv := Config{Now: today}.Start(t, Say("One."), Say("Two."), Say("Three."))
	opus := newChat(t, srv)
	sonnet := opus.with("model", `"claude-sonnet-5-5"`)
	srv.Overload("claude-opus-5-5", 40*time.Second)
	opus.refused("529")
	equal(t, "another model", sonnet.ok().Get("content.0.text").Str, "One.")
	srv.Advance(40 * time.Second)
	equal(t, "afterwards", opus.ok().Get("content.0.text").Str, "Two.")

	srv.Decline("claude-opus-5-5", "How much", "cyber")
	opus.add("user", `"Never mind."`)
	equal(t, "while the turn is kept", opus.ok().Get("stop_details.category").Str, "cyber")
	equal(t, "another model", sonnet.ok().Get("content.0.text").Str, "Three.")
}

func TestWhichRefusalsAreBilled(t *testing.T) {
	c := newChat(t, Start(t, Reply().Refuse("cyber", ""), Reply().Refuse("bio", ""), Say("Well").Refuse("cyber", "")))
	for _, billed := range []bool{false, true, true} {
		reported := c.ok().Get("usage.input_tokens").Int() > 0
		equal(t, "reported and billed", [2]bool{reported, c.srv.Last().Cost > 0}, [2]bool{true, billed})
	}
}

func TestRegionalProfilesCostMore(t *testing.T) {
	c := newChat(t, Start(t, Rounds(Say("Yes."))))
	cost := func(profile string) float64 {
		c.with("model", `"`+profile+`.anthropic.claude-opus-5-5"`).ok()
		return c.srv.Last().Cost
	}
	near(t, "eu", cost("eu"), 1.1*cost("global"))
}

func TestWhatAPlatformLacks(t *testing.T) {
	const format = `{"type":"json_schema","schema":{"type":"object","additionalProperties":false,"properties":{"a":{},"b":{}}}}`
	effort := []string{"Anthropic-Beta", betaEffort, "messages.-1", `{"role":"system","content":[],"output_config":{"effort":"low"}}`}
	for _, test := range []struct {
		config  Config // without AllowRefusals where no client could have known
		changes []string
		want    string
	}{
		{Config{Without: Bedrock, AllowRefusals: true}, []string{"tools.-1", `{"type":"web_search_20260209","name":"web_search"}`}, "request is not valid"},
		{Config{Without: Bedrock, AllowRefusals: true}, []string{"cache_control.type", `"ephemeral"`}, "cache_control: Extra"},
		{Config{Without: StructuredOutputs}, []string{"output_config.format", format}, "structured outputs"},
		{Config{MaxOptional: 1}, []string{"output_config.format", format}, "too complex"},
		{Config{Without: Threads}, []string{"Anthropic-Beta", betaThreads, "thread.type", `"create"`}, "thread_unsupported_request"},
		{Config{UnknownBetas: []string{betaEffort}}, effort, "messages.1.output_config: Extra inputs are not permitted"},
		{Config{Workspace: "wrkspc_1", AllowRefusals: true}, nil, "400 This API key is not scoped"},
		{Config{Workspace: "wrkspc_1", AllowRefusals: true}, []string{"Anthropic-Workspace-Id", "wrkspc_2"}, "404"},
	} {
		newChat(t, Start(t, Say("Yes."))).with(test.changes...).ok()
		newChat(t, test.config.Start(t)).with(test.changes...).refused(test.want)
	}

	c := newChat(t, Config{Without: Bedrock, Workspace: "wrkspc_1"}.Start(t, Reply(Text("Yes."), Pings(2, 0)))).with("Anthropic-Workspace-Id", "wrkspc_1")
	equal(t, "pings", strings.Contains(c.with("stream", "true").ok().Raw, "ping"), false)
	status, _, _ := c.with("max_tokens", "", "tools.-1", `{"type":"code_execution_20260120","name":"code_execution"}`).fetch(http.MethodPost, "/v1/messages/count_tokens")
	equal(t, "counting a server tool", status, http.StatusBadRequest)
	status, _, _ = c.fetch(http.MethodPost, "/v1/messages/batches")
	equal(t, "a batch", status, http.StatusNotFound)
}

func TestRefusedMediaHavePaths(t *testing.T) {
	c := newChat(t, lax.Start(t, Reply(Call("price", nil))))
	c.round()
	fine := pngBlock(t, "image/png", 1, 1)
	for bad, want := range map[string]string{
		pngBlock(t, "image/png", 8001, 1): `"image_dimensions_too_large",["messages.0.content.1","messages.2.content.0.content.0"],8000`,
		pdfBlock("hello"):                 `"media_processing_failed",["messages.0.content.1","messages.2.content.0.content.0"]`,
	} {
		_, body, _ := c.with("messages.0.content", "["+fine+","+bad+"]", "messages.2.content.0.content", "["+bad+","+fine+"]").post()
		equal(t, "details", gjson.Get(body, "error.details.[error_code,paths,max_side_length_pixels]").Raw, "["+want+"]")
	}
}

func TestThinkingMayEndAnyMessageButTheLast(t *testing.T) {
	c := newChat(t, lax.Start(t, Rounds(Reply(Think("Hm.")))))
	c.round()
	c.refused("cannot be `thinking`")
	c.add("user", `"Go on."`)
	c.ok()
}
