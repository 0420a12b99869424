//go:build unix

package main

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/reckontest"
)

// The command is killed the first time that it makes each request about a batch, once the API has dealt with that.
func TestMapGoesOnAfterKills(t *testing.T) {
	t.Parallel()
	const rows = 5
	var failed sync.Map
	model := reckontest.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		fault, ok := map[string]reckontest.Turn{"row1": reckontest.Expire(), "row3": reckontest.Fail(500, "")}[r.Question]
		if _, again := failed.LoadOrStore(r.Question, true); ok && !again {
			return fault
		}
		return reckontest.Say("re " + r.Question)
	}))
	var mu sync.Mutex
	var cmd *exec.Cmd
	made := map[string]bool{}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		request := fmt.Sprint(r.Method, r.URL.Path, r.ContentLength)
		if made[request] {
			model.ServeHTTP(w, r)
			return
		}
		made[request] = true
		model.ServeHTTP(httptest.NewRecorder(), r)
		_ = cmd.Process.Kill()
		<-r.Context().Done()
	}))
	defer front.Close()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "rows.csv"), []byte("n,text\n0,row0\n1,row1\n2,row2\n3,row3\n4,row4\n"), 0o600); err != nil {
		t.Fatal(err)
	}

	var out strings.Builder
	kills := 0
	for ; ; kills++ {
		out.Reset()
		mu.Lock()
		cmd = exec.CommandContext(t.Context(), "reckon", "map", "--data", "rows.csv", "--batch", "{text}")
		cmd.Dir, cmd.Env, cmd.Stdout = dir, environment(dir, front.URL), &out
		err := cmd.Start()
		mu.Unlock()
		if err == nil {
			err = cmd.Wait()
		}
		if err == nil {
			break
		} else if !strings.Contains(err.Error(), "killed") || kills == 20 {
			t.Fatalf("after %d kills: %v: %s", kills, err, &out)
		}
	}

	lines, usd, paid := strings.Split(strings.TrimSpace(out.String()), "\n"), 0.0, 0
	for i, line := range lines {
		usd += gjson.Get(line, "cost_usd").Num
		if gjson.Get(line, "answer").Str != fmt.Sprint("re row", i) {
			t.Errorf("line %d is %s", i+1, line)
		}
	}
	for _, r := range model.Requests() {
		if r.Cost > 0 {
			paid++
		}
	}
	if kills < 6 || len(lines) != rows || paid != rows || math.Abs(usd-model.Cost()) > 1e-5 {
		t.Errorf("after %d kills, %d lines give $%f, and %d replies were billed at $%f", kills, len(lines), usd, paid, model.Cost())
	}
}
