package claude_test

import (
	"math"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"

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
		"anthropic/claude-opus-5.5":                  "claude-opus-5-5",
		"anthropic/claude-haiku-4.5":                 "claude-haiku-4-5",
		"anthropic/claude-4.5-haiku-20251001":        "claude-haiku-4-5",
		"vertex_ai/claude-opus-4-6@default":          "claude-opus-4-6",
		"claude-mythos-5-1":                          "claude-mythos-5-1",
		"anthropic/claude-opus-5.5-fast":             "",
		"claude-opus-5-10":                           "",
		"qwen3":                                      "",
	} {
		if m, known := claude.Lookup(id); m.ID != want || known != (want != "") {
			t.Errorf("%s: got %q, want %q", id, m.ID, want)
		}
	}
}

func TestEveryModelOfTheSDKHasAPrice(t *testing.T) {
	for _, id := range []anthropic.Model{
		anthropic.ModelClaudeOpus5_6, anthropic.ModelClaudeSonnet5_6, anthropic.ModelClaudeFable5_2, anthropic.ModelClaudeMythos5_2,
		anthropic.ModelClaudeHaiku5_5, anthropic.ModelClaudeSonnet5_5, anthropic.ModelClaudeFable5_1, anthropic.ModelClaudeOpus5_5,
		anthropic.ModelClaudeMythos5_1, anthropic.ModelClaudeSonnet5, anthropic.ModelClaudeFable5, anthropic.ModelClaudeMythos5,
		anthropic.ModelClaudeOpus5, anthropic.ModelClaudeOpus4_8, anthropic.ModelClaudeOpus4_7, anthropic.ModelClaudeOpus4_6,
		anthropic.ModelClaudeSonnet4_6, anthropic.ModelClaudeHaiku4_5_20251001,
	} {
		if m, _ := claude.Lookup(id); m.Price == nil {
			t.Errorf("%s has no price", id)
		}
	}
}

func TestAGuessIsNeverNewerThanItsID(t *testing.T) {
	for id, adaptive := range map[string]bool{
		"anthropic/claude-haiku-4.5:beta": false, "claude-3-7-sonnet-20250219": false, "claude-opus-4.1": false,
		"claude-haiku-6": true, "claude-opus-5-10": true, "claude-mythos-preview": true,
	} {
		if m := claude.Guess(id); m.Supports(claude.Adaptive) != adaptive || m.Price != nil {
			t.Errorf("%s: got the modes %v and the price %v", id, m.Modes, m.Price)
		}
	}
}

func TestRegionsCostMore(t *testing.T) {
	for _, c := range []struct {
		id       string
		platform *claude.Platform
		output   float64
	}{
		{"global.anthropic.claude-opus-5-5", nil, 20},
		{"bedrock/eu.anthropic.claude-opus-5-5", nil, 22},
		{"arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-5-5", nil, 22},
		{"us-gov.anthropic.claude-opus-5-5", nil, 24},
		{"bedrock/us-gov-west-1/anthropic.claude-opus-5-5", nil, 24},
		{"claude-opus-5-5", &claude.Platform{}, 20},
		{"claude-opus-5-5", &claude.Platform{Regional: true}, 22},
	} {
		m, _ := claude.Lookup(c.id)
		m.ID = c.id
		if got := m.On(c.platform).Price.Output; math.Abs(got-c.output) > 1e-9 {
			t.Errorf("%s: got $%v, want $%v", c.id, got, c.output)
		}
	}
}
