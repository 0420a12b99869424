package uistream

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"iter"

	"github.com/reckon/reckon"
)

// A relay turns a run's events into the steps, blocks and calls that both protocols have.
type relay struct {
	to protocol
	*request

	block     string   // the id of the open one, if any
	thinking  bool     // in that block
	calls     []string // begun in this step
	discarded bool     // this step was
	hidden    bool     // this step is a summary, which is not for the user
}

func (r *relay) follow(ctx context.Context, conv *reckon.Conversation, events iter.Seq2[reckon.Event, error]) {
	result := &reckon.Result{Status: reckon.Failed}
	for event, err := range events {
		switch {
		case event.Parent != "": // a script's or a subagent's, whose own call is shown
		case event.Kind == reckon.EventEnd:
			result = event.Result
		case err != nil && result.Error == "":
			result.Error = err.Error()
		default:
			r.take(event)
		}
	}
	r.closeBlock()
	if result.Status == reckon.Refused {
		r.takeBack()
	}
	var waiting []reckon.Call
	if result.Status == reckon.AwaitingApproval {
		// Whoever decides must see the real input, which events do not have.
		var err error
		if waiting, err = conv.Pending(ctx); err != nil {
			waiting = result.Pending
		}
	}
	for _, call := range waiting {
		r.show(call)
	}
	r.to.end(result, waiting)
}

func (r *relay) take(e reckon.Event) {
	switch e.Kind {
	case reckon.EventRequest:
		r.takeBack()
		r.calls, r.hidden = nil, e.Request.Compact
		if !r.hidden {
			r.to.step()
		}
	case reckon.EventText, reckon.EventThinking:
		if !r.hidden && e.Text != "" {
			r.write(e.Text, e.Kind == reckon.EventThinking)
		}
	case reckon.EventReply, reckon.EventDiscard:
		r.closeBlock()
		r.discarded = e.Kind == reckon.EventDiscard && !r.hidden
	case reckon.EventCall:
		r.show(*e.Call)
	case reckon.EventOutput:
		if d, decided := r.decisions[e.Call.ID]; r.shown[e.Call.ID] {
			r.to.output(*e.Call, decided && !d.Approve)
		}
	case reckon.EventNote:
		r.to.note(e.Topic, e.Text)
	default:
	}
}

func (r *relay) write(text string, thinking bool) {
	if r.block == "" || r.thinking != thinking {
		r.closeBlock()
		r.block, r.thinking = rand.Text(), thinking
		r.to.open(r.block, thinking)
	}
	r.to.delta(r.block, thinking, text)
}

func (r *relay) closeBlock() {
	if r.block != "" {
		r.to.close(r.block, r.thinking)
		r.block = ""
	}
}

func (r *relay) show(call reckon.Call) {
	if _, decided := r.decisions[call.ID]; decided || r.shown[call.ID] {
		return
	}
	if !json.Valid(call.Input) {
		call.Input = []byte("{}")
	}
	r.closeBlock()
	r.shown[call.ID], r.calls = true, append(r.calls, call.ID)
	r.to.call(call)
}

// takeBack removes a discarded reply. That waits until another takes its place,
// so that the words of a run that was stopped or cut off stay on the page.
func (r *relay) takeBack() {
	if !r.discarded {
		return
	}
	for _, id := range r.calls {
		delete(r.shown, id)
	}
	r.discarded = false
	r.to.discard()
}
