package reckon

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// A request may have 32 MB and, on the smaller models, 100 images.
const (
	compactAtBytes, mostBytes   = 18 << 20, 32 << 20
	compactAtImages, mostImages = 80, 100
)

// leastCompactAt keeps a small cap from bringing summaries of short conversations.
const leastCompactAt = 140_000

const askForSummary = "This conversation is about to be replaced by your summary of it. Call no tool. Write all that you need to go on: " +
	"what the user asked for and prefers, what has been done and must not be repeated, the facts and exact figures found, " +
	"the names of files and variables, what failed, and what is left to do."

// learnWindow replaces the guess at a local server's window by what the server
// has let on, so that from now on a summary comes in time.
func (r *run) learnWindow(tokens int) {
	if tokens > 0 {
		learned := *r.model
		learned.Context, r.model = tokens, &learned
		r.Agent.model.Store(&learned)
	}
}

// canCompact reports whether a summary is possible: between whole rounds, and
// with something in the history beyond the last summary.
func (r *run) canCompact() bool {
	s := r.state
	return r.cfg.CompactAt >= 0 && s.replies > 0 && len(s.serverCalls) == 0 && !s.history.EndsOnReply()
}

func (r *run) summaryDue() bool {
	s, window := r.state, r.model.Context
	floor := s.size.floor
	return r.canCompact() && (s.overflow ||
		outgrown(s.size.estimate(), r.compactAt(), floor.tokens, window) ||
		outgrown(s.history.Size(), compactAtBytes, floor.bytes, mostBytes) ||
		outgrown(s.size.images, compactAtImages, floor.images, mostImages))
}

// compactAt returns the size in tokens above which a summary is due. A large
// window can hold more than the cap pays for, and then no request could be made
// any more, not even for a summary. So a prompt is kept to half of the cap.
func (r *run) compactAt() int {
	at := r.model.Context * 7 / 10
	if usd := price(r.model, r.missed(at), true).USD; usd > r.cfg.MaxCost/2 {
		at = max(int(float64(at)*r.cfg.MaxCost/2/usd), min(at, leastCompactAt))
	}
	return cmp.Or(r.cfg.CompactAt, at)
}

// outgrown reports whether size is past its threshold. Where the last summary
// left it near that, as a huge question does, it must also have doubled or got
// halfway to the limit, or every round would bring another summary.
func outgrown(size, threshold, floor, limit int) bool {
	return size > max(threshold, min(2*floor, (floor+limit)/2))
}

// forSummary turns req into a request for a summary: the server's where there
// is one, and otherwise, or when that has failed, the model's own.
func (r *run) forSummary(req *wire.Request) {
	s := r.state
	req.Format = nil
	if req.Compact = r.model.Compaction && r.client.Platform().Compaction && s.badSummaries == 0; !req.Compact {
		req.Aside, req.ForbidCall = askForSummary, s.badSummaries > 0
	}
}

func isSummary(req *wire.Request, reply *wire.Reply) bool {
	if req.Compact {
		return reply.StopReason == claude.StopCompaction && hasCompaction(reply.Blocks)
	}
	return reply.StopReason == claude.StopEndTurn && answerOf(reply.Blocks) != ""
}

func hasCompaction(blocks []claude.Block) bool {
	return slices.ContainsFunc(blocks, func(b claude.Block) bool { return b.Type == claude.TypeCompaction })
}

// adoptSummary restarts the history from the summary. The question and the
// plan are repeated word for word, since a summary may blur them.
func (r *run) adoptSummary() {
	s := r.state
	say := "The earlier messages have been replaced by the summary above."
	if !hasCompaction(s.summary) {
		say = "This is your own summary of the conversation so far, which it replaces:\n\n" + answerOf(s.summary)
	}
	say += "\n\nGo on with the user's current request, without repeating what is done:\n\n" + s.question.Text
	if s.plan == planNone && s.planText != "" {
		say += "\n\nThe agreed plan:\n\n" + s.planText
	}
	r.note(record.Note{
		Topic: record.TopicCompacted, Text: fmt.Sprintf("a summary has replaced %d rounds, to keep within the window", s.replies),
		Say: say, Model: r.model.ID, Thinking: new(s.inForce(r.model.MessageEffort)),
	})
}
