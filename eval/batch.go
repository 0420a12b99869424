package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/bulk"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/transcript"
)

// ErrWaiting means that an evaluation with [Config.NoWait] has requests in a batch.
var ErrWaiting = bulk.ErrWaiting

// runInBatches does all the jobs as the items of one bulk job, so that they share its batches and its cap.
func (r *runner) runInBatches(ctx context.Context) error {
	r.announce()
	name, err := r.log.jobName()
	if err != nil {
		return err
	}
	store := r.Agent.Journal.(audit.Source) // as prepare has checked
	r.Agent.Observe = r.paying(store, r.Agent.Observe)
	var jobs []job
	var items []bulk.Item
	room := cmp.Or(r.MaxCost, defaultMaxCost) - r.log.committed()
	for _, g := range r.groups {
		defer g.close()
		for _, j := range g.jobs {
			if j.lane.agent == nil {
				if j.lane.agent, err = r.newAgent(ctx, j); err != nil {
					return fmt.Errorf("task %s: %w", j.task.ID, err)
				}
			}
			jobs, items = append(jobs, j), append(items, bulk.Item{ID: j.key, Question: j.prompt, Agent: j.lane.agent})
			earlier := r.log.costs[name+"-"+j.key] // the job counts these itself
			room += earlier.spent + earlier.held
		}
	}
	if len(jobs) == 0 {
		return r.failure
	}
	results, err := bulk.Map(ctx, items[0].Agent, bulk.Job{
		ID: name, Title: "Evaluation", Batch: true, NoWait: r.NoWait, Parallel: r.Parallel,
		MaxCost:  max(room, math.SmallestNonzeroFloat64), // zero would mean the default
		Progress: r.followBatches,
	}, items)

	stop := stopOf(err)
	r.progress.Done = r.progress.Reused
	for i, result := range results {
		if result.Status == reckon.Interrupted || result.Status == reckon.MaxCost {
			stop = cmp.Or(stop, ErrMaxCost) // with no other cause, its own cap stopped it
			continue
		}
		entries, err := store.Entries(context.WithoutCancel(ctx), result.ID, 0)
		if err == nil { // bulk has dealt with faults that affect all, so only the words of the cause matter
			err = r.finish(ctx, jobs[i], result, entries, &claude.Error{Status: http.StatusBadRequest, Message: result.Error})
		}
		stop = cmp.Or(stop, err)
	}
	return cmp.Or(ctx.Err(), r.stopped, stop, r.failure)
}

// stopOf returns what stopped a bulk job, leaving out the errors of single items.
func stopOf(err error) (stop error) {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return err
	}
	for _, err := range joined.Unwrap() {
		if errors.Is(err, bulk.ErrMaxCost) {
			return ErrMaxCost
		} else if _, ofItem := errors.AsType[*bulk.ItemError](err); !ofItem {
			stop = errors.Join(stop, err)
		}
	}
	return stop
}

func (r *runner) followBatches(p bulk.Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress.Done, r.progress.InBatches = r.progress.Reused+p.Done+p.Stopped, p.InBatches
	r.announce()
}

// paying returns an observer that logs a run's cost whenever it stops, with the
// most that its request in a batch can add. That is before the batch is submitted,
// so the cap covers it even if the next evaluation in the folder has other runs.
func (r *runner) paying(store audit.Source, next func(context.Context, string) func(reckon.Event)) func(context.Context, string) func(reckon.Event) {
	return func(ctx context.Context, run string) func(reckon.Event) {
		var observe func(reckon.Event)
		if next != nil {
			observe = next(ctx, run)
		}
		return func(e reckon.Event) {
			if observe != nil {
				observe(e)
			}
			if e.Kind != reckon.EventEnd || e.Parent != "" {
				return
			}
			entries, err := store.Entries(context.WithoutCancel(ctx), run, 0)
			if err != nil {
				return // the job meets the journal's fault too, and reports it
			}
			var t transcript.Transcript
			for i := range entries {
				t.Apply(&entries[i])
			}
			held := 0.0
			if t.Batched() != "" {
				held = t.Sent().Worst.USD
			}
			r.stop(r.pay(run, t.Spend(), held))
		}
	}
}
