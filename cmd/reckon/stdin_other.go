//go:build !unix

package main

import "time"

// pollStdin cannot look into a pipe here without reading it, so it takes the pipe to be open and empty.
func pollStdin(time.Duration) (waiting, ended bool) { return false, false }
