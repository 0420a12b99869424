package claude_test

import (
	"testing"

	"github.com/reckon/reckon/claude"
)

func TestLookupResolvesEverySpelling(t *testing.T) {
	for id, want := range map[string]string{
		"claude-sonnet-4-0":                          "claude-sonnet-4-20250514",
		"claude-sonnet-4@20250514":                   "claude-sonnet-4-20250514",
		"claude-haiku-4-5-20251001":                  "claude-haiku-4-5",
		"us.anthropic.claude-opus-4-5-20251101-v1:0": "claude-opus-4-5",
		"global.anthropic.claude-opus-5-6":           "claude-opus-5-6",
		"claude-opus-5":                              "claude-opus-5",
		"claude-opus-5-10":                           "",
		"qwen3":                                      "",
	} {
		if m, known := claude.Lookup(id); m.ID != want || known != (want != "") {
			t.Errorf("%s: got %q, want %q", id, m.ID, want)
		}
	}
}
