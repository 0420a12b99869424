package bill

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

var seeds = flag.Uint64("seeds", 0, "how many seeds, from -seed up, each pattern of pauses gets; with none they are left out")

// A pattern varies the chat of [jobs].
type pattern struct {
	name string
	vary func(*job, *rand.Rand)
}

// pausing returns a variation that draws each pause from one of some ranges of minutes.
func pausing(ranges ...[2]float64) func(*job, *rand.Rand) {
	return func(j *job, random *rand.Rand) {
		for i := range j.Pauses {
			r := ranges[random.IntN(len(ranges))]
			j.Pauses[i] = time.Duration((r[0] + (r[1]-r[0])*random.Float64()) * float64(time.Minute))
		}
	}
}

var brief, long = [2]float64{0.2, 4}, [2]float64{30, 55}

var patterns = []pattern{
	{"1 to 40 minutes", func(*job, *rand.Rand) {}},
	{"under 4 minutes", pausing(brief)},
	{"5 to 10 minutes", pausing([2]float64{5, 10})},
	{"30 to 55 minutes", pausing(long)},
	{"1 to 3 hours", pausing([2]float64{60, 180})},
	{"8 to 24 hours", pausing([2]float64{480, 1440})},
	{"one in five is long", pausing(brief, brief, brief, brief, long)},
	{"minutes to a day", pausing(brief, brief, [2]float64{4, 15}, [2]float64{15, 60}, [2]float64{60, 1440})},
	{"1 to 40, with no tool", func(j *job, _ *rand.Rand) { j.rounds = 0 }},
	{"1 to 40, with 8 rounds", func(j *job, _ *rand.Rand) { j.rounds, j.Pauses = 8, j.Pauses[:7] }},
	{"1 to 40, on Sonnet 4.6", func(j *job, _ *rand.Rand) { j.Model = "claude-sonnet-4-6" }},
	{"1 to 40, then never", func(j *job, _ *rand.Rand) { j.lingers = 24 * time.Hour }},
	{"under 4, then never", func(j *job, r *rand.Rand) { pausing(brief)(j, r); j.lingers = 24 * time.Hour }},
	{"one answer, then never", func(j *job, _ *rand.Rand) { j.Pauses, j.lingers = nil, 24*time.Hour }},
}

// TestPauses prints, with -v, what the chat costs on many seeds and with other patterns of pauses.
// The job as it stands, which is the first pattern, must meet its targets on each.
func TestPauses(t *testing.T) {
	if *seeds == 0 {
		t.Skip("no -seeds")
	}
	var report strings.Builder
	fmt.Fprintf(&report, "\nTimes the least, as mean and worst of %d seeds (simulated)\n%-24s %-13s%-13s%-13s%s\n", *seeds, "", "reckon", "KeepWarm", "SDK, 5m", "SDK, 1h")
	for n, p := range patterns {
		var ratios [4][]float64
		for i := range *seeds {
			all := jobs(*seed+i, 0, 0)
			j := all[slices.IndexFunc(all, func(j *job) bool { return j.Pauses != nil })]
			j.name = fmt.Sprint(p.name, ", seed ", *seed+i)
			p.vary(j, rand.New(rand.NewPCG(*seed+i, 0)))
			short := *j
			short.Tuned.Lifetime = "5m"
			sdk, ours := runtimes[0], runtimes[2]
			cells := []cell{measure(t, j, ours, plain), measure(t, j, ours, tuned), measure(t, &short, sdk, tuned), measure(t, j, sdk, tuned)}
			if !cells[3].ran { // -run has left it out
				continue
			}
			for k, c := range cells {
				c.least = cells[3].least
				ratios[k] = append(ratios[k], c.usd/c.least)
				if c.finished != j.Runs {
					t.Errorf("%s, %s %s does not finish", j.name, c.runtime, c.mode)
				} else if n == 0 && c.runtime == ours.name {
					checkTargets(t, j, c, cells)
				}
			}
		}
		if ratios[0] == nil {
			continue
		}
		fmt.Fprintf(&report, "%-24s", p.name)
		for _, r := range ratios {
			var sum float64
			for _, x := range r {
				sum += x
			}
			fmt.Fprintf(&report, " %.3f %.3f ", sum/float64(len(r)), slices.Max(r))
		}
		report.WriteString("\n")
	}
	t.Log(report.String())
}
