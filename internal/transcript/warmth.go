package transcript

import (
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// warmth follows how the conversation's cache has fared between requests.
type warmth struct {
	sendingFor claude.Cache    // the lifetime that the latest request asked for
	cachedFor  claude.Cache    // the lifetime that the last kept reply's prompt was cached for
	renewal    *record.Renewal // the renewal that has no reply yet
	renewedAt  time.Time       // when the latest renewal was sent
	renewals   int             // since the last reply that was kept
	lasting    lastingEntry
	pauses     Pauses

	cachedAll bool // the last kept reply's prompt was cached to its end
	single    bool // the last kept reply was the conversation's first, and ended its turn
}

// A lastingEntry is a beginning of the prompt that is cached for an hour, while the rest is not.
type lastingEntry struct {
	end    wire.Mark
	tokens int // 0 until a request has gone past the end with the short lifetime
	used   time.Time
}

// noteCached takes a reply that is kept, before the size does.
func (t *Transcript) noteCached(r *record.Reply) {
	if t.cachedFor == claude.Cache1h {
		t.lasting.tokens, t.lasting.used = t.size.cached, t.size.sending
	}
	if t.sendingFor == claude.Cache1h || r.Last.CacheRead < t.lasting.tokens {
		t.lasting = lastingEntry{end: t.lastReply}
	}
	t.cachedFor, t.renewals = t.sendingFor, 0
	t.cachedAll, t.single = r.Last.Input <= r.Last.Prompt()/10, t.size.known == 0 && r.StopReason == claude.StopEndTurn
}

func (t *Transcript) outlook() wire.Outlook {
	return wire.Outlook{
		User: t.question.User, First: t.size.known == 0, FollowUp: t.single && t.attempts == Attempts{}, Midrun: t.answered, Fresh: t.Uncached(),
	}
}

func (t *Transcript) applyRenewal(r *record.Renewal, now time.Time) {
	t.renewal = nil
	if r.Worst != nil {
		t.renewal, t.renewedAt = r, now
		t.renewals++
	} else if r.Spend != nil && !r.Spend.Estimated && r.Spend.Usage.CacheRead+r.Spend.Usage.CacheWrite > 0 {
		t.size.cachedAt, t.pauses.Renewed = t.renewedAt, true
	}
}

// CachedFor returns the lifetime of what [Transcript.Cached] reports.
func (t *Transcript) CachedFor() claude.Cache { return t.cachedFor }

// Readable returns how many of the cached tokens can still be read at a time, if none is renewed before.
func (t *Transcript) Readable(at time.Time) int {
	if at.Sub(t.size.cachedAt) < t.cachedFor.TTL() {
		return t.size.cached
	}
	if at.Sub(t.lasting.used) >= claude.Cache1h.TTL() || !t.history.WithinLookback(t.lasting.end) {
		return 0
	}
	return min(t.lasting.tokens, t.size.cached)
}

// Uncached returns the likely tokens of the next prompt that the conversation has not cached.
func (t *Transcript) Uncached() int { return max(t.size.known-t.size.cached, 0) + t.size.fresh/3 }

// Renewals returns how often the cache has been renewed since the last reply.
func (t *Transcript) Renewals() int { return t.renewals }

// EndsWithNextReply reports whether the model can do nothing but answer.
func (t *Transcript) EndsWithNextReply() bool {
	return len(t.prefix.Tools) == 0 && t.plan.Phase == PlanSettled
}

// Renewable reports whether the cache holds the last request, and the API can be asked to
// read it without a reply. That rules out a thinking budget and a format for the answer.
func (t *Transcript) Renewable() bool {
	return t.size.cached > 0 && t.cachedAll && t.thinking.Mode != claude.Enabled && t.question.Format == nil && t.container == "" &&
		t.answered && t.request == nil && t.renewal == nil && t.attempts == Attempts{} && !t.ServerAtWork()
}

// Renewal returns the request that renews the cache, which later entries leave alone, or nil if there is none.
func (t *Transcript) Renewal(m *claude.Model) *wire.Request {
	req := t.NextRequest(m)
	req.History = t.history.BeforeLastReply()
	if req.History == nil || !t.Renewable() {
		return nil
	}
	req.Renewal, req.Cache, req.Outlook = true, t.cachedFor, wire.Outlook{User: t.question.User, Midrun: true}
	return req
}
