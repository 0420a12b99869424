//go:build unix

package python

import (
	"context"
	"fmt"
	"os"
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
	holds(t, filepath.Join(bin, "log"), "1\n")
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

func TestModelHearsOfMissingPackages(t *testing.T) {
	py := installation{Version: []int{3, 12, 1}, Packages: map[string]string{"numpy": "2.0", "scipy": "1.9", "pip": "25"}}
	if got, want := py.String(), "Python 3.12.1 with numpy 2.0, scipy 1.9; it lacks pandas, matplotlib, pyarrow"; got != want {
		t.Errorf("got %q", got)
	}
	c := newChat(t, Config{})
	found, err := c.box.python(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	delete(found.Packages, "pandas")
	c.ok("1", "it lacks pandas")
	c.is("1", "1")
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
}
