package difficulty

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/recording"
)

// TestTokensAgainstRecordings compares the estimate with what was billed for
// replies of plain text, and for the one long prompt of a recent model.
func TestTokensAgainstRecordings(t *testing.T) {
	compare := func(name, text string, billed int64) {
		ratio := float64(Tokens([]byte(text))) / float64(billed)
		t.Logf("%s: %.2f of %d tokens", name, ratio, billed)
		if !(0.85 <= ratio && ratio <= 1.2) {
			t.Errorf("%s: the estimate is too far off", name)
		}
	}
	for name, exchange := range map[string]int{
		"pydantic--mid-conversation-system-prompt-anchor-keeps-tool-pair-intact": -1,
		"rig--opus-4-7-messages-adaptive-thinking-streaming-smoke":               0,
		"rig--opus-4-7-messages-adaptive-thinking-tool-roundtrip-smoke":          -1,
		"rubyllm--thinking-display-sonnet-5-returns-readable-summarized":         0,
	} {
		all := recording.Load(t, name).Exchanges
		var text strings.Builder
		var billed int64
		for line := range strings.Lines(all[(exchange+len(all))%len(all)].Response.Stream()) {
			event := gjson.Parse(strings.TrimPrefix(line, "data:"))
			text.WriteString(event.Get("delta.text").Str)
			if usage := event.Get("usage"); usage.Exists() {
				billed = usage.Get("output_tokens").Int() - usage.Get("output_tokens_details.thinking_tokens").Int()
			}
		}
		compare(name, text.String(), billed)
	}

	e := recording.Load(t, "pydantic--mid-conversation-system-prompt-cache-prefix-is-reused").Exchanges[0]
	var billed int64
	for _, n := range gjson.Get(e.Response.Body, "usage.[input_tokens,cache_creation_input_tokens,cache_read_input_tokens]").Array() {
		billed += n.Int()
	}
	compare("a whole request", gjson.GetBytes(e.Request.Body, "[system,messages]|@ugly").Raw, billed)
}

func TestTokensOfCJK(t *testing.T) {
	for _, s := range []string{"", "先找出销售额最高的五个客户。", "売上が一番多い社員は誰ですか", "지난달매출"} {
		if got, characters := Tokens([]byte(s)), len([]rune(s)); got < characters || 2*got > 3*characters {
			t.Errorf("%d tokens for the %d characters of %q", got, characters, s)
		}
	}
}

func BenchmarkTokens(b *testing.B) {
	text := []byte(strings.Repeat(`{"text": "Revenue rose 12.5% in Q3, 销售额 too."}`, 20_000))
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		Tokens(text)
	}
}
