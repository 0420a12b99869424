// Package eval measures whether thinking, tools and code pay on tasks with
// known answers.
//
// [Run] asks every question of a [Suite] in every [Mode], scores the answers by
// code, and returns a [Report] with each mode's accuracy and cost, and a
// recommendation that allows for chance. [Read] reads a suite from a file;
// [JSON100] and [Sales] are built in. A [Task] can also have a [Scorer] of your
// own and checks on its calls, and [Config.Baseline] makes a regression an error.
package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/claude"
)

// Config says what to compare. Every zero value is a good default.
type Config struct {
	// Agent has all the tools, code included. Each mode takes away what it goes
	// without, and sets the depth.
	Agent reckon.Config
	// Data names what Agent's tools read for every task, as [Task.Data] does.
	Data []string
	// Equip adds the tools for some tasks' data to a copy of Agent. Tasks with the same
	// data share two calls: one to see if the tools have changed, and one for their runs.
	Equip func(ctx context.Context, agent *reckon.Config, data []string) (release func(), err error)

	// Modes defaults to all that Agent has the means for.
	Modes []Mode
	// Models defaults to Agent's.
	Models []string
	// Depths defaults to [reckon.Standard].
	Depths []reckon.Depth

	// Verbatim adds nothing to the questions, the system prompt or the tools.
	// A reply without an "ANSWER:" label is then scored whole, the modes can
	// share a cache, and there is no [Thinking] mode. See [Report.Added].
	Verbatim bool

	// Baseline is the results.json of an earlier evaluation, or a folder that has
	// one. A complete evaluation is compared with it, in [Report.Changes].
	// It starts afresh in Dir, with all its runs and its cap, unless the same
	// program began one there with a baseline and has not completed it.
	Baseline string
	// MaxDrop is how many percentage points a variant's accuracy may fall from
	// the baseline before [Run] returns [ErrRegressed].
	MaxDrop float64

	// Batch sends the requests through Message Batches, at half price and up to a
	// day for each round. It needs a store of package journal as Agent's Journal,
	// and keeps all the tasks' data open at once. Its runs are logged apart from others.
	Batch bool
	// NoWait returns [ErrWaiting] in place of waiting for a batch. It needs Batch and Dir.
	NoWait bool

	// MaxCost caps the dollars of all the runs, those already in Dir included.
	// The default is 5. Setting it is an error if a model's price is unknown.
	MaxCost float64
	// Parallel bounds the runs in progress. The default is 8.
	Parallel int

	// Dir is a folder for the reports and for a log of the runs. A run in the log
	// is not made again unless its question, files or settings have changed, or Baseline calls for it.
	// One evaluation at a time may use it. Without Dir nothing is kept.
	Dir string
	// Revision stands for whatever else the answers depend on, such as the code of your tools.
	Revision string
	// Progress is called at the start and as runs end, never concurrently.
	Progress func(Progress)
}

// Progress says how far an evaluation has got.
type Progress struct {
	Done, Total int // runs
	Reused      int // of those done, from the log
	InBatches   int
	SpentUSD    float64
	Estimated   bool // SpentUSD is a ceiling
}

// ErrMaxCost means that the cap stopped an evaluation.
var ErrMaxCost = errors.New("the cap pays for no more runs")

const defaultMaxCost = 5

// Run evaluates a suite. If it cannot begin, the report is nil. Otherwise the
// report has all that was scored, and the error says why something was not: the
// context's end, [ErrMaxCost], [ErrWaiting] or a failure. Run it again with the same
// [Config.Dir] to go on. A complete report can come with [ErrRegressed].
func Run(ctx context.Context, suite *Suite, cfg Config) (*Report, error) {
	tasks, err := suite.prepared()
	if err != nil {
		return nil, err
	}
	if a := &cfg.Agent; a.MoreTools != nil { // every trial must have the same tools
		a.Tools, a.MoreTools = slices.Concat(a.Tools, a.MoreTools(ctx)), nil
	}
	variants, err := cfg.prepare(tasks)
	if err != nil {
		return nil, err
	}
	var before *baseline
	answers := []fs.FileInfo{suite.file}
	if cfg.Baseline != "" {
		if before, err = readBaseline(cfg.Baseline, cfg.Dir); err != nil {
			return nil, fmt.Errorf("the baseline: %w", err)
		}
		answers = append(answers, before.info)
	}
	log, err := openLog(cfg.Dir)
	if err != nil {
		return nil, err
	}
	defer log.close()
	// A server's data or a tool may have changed unseen, so a verdict rests on no run of an earlier evaluation or another program.
	var start attempt
	if before != nil && cfg.Dir != "" {
		if start.Program, err = program(); err != nil {
			return nil, fmt.Errorf("read this program, to tell its runs from another's: %w", err)
		}
		start.Afresh = log.finished || log.program != start.Program
		log.note(start) // written below, so that an evaluation that is refused loses nothing
	}
	r := newRunner(cfg, log)
	if err := r.plan(ctx, tasks, variants, append(answers, log.info)...); err != nil {
		return nil, err
	}
	if before != nil {
		if err := before.covers(newReport(suite.Name, variants, r.trials, 0)); err != nil {
			return nil, fmt.Errorf("the baseline: %w", err)
		}
	}
	if start.Afresh {
		if err := log.add(start); err != nil {
			return nil, err
		}
	}
	if cfg.Batch {
		err = r.runInBatches(ctx)
	} else {
		err = r.run(ctx)
	}
	report := newReport(suite.Name, variants, r.trials, log.total.spent)
	report.SpentEstimated = log.estimated
	if report.Complete && !log.finished {
		err = errors.Join(err, log.add(attempt{Finished: true}))
	}
	if before != nil && report.Complete {
		err = errors.Join(err, before.compare(report, cfg.MaxDrop))
	}
	return report, errors.Join(err, report.save(cfg.Dir))
}

// prepare fills in the defaults, and returns the variants if an agent can be made for each.
func (c *Config) prepare(tasks []Task) ([]Variant, error) {
	_, stored := c.Agent.Journal.(audit.Source)
	switch {
	case !(c.MaxCost >= 0) || c.Parallel < 0:
		return nil, errors.New("the cap and the number of runs at once cannot be negative")
	case c.Equip == nil && slices.ContainsFunc(tasks, func(t Task) bool { return len(t.Data) > 0 }):
		return nil, errors.New("the tasks have data, so Config.Equip is needed")
	case !(c.MaxDrop >= 0 && c.MaxDrop <= 100) || c.MaxDrop > 0 && c.Baseline == "":
		return nil, errors.New("the drop that is allowed must be from 0 to 100 points, and needs a baseline")
	case c.Batch && !stored:
		return nil, errors.New("batches need a journal, to be found again")
	case c.NoWait && (!c.Batch || c.Dir == ""):
		return nil, errors.New("only an evaluation with batches and a folder can go without waiting")
	}
	if len(c.Modes) == 0 {
		c.Modes = slices.DeleteFunc(Modes(), func(m Mode) bool { return m == Code && !hasCode(c.Agent) || m == Thinking && c.Verbatim })
	}
	if len(c.Models) == 0 {
		c.Models = []string{cmp.Or(c.Agent.Model, claude.DefaultModel)}
	}
	if len(c.Depths) == 0 {
		c.Depths = []reckon.Depth{reckon.Standard}
	}
	c.Parallel = cmp.Or(c.Parallel, 8)
	c.Agent.MaxCost = c.MaxCost // so that no run is stopped by a cap of its own
	variants, err := c.variants()
	for _, v := range variants {
		if !c.priced(v.Model) && (c.Batch || claude.Guess(v.Model).IsClaude()) {
			return nil, fmt.Errorf("the price of %s is unknown, so no cap could hold: add it to the table of models", v.Model)
		} else if _, err := reckon.New(v.shape(c.Agent, "")); err != nil {
			return nil, err
		}
	}
	return variants, err
}

func (c *Config) priced(model string) bool {
	row, _ := claude.Lookup(model, c.Agent.Models...)
	return row.Price != nil
}
