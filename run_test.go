package reckon_test

import (
	"testing"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
)

func TestThinkCallAnswer(t *testing.T) {
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{echo}},
		rt.Reply(rt.Think("I need both."), callEcho("a"), rt.Think("And the other."), callEcho("b")),
		rt.Reply(rt.Think("That is all."), rt.Text("a and b")),
	)
	got := ask(t, agent, "Echo a and b.", reckon.Done)
	equal(t, "answer", got.Answer, "a and b")
	equal(t, "rounds", got.Rounds, 2)
	equal(t, "calls", got.ToolCalls, 2)
	equal(t, "results", len(srv.Last().Results), 2)
}
