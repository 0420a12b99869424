package rules

import (
	"slices"

	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/record"
)

// boundServerTools ends a run whose server tools go on and on, and stops those
// that a resume has forbidden. No words can be added while they work.
func boundServerTools(r *Run) []record.Entry {
	switch {
	case !r.ServerAtWork():
		return nil
	case r.StuckUrgently():
		return r.warnOrStop()
	case r.Rounds() > r.MaxRounds+1, r.HostedCalls() > 2*r.MaxCodeCalls:
		return end(record.MaxRounds, "the limit of rounds was reached while a tool of the server was still at work")
	}
	return withholdServerTools(r)
}

// withholdServerTools takes the server's tools that the run may not use out of
// its requests, and puts them back for a later run. That loses the cache, but
// the server runs them without asking, so no call of one could be refused.
func withholdServerTools(r *Run) []record.Entry {
	withheld := r.Tools.Withheld(&r.Settings().Prefix, r.allowed())
	if slices.Equal(withheld, r.Withheld()) {
		return nil
	}
	entries := r.Unbind("the tools have changed")
	if len(withheld) > 0 && (r.Container() != "" || len(r.ServerCalls()) > 0) { // which may need one of them
		entries = append(entries, GiveUpContainer(r.Transcript))
	}
	return append(entries, record.Entry{Repair: &record.Repair{Kind: record.TopicWithheld, Tools: withheld}})
}

// ampleReply is the tokens of a reply that the cap must pay for before it pays for more than one use of a web tool.
const ampleReply = 16_000

// fitWebUses has the cap cost a request its searches before it costs the reply
// its room. A change loses the cache, so the number rises only as a run begins.
func fitWebUses(r *Run) []record.Entry {
	uses := r.Tools.ServerUses(r.Withheld())
	most := spend.MostWebUses(uses)
	if most < 2 {
		return nil
	}
	req, _ := r.Request()
	now, limit := spend.MostWebUses(r.Tariff.ServerUses), most
	if !r.Untouched() {
		limit = now
	}
	tariff, prompt := *r.Tariff, spend.PromptBound(req, r.Size())
	for ; limit > 1; limit-- {
		tariff.ServerUses = spend.LimitWebUses(uses, limit)
		if r.Caps.Pay(tariff.Worst(prompt, min(req.MaxTokens, ampleReply))) {
			break
		}
	}
	if limit == now {
		return nil
	}
	return append(r.Unbind("the tools have changed"), record.Entry{
		Repair: &record.Repair{Kind: record.TopicWebUses, Uses: limit},
		Note:   Note(record.TopicWebUses, "the cap pays for %d of %d uses of each web tool in a reply", limit, most),
	})
}
