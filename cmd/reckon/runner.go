package main

import (
	"context"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
	"github.com/reckon/reckon/server"
)

// bindRunner declares the flags that a server and a worker share.
func bindRunner(flags *pflag.FlagSet, maxRuns *int, drain *time.Duration) {
	flags.Var(settings.Positive(maxRuns), "max-runs", "`N` drive at most so many runs at once (default 1000)")
	flags.DurationVar(drain, "drain", 20*time.Second, "`TIME` at a shutdown, give runs so long to end (default 20s)")
}

// openRunner prepares the journal and the agent of a server or a worker. All is closed when
// the command ends. A worker has no maxUpload, as it reads only files that a server has accepted.
func (in *invocation) openRunner(ctx context.Context, maxUpload int64, adjust ...adjustment) (*server.Runner, *setup.Kit, error) {
	dir, remove, err := newWorkDir()
	if err != nil {
		return nil, nil, err
	}
	in.closers = append(in.closers, remove)
	if in.Out != "" {
		in.screen.Note("--out has no effect here: the files of runs go to the journal.")
	}
	if in.Journal == "off" {
		in.Journal = filepath.Join(dir, "journal.db")
		in.screen.Note("With the journal off, runs last only until the server stops.")
	}
	if err := in.openJournal(ctx); err != nil {
		return nil, nil, err
	}
	kit, err := in.openKitWith(ctx, setup.Options{Scrape: true, Uploads: true, MaxUpload: maxUpload, OutDir: server.OutDir(dir)})
	if err != nil {
		return nil, nil, err
	}
	runner, err := server.NewRunner(server.RunnerConfig{
		Journal: in.store, Dir: dir, Agent: adjusted(kit.Config, adjust), Interactive: []reckon.Tool{setup.AskUser()},
		Equip: kit.Equip, Describe: kit.Describe, Forget: kit.Drop,
	})
	return runner, kit, misuse(err)
}
