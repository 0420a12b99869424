package telemetry

import (
	"encoding/json"

	"go.opentelemetry.io/otel/attribute"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
)

// A message has the shape that the conventions give to content.
type message struct {
	Role   string `json:"role"`
	Parts  []part `json:"parts"`
	Finish string `json:"finish_reason,omitempty"`
}

type part struct {
	Type    string `json:"type"`
	Content string `json:"content,omitempty"`
	Name    string `json:"name,omitempty"`
}

func messages(key string, m message) attribute.KeyValue {
	text, _ := json.Marshal([]message{m}) // only strings
	return attribute.String(key, string(text))
}

func messageOf(reply *reckon.Reply) message {
	m := message{Role: "assistant", Parts: make([]part, len(reply.Parts)), Finish: reply.StopReason}
	for i, p := range reply.Parts {
		m.Parts[i] = part{p.Type, p.Text, p.Tool}
		switch p.Type {
		case claude.TypeThinking:
			m.Parts[i].Type = "reasoning"
		case claude.TypeToolUse:
			m.Parts[i].Type = "tool_call"
		}
	}
	return m
}
