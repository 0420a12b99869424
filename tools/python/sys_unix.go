//go:build unix

package python

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"syscall"
)

// pause stops a process, or lets it go on.
func pause(p *os.Process, paused bool) {
	signal := syscall.SIGCONT
	if paused {
		signal = syscall.SIGSTOP
	}
	_ = p.Signal(signal) // fails only for one that has exited
}

// tryLock takes an exclusive lock that lasts until f is closed, if it is free.
func tryLock(f *os.File) (bool, error) {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

func inode(info fs.FileInfo) string { return strconv.FormatUint(info.Sys().(*syscall.Stat_t).Ino, 10) }
