package reckontest

import (
	"strings"
	"testing"
)

const rareTool = `{"name":"rare","input_schema":{"type":"object"},"defer_loading":true}`

func toolChange(kind, tool string) string {
	return `[{"type":"tool_` + kind + `","tool":` + tool + `}]`
}

func byName(name string) string { return `{"type":"tool_reference","name":"` + name + `"}` }

func inline(definition string) string {
	return `{"type":"tool_definition","definition":` + definition + "}"
}

// offered returns which of the tools of these tests the last request offered.
func (c *chat) offered() (names string) {
	for _, name := range []string{"price", "rare", "new"} {
		if c.srv.Last().Offers(name) {
			names += " " + name
		}
	}
	return strings.TrimSpace(names)
}

func TestToolChangesKeepCacheAndThinkingAndOutlastASummary(t *testing.T) {
	c := cachedChat(t, Rounds(Reply(Think("Hm."), Call("price", nil)))).with("tools.-1", rareTool, "Anthropic-Beta", betaInlineTools+","+betaCompact)
	c.round()
	equal(t, "at first", c.offered(), "price")
	for _, step := range [][3]string{
		{"addition", byName("rare"), "price rare"},
		{"addition", inline(`{"name":"new","input_schema":{"type":"object"}}`), "price rare new"},
		{"removal", byName("price"), "rare new"},
	} {
		before := c.srv.Last().Prompt
		c.add("system", toolChange(step[0], step[1]))
		c.round()
		equal(t, "offered", c.offered(), step[2])
		equal(t, "read", c.srv.Last().Usage.CacheRead, before-closingTokens)
	}

	equal(t, "declared in a message", c.srv.Last().HasTool("new"), true)

	block := c.with("compaction.type", `"summarize"`).ok().Get("content").Raw
	c = c.with("messages", `[{"role":"assistant","content":`+block+`},{"role":"user","content":"Go on."}]`)
	c.ok()
	equal(t, "after a summary", c.offered(), "rare new")
	c.with("messages.0.content.0.tool_changes", "").refused("compaction_tool_changes_mismatch")
}

func TestToolChangesThatAreRefused(t *testing.T) {
	base := newChat(t, lax.Start(t)).with("Anthropic-Beta", betaInlineTools, "tools.-1", `{"type":"web_search_20260209","name":"web_search"}`)
	for change, want := range map[string]string{
		toolChange("addition", byName("absent")):                                                 "tool_reference_unresolved",
		toolChange("removal", byName("absent")):                                                  "tool_reference_unresolved",
		toolChange("addition", `{"type":"tool_reference","tool_name":"price"}`):                  "tool.tool_name: Extra",
		toolChange("addition", inline(`{"name":"a b","input_schema":{"type":"object"}}`)):        "should match pattern",
		toolChange("addition", inline(`{"name":"web_search","input_schema":{"type":"object"}}`)): "tool_name_conflict",
	} {
		c := base.with()
		c.add("system", change)
		c.refused(want)
	}
}

func TestClientSideSearchLoadsATool(t *testing.T) {
	c := cachedChat(t, Rounds(Reply(Think("Hm."), Call("price", nil)))).with("tools.-1", rareTool)
	c.round()
	c = c.with("messages.2.content.0.content", `[{"type":"tool_reference","tool_name":"rare"}]`)
	c.round()
	equal(t, "offered", c.offered(), "price rare")
	equal(t, "read", c.srv.Last().Usage.CacheRead, 3000)
	c.with("tools.1.description", `"Changed."`).refused("bound to a different conversation")
}
