package reckon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/reckon/reckon/internal/catalog"
	"github.com/reckon/reckon/internal/cut"
	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/internal/rules"
	"github.com/reckon/reckon/internal/safely"
	"github.com/reckon/reckon/internal/schema"
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/internal/toolrun"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// Hooks let an application change or refuse what a run does. Any of them may
// be nil. Each refuses by returning an error, and a panic counts as one.
// [ScopeOf] tells a hook about its run. Hooks are called concurrently, and
// again for a step that a crash or an approval has interrupted.
//
// All but CheckAnswer also hold for the agent's subagents.
type Hooks struct {
	// BeforeSend sees each text before it is recorded and first goes to the
	// provider: questions, context, imported history, steering, edited plans, the
	// results of calls, and the Answer or Reason of a [Decision], which it sees again
	// in the call's result. It returns the text to use, such as one with personal
	// data masked. If it refuses a result, the model reads the error; for
	// anything else, the caller gets it. It does not see attachments, or the
	// results that only a local script reads, which never go to the provider.
	BeforeSend func(ctx context.Context, text string) (string, error)
	// BeforeCall sees a valid call before it is approved and run, and returns the
	// input to run it with; nil keeps the input. The model reads a refusal.
	// With this hook or the next, no call starts before its reply is complete.
	BeforeCall func(ctx context.Context, call Call) (json.RawMessage, error)
	// AfterCall sees the outcome of a call that ran, and returns the outcome to use.
	// Code reads its Value or Table, so to mask data, change those as well as Text.
	AfterCall func(ctx context.Context, call Call, out Output, err error) (Output, error)
	// CheckAnswer sees the final answer. A refusal sends the model back with the
	// error, within the run's limits and at most [Config.MaxCorrections] times.
	// After that the run fails with the error.
	CheckAnswer func(ctx context.Context, answer Answer) error
}

// An Answer is the model's final answer, before it is accepted.
type Answer struct {
	Text        string
	Result      *Result // the run so far
	Corrections int     // how often the model has been sent back
	Last        bool    // it cannot be sent back again, so a refusal fails the run
}

// outgoing returns the text of a user or a tool as it may go to the provider.
func (a *Agent) outgoing(ctx context.Context, text string) (_ string, err error) {
	for _, h := range a.cfg.Hooks {
		if h.BeforeSend == nil || text == "" {
			continue
		}
		before := text // a hook that is abandoned may still read it
		text, err = safely.Finish(ctx, "the hook", func(ctx context.Context) (string, error) { return h.BeforeSend(ctx, before) })
		if err != nil {
			return "", err
		}
	}
	return wire.Defuse(cut.Valid(text)), nil
}

// callHooks returns a step around each call for each layer that needs one.
func (a *Agent) callHooks() (steps []toolrun.Middleware) {
	for _, h := range a.cfg.Hooks {
		var layer toolrun.Hook
		if h.BeforeCall != nil {
			layer.Before = func(ctx context.Context, c record.Call) (json.RawMessage, error) { return h.BeforeCall(ctx, callOf(c)) }
		}
		if h.AfterCall != nil {
			layer.After = func(ctx context.Context, c record.Call, out catalog.Output, err error) (catalog.Output, error) {
				return toOutput(h.AfterCall(ctx, callOf(c), fromOutput(out), err))
			}
		}
		if layer.Before != nil || layer.After != nil {
			steps = append(steps, layer.Around)
		}
	}
	return steps
}

// answerChecks returns the checks that the answer to the latest question must pass.
func (r *run) answerChecks() (checks []func(context.Context, Answer) error) {
	if q := r.transcript.Question(); q.Format != nil || q.Schema != nil {
		checks = append(checks, func(_ context.Context, a Answer) error {
			if err := schema.CheckAnswer(or(q.Schema, q.Format), a.Text); err != nil {
				return fmt.Errorf("it does not fit its schema: %w", err)
			}
			return nil
		})
	}
	for _, h := range r.cfg.Hooks {
		if h.CheckAnswer != nil {
			checks = append(checks, h.CheckAnswer)
		}
	}
	if r.cfg.Verify == VerifyRepair {
		checks = append(checks, r.checkFigures())
	}
	return checks
}

// checkAnswer reports whether the answer stands. If not, it has sent the model
// back or ended the run, unless the run's context has ended.
func (r *run) checkAnswer() bool {
	t, checks := r.transcript, r.answerChecks()
	if len(checks) == 0 || !t.HasWork() {
		return true
	}
	req, _ := r.rules.Request()
	answer := Answer{Text: r.credentials.String(t.Answer()), Result: r.log.result(), Corrections: t.Corrections()}
	answer.Last = t.Corrections() >= r.cfg.MaxCorrections || t.Rounds() >= r.rules.MaxRounds ||
		!r.rules.Caps.Afford(r.rules.Tariff, req, spend.PromptBound(req, t.Size())+correctionRoom)
	for _, check := range checks {
		err := safely.Do(r.ctx, "the hook", func() error { return check(r.ctx, answer) })
		switch _, crashed := errors.AsType[*safely.Panic](err); {
		case err == nil:
			continue
		case r.ctx.Err() != nil:
		case answer.Last || crashed:
			r.end(Failed, fmt.Errorf("the answer was refused: %w", err))
		default:
			r.log.Append(record.Entry{
				Prompt: &record.Prompt{Reason: record.Correction, Text: "Your answer was not accepted: " + wire.Defuse(err.Error()) + "\n\nCorrect it, and give the whole answer again."},
				Note:   rules.Note(record.TopicCorrection, "the answer was sent back: %s", strings.TrimSuffix(err.Error(), figures.Advice)),
			})
		}
		return false
	}
	return true
}

// correctionRoom allows, in tokens, for the words that send the model back.
const correctionRoom = 2000
