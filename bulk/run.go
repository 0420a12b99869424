package bulk

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// An asker begins the run of a row.
type asker func(*reckon.Conversation, context.Context, string, ...reckon.Attachment) iter.Seq2[reckon.Event, error]

// A runner drives the rows of a job in passes. All but drive is on one goroutine.
type runner struct {
	Job
	agent  *reckon.Agent
	ask    asker
	model  string
	ledger *ledger
	budget *spend.Budget
	rows   []row

	progress Progress
	spend    record.Spend // of all the rows
	booked   record.Spend // the part of it that the ledger has
	shown    int          // rows that Each has had
	finished []bool       // of each row; unlike row.open, it is not written while the row runs
	stop     error        // why no further row is begun
}

func run(ctx context.Context, agent *reckon.Agent, job Job, items []Item, ask asker) ([]*reckon.Result, error) {
	model, err := job.complete(agent, items)
	if err != nil {
		return nil, err
	}
	r := &runner{Job: job, agent: agent, ask: ask, model: model.Model, budget: spend.NewBudget(job.MaxCost)}
	if r.ledger, err = openLedger(ctx, agent, job.ID); err != nil {
		return nil, err
	}
	defer r.ledger.close()
	if err := r.load(ctx, items); err != nil {
		return nil, err
	}
	return r.conclude(ctx, r.work(ctx))
}

// complete checks a job, fills in its defaults, and returns the estimate for a question of no length.
func (job *Job) complete(agent *reckon.Agent, items []Item) (*reckon.Estimate, error) {
	base, err := agent.Estimate("?")
	switch {
	case err != nil:
		return nil, err
	case len(items) > MaxItems:
		return nil, fmt.Errorf("a job has at most %d items, not %d", MaxItems, len(items))
	case !(job.MaxCost >= 0) || job.Parallel < 0:
		return nil, errors.New("MaxCost and Parallel must be zero or more")
	case job.MaxCost > 0 && base.Price == nil:
		return nil, fmt.Errorf("a dollar cap cannot hold, because the price of %s is unknown: give its price in the table of models", base.Model)
	case job.NoWait && (agent.Journal() == nil || job.ID == ""):
		return nil, errors.New("a job that does not wait for its batches needs a journal and an id, to find them again")
	}
	job.ID = cmp.Or(job.ID, "job-"+strings.ToLower(rand.Text()[:12]))
	job.MaxCost, job.Parallel = cmp.Or(job.MaxCost, reckon.DefaultMaxCost), cmp.Or(job.Parallel, 64)
	return base, nil
}

// load reads the rows, decides which are to be run, and records that the job goes on.
func (r *runner) load(ctx context.Context, items []Item) (err error) {
	own := &r.ledger.transcript
	if r.rows, err = loadRows(ctx, r.agent, &r.Job, items, own.Question() != nil); err != nil {
		return err
	}
	if r.Begin != nil {
		estimate, err := r.estimate(r.agent, r.model, r.rows)
		if err != nil {
			return err
		}
		r.Begin(estimate)
	}
	r.progress.Total, r.finished = len(r.rows), make([]bool, len(r.rows))
	for i := range r.rows {
		row := &r.rows[i]
		row.Job, row.Budget, row.Queue, row.Batched = r.ID, r.budget, &r.ledger.queue, r.Batch
		switch {
		case row.open || row.result.Status == reckon.Done:
		case row.result.Status == reckon.MaxCost:
			row.open = true
		case !own.Active(): // a failed row is tried again once the job has ended, also if that try is killed before its turn
			_ = r.agentFor(row.Agent, r.agent).Conversation(row.Conversation).Reopen(ctx) // the row reports any fault when it is run
			row.open = true
		}
		r.count(i, standing{}, row.standing())
	}
	// Its tokens are left out, or the budget would take them for one long reply.
	spend.Caps{r.budget}.Charge(r.ID, record.Spend{USD: r.spend.USD, AssumedUSD: r.spend.AssumedUSD})
	r.booked = own.Spend()
	if r.booked.USD > r.spend.USD { // rows have been taken out
		r.booked = r.spend
	}
	r.report()
	return r.ledger.begin(ctx, r.agent.Redact(cmp.Or(r.Title, fmt.Sprint(len(items), " questions"))), r.model)
}

// work runs rows until none is open.
func (r *runner) work(ctx context.Context) error {
	queue := &r.ledger.queue
	for first := true; ; first = false {
		if err := cmp.Or(r.advance(ctx, first), r.book(ctx)); err != nil {
			return err
		}
		var waiting []string
		for i := range r.rows {
			if id := r.rows[i].Waiting; id != "" {
				waiting = append(waiting, id)
			}
		}
		if len(waiting) == 0 {
			if r.stop == nil && slices.ContainsFunc(r.rows, func(row row) bool { return r.capStopped(&row) }) { // batches were out when it ended
				r.stop = ErrMaxCost
			}
			if r.stop != nil || !slices.Contains(r.finished, false) {
				return r.stop
			}
			continue
		}
		fetched, err := queue.Wait(ctx, waiting, !r.NoWait)
		if err != nil {
			return err
		}
		if !fetched {
			return ErrWaiting
		}
	}
}

// A step is what the rows do in one pass.
type step int

const (
	collecting step = iota // take the replies that batches have brought
	calling                // run the calls of those replies
	requesting             // make requests: into a batch, or else until the row ends
)

// advance takes the rows as far as they can go without waiting for a batch.
//
// The cap counts a request in a batch at its worst case until the reply is
// collected. A subagent cannot wait for that, so calls run only while no batch
// is out, and no batch is added while calls are waiting.
func (r *runner) advance(ctx context.Context, first bool) error {
	queue := &r.ledger.queue
	// The first pass visits every waiting row, so that the cap learns of its request.
	if err := r.pass(ctx, collecting, func(row *row) bool { return row.Waiting != "" && (first || queue.Has(row.Waiting)) }); err != nil {
		return err
	}
	if r.progress.InBatches > 0 && (!r.Batch || slices.ContainsFunc(r.rows, func(row row) bool { return row.open && row.HasCalls })) {
		return nil
	}
	if err := r.pass(ctx, calling, func(row *row) bool { return row.HasCalls }); err != nil {
		return err
	}
	if err := r.pass(ctx, requesting, func(row *row) bool { return row.Waiting == "" }); err != nil {
		return err
	}
	return queue.Flush(ctx)
}

// pass takes the open rows that it wants through a step. Once the job is stopped, or
// batches take up the cap, it begins no more of them, except to collect what is paid for.
func (r *runner) pass(ctx context.Context, step step, wants func(*row) bool) (err error) {
	// An interrupted row is left open, so a cancelled job can be resumed.
	rowCtx, interrupt := context.WithCancelCause(context.WithoutCancel(ctx))
	defer interrupt(nil)
	defer context.AfterFunc(ctx, func() { interrupt(reckon.ErrInterrupted) })()

	type outcome struct {
		index  int
		before standing
		stop   error
	}
	outcomes, running, capFull := make(chan outcome), 0, false
	await := func() {
		o := <-outcomes
		running--
		row := &r.rows[o.index]
		r.stop = cmp.Or(r.stop, o.stop)
		capFull = capFull || step == requesting && row.open && row.Waiting == ""
		r.count(o.index, o.before, row.standing())
		r.report()
	}
	for i := range r.rows {
		row := &r.rows[i]
		if !row.open || !wants(row) {
			continue
		}
		if running == r.Parallel {
			await()
		}
		if r.ledger.queue.Full() {
			err = r.ledger.queue.Flush(ctx)
		}
		if err != nil || ctx.Err() != nil || step != collecting && (capFull || r.stop != nil) {
			break
		}
		running++
		row.MayRequest = step == requesting
		go func() {
			before := row.standing()
			outcomes <- outcome{i, before, r.drive(rowCtx, row)}
		}()
	}
	for running > 0 {
		await()
	}
	return cmp.Or(err, ctx.Err())
}

// drive runs a row until it ends or waits. It returns an error if other rows would fare no better.
func (r *runner) drive(ctx context.Context, row *row) error {
	conv := row.conv
	if conv == nil {
		conv = r.agentFor(row.Agent, r.agent).Conversation(row.Conversation)
	}
	ctx = row.Context(ctx)
	events := conv.ResumeStream(ctx)
	if row.result == nil {
		files, err := row.attachments()
		if err != nil {
			row.result, row.open = &reckon.Result{ID: row.Conversation, Status: reckon.Failed, Error: err.Error(), Files: []string{}}, false
			return nil
		}
		events = r.ask(conv, ctx, row.Question, files...)
	}
	var failure error
	for event, err := range events {
		row.result, failure = event.Result, err
	}
	row.open, row.conv = row.result.Status == reckon.Interrupted, nil
	if row.open && r.agent.Journal() == nil {
		row.conv = conv
	}
	switch e, _ := errors.AsType[*claude.Error](failure); {
	case row.Waiting != "" && !row.open: // its record could not be read or written
		row.Waiting = ""
		return failure
	case e != nil && stopsAll(e):
		return failure
	case r.capStopped(row):
		return ErrMaxCost
	}
	return nil
}

// capStopped reports whether a row has ended at the job's cap. That cannot be told while batches take up some of it.
func (r *runner) capStopped(row *row) bool {
	return !row.open && row.result.Status == reckon.MaxCost && !(spend.Caps{r.budget}).Pay(row.Needs) && !r.budget.Pledged()
}

// stopsAll reports whether an error is about the account or the server, and not about one request.
func stopsAll(e *claude.Error) bool {
	switch wire.StatusOf(e) {
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusNotFound, http.StatusTooManyRequests, wire.StatusOverloaded:
		return true
	}
	return e.Status == 0 && e.Hint != "" // no key, or no connection
}

// A standing is what one row adds to the job's counts.
type standing struct {
	done, stopped, inBatch int
	spend                  record.Spend
}

func (row *row) standing() (s standing) {
	s.spend = row.Spend
	switch {
	case row.Waiting != "":
		s.inBatch = 1
	case row.open:
	case row.result.Status == reckon.Done:
		s.done = 1
	default:
		s.stopped = 1
	}
	return s
}

func (r *runner) count(index int, before, now standing) {
	p := &r.progress
	p.Done += now.done - before.done
	p.Stopped += now.stopped - before.stopped
	p.InBatches += now.inBatch - before.inBatch
	r.spend = r.spend.Add(now.spend.Less(before.spend))
	p.SpentUSD, p.Estimated, r.finished[index] = r.spend.USD, r.spend.Estimated, now.done+now.stopped > 0
}

// report tells the caller of the counts, and of the results that are next in order.
func (r *runner) report() {
	for ; r.shown < len(r.rows) && r.finished[r.shown]; r.shown++ {
		if r.Each != nil {
			r.Each(r.shown, r.rows[r.shown].result)
		}
	}
	if r.Progress != nil {
		r.Progress(r.progress)
	}
}

// book adds to the ledger what the rows have spent since it last did.
func (r *runner) book(ctx context.Context) error {
	more := r.spend.Less(r.booked)
	r.booked = r.spend
	if more.USD < 1e-9 && more.Usage.Output <= 0 {
		return nil
	}
	return r.ledger.append(ctx, record.Entry{Subagent: &record.Subagent{ID: r.ID, Model: r.model, Spend: &more}})
}

// conclude returns the results and their errors, and records the end of a job that has nothing left in a batch.
func (r *runner) conclude(ctx context.Context, stop error) ([]*reckon.Result, error) {
	p, end := r.progress, record.End{Status: record.Done}
	switch {
	case errors.Is(stop, ErrMaxCost):
		stop = fmt.Errorf("%w: %s of %s is spent, and %d of %d are done", ErrMaxCost, spell.Cost(p.SpentUSD, p.Estimated), spell.Dollars(r.MaxCost), p.Done, p.Total)
		end = record.End{Status: record.MaxCost, Error: stop.Error()}
	case stop != nil:
		end = record.End{Status: record.Failed, Error: r.agent.Redact(stop.Error())}
	case p.Stopped > 0:
		end = record.End{Status: record.Failed, Error: fmt.Sprintf("%d of %d have no answer", p.Stopped, p.Total)}
	}
	errs := []error{stop}
	if p.InBatches == 0 && ctx.Err() == nil {
		errs = append(errs, r.ledger.append(ctx, record.Entry{End: &end}))
	}
	results := make([]*reckon.Result, len(r.rows))
	for i := range r.rows {
		row := &r.rows[i]
		if row.open {
			row.result = cmp.Or(row.result, &reckon.Result{ID: row.Conversation, Question: r.agent.Redact(row.Question), Files: []string{}})
			row.result.Status, row.result.Error = reckon.Interrupted, "the job stopped before this was answered"
		} else if row.result.Status != reckon.Done {
			errs = append(errs, &ItemError{i, row.name(i), &reckon.StoppedError{Result: row.result}})
		}
		results[i] = row.result
		if i >= r.shown && r.Each != nil && !errors.Is(stop, ErrWaiting) {
			r.Each(i, row.result)
		}
	}
	return results, errors.Join(errs...)
}
