package reckon

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/recovery"
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/record"
)

var errJob = errors.New("this is a job of many questions, not a conversation: run the job again")

// awaitsBatch reports whether the run is a job's row whose request is with the job's queue.
func (r *run) awaitsBatch() bool { return r.row != nil && r.transcript.Batched() != "" }

// fitToJob fits the attempt of a job's row to what the other rows have needed, and to a batch.
func (r *run) fitToJob(a *recovery.Attempt) {
	if room := r.row.Queue.Room(); room > 0 && a.MaxTokens == 0 && a.Cuts() == 0 && !a.ForSummary && a.Request.Thinking.Mode != claude.Enabled {
		a.Request.MaxTokens = min(a.Request.MaxTokens, room)
	}
	// The next round may come an hour later, and a batch often misses the cache, so by default only what all rows share is cached.
	if a.Tariff.Batch {
		a.Tariff.Cache = cmp.Or(r.cfg.Cache, claude.Cache5m)
		a.Request.Cache, a.Request.ReadOnce = a.Tariff.Cache, r.cfg.Cache == ""
	}
}

// deferred stops a row whose request the shared caps cannot pay in full while
// batches are out, and reports whether it did. Most of their worst case comes back.
// It also tells the job if its cap is what falls short.
func (r *run) deferred(a *recovery.Attempt, maxTokens int) bool {
	if r.row == nil {
		return false
	}
	prompt := spend.PromptBound(a.Request, r.transcript.Size())
	if r.row.Capped = !(spend.Caps{r.row.Budget}).Afford(a.Tariff, a.Request, prompt); !r.row.Budget.Pledged() {
		return false
	}
	worst := a.Tariff.Worst(prompt, maxTokens)
	if r.row.Deferred = !r.sharedCaps().Pay(worst); r.row.Deferred {
		r.cancel(ErrInterrupted)
	}
	return r.row.Deferred
}

// enqueue records a request, and leaves it to the job to submit.
func (r *run) enqueue(a *recovery.Attempt, l *listener) {
	if platform := r.client.Platform().Name; platform != "" {
		r.fail(&claude.Error{Message: fmt.Sprintf("%s has no Message Batches", platform), Hint: "run the job without batches"})
		return
	}
	l.batched = rand.Text()
	err := l.Leaving()
	if r.caps.Pledge(l.batched, r.transcript.Sent().Worst); err == nil {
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
	a := r.attempt()
	a.Request.MaxTokens, a.Request.Cache, a.ForSummary, a.Sent = sent.MaxTokens, sent.Cache, sent.Compact, r.cfg.Now()
	l := r.newListener(a)
	a.Reply, a.Err = r.client.ReadResult(result, a.Request, l)
	reply, tariff := &record.Reply{}, *a.Tariff
	if sent.Model != tariff.Model.ID { // the job is run again by another agent
		model, _ := r.cfg.lookUp(sent.Model)
		tariff.Model = &model
	}
	if tariff.Batch = true; a.Reply.Final {
		reply.Spend, reply.Shares = tariff.Of(a.Reply)
	} else if a.Reply.Started {
		reply.Spend = sent.Worst
	}
	r.caps.Charge(sent.Batched, reply.Spend)
	r.review(a, reply, l) // with no wait before another try, which takes a batch of its own
	return true
}
