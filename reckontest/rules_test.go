package reckontest

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
)

func pngBlock(t *testing.T, mediaType string, width, height int) string {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, width, height))); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf(`{"type":"image","source":{"type":"base64","media_type":%q,"data":%q}}`, mediaType, base64.StdEncoding.EncodeToString(data.Bytes()))
}

func pdfBlock(pdf string) string {
	return fmt.Sprintf(`{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":%q}}`, base64.StdEncoding.EncodeToString([]byte(pdf)))
}

func list(n int, item string) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

func TestRules(t *testing.T) {
	const (
		haiku, sonnet46, sonnet55, opus5 = `"claude-haiku-4-5"`, `"claude-sonnet-4-6"`, `"claude-sonnet-5-5"`, `"claude-opus-5"`

		budget   = `{"type":"enabled","budget_tokens":5000}`
		off      = `{"type":"disabled"}`
		call     = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"price","input":{}}]}`
		result   = `{"type":"tool_result","tool_use_id":"a","content":"1"}`
		answer   = `{"role":"user","content":[` + result + `]}`
		text     = `{"type":"text","text":"Hi"}`
		user     = `{"role":"user","content":"Hi"}`
		said     = `{"role":"assistant","content":"Hi"}`
		system   = `{"role":"system","content":"Hi"}`
		effort   = `{"role":"system","content":[],"output_config":{"effort":"low"}}`
		marked   = `{"type":"text","text":"Hi","cache_control":{"type":"ephemeral"}}`
		marked1h = `{"type":"text","text":"Hi","cache_control":{"type":"ephemeral","ttl":"1h"}}`
		advisor  = `{"type":"advisor_20260301","name":"advisor","model":"claude-sonnet-5"}`
		code     = `["code_execution_20260120"]`
		next     = "messages.-1"
		content  = "messages.0.content"
		beta     = "Anthropic-Beta"
		version  = "Anthropic-Version"
	)
	strict := func(property string) []string {
		return []string{"tools.0.strict", "true", "tools.0.input_schema", `{"type":"object","additionalProperties":false,"properties":{"minimum":` + property + `}}`}
	}
	type changes = []string
	config := lax
	config.Key, config.Models = "key", []claude.Model{claude.Guess("qwen3")}
	base := newChat(t, config.Start(t, Rounds(Say("Yes.")))).with("X-Api-Key", "key")
	plain := changes{"model", `"qwen3"`, version, "2023-06-01"}

	for i, test := range []struct {
		want string // in the error; empty if the request is accepted
		changes
	}{
		{"401 invalid x-api-key", changes{"X-Api-Key", "other"}},
		{"401", changes{"X-Api-Key", ""}},
		{"", changes{"X-Api-Key", "", "Authorization", "Bearer key"}},
		{"header is required", changes{version, ""}},
		{"not a valid version", changes{version, "2024-01-01"}},
		{"Unexpected value(s) `new-2027`", changes{beta, betaCompact + ", new-2027"}},
		{"not valid JSON", changes{"system", "\"\xff\""}},
		{"not valid JSON", changes{"system", "{"}},
		{"not valid JSON", changes{"system", `"half a pair: \ud83d"`}},
		{"speed: Extra", changes{"speed", `"fast"`}},
		{"", changes{"context_management.edits", `[{"type":"clear_thinking_20251015"},{"type":"compact_20260112"}]`, beta, betaEditing + "," + betaThreshold}},
		{"Input tag 'compact_20260112'", changes{"context_management.edits", `[{"type":"compact_20260112"}]`, beta, betaEditing}},
		{"must be the first edit", changes{"context_management.edits", list(2, `{"type":"clear_thinking_20251015"}`), beta, betaEditing}},
		{"50000", changes{"context_management.edits", `[{"type":"compact_20260112","trigger":{"value":49999}}]`, beta, betaThreshold}},
		{"413", changes{"system", `"` + strings.Repeat("a", maxRequestBytes) + `"`}},
		{"colour: Extra inputs", changes{"colour", "1"}},
		{"max_tokens: Field required", changes{"max_tokens", ""}},
		{"max_tokens: Input should be a valid integer", changes{"max_tokens", "1.5"}},
		{"128001 > 128000", changes{"max_tokens", "128001"}},
		{"", changes{"max_tokens", "0"}},
		{"0 cannot be used", changes{"max_tokens", "0", "stream", "true"}},
		{"404 model: claude-sonnet-4-5", changes{"model", `"claude-sonnet-4-5"`}},
		{"prompt is too long: 200", changes{"model", haiku, "system", `"` + strings.Repeat("a", 800_000) + `"`}},

		{"temperature: Extra inputs", changes{"temperature", "1"}},
		{"", changes{"temperature", "1", version, "2023-06-01"}},
		{"`temperature` is not supported", changes{"temperature", "0", version, "2023-06-01"}},
		{"", changes{"temperature", "0", version, "2023-06-01", "model", haiku}},

		{`"thinking.type.enabled" is not supported`, changes{"thinking", budget}},
		{"adaptive thinking is not supported", changes{"model", haiku, "thinking.type", `"adaptive"`}},
		{"To turn thinking off on this model, send", changes{"model", sonnet55, "thinking", off}},
		{"thinking.disabled.display: Extra", changes{"model", opus5, "thinking", off, "thinking.display", `"omitted"`}},
		{"when thinking is disabled", changes{"model", opus5, "thinking", off, "output_config.effort", `"max"`}},
		{"", changes{"model", `"claude-sonnet-5"`, "thinking", off, "output_config.effort", `"max"`}},
		{"effort parameter", changes{"model", haiku, "output_config.effort", `"low"`}},
		{"must be greater than `thinking.budget_tokens`", changes{"model", sonnet46, "thinking", budget}},
		{"", changes{"model", sonnet46, "thinking", budget, beta, betaInterleaved}},
		{"must be greater than", changes{"model", haiku, "thinking", budget, beta, betaInterleaved}},
		{"equal to 1024", changes{"model", haiku, "thinking", budget, "thinking.budget_tokens", "1023"}},
		{"thinking.block_binding: Extra", changes{"thinking", `{"type":"adaptive","block_binding":{}}`}},
		{`"titles" is not supported`, changes{"thinking", `{"type":"adaptive","display":"titles"}`, beta, "thinking-display-titles-2026-12-01"}},
		{`"any" are not supported`, changes{"tool_choice.type", `"any"`}},
		{"", changes{"model", opus5, "tool_choice.type", `"any"`}},

		{"messages.1: `tool_use` ids were found without", changes{next, call}},
		{"messages.1: `tool_use` ids were found without", changes{next, call, next, user, next, answer}},
		{"", changes{next, call, next, answer, next, user}},
		{"single result", changes{next, call, next, answer, next, answer}},
		{"must be unique", changes{next, call, next, answer, next, call, next, answer}},
		{"unexpected `tool_use_id`", changes{next, call, next, answer, next, said, next, answer}},
		{"input: Input should be a valid dictionary", changes{next, call, next, answer, "messages.1.content.0.input", "[]"}},
		{"cannot be empty if `is_error`", changes{next, call, next, answer, "messages.2.content.0", `{"type":"tool_result","tool_use_id":"a","is_error":true}`}},
		{"must be type `text` if `is_error`", changes{next, call, next, answer, "messages.2.content.0.is_error", "true", "messages.2.content.0.content", list(1, pngBlock(t, "image/png", 1, 1))}},
		{"cannot be mixed", changes{next, call, next, answer, "messages.2.content.0.content", `[{"type":"tool_reference","tool_name":"price"},` + text + "]"}},
		{"must declare that tool", changes{next, `{"role":"assistant","content":[{"type":"server_tool_use","id":"a","name":"web_search","input":{}}]}`}},
		{"non-whitespace", changes{next, said, next, user, "messages.1.content", list(2, `{"type":"text","text":" "}`)}},
		{"without a corresponding", changes{next, strings.Replace(call, "tool_use", "server_tool_use", 1), next, user}},
		{"must be non-empty", changes{content, `[{"type":"text","text":""}]`}},
		{"non-whitespace", changes{"system", `" "`}},
		{"non-whitespace", changes{next, `{"role":"assistant","content":" "}`, next, user}},
		{"non-empty content", changes{next, `{"role":"assistant","content":[]}`, next, user}},
		{"content.0.text.colour: Extra", changes{content, list(1, text), content + ".0.colour", "1"}},
		{"Input tag 'poem'", changes{content, `[{"type":"poem"}]`}},
		{"prefill", changes{next, said}},
		{"", changes{next, said, "model", haiku}},

		{"", changes{next, system}},
		{`Unexpected role "system"`, changes{next, system, "model", sonnet46}},
		{"must be last or be followed", changes{next, system, next, user}},
		{"must follow a user message", changes{next, said, next, system}},
		{"Input tag 'tool_addition'", changes{next, `{"role":"system","content":[{"type":"tool_addition","tool":{"type":"tool_definition","definition":` + priceTool + `}}]}`, beta, betaToolChanges}},
		{"", changes{next, effort, next, system, next, system, beta, betaEffort}},
		{"output_config: Extra", changes{next, effort}},
		{"per-turn effort", changes{next, effort, beta, betaEffort, "model", `"claude-opus-4-8"`}},
		{"effort cannot change", changes{next, effort, beta, betaEffort, "model", opus5, "thinking", off}},

		{"must be unique", changes{"tools.-1", priceTool}},
		{"should match pattern", changes{"tools.0.name", `"a.b"`}},
		{"at the top level", changes{"tools.0.input_schema.anyOf", "[]"}},
		{"Property keys should match", changes{"tools.0.input_schema.properties", `{"$filter":{}}`}},
		{"draft 2020-12", changes{"tools.0.input_schema.properties.a", `{"type":"str"}`}},
		{"draft 2020-12", changes{"tools.0.input_schema.properties.a", `{"required":true}`}},
		{"draft 2020-12", changes{"tools.0.input_schema.required", `["a","a"]`}},
		{"'nullable'", append(strict(`{"type":"string","nullable":true}`), "model", `"claude-opus-5-6"`)},
		{"All tools cannot be deferred", changes{"tools.0.defer_loading", "true"}},
		{"not found in available tools", changes{next, call, next, answer, "messages.2.content.0.content", `[{"type":"tool_reference","tool_name":"x"}]`}},
		{"", strict(`{"type":"array","minItems":1,"items":{"type":"string","pattern":"^a+$"}}`)},
		{"'maxLength' is not supported", strict(`{"type":"array","items":{"type":"string","maxLength":1}}`)},
		{"'pattern' is not supported", strict(`{"anyOf":[{"type":"string","pattern":"(?=a)"}]}`)},
		{"Circular reference", strict(`{"$ref":"#"}`)},
		{"cannot be strict", append(strict("{}"), "tools.0.allowed_callers", code)},
		{"Circular $ref", changes{"tools.0.allowed_callers", code, "tools.0.input_schema.properties.a", `{"$ref":"#"}`}},
		{"programmatic", changes{"tools.0.allowed_callers", code, "model", haiku}},
		{"programmatic", changes{"tools.0.allowed_callers", code, "tool_choice", `{"type":"auto","disable_parallel_tool_use":true}`}},
		{"Input tag 'advisor_20260301'", changes{"tools.-1", advisor}},
		{"at least as capable", changes{"tools.-1", advisor, beta, betaAdvisor}},
		{"at least as capable", changes{"tools.-1", advisor, "tools.1.model", `"claude-opus-4-6"`, beta, betaAdvisor}},

		{"", changes{content, list(4, marked)}},
		{"A maximum of 4 blocks", changes{content, list(4, marked), content + ".-1", text, "cache_control.type", `"ephemeral"`}},
		{"must not come after", changes{content, "[" + marked + "," + marked1h + "]"}},
		{"different ttl", changes{content, list(1, marked1h), "cache_control.type", `"ephemeral"`}},

		{"", changes{content, list(20, pngBlock(t, "image/png", 2001, 1))}},
		{"many-image requests", changes{content, list(21, pngBlock(t, "image/png", 2001, 1))}},
		{"8000 pixels", changes{content, list(1, pngBlock(t, "image/png", 1, 8001))}},
		{"does not match", changes{content, list(1, pngBlock(t, "image/jpeg", 1, 1))}},
		{"maximum of 100 images", changes{content, list(101, pngBlock(t, "image/png", 1, 1)), "model", haiku}},
		{"", changes{content, list(1, pdfBlock("%PDF-1.4 /Type /Pages"+strings.Repeat("/Type /Page ", 60))), "model", haiku}},
		{"100 PDF pages", changes{content, list(1, pdfBlock("%PDF-1.4 "+strings.Repeat("/Type/Page ", 101))), "model", haiku}},
		{"PDF specified was not valid", changes{content, list(1, pdfBlock("hello"))}},

		{"", plain},
		{"is not Claude", append(changes{beta, betaInterleaved}, plain...)},
		{"reads only text", append(changes{next, said, next, user, "messages.1.content", `[{"type":"redacted_thinking","data":"x"},` + text + "]"}, plain...)},
		{"reads only text", append(changes{next, call, next, answer, "messages.2.content.0.content", list(1, pdfBlock("%PDF-1.4"))}, plain...)},
		{"cache_control: Extra", append(changes{content, list(1, marked)}, plain...)},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			c := base.with(test.changes...)
			if c.t = t; test.want == "" {
				c.ok()
			} else {
				c.refused(test.want)
			}
		})
	}
}

func TestEffortInForce(t *testing.T) {
	srv := lax.Start(t, Rounds(Reply(Call("price", nil))))
	c := newChat(t, srv).with("Anthropic-Beta", betaEffort)
	effort := func(c *chat) claude.Effort {
		c.ok()
		return srv.Last().Effort
	}
	change := []string{"messages.-1", `{"role":"system","content":[],"output_config":{"effort":"max"}}`}
	equal(t, "by default", effort(c), claude.Medium)
	equal(t, "after the question", effort(c.with(change...)), claude.Max)
	c.round()
	equal(t, "after bare results", effort(c.with(change...)), claude.Medium)
	equal(t, "after results with a note", effort(c.with("messages.2.content.-1", `{"type":"text","text":"Try harder."}`).with(change...)), claude.Max)
	c = c.with(change...)
	c.round()
	c.add("user", `"And now?"`)
	equal(t, "from the next turn", effort(c), claude.Max)
}

func TestModelsRetireByTheClock(t *testing.T) {
	config := lax
	config.Models = []claude.Model{claude.Guess("claude-opus-9")}
	srv := config.Start(t, Rounds(Say("Yes.")))
	c := newChat(t, srv).with("model", `"claude-opus-4-5-20251101"`)
	get := func(path, field string) string {
		_, body, _ := c.fetch(http.MethodGet, path)
		return gjson.Get(body, field).String()
	}
	c.ok()
	equal(t, "before", get("/v1/models/claude-opus-4-5", "lifecycle"), "deprecated")
	srv.Advance(20 * 24 * time.Hour)
	c.refused("404 model: claude-opus-4-5-20251101")
	equal(t, "after", get("/v1/models/claude-opus-4-5", "lifecycle"), "retired")
	equal(t, "first listed", get("/v1/models", "data.0.id"), "claude-opus-9")
	equal(t, "modes", get("/v1/models/claude-opus-9", "capabilities.thinking.types.[adaptive.supported,enabled.supported]"), "[true,false]")
	equal(t, "unknown", get("/v1/models/claude-opus-10", "error.type"), "not_found_error")
}
