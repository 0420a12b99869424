package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reckon/reckon/cmd/reckon/internal/settings"
)

func init() { cobra.EnableCommandSorting = false }

// printHelp is cobra's help with the flags under headings, in 80 columns.
func printHelp(cmd *cobra.Command, _ []string) {
	usage := cmd.UseLine()
	if cmd.HasSubCommands() {
		usage = cmd.CommandPath() + " COMMAND"
	}
	sections := []string{strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short+".")), "Usage:\n  " + usage}
	if cmd.HasExample() {
		sections = append(sections, "Examples:\n  "+strings.ReplaceAll(cmd.Example, "\n", "\n  "))
	}
	if cmd.HasSubCommands() {
		list := "Commands:"
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				list += fmt.Sprintf("\n  %-12s%s", sub.Name(), sub.Short)
			}
		}
		sections = append(sections, list)
	}
	for _, group := range append([]settings.Group{""}, runGroups...) {
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.SortFlags = false
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if settings.GroupOf(flag) == group && flag.Name != "help" {
				flags.AddFlag(flag)
			}
		})
		if flags.HasFlags() {
			sections = append(sections, fmt.Sprintf("%s:\n%s", cmp.Or(group, "Flags"), strings.TrimRight(flags.FlagUsagesWrapped(80), "\n")))
		}
	}
	if cmd.Flags().Lookup("agent") != nil {
		sections = append(sections, "A setting such as --max-cost is also the variable RECKON_MAX_COST and the key\nmax-cost in an agent file.")
	}
	fmt.Fprintln(cmd.OutOrStdout(), strings.Join(sections, "\n\n"))
}
