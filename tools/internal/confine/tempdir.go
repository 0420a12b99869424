package confine

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"
)

// MaxScratchFiles is how many files and folders fit in a private [Policy.Scratch].
const MaxScratchFiles = 10_000

// TempDir makes a temporary folder that is removed by remove or, however this
// process ends, by a small process that waits for that.
func TempDir(pattern string) (dir string, remove func() error, err error) {
	path, err := self()
	if err != nil {
		return "", nil, err
	}
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", nil, err
	}
	if dir, err = os.MkdirTemp(parent, pattern); err != nil {
		return "", nil, err
	}
	cmd := &exec.Cmd{Path: path, Args: []string{janitorName, dir}, SysProcAttr: detached()}
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		os.Remove(dir)
		return "", nil, err
	}
	return dir, sync.OnceValue(func() error {
		defer lifeline.Close()
		err := removeAll(dir)
		_ = cmd.Process.Kill() // it has nothing left to do
		_ = cmd.Wait()
		return err
	}), nil
}

// janitor removes dir once its standard input, which the parent holds, closes.
func janitor(dir string) (err error) {
	_, _ = io.Copy(io.Discard, os.Stdin)
	for range 20 { // a dying child may still be writing
		if err = removeAll(dir); err == nil {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return err
}

// removeAll is [os.RemoveAll] for a folder that a child wrote in, where it may
// have made folders that their owner cannot list.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = root.Chmod(path, 0o700) // what this cannot fix is reported below
		}
		return nil
	})
	return os.RemoveAll(dir)
}
