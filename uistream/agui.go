package uistream

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
)

// AGUI returns a handler for clients of version 1 of the AG-UI protocol. A
// waiting call is an interrupt, whose payload is {"approved": true} or
// {"approved": false, "reason": "…"}. One of a [reckon.Tool.External] tool takes
// the client's tool message. A finished run's result is the [reckon.Result], and
// a note is the custom event "note".
func AGUI(open Opener) http.Handler {
	return handler(open, func(send func(any)) protocol { return &agUI{send: send} })
}

// approvalSchema is the JSON Schema of an interrupt's payload.
const approvalSchema = `{"type":"object","required":["approved"],"properties":{"approved":{"type":"boolean"},"reason":{"type":"string"}}}`

type agUI struct {
	send        func(any)
	thread, run string

	// The protocol takes a reply back only by a snapshot, so this follows the client's list.
	messages []any
	kept     int             // how many there were when the step began
	text     strings.Builder // of the open block
	caller   object          // the message that the step's next call joins, or nil
}

func (a *agUI) read(body gjson.Result, t *request) error {
	a.thread, a.run = body.Get("threadId").Str, cmp.Or(body.Get("runId").Str, rand.Text())
	t.thread = a.thread
	messages := body.Get("messages").Array()
	for _, m := range messages {
		a.messages = append(a.messages, json.RawMessage(m.Raw))
		for _, id := range m.Get("toolCalls.#.id").Array() {
			t.shown[id.Str] = true
		}
		if id := m.Get("toolCallId").Str; id != "" {
			t.answer(id, textOf(m.Get("content")), m.Get("error").Str)
		}
	}
	for _, r := range body.Get("resume").Array() {
		approved := r.Get("status").Str == "resolved" && r.Get("payload.approved").Type == gjson.True
		t.decisions[r.Get("interruptId").Str] = reckon.Decision{Approve: approved, Reason: r.Get("payload.reason").Str}
	}
	if len(messages) == 0 || messages[len(messages)-1].Get("role").Str != "user" {
		return nil
	}
	content := messages[len(messages)-1].Get("content")
	t.question = textOf(content)
	for _, part := range content.Get(`#(type!="text")#`).Array() {
		if err := t.attach(part.Get("type").Str, part.Get("source.value").Str); err != nil {
			return err
		}
	}
	return nil
}

// textOf returns the text of content, which is a string or a list of parts.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var texts []string
	for _, text := range content.Get(`#(type=="text")#.text`).Array() {
		texts = append(texts, text.Str)
	}
	return strings.Join(texts, "\n")
}

func (a *agUI) start(http.Header) {
	a.send(object{"type": "RUN_STARTED", "threadId": a.thread, "runId": a.run})
}

func (a *agUI) step() { a.kept, a.caller = len(a.messages), nil }

func (a *agUI) discard() {
	if len(a.messages) > a.kept {
		a.messages = slices.Clip(a.messages[:a.kept])
		a.send(object{"type": "MESSAGES_SNAPSHOT", "messages": a.messages})
	}
}

func messageOf(thinking bool) (event, role string) {
	if thinking {
		return "REASONING_MESSAGE", "reasoning"
	}
	return "TEXT_MESSAGE", "assistant"
}

func (a *agUI) open(id string, thinking bool) {
	if thinking {
		a.send(object{"type": "REASONING_START", "messageId": id})
	}
	event, role := messageOf(thinking)
	a.send(object{"type": event + "_START", "messageId": id, "role": role})
}

func (a *agUI) delta(id string, thinking bool, text string) {
	event, _ := messageOf(thinking)
	a.text.WriteString(text)
	a.send(object{"type": event + "_CONTENT", "messageId": id, "delta": text})
}

func (a *agUI) close(id string, thinking bool) {
	event, role := messageOf(thinking)
	message := object{"id": id, "role": role, "content": a.text.String()}
	a.text.Reset()
	a.messages, a.caller = append(a.messages, message), message
	a.send(object{"type": event + "_END", "messageId": id})
	if thinking {
		a.send(object{"type": "REASONING_END", "messageId": id})
		a.caller = nil
	}
}

func (a *agUI) call(c reckon.Call) {
	if a.caller == nil {
		a.caller = object{"id": rand.Text(), "role": "assistant"}
		a.messages = append(a.messages, a.caller)
	}
	calls, _ := a.caller["toolCalls"].([]object)
	a.caller["toolCalls"] = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Tool, "arguments": string(c.Input)}})
	a.send(object{"type": "TOOL_CALL_START", "toolCallId": c.ID, "toolCallName": c.Tool, "parentMessageId": a.caller["id"]})
	a.send(object{"type": "TOOL_CALL_ARGS", "toolCallId": c.ID, "delta": string(c.Input)})
	a.send(object{"type": "TOOL_CALL_END", "toolCallId": c.ID})
}

func (a *agUI) output(c reckon.Call, _ bool) {
	id := rand.Text()
	a.messages = append(a.messages, object{"id": id, "role": "tool", "toolCallId": c.ID, "content": c.Output})
	a.send(object{"type": "TOOL_CALL_RESULT", "messageId": id, "role": "tool", "toolCallId": c.ID, "content": c.Output})
}

func (a *agUI) note(topic, text string) {
	a.send(object{"type": "CUSTOM", "name": "note", "value": object{"topic": topic, "text": text}})
}

func (a *agUI) end(result *reckon.Result, waiting []reckon.Call) {
	var interrupts []object
	var external []string
	for _, c := range waiting {
		if c.External {
			external = append(external, c.ID)
			continue
		}
		interrupts = append(interrupts, object{
			"id": c.ID, "toolCallId": c.ID, "reason": "tool_call", "message": "Run " + c.Tool + "?", "responseSchema": json.RawMessage(approvalSchema),
		})
	}
	outcome := object{"type": "success"}
	switch {
	case interrupts != nil:
		outcome = object{"type": "interrupt", "interrupts": interrupts}
	case external != nil:
		outcome["pendingToolCallIds"] = external
	case result.Status == reckon.Cancelled:
		outcome["type"] = "cancelled"
	case result.Status != reckon.Done:
		a.send(object{"type": "RUN_ERROR", "message": result.Error, "code": result.Status})
		return
	}
	a.send(object{"type": "RUN_FINISHED", "threadId": a.thread, "runId": a.run, "result": result, "outcome": outcome})
}
