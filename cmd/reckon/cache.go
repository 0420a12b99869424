package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/tools/data"
)

func newCache() *cobra.Command {
	var empty bool
	cmd := &cobra.Command{
		Use:   "cache",
		Short: "Show or empty the cache of imported files",
		Long: `Show the folder and the size of the cache of imported files, or empty it. Files
are imported again when needed, but data that came through a pipe is lost.`,
		Example: "reckon cache --clear",
		Args:    needs(0, 0, "cache takes no argument; to empty it, use reckon cache --clear"),
	}
	cmd.Flags().BoolVar(&empty, "clear", false, "remove everything in it")
	settings.Actions(cmd.Flags(), "clear")
	return define(cmd, nil, func(_ context.Context, in *invocation, _ []string) error {
		folder, size, err := data.CacheSize("")
		if err != nil {
			return err
		} else if !empty {
			return in.screen.Print(fmt.Sprintf("%s in %s", humanize.Bytes(uint64(size)), folder))
		} else if err := data.ClearCache(""); err != nil {
			return err
		}
		return in.screen.Print(fmt.Sprintf("Removed %s from %s", humanize.Bytes(uint64(size)), folder))
	})
}
