package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

// mostFailures is how many runs in a row may fail before the rest are not tried.
const mostFailures = 10

type runner struct {
	Config
	budget *reckon.Budget
	hidden *redact.Redactor // nil if nothing is redacted
	groups []*group

	mu       sync.Mutex
	log      *log
	trials   []Trial
	progress Progress
	stopped  error // why no further run begins
	failure  error // the latest
	streak   int   // of failures
}

func newRunner(cfg Config, log *log) *runner {
	r := &runner{Config: cfg, log: log, budget: reckon.NewBudget(max(cmp.Or(cfg.MaxCost, defaultMaxCost)-log.committed(), 0))}
	if !cfg.Agent.Raw {
		r.hidden = redact.New(cfg.Agent.Redact)
	}
	return r
}

// run does the jobs. When it has to stop, those in progress still finish, since they are partly paid for.
func (r *runner) run(ctx context.Context) error {
	r.announce()
	var pool errgroup.Group
	pool.SetLimit(r.Parallel)
	for _, g := range r.groups {
		for _, j := range g.jobs {
			pool.Go(func() error {
				defer r.leave(g)
				if ctx.Err() == nil {
					r.stop(r.do(ctx, j))
				}
				return nil
			})
		}
	}
	_ = pool.Wait() // the jobs report through stop
	return cmp.Or(ctx.Err(), r.stopped, r.failure)
}

// stop keeps the first cause that is not nil, and reports whether there has been one.
func (r *runner) stop(cause error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = cmp.Or(r.stopped, cause)
	return r.stopped != nil
}

func (r *runner) leave(g *group) {
	r.mu.Lock()
	g.finished++
	last := g.finished == len(g.jobs)
	r.mu.Unlock()
	if last {
		g.close()
	}
}

func (r *runner) announce() {
	r.progress.SpentUSD, r.progress.Estimated = r.log.total.spent, r.log.estimated
	if r.Progress != nil {
		r.Progress(r.progress)
	}
}

// do makes one run. An error stops the evaluation.
func (r *runner) do(ctx context.Context, j job) (err error) {
	leads := false
	j.lane.leading.Do(func() { leads = true })
	warmed := func() {}
	if leads {
		warmed = sync.OnceFunc(func() { close(j.lane.warm) })
		defer func() { r.stop(err); warmed() }()
	} else {
		<-j.lane.warm
	}
	if r.stop(ctx.Err()) {
		return nil
	}
	if leads {
		if j.lane.agent, err = r.newAgent(ctx, j); err != nil {
			return fmt.Errorf("task %s: %w", j.task.ID, err)
		}
	}

	conv := j.lane.agent.NewConversation()
	var result *reckon.Result
	var cause error
	var paid record.Spend
	for event, err := range conv.Stream(ctx, j.prompt) {
		if event.Reply != nil && event.Reply.Spend.USD > 0 { // so that a kill loses no more than the request in flight
			paid = paid.Add(event.Reply.Spend)
			r.stop(r.pay(conv.ID(), paid, 0))
		}
		switch event.Kind {
		case reckon.EventThinking, reckon.EventText, reckon.EventCall, reckon.EventReply:
			warmed()
		case reckon.EventEnd:
			result, cause = event.Result, err
		}
	}
	return r.finish(ctx, j, result, conv.Entries(), cause)
}

// finish saves, logs and scores a run that has ended. An error stops the evaluation.
func (r *runner) finish(ctx context.Context, j job, result *reckon.Result, entries []record.Entry, cause error) error {
	a := attempt{Key: j.key, Reply: result.Answer, Calls: callsIn(entries, r.hidden), Tagged: j.lane.tagged, Outcome: Outcome{
		State: r.stateOf(result, cause, j.lane.Model), Status: result.Status, Error: result.Error, Run: result.ID,
		CostUSD: result.CostUSD, CostEstimated: result.CostEstimated, Rounds: result.Rounds, ToolCalls: result.ToolCalls, Usage: result.Usage,
	}}
	a.Traced, a.Untraced = figures.Count(result.Figures)
	saveErr := r.saveRun(context.WithoutCancel(ctx), entries, &a.Outcome)
	stop := r.record(j, a, cause) // first, so that a slow scorer cannot lose a run that is paid for
	r.score(ctx, j, a)
	return errors.Join(stop, saveErr)
}

// score fills in a job's trial, which no other goroutine touches.
func (r *runner) score(ctx context.Context, j job, a attempt) {
	trial := &r.trials[j.trial]
	err := trial.score(ctx, j.task, a)
	trial.Reason, trial.Error = r.hidden.String(trial.Reason), r.hidden.String(trial.Error)
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.failure = err
	}
}

// equipped returns the agent with the tools for some data.
func (r *runner) equipped(ctx context.Context, data []string) (agent reckon.Config, release func(), err error) {
	agent = r.Agent
	if len(data) > 0 {
		agent.Tools = slices.Clone(agent.Tools)
		release, err = r.Equip(ctx, &agent, data)
	}
	return agent, release, err
}

func (r *runner) newAgent(ctx context.Context, j job) (_ *reckon.Agent, err error) {
	cfg, g, inlined := r.Agent, j.group, ""
	if j.lane.Mode == Thinking {
		inlined, err = inline(slices.Concat(r.Data, g.data))
	} else {
		g.opening.Do(func() { g.agent, g.release, g.openErr = r.equipped(ctx, g.data) })
		cfg, err = g.agent, g.openErr
	}
	if err != nil {
		return nil, err
	}
	if r.priced(j.lane.Model) && !r.Batch { // a bulk job has its own
		cfg.Budget = r.budget
	}
	cfg = j.lane.shape(cfg, inlined)
	if j.lane.tagged {
		cfg = tagged(cfg, j.lane.tag())
	}
	return reckon.New(cfg)
}

// stateOf scores a run whose end is the model's doing, and no other.
func (r *runner) stateOf(result *reckon.Result, cause error, model string) State {
	refusal, _ := errors.AsType[*claude.Error](cause)
	switch status := result.Status; {
	case status == reckon.Cancelled, status == reckon.Interrupted, status == reckon.MaxCost && r.priced(model):
		return Pending
	case status == reckon.AwaitingApproval, status == reckon.Failed && (refusal == nil || wire.ComplaintOf(refusal) != wire.TooLong):
		return Failed
	}
	return Scored
}

// saveRun writes a run's own report, and takes its latency from it, which leaves out any wait for the budget.
func (r *runner) saveRun(ctx context.Context, entries []record.Entry, o *Outcome) (err error) {
	if o.State == Pending {
		return nil
	}
	shown := audit.Options{Raw: r.Agent.Raw, Redactor: r.hidden}
	report := audit.New(o.Run, entries, shown)
	if store, ok := r.Agent.Journal.(audit.Source); ok {
		if report, err = audit.Load(ctx, store, o.Run, shown); err != nil {
			return err
		}
	}
	for _, run := range report.Runs {
		if !r.Batch {
			o.Seconds += run.Took.Seconds()
		}
	}
	if r.Dir == "" || len(report.Runs) == 0 {
		return nil
	}
	o.Report = path.Join("runs", o.Run+".html")
	return writeFile(filepath.Join(r.Dir, o.Report), report.HTML)
}

// pay logs what a run has cost so far, and the most that its request in a batch can add.
func (r *runner) pay(run string, paid record.Spend, held float64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.add(attempt{HeldUSD: held, Outcome: Outcome{State: Pending, Run: run, CostUSD: &paid.USD, CostEstimated: paid.Estimated}})
}

// record logs an attempt. It returns an error if there is no use in going on.
func (r *runner) record(j job, a attempt, cause error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.announce()
	if err := r.log.add(a); err != nil {
		return err
	}
	switch a.State {
	case Pending:
		if a.Status == reckon.MaxCost {
			return ErrMaxCost
		}
		return cause
	case Failed:
		r.failure = fmt.Errorf("task %s, in mode %s: %s", j.task.ID, j.lane.Mode, a.Error)
		r.streak++
		if r.streak >= mostFailures || affectsAll(cause) {
			return r.failure
		}
	default:
		r.streak = 0
	}
	r.progress.Done++
	return nil
}

// affectsAll reports whether a failure is one of the key, the model or the address.
func affectsAll(cause error) bool {
	e, ok := errors.AsType[*claude.Error](cause)
	return ok && (wire.NobodyThere(e) || !e.Retryable && e.Status != http.StatusBadRequest)
}
