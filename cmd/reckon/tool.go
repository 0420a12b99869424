package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cmd/reckon/internal/display"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/tools/jsondoc"
)

func newTool() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tool [NAME [INPUT]]",
		Short: "Run one tool, with no model and no key",
		Long: `Run one tool on JSON input, and print what the model would get. An INPUT of - is
read from standard input. The exit code is 1 for an error result. With no INPUT
it describes the tool, and with no NAME it lists them all.`,
		Example: `reckon tool query_database --data sales.csv '{"sql": "SUMMARIZE sales"}'
reckon tool validate_json --data order.json '{"document": "order"}'
reckon tool run_python_code '{"code": "2 ** 100"}'`,
		Args: needs(0, 2, `give the tool's name and one JSON object in quotes, such as '{"sql": "SELECT 1"}'`),
	}
	return define(cmd, []settings.Group{settings.Tools, settings.Code, settings.Approvals, settings.Secrets}, func(ctx context.Context, in *invocation, args []string) (err error) {
		if len(args) == 2 {
			if args[1], err = argument(ctx, args[1]); err != nil {
				return err
			}
		}
		in.NoModel, in.AskModel, in.Tools = true, "off", append(in.Tools, "json", "market")
		in.NoTables = len(args) > 0 && slices.ContainsFunc(jsondoc.Tools(nil), func(t reckon.Tool) bool { return t.Name == args[0] })
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		agent, err := in.openAgent(ctx, func(c *reckon.Config) {
			if c.Approve == nil && in.screen.Interactive() {
				c.Approve = in.screen.Reviewer(cancel).Approve
			}
		})
		if err != nil {
			return err
		} else if len(args) == 0 {
			return listTools(in, agent.Tools())
		}
		tool, err := findTool(in, agent.Tools(), args[0])
		if err != nil {
			return err
		} else if len(args) == 1 {
			return in.screen.Print(tool.Description + "\n\nInput: " + string(tool.Schema))
		}
		return callTool(ctx, in, agent, tool.Name, args[1])
	})
}

func findTool(in *invocation, tools []reckon.Tool, name string) (reckon.Tool, error) {
	var names []string
	for _, t := range tools {
		names = append(names, t.Name)
		if t.Name == name {
			return t, nil
		}
	}
	switch {
	case name != "query_database":
		return reckon.Tool{}, misuse(fmt.Errorf("there is no tool %q%s\nRun 'reckon tool' to list them", name, settings.Suggest(name, append(names, "query_database"))))
	case len(in.Sources) == 0:
		return reckon.Tool{}, misuse(errors.New("query_database needs something to query: add --data FILE"))
	}
	return reckon.Tool{}, errors.New("the data has no table to query")
}

func listTools(in *invocation, tools []reckon.Tool) error {
	rows := [][]string{{"Tool", "Does"}}
	if len(in.Sources) == 0 {
		rows = append(rows, []string{"query_database", "Runs SQL on the files and databases of --data"})
	}
	for _, t := range tools {
		sentence, _, _ := strings.Cut(t.Description, ". ")
		rows = append(rows, []string{t.Name, display.Brief(sentence)})
	}
	return in.screen.Table(rows)
}

func callTool(ctx context.Context, in *invocation, agent *reckon.Agent, name, input string) error {
	out, failure := agent.CallTool(ctx, name, json.RawMessage(input))
	if ctx.Err() != nil {
		return &exit{code: exitCancelled}
	}
	if failure != nil {
		out.Text = failure.Error()
	}
	if json.Valid([]byte(out.Text)) {
		out.Text = display.SafeJSON([]byte(out.Text))
	}
	err := in.screen.Print(out.Text)
	for _, note := range out.Notes {
		in.screen.Note(note)
	}
	for _, file := range out.Files {
		in.screen.Say("Saved " + file)
	}
	if errors.Is(failure, reckon.ErrApprovalRequired) {
		in.screen.Say("To let it run, add --allow " + name)
	}
	if failure != nil && err == nil {
		return &exit{code: exitFailed}
	}
	return err
}
