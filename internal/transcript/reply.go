package transcript

import (
	"cmp"
	"slices"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// NotBatched is why a request that no batch ran has no reply. That is no fault of its row's, so it counts as no attempt.
const NotBatched = "the request did not get into a batch"

func (t *Transcript) applyReply(r *record.Reply) {
	compact := t.request.Compact
	t.request = nil
	t.attempts.Malformed = wire.IsMalformed(r.Discarded)
	switch {
	case r.Discarded == "":
		t.attempts = Attempts{BadSummaries: t.attempts.BadSummaries}
		if compact {
			t.summary, t.size.summary = r.Blocks, r.Last.Output
		} else {
			t.keep(r)
		}
	case r.Discarded == NotBatched:
	case r.Waited > 0:
		t.attempts.Waits++
		t.attempts.Waited += r.Waited
	case r.StopReason == "":
		t.attempts.Errors++
	case compact:
		t.attempts.BadSummaries++
	default:
		t.attempts.BadReplies++
		if r.StopReason == claude.StopMaxTokens {
			t.cuts++
		}
	}
}

// keep adds a reply to the history, and opens its calls.
func (t *Transcript) keep(r *record.Reply) {
	t.container, t.answered, t.stop = cmp.Or(r.Container, t.container), true, r.StopReason
	before, blocks := t.history.Mark(), wire.Replayable(r.Blocks)
	if len(blocks) > 0 && !t.history.EndsOnReply() {
		t.lastReply = before
		t.replies++
	}
	t.history.Assistant(blocks)
	t.noteCached(r)
	t.size.report(r, &t.settings.Prefix)
	for _, b := range blocks {
		switch {
		case b.Type == claude.TypeToolUse:
			t.calls = append(t.calls, &Call{Block: b, Malformed: slices.Contains(r.Malformed, b.ID)})
		case b.IsServerCall():
			if len(t.serverCalls) == 0 {
				t.beforeServer, t.sinceServer, t.hostedCalls = before, nil, 0
			}
			t.serverCalls = append(t.serverCalls, b.ID)
		case b.IsServerResult():
			t.serverCalls = slices.DeleteFunc(t.serverCalls, func(id string) bool { return id == b.ID })
		}
	}
	words := wire.Words(blocks)
	t.words = cmp.Or(words, t.words)
	if t.plan.Phase == PlanWanted && words != "" {
		if t.plan.Text != "" {
			t.plan.Text += "\n\n"
		}
		t.plan.Text += words
	}
	t.silent = len(t.calls) == 0 && !t.paused() && words == ""
	if len(t.calls) == 0 {
		t.afterWords()
	}
}

// afterWords decides what follows a reply that calls nothing of ours.
func (t *Transcript) afterWords() {
	switch {
	case t.paused():
	case t.CutOff():
		t.outcome = record.Truncated
	case t.lastRound:
		t.outcome = record.MaxRounds
	case t.silent && !t.askedAgain: // a rule asks again
	case t.plan.Phase == PlanWanted:
		t.plan.Phase, t.silent = PlanWritten, false
	default:
		t.outcome = record.Done
	}
}

// paused reports whether the server is to go on with its own turn.
func (t *Transcript) paused() bool {
	return t.stop == claude.StopPause || t.stop == claude.StopCompaction || t.stop == claude.StopToolUse && len(t.serverCalls) > 0
}

// ServerAtWork reports whether the server is in the middle of its turn. The API then takes nothing but results.
func (t *Transcript) ServerAtWork() bool { return len(t.serverCalls) > 0 || t.paused() }

// ServerCalls returns the ids of the calls that await the server's result.
func (t *Transcript) ServerCalls() []string { return t.serverCalls }

// StopReason returns why the last kept reply stopped.
func (t *Transcript) StopReason() string { return t.stop }

// CutOff reports whether the last kept reply ran out of room.
func (t *Transcript) CutOff() bool {
	return t.stop == claude.StopMaxTokens || t.stop == claude.StopContext
}

// Silent reports whether the last kept reply had neither words nor calls.
func (t *Transcript) Silent() bool { return t.silent }

// Answer returns the model's latest words in this run.
func (t *Transcript) Answer() string { return t.words }

// HasWork reports whether the run has any words or results to show.
func (t *Transcript) HasWork() bool { return t.words != "" || t.hasResults }

// Attempts returns what has gone wrong since the last kept reply.
func (t *Transcript) Attempts() Attempts { return t.attempts }

// Cuts returns how many of the run's replies were lost to max_tokens.
func (t *Transcript) Cuts() int { return t.cuts }

// Unpaid returns the entries that charge for requests that were in flight at a
// crash, the run's own or its subagents'. Each is charged at its worst case.
func (t *Transcript) Unpaid() (entries []record.Entry) {
	if t.request != nil {
		entries = append(entries, record.Entry{Reply: &record.Reply{Discarded: "the run was interrupted during this reply", Spend: t.request.Worst}})
	}
	if r := t.renewal; r != nil {
		entries = append(entries, record.Entry{Renewal: &record.Renewal{Model: r.Model, Spend: r.Worst}})
	}
	for _, s := range t.owed {
		entries = append(entries, record.Entry{Subagent: &record.Subagent{ID: s.ID, Model: s.Model, Spend: s.Worst}})
	}
	return entries
}
