package rules

import (
	"cmp"

	"github.com/reckon/reckon/internal/wire"
)

// answerRoom is what a reply gets, at first, beyond its thinking.
const answerRoom = 16_000

const askForSummary = "This conversation is about to be replaced by your summary of it. Call no tool. Write all that you need to go on: " +
	"what the user asked for and prefers, what has been done and must not be repeated, the facts and exact figures found, " +
	"the names of files and variables, what failed, and what is left to do."

// Request returns the request that the record calls for, before any cap, and whether it asks for a summary.
func (r *Run) Request() (req *wire.Request, summary bool) {
	m := r.Model()
	req = r.NextRequest(m)
	req.Cache = r.Tariff.Cache
	req.MaxTokens = min(cmp.Or(r.MaxTokens, (r.Thinking(m).Allowance()+answerRoom)<<min(2*r.Cuts(), 8)), m.MaxOutput)
	if !r.summaryDue() {
		return req, false
	}
	// The server writes the summary where it can. Elsewhere, or once that has failed, the model does.
	failed := r.Attempts().BadSummaries > 0
	req.Format, req.Compact = nil, m.Compaction && r.Platform.Compaction && !failed
	req.ForbidCall = !req.Compact && (req.ForbidCall || failed) // the server runs no tool for its summary
	if !req.Compact {
		req.Aside = askForSummary
	}
	return req, true
}
