package reckon

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// longestWait is the longest retry-after that a run sits through.
const longestWait = 5 * time.Minute

// A judgement says what becomes of an attempt. With neither field set, the
// reply is kept and the record says what follows.
type judgement struct {
	discard string // why the reply is no part of the conversation
	then    func() // to do once it is recorded; if the run goes on, the request is made again
}

func (r *run) ending(status Status, cause error) judgement {
	return judgement{cause.Error(), func() { r.end(status, cause) }}
}

func (r *run) noting(discard string, n record.Note) judgement {
	return judgement{discard, func() { r.note(n) }}
}

// judge checks a reply before it enters the conversation, where one bad block would spoil every later request.
func (r *run) judge(a *attempt) judgement {
	if a.err != nil {
		if e, ok := errors.AsType[*claude.Error](a.err); ok {
			r.learnWindow(e.Window)
			return r.judgeError(a, e)
		}
		return judgement{discard: "the run was stopped during this reply"}
	}
	s, reply := r.state, a.reply
	r.learnWindow(reply.Window)
	spare := s.failures < max(r.cfg.Retries, 2)
	if a.summary {
		switch {
		case isSummary(a.req, reply):
			return judgement{}
		case s.badSummaries < 2:
			return judgement{discard: "the model gave no summary"}
		}
		return r.ending(Truncated, errors.New("the conversation has outgrown the window, and the model gave no summary of it"))
	}
	switch stop := reply.StopReason; stop {
	case claude.StopEndTurn, claude.StopSequence, claude.StopToolUse, claude.StopPause, claude.StopCompaction:
		return judgement{}
	case claude.StopMaxTokens, claude.StopContext:
		return r.judgeCut(a, spare)
	case claude.StopRefusal:
		return r.ending(Refused, fmt.Errorf("the model declined to answer (%s)", cmp.Or(reply.Refusal, "it gave no reason")))
	case claude.StopSchemaFailed:
		if spare {
			return judgement{discard: "the reply did not fit its schema"}
		}
		return r.ending(Failed, errors.New("the model's replies keep failing their schema: make the schema simpler"))
	default:
		return r.ending(Failed, fmt.Errorf("the reply stopped for a reason that this version does not know: %q", stop))
	}
}

func limitName(stop string) string {
	if stop == claude.StopContext {
		return "the model's context window"
	}
	return "the limit on a reply's tokens"
}

// judgeCut handles a reply that ran out of room. None of its calls ever runs.
func (r *run) judgeCut(a *attempt, spare bool) judgement {
	s, reply := r.state, a.reply
	cut := errors.New("the reply was cut off by " + limitName(reply.StopReason))
	canRaise := r.cfg.MaxTokens == 0 && a.req.MaxTokens < r.model.MaxOutput
	switch {
	case reply.StopReason == claude.StopContext:
		if r.canCompact() {
			return r.noting(cut.Error(), record.Note{Topic: record.TopicOverflow})
		}
	case a.lowered:
		return r.ending(MaxCost, errors.New("the reply was cut off, because the cap pays for no longer one"))
	case reply.CutCall && spare && (canRaise || s.failures < 2) && len(s.serverCalls) == 0:
		return r.noting(cut.Error(), record.Note{
			Topic: record.TopicCutCall,
			Steer: "Your last reply hit the output limit in the middle of a tool call, so it was dropped and nothing ran. " +
				"Make the call again, with a shorter input or in several parts.",
		})
	case canRaise && spare:
		return judgement{discard: cut.Error() + "; asking again with a higher one"}
	}
	if reply.CutCall || leavesCallOpen(s.serverCalls, reply.Blocks) {
		return r.ending(Truncated, cut)
	}
	return judgement{}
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

// judgeError mends what the API complains of, or waits and tries again.
func (r *run) judgeError(a *attempt, e *claude.Error) judgement {
	s := r.state
	if j, ok := r.mend(a, e); ok && s.failures < r.cfg.Retries+4 {
		return j
	}
	retries := r.cfg.Retries
	if wire.NobodyThere(e) && s.replies == 0 {
		retries = min(retries, 2) // more likely a wrong address than a passing fault
	}
	wait := wire.Backoff(e, s.failures, r.cfg.RetryDelay)
	switch {
	case !e.Retryable:
		return r.ending(Failed, e)
	case wait > longestWait:
		return r.ending(Failed, fmt.Errorf("the server asks for a wait of %v: %w", wait.Round(time.Second), e))
	case s.failures >= retries:
		return r.ending(Failed, fmt.Errorf("gave up after %d attempts: %w", s.failures+1, e))
	}
	brief := *e
	brief.Hint = ""
	return judgement{fmt.Sprintf("%v; trying again in %v", &brief, wait.Round(time.Millisecond)), func() {
		r.deliver()
		select {
		case <-time.After(wait):
		case <-r.ctx.Done():
		}
	}}
}

// mend returns the change to the conversation that answers a refusal, if there is one that has not been tried.
func (r *run) mend(a *attempt, e *claude.Error) (judgement, bool) {
	s := r.state
	var n record.Note
	switch complaint := wire.ComplaintOf(e); {
	case complaint == wire.BoundThinking && !s.unbind && a.req.Thinking.On():
		n = record.Note{Topic: record.TopicUnbind, Text: "earlier thinking no longer matches the conversation, so the API is asked to drop it"}
	case (complaint == wire.BoundThinking || complaint == wire.BadThinking) && s.mended != record.TopicStrip:
		n = record.Note{Topic: record.TopicStrip, Text: "the API refused earlier thinking, so it is left out from here on"}
	case complaint == wire.BadImage && (s.answered || len(s.question.Attachments) == 0) && s.mended != record.TopicStripMedia:
		n = record.Note{Topic: record.TopicStripMedia, Text: "the API refused an image or document, so earlier ones are left out from here on, with earlier thinking"}
	case s.container != "" && (complaint == wire.BadContainer || e.Status == http.StatusInternalServerError && s.failures >= min(r.cfg.Retries, 2)):
		return judgement{e.Error(), func() {
			r.giveUpContainer("the hosted container is gone, with its variables and files; a fresh one takes its place")
		}}, true
	case complaint == wire.TooLong && !a.summary && r.canCompact():
		n = record.Note{Topic: record.TopicOverflow}
	case complaint == wire.TooLong && a.summary && s.round != wire.Mark{}:
		n = record.Note{
			Topic: record.TopicDropRound, Text: "the last round does not fit in the window, so it is left out",
			Say: "Your last calls were made, but they and their results were too large for the context window and have been removed. Ask for less at a time.",
		}
		if !s.answered { // that round was an earlier question's, so this question goes with it and must be put again
			n.Say = "Your reply to this has been removed to make room. Go on with the user's current request:\n\n" + s.question.Text
		}
	case a.req.Compact && (!e.Retryable || e.Code == "compaction_unavailable"):
		return r.noting(e.Error(), record.Note{Topic: record.TopicOwnSummary}), true
	default:
		return judgement{}, false
	}
	return r.noting(e.Error(), n), true
}
