package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/cmd/reckon/internal/demo"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
)

// demoPrefix starts the id of a demo, which cannot be resumed.
const demoPrefix = "demo-"

func newDemo() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See it work on generated data, with no key",
		Long: `See it work on generated sales data, with no key and no network. A script stands
in for the model, so the cost is simulated. The queries, the Python and the
chart are real, and the answer is built from their results. It installs nothing.`,
		Args: needs(0, 0, "the demo has its own question; for yours, use reckon ask"),
	}
	return define(cmd, []settings.Group{settings.Code, settings.Journal, settings.Output}, func(ctx context.Context, in *invocation, _ []string) error {
		id := demoPrefix + strings.ToLower(rand.Text()[:7])
		folder := filepath.Join(setup.OutDir(in.Settings, id), "data")
		s, err := startDemo(ctx, in, id, folder)
		if err != nil {
			return err
		}
		in.screen.Note("This is a demo: a script stands in for the model, the data is generated and the cost is simulated. The tools are real.")
		in.screen.Asked(demo.Question)
		result, took := s.follow(ctx, s.asking(demo.Question, nil), false)
		if err := s.answer(result); err != nil {
			return err
		}
		in.screen.Outcome(result, took, "simulated")
		if err := exitOf(result.Status); err != nil {
			return err
		}
		if err := s.saveReport(ctx); err != nil {
			return err
		}
		in.screen.Aside("\nWith ANTHROPIC_API_KEY set, ask Claude yourself:\n  reckon chat --data " + quote(folder))
		return nil
	})
}

// startDemo writes the data to a folder, and starts the stand-in.
func startDemo(ctx context.Context, in *invocation, id, folder string) (_ *session, err error) {
	if in.Sources, err = demo.WriteData(folder); err != nil {
		return nil, misuse(fmt.Errorf("%w\nName a folder that can be written with --out DIR", err))
	}
	if in.Python == "" && (in.Code == "" || in.Code == "local") {
		// This names the pinned Python if it is there, and else the system's.
		if report, err := setup.CheckPython(ctx, in.Settings); err != nil {
			in.screen.Note("The demo goes on without Python: " + err.Error())
			in.Code = "off"
		} else if report.NeedsInstall {
			in.Python = report.Python
		}
	}
	model, err := demo.Listen(in.screen.Live())
	if err != nil {
		return nil, err
	}
	in.closers = append(in.closers, func() error { model.Close(); return nil })
	kit, err := in.openKit(ctx)
	if err != nil {
		return nil, err
	}
	config := kit.Config
	config.BaseURL, config.APIKey, config.Model, config.Models = model.URL, "none", demo.Model().ID, []claude.Model{demo.Model()}
	return in.startWith(ctx, config, id)
}
