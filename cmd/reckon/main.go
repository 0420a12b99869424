// Reckon answers questions about your data with Claude, which thinks, queries
// and computes. Run reckon demo to see it, or reckon --help for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/cmd/reckon/internal/display"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	cmd, err := newRoot().ExecuteContextC(ctx)
	if err == nil {
		return
	}
	e, ok := errors.AsType[*exit](err)
	if !ok { // the command line itself is wrong
		e = &exit{exitUsage, fmt.Errorf("%w\nRun '%s --help' for usage", err, cmd.CommandPath())}
	}
	if e.cause != nil {
		display.New(true, false).Error(e.cause)
	}
	os.Exit(e.code)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "reckon",
		Short: "Ask Claude about your data. It thinks, queries and computes, and shows its work",
		Example: `reckon demo
reckon ask --data sales.csv "Which categories grew fastest?"`,
		Version:       setup.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newAsk(),
		newChat(),
		newDemo(),
		newTool(),
		newRuns(),
		newShow(),
		newResume(),
		newFork(),
		newRerun(),
		newMap(),
		newServe(),
		newWorker(),
		newMCP(),
		newEval(),
		newCache(),
		newDoctor(),
	)
	root.Flags().Bool("version", false, "print the version")
	root.SetVersionTemplate("reckon {{.Version}}\n")
	root.SetHelpFunc(printHelp)
	root.SetFlagErrorFunc(suggestFlag)
	return root
}
