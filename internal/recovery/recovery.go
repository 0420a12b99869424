// Package recovery reviews an attempt before it enters the conversation, where
// one bad block would spoil every later request. It decides whether the reply
// is kept and, if not, whether to retry, repair, fall back or stop.
package recovery

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/rules"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// An Attempt is one request and what came of it.
type Attempt struct {
	*rules.Run // as it stood before the request
	Request    *wire.Request
	ForSummary bool
	Lowered    bool // max_tokens is all that a cap can pay for
	Sent       time.Time
	Reply      *wire.Reply
	Err        error

	// These are as in reckon.Config.
	Retries              int
	RetryDelay, Patience time.Duration

	Next    string // the model to fall back to, or ""
	Earlier string // the first model that the run left only because it was overloaded, or ""
}

// A Verdict says what becomes of an attempt. The zero Verdict keeps the reply.
// Unless the run ends, a discarded reply is asked for again.
type Verdict struct {
	Discard string         // why the reply is no part of the conversation
	Then    []record.Entry // to append after the reply
	Wait    time.Duration  // before the next attempt
	Why     string         // of that wait
	Waited  time.Duration  // the patience that the attempt and that wait take
	Status  string         // that the run ends with
	Cause   error          // of that end
}

func stop(status string, cause error) Verdict {
	return Verdict{Discard: cause.Error(), Status: status, Cause: cause}
}

// Review returns the verdict on an attempt.
func (a *Attempt) Review() Verdict {
	if e, ok := errors.AsType[*claude.Error](a.Err); ok {
		return a.reviewError(e)
	} else if a.Err != nil {
		return Verdict{Discard: "the run was stopped during this reply"}
	}
	if a.ForSummary {
		return a.reviewSummary()
	}
	switch reason := a.Reply.StopReason; reason {
	case claude.StopEndTurn, claude.StopSequence, claude.StopToolUse, claude.StopPause, claude.StopCompaction:
		return Verdict{}
	case claude.StopMaxTokens, claude.StopContext:
		return a.reviewCut()
	case claude.StopRefusal:
		declined := fmt.Errorf("the model declined to answer (%s)", cmp.Or(a.Reply.Refusal, "it gave no reason"))
		if a.Next != "" {
			return a.giveUpModel(declined, "declined to answer")
		}
		return stop(record.Refused, fmt.Errorf("%w: ask in other words, which leaves this turn out, or resume with another model", declined))
	case claude.StopSchemaFailed:
		if a.canAskAgain() {
			return Verdict{Discard: "the reply did not fit its schema"}
		}
		return stop(record.Failed, errors.New("the model's replies keep failing their schema: make the schema simpler"))
	default:
		return stop(record.Failed, fmt.Errorf("the reply stopped for a reason that this version does not know: %q", reason))
	}
}

// leastAskAgain is how often a reply of no use is asked for again, however few the retries are.
const leastAskAgain = 2

func (a *Attempt) canAskAgain() bool {
	return a.Attempts().BadReplies < max(a.retries(), leastAskAgain)
}

// MayShorten reports whether the request may go with a lower max_tokens than
// it wants, since a reply which that cuts off would be asked for again. A
// hosted container rules that out, because its code would run twice.
func (a *Attempt) MayShorten() bool {
	return a.MaxTokens == 0 && !a.ForSummary && a.Request.Thinking.Mode != claude.Enabled &&
		a.Request.Container == "" && a.Attempts().BadReplies < leastAskAgain
}

func (a *Attempt) fallBack(cause error, what string) Verdict {
	return Verdict{Discard: cause.Error(), Then: []record.Entry{{
		Fallback: &record.Fallback{Model: a.Next},
		Note:     rules.Note(record.TopicFallback, "%s %s, so %s goes on", a.Model().ID, what, a.Next),
	}}}
}

// giveUpModel is fallBack for a fault that would come again, so the run does not return to this model.
func (a *Attempt) giveUpModel(cause error, what string) Verdict {
	v := a.fallBack(cause, what)
	v.Then[0].Fallback.GivenUp = a.Model().ID
	return v
}

func (a *Attempt) reviewSummary() Verdict {
	switch r := a.Reply; {
	case a.Request.Compact && r.StopReason == claude.StopCompaction && wire.CompactionAt(r.Blocks) >= 0,
		!a.Request.Compact && r.StopReason == claude.StopEndTurn && wire.Words(r.Blocks) != "":
		return Verdict{}
	case a.Attempts().BadSummaries < 2:
		return Verdict{Discard: "the model gave no summary"}
	}
	return stop(record.Truncated, errors.New("the conversation has outgrown the window, and the model gave no summary of it"))
}

// reviewCut handles a reply that ran out of room. None of its calls ever runs.
func (a *Attempt) reviewCut() Verdict {
	reply := a.Reply
	cutOff := errors.New("the reply was cut off by " + rules.LimitName(reply.StopReason))
	canRaise := a.MaxTokens == 0 && a.Request.MaxTokens < a.Model().MaxOutput
	wanted, _ := a.Run.Request()
	shortened := canRaise && a.Request.MaxTokens < wanted.MaxTokens // so the model did nothing wrong
	switch {
	case reply.StopReason == claude.StopContext:
		if a.CanCompact() {
			return Verdict{Discard: cutOff.Error(), Then: repair(record.TopicOverflow, "", "")}
		}
	case a.Lowered:
		return stop(record.MaxCost, errors.New("the reply was cut off, because the cap pays for no longer one"))
	case reply.CutCall && !shortened && a.canAskAgain() && (canRaise || a.Attempts().BadReplies < 2) && len(a.ServerCalls()) == 0:
		return Verdict{Discard: cutOff.Error(), Then: []record.Entry{{Prompt: a.Instruction(record.CallWasCut,
			"Your last reply hit the output limit in the middle of a tool call, so it was dropped and nothing ran. "+
				"Make the call again, with a shorter input or in several parts.")}}}
	case canRaise && a.canAskAgain():
		return Verdict{Discard: cutOff.Error() + "; asking again with a higher one"}
	}
	if reply.CutCall || leavesCallOpen(a.ServerCalls(), reply.Blocks) {
		return stop(record.Truncated, cutOff)
	}
	return Verdict{}
}

// leavesCallOpen reports whether any call, among the earlier or in blocks, has no result in blocks.
func leavesCallOpen(earlier []string, blocks []claude.Block) bool {
	open := slices.Clone(earlier)
	for _, b := range blocks {
		if b.Type == claude.TypeToolUse || b.IsServerCall() {
			open = append(open, b.ID)
		} else if b.IsServerResult() {
			open = slices.DeleteFunc(open, func(id string) bool { return id == b.ID })
		}
	}
	return len(open) > 0
}
