package rules

import (
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/record"
)

// ampleReply is the tokens of a reply that the cap must pay for before it pays for more than one use of a web tool.
const ampleReply = 16_000

// fitWebUses has the cap cost a request its searches before it costs the reply
// its room. A change loses the cache, so the number rises only as a run begins.
func fitWebUses(r *Run) []record.Entry {
	most := spend.MostWebUses(r.Tools.ServerUses())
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
		tariff.ServerUses = spend.LimitWebUses(r.Tools.ServerUses(), limit)
		if r.Caps.Pay(tariff.Worst(prompt, min(req.MaxTokens, ampleReply))) {
			break
		}
	}
	if limit == now {
		return nil
	}
	entries := []record.Entry{{
		Repair: &record.Repair{Kind: record.TopicWebUses, Uses: limit},
		Note:   Note(record.TopicWebUses, "the cap pays for %d of %d uses of each web tool in a reply", limit, most),
	}}
	if r.Replies() > 0 {
		entries = append(entries, r.Unbind("the tools have changed")...)
	}
	return entries
}
