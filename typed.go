package reckon

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"

	"github.com/reckon/reckon/internal/catalog"
	"github.com/reckon/reckon/internal/schema"
)

// An Asker is an [*Agent] or a [*Conversation].
type Asker interface{ conversation() *Conversation }

func (a *Agent) conversation() *Conversation        { return a.unseenConversation() }
func (c *Conversation) conversation() *Conversation { return c }

// Ask is Run with a typed answer. The model is held to the schema of T, which
// is inferred as for [NewTool]. Where the API cannot enforce it, the model reads it.
// Unless T is a struct or a map, the model writes it as {"answer": …}.
// An answer that does not fit is sent back, as by [Hooks.CheckAnswer]. The error is that of the run, or else of [AnswerAs].
func Ask[T any](ctx context.Context, of Asker, question string, attachments ...Attachment) (T, *Result, error) {
	result, err := drain(AskStream[T](ctx, of, question, attachments...))
	answer, unfit := AnswerAs[T](result)
	return answer, result, cmp.Or(err, unfit)
}

// AskStream is [Ask] with its events. Give the last one's result to [AnswerAs].
// The schema is part of the record, so it holds after a [Conversation.Resume] too.
func AskStream[T any](ctx context.Context, of Asker, question string, attachments ...Attachment) iter.Seq2[Event, error] {
	whole, _, err := answerSchema[T]()
	return of.conversation().With(Options{Schema: whole}).stream(ctx, func(r *run) error {
		if err != nil {
			return fmt.Errorf("the type of the answer: %w", err)
		}
		return r.ask(question, attachments)
	})
}

// A StoppedError is the error of [Ask] and [AnswerAs] for a run that is not
// [Done]. For one that awaits approval, it is also an [ErrApprovalRequired].
type StoppedError struct {
	Result *Result // with the status, the work so far and its cost
}

func (e *StoppedError) Error() string {
	return fmt.Sprintf("the run ended as %s: %s", e.Result.Status, e.Result.Error)
}

// Is reports whether target is [ErrApprovalRequired], and the run awaits approval.
func (e *StoppedError) Is(target error) bool {
	return target == ErrApprovalRequired && e.Result.Status == AwaitingApproval
}

// AnswerAs returns the answer of a run that [Ask] or [AskStream] began with the
// same T. It is an error if the answer does not fit T, and a [*StoppedError]
// if the run is not [Done].
func AnswerAs[T any](result *Result) (answer T, err error) {
	if result.Status != Done {
		return answer, &StoppedError{result}
	}
	if err := decodeAnswer(result.Answer, &answer); err != nil {
		return *new(T), fmt.Errorf("the answer does not fit %v: %w", reflect.TypeFor[T](), err)
	}
	return answer, nil
}

func decodeAnswer[T any](text string, answer *T) error {
	whole, wrapped, err := answerSchema[T]()
	if err != nil {
		return err
	}
	if err := schema.CheckAnswer(whole, text); err != nil {
		return err
	}
	if wrapped {
		return schema.Decode(schema.Unwrap(text), answer)
	}
	return schema.Decode([]byte(text), answer)
}

// answerFormat returns the schema of an answer as the API takes it, and in full
// if that is more. One that the API cannot enforce has only the full form.
func answerFormat(whole json.RawMessage) (format, full json.RawMessage, err error) {
	if whole == nil {
		return nil, nil, nil
	}
	if _, err = schema.Compile(whole); err != nil {
		return nil, nil, fmt.Errorf("the type of the answer: %w", err)
	}
	format, err = schema.ForAnswer(whole)
	if err == nil && catalog.SameJSON(format, whole) {
		return format, nil, nil
	}
	return format, whole, nil
}

// answerSchema returns the schema of T, wrapped in an object if it is none, as the API wants.
func answerSchema[T any]() (whole json.RawMessage, wrapped bool, err error) {
	whole, err = schema.Infer(reflect.TypeFor[T]())
	whole, wrapped = schema.Wrap(whole)
	return whole, wrapped, err
}
