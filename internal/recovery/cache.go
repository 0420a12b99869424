package recovery

import (
	"fmt"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/rules"
	"github.com/reckon/reckon/record"
)

// CacheMiss returns a note if the reply read less from the cache than the last one left there, with the likely cause.
func (a *Attempt) CacheMiss() *record.Note {
	if a.Err != nil || len(a.Reply.Passes) == 0 {
		return nil
	}
	if a.Reply.Dropped != "" && !a.Unbound() {
		return rules.Note(record.TopicDropped, "the API dropped earlier thinking (%s)", a.Reply.Dropped)
	}
	u, m, life := a.Reply.Passes[0].Usage, a.Model(), a.CachedFor()
	cached, at := a.Cached()
	if a.ForSummary || u.Prompt() == 0 || u.CacheRead >= cached-cached/20 || a.Request.Cache == claude.CacheOff {
		return nil
	}
	var cause string
	afterPlan := a.Question().Plan && a.Rounds() == a.Plan().AgreedAt
	switch idle := a.Sent.Sub(at); {
	case idle >= life.TTL():
		cause = fmt.Sprintf("the cache expired in the %v since the last request", idle.Round(time.Second))
	case a.Request.Thinking.Budget != a.Thinking(m).Budget:
		cause = "the cap lowered the thinking budget"
	case a.Request.ForbidCall, afterPlan && len(a.Tariff.ServerUses) > 0:
		cause = "the API's own tools are held back until the plan is accepted"
	case afterPlan && a.Request.Format != nil:
		cause = "the format of the answer applies only after the plan"
	case a.HasFirstImage():
		cause = "the conversation's first image was added"
	case !m.Supports(claude.Adaptive) && !a.Answered():
		cause = m.ID + " drops its earlier thinking at a new question"
	default:
		cause = "the prefix is unchanged, so the server has evicted it"
	}
	return rules.Note(record.TopicCacheMiss, "%d of %d cached tokens were read: %s", u.CacheRead, cached, cause)
}
