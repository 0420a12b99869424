package uistream

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
)

// AISDK returns a handler for useChat and the other clients of version 7 of the
// AI SDK. A waiting call is a tool approval request, and one of a
// [reckon.Tool.External] tool takes the client's tool output. The run's
// [reckon.Result] is the message's metadata, and a note is a transient data-note.
func AISDK(open Opener) http.Handler {
	return handler(open, func(send func(any)) protocol { return &aiSDK{send: send} })
}

type aiSDK struct {
	send   func(any)
	inStep bool
}

func (*aiSDK) read(body gjson.Result, t *request) error {
	t.thread = body.Get("id").Str
	messages := body.Get("messages").Array()
	if len(messages) == 0 {
		return nil
	}
	last := messages[len(messages)-1]
	asks := last.Get("role").Str == "user"
	var texts []string
	for _, part := range last.Get("parts").Array() {
		switch kind, id := part.Get("type").Str, part.Get("toolCallId").Str; {
		case asks && kind == "text":
			texts = append(texts, part.Get("text").Str)
		case asks && kind == "file":
			_, encoded, _ := strings.Cut(part.Get("url").Str, ";base64,")
			if err := t.attach(part.Get("filename").Str, encoded); err != nil {
				return err
			}
		case !asks && id != "":
			t.shown[id] = true
			switch part.Get("state").Str {
			case "approval-responded":
				t.decisions[id] = reckon.Decision{Approve: part.Get("approval.approved").Type == gjson.True, Reason: part.Get("approval.reason").Str}
			case "output-available":
				t.answer(id, part.Get("output").String(), "")
			case "output-error":
				t.answer(id, "", cmp.Or(part.Get("errorText").Str, "it failed"))
			}
		}
	}
	t.question = strings.Join(texts, "\n")
	return nil
}

func (a *aiSDK) start(header http.Header) {
	header.Set("X-Vercel-Ai-Ui-Message-Stream", "v1")
	a.send(object{"type": "start"})
}

func (a *aiSDK) step() {
	a.finishStep()
	a.inStep = true
	a.send(object{"type": "start-step"})
}

func (a *aiSDK) finishStep() {
	if a.inStep {
		a.send(object{"type": "finish-step"})
	}
}

func (a *aiSDK) discard() { a.send(object{"type": "reset-step"}) }

func partOf(thinking bool) string {
	if thinking {
		return "reasoning"
	}
	return "text"
}

func (a *aiSDK) open(id string, thinking bool) {
	a.send(object{"type": partOf(thinking) + "-start", "id": id})
}

func (a *aiSDK) delta(id string, thinking bool, text string) {
	a.send(object{"type": partOf(thinking) + "-delta", "id": id, "delta": text})
}

func (a *aiSDK) close(id string, thinking bool) {
	a.send(object{"type": partOf(thinking) + "-end", "id": id})
}

// call marks all but an external call as run by the provider, so that the client does not try to answer it.
func (a *aiSDK) call(c reckon.Call) {
	a.send(object{"type": "tool-input-available", "toolCallId": c.ID, "toolName": c.Tool, "input": c.Input, "providerExecuted": !c.External})
}

func (a *aiSDK) output(c reckon.Call, denied bool) {
	var output any = c.Output
	switch {
	case denied:
		a.send(object{"type": "tool-output-denied", "toolCallId": c.ID})
		return
	case c.IsError:
		a.send(object{"type": "tool-output-error", "toolCallId": c.ID, "errorText": c.Output})
		return
	case gjson.Parse(c.Output).Type == gjson.JSON && json.Valid([]byte(c.Output)):
		output = json.RawMessage(c.Output)
	}
	a.send(object{"type": "tool-output-available", "toolCallId": c.ID, "output": output})
}

func (a *aiSDK) note(topic, text string) {
	a.send(object{"type": "data-note", "data": object{"topic": topic, "text": text}, "transient": true})
}

func (a *aiSDK) end(result *reckon.Result, waiting []reckon.Call) {
	for _, c := range waiting {
		if !c.External {
			a.send(object{"type": "tool-approval-request", "approvalId": c.ID, "toolCallId": c.ID})
		}
	}
	a.finishStep()
	a.send(object{"type": "message-metadata", "messageMetadata": result})
	switch {
	case len(waiting) > 0:
		a.send(object{"type": "finish", "finishReason": "tool-calls"})
	case result.Status == reckon.Done:
		a.send(object{"type": "finish", "finishReason": "stop"})
	case result.Status == reckon.Cancelled:
		a.send(object{"type": "abort"})
	default:
		a.send(object{"type": "error", "errorText": result.Error})
	}
	a.send([]byte("[DONE]"))
}
