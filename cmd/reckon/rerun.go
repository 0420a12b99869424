package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/tools/data"
)

func newRerun() *cobra.Command {
	var words bool
	cmd := &cobra.Command{
		Use:   "rerun ID",
		Short: "Do a run's work again on new data, with no model and no key",
		Long: `Make the calls that a run's answer and files rest on again, with no model and no
key. It makes the tables, charts and files anew, and lists each figure as it was
and as it is. A --data of the same NAME replaces the run's. It is recorded as a
new run, and fails if a call does. A call with effects needs approval.`,
		Example: `reckon rerun last --data orders=april.csv
reckon rerun 4hq7zk2mwx5a --data orders=april.csv --words`,
		Args:              needs(1, 1, "give the id of one run, as reckon runs lists it, or last"),
		ValidArgsFunction: completeRun,
	}
	cmd.Flags().BoolVar(&words, "words", false, "then have the model write a new answer, in one request")
	settings.Actions(cmd.Flags(), "words")
	return define(cmd, runGroups, func(ctx context.Context, in *invocation, args []string) error {
		plan, err := in.planRerun(ctx, args[0])
		if err != nil {
			return err
		}
		in.NoModel = !words
		s, err := in.start(ctx, "", func(c *reckon.Config) {
			if words {
				c.Verify = reckon.VerifyFlag // a repair would be a second request
			}
		})
		if err != nil {
			return err
		}
		result, took := s.follow(ctx, func(ctx context.Context) iter.Seq2[reckon.Event, error] {
			return s.conv.With(reckon.Options{Rerun: plan}).Stream(ctx, plan.Question)
		}, false)
		if !words || result.Status != reckon.Done {
			return s.conclude(ctx, result, took)
		}
		s.screen.Interim(result.Answer) // standard output is kept for the model's answer
		s.conv = s.conv.With(reckon.Options{Tools: []string{}, Plan: new(false)})
		return s.finish(ctx, s.asking(reckon.AskForWords(plan), nil))
	})
}

// planRerun takes on a run's settings, and returns the calls to make again.
func (in *invocation) planRerun(ctx context.Context, name string) (*record.Rerun, error) {
	latest, err := in.find(ctx, name)
	if err != nil {
		return nil, err
	}
	if served, err := in.isServed(ctx, latest.ID); err != nil {
		return nil, err
	} else if served {
		return nil, misuse(fmt.Errorf("run %s belongs to a server, which has its files: rerun it there", latest.ID))
	}
	meta, err := in.store.Meta(ctx, latest.ID)
	if err != nil {
		return nil, err
	}
	given := slices.Clone(in.Sources)
	// The new files do not mix with the old, and effects are approved anew. That the data has changed is no news.
	if _, err := in.Restore(meta, "out", "approvals"); err != nil {
		return nil, misuse(err)
	}
	if err := checkReplaces(given, in.RecordedNames()); err != nil {
		return nil, misuse(err)
	}
	entries, err := in.store.Entries(ctx, latest.ID, 0)
	if err != nil {
		return nil, err
	}
	plan, err := reckon.PlanRerun(latest.ID, entries)
	return plan, misuse(err)
}

// checkReplaces refuses a source that replaces none. The old calls would not read it, and would give the old figures as new.
func checkReplaces(given []data.Source, names []string) error {
	for _, source := range given {
		switch {
		case slices.Contains(names, source.Name()):
		case len(names) == 0:
			return errors.New("the run had no --data, so there is none to replace")
		default:
			return fmt.Errorf("the run has no data called %s, so its calls would not read it. Say which it replaces, as in --data %s=PATH; the run has %q. A folder is replaced whole, by another", source.Name(), names[0], names)
		}
	}
	return nil
}
