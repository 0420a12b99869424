package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cmd/reckon/internal/display"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/journal"
)

func newRuns() *cobra.Command {
	var asJSON, stats bool
	var limit int
	var toDelete []string
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List, total or delete recorded runs",
		Long: `List, total or delete recorded runs. The list has each conversation's latest
question, and the cost of all its questions. --json gives its latest run.`,
		Example: `reckon runs
reckon runs --stats
reckon runs --delete 4hq7zk2mwx5a`,
		Args: needs(0, 0, "runs takes no argument; for one run, use reckon show ID or reckon runs --delete ID"),
	}
	cmd.Flags().IntVarP(&limit, "limit", "n", 50, "`N` list so many, newest first, or with 0 all (default 50)")
	cmd.Flags().BoolVar(&stats, "stats", false, "total cost, thinking, cache and failures by day and model")
	cmd.Flags().StringSliceVar(&toDelete, "delete", nil, "`ID` delete this run, but not its files; repeats")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print an array of JSON")
	settings.Actions(cmd.Flags(), "limit", "stats", "delete")
	cmd.MarkFlagsMutuallyExclusive("stats", "delete")
	return define(cmd, []settings.Group{settings.Journal, settings.Secrets, settings.Redaction}, func(ctx context.Context, in *invocation, _ []string) error {
		if err := in.needJournal(ctx); err != nil {
			return err
		}
		in.JSON = asJSON
		switch {
		case cmd.Flags().Changed("delete"):
			return deleteRuns(ctx, in, toDelete)
		case stats:
			return totalRuns(ctx, in)
		case limit <= 0:
			limit = -1
		}
		return listRuns(ctx, in, limit)
	})
}

func listRuns(ctx context.Context, in *invocation, limit int) error {
	results, err := in.list(ctx, limit)
	switch {
	case err != nil:
		return err
	case in.JSON:
		return in.printJSON(append([]*reckon.Result{}, results...))
	case len(results) == 0:
		in.screen.Say("No run has been recorded yet.")
		return nil
	}
	rows := [][]string{{"ID", "Asked", "Status", "Cost", "Question"}}
	for _, r := range results {
		cost := display.Cost(nil, false)
		// One that is damaged or was just deleted must not hide the others.
		if spent, err := in.store.Spent(ctx, r.ID); err == nil && !spent.Unpriced {
			cost = spell.Cost(spent.USD, spent.Estimated)
		}
		rows = append(rows, []string{r.ID, r.Started.Local().Format("2006-01-02 15:04"), string(r.Status), cost, display.Brief(r.Question)})
	}
	err = in.screen.Table(rows, 3)
	if len(results) == limit {
		in.screen.Aside("There may be older runs; --limit 0 lists all.")
	}
	return err
}

func totalRuns(ctx context.Context, in *invocation) error {
	stats, err := in.store.Stats(ctx, time.Time{})
	if err != nil {
		return err
	} else if in.JSON {
		return in.printJSON(append([]journal.Stat{}, stats...))
	}
	total := journal.Total(stats)
	total.Day = "Total"
	rows := [][]string{{"Day (UTC)", "Model", "Runs", "Cost", "Thinking", "Cached", "Calls", "Failed"}}
	for _, s := range append(stats, total) {
		cost := spell.Cost(s.CostUSD, s.Estimated > 0 && s.Unpriced == 0)
		if s.Unpriced > 0 {
			cost += "+"
		}
		rows = append(rows, []string{s.Day, s.Model, strconv.Itoa(s.Runs), cost, spell.Percent(s.ThinkingShare), spell.Percent(s.CacheHitRate), strconv.Itoa(s.ToolCalls), strconv.Itoa(s.ToolErrors)})
	}
	err = in.screen.Table(rows, 2, 3, 4, 5, 6, 7)
	if total.Unpriced > 0 {
		in.screen.Aside("+ leaves out " + spell.Count(total.Unpriced, "request") + " of unknown price.")
	}
	return err
}

func deleteRuns(ctx context.Context, in *invocation, names []string) error {
	for _, name := range names {
		run, err := in.find(ctx, name)
		if err != nil {
			return err
		}
		if err := in.store.Delete(ctx, run.ID); errors.Is(err, reckon.ErrBusy) {
			return fmt.Errorf("run %s is still going: stop it, then delete it", run.ID)
		} else if err != nil {
			return err
		}
		in.screen.Say("Deleted " + run.ID)
	}
	return nil
}
