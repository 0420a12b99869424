package reckon

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/deltas"
	"github.com/reckon/reckon/internal/outdir"
	"github.com/reckon/reckon/internal/recovery"
	"github.com/reckon/reckon/internal/rules"
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/internal/warm"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// attempt returns the next request, as the record and the config decide it.
func (r *run) attempt() *recovery.Attempt {
	a := &recovery.Attempt{Run: &r.rules, Retries: r.cfg.Retries, RetryDelay: r.cfg.RetryDelay, Patience: r.cfg.Patience}
	for i, to := range r.targets {
		switch id := to.guess.ID; {
		case slices.Contains(r.transcript.GivenUp(), id):
		case i < r.target:
			a.Earlier = cmp.Or(a.Earlier, id)
		case i > r.target:
			a.Next = cmp.Or(a.Next, id)
		}
	}
	a.Tariff.Cache = cmp.Or(r.cfg.Cache, warm.Lifetime(r.transcript, a.Tariff, r.rules.MaxCost, r.cfg.Now()))
	a.Request, a.ForSummary = r.rules.Request()
	look := &a.Request.Outlook
	look.Patience, look.Thread = a.PatienceInLine(), &r.conv.thread
	look.Last = (r.conv.unseen || r.row != nil) && r.transcript.EndsWithNextReply()
	if r.row != nil {
		r.fitToJob(a)
	}
	return a
}

// request makes one attempt at the next reply, and records what came of it.
func (r *run) request() {
	if r.row != nil && !r.row.MayRequest {
		r.postpone()
		return
	}
	a := r.attempt()
	l := r.newListener(a)
	defer l.stopWaiting()
	wanted := a.Request.MaxTokens
	hold, err := r.reserve(a, l)
	if err == nil {
		defer hold.Settle(record.Spend{}) // unless send has settled it
		l.hold, a.Lowered = hold, hold.Lowered
	}
	switch {
	case r.ctx.Err() != nil:
	case (err != nil || a.Lowered) && r.batchesHoldCap(a, wanted):
		r.postpone()
	case err != nil:
		r.end(MaxCost, err)
	case a.Tariff.Batch:
		r.enqueue(a, l)
	default:
		if reply := r.send(a, l); reply != nil {
			r.backOff(r.review(a, reply, l), l)
		}
	}
}

// reserve sets aside the worst case of an attempt.
func (r *run) reserve(a *recovery.Attempt, l *listener) (*spend.Hold, error) {
	demand := spend.Demand{
		Tariff: a.Tariff, Request: a.Request, Size: r.transcript.Size(), Count: r.client.CountTokens,
		MayShorten: a.MayShorten() && !a.Tariff.Batch, Waiting: l.Waiting,
	}
	hold, err := r.caps.Reserve(r.ctx, demand)
	if err != nil && a.Tariff.Cache != r.cfg.Cache { // a lifetime that reckon chose must not end the run
		a.Tariff.Cache, a.Request.Cache = r.cfg.Cache, r.cfg.Cache
		return r.caps.Reserve(r.ctx, demand)
	}
	return hold, err
}

// backOff waits for as long as a verdict asks.
func (r *run) backOff(verdict recovery.Verdict, l *listener) {
	if verdict.Wait <= 0 {
		return
	}
	r.deliver()
	l.Waiting(verdict.Why, verdict.Wait)
	select {
	case <-time.After(verdict.Wait):
	case <-r.ctx.Done():
	}
}

// send sends the request and pays for it. It returns the entry of the reply with
// its spend, or nil if the run was stopped while the request waited in line.
func (r *run) send(a *recovery.Attempt, l *listener) *record.Reply {
	a.Reply, a.Err = r.targets[r.target].send.Send(r.ctx, a.Request, l)
	if !l.recorded {
		if r.ctx.Err() != nil {
			return nil
		}
		_ = l.Leaving() // a sender has answered or failed by itself
	}
	entry := &record.Reply{}
	if a.Reply.Final {
		entry.Spend, entry.Shares = a.Tariff.Of(a.Reply)
	} else if a.Reply.Started || l.left && r.ctx.Err() != nil {
		entry.Spend = a.Tariff.OfBroken(a.Request, a.Reply, l.hold.Prompt, r.cfg.Now().Sub(a.Sent))
	}
	l.hold.Settle(entry.Spend)
	r.conv.caller.call.Account(record.Subagent{ID: r.conv.id, Model: a.Model().ID, Spend: new(entry.Spend)})
	return entry
}

// review completes the entry of a reply, and appends it with all that the verdict on it calls for.
func (r *run) review(a *recovery.Attempt, entry *record.Reply, l *listener) recovery.Verdict {
	to, reply := r.targets[r.target], a.Reply
	entry.ID, entry.Last, entry.Malformed, entry.Container = reply.ID, reply.Last(), reply.Malformed, reply.Container
	if reply.Summed() {
		entry.First = reply.First
	}
	switch refusal, _ := errors.AsType[*claude.Error](a.Err); {
	case a.Err == nil:
		entry.StopReason, entry.Blocks = reply.StopReason, reply.Blocks
		to.learnWindow(reply.Window)
	case refusal != nil:
		to.learnWindow(refusal.Window)
	case !a.ForSummary: // the words so far are all that is left of a reply that the user stopped
		entry.Blocks = slices.DeleteFunc(reply.Blocks, func(b claude.Block) bool { return b.Type != claude.TypeText })
	}
	r.aim()

	miss, verdict := a.CacheMiss(), a.Review()
	entry.Discarded, entry.Waited = verdict.Discard, verdict.Waited
	if verdict.Discard != "" {
		r.calls.DropEarly()
	} else {
		l.Flush(claude.Block{Type: claude.TypeText}) // which a limit may have cut off
	}
	r.log.Append(record.Entry{Reply: entry})
	if miss != nil && !a.Tariff.Batch {
		r.log.Append(record.Entry{Note: miss})
	}
	r.log.Append(verdict.Then...)
	if verdict.Discard == "" {
		r.fetchFiles(entry.Blocks)
	} else if verdict.Cause != nil {
		r.end(Status(verdict.Status), verdict.Cause)
	}
	return verdict
}

// fetchFiles saves the files that hosted code made. A failure is noted, and the run goes on.
func (r *run) fetchFiles(blocks []claude.Block) {
	if r.cfg.OutDir == nil {
		return
	}
	for _, b := range blocks {
		for _, id := range b.FileIDs() {
			r.deliver() // the reply is paid for, so store it first
			var path string
			err := r.client.Download(r.ctx, id, func(name string, content io.Reader) (err error) {
				path, err = outdir.Save(r.cfg.OutDir(r.conv.id), cmp.Or(name, id), content)
				return err
			})
			note := &record.Note{Topic: record.TopicFiles, Text: "hosted code made " + path, Files: []string{path}}
			if err != nil {
				note = rules.Note(record.TopicFiles, "file %s of hosted code was not saved: %v", id, err)
			}
			r.log.Append(record.Entry{Note: note})
		}
	}
}

// A listener follows one attempt. It records the request as it leaves, shows the reply's deltas, and starts its read-only calls.
type listener struct {
	deltas.Writer
	run   *run
	round int
	early bool // the reply's next call may start before the reply has ended

	attempt  *recovery.Attempt
	hold     *spend.Hold
	batched  string // the request's custom id, in a batch
	recorded bool   // the request is in the record
	left     bool   // the request was let go, so it may be billed
	resume   func() // restarts the clock of the call whose subagent is waiting
}

func (r *run) newListener(a *recovery.Attempt) *listener {
	l := &listener{run: r, round: r.transcript.Rounds() + 1, attempt: a}
	if !a.ForSummary { // which is nobody's answer
		l.Writer, l.early = deltas.NewWriter(r.credentials, r.shown, r.cfg.StreamInput, l.show), true
	}
	return l
}

func (l *listener) Waiting(why string, d time.Duration) {
	if l.resume == nil {
		l.resume = l.run.conv.caller.Pause()
	}
	l.run.emit(Event{Kind: EventWait, Time: l.run.cfg.Now(), Round: l.round, Text: l.run.Redact(why), Wait: d})
}

func (l *listener) stopWaiting() {
	if l.resume != nil {
		l.resume()
		l.resume = nil
	}
}

// Leaving records the request, once however often it is sent.
func (l *listener) Leaving() error {
	r, a := l.run, l.attempt
	l.stopWaiting()
	if !l.recorded {
		model := a.Model()
		thinking, worst := r.transcript.Thinking(model), a.Tariff.Worst(l.hold.Prompt, a.Request.MaxTokens)
		thinking.Budget, a.Sent, l.recorded = a.Request.Thinking.Budget, r.cfg.Now(), true
		r.log.Append(record.Entry{Time: a.Sent, Request: &record.Request{
			Model: model.ID, Thinking: thinking, MaxTokens: a.Request.MaxTokens, Compact: a.ForSummary, Worst: worst, Cache: a.Request.Cache, Batched: l.batched,
		}})
		r.deliver()
		r.conv.caller.call.Account(record.Subagent{ID: r.conv.id, Model: model.ID, Worst: &worst})
	}
	err := r.ctx.Err()
	l.left = err == nil
	return err
}

func (*listener) Began(*wire.Reply) {}

func (l *listener) Closed(b claude.Block) {
	l.Flush(b)
	if b.Type == claude.TypeToolUse && l.early {
		l.early = l.run.calls.StartEarly(b)
	}
}

func (l *listener) show(d deltas.Delta) {
	e := Event{Kind: EventText, Round: l.round, Text: d.Text}
	switch d.Type {
	case claude.TypeThinking:
		e.Kind = EventThinking
	case claude.TypeToolUse:
		e.Kind, e.Call = EventInput, &Call{ID: d.ID, Tool: d.Tool}
	}
	l.run.emit(e)
}
