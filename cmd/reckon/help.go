package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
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
		list := []string{"Commands:"}
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				list = append(list, fmt.Sprintf("  %-12s%s", sub.Name(), sub.Short))
			}
		}
		sections = append(sections, strings.Join(list, "\n"))
	}
	for _, group := range append([]settings.Group{""}, runGroups...) {
		var list string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if settings.GroupOf(flag) == group && flag.Name != "help" {
				list += "\n" + flagHelp(flag)
			}
		})
		if list != "" {
			sections = append(sections, string(cmp.Or(group, "Flags"))+":"+list)
		}
	}
	if cmd.Flags().Lookup("agent") != nil {
		sections = append(sections, "A setting such as --max-cost is also the variable RECKON_MAX_COST and the key\nmax-cost in an agent file.")
	}
	fmt.Fprintln(cmd.OutOrStdout(), strings.Join(sections, "\n\n"))
}

// flagHelp moves a word in back quotes at the start of a flag's usage to the flag, as the name of its value.
func flagHelp(flag *pflag.Flag) string {
	const indent = 26
	name := "--" + flag.Name
	if flag.Shorthand != "" {
		name = "-" + flag.Shorthand + ", " + name
	}
	value, usage := pflag.UnquoteUsage(flag)
	usage = strings.ReplaceAll(ansi.Wrap(strings.TrimPrefix(usage, value+" "), 80-indent, ""), "\n", "\n"+strings.Repeat(" ", indent))
	return fmt.Sprintf("  %-*s %s", indent-3, name+" "+value, usage)
}

// explainFlag says what a flag takes, or which flag may have been meant.
func explainFlag(cmd *cobra.Command, err error) error {
	if e, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s: %w", e.GetFlag().Name, settings.Refusal(e.GetFlag(), e.GetValue(), e.Unwrap()))
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	return fmt.Errorf("%w%s", err, settings.Suggest("--"+unknown.GetSpecifiedName(), names))
}
