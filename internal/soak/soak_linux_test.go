package soak

import (
	"flag"
	"maps"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/tools/python"
)

const atOnce = 24

var (
	runs = flag.Int("runs", corpus.Size(150, 10_000), "how many runs to soak")
	seed = flag.Uint64("seed", 1, "chooses the runs, though not their timing")
)

func TestSoak(t *testing.T) {
	if _, err := python.Confinement(); err != nil {
		t.Skip(err)
	}
	dir, scratch := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", scratch)
	httptest.NewServer(nil).Close() // the runtime keeps the descriptors of its poller
	known, start := goleak.IgnoreCurrent(), measure()

	counts := &tally{counts: map[string]int{}}
	t.Run("open", func(t *testing.T) {
		w := newWorld(t, dir)
		warmUp := *runs / 5
		w.soak(t, 0, warmUp, counts)
		warm := measure()
		w.soak(t, warmUp, *runs, counts)
		// Pools may have filled since, but nothing may grow with the runs.
		end := settle(t, usage{warm.goroutines + 40, warm.descriptors + 40, warm.children + 12, warm.heap + 4<<20})
		t.Logf("after %d runs %+v; after %d runs %+v", warmUp, warm, *runs, end)
	})
	limit := start
	limit.heap += 4 << 20 // for what packages set up on first use
	t.Logf("at the start %+v; with all closed %+v", start, settle(t, limit))
	goleak.VerifyNone(t, known)
	if left := must(os.ReadDir(scratch)); len(left) > 0 {
		t.Errorf("temporary files are left: %v", left)
	}

	for _, what := range slices.Sorted(maps.Keys(counts.counts)) {
		t.Logf("%7d %s", counts.counts[what], what)
	}
	for _, what := range []string{
		"status: cancelled", "status: interrupted", "status: failed", "status: max_cost", "status: awaiting_approval", "plans reviewed", "reruns",
		"fault: 429", "fault: 529", "fault: cut", "fault: stall", "fault: malformed", "thread: create", "thread: continue",
		"batch: expired", "batch: errored", "batch: 429", "batch: answer lost", "batch: cut", "job: stopped", "job: done",
		"call: query_database", "call: maths__double", "call: run_python_code", "call: delegate", "call: consult", "call: pay", "call: denied",
	} {
		if counts.counts[what] == 0 {
			t.Errorf("no run had %q", what)
		}
	}
}

// soak plays the runs from first up to end.
func (w *world) soak(t *testing.T, first, end int, counts *tally) {
	// Few runs have code, since a fresh interpreter costs as much as dozens of others.
	codeEvery := min(max(*runs/6, 1), 60)
	var workers sync.WaitGroup
	next := make(chan int)
	for range atOnce {
		workers.Go(func() {
			for n := range next {
				random := rand.New(rand.NewPCG(*seed, uint64(n)))
				s := newScenario(n, random, n%codeEvery == 0, counts)
				if err := w.play(t, s, random); err != nil {
					t.Errorf("%s %+v: %v", s.id, s.setup, err)
				}
			}
		})
	}
	for n := first; n < end; n++ {
		next <- n
	}
	close(next)
	workers.Wait()
	w.transport.CloseIdleConnections()
}

// A tally counts what has happened, to show that the soak has covered it.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[what]++
}

type usage struct{ goroutines, descriptors, children, heap int }

func measure() usage {
	descriptors := len(must(os.ReadDir("/proc/self/fd"))) // before finalizers close any
	children := 0
	for _, path := range must(filepath.Glob("/proc/[0-9]*/status")) {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), "\nPPid:\t"+strconv.Itoa(os.Getpid())+"\n") {
			children++
		}
	}
	runtime.GC()
	runtime.GC() // the second empties the pools
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return usage{runtime.NumGoroutine(), descriptors, children, int(memory.HeapAlloc)}
}

// settle waits for the usage to come down to a limit.
func settle(t *testing.T, limit usage) usage {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		u := measure()
		if u.goroutines <= limit.goroutines && u.descriptors <= limit.descriptors && u.children <= limit.children && u.heap <= limit.heap {
			return u
		}
		if time.Now().After(deadline) {
			t.Errorf("%+v is still in use, above %+v", u, limit)
			return u
		}
	}
}
