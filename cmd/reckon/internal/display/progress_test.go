package display

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

func TestSubagentsAreOnlyCounted(t *testing.T) {
	p := &progress{Screen: New(false, false), announced: true}
	script, ask := &reckon.Call{ID: "s", Tool: "run_python_code"}, &reckon.Call{ID: "s_1", Tool: "ask_model"}
	p.take(reckon.Event{Kind: reckon.EventCall, Call: script})
	p.take(reckon.Event{Kind: reckon.EventCall, Parent: "s", Call: ask})
	before := len(p.queue)
	for _, status := range []reckon.Status{reckon.Done, reckon.Refused} {
		for _, e := range []reckon.Event{
			{Kind: reckon.EventNote, Topic: record.TopicDepth, Text: "depth off"},
			{Kind: reckon.EventRequest, Round: 7, Request: &reckon.Request{}},
			{Kind: reckon.EventText, Text: "price"},
			{Kind: reckon.EventReply, Reply: &reckon.Reply{Parts: []reckon.Part{{Type: claude.TypeText, Text: "price"}}, Spend: record.Spend{USD: 0.25}}},
			{Kind: reckon.EventEnd, Result: &reckon.Result{Status: status}},
		} {
			e.Parent = ask.ID
			p.take(e)
		}
	}
	p.take(reckon.Event{Kind: reckon.EventProgress, Parent: "s", Call: ask, Text: "2 of 9 answered"})
	if len(p.queue) > before {
		t.Errorf("the subagents wrote %q", p.queue[before:])
	}
	live := ansi.Strip(strings.Join(p.live(100), "\n"))
	for _, want := range []string{"run_python_code", "ask_model: 2 of 9 answered", "round 1", "$0.50"} {
		if !strings.Contains(live, want) {
			t.Errorf("no %q in:\n%s", want, live)
		}
	}
}
