package reckontest

import (
	"bufio"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
)

func data(stream string) (all []gjson.Result) {
	for line := range strings.Lines(stream) {
		if text, ok := strings.CutPrefix(line, "data: "); ok {
			all = append(all, gjson.Parse(text))
		}
	}
	return all
}

// outline names a stream's events in short, with runs of one kind as one.
func outline(stream string) string {
	var names []string
	for _, event := range data(stream) {
		name := event.Get("[content_block.type,delta.type,error.type,type].0").Str
		if !gjson.Valid(event.Raw) {
			name = "broken"
		}
		names = append(names, strings.NewReplacer("content_block_", "", "message_", "m").Replace(name))
	}
	return strings.Join(slices.Compact(names), " ")
}

func joined(stream, field string) string {
	var text strings.Builder
	for _, event := range data(stream) {
		text.WriteString(event.Get("delta." + field).Str)
	}
	return text.String()
}

func TestStreamShape(t *testing.T) {
	long := strings.Repeat("价格 <é> \"😀\"\n", 40)
	turn := Reply(Think("Hmm.").Tokens(300), Redacted(), Text(long), Call("price", `{"id": 9007199254740993}`), Call("price", nil))
	config := lax
	config.Models = []claude.Model{claude.Guess("qwen3")}
	c := newChat(t, config.Start(t, Rounds(turn))).with("stream", "true")
	stream := c.ok().Raw
	const rest = "text_delta stop tool_use input_json_delta stop tool_use input_json_delta stop mdelta mstop"
	equal(t, "events", outline(stream), "mstart thinking ping signature_delta stop redacted_thinking stop text "+rest)
	equal(t, "text", joined(stream, "text"), long)
	equal(t, "input", joined(stream, "partial_json"), `{"id": 9007199254740993}`)
	equal(t, "empty first inputs", strings.Count(stream, `"partial_json":""`), 2)
	equal(t, "padding", strings.Contains(stream, "   }\n"), true)
	equal(t, "thinking tokens", strings.Contains(stream, `"thinking_tokens":350`), true)

	equal(t, "summary", joined(c.with("thinking", `{"type":"adaptive","display":"summarized"}`).ok().Raw, "thinking"), "Hmm.")
	equal(t, "thinking off", outline(c.with("model", `"claude-opus-4-8"`).ok().Raw), "mstart text ping "+rest)
	plain := c.with("model", `"qwen3"`, "Anthropic-Version", "2023-06-01", "thinking", `{"type":"enabled","budget_tokens":2000}`)
	equal(t, "plain", outline(plain.ok().Raw), "mstart thinking ping thinking_delta stop text "+rest)
}

func TestThinkingAfterResults(t *testing.T) {
	c := newChat(t, lax.Start(t, Rounds(Reply(Think("Hmm.").Tokens(3000), Call("price", nil)))))
	budget := c.with("model", `"claude-sonnet-4-6"`, "thinking", `{"type":"enabled","budget_tokens":2000}`)
	for want, c := range map[[2]int]*chat{
		{3000, 3000}: c.with(),
		{2000, 0}:    budget,
		{2000, 2000}: budget.with("Anthropic-Beta", betaInterleaved),
		{0, 3000}:    c.with("model", `"claude-sonnet-5-5"`, "thinking.type", `"between_tools"`),
	} {
		var got [2]int
		for i := range got {
			got[i] = int(c.round().Get("usage.output_tokens_details.thinking_tokens").Int())
		}
		equal(t, "thinking in two rounds", got, want)
	}
}

func TestOutputIsCutAtTheLimit(t *testing.T) {
	input := `{"text":"` + strings.Repeat("é", 100) + `"}`
	c := newChat(t, lax.Start(t, Rounds(Reply(Think("Hmm.").Tokens(20), Text(strings.Repeat("é", 40)), Call("price", input))))).with("stream", "true")
	const thought, said = "mstart thinking ping signature_delta stop ", "text text_delta stop "
	for limit, want := range map[string]string{"10": thought, "30": thought + said, "60": thought + said + "tool_use input_json_delta "} {
		stream := c.with("max_tokens", limit).ok().Raw
		equal(t, "events", outline(stream), want+"mdelta mstop")
		equal(t, "stop reason", joined(stream, "stop_reason"), "max_tokens")
		equal(t, "billed", c.srv.Last().Usage.Output, c.srv.Last().MaxTokens)
		equal(t, "input is whole", gjson.Valid(joined(stream, "partial_json")), false)
	}
	c.with("model", `"claude-haiku-4-5"`, "system", `"`+strings.Repeat("abcd", 199_550)+`"`).ok()
	last := c.srv.Last()
	equal(t, "stop reason", last.StopReason, "model_context_window_exceeded")
	equal(t, "window", last.Prompt+last.Usage.Output, 200_000)
}

func TestFaults(t *testing.T) {
	one, two := Text("One."), Text(strings.Repeat("Two.", 100))
	const first = "mstart text ping text_delta stop"
	for _, test := range []struct {
		turn          Turn
		events, fault string
		broken        bool
		output        int
	}{
		{Reply(one, Cut(), two), first, "cut", true, 1},
		{Reply(one, two.Midway(Cut())), first + " text text_delta", "cut", true, 101},
		{Reply(one).At(-1, End()), first + " mdelta", "early end", false, 1},
		{Reply(one).At(1, ErrorEvent(529, "")), "mstart overloaded_error", "error event", false, 0},
		{Reply(one).Before(Cut()), "", "cut", true, 0},
		{Reply(one, Malformed()), first + " broken mdelta mstop", "malformed event", false, 1},
		{Reply(one.Unclosed(), Pings(2, time.Millisecond)), "mstart text ping text_delta ping mdelta mstop", "", false, 1},
		{Reply(one).Pace(time.Millisecond).Before(Sleep(time.Millisecond)), first + " mdelta mstop", "", false, 1},
	} {
		srv := lax.Start(t, test.turn)
		_, stream, err := newChat(t, srv).with("stream", "true").post()
		equal(t, "events", outline(stream), test.events)
		equal(t, "connection broken", err != nil, test.broken)
		equal(t, "fault", srv.Last().Fault, test.fault)
		equal(t, "output billed", srv.Billed().Output, test.output)
		equal(t, "input billed", srv.Billed().Input > 0, test.events != "")
	}
}

func TestFail(t *testing.T) {
	c := newChat(t, Start(t, Fail(429, "Slow down.").ErrorCode("ramp_limit_exceeded").RetryAfter(2*time.Second), Reply(ErrorEvent(529, ""))))
	response, err := c.open(http.MethodPost, "/v1/messages")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	equal(t, "retry-after", response.Header.Get("Retry-After"), "2")
	equal(t, "body", string(body), `{"type":"error","error":{"type":"rate_limit_error","message":"Slow down.",`+
		`"details":{"error_code":"ramp_limit_exceeded"}},"request_id":"`+response.Header.Get("Request-Id")+`"}`)
	c.refused("529 Overloaded") // without a stream, the event is a status
}

func TestGateHoldsTheStreamAndCloseEndsAStall(t *testing.T) {
	gate := make(chan struct{})
	srv := lax.Start(t, Reply(Call("price", nil), Wait(gate), Text("Later."), Stall()))
	response, err := newChat(t, srv).with("stream", "true").open(http.MethodPost, "/v1/messages")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	readBlock := func() {
		for lines.Scan() && lines.Text() != "event: content_block_stop" {
			continue
		}
	}
	readBlock()
	equal(t, "output while held", srv.Billed().Output, 8)
	close(gate)
	readBlock()
	equal(t, "output once released", srv.Billed().Output, 10)
	srv.Close()
	readBlock()
	equal(t, "end of the stream", lines.Err(), io.ErrUnexpectedEOF)
}

func TestRandomFaultsAreSeededAndUseNoTurn(t *testing.T) {
	run := func(seed uint64) (faults []string) {
		srv := Config{Seed: seed, FaultRate: 0.6}.Start(t)
		c := newChat(t, srv).with("stream", "true")
		for want := range strings.SplitSeq("abcdefghijklmnopqrstuvwxyz", "") {
			srv.Add(Say(want))
			_, stream, _ := c.post()
			for ; !strings.Contains(stream, "message_stop"); _, stream, _ = c.post() {
				faults = append(faults, srv.Last().Fault)
			}
			equal(t, "answer", joined(stream, "text"), want)
		}
		return faults
	}
	faults := run(1)
	equal(t, "same seed, same faults", slices.Equal(faults, run(1)), true)
	equal(t, "other seed, same faults", slices.Equal(faults, run(2)), false)
	slices.Sort(faults)
	equal(t, "kinds", strings.Join(slices.Compact(faults), ", "), "cut, early end, error event, status 429, status 500, status 529")
}
