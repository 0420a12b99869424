//go:build unix

package python

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/corpus"
)

// fakeUV puts on PATH the test's Python as python3, and a uv whose install step
// is the given shell code. It returns that folder, where uv logs each install.
func fakeUV(t *testing.T, install string) string {
	bin, python := t.TempDir(), needs(t).Executable
	for name, script := range map[string]string{
		"python3": fmt.Sprintf(`exec %q "$@"`, python),
		"uv": fmt.Sprintf(`bin=%q
if [ "$1" = venv ]; then for dir; do :; done; mkdir -p "$dir/bin" && cp "$bin/python3" "$dir/bin/python"; exit; fi
grep -c '^pandas==' >> "$bin/log"
%s`, bin, install),
	} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin+":/usr/bin:/bin")
	return bin
}

func TestConcurrentInstallsInstallOnce(t *testing.T) {
	bin, dir := fakeUV(t, "sleep 0.2"), t.TempDir()
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			if python, err := Install(t.Context(), dir, nil); err != nil || !strings.HasPrefix(python, dir) {
				t.Errorf("got %q, %v", python, err)
			}
		})
	}
	wg.Wait()
	holds(t, filepath.Join(bin, "log"), "1\n0\n") // pandas is in the first of two parts
}

func TestInstallWaitsForNeedAndOutlivesAScript(t *testing.T) {
	bin := fakeUV(t, `until [ -e "$bin/go" ]; do sleep 0.02; done; echo fetched`)
	var progress strings.Builder
	c := newChat(t, Config{InstallDir: t.TempDir(), Progress: &progress})
	c.box.warm()
	if report, err := c.box.Check(t.Context()); err != nil || !report.NeedsInstall || progress.Len() > 0 {
		t.Fatalf("before any script: %+v, %v, %q", report, err, progress.String())
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := c.send(ctx, "1")
	contains(t, fmt.Sprint(err), "has not run", "still being prepared")

	writeFile(t, filepath.Join(bin, "go"), "")
	c.ok("6 * 7", "42")
	contains(t, progress.String(), "MB", "fetched")
	holds(t, filepath.Join(bin, "log"), "1\n")
	if c.box.needsInstall() {
		t.Error("the environment is not marked as ready")
	}
}

func TestOfflineUsesTheSystemsPython(t *testing.T) {
	fakeUV(t, "echo no route to the index >&2; exit 2")
	c := newChat(t, Config{InstallDir: t.TempDir()})
	contains(t, fmt.Sprint(c.ok("6 * 7", "42").Notes), "system's Python", "no route to the index")
	if !c.box.needsInstall() {
		t.Error("a failed environment counts as ready")
	}
}

func TestLargePackagesWaitForTheirFirstImport(t *testing.T) {
	bin := fakeUV(t, `for last; do :; done
case $last in *.partial) [ -e "$bin/online" ] || { echo no route >&2; exit 2; }; echo 'origin = "pinned"' > "$last/patsy.py"; esac`)
	// This Python has no packages, and a lib folder that scripts may read.
	dir := t.TempDir()
	env := environmentIn(dir)
	if out, err := exec.Command(needs(t).Executable, "-m", "venv", "--without-pip", string(env)).CombinedOutput(); err != nil {
		t.Skipf("no venv: %s", out)
	}
	writeFile(t, env.marker(), "")
	c := newChat(t, Config{InstallDir: dir})
	c.ok("x = 1")
	c.fails("import nonesuch", "ModuleNotFoundError", "Nothing can be installed")
	if _, err := os.Stat(filepath.Join(bin, "log")); err == nil {
		t.Fatal("something was installed before it was needed")
	}
	c.fails("import patsy", "could not install scipy", "no route")
	writeFile(t, filepath.Join(bin, "online"), "")
	c.is("import patsy; patsy.origin, x", "('pinned', 1)")
	c.other("second").is("import patsy; patsy.origin", "pinned")
	holds(t, filepath.Join(bin, "log"), "0\n0\n") // two attempts, and neither at pandas
}

func TestRealInstall(t *testing.T) {
	if !corpus.Size(false, true) {
		t.Skip("downloads the pinned packages: set RECKON_FULL=1")
	}
	c := newChat(t, Config{InstallDir: t.TempDir(), Progress: t.Output()})
	if _, err := c.box.python(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := c.ok("import pandas as pd, pyarrow; _ = pd.Series([1, 2]).plot()"); len(got.Attachments) != 1 || got.Notes != nil {
		t.Errorf("%d figures, notes %q", len(got.Attachments), got.Notes)
	}
	c.patience = 10 * time.Minute
	c.is("round(float(pd.Series([1, 2, 3]).corr(pd.Series([1, 3, 2]), method='spearman')), 2)", "0.5")
	c.ok("import seaborn, sklearn.cluster, statsmodels.api")
}
