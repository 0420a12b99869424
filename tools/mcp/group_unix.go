//go:build unix

package mcp

import (
	"os"
	"syscall"
)

// ownGroup keeps a program and its children together, and out of reach of the terminal's Ctrl-C.
func ownGroup() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: true}
	dieWithParent(attr)
	return attr
}

func signalGroup(leader *os.Process, signal syscall.Signal) {
	_ = syscall.Kill(-leader.Pid, signal) // it may be empty by now
}
