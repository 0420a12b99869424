package audit

import (
	"slices"
	"time"
)

type span struct {
	start time.Time
	took  time.Duration
}

// A bar is a request or a call, in time.
type bar struct {
	span
	offset time.Duration

	label, class string
	seq          int // of its round

	Failed   bool
	X, Width float64 // in percent
}

// bars returns the requests and calls of a run, and those that its code made.
func (r *Run) bars() (bars []*bar) {
	waits := r.retries
	for _, round := range r.Timeline {
		add := func(s span, label, class string, failed bool) {
			if !s.start.IsZero() {
				bars = append(bars, &bar{span: s, label: label, class: class, seq: round.Seq, Failed: failed})
			}
		}
		for _, request := range round.requests {
			if len(waits) > 0 && !waits[0].start.Add(waits[0].took).After(request.start) {
				if waits[0].took >= time.Second/10 {
					add(waits[0], "Wait to retry", "wait", false)
				}
				waits = waits[1:]
			}
			add(request, round.title(), "model", round.Discarded != "")
		}
		for _, step := range round.Steps {
			c := step.Call
			if c == nil {
				continue
			}
			add(span{c.Started, c.Took}, c.Tool, "tool", c.IsError)
			for _, c := range c.Calls {
				add(span{c.Started, c.Took}, c.Tool, "tool inner", c.IsError)
			}
		}
	}
	return bars
}

// squeeze gives bars their offsets on a clock that stands still while none of
// them runs, so that a night's wait for approval does not flatten the rest. It
// returns the time on that clock at the end.
func squeeze(bars []*bar) (total time.Duration) {
	var end time.Time
	for _, b := range slices.SortedStableFunc(slices.Values(bars), func(a, b *bar) int { return a.start.Compare(b.start) }) {
		if b.start.After(end) {
			end = b.start
		}
		b.offset = total - end.Sub(b.start)
		if own := b.start.Add(b.took); own.After(end) {
			total, end = total+own.Sub(end), own
		}
	}
	return total
}

// A lane is a row of the waterfall.
type lane struct {
	Label, Class string
	Seq          int // of the round of its first bar
	Took         time.Duration
	Bars         []*bar
}

// mostLanes is how many bars get a lane each. Beyond that, the model and each tool have one.
const mostLanes = 60

func (r *Run) waterfall() (lanes []*lane) {
	bars := r.bars()
	if len(bars) < 2 {
		return nil
	}
	total, least, shared := float64(max(squeeze(bars), 1)), 0.4, len(bars) > mostLanes
	if shared {
		least = 0.1
	}
	byName := map[string]*lane{}
	for _, b := range bars {
		b.Width = max(100*float64(b.took)/total, least)
		b.X = min(100*float64(b.offset)/total, 100-b.Width)
		if shared && b.class == "model" {
			b.label = "Model"
		}
		l := byName[b.class+" "+b.label]
		if l == nil || !shared {
			l = &lane{Label: b.label, Class: b.class, Seq: b.seq}
			lanes, byName[b.class+" "+b.label] = append(lanes, l), l
		}
		l.Took, l.Bars = l.Took+b.took, append(l.Bars, b)
	}
	return lanes
}
