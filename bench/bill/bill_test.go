// Package bill compares what the same jobs cost in reckon, the official Go SDK and
// Pydantic AI, against the stand-in and on its clock. It is a test because only
// testing/synctest has such a clock. See README.md.
package bill

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	rt "github.com/reckon/reckon/reckontest"
)

var (
	seed   = flag.Uint64("seed", 2027, "of the text, the chat's pauses and the batches' hits")
	rows   = flag.Int("rows", 200, "how many extractions")
	rounds = flag.Int("rounds", 30, "the length of the long run")
	python = flag.String("python", "", "a Python with requirements.txt installed; without one, Pydantic AI is left out")
)

// A runtime does a job, and returns how many runs got the right answers.
type runtime struct {
	name string
	do   func(*testing.T, *rt.Server, *job, mode) int
}

var runtimes = []runtime{{"Go SDK", withSDK}, {"Pydantic AI", withPydanticAI}, {"reckon", withReckon}}

// A cell is one runtime's figures for one job.
type cell struct {
	runtime  string
	mode     mode
	ran      bool
	finished int
	took     time.Duration
	refused  float64 // the share of the requests after the first instant that a rate limit refused
	uploaded int64
	usd      float64
	least    float64 // by this runtime's own requests, if it finished
	batched  float64 // the same, in batches
}

func measure(t *testing.T, j *job, r runtime, m mode) cell {
	c := cell{runtime: r.name, mode: m}
	t.Run(fmt.Sprint(j.name, "/", r.name, " ", m), func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			srv := rt.Config{
				InMemory: true, Seed: *seed, BytesPerToken: bytesPerToken, Limits: j.limits, BatchTime: 30 * time.Minute, BatchHitRate: batchHitRate,
			}.Start(t, rt.Script(j.turn))
			srv.Overload("", j.overload)
			began := time.Now()
			c.finished = r.do(t, srv, j, m)
			c.ran, c.took, c.uploaded, c.usd = true, time.Since(began), srv.Uploaded(), srv.Cost()

			var later, refused float64
			var answered []*rt.Request
			for _, r := range srv.Requests() {
				if r.Time.After(began) {
					later++
					if r.Status == 429 {
						refused++
					}
				}
				if r.Usage.Output > 0 {
					answered = append(answered, r)
				}
			}
			c.refused = refused / max(later, 1)
			if c.finished == j.Runs {
				c.least, c.batched = least(j, answered, false), least(j, answered, true)
			}
		})
	})
	return c
}

// TestBill prints the figures with -v, and holds reckon to its targets.
func TestBill(t *testing.T) {
	var report strings.Builder
	totals, whole := map[string]float64{}, true // as each runtime comes
	for _, j := range jobs(*seed, *rows, *rounds) {
		var cells []cell
		for _, m := range []mode{plain, tuned, batched} {
			for _, r := range runtimes {
				if m != batched || j.Typed {
					cells = append(cells, measure(t, j, r, m))
				}
			}
		}
		// The yardstick comes from a peer's requests, so that it would show any tokens that reckon adds.
		yardstick := cells[slices.IndexFunc(cells, func(c cell) bool { return c.mode == tuned })]
		if !yardstick.ran { // -run has left the job out
			whole = false
			continue
		}
		fmt.Fprintf(&report, "\n%s (simulated; the least is $%.2f)\n", j.name, yardstick.least)
		for _, c := range cells {
			if !c.ran {
				fmt.Fprintf(&report, "  %-11s %-12s  not run\n", c.runtime, c.mode)
				continue
			}
			c.least = yardstick.least
			switch c.mode {
			case batched:
				c.least = yardstick.batched
			case plain:
				totals[c.runtime] += c.usd
			}
			fmt.Fprintf(&report, "  %-11s %-12s %6d finish in %8v, %4.1f%% refused, %6.1f MB sent, $%7.2f, %5.2f times the least\n",
				c.runtime, c.mode, c.finished, c.took.Round(time.Second), 100*c.refused, float64(c.uploaded)/1e6, c.usd, c.usd/c.least)
			if c.runtime == "reckon" {
				checkTargets(t, j, c, cells)
			}
		}
	}
	fmt.Fprintln(&report, "\nAll jobs, as each runtime comes (simulated; a run that fails costs less)")
	for _, r := range runtimes {
		if usd, ran := totals[r.name]; ran {
			fmt.Fprintf(&report, "  %-11s $%.2f\n", r.name, usd)
			if whole && r.name != "reckon" && totals["reckon"] > usd/2 {
				t.Errorf("reckon costs more than half of what %s does", r.name)
			}
		}
	}
	t.Log(report.String())
}

func checkTargets(t *testing.T, j *job, c cell, all []cell) {
	margin, peer, dictated := 1.1, math.Inf(1), time.Duration(math.MaxInt64/2)
	if j.Pauses != nil {
		margin = 1.2
	}
	for _, other := range all {
		if other.runtime != c.runtime && other.finished == j.Runs && (other.mode == batched) == (c.mode == batched) {
			peer = min(peer, other.usd)
		}
	}
	if perMinute := j.limits.Requests; perMinute > 0 {
		dictated = time.Duration(j.Runs*(j.rounds+1))*time.Minute/time.Duration(perMinute) - j.limits.Burst + latency
	}
	for target, met := range map[string]bool{
		"every run finishes":                             c.finished == j.Runs,
		"within 1.15 times what the limit dictates":      float64(c.took) <= 1.15*float64(dictated),
		"under 5% of requests are refused":               c.refused < 0.05,
		"near the least that hindsight allows":           c.usd <= margin*c.least,
		"at most 5% above the cheapest peer of its kind": c.usd <= 1.05*peer,
	} {
		if !met {
			t.Errorf("%s, reckon %s misses: %s", j.name, c.mode, target)
		}
	}
}
