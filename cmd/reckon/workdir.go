package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// newWorkDir makes the temporary folder of a server or worker, which holds
// users' uploads, and removes those that killed processes have left.
//
// A process holds a lock beside its folder, and makes the folder only once it
// has the lock. So a folder whose lock is free has been abandoned.
func newWorkDir() (dir string, remove func() error, err error) {
	const prefix, lockName, dirName = "reckon-serve-", "lock", "runs"
	temp, err := filepath.EvalSymlinks(os.TempDir())
	if err != nil {
		return "", nil, err
	}
	others, _ := os.ReadDir(temp) // what cannot be removed is left for the system
	for _, other := range others {
		if !other.IsDir() || !strings.HasPrefix(other.Name(), prefix) {
			continue
		}
		home := filepath.Join(temp, other.Name())
		if _, err := os.Stat(filepath.Join(home, dirName)); err != nil {
			continue
		}
		probe := flock.New(filepath.Join(home, lockName), flock.SetFlag(os.O_RDONLY))
		free, _ := probe.TryRLock()
		probe.Close()
		if free {
			os.RemoveAll(home)
		}
	}

	home, err := os.MkdirTemp(temp, prefix)
	if err != nil {
		return "", nil, err
	}
	dir = filepath.Join(home, dirName)
	lock := flock.New(filepath.Join(home, lockName))
	remove = func() error { return errors.Join(os.RemoveAll(dir), lock.Close(), os.RemoveAll(home)) }
	if err = lock.Lock(); err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if err != nil {
		return "", nil, errors.Join(err, remove())
	}
	return dir, remove, nil
}
