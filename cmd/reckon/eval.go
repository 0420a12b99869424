package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
	"github.com/reckon/reckon/eval"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/server"
	"github.com/reckon/reckon/tools/data"
)

// An evaluation is a use of the eval command.
type evaluation struct {
	*invocation
	modes, depths   []string
	limit, parallel int
	csv, verbatim   bool
	batch, noWait   bool
	dir, baseline   string
	maxDrop         float64
}

func newEval() *cobra.Command {
	var e evaluation
	cmd := &cobra.Command{
		Use:   "eval SUITE",
		Short: "Compare modes on tasks with known answers",
		Long: `Compare modes on tasks with known answers. SUITE is a YAML or JSON Lines file,
or json-100 or sales, which are built in. --model takes a list, and --max-cost
caps all the runs together. The results go in reckon-out/eval-SUITE, or --out,
and the same command goes on from what is there. With --baseline it exits 5 if
accuracy has fallen.`,
		Example: `reckon eval sales --modes tools,both,code
reckon eval json-100 --model claude-haiku-5-5,claude-sonnet-5-6 --limit 20
reckon eval tasks.yaml --modes both --depths quick,deep --max-cost 20
reckon eval tasks.yaml --modes auto --baseline accepted.json --batch`,
		Args: needs(1, 1, "give one suite: a YAML or JSON Lines file, json-100 or sales"),
	}
	cmd.Flags().StringSliceVar(&e.modes, "modes", nil, "`MODES` to compare: tools, thinking, both, code, auto (default all)")
	cmd.Flags().StringSliceVar(&e.depths, "depths", nil, "`DEPTHS` at which thinking, both and code run (default --depth, or standard)")
	cmd.Flags().IntVar(&e.limit, "limit", 0, "`N` take only the first so many tasks")
	cmd.Flags().IntVar(&e.parallel, "parallel", 0, "`N` runs at once (default 8)")
	cmd.Flags().BoolVar(&e.csv, "csv", false, "print the result as CSV")
	cmd.Flags().BoolVar(&e.verbatim, "verbatim", false, "add nothing to the questions, the system prompt or the tools")
	cmd.Flags().StringVar(&e.baseline, "baseline", "", "`FILE` compare with this earlier results.json, and exit 5 if accuracy has fallen")
	cmd.Flags().Float64Var(&e.maxDrop, "max-drop", 0, "`POINTS` of accuracy, out of 100, that may be lost against the baseline")
	cmd.Flags().BoolVar(&e.batch, "batch", false, "use Message Batches: half the price, and up to a day for each round")
	cmd.Flags().BoolVar(&e.noWait, "no-wait", false, "exit 4 in place of waiting for a batch; give the command again later")
	settings.Paths(cmd.Flags(), "baseline")
	return define(cmd, runGroups, func(ctx context.Context, in *invocation, args []string) error {
		e.invocation = in
		switch {
		case e.Effort != "" || e.Budget > 0:
			return misuse(errors.New("each mode sets its own thinking: use --depths in place of --effort and --budget"))
		case e.csv && e.JSON:
			return misuse(errors.New("give --json or --csv, not both"))
		case e.limit < 0:
			return misuse(errors.New("--limit cannot be negative"))
		}
		suite, err := e.suite(args[0])
		if err != nil {
			return misuse(err)
		}
		config, err := e.config(ctx)
		if err != nil {
			return err
		}
		report, stopped := eval.Run(ctx, suite, config)
		e.screen.Busy("")
		if report == nil {
			return misuse(stopped)
		} else if err := e.show(report); err != nil {
			return err
		}
		for _, change := range report.Changes {
			e.screen.Say(change.String())
		}
		return e.conclude(stopped)
	})
}

// conclude says how to go on, and returns the exit.
func (e *evaluation) conclude(stopped error) error {
	switch {
	case errors.Is(stopped, eval.ErrRegressed):
		return &exit{exitRegressed, stopped}
	case errors.Is(stopped, eval.ErrWaiting):
		e.screen.Say("To fetch the answers, repeat the command later. Most batches end within an hour.")
		return &exit{code: exitWaiting}
	case errors.Is(stopped, eval.ErrMaxCost):
		e.screen.Say("The cap stopped it. To go on, repeat the command with a higher --max-cost.")
		return &exit{code: exitStopped}
	case stopped != nil:
		e.screen.Say("To go on, repeat the command.")
	}
	return stopped
}

// suite returns the suite of that name, and settles the folder for its results.
func (e *evaluation) suite(name string) (suite *eval.Suite, err error) {
	e.dir = cmp.Or(e.Out, filepath.Join("reckon-out", "eval-"+strings.TrimSuffix(filepath.Base(name), filepath.Ext(name))))
	switch name {
	case "json-100":
		suite, e.Tools = eval.JSON100(), append(e.Tools, "json")
	case "sales":
		suite, err = eval.Sales(filepath.Join(e.dir, "data"))
	default:
		if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%q is neither a file nor a built-in suite, which json-100 and sales are", name)
		}
		suite, err = eval.Read(name)
	}
	if err == nil && e.limit > 0 {
		suite.Tasks = suite.Tasks[:min(e.limit, len(suite.Tasks))]
	}
	return suite, err
}

func (e *evaluation) config(ctx context.Context) (c eval.Config, err error) {
	c = eval.Config{MaxCost: e.MaxCost, Parallel: e.parallel, Dir: e.dir, Progress: e.progress()}
	c.Verbatim, c.Baseline, c.MaxDrop, c.Batch, c.NoWait = e.verbatim, e.baseline, e.maxDrop, e.batch, e.noWait
	c.Revision = fmt.Sprint([]any{setup.Version(), e.Python, e.CodeTimeout, e.Unconfined, e.Approvals, e.Confirm, e.Allow}) // what the agent's config does not show
	if len(e.depths) == 0 && e.Depth != "" {
		e.depths = []string{e.Depth}
	}
	c.Modes, c.Depths, c.Models = listOf[eval.Mode](e.modes), listOf[reckon.Depth](e.depths), listOf[string](strings.Split(e.Model, ","))
	for _, source := range e.Sources {
		c.Data = append(c.Data, source.String())
	}
	kit, err := e.openKitWith(ctx, setup.Options{Evaluation: true, OutDir: func(id string) string { return filepath.Join(e.dir, "runs", id) }})
	if err != nil {
		return c, err
	}
	c.Agent = kit.Config
	c.Agent.Meta = nil // these are not the settings of any one run
	var said sync.Map  // tasks and modes that share a file each open it
	noteOnce := func(text string) {
		if _, again := said.LoadOrStore(text, true); !again {
			e.screen.Note(text)
		}
	}
	c.Equip = func(ctx context.Context, agent *reckon.Config, sources []string) (func(), error) {
		for _, text := range sources {
			source, err := data.ParseSource(text)
			if err != nil {
				return nil, err
			}
			setup.AddPasswords(agent, source)
		}
		tools, release, err := kit.Equip(ctx, server.Workspace{Files: sources, Note: noteOnce})
		agent.Tools = tools
		return release, err
	}
	if e.batch && e.Journal == "" {
		e.Journal = filepath.Join(e.dir, "journal.db")
	}
	if e.Journal != "" { // hundreds of runs would bury the user's own in the usual one
		err = e.openJournal(ctx)
		if e.store != nil {
			c.Agent.Journal = e.store
		}
	}
	return c, err
}

func listOf[T ~string](words []string) (list []T) {
	for _, word := range words {
		word = strings.TrimSpace(word)
		if word != "" {
			list = append(list, T(word))
		}
	}
	return list
}

// progress draws a bar on a terminal, and elsewhere writes a line for each tenth.
func (e *evaluation) progress() func(eval.Progress) {
	tenth, batched := -1, false
	return func(p eval.Progress) {
		if tenth < 0 && p.Reused > 0 {
			e.screen.Note(fmt.Sprintf("Reusing %s from %s. To start afresh, name another --out.", spell.Count(p.Reused, "run"), e.dir))
		}
		tenths := 10 * p.Done / max(p.Total, 1)
		text := fmt.Sprintf("%d of %s", p.Done, spell.Count(p.Total, "run"))
		if p.InBatches > 0 {
			text += fmt.Sprintf(", %d in batches", p.InBatches)
		}
		if p.SpentUSD > 0 {
			text += ", " + spell.Cost(p.SpentUSD, p.Estimated)
		}
		switch {
		case e.screen.Live():
			e.screen.Busy(progressBar(p.Done, p.Total) + " " + text)
		case tenths > tenth:
			e.screen.Aside(text)
		case p.InBatches > 0 && !batched:
			e.screen.Aside("Waiting for batches. You can stop, and repeat the command later.")
			batched = true
		}
		tenth = tenths
	}
}

func (e *evaluation) show(report *eval.Report) error {
	for _, gap := range report.Gaps() {
		e.screen.Note(gap)
	}
	for _, note := range report.AddedNotes() {
		e.screen.Aside(note)
	}
	if !e.Quiet {
		defer e.screen.Aside("Report: " + filepath.Join(e.dir, eval.Page))
	}
	switch {
	case e.JSON:
		return e.printJSON(report)
	case e.csv:
		var text strings.Builder
		if err := report.CSV(&text); err != nil {
			return err
		}
		return e.screen.Print(text.String())
	}
	if !slices.ContainsFunc(report.Modes, func(s eval.Summary) bool { return s.Tasks > 0 }) {
		return e.screen.Print(report.Recommendation)
	}
	if err := e.screen.Table(report.Rows(), 1, 2, 3, 4, 5, 6, 7, 8); err != nil {
		return err
	}
	return e.screen.Print("\n" + report.Recommendation)
}
