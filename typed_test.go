package reckon_test

import (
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
		agent, _ := start(t, reckon.Config{}, turn)
		got, result, err := reckon.Ask[verdict](t.Context(), agent, "Which?")
		mentions(t, fmt.Sprint(err), says)
		equal(t, "answer", got, verdict{})
		equal(t, "has a result", result != nil, true)
	}
}

func TestATypeThatTheAPIWouldRefuseIsNotSent(t *testing.T) {
	type tree struct{ Children []tree }
	agent, srv := start(t, reckon.Config{})
	_, _, recursive := reckon.Ask[tree](t.Context(), agent, "Which?")
	_, _, open := reckon.Ask[map[string]int](t.Context(), agent, "Which?")
	mentions(t, fmt.Sprint(recursive), "the type of the answer")
	mentions(t, fmt.Sprint(open), "the type of the answer")
	equal(t, "requests", len(srv.Requests()), 0)
}
