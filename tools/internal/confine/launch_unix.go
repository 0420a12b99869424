//go:build darwin || (linux && (amd64 || arm64))

package confine

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// command returns the launcher. That inherits the environment, which other
// packages' init functions may count on, and drops it when it becomes the child.
func (l launch) command(h host) (*exec.Cmd, error) {
	path, err := self()
	if err != nil {
		return nil, err
	}
	l.level = h.level
	args, err := l.args()
	if err != nil {
		return nil, err
	}
	return &exec.Cmd{Path: path, Args: args, ExtraFiles: l.ExtraFiles, SysProcAttr: h.attributes()}, nil
}

// detached keeps a process out of reach of the terminal and its Ctrl-C.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// dropInherited keeps from the child any descriptor that the parent was itself
// started with. The folder lists this process's descriptors.
func (l launch) dropInherited(folder string) error {
	entries, err := os.ReadDir(folder)
	for _, e := range entries {
		if fd, _ := strconv.Atoi(e.Name()); fd >= 3+l.files {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}
