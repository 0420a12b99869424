package reckon_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/recording/events"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/redact"
)

// inTwo returns a reply whose first block arrives in two deltas, split at byte n, and is followed by a call of leak.
func inTwo(blockType, text string, n int) rt.Turn {
	delta := func(kind, field, value string) string {
		return events.Frame("content_block_delta", fmt.Sprintf(`"index":0,"delta":{"type":"%s_delta",%q:%s}`, kind, field, events.Quote(value)))
	}
	stream := events.Frame("message_start", `"message":{"id":"msg_1","usage":{"input_tokens":9}}`) +
		events.Frame("content_block_start", fmt.Sprintf(`"index":0,"content_block":{"type":%q,%[1]q:""}`, blockType)) +
		delta(blockType, blockType, text[:n]) + delta(blockType, blockType, text[n:])
	if blockType == "thinking" {
		stream += delta("signature", "signature", "c2ln")
	}
	return rt.Replay(200, stream+events.Frame("content_block_stop", `"index":0`)+
		events.Frame("content_block_start", `"index":1,"content_block":{"type":"tool_use","id":"toolu_1","name":"echo","input":{"text":`+events.Quote(text)+`}}`)+
		events.Frame("content_block_stop", `"index":1`)+
		events.Frame("message_delta", `"delta":{"stop_reason":"tool_use"}`)+events.Frame("message_stop", ""))
}

// leaks reports whether any eight bytes running of secret occur in text.
func leaks(text, secret string) bool {
	for i := range len(secret) - 7 {
		if strings.Contains(text, secret[i:i+8]) {
			return true
		}
	}
	return false
}

func TestNoSplitOfASecretShows(t *testing.T) {
	const given = "Zq7-given-9Xw2Lk"
	srv := rt.Config{SkipSignatures: true, Keep: 1}.Start(t)
	agent := agentFor(t, srv, reckon.Config{
		Tools: []reckon.Tool{readOnly(echo)}, Credentials: []string{given},
		Redact: redact.Config{Secrets: []string{"open sesame"}, Patterns: []*regexp.Regexp{regexp.MustCompile(`EMP-\d+`)}},
	})
	for _, secret := range []string{
		"sk-ant-api03-" + strings.Repeat("Qx7_k2Vb", 5), "ghp_" + strings.Repeat("a1B2c3", 6), "AKIA" + "QYLPMN5HHHFPZAM2",
		"eyJhbGciOiJIUzI1NiJ9." + "eyJzdWIiOiIxMjM0NTY3ODkwIn0.dBjftJeZ4CVPmB92K27uhbUJU1p1r_wW1gFWFOEjXk",
		"-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n-----END PRIVATE KEY-----",
		"postgres://ada:hunter2@db.example.com/sales", "10.20.30.40", "ledger.corp.internal", "/home/ada/payroll.csv",
		"open sesame", "EMP-204816", given,
	} {
		text := "I see " + secret + " here."
		for n := range len(text) + 1 {
			srv.Add(inTwo("thinking", text, n), rt.Say("Done."))
			got := ask(t, agent, "Go.", reckon.Done)
			thinking := got.joined(reckon.EventThinking)
			if shown := thinking + asJSON(t, got.events); leaks(shown, secret) {
				t.Fatalf("%q, split at %d, shows in %s", secret, n, shown)
			}
			mentions(t, thinking, "I see [REDACTED_", " here.")
			equal(t, "summary", got.ThinkingSummary, thinking)
			equal(t, "thought sent back", srv.Last().Messages[1].Blocks[0].Text, text)
			equal(t, "the result is sent whole", srv.Last().Results[0].Text == text, secret != given)
		}
	}
}

func TestTheAnswerLosesOnlyCredentials(t *testing.T) {
	const key, text = "Zq7-given-9Xw2Lk", "See /etc/hosts on 10.0.0.1, with Zq7-given-9Xw2Lk."
	srv := rt.Config{SkipSignatures: true, Keep: 1}.Start(t)
	agent := agentFor(t, srv, reckon.Config{Tools: []reckon.Tool{echo}, APIKey: key})
	for n := range len(text) + 1 {
		srv.Add(inTwo("text", text, n), rt.Reply().Times(2))
		got := ask(t, agent, "Go.", reckon.Done)
		equal(t, "answer", got.Answer, "See /etc/hosts on 10.0.0.1, with [REDACTED_CREDENTIAL].")
		equal(t, "deltas", got.joined(reckon.EventText), got.Answer)
	}
}

func TestErrorsAreRedactedUnlessRaw(t *testing.T) {
	const secret = "ledger.corp.internal"
	for _, raw := range []bool{false, true} {
		fails := tool("fails", func(context.Context) (any, error) { return nil, errors.New("cannot reach " + secret) })
		agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{fails}, Raw: raw}, rt.Reply(rt.Call("fails", nil)), rt.Fail(500, secret), rt.Fail(400, secret))
		got := ask(t, agent, "Ask "+secret, reckon.Failed)
		for _, shown := range []string{
			got.Question, got.Error, got.err.Error(), got.of(reckon.EventOutput)[0].Call.Output, got.of(reckon.EventDiscard)[0].Text, asJSON(t, got.events),
		} {
			equal(t, shown+" has the secret", strings.Contains(shown, secret), raw)
		}
		mentions(t, srv.Last().Results[0].Text, secret)
	}
}

func TestCredentialsAreNeverStored(t *testing.T) {
	const key, password = "sk-test-Qx7k2VbN4m", `p@ss"W0rd-7Lk2`
	both := key + " and " + password
	tell := tool("tell", func(context.Context) (any, error) { return reckon.Output{Text: both, Notes: []string{both}}, nil })
	tell.Description = both
	fails := tool("fails", func(context.Context) (any, error) { return nil, errors.New(both) })
	code := codeTool(func(ctx context.Context, s reckon.Scope) (any, error) {
		_, _ = s.Call(ctx, "echo", []byte(asJSON(t, words{both})))
		return nil, errors.New("Traceback")
	})
	cfg := reckon.Config{
		APIKey: key, Credentials: []string{password}, Raw: true, Plan: true, System: both, Meta: []byte(asJSON(t, both)),
		Tools:   []reckon.Tool{tell, fails, needsApproval(echo), code},
		Approve: func(context.Context, reckon.Call) error { return errors.New(both) },
	}
	agent, srv := start(t, cfg,
		rt.Say("I plan."), rt.Reply(rt.Call("tell", nil), rt.Call("fails", nil), rt.Call("code", nil)), rt.Fail(500, both), rt.Say("Done."))
	conv := agent.NewConversation()
	first := ask(t, conv, both, reckon.Done)
	if body := srv.Last().Body(); leaks(body, key) || leaks(body, "W0rd-7Lk2") {
		t.Errorf("a credential was sent: %s", body)
	}

	if out := asJSON(t, must(agent.CallTool(t.Context(), "tell", nil))); leaks(out, key) {
		t.Errorf("a direct call gave a credential: %s", out)
	}

	// The model has read them somewhere else.
	srv.Add(rt.Say(both), rt.Reply(rt.Think(both), callEcho(both)), rt.Reply(rt.Think("Well."), rt.Text(both)))
	second := ask(t, conv, "Look at the screenshot.", reckon.Done)
	if all := asJSON(t, []any{conv.Entries(), first.events, second.events}); leaks(all, key) || leaks(all, "W0rd-7Lk2") {
		t.Errorf("a credential was stored or shown: %s", all)
	}

	cfg.Plan = false
	later := rt.Config{AllowRefusals: true}.Start(t, rt.Say("Still here."))
	ask(t, restore(t, agentFor(t, later, cfg), conv.Entries()), "And now?", reckon.Done)
}

func TestASecretIsHiddenInACitation(t *testing.T) {
	const secret = "project-nightjar"
	page := rt.Page{URL: "https://example.com/" + secret, Title: secret, Text: "About " + secret}
	agent, _ := start(t, reckon.Config{
		Redact: redact.Config{Secrets: []string{secret}}, ServerTools: []json.RawMessage{[]byte(`{"type":"web_search_20250305","name":"web_search","max_uses":1}`)},
	}, rt.Reply(rt.WebSearch("it", page), rt.Cite("Found.", page)))
	got := fmt.Sprint(ask(t, agent, "Go.", reckon.Done).Citations)
	mentions(t, got, "example.com")
	equal(t, "the secret is in "+got, strings.Contains(got, secret), false)
}
