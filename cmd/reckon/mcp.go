package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/tools/mcp"
)

func newMCP() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Offer the tools to an MCP client",
		Long: `Offer the tools to an MCP client on standard input and output: the JSON tools,
those of --data, --tools and --mcp, and run_python_code over them all. No model
is asked. A call that needs approval is refused, unless --allow names its tool.`,
		Example: `reckon mcp --data sales.csv --tools market`,
		Args:    needs(0, 0, "mcp takes no argument; give other servers with --mcp FILE"),
	}
	return define(cmd, []settings.Group{settings.Tools, settings.Code, settings.Approvals, settings.Secrets}, func(ctx context.Context, in *invocation, _ []string) error {
		// The client is a model too, so only a tool's name allows it.
		in.Approvals = "ask"
		in.NoModel, in.AskModel, in.Tools = true, "off", append(in.Tools, "json")
		agent, err := in.openAgent(ctx)
		if err != nil {
			return err
		}
		if in.screen.Interactive() {
			in.screen.Aside("Waiting for an MCP client on standard input. Ctrl-C stops.")
		}
		return mcp.Serve(ctx, agent, os.Stdin, os.Stdout)
	})
}
