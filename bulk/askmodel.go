package bulk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/schema"
)

const (
	maxTexts      = 100_000
	textsAtOnce   = 64
	askModelAbout = `Puts a question to a small, cheap model that has no tools and sees nothing else, and returns its answer: text, or with schema a value that fits it. ` +
		`With texts, it asks the question about each, many at once, and returns the list of answers, with None where there is none. ` +
		`Use it to label or extract from free text in bulk, such as reviews, and count the answers in the script. Fix the labels with an enum, after reading a sample. ` +
		`Each answer costs money and is a judgement, not data: say so when you report it.`
	askModelInput = `{"type":"object","properties":{` +
		`"question":{"type":"string"},` +
		`"schema":{"type":"object","description":"The JSON Schema of one answer."},` +
		`"texts":{"type":"array","items":{"type":"string"}}},` +
		`"required":["question"],"additionalProperties":false}`
)

// AskModel returns the tool ask_model, by which a script puts questions to an
// agent that should be cheap, without the texts or the answers passing through
// the main model. Each question is a subagent's run (see [reckon.Agent.AsTool]),
// so it spends under the caller's caps, and figures that rest on it are marked as a model's.
func AskModel(cheap *reckon.Agent) reckon.Tool {
	return reckon.Tool{
		Name: "ask_model", Description: askModelAbout, Schema: json.RawMessage(askModelInput), Callers: reckon.CodeOnly, Timeout: time.Hour,
		Run: func(ctx context.Context, input json.RawMessage) (any, error) {
			var in struct {
				Question string
				Schema   json.RawMessage
				Texts    []string
			}
			if err := json.Unmarshal(input, &in); err != nil {
				return nil, fmt.Errorf("invalid input: %w", err)
			} else if len(in.Texts) > maxTexts {
				return nil, fmt.Errorf("at most %d texts can be asked about at once, not %d: take a sample", maxTexts, len(in.Texts))
			}
			ask, err := asking(cheap, in.Schema)
			if err != nil {
				return nil, fmt.Errorf("the schema: %w", err)
			}
			defer reckon.ScopeOf(ctx).Pause()() // the wait for a model is not the script's work
			if in.Texts == nil {
				answer, err := ask(ctx, in.Question)
				return reckon.Output{Value: answer}, err
			}
			return askEach(ctx, ask, in.Question, in.Texts)
		},
	}
}

type askFunc func(ctx context.Context, question string) (json.RawMessage, error)

// asking returns a function that gives the agent's answer as JSON.
func asking(agent *reckon.Agent, want json.RawMessage) (askFunc, error) {
	var wrapped bool
	if want != nil {
		want, wrapped = schema.Wrap(want)
		if _, err := schema.Compile(want); err != nil {
			return nil, err
		}
	}
	subagent := agent.With(reckon.Options{Schema: want}).AsTool("ask_model", "")
	return func(ctx context.Context, question string) (json.RawMessage, error) {
		task, _ := json.Marshal(map[string]string{"task": question}) // strings always encode
		out, err := subagent.Run(ctx, task)
		if err != nil {
			return nil, err
		}
		switch answer := out.(reckon.Output).Text; {
		case want == nil:
			return json.Marshal(answer)
		case wrapped:
			return schema.Unwrap(answer), nil
		default:
			return json.RawMessage(answer), nil
		}
	}, nil
}

// askEach keeps the answers that were paid for, whatever becomes of the others.
func askEach(ctx context.Context, ask askFunc, question string, texts []string) (out reckon.Output, err error) {
	answers, scope := make([]json.RawMessage, len(texts)), reckon.ScopeOf(ctx)
	var next, answered, failedInARow atomic.Int64
	var failure atomic.Pointer[error]
	var wg sync.WaitGroup
	for range min(textsAtOnce, len(texts)) {
		wg.Go(func() {
			// So many failures in a row are the cap's or the server's, and the rest would follow.
			for ctx.Err() == nil && failedInARow.Load() < textsAtOnce {
				i := int(next.Add(1)) - 1
				if i >= len(texts) {
					return
				}
				answer, err := ask(ctx, question+"\n\n<text>\n"+texts[i]+"\n</text>")
				answers[i] = answer
				if err != nil {
					failure.CompareAndSwap(nil, &err)
					failedInARow.Add(1)
					continue
				}
				failedInARow.Store(0)
				if n := answered.Add(1); n%100 == 0 {
					scope.Progress(fmt.Sprintf("%d of %d answered", n, len(texts)))
				}
			}
		})
	}
	wg.Wait()
	if ctx.Err() != nil {
		return out, ctx.Err()
	}
	if missing := len(texts) - int(answered.Load()); missing > 0 {
		why, _, _ := strings.Cut((*failure.Load()).Error(), "\n")
		if missing == len(texts) {
			return out, errors.New("no text was answered: " + why)
		}
		out.Text = fmt.Sprintf("ask_model has no answer for %d of the %d texts, so those are None. The first reason: %s", missing, len(texts), why)
		out.Notes = []string{out.Text}
	}
	out.Value, err = json.Marshal(answers)
	return out, err
}
