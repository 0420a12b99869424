package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/cmd/reckon/internal/demo"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
	"github.com/reckon/reckon/server"
)

const (
	demoPrefix = "demo-" // starts the id of a demo, which cannot be resumed
	demoUser   = "demo"  // of the page
)

func newDemo() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See it work on generated data, with no key",
		Long: `See it work on generated sales data, with no key and no network. A script stands
in for the model, so the cost is simulated. The queries, the Python and the
chart are real, and the answer is built from their results. It installs nothing.`,
		Args: needs(0, 0, "the demo has its own question; for yours, use reckon ask"),
	}
	web := cmd.Flags().Bool("web", false, "open it in the web page, as reckon serve offers it")
	settings.Actions(cmd.Flags(), "web")
	return define(cmd, []settings.Group{settings.Code, settings.Journal, settings.Output}, func(ctx context.Context, in *invocation, _ []string) error {
		if *web {
			return serveDemo(ctx, in)
		}
		id := demoPrefix + strings.ToLower(rand.Text()[:7])
		folder := filepath.Join(setup.OutDir(in.Settings, id), "data")
		standIn, err := prepareDemo(ctx, in, folder, in.screen.Live())
		if err != nil {
			return err
		}
		s, err := in.start(ctx, id, standIn)
		if err != nil {
			return err
		}
		in.screen.Note(demoNote)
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

// serveDemo serves the page on a free port. It keeps nothing, so its runs never mix with those of a real server.
func serveDemo(ctx context.Context, in *invocation) error {
	folder, remove, err := newWorkDir()
	if err != nil {
		return err
	}
	in.closers, in.Journal = append(in.closers, remove), "off"
	f := serveFlags{addr: "127.0.0.1:0", user: demoUser, Config: server.Config{Suggestions: []string{demo.Question}}}
	standIn, err := prepareDemo(ctx, in, filepath.Join(folder, "data"), true)
	if err != nil {
		return err
	}
	in.screen.Note(demoNote)
	return f.serve(ctx, in, standIn)
}

const demoNote = "This is a demo: a script stands in for the model, the data is generated and the cost is simulated. The tools are real."

// prepareDemo writes the data to a folder and starts the stand-in. It returns what gives that to an agent.
func prepareDemo(ctx context.Context, in *invocation, folder string, paced bool) (standIn adjustment, err error) {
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
	model, err := demo.Listen(paced)
	if err != nil {
		return nil, err
	}
	in.closers = append(in.closers, func() error { model.Close(); return nil })
	return func(c *reckon.Config) {
		c.BaseURL, c.APIKey, c.Model, c.Models = model.URL, "none", demo.Model().ID, []claude.Model{demo.Model()}
	}, nil
}
