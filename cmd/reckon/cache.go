package main

import (
	"context"
	"errors"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
	"github.com/reckon/reckon/internal/datafile"
	"github.com/reckon/reckon/tools/data"
)

func newCache() *cobra.Command {
	var empty bool
	cmd := &cobra.Command{
		Use:   "cache",
		Short: "Show or empty the cache of imported files",
		Long: `Show the folders and the size of the cache of imported tables and documents, or
empty it. Files are read again when needed, but data from a pipe is lost.`,
		Example: "reckon cache --clear",
		Args:    needs(0, 0, "cache takes no argument; to empty it, use reckon cache --clear"),
	}
	cmd.Flags().BoolVar(&empty, "clear", false, "remove everything in it")
	settings.Actions(cmd.Flags(), "clear")
	return define(cmd, nil, func(_ context.Context, in *invocation, _ []string) error {
		imports, size, err := data.CacheSize("")
		if err != nil {
			return err
		}
		documents := datafile.Cache{Path: setup.DocumentCache()}
		text := humanize.Bytes(uint64(size)) + " in " + imports + "\n" + humanize.Bytes(uint64(documents.Size())) + " in " + documents.Path
		if !empty {
			return in.screen.Print(text)
		}
		if err := errors.Join(data.ClearCache(""), documents.Clear()); err != nil {
			return err
		}
		return in.screen.Print("Removed:\n" + text)
	})
}
