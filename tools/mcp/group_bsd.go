//go:build unix && !linux

package mcp

import "syscall"

// Here a program learns of our death only from the end of its input.
func dieWithParent(*syscall.SysProcAttr) {}
