package reckon_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	rt "github.com/reckon/reckon/reckontest"
)

type verdict struct {
	Ticker string  `json:"ticker"`
	Shares int64   `json:"shares"`
	Note   *string `json:"note,omitempty"`
}

func TestATypedAnswerIsOneCall(t *testing.T) {
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{echo}},
		rt.Reply(rt.Text("Looking."), callEcho("a")), rt.Reply(rt.Think("Hm."), rt.Text(`{"ticker":"NVDA","shares":9007199254740993}`)),
		rt.Say(`{"answer":["a","b"]}`), rt.Say("In words."))
	conv := agent.NewConversation()
	got, result, err := reckon.Ask[verdict](t.Context(), conv, "Which?")
	equal(t, "error", err, nil)
	equal(t, "answer", got, verdict{Ticker: "NVDA", Shares: 9007199254740993})
	equal(t, "rounds", result.Rounds, 2)
	mentions(t, srv.Last().Field("output_config.format"), "json_schema", "ticker")

	list, _, err := reckon.Ask[[]string](t.Context(), conv, "List them.")
	equal(t, "a list", fmt.Sprint(list, err), "[a b] <nil>")
	ask(t, conv, "And in words?", reckon.Done)
	equal(t, "format of a later question", srv.Last().Field("output_config.format"), "")
}

func TestATypedAnswerIsNeverMadeUp(t *testing.T) {
	for says, turn := range map[string]rt.Turn{
		"shares":       rt.Say(`{"ticker":"NVDA"}`),
		"does not fit": rt.Say("NVDA"),
		"truncated":    rt.Say(`{"ticker":"NV`).Stop(claude.StopContext),
		"refused":      rt.Reply().Refuse("bio", ""),
		"no good":      rt.Fail(400, "no good"),
	} {
		agent, _ := start(t, reckon.Config{}, rt.Rounds(turn))
		got, result, err := reckon.Ask[verdict](t.Context(), agent, "Which?")
		mentions(t, fmt.Sprint(err), says)
		equal(t, "answer", got, verdict{})
		equal(t, "has a result", result != nil, true)
	}
}

func TestATypeThatTheAPICannotEnforceIsShownAndChecked(t *testing.T) {
	agent, srv := start(t, reckon.Config{}, rt.Say(`{"a":"one"}`), rt.Say(`{"a":1}`), rt.Say("In words."))
	conv := agent.NewConversation()
	got, _, err := reckon.Ask[map[string]int](t.Context(), conv, "Which?")
	equal(t, "answer", fmt.Sprint(got, err), "map[a:1] <nil>")
	equal(t, "format", srv.Last().Field("output_config.format"), "")
	mentions(t, srv.Requests()[0].Note, "JSON Schema", "integer")
	ask(t, conv, "And in words?", reckon.Done)
	mentions(t, srv.Last().Note, "no longer applies")
}

func TestASchemaThatTheServerRefusesIsShownAndChecked(t *testing.T) {
	type loose struct {
		A int `json:"a,omitempty"`
		B int `json:"b,omitempty"`
	}
	for _, server := range []rt.Config{{MaxOptional: 1}, {Without: rt.StructuredOutputs}} {
		srv := server.Start(t, rt.Say("```json\n{}\n```"), rt.Say(`{"a":1}`))
		got, _, err := reckon.Ask[loose](t.Context(), agentFor(t, srv, reckon.Config{}), "Which?")
		equal(t, "answer", fmt.Sprint(got, err), "{1 0} <nil>")
		mentions(t, srv.Requests()[1].Note, "JSON Schema", `"b"`)
	}
}

func TestATypedAnswerSurvivesAnApproval(t *testing.T) {
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{needsApproval(echo)}}, rt.Reply(callEcho("a")), rt.Say(`{"answer":[1,2]}`))
	conv := agent.NewConversation()
	parked := watch(t, reckon.AskStream[[]int](t.Context(), conv, "Which?"), reckon.AwaitingApproval)
	_, err := reckon.AnswerAs[[]int](parked.Result)
	equal(t, "approval is required", errors.Is(err, reckon.ErrApprovalRequired), true)

	equal(t, "approving", conv.Approve(t.Context(), parked.Pending[0].ID), nil)
	got, err := reckon.AnswerAs[[]int](watch(t, conv.ResumeStream(t.Context()), reckon.Done).Result)
	equal(t, "answer", fmt.Sprint(got, err), "[1 2] <nil>")
	mentions(t, srv.Last().Field("output_config.format"), "integer")
}

func TestAnEnumTagHolds(t *testing.T) {
	type order struct {
		Side  string   `json:"side" enum:"buy, sell"`
		Tags  []string `json:"tags,omitempty" enum:"new"`
		Venue *string  `json:"venue,omitempty" enum:"NYSE"`
	}
	place := reckon.NewTool("place", "Places an order.", func(_ context.Context, in order) (string, error) { return in.Side, nil })
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{place}}, rt.Say(`{"side":"sell"}`))
	for input, ok := range map[string]bool{
		`{"side":"sell","tags":["new"],"venue":null}`: true, `{"side":"buy","venue":"NYSE"}`: true,
		`{"side":"hold"}`: false, `{"side":"buy","tags":["old"]}`: false, `{"side":"buy","venue":"LSE"}`: false,
	} {
		_, err := agent.CallTool(t.Context(), "place", json.RawMessage(input))
		equal(t, input, err == nil, ok)
	}
	got, _, err := reckon.Ask[order](t.Context(), agent, "Which?")
	equal(t, "answer", fmt.Sprint(got.Side, err), "sell<nil>")
	mentions(t, srv.Last().Field("output_config.format"), `"enum":["buy","sell"]`)

	_, _, err = reckon.Ask[struct {
		Side string `jsonschema:"required,enum=buy,enum=sell"`
	}](t.Context(), agent, "Which?")
	mentions(t, fmt.Sprint(err), "field Side", "enum=buy would not hold")
	_, _, err = reckon.Ask[struct {
		Lots int `enum:"1,2"`
	}](t.Context(), agent, "Which?")
	mentions(t, fmt.Sprint(err), "field Lots", "for a string")
}
