package reckontest

import (
	"math"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// cachedChat has breakpoints after 1,000 tokens each of tools, system and question.
func cachedChat(t *testing.T, turns ...Turn) *chat {
	text := func(tokens int) string { return `"` + strings.Repeat("abcd", tokens) + `"` }
	return newChat(t, lax.Start(t, turns...)).with(
		"tools.0.description", text(588), "tools.0.cache_control.type", `"ephemeral"`,
		"system", `[{"type":"text","text":`+text(1000)+`,"cache_control":{"type":"ephemeral"}}]`,
		"messages.0.content", text(1000), "cache_control.type", `"ephemeral"`)
}

func (c *chat) usage() Usage {
	c.t.Helper()
	c.ok()
	return c.srv.Last().Usage
}

func TestWhatEachChangeLoses(t *testing.T) {
	for _, test := range []struct {
		path, value string
		read        int
	}{
		{"max_tokens", "50", 3000},
		{"tool_choice.type", `"auto"`, 3000},
		{"output_config.effort", `"medium"`, 3000},
		{"tools.-1", `{"name":"rare","input_schema":{"type":"object"},"defer_loading":true}`, 3000},
		{"messages.-1", `{"role":"system","content":"Go on."}`, 3000},
		{"output_config.effort", `"low"`, 2000},
		{"tool_choice.type", `"none"`, 2000},
		{"messages.-1", `{"role":"user","content":[` + pngBlock(t, "image/png", 1, 1) + "]}", 2000},
		{"system.0.text", `"Other."`, 1000},
		{"tools.0.name", `"cost"`, 0},
		{"model", `"claude-opus-5-6"`, 0},
	} {
		c := cachedChat(t, Rounds(Say("Yes.")))
		equal(t, "first use", c.usage(), Usage{Input: 3, CacheWrite5m: 3000, Output: 1})
		equal(t, test.path, c.with(test.path, test.value).usage().CacheRead, test.read)
	}
}

func TestCacheLifetimesAndCost(t *testing.T) {
	c := cachedChat(t, Rounds(Say("Yes."))).with("tools.0.cache_control.ttl", `"1h"`)
	equal(t, "usage", c.ok().Get("usage.[input_tokens,cache_creation_input_tokens,cache_creation.@values]").Raw, "[3,3000,[2000,1000]]")
	if got, want := c.srv.Cost(), (3*4+2000*5+1000*8+20)/1e6; math.Abs(got-want) > 1e-12 {
		t.Errorf("cost %v, want %v", got, want)
	}
	for _, step := range []struct{ minutes, read int }{{4, 3000}, {4, 3000}, {5, 1000}, {59, 1000}, {60, 0}} {
		c.srv.Advance(time.Duration(step.minutes) * time.Minute)
		equal(t, "read", c.usage().CacheRead, step.read)
	}
	equal(t, "below the minimum", c.with("model", `"claude-haiku-4-5"`).usage(), Usage{Input: 3003, Output: 1})
	_, count, _ := c.with("max_tokens", "").fetch(http.MethodPost, "/v1/messages/count_tokens")
	equal(t, "count_tokens", gjson.Get(count, "input_tokens").Int(), 3003)
}

func TestLookback(t *testing.T) {
	for blocks, read := range map[int]int{19: 3000, 20: 2000} {
		c := cachedChat(t, Rounds(Say("Yes.")))
		c.ok()
		c.add("user", list(blocks, `{"type":"text","text":"More."}`))
		equal(t, "read", c.usage().CacheRead, read)
	}
}

func TestLoopReadsAllOfThePreviousRequest(t *testing.T) {
	parts := []Part{Think("Many.").Tokens(500)}
	for range 30 {
		parts = append(parts, Call("price", `{"a":1,"b":2}`))
	}
	c := cachedChat(t, Rounds(Reply(parts...)))
	c.round()
	for range 3 {
		before := c.srv.Last()
		c.round()
		now := c.srv.Last()
		equal(t, "read", now.Usage.CacheRead, before.Prompt-3)
		equal(t, "written, with the hidden thinking", now.Usage.CacheWrite5m, before.Usage.Output+30*7)
	}
	equal(t, "read once keys change order", c.with("messages.1.content.1.input", `{"b":2,"a":1}`).usage().CacheRead, 3000)
}

func TestSimultaneousRequestsEachWrite(t *testing.T) {
	var arrived, done sync.WaitGroup
	arrived.Add(2)
	c := cachedChat(t, Say("Yes.").Before(Do(func() { arrived.Done(); arrived.Wait() })).Times(2))
	for range 2 {
		done.Go(func() { c.ok() })
	}
	done.Wait()
	equal(t, "billed", c.srv.Billed(), Usage{Input: 6, CacheWrite5m: 6000, Output: 2})
}

func TestTokenSizeFollowsTheSeed(t *testing.T) {
	least, most := math.MaxInt, 0
	for seed := range uint64(40) {
		n := Config{Seed: seed}.Start(t).Tokens(strings.Repeat("a", 1000))
		least, most = min(least, n), max(most, n)
	}
	if least < 200 || least > 230 || most < 420 || most > 500 {
		t.Errorf("1,000 bytes are %d to %d tokens, want most of 200 to 500", least, most)
	}
}

func TestWarmingRenewsAnEntry(t *testing.T) {
	for renewed, read := range map[bool]int{true: 3000, false: 0} {
		c := cachedChat(t, Say("Yes.").Times(2))
		c.ok()
		if c.srv.Advance(240 * time.Second); renewed {
			equal(t, "the renewal", c.with("max_tokens", "0").usage(), Usage{Input: 3, CacheRead: 3000})
		}
		c.srv.Advance(242 * time.Second)
		equal(t, "read", c.usage().CacheRead, read)
	}
}

func TestAnEntryCanBeReadOnceItsReplyHasBegun(t *testing.T) {
	var c *chat
	var before, during Usage
	c = cachedChat(t, Reply(Do(func() { during = c.usage() }), Text("Yes.")).Before(Do(func() { before = c.with("messages.0.content", `"Other."`).usage() })), Rounds(Say("Yes.")))
	c.ok()
	equal(t, "read before the reply", before.CacheRead, 0)
	equal(t, "read during the reply", during.CacheRead, 3000)
}
