package transcript

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// Seq returns the place of the last entry.
func (t *Transcript) Seq() int { return t.seq }

// Settings returns the first entry, or nil.
func (t *Transcript) Settings() *record.Settings { return t.settings }

// Question returns the latest question, or nil.
func (t *Transcript) Question() *record.Question { return t.question }

// Meta returns the application's settings that hold now.
func (t *Transcript) Meta() json.RawMessage { return t.meta }

// Context returns the latest context that the application gave.
func (t *Transcript) Context() string { return t.context }

// Limits returns the limits that were set for this run alone.
func (t *Transcript) Limits() record.Limits { return t.limits }

// Active reports whether the latest run has yet to end.
func (t *Transcript) Active() bool { return t.active }

// Open reports whether the latest run is active or parked.
func (t *Transcript) Open() bool { return t.active || t.ended == record.AwaitingApproval }

// Ended returns the status that the latest run ended with, or "".
func (t *Transcript) Ended() string { return t.ended }

// Outcome returns the status that the last reply calls for, or "" if the run goes on.
func (t *Transcript) Outcome() string { return t.outcome }

// OnlySubmitted reports whether the question is the last entry.
func (t *Transcript) OnlySubmitted() bool { return t.seq == t.askedAt }

// Untouched reports whether no work has been done since the run was asked or reopened.
func (t *Transcript) Untouched() bool { return t.untouched }

// Answered reports whether any reply to the latest question was kept.
func (t *Transcript) Answered() bool { return t.answered }

// InQuestion reports whether a place is in the latest question, or after it.
func (t *Transcript) InQuestion(p record.Place) bool { return t.start.Precedes(p) }

// Replies returns the number of replies in the history.
func (t *Transcript) Replies() int { return t.replies }

// InFlight reports whether a request has no reply.
func (t *Transcript) InFlight() bool { return t.request != nil }

// Sent returns the request that has no reply, or nil.
func (t *Transcript) Sent() *record.Request { return t.request }

// Batched returns the custom id of the request that has no reply, if it is for a Message Batch.
func (t *Transcript) Batched() string {
	if t.request == nil {
		return ""
	}
	return t.request.Batched
}

// GivenUp returns the models that have declined or kept failing in this run.
func (t *Transcript) GivenUp() []string { return t.givenUp }

// Fallback returns the model that has taken the run over, or "". It holds only while the run is open.
func (t *Transcript) Fallback() string {
	if !t.Open() {
		return ""
	}
	return t.fallback
}

// Steering returns the user's messages that the model has yet to get.
func (t *Transcript) Steering() []string { return t.steering }

// Corrections returns how many of the run's answers were sent back.
func (t *Transcript) Corrections() int { return t.corrections }

// Plan returns the state of the run's plan.
func (t *Transcript) Plan() Plan { return t.plan }

// OnLastRound reports whether the model has been asked to stop calling tools.
func (t *Transcript) OnLastRound() bool { return t.lastRound }

// Instructed reports whether the instruction for the plan or the last round is in the history.
func (t *Transcript) Instructed() bool { return t.instructed }

// Lifted reports whether the model must be told that the instruction for the plan or the last round no longer holds.
func (t *Transcript) Lifted() bool { return t.lifted }

// EndsOnReply reports whether the history ends with the model's turn.
func (t *Transcript) EndsOnReply() bool { return t.history.EndsOnReply() }

// RoundFailed reports whether every call of the last round failed, and nothing has been done about it.
func (t *Transcript) RoundFailed() bool { return t.failedRound }

// Told returns the latest fact with that key that the history holds, or the zero Fact.
func (t *Transcript) Told(key string) record.Fact { return t.history.Told(key) }

// AddedTools returns the definitions of the tools that were offered after the conversation began.
func (t *Transcript) AddedTools() []json.RawMessage { return t.history.AddedTools() }

// Container returns the id of the hosted container, or "".
func (t *Transcript) Container() string { return t.container }

// Unbound reports whether the API is asked to drop thinking that no longer fits.
func (t *Transcript) Unbound() bool { return t.unbind }

// StaleThinking reports whether the prefix has changed since some of the history's thinking.
func (t *Transcript) StaleThinking() bool { return t.stale }

// Allows reports whether requests may use an optional feature, because the server has not refused it.
func (t *Transcript) Allows(f record.Feature) bool { return t.history.Allows(f) }

// WebUses returns the most uses of each web tool in a request, or 0 if their definitions decide.
func (t *Transcript) WebUses() int { return t.webUses }

// Restrictions returns how often what Allows, Restrict, WebUses or Withheld returns has changed.
func (t *Transcript) Restrictions() int { return t.restrictions }

// Restrict returns m without the abilities that the server has refused.
func (t *Transcript) Restrict(m *claude.Model) *claude.Model { return t.history.Restrict(m) }

// Summary returns a summary that has come, and is not yet in the history.
func (t *Transcript) Summary() []claude.Block { return t.summary }

// CanSummarize reports whether the history is between rounds, and holds more than the last summary.
func (t *Transcript) CanSummarize() bool {
	return t.replies > 0 && len(t.serverCalls) == 0 && !t.history.EndsOnReply()
}

// CanDropRound reports whether there is a last round that could be left out.
func (t *Transcript) CanDropRound() bool { return t.lastReply != wire.Mark{} }

// ThinkingModel returns the model that thinking was last fitted to, or "".
func (t *Transcript) ThinkingModel() string { return t.model }

// DepthSet reports whether thinking is set for the latest question.
func (t *Transcript) DepthSet() bool { return t.depthSet }

// MessageEffort returns the effort that a message in the history has set, or "".
func (t *Transcript) MessageEffort() claude.Effort { return t.history.Effort() }

// Thinking returns how the model thinks now. It follows messages that set the effort if it can.
func (t *Transcript) Thinking(m *claude.Model) claude.Thinking {
	thinking := t.thinking
	if m.MessageEffort && thinking.Mode == claude.Adaptive {
		thinking.Effort = cmp.Or(t.history.Effort(), thinking.Effort)
	}
	return thinking
}

// NextRequest returns the request for the next reply, as far as the record decides it.
func (t *Transcript) NextRequest(m *claude.Model) *wire.Request {
	req := &wire.Request{
		Model: *m, Thinking: t.thinking, Prefix: t.prefix, History: &t.history,
		Container: t.container, DropBound: t.unbind && t.Allows(record.ThinkingBinding),
		Outlook: t.outlook(),
		// The server runs its tools without asking. To take them out of the list would void the whole cache and all thinking.
		ForbidCall: t.plan.Phase != PlanSettled && slices.ContainsFunc(t.prefix.Tools, wire.IsServerTool),
	}
	if t.Allows(record.UserMetadata) {
		req.User = t.question.User
	}
	if t.plan.Phase == PlanSettled && t.Allows(record.StructuredOutput) {
		req.Format = t.question.Format
	}
	return req
}

// LastMessage returns the highest id among the messages that came from an inbox.
func (t *Transcript) LastMessage() int64 { return t.lastMessage }

// Steered returns what the user has added to the latest question, as the model got it.
func (t *Transcript) Steered() []string { return t.steered }
