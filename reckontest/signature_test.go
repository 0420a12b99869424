package reckontest

import "testing"

func TestThinkingIsBoundToItsPrefix(t *testing.T) {
	script := Rounds(Reply(Think("Look."), Call("price", `{"a":1,"b":2}`), Think("Again."), Call("price", nil)))
	c := newChat(t, lax.Start(t, script)).with("system", `"Be brief."`, "thinking", `{"type":"adaptive","display":"summarized"}`)
	for range 3 {
		c.round()
	}
	c.srv = lax.Start(t, script) // another server can check them
	const bound, modified = "The block is bound to a different conversation", "cannot be modified"
	first := c.with("messages.1.content.2", "", "messages.1.content.0", "")

	for name, harmless := range map[string]*chat{
		"nothing":         c,
		"key order":       c.with("messages.1.content.1.input", `{ "b":2, "a":1 }`),
		"text as a block": c.with("messages.0.content", `[{"text":"How much?","type":"text","cache_control":{"type":"ephemeral"}}]`),
		"settings":        c.with("output_config.effort", `"low"`, "max_tokens", "900", "thinking.display", `"omitted"`),
		"deferred tool":   c.with("tools.-1", `{"name":"rare","input_schema":{"type":"object"},"defer_loading":true}`),
		"oldest left out": first,
		"newest left out": c.with("messages.5.content.2", "", "messages.5.content.0", ""),
		"newer model":     c.with("model", `"claude-opus-5-6"`),
	} {
		if status, body, _ := harmless.post(); status != 200 || c.srv.Last().Dropped != 0 {
			t.Errorf("%s: got %d %s", name, status, body)
		}
	}
	c.with("system", `"Be long."`).refused(bound)
	c.with("tools.0.description", `"New."`).refused(bound)
	c.with("messages.2.content.0.content", `"18"`).refused("messages.3.content.0: Invalid `signature` in `thinking` block. " + bound)
	c.with("messages.3.content.2", "", "messages.3.content.0", "").refused(bound)
	c.with("messages.5.content.0.thinking", `"Edited."`).refused(modified)
	c.with("messages.5.content.1", "", "messages.6.content.0", "").refused(modified)
	c.with("messages.1.content.0.signature", `""`).refused("Invalid `signature`")
	c.with("messages.1.content.0.thinking", "").refused("messages.1.content.0.thinking.thinking: Field required")

	dropping := c.with("messages.2.content.0.content", `"18"`, "Anthropic-Beta", betaBinding,
		"thinking.block_binding.prefix_mismatch_behavior", `"drop_block"`)
	equal(t, "transformation", dropping.round().Get("input_transformations.0").Raw,
		`{"type":"thinking_dropped","path":"messages.3.content.0","reason":"prefix_binding_mismatch"}`)
	equal(t, "dropped once thinking goes on", dropping.ok().Get("input_transformations.#").Int(), 4)

	older := c.with("model", `"claude-opus-5"`, "Anthropic-Beta", betaBinding).ok()
	equal(t, "for an older model", older.Get("input_transformations.5.reason").Str, "model_binding_mismatch")
}
