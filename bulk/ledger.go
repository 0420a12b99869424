package bulk

import (
	"context"
	"fmt"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/batch"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/record"
)

// A ledger is the job's own conversation. Its claim keeps a second process off
// the job, and its entries hold the batches and the total of what the rows spent.
type ledger struct {
	claim      reckon.Claim // nil without a journal
	transcript transcript.Transcript
	replay     *reckon.Replay
	queue      batch.Queue
}

func openLedger(ctx context.Context, agent *reckon.Agent, id string) (*ledger, error) {
	l := &ledger{replay: reckon.NewReplay(id, agent.Redactor())}
	l.queue.Record = func(b *record.Batch) error { return l.append(ctx, record.Entry{Batch: b}) }
	if agent.Journal() == nil {
		return l, nil
	}
	claim, entries, err := agent.Journal().Claim(ctx, id, 0)
	if err != nil {
		return nil, fmt.Errorf("job %s: %w", id, err)
	}
	l.claim = claim
	for i := range entries {
		if err = l.transcript.Follows(&entries[i]); err == nil && i == 0 && !entries[0].Settings.Job {
			err = fmt.Errorf("%s is the id of a conversation", id)
		}
		if err != nil {
			l.close()
			return nil, fmt.Errorf("job %s: %w", id, err)
		}
		l.apply(&entries[i])
	}
	return l, nil
}

func (l *ledger) apply(e *record.Entry) (ended *reckon.Result) {
	l.transcript.Apply(e)
	l.queue.Apply(e)
	event, _ := l.replay.Add(*e)
	return event.Result
}

// append stores entries, also after ctx has ended.
func (l *ledger) append(ctx context.Context, entries ...record.Entry) error {
	var ended *reckon.Result
	for i := range entries {
		entries[i].Seq, entries[i].Time = l.transcript.Seq()+1, time.Now()
		ended = l.apply(&entries[i])
	}
	if l.claim == nil {
		return nil
	}
	if err := l.claim.Append(context.WithoutCancel(ctx), entries, ended); err != nil {
		return fmt.Errorf("the job has stopped, because its journal cannot be written: %w", err)
	}
	return nil
}

// begin records that the job starts, or goes on after it had ended.
func (l *ledger) begin(ctx context.Context, title, model string) error {
	switch t := &l.transcript; {
	case t.Question() == nil:
		return l.append(ctx, record.Entry{Settings: &record.Settings{Job: true}}, record.Entry{Question: &record.Question{Text: title, Model: model}})
	case !t.Active():
		return l.append(ctx, record.Entry{Resume: &record.Resume{}})
	}
	return nil
}

func (l *ledger) close() {
	if l.claim != nil {
		l.claim.Release()
	}
}
