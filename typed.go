package reckon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"reflect"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/schema"
)

// An Asker is an [*Agent] or a [*Conversation].
type Asker interface{ conversation() *Conversation }

func (a *Agent) conversation() *Conversation        { return a.unseenConversation() }
func (c *Conversation) conversation() *Conversation { return c }

// Ask is Run with a typed answer. The model is held to the schema of T, which
// is inferred as for [NewTool] and can have no maps or recursion. The error is
// that of the run, or else of [AnswerAs].
func Ask[T any](ctx context.Context, of Asker, question string, attachments ...Attachment) (T, *Result, error) {
	result, err := drain(AskStream[T](ctx, of, question, attachments...))
	answer, unfit := AnswerAs[T](result)
	return answer, result, cmp.Or(err, unfit)
}

// AskStream is [Ask] with its events. Give the last one's result to [AnswerAs].
// The schema is part of the record, so it holds after a [Conversation.Resume] too.
func AskStream[T any](ctx context.Context, of Asker, question string, attachments ...Attachment) iter.Seq2[Event, error] {
	return of.conversation().stream(ctx, func(r *run) error {
		whole, _, err := answerSchema[T]()
		if err == nil {
			whole, err = schema.ForAnswer(whole)
		}
		if err != nil {
			return fmt.Errorf("the type of the answer: %w", err)
		}
		return r.ask(question, attachments, whole)
	})
}

// AnswerAs returns the answer of a run that [Ask] or [AskStream] began with the
// same T. It is an error if the answer does not fit T, or if the run is not
// [Done]; for one that awaits approval, that error is an [ErrApprovalRequired].
func AnswerAs[T any](result *Result) (answer T, err error) {
	if result.Status != Done {
		text := fmt.Sprintf("the run ended as %s: %s", result.Status, result.Error)
		if result.Status == AwaitingApproval {
			return answer, &reworded{text, ErrApprovalRequired}
		}
		return answer, errors.New(text)
	}
	if err := decodeAnswer([]byte(result.Answer), &answer); err != nil {
		return *new(T), fmt.Errorf("the answer does not fit %v: %w", reflect.TypeFor[T](), err)
	}
	return answer, nil
}

func decodeAnswer[T any](text []byte, answer *T) error {
	if !json.Valid(text) {
		return errors.New("it is not JSON")
	}
	whole, wrapped, err := answerSchema[T]()
	if err != nil {
		return err
	}
	check, err := schema.Compile(whole)
	if err != nil {
		return err
	}
	if err := check.Validate(text); err != nil {
		return err
	}
	if wrapped {
		text = []byte(gjson.GetBytes(text, "answer").Raw)
	}
	return schema.Decode(text, answer)
}

// answerSchema returns the schema of T, wrapped in an object if it is none, as the API wants.
func answerSchema[T any]() (whole json.RawMessage, wrapped bool, err error) {
	whole, err = schema.Infer(reflect.TypeFor[T]())
	if wrapped = gjson.GetBytes(whole, "type").Str != "object"; wrapped {
		whole = json.RawMessage(`{"type":"object","properties":{"answer":` + string(whole) + `},"required":["answer"],"additionalProperties":false}`)
	}
	return whole, wrapped, err
}
