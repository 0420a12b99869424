//go:build unix

package bulk_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/bulk"
	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/journal"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

var (
	jobs = flag.Int("jobs", corpus.Size(12, 600), "how many jobs to kill")
	seed = flag.Uint64("seed", 1, "chooses the jobs, their faults and their kills, though not their timing")
)

// doomed is the question of a row whose replies are billed, and never of use.
const doomed = "q1"

// A victim is one process that runs a job. It kills itself at a point: there is one before and after each append and each request.
type victim struct {
	URL, Journal  string
	Rows          int
	Point         int64
	Start         time.Time // by its clock, which skips every wait
	MaxCost       float64
	Batch, NoWait bool
}

// A report is what a victim that was not killed has seen.
type report struct {
	Each            []string // a line for each call of Job.Each
	Ended           bool     // every row has its result
	Capped          bool
	Stop            string // any other reason why it has not ended
	USD, ListedUSD  float64
	CostIsEstimated bool
}

// mortal is a victim's journal and transport.
type mortal struct {
	store *journal.Store
	left  atomic.Int64 // points until the kill
}

func (m *mortal) pass() {
	if m.left.Add(-1) == 0 {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}

func (m *mortal) RoundTrip(r *http.Request) (*http.Response, error) {
	m.pass()
	defer m.pass()
	r = r.Clone(r.Context())
	r.Header.Set("Clock", time.Now().Format(time.RFC3339Nano))
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(r) // an idle connection would stop the clock
}

func (m *mortal) Claim(ctx context.Context, id string, known int) (reckon.Claim, []record.Entry, error) {
	claim, entries, err := m.store.Claim(ctx, id, known)
	return mortalClaim{claim, m}, entries, err
}

type mortalClaim struct {
	reckon.Claim
	*mortal
}

func (c mortalClaim) Append(ctx context.Context, entries []record.Entry, ended *reckon.Result) error {
	c.pass()
	defer c.pass()
	return c.Claim.Append(ctx, entries, ended)
}

func (v *victim) run(t *testing.T) {
	time.Sleep(time.Until(v.Start))
	m := &mortal{store: must(journal.Open(t.Context(), v.Journal))}
	defer m.store.Close()
	m.left.Store(v.Point)
	cfg := reckon.Config{BaseURL: v.URL, APIKey: "test", HTTPClient: &http.Client{Transport: m}, Journal: m}
	cheap := cfg
	cheap.Model = "claude-haiku-5-5"
	cfg.Tools = []reckon.Tool{script(), bulk.AskModel(must(reckon.New(cheap)))}

	var seen report
	var last bulk.Progress
	results, err := bulk.Map(t.Context(), must(reckon.New(cfg)), bulk.Job{
		ID: "j", Batch: v.Batch, NoWait: v.NoWait, MaxCost: v.MaxCost, Parallel: 4,
		Progress: func(p bulk.Progress) { last = p },
		Each: func(i int, r *reckon.Result) {
			seen.Each = append(seen.Each, fmt.Sprint(i, " ", r.Status, " ", r.Answer))
		},
	}, numbered(v.Rows))
	for _, r := range results {
		if r.CostUSD != nil {
			seen.USD, seen.CostIsEstimated = seen.USD+*r.CostUSD, seen.CostIsEstimated || r.CostEstimated
		}
	}
	seen.Capped, seen.Stop = errors.Is(err, bulk.ErrMaxCost), fmt.Sprint(err)
	seen.Ended = last.Done+last.Stopped == v.Rows && !seen.Capped
	seen.ListedUSD = *must(m.store.Get(t.Context(), "j")).CostUSD
	must(0, json.NewEncoder(os.Stdout).Encode(seen))
}

// live runs the victim in a process of its own, and returns nil if that was killed.
func (v *victim) live(t *testing.T, api *faultyAPI) *report {
	var out bytes.Buffer
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestAJobOutlivesKillsAndFaults$", "-test.timeout=5m")
	cmd.Env = append(os.Environ(), "BULK_TEST_VICTIM="+string(must(json.Marshal(v))), "GORACE=atexit_sleep_ms=0")
	cmd.Stdout, cmd.Stderr = &out, os.Stderr
	api.mu.Lock()
	must(0, cmd.Start())
	api.client = cmd.Process
	api.mu.Unlock()
	if err := cmd.Wait(); err != nil && strings.Contains(err.Error(), "killed") {
		return nil
	} else if err != nil {
		t.Fatalf("%+v: %v: %s", v, err, &out)
	}
	var seen report
	must(0, json.NewDecoder(&out).Decode(&seen))
	return &seen
}

// Whatever fails, and wherever its processes are killed, a job goes on to give each
// row one result. It pays for no batched request twice, counts all that it pays, and keeps to its cap.
func TestAJobOutlivesKillsAndFaults(t *testing.T) {
	if spec := os.Getenv("BULK_TEST_VICTIM"); spec != "" {
		var v victim
		must(0, json.Unmarshal([]byte(spec), &v))
		synctest.Test(t, v.run)
		return
	}
	t.Parallel()
	var mu sync.Mutex
	counts := map[string]int{}
	count := func(what string) {
		mu.Lock()
		defer mu.Unlock()
		counts[what]++
	}
	t.Cleanup(func() {
		t.Log(counts)
		for _, what := range append([]string{"kill", "cap", "expired", "errored", "results end early", "list is garbled"}, creationFaults...) {
			if counts[what] == 0 && counts["job"] >= len(creationFaults) {
				t.Errorf("no job had %q", what)
			}
		}
	})
	for n := range *jobs {
		t.Run(fmt.Sprint("job ", n), func(t *testing.T) {
			t.Parallel()
			playJob(t, n, count)
			count("job")
		})
	}
}

func playJob(t *testing.T, n int, count func(string)) {
	random := rand.New(rand.NewPCG(*seed, uint64(n)))
	api := newFaultyAPI(t, n, rand.New(rand.NewPCG(random.Uint64(), 0)), count)
	front := httptest.NewServer(api)
	defer front.Close()
	v := victim{URL: front.URL, Journal: filepath.Join(t.TempDir(), "journal.db"), Rows: 2 + random.IntN(6), MaxCost: pick(random, 0.03, 0.3, 5)}

	var seen *report
	for life, kills := 0, 1+random.IntN(3); seen == nil || !seen.Ended; life++ {
		if life == 100 {
			t.Fatalf("the job does not end: %+v", seen)
		}
		v.Start, v.Point = api.now().Add(pick(random, 0, time.Second, time.Hour)), 0
		v.Batch, v.NoWait = random.IntN(8) > 0 || !api.spoilt.Load(), random.IntN(4) == 0
		if life < kills {
			v.Point = 1 + random.Int64N(int64(10+10*v.Rows))
		}
		seen = v.live(t, api)
		if api.Cost() > v.MaxCost {
			t.Fatalf("$%f is billed, and the cap is $%f", api.Cost(), v.MaxCost)
		}
		if seen == nil {
			count("kill")
		} else if seen.Capped {
			count("cap")
			v.MaxCost *= 2
		}
	}

	var want []string
	for i, item := range numbered(v.Rows) {
		want = append(want, fmt.Sprint(i, " done re ", item.Question))
		if item.Question == doomed {
			want[i] = fmt.Sprint(i, " failed ")
		}
	}
	equal(t, "results, after "+seen.Stop, strings.Join(seen.Each, ", "), strings.Join(want, ", "))
	api.finish()
	if excess := seen.USD - api.Cost(); excess < -1e-9 || excess > 1e-9 && !seen.CostIsEstimated || math.Abs(seen.USD-seen.ListedUSD) > 1e-6 {
		t.Errorf("$%f was billed, and the job gives %+v", api.Cost(), seen)
	}
	paid := map[string]bool{}
	for _, r := range api.Requests() {
		// A direct request of a row is made again after a kill, and then counted at its ceiling.
		if r.Cost > 0 && r.Question != doomed && (r.Batch != "" || !r.Offers("script")) {
			key := fmt.Sprint(r.Question, " in round ", r.Round)
			equal(t, "a second payment for "+key, paid[key], false)
			paid[key] = true
		}
	}
}

// turn has each row ask the cheap model, and then answer. One in six of their requests fails.
func (a *faultyAPI) turn(r *rt.Request) rt.Turn {
	a.rolling.Lock()
	defer a.rolling.Unlock()
	thought := rt.Think("Hm.").Tokens(1 + a.rolls.IntN(400))
	if r.Question == doomed {
		a.doomedTries++
	}
	switch roll := a.rolls.IntN(12); {
	case r.Question == foreign:
		return rt.Expire()
	case !r.Offers("script"):
		return rt.Say("So.")
	case r.Question == doomed && a.doomedTries > 100:
		return rt.Say("A row is tried again without end.")
	case r.Question == doomed:
		return rt.Reply(thought).Stop("schema_enforcement_failed")
	case roll < 2 && a.failures[r.Question] < 2: // so that its retries are enough
		a.failures[r.Question]++
		if roll == 0 && r.Batch != "" {
			a.count("expired")
			return rt.Expire()
		}
		a.count("errored")
		return rt.Fail(pick(a.rolls, 500, 529), "")
	case r.Round == 0:
		return rt.Reply(thought, rt.Call("script", map[string]string{"question": "about " + r.Question}))
	}
	return rt.Reply(thought, rt.Text("re "+r.Question))
}
