package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/reckon/reckon"
)

const (
	exitFailed    = 1
	exitUsage     = 2
	exitStopped   = 3
	exitWaiting   = 4
	exitRegressed = 5
	exitCancelled = 130
	exitPipe      = 141 // as a shell reports SIGPIPE
)

// An exit is an error that sets the exit code. Without a cause, the user has already been told.
type exit struct {
	code  int
	cause error
}

func (e *exit) Error() string { return fmt.Sprintf("exit %d: %v", e.code, e.cause) }

// misuse marks an error, or nil, as one that the user must fix before anything is sent.
func misuse(err error) error {
	if err == nil {
		return nil
	}
	return &exit{exitUsage, err}
}

// isOutputError reports whether an error is that of a write to standard output.
func isOutputError(err error) bool {
	e, ok := errors.AsType[*fs.PathError](err)
	return ok && e.Path == os.Stdout.Name()
}

// exitOf returns nil for a run that is done, and otherwise the exit that its status calls for.
func exitOf(status reckon.Status) error {
	switch status {
	case reckon.Done:
		return nil
	case reckon.MaxRounds, reckon.MaxCost, reckon.Stuck, reckon.Refused, reckon.Truncated:
		return &exit{code: exitStopped}
	case reckon.AwaitingApproval:
		return &exit{code: exitWaiting}
	case reckon.Cancelled, reckon.Interrupted:
		return &exit{code: exitCancelled}
	}
	return &exit{code: exitFailed}
}
