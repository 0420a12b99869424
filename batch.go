package reckon

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/recovery"
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/record"
)

var errJob = errors.New("this is a job of many questions, not a conversation: run the job again")

// awaitsBatch reports whether the run is a job's row whose request is with the job's queue.
func (r *run) awaitsBatch() bool { return r.row != nil && r.transcript.Batched() != "" }

// fitToJob fits the attempt of a job's row to what the other rows have needed, and to a batch.
func (r *run) fitToJob(a *recovery.Attempt) {
	// The cap pays for each limit in advance, so a short one lets more rows run at once, and makes a crash cost less.
	if short := r.row.Budget.ShortLimit(); short > 0 && a.MayShorten() && a.Cuts() == 0 {
		a.Request.MaxTokens = min(a.Request.MaxTokens, short)
	}
	// The next round may come an hour later, and a batch often misses the cache, so by default only what all rows share is cached.
	if a.Tariff.Batch {
		a.Tariff.Cache = cmp.Or(r.cfg.Cache, claude.Cache5m)
		a.Request.Cache, a.Request.ReadOnce = a.Tariff.Cache, r.cfg.Cache == ""
	}
	r.row.Needs = a.Tariff.Least(a.Request, spend.PromptBound(a.Request, r.transcript.Size()))
}

// postpone stops a row and leaves it open, for a later pass of its job.
func (r *run) postpone() { r.cancel(ErrInterrupted) }

// batchesHoldCap reports whether the run is a row whose shared caps cannot pay for
// a reply of that length while batches are out. Most of their worst case comes back.
func (r *run) batchesHoldCap(a *recovery.Attempt, maxTokens int) bool {
	if r.row == nil || !r.row.Budget.Pledged() {
		return false
	}
	return !r.sharedCaps().Pay(a.Tariff.Worst(spend.PromptBound(a.Request, r.transcript.Size()), maxTokens))
}

// enqueue records a request, and leaves it to the job to submit.
func (r *run) enqueue(a *recovery.Attempt, l *listener) {
	if platform := r.client.Platform().Name; platform != "" {
		r.fail(&claude.Error{Message: fmt.Sprintf("%s has no Message Batches", platform), Hint: "run the job without batches"})
		return
	}
	l.batched = rand.Text()
	err := l.Leaving()
	r.caps.Pledge(l.batched, r.transcript.Sent().Worst)
	if err == nil {
		r.row.Queue.Add(r.client, l.batched, a.Request)
	}
}

// collect takes the reply to the request in flight from the queue, and reports whether it was there.
func (r *run) collect() bool {
	sent := r.transcript.Sent()
	r.caps.Pledge(sent.Batched, sent.Worst)
	result, ok := r.row.Queue.Take(r.client, sent.Batched)
	if !ok {
		return false
	}
	if result == "" { // as after a kill
		r.caps.Charge(sent.Batched, record.Spend{})
		r.log.Append(record.Entry{Reply: &record.Reply{Discarded: transcript.NotBatched}})
		return true
	}
	a := r.attempt()
	a.Request.MaxTokens, a.Request.Cache, a.ForSummary, a.Sent = sent.MaxTokens, sent.Cache, sent.Compact, r.cfg.Now()
	l := r.newListener(a)
	l.early = false
	a.Reply, a.Err = r.client.ReadResult(result, a.Request, l)
	reply, tariff := &record.Reply{}, *a.Tariff
	if sent.Model != tariff.Model.ID { // the job is run again by another agent
		model, _ := r.cfg.lookUp(sent.Model)
		tariff.Model = &model
	}
	tariff.Batch = true
	if a.Reply.Final {
		reply.Spend, reply.Shares = tariff.Of(a.Reply)
	} else if a.Reply.Started {
		reply.Spend = sent.Worst
	}
	r.caps.Charge(sent.Batched, reply.Spend)
	r.review(a, reply, l)              // with no wait before another try, which takes a batch of its own
	if len(r.transcript.Calls()) > 0 { // they may spend, so they wait until the other rows have freed the cap
		r.postpone()
	}
	return true
}
