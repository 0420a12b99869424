package reckon

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/schema"
)

// An Asker is an [*Agent] or a [*Conversation].
type Asker interface{ conversation() *Conversation }

func (a *Agent) conversation() *Conversation        { return a.NewConversation() }
func (c *Conversation) conversation() *Conversation { return c }

// Ask is Run with a typed answer. The model is held to the schema of T, which
// is inferred as for [NewTool] and can have no maps or recursion. The error is
// also set when the run ends with any status but [Done].
func Ask[T any](ctx context.Context, of Asker, question string, attachments ...Attachment) (T, *Result, error) {
	var answer T
	var check *schema.Schema
	var wrapped bool
	result, err := drain(of.conversation().stream(ctx, func(r *run) error {
		whole, err := schema.Infer(reflect.TypeFor[T]())
		if err != nil {
			return fmt.Errorf("the type of the answer: %w", err)
		}
		if wrapped = gjson.GetBytes(whole, "type").Str != "object"; wrapped { // the API wants an object
			whole = json.RawMessage(`{"type":"object","properties":{"answer":` + string(whole) + `},"required":["answer"],"additionalProperties":false}`)
		}
		format, err := schema.ForAnswer(whole)
		if err == nil {
			check, err = schema.Compile(whole)
		}
		if err != nil {
			return fmt.Errorf("the type of the answer: %w", err)
		}
		return r.ask(question, attachments, format)
	}))
	if err != nil {
		return answer, result, err
	} else if result.Status != Done {
		return answer, result, fmt.Errorf("the run ended as %s: %s", result.Status, result.Error)
	}
	text := []byte(result.Answer)
	if err = check.Validate(text); err == nil {
		if wrapped {
			text = []byte(gjson.GetBytes(text, "answer").Raw)
		}
		err = schema.Decode(text, &answer)
	}
	if err != nil {
		return answer, result, fmt.Errorf("the answer does not fit %T: %w", answer, err)
	}
	return answer, result, nil
}
