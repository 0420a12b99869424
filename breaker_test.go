package reckon_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// cycling is a model that makes the calls in turn for ever, whatever it is told.
func cycling(calls ...reckontest.Part) reckontest.Turn {
	return reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		return reckontest.Reply(reckontest.Think("Hm."), calls[r.Replies%len(calls)])
	})
}

func TestBreakerWarnsAndThenStops(t *testing.T) {
	for _, c := range []struct {
		name   string
		model  reckontest.Turn
		after  int
		reason string
	}{
		{"a tool that does not exist", cycling(reckontest.Call("ecko", nil)), 3, "same failure"},
		{"the same call", cycling(callEcho("a")), 3, "same results"},
		{"a cycle", cycling(callEcho("a"), callEcho("b"), callEcho("c")), 9, "same results"},
		{"nothing but failures", cycling(reckontest.Call("fail", nil)), 6, "every call failed"},
	} {
		for _, model := range []string{"claude-opus-5-5", "claude-haiku-4-5"} {
			t.Run(c.name+"/"+model, func(t *testing.T) {
				agent, srv := start(t, reckon.Config{Model: model, Tools: []reckon.Tool{echo, failing()}}, c.model)
				o := ask(t, agent, "Go.", reckon.Stuck)
				mentions(t, o.Error, c.reason)
				equal(t, "rounds", o.Rounds, c.after+1)
				mentions(t, srv.Last().Note, "no progress", c.reason)
				if strings.Contains(c.name, "exist") {
					mentions(t, srv.Last().Results[0].Text, "did you mean echo")
				}
			})
		}
	}
}

func TestBreakerLetsProgressBe(t *testing.T) {
	same, poll := reckontest.Reply(callEcho("a")).Times(3), reckontest.Reply(reckontest.Call("page", nil))
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{echo, pageOf(0)}}, poll.Times(10), same, poll, same, reckontest.Say("So."))
	equal(t, "notes", len(ask(t, agent, "Go.", reckon.Done).notes(record.TopicStuck)), 2)
}

func TestOnStuckDecides(t *testing.T) {
	asked := 0
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{echo}, OnStuck: func(context.Context, string) (string, error) {
		if asked++; asked == 3 {
			return "", errors.New("enough")
		}
		return "Try the archive.", nil
	}}, cycling(callEcho("a")))
	o := ask(t, agent, "Go.", reckon.Stuck)
	mentions(t, o.Error, "enough")
	mentions(t, srv.Last().Note, "Try the archive.")
	equal(t, "rounds", o.Rounds, 5)
}
