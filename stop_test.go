package reckon_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

func TestStopReasons(t *testing.T) {
	pay, page := rt.Call("pay", `{"to":"somebody with a long name"}`), rt.Page{URL: "https://example.com", Title: "Example", Text: "Text."}
	cutPay := rt.Reply(rt.Think("Pay."), rt.Call("pay", `{"to":"some`).Unclosed()).Stop(claude.StopMaxTokens)
	for name, c := range map[string]struct {
		cfg    reckon.Config
		turns  []rt.Turn
		status reckon.Status
		answer string
		says   string // in the error
		told   string // in the last request
	}{
		"stop_sequence": {turns: []rt.Turn{rt.Say("Yes.").Stop(claude.StopSequence)}, status: reckon.Done, answer: "Yes."},
		"pause_turn": {
			cfg:   reckon.Config{ServerTools: webSearchOnce},
			turns: []rt.Turn{rt.Reply(rt.Think("Search."), rt.WebSearch("q", page)).Stop(claude.StopPause), rt.Say("Found.")}, status: reckon.Done, answer: "Found.",
		},
		"pause_turn without end": {
			cfg:   reckon.Config{ServerTools: webSearchOnce, MaxRounds: 2},
			turns: []rt.Turn{rt.Reply(rt.WebSearch("q", page)).Stop(claude.StopPause).Times(4)}, status: reckon.MaxRounds, says: "limit of rounds",
		},
		"tool_use without a call": {turns: []rt.Turn{rt.Say("Yes.").Stop(claude.StopToolUse)}, status: reckon.Done, answer: "Yes."},
		"a call under stop_sequence": {
			turns: []rt.Turn{rt.Reply(pay).Stop(claude.StopSequence), rt.Say("Well.")}, status: reckon.Done, answer: "Well.", told: "not run",
		},
		"max_tokens in text": {
			turns: []rt.Turn{rt.Say("Ha").Stop(claude.StopMaxTokens), rt.Say("Half and half.")}, status: reckon.Done, answer: "Half and half.",
		},
		"max_tokens at a fixed limit": {
			cfg:   reckon.Config{MaxTokens: 5000},
			turns: []rt.Turn{rt.Say("Ha").Stop(claude.StopMaxTokens)}, status: reckon.Truncated, answer: "Ha", says: "cut off",
		},
		"max_tokens after a search": {
			cfg:   reckon.Config{MaxTokens: 5000, ServerTools: webSearchOnce},
			turns: []rt.Turn{rt.Reply(rt.WebSearch("q", page), rt.Cite("Ha", page)).Stop(claude.StopMaxTokens)}, status: reckon.Truncated, answer: "Ha", says: "answer was cut off",
		},
		"max_tokens in a thought": {
			cfg:   reckon.Config{MaxTokens: 5000},
			turns: []rt.Turn{rt.Reply(rt.Think("Hm").Unclosed()).Stop(claude.StopMaxTokens)}, status: reckon.Truncated, says: "cut off",
		},
		"max_tokens in a call":    {turns: []rt.Turn{cutPay, rt.Say("Fine.")}, status: reckon.Done, answer: "Fine.", told: "middle of a tool call"},
		"max_tokens after a call": {turns: []rt.Turn{rt.Reply(pay, rt.Text("And")).Stop(claude.StopMaxTokens), rt.Say("Fine.")}, status: reckon.Done, answer: "Fine."},
		"max_tokens in every call": {
			cfg: reckon.Config{MaxTokens: 5000}, turns: []rt.Turn{cutPay.Times(3)}, status: reckon.Truncated, says: "cut off",
		},
		"full window":              {turns: []rt.Turn{rt.Say("Ha").Stop(claude.StopContext)}, status: reckon.Truncated, answer: "Ha", says: "context window"},
		"full window after a call": {turns: []rt.Turn{rt.Reply(pay).Stop(claude.StopContext)}, status: reckon.Truncated, says: "context window"},
		"refusal": {
			turns: []rt.Turn{rt.Reply(rt.Text("Sure, first"), pay).Refuse("cyber", "It could do harm.")}, status: reckon.Refused, says: "cyber: It could do harm.",
		},
		"schema failure": {
			turns: []rt.Turn{rt.Reply(pay, rt.Text("{").Unclosed()).Stop(claude.StopSchemaFailed), rt.Say("Fine.")}, status: reckon.Done, answer: "Fine.",
		},
		"schema failures": {turns: []rt.Turn{rt.Reply().Stop(claude.StopSchemaFailed).Times(6)}, status: reckon.Failed, says: "simpler"},
		"unknown":         {turns: []rt.Turn{rt.Reply(pay).Stop("sunspots")}, status: reckon.Failed, says: "sunspots"},
	} {
		t.Run(name, func(t *testing.T) {
			effect, runs := counted("pay")
			c.cfg.Tools = []reckon.Tool{effect}
			agent, srv := start(t, c.cfg, append(c.turns, rt.Say("Next."))...)
			conv := agent.NewConversation()
			got := ask(t, conv, "Go.", c.status)
			equal(t, "answer", got.Answer, c.answer)
			equal(t, "has an error", got.err != nil, c.status == reckon.Failed)
			equal(t, "effects", runs.Load(), 0)
			mentions(t, got.Error, c.says)
			mentions(t, srv.Last().Body(), c.told)
			equal(t, "next answer", ask(t, conv, "And now?", reckon.Done).Answer, "Next.")
		})
	}
}

var webSearchOnce = []json.RawMessage{[]byte(`{"type":"web_search_20250305","name":"web_search","max_uses":1}`)}

func TestACutReplyIsAskedForWithMoreRoom(t *testing.T) {
	long := strings.Repeat("word ", 40_000)
	srv := rt.Config{BytesPerToken: 4}.Start(t, rt.Rounds(rt.Say(long)))
	got := ask(t, agentFor(t, srv, reckon.Config{Depth: reckon.Quick}), "Go on at length.", reckon.Done)
	equal(t, "whole", got.Answer == long && got.joined(reckon.EventText) == long, true)
	equal(t, "requests", len(srv.Requests()), 2)
	equal(t, "output billed", got.Usage.Output, srv.Billed().Output)
}

func TestAPausedTurnIsSentBackWithNothingAdded(t *testing.T) {
	agent, srv := start(t, reckon.Config{ServerTools: webSearchOnce},
		rt.Reply(rt.WebSearch("q")).Stop(claude.StopPause), rt.Say("Found."))
	ask(t, agent, "Search.", reckon.Done)
	sent := srv.Last().Messages
	equal(t, "messages", len(sent), 2)
	equal(t, "last", typesOf(sent[1]), "server_tool_use web_search_tool_result")
}

func TestAQuestionThatFailedDoesNotSpoilTheNext(t *testing.T) {
	for status, turn := range map[reckon.Status]rt.Turn{reckon.Refused: rt.Reply().Refuse("bio", ""), reckon.Failed: rt.Fail(400, "no")} {
		agent, srv := start(t, reckon.Config{}, rt.Reply(rt.Think("Hm."), rt.Text("One.")), turn, rt.Say("Two."))
		conv := agent.NewConversation()
		ask(t, conv, "First.", reckon.Done)
		ask(t, conv, "Poison.", status)
		ask(t, conv, "Second.", reckon.Done)
		equal(t, "poison sent again", strings.Contains(srv.Last().Body(), "Poison"), false)
		equal(t, "replies kept", srv.Last().Replies, 1)
	}
}

func TestASilentModelIsAskedOnceMore(t *testing.T) {
	looking, silence := rt.Reply(rt.Text("Let me look."), callEcho("a")), rt.Reply()
	for name, c := range map[string]struct {
		plan   bool
		turns  []rt.Turn
		status reckon.Status
		answer string
	}{
		"after a call":            {false, []rt.Turn{looking, silence, rt.Say("It is 12.")}, reckon.Done, "It is 12."},
		"after only thinking":     {false, []rt.Turn{rt.Reply(rt.Think("Twelve.")), rt.Say("It is 12.")}, reckon.Done, "It is 12."},
		"in place of a plan":      {true, []rt.Turn{silence, rt.Say("1. Add."), rt.Say("It is 12.")}, reckon.Done, "It is 12."},
		"with nothing to add":     {false, []rt.Turn{looking, silence, silence}, reckon.Done, "Let me look."},
		"after a discarded reply": {false, []rt.Turn{rt.Say("It is 1").Stop("max_tokens"), silence, silence}, reckon.Failed, ""},
	} {
		t.Run(name, func(t *testing.T) {
			agent, srv := start(t, reckon.Config{Plan: c.plan, Tools: []reckon.Tool{echo}}, c.turns...)
			conv := agent.NewConversation()
			o := ask(t, conv, "What is the total?", c.status)
			equal(t, "answer", o.Answer, c.answer)
			equal(t, "requests", len(srv.Requests()), len(c.turns))
			equal(t, "a plan", o.Plan != "", c.plan)
			mentions(t, o.notes(record.TopicSilent)[0], "asked again")
			if c.status == reckon.Failed {
				srv.Add(rt.Say("It is 12."))
				equal(t, "resumed answer", watch(t, conv.ResumeStream(t.Context()), reckon.Done).Answer, "It is 12.")
			}
		})
	}
}

func TestADeclinedTurnLeavesTheHistory(t *testing.T) {
	for _, model := range []string{claude.DefaultModel, "claude-haiku-4-5"} {
		for _, earlier := range []bool{false, true} {
			pay, runs := counted("pay")
			agent, srv := start(t, reckon.Config{Model: model, Tools: []reckon.Tool{pay, readOnly(echo)}}, rt.Script(func(r *rt.Request) rt.Turn {
				if strings.Contains(r.Question, "Scan") {
					return rt.Reply(rt.Think("Look."), rt.Call("pay", nil), callEcho("an exploit"))
				}
				return rt.Reply(rt.Think("Easy."), rt.Text("Yes."))
			}))
			srv.Decline("", "an exploit", "cyber")
			conv := agent.NewConversation()
			if earlier {
				ask(t, conv, "Hello.", reckon.Done)
			}
			declined := ask(t, conv.With(reckon.Options{Depth: reckon.Deep, Context: "It is Monday."}), "Scan it.", reckon.Refused)
			mentions(t, declined.Error, "other words", "another model")

			conv = restore(t, agent, throughJSON(t, conv.Entries()))
			ask(t, conv, "Is two even?", reckon.Done)
			ask(t, conv, "And four?", reckon.Done)
			sent := srv.Last().Body()
			mentions(t, sent, "pay: 1 finished", "It is Monday.")
			equal(t, "the declined turn is sent", strings.Contains(sent, "Scan it.") || strings.Contains(sent, "echo: 1"), false)
			equal(t, "the turn before it is sent", strings.Contains(sent, "Hello."), earlier)
			equal(t, "effects", runs.Load(), 1)
		}
	}
}

// What is declined may have come before the question: with a run that was left unfinished.
func TestNothingThatIsDeclinedSpoilsAConversationForGood(t *testing.T) {
	const bad = "an exploit"
	for name, leave := range map[string]func(*reckon.Conversation){
		"a cancelled question": func(c *reckon.Conversation) {
			equal(t, "cancel", errors.Join(c.Submit(t.Context(), "Write "+bad), c.Cancel(t.Context())), nil)
		},
		"a message that was never read": func(c *reckon.Conversation) {
			ask(t, c, "Pay.", reckon.AwaitingApproval)
			equal(t, "steer", c.Steer(t.Context(), "And write "+bad), nil)
		},
		"a declined run that was reopened": func(c *reckon.Conversation) {
			ask(t, c, "Scan it.", reckon.Refused)
			equal(t, "cancel", errors.Join(c.Reopen(t.Context()), c.Cancel(t.Context())), nil)
		},
	} {
		pay, _ := counted("pay")
		agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{needsApproval(pay), echo}}, rt.Script(func(r *rt.Request) rt.Turn {
			switch r.Question {
			case "Pay.":
				return rt.Reply(rt.Think("Pay."), rt.Call("pay", nil))
			case "Scan it.":
				return rt.Reply(rt.Think("Look."), callEcho(bad))
			}
			return rt.Reply(rt.Think("Easy."), rt.Text("Yes."))
		}))
		srv.Decline("", bad, "cyber")
		conv := agent.NewConversation()
		ask(t, conv, "Hello.", reckon.Done)
		leave(conv)
		ask(t, conv, "Is two even?", reckon.Refused)
		equal(t, name, must(restore(t, agent, throughJSON(t, conv.Entries())).Run(t.Context(), "And four?")).Status, reckon.Done)
		sent := srv.Last().Body()
		mentions(t, sent, "Hello.")
		equal(t, name+": the call with effects is named", strings.Contains(sent, "echo: 1 finished"), strings.Contains(name, "reopened"))
	}
}
