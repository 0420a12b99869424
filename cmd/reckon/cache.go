package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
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
		documents := setup.DocumentCache()
		text := humanize.Bytes(uint64(size)) + " in " + imports + "\n" + humanize.Bytes(sizeOf(documents)) + " in " + documents
		if !empty {
			return in.screen.Print(text)
		}
		if err := errors.Join(data.ClearCache(""), os.RemoveAll(documents)); err != nil {
			return err
		}
		return in.screen.Print("Removed:\n" + text)
	})
}

// sizeOf returns the bytes of the files under a folder, as far as they can be listed.
func sizeOf(dir string) (size uint64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			size += uint64(info.Size())
		}
		return nil
	})
	return size
}
