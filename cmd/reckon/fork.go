package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
)

func newFork() *cobra.Command {
	at := -1 // all
	cmd := &cobra.Command{
		Use:   "fork ID",
		Short: "Begin a new conversation from a recorded one",
		Long: `Copy a conversation's first questions, with their work, into a new one, and
print its id. The model keeps its thinking and the cache stays warm. Nothing is
sent, and the original is not changed.`,
		Example:           `reckon resume $(reckon fork last --at 1) "By region instead?"`,
		Args:              needs(1, 1, "give the id of a run, as reckon runs lists it, or last"),
		ValidArgsFunction: completeRun,
	}
	cmd.Flags().Var(settings.Positive(&at), "at", "`N` keep the first N questions (default: all)")
	settings.Actions(cmd.Flags(), "at")
	return define(cmd, []settings.Group{settings.Journal}, func(ctx context.Context, in *invocation, args []string) error {
		latest, err := in.find(ctx, args[0])
		if err != nil {
			return err
		}
		if err := in.checkOwn(ctx, latest.ID); err != nil {
			return err
		}
		agent, err := reckon.New(reckon.Config{Journal: in.store}) // which needs no tools to copy a record
		if err != nil {
			return err
		}
		fork, err := agent.Conversation(latest.ID).Fork(ctx, at)
		if err != nil {
			return misuse(err)
		}
		return in.screen.Print(fork.ID() + "\n")
	})
}
