package reckon

import (
	"fmt"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// answerRoom is what a reply gets, at first, beyond its thinking.
const answerRoom = 16_000

// An attempt is one request and what came of it.
type attempt struct {
	req     *wire.Request
	summary bool // it asks for one
	lowered bool // a cap has lowered its max_tokens
	reply   *wire.Reply
	err     error
}

// nextRequest returns the request that the record calls for, before any cap.
func (r *run) nextRequest() attempt {
	s := r.state
	req := &wire.Request{
		Model: *r.model, Thinking: s.thinking, Cache: r.cfg.Cache,
		Prefix: &s.settings.Prefix, History: &s.history, Container: s.container, DropBound: s.unbind,
	}
	if req.MaxTokens = r.cfg.MaxTokens; req.MaxTokens == 0 {
		req.MaxTokens = min((s.inForce(r.model.MessageEffort).Allowance()+answerRoom)<<min(2*s.cuts, 8), r.model.MaxOutput)
	}
	if s.plan == planNone {
		req.Format = s.question.Format
	}
	a := attempt{req: req, summary: r.summaryDue()}
	if a.summary {
		r.forSummary(req)
	}
	return a
}

// request makes one attempt at the next reply, and records what came of it.
func (r *run) request() {
	s, a := r.state, r.nextRequest()
	wanted := a.req.MaxTokens
	hold, err := r.reserve(a.req)
	if err != nil {
		if r.ctx.Err() == nil {
			r.end(MaxCost, err)
		}
		return
	}
	defer hold.settle(record.Spend{}) // if it is not reached below
	a.lowered = a.req.MaxTokens < wanted

	thinking := s.inForce(r.model.MessageEffort)
	thinking.Budget = a.req.Thinking.Budget
	worst := r.worst(hold.prompt, a.req.MaxTokens)
	r.append(record.Entry{Request: &record.Request{Model: r.model.ID, Thinking: thinking, MaxTokens: a.req.MaxTokens, Compact: a.summary, Worst: worst}})
	r.deliver()
	r.conv.caller.account(record.Note{Subagent: r.conv.id, Worst: &worst})
	entry, l := &record.Reply{}, r.newListener(a.summary)
	if a.reply, a.err = new(wire.Reply), r.ctx.Err(); a.err == nil {
		a.reply, a.err = r.client.Send(r.ctx, a.req, l)
		entry.Spend = r.spend(a.req, a.reply, hold)
	}
	hold.settle(entry.Spend)
	r.conv.caller.account(record.Note{Subagent: r.conv.id, Spend: new(entry.Spend)})

	reply := a.reply
	entry.ID, entry.StopReason, entry.Last = reply.ID, reply.StopReason, reply.Last()
	entry.Blocks, entry.Malformed, entry.Container = reply.Blocks, reply.Malformed, reply.Container
	if reply.Summed() {
		entry.First = reply.First
	}
	miss := r.cacheMiss(&a)
	j := r.judge(&a)
	if j.discard != "" {
		entry.Discarded = r.credentials.String(j.discard)
		if a.err != nil {
			entry.StopReason, entry.Blocks = "", nil
		}
		r.dropEarlyCalls()
	} else {
		l.flush(claude.TypeText) // which a limit may have cut off
	}
	r.append(record.Entry{Reply: entry})
	r.alert()
	if miss != nil {
		r.note(*miss)
	}
	if j.discard == "" {
		r.fetchFiles(reply.Blocks)
	}
	if j.then != nil {
		j.then()
	}
}

// cacheMiss returns a note if the reply read less from the cache than the last one left there.
func (r *run) cacheMiss(a *attempt) *record.Note {
	s, size := r.state, &r.state.size
	if a.err != nil || len(a.reply.Passes) == 0 {
		return nil
	}
	if a.reply.Dropped != "" && !s.unbind {
		return &record.Note{Topic: record.TopicDropped, Text: "the API dropped earlier thinking (" + a.reply.Dropped + ")"}
	}
	u := a.reply.Passes[0].Usage
	if a.summary || u.Prompt() == 0 || u.CacheRead >= size.cached-size.cached/20 || r.cfg.Cache == claude.CacheOff {
		return nil
	}
	var cause string
	switch idle := size.sending.Sub(size.cachedAt); {
	case idle >= r.cfg.Cache.TTL():
		cause = fmt.Sprintf("the cache expired in the %v since the last request", idle.Round(time.Second))
	case a.req.Thinking != s.thinking:
		cause = "the cap lowered the thinking budget"
	case a.req.Format != nil && s.question.Plan && s.rounds() == s.plannedAt:
		cause = "the format of the answer applies only after the plan"
	case size.images > 0 && size.fresh >= imageTokens*size.images:
		cause = "the conversation's first image was added"
	case !r.model.Supports(claude.Adaptive) && !s.answered:
		cause = r.model.ID + " drops its earlier thinking at a new question"
	default:
		cause = "the prefix is unchanged, so the server has evicted it"
	}
	return &record.Note{Topic: record.TopicCacheMiss, Text: fmt.Sprintf("%d of %d cached tokens were read: %s", u.CacheRead, size.cached, cause)}
}
