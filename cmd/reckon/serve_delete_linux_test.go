package main

import (
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestServeEndsTheInterpreterOfWhatIsDeleted(t *testing.T) {
	t.Parallel()
	if interpreter() == "" {
		t.Skip("there is no Python")
	}
	h := startHost(t, serveCommand(t, t.TempDir(), relaying(t).URL)).signIn()
	// A confined interpreter has its own process ids, so each gives itself a name by which it can be found.
	begin := func() (run string, lives func() bool) {
		run = h.ask("/v1/runs", `run_python_code {"code":"import ctypes, secrets; name = secrets.token_hex(6); ctypes.CDLL(None).prctl(15, name.encode()); print(name)"}`)
		name := h.outcome(run).Get("answer").Str
		return run, func() bool {
			threads, _ := filepath.Glob("/proc/[0-9]*/task/*/comm")
			return slices.ContainsFunc(threads, func(file string) bool {
				comm, _ := os.ReadFile(file)
				return name != "" && strings.TrimSpace(string(comm)) == name
			})
		}
	}
	_, otherLives := begin()
	for _, route := range []string{"/v1/conversations/ID", "/v1/runs/ID/files"} {
		run, lives := begin()
		if !lives() {
			t.Fatalf("the interpreter is not found: %s", h.get(run))
		}
		if status, text := h.do("DELETE", strings.Replace(route, "ID", path.Base(run), 1), "", nil); status != http.StatusOK {
			t.Fatalf("DELETE %s: %d %s", route, status, text)
		}
		if !eventually(func() bool { return !lives() }) {
			t.Errorf("the interpreter outlives DELETE %s", route)
		}
	}
	if !otherLives() {
		t.Error("another conversation has lost its interpreter")
	}
}
