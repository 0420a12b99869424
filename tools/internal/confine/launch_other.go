//go:build !darwin && !(linux && (amd64 || arm64))

package confine

import (
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
)

func probe() (host, error) {
	return host{}, fmt.Errorf("%w: %s/%s is not supported; use Linux on amd64 or arm64, as in WSL 2 or a container",
		ErrUnavailable, runtime.GOOS, runtime.GOARCH)
}

// command runs the child directly: there is nothing for a launcher to set up.
func (l launch) command(host) (*exec.Cmd, error) {
	env := append([]string{}, l.Env...) // nil would mean the parent's
	return &exec.Cmd{Path: l.path, Args: l.argv, Dir: l.Dir, Env: env, ExtraFiles: l.ExtraFiles}, nil
}

func (launch) run() error { return ErrUnavailable }

func detached() *syscall.SysProcAttr { return nil }
