//go:build !unix

package mcp

import (
	"os"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr { return nil }

func signalGroup(leader *os.Process, _ syscall.Signal) { _ = leader.Kill() }
