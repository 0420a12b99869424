// Reckon answers questions about your data with Claude, which thinks, queries
// and computes. Run reckon demo to see it, or reckon --help for its commands.
//
// In an agent file, an unknown key is an error, and a key that the command has no
// use for is passed over. The settings depth, effort and budget count as one, so
// setting any of them overrides all three from a lower place.
//
// The command asks about plans and calls only when both standard input and standard
// error are a terminal. A control character from a model, a tool or a file is shown
// as a symbol, and keeps its value in JSON. A miss of the prompt cache under 20,000
// tokens is mentioned only with --verbose, and in reports.
//
// A demo is recorded under the model scripted-stand-in, so that its simulated cost
// has a row of its own in the statistics. It cannot be resumed.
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
	// A closed pipe gives an error in place of a signal, so that a run is recorded
	// to its end and its files are removed. Children would inherit signal.Ignore.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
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
	root.SetUsageFunc(func(cmd *cobra.Command) error { printHelp(cmd, nil); return nil })
	root.SetFlagErrorFunc(explainFlag)
	return root
}
