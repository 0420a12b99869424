//go:build unix

package main

import (
	"errors"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// pollStdin reports whether a pipe on standard input has bytes in it, and whether its writer has gone.
func pollStdin(wait time.Duration) (waiting, ended bool) {
	polled := []unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(polled, int(wait.Milliseconds())); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	waiting, ended = polled[0].Revents&unix.POLLIN != 0, polled[0].Revents&unix.POLLHUP != 0
	if info, err := os.Stdin.Stat(); err == nil && runtime.GOOS == "darwin" { // where a pipe's end counts as input
		waiting = info.Size() > 0
	}
	return waiting, ended
}
