package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"
)

// savePipes reads the pipes among the sources into files, so that a run can be resumed with them.
func (in *invocation) savePipes(ctx context.Context, command string, args []string) (err error) {
	in.stdinRead = slices.Contains(args, "-") || command == "chat" || command == "mcp"
	defer in.screen.Busy("")
	for i, source := range in.Sources {
		if source.IsStdin() && in.stdinRead {
			return errors.New("--data -: standard input is needed for something else here. Give the data as a file, or as --data <(COMMAND)")
		}
		in.stdinRead = in.stdinRead || source.IsStdin()
		in.screen.Busy("Reading " + source.Name())
		if in.Sources[i], err = source.Saved(ctx); err != nil {
			return fmt.Errorf("--data %w", err)
		}
	}
	return nil
}

// mindStdin keeps a run from being paid for while its data sits unread on standard
// input. It reads nothing, since that may be the list which a shell's loop is going through.
func (in *invocation) mindStdin() error {
	const advice = "add --data - to use it as the table stdin, or < /dev/null to leave it"
	info, err := os.Stdin.Stat()
	if in.stdinRead || err != nil || !info.Mode().IsRegular() && info.Mode()&fs.ModeNamedPipe == 0 {
		return nil
	}
	hasOwnData := len(in.Sources) > 0 || len(in.Tools) > 0 || in.MCP != ""
	wait := 250 * time.Millisecond // for the command before this one to begin
	if hasOwnData {
		wait = 0
	}
	waiting, ended := info.Size() > 0, true
	if !info.Mode().IsRegular() {
		waiting, ended = pollStdin(wait)
	}
	switch {
	case waiting && !hasOwnData && !info.Mode().IsRegular():
		return misuse(errors.New("data is being piped in, and would be ignored: " + advice))
	case waiting, !ended && !hasOwnData:
		in.screen.Note("Standard input is not read: " + advice + ".")
	}
	return nil
}
