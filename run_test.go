package reckon_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
)

// typesOf returns the types of a message's blocks, with spaces between.
func typesOf(m *rt.Message) string {
	var types []string
	for _, b := range m.Blocks {
		types = append(types, b.Type)
	}
	return strings.Join(types, " ")
}

func TestThinkCallAnswer(t *testing.T) {
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{echo}, System: "Be brief."},
		rt.Reply(rt.Think("I need both. "), callEcho("a"), rt.Think("And the other. "), callEcho("b")),
		rt.Reply(rt.Think("That is all."), rt.Text("a and b")),
	)
	got := ask(t, agent, "Echo a and b.", reckon.Done)
	equal(t, "answer", got.Answer, "a and b")
	equal(t, "rounds", got.Rounds, 2)
	equal(t, "calls", got.ToolCalls, 2)
	equal(t, "text deltas", got.joined(reckon.EventText), "a and b")
	equal(t, "thinking deltas", got.joined(reckon.EventThinking), "I need both. And the other. That is all.")
	equal(t, "summary", got.ThinkingSummary, "I need both.\n\nAnd the other.\n\nThat is all.")
	equal(t, "output tokens", got.Usage.Output, srv.Billed().Output)

	last := srv.Last()
	equal(t, "system", last.System, "Be brief.")
	equal(t, "reply sent back", typesOf(last.Messages[1]), "thinking tool_use thinking tool_use")
	equal(t, "results", last.Results[0].Text+last.Results[1].Text, "ab")
}

func TestBlocksGoBackAsTheyCame(t *testing.T) {
	const novel = `{"type":"hologram","depth":12345678901234567890,"z":{"b":1,"a":[1.50,"<&>"]}}`
	for name, c := range map[string]struct {
		parts []rt.Part
		want  string
	}{
		"empty thinking":             {[]rt.Part{rt.Think("")}, "thinking tool_use"},
		"redacted thinking":          {[]rt.Part{rt.Redacted(), rt.Redacted()}, "redacted_thinking redacted_thinking tool_use"},
		"whitespace before thinking": {[]rt.Part{rt.Text("\n\n"), rt.Think("Hm.")}, "text thinking tool_use"},
		"empty text":                 {[]rt.Part{rt.Text(""), rt.Think("Hm."), rt.Text("")}, "thinking tool_use"},
		"hollow thinking":            {[]rt.Part{rt.Raw(`{"type":"thinking","thinking":"","signature":""}`)}, "tool_use"},
		"unknown type":               {[]rt.Part{rt.Raw(novel), rt.Think("Hm.")}, "hologram thinking tool_use"},
	} {
		t.Run(name, func(t *testing.T) {
			agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{echo}}, rt.Reply(append(c.parts, callEcho("a"))...), rt.Say("Done."))
			ask(t, agent, "Go.", reckon.Done)
			sent := srv.Last().Messages[1]
			equal(t, "blocks", typesOf(sent), c.want)
			switch name {
			case "unknown type":
				equal(t, "block", sent.Blocks[0].JSON, novel)
			case "empty thinking":
				mentions(t, sent.Blocks[0].JSON, `"thinking":""`)
			}
		})
	}
}

func TestAnEmptyReplyIsNotSentBack(t *testing.T) {
	for _, empty := range []rt.Turn{rt.Reply(), rt.Say(""), rt.Say(" \n")} {
		agent, srv := start(t, reckon.Config{}, empty.Times(2), rt.Say("Yes."))
		conv := agent.NewConversation()
		mentions(t, ask(t, conv, "Hello?", reckon.Failed).Error, "gave no answer")
		ask(t, conv, "Are you there?", reckon.Done)
		equal(t, "replies sent back", srv.Last().Replies, 0)
	}
}

func TestAConversationGoesOn(t *testing.T) {
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{echo}},
		rt.Rounds(rt.Reply(rt.Think("Call."), callEcho("a")), rt.Reply(rt.Think("Answer."), rt.Text("Done."))))
	conv := agent.NewConversation()
	for i := range 3 {
		got := ask(t, conv, fmt.Sprint("Question ", i), reckon.Done)
		equal(t, "id", got.ID, conv.ID())
		equal(t, "rounds of this run", got.Rounds, 2)
		equal(t, "replies remembered", srv.Last().Replies, 2*i+1)
	}
}

func TestAnAgentIsSharedBetweenGoroutines(t *testing.T) {
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{readOnly(echo)}}, rt.Script(func(r *rt.Request) rt.Turn {
		if r.Round == 0 {
			return rt.Reply(rt.Think("Echo it."), callEcho(r.Question))
		}
		return rt.Say(r.Results[0].Text)
	}))
	var runs sync.WaitGroup
	for i := range 30 {
		runs.Go(func() {
			question := fmt.Sprint("Question ", i)
			if got, err := agent.Run(t.Context(), question); err != nil || got.Answer != question {
				t.Errorf("%s: got %q, %v", question, got.Answer, err)
			}
		})
	}
	runs.Wait()
}

func TestAConversationDoesOneThingAtATime(t *testing.T) {
	var conv *reckon.Conversation
	var second error
	intrude := tool("intrude", func(ctx context.Context) (any, error) {
		_, second = conv.Run(ctx, "Me too.")
		return "", nil
	})
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{intrude}}, rt.Reply(rt.Call("intrude", nil)), rt.Say("Done."))
	conv = agent.NewConversation()
	ask(t, conv, "Go.", reckon.Done)
	equal(t, "busy", errors.Is(second, reckon.ErrBusy), true)
}

func TestTheRoundLimitAsksOnceForTheBestAnswer(t *testing.T) {
	for _, model := range []string{"claude-opus-5-5", "claude-haiku-4-5"} {
		for _, obeys := range []bool{true, false} {
			agent, srv := start(t, reckon.Config{Model: model, Tools: []reckon.Tool{echo}, MaxRounds: 3}, rt.Script(func(r *rt.Request) rt.Turn {
				if obeys && strings.Contains(r.Note, "best answer") {
					return rt.Say("So far.")
				}
				return rt.Reply(rt.Think("More."), rt.Text("So far."), callEcho(fmt.Sprint(r.Replies)))
			}))
			got := ask(t, agent, "Count.", reckon.MaxRounds)
			equal(t, "error", got.err, nil)
			equal(t, "answer", got.Answer, "So far.")
			equal(t, "requests", len(srv.Requests()), 4)
			equal(t, "calls that ran", got.ToolCalls-got.ToolErrors, 3)
			equal(t, "tool_choice", srv.Last().Field("tool_choice"), "")
			mentions(t, got.Error, "stopped early")
		}
	}
}

func TestTheRecordGivesTheSameEventsAgain(t *testing.T) {
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{readOnly(echo)}, Raw: true},
		rt.Fail(529, ""), rt.Reply(rt.Think("Hm."), callEcho("a"), callEcho("b"), rt.Call("nope", nil)), rt.Say("Done."))
	conv := agent.NewConversation()
	live := slices.DeleteFunc(ask(t, conv, "Go.", reckon.Done).events, func(e reckon.Event) bool { return e.Seq == 0 })
	var again []reckon.Event
	replay := reckon.NewReplay(conv.ID(), nil)
	for _, entry := range throughJSON(t, conv.Entries()) {
		if e, ok := replay.Add(entry); ok {
			again = append(again, e)
		}
	}
	equal(t, "events", len(again), len(live))
	for i := range min(len(again), len(live)) {
		if live[i].Reply != nil { // the monotonic clock is not stored
			live[i].Reply.Took, again[i].Reply.Took = 0, 0
		}
		equal(t, "event", asJSON(t, again[i]), asJSON(t, live[i]))
	}
}

func TestObserveSeesEveryEvent(t *testing.T) {
	var seen []reckon.Event
	observe := func(context.Context, string) func(reckon.Event) {
		return func(e reckon.Event) { seen = append(seen, e) }
	}
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{echo}, Observe: observe}, rt.Reply(callEcho("a")), rt.Say("Done."))
	got := ask(t, agent, "Go.", reckon.Done)
	equal(t, "events", asJSON(t, seen), asJSON(t, got.events))
}

func TestQuestionsAreMadeFitToSend(t *testing.T) {
	agent, srv := start(t, reckon.Config{}, rt.Say("Yes."))
	mentions(t, ask(t, agent, " \n", reckon.Failed).Error, "empty")
	equal(t, "question", ask(t, agent, "caf\xe9?", reckon.Done).Question, "caf\uFFFD?")
	equal(t, "sent", srv.Last().Question, "caf\uFFFD?")
}

func TestTheThinkingSummaryIsBounded(t *testing.T) {
	agent, _ := start(t, reckon.Config{}, rt.Reply(rt.Think(strings.Repeat("é ", 3000)), rt.Text("Done.")))
	summary := ask(t, agent, "Go.", reckon.Done).ThinkingSummary
	equal(t, "characters", len([]rune(summary)), 2000)
	equal(t, "marked", strings.HasSuffix(summary, "[cut]"), true)
}
