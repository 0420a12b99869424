// Package batch carries the requests of a job's rows through Message Batches.
//
// A row is a conversation that the one loop drives, with a [Row] in its context.
// It records its request, adds it to the job's [Queue] and stops, as at a
// shutdown. Once the batch has ended, a resume takes the reply from the queue.
// So nothing has to run in between.
package batch

import (
	"context"

	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/record"
)

// A Row joins one conversation to its job. Only one goroutine uses it at a time.
type Row struct {
	Conversation, Job string
	Budget            *spend.Budget // the job's cap
	Queue             *Queue
	Batched           bool // new requests go to the queue
	MayRequest        bool // if not, the row stops before its next request

	// These are as the row's record last stood.
	Spend    record.Spend // which includes requests that a crash has lost
	Waiting  string       // the custom id of the request that is with the queue, if any
	HasCalls bool         // its last reply has calls without results

	// Needs is what a cap must have left for the row's latest request to be sent at all.
	Needs record.Spend
}

type rowKey struct{}

// Context returns a context in which the row's conversation is driven as a row.
func (r *Row) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, rowKey{}, r)
}

// RowOf returns the row of a conversation, or nil. A row's subagents share its context, but are no rows.
func RowOf(ctx context.Context, conversation string) *Row {
	if r, ok := ctx.Value(rowKey{}).(*Row); ok && r.Conversation == conversation {
		return r
	}
	return nil
}

// Observe brings the row up to date with its record.
func (r *Row) Observe(t *transcript.Transcript) {
	r.Spend, r.Waiting, r.HasCalls = t.Spend(), t.Batched(), len(t.Calls()) > 0
	for _, e := range t.Unpaid() {
		if e.Reply != nil && r.Waiting != "" { // that request is not lost, but in a batch
			continue
		}
		var tally transcript.Tally
		tally.Add(&e)
		r.Spend = r.Spend.Add(tally.Spend())
	}
}
