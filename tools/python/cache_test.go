//go:build unix

package python

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestPythonIsAskedAgainOnlyAfterAChange(t *testing.T) {
	venv, cache := t.TempDir(), t.TempDir()
	if out, err := exec.Command(needs(t).Executable, "-m", "venv", "--without-pip", venv).CombinedOutput(); err != nil {
		t.Skipf("no venv: %s", out)
	}
	sites, _ := filepath.Glob(filepath.Join(venv, "lib", "python*", "site-packages"))
	log := filepath.Join(t.TempDir(), "starts")
	writeFile(t, filepath.Join(sites[0], "log.pth"), fmt.Sprintf("import os; open(%q, 'w').close()\n", log))

	// Each sandbox stands for a new process.
	want := func(python string, starts bool, packages string) {
		t.Helper()
		c := newChat(t, Config{Python: python, InstallDir: cache})
		contains(t, c.box.state(t.Context(), c.job(), ""), "with "+packages+";")
		if started := os.Remove(log) == nil; started != starts {
			t.Errorf("with %s: Python started = %v", packages, started)
		}
	}
	python := filepath.Join(venv, "bin", "python")
	want(python, true, "the standard library")
	want(python, false, "the standard library")

	if err := os.Mkdir(filepath.Join(sites[0], "numpy-2.0.dist-info"), 0o755); err != nil {
		t.Fatal(err)
	}
	want(python, true, "numpy 2.0")
	want(python, false, "numpy 2.0")

	entries, _ := filepath.Glob(filepath.Join(cache, "*"))
	writeFile(t, entries[0], `{"Python":{"Execu`)
	want(python, true, "numpy 2.0")

	// This package arrives after Python has looked, and before it has ended.
	late := filepath.Join(sites[0], "pandas-3.0.dist-info")
	writeFile(t, filepath.Join(sites[0], "late.pth"), fmt.Sprintf("import os, atexit; atexit.register(os.makedirs, %q, exist_ok=True)\n", late))
	want(python, true, "numpy 2.0")
	want(python, true, "pandas 3.0, numpy 2.0")

	shim := filepath.Join(t.TempDir(), "python")
	if err := os.WriteFile(shim, fmt.Appendf(nil, "#!/bin/sh\nexec %q \"$@\"", python), 0o755); err != nil {
		t.Fatal(err)
	}
	want(shim, true, "pandas 3.0, numpy 2.0")
	want(shim, true, "pandas 3.0, numpy 2.0")
}
