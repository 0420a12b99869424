package python

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// A cacheEntry is what a Python said of itself, and the state of its files at the time.
type cacheEntry struct {
	Python installation
	Stamp  string
}

// locateCached is [locate], with the answer kept in dir until that Python or its
// packages change. The model is told of missing packages in the first request,
// which would otherwise wait for Python to start.
func locateCached(ctx context.Context, dir, python string) (*installation, error) {
	program, err := exec.LookPath(python)
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if dir == "" || err != nil {
		return locate(ctx, python)
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q", []string{program, locateScript, os.Getenv("HOME"), os.Getenv("PYTHONUSERBASE")}))
	path := filepath.Join(dir, fmt.Sprintf("python-%x.json", key[:8]))

	var entry cacheEntry
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &entry) == nil && entry.Stamp == entry.Python.stamp() {
		return &entry.Python, nil
	}
	asked := time.Now()
	py, err := locate(ctx, python)
	if err != nil || py.Executable != program { // a shim, such as pyenv's, may choose another Python next time
		return py, err
	}
	stamp := py.stamp()
	if slices.ContainsFunc(py.Watched, func(folder string) bool { return changedSince(folder, asked) }) {
		return py, nil // the answer may be older than the stamp
	}
	// A file that is missing or half written only means asking again.
	if data, err := json.Marshal(cacheEntry{*py, stamp}); err == nil && os.MkdirAll(dir, 0o755) == nil {
		_ = os.WriteFile(path, data, 0o600)
	}
	return py, nil
}

func changedSince(path string, t time.Time) bool {
	info, err := os.Stat(path)
	return err == nil && info.ModTime().After(t)
}

// stamp returns a text that changes when the interpreter or its packages do.
func (py *installation) stamp() string {
	stamp, _ := filepath.EvalSymlinks(py.Executable)
	for _, path := range append([]string{py.Executable, filepath.Join(py.Prefix, "pyvenv.cfg")}, py.Watched...) {
		stamp += ";"
		if info, err := os.Stat(path); err == nil {
			stamp += fmt.Sprint(inode(info), " ", info.Size(), " ", info.ModTime().UnixNano())
		}
	}
	return stamp
}
