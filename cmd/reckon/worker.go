package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/reckon/reckon/cluster"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
)

// workerFlags are the settings of the worker itself.
type workerFlags struct {
	cluster.WorkerConfig
	temporal string
}

func newWorker() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Carry out the runs of a cluster's servers",
		Long: `Carry out the runs that reckon serve --temporal accepts. Give every server and
worker the same journal, tools, data and limits, best by one agent file.
TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS work as usual.`,
		Example: `reckon worker --temporal localhost:7233 --journal postgres://localhost/reckon
reckon worker --agent cluster.yaml`,
		Args: needs(0, 0, "worker takes no argument; give Temporal's address with --temporal"),
	}
	var f workerFlags
	flags := cmd.Flags()
	flags.StringVar(&f.temporal, "temporal", "", "`ADDRESS` of Temporal, as HOST:PORT")
	bindRunner(flags, &f.MaxRuns, &f.Drain)
	return define(cmd, settings.Agent, f.work)
}

func (f *workerFlags) work(ctx context.Context, in *invocation, _ []string) error {
	switch {
	case f.temporal == "":
		return misuse(errors.New("a worker needs Temporal's address: give it with --temporal HOST:PORT"))
	case f.Drain < 0:
		return misuse(errors.New("--drain cannot be negative"))
	}
	c, err := in.joinCluster(ctx, f.temporal)
	if err != nil {
		return err
	}
	runner, kit, err := in.openRunner(ctx, 0)
	if err != nil {
		return err
	}
	f.Runner, f.Metrics = runner, kit.Metrics
	in.screen.Say("Taking runs from the task queue " + c.Queue())
	defer context.AfterFunc(ctx, func() {
		in.screen.Say(fmt.Sprintf("Stopping. Runs have %v to end; other workers go on with the rest.", f.Drain))
	})()
	return c.Work(ctx, f.WorkerConfig)
}

// joinCluster opens the journal and connects to Temporal. Both are closed when the command ends.
func (in *invocation) joinCluster(ctx context.Context, address string) (*cluster.Cluster, error) {
	switch {
	case strings.Contains(address, "://") || !strings.Contains(address, ":"):
		return nil, misuse(errors.New("--temporal takes HOST:PORT, such as localhost:7233"))
	case !strings.Contains(in.Journal, "://"):
		return nil, misuse(errors.New("a cluster shares its journal: name a PostgreSQL database with --journal postgres://USER@HOST/NAME"))
	}
	if err := in.openJournal(ctx); err != nil {
		return nil, err
	}
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{DisableFile: true})
	if err != nil {
		return nil, misuse(fmt.Errorf("the TEMPORAL_ variables: %w", err))
	}
	options.HostPort = address
	log := slog.New(slog.NewTextHandler(in.screen, &slog.HandlerOptions{Level: slog.LevelWarn}))
	c, err := cluster.Join(ctx, cluster.Config{Temporal: options, Journal: in.store, Log: log})
	if err != nil {
		return nil, misuse(adviseOnJournal(err))
	}
	in.closers = append(in.closers, func() error { c.Close(); return nil })
	return c, nil
}
