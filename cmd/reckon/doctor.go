package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/cmd/reckon/internal/display"
	"github.com/reckon/reckon/cmd/reckon/internal/doctor"
	"github.com/reckon/reckon/cmd/reckon/internal/live"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
)

func newDoctor() *cobra.Command {
	var install, asJSON, paid bool
	var maxCost float64
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what works on this machine, and how to fix the rest",
		Long: `Say what works on this machine, and how to fix the rest. It tries the model
with a request that is free, the journal, a query, a script, and any data and
MCP servers that you name. The exit code is 1 if something is broken.`,
		Example: "reckon doctor\nreckon doctor --agent analyst.yaml",
		Args:    needs(0, 0, "doctor takes no argument"),
	}
	cmd.Flags().BoolVar(&install, "install", false, "first install the pinned Python packages")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings as JSON")
	cmd.Flags().BoolVar(&paid, "live", false, "instead spend a few cents to check what reckon assumes of the API")
	cmd.Flags().Float64Var(&maxCost, "max-cost", 0.5, "`USD` the most that --live may spend (default 0.50)")
	settings.Actions(cmd.Flags(), "install", "live")
	groups := []settings.Group{settings.Tools, settings.Code, settings.Model, settings.Journal}
	return define(cmd, groups, func(ctx context.Context, in *invocation, _ []string) (err error) {
		if install {
			if err := setup.InstallPython(ctx, in.Settings, in.screen); err != nil {
				return err
			}
		}
		in.screen.Busy("Checking")
		var findings []doctor.Finding
		if !paid {
			findings = doctor.Examine(ctx, in.Settings)
		} else if kit, err := in.openKit(ctx); err != nil {
			return err
		} else if findings, err = live.Examine(ctx, kit.Config, maxCost); err != nil {
			return misuse(err)
		}
		in.screen.Busy("")
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if asJSON {
			err = in.printJSON(findings)
		} else {
			for _, f := range findings {
				mark := map[doctor.State]display.Mark{doctor.Works: display.Good, doctor.Limited: display.Warning, doctor.Broken: display.Bad}[f.State]
				err = in.screen.Finding(mark, f.Subject, f.Text)
			}
		}
		if err == nil && slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.State == doctor.Broken }) {
			return &exit{code: exitFailed}
		}
		return err
	})
}
