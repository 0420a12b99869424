package audit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/record"
)

type span struct {
	start time.Time
	took  time.Duration
}

// A bar is a row of the waterfall.
type bar struct {
	span
	offset time.Duration

	Label, Class string
	Seq          int     // of its round
	X, Width     float64 // in percent
}

func (b *bar) Took() string { return duration(b.took) }

// bars returns the requests and calls of a run, with up to nested of those that each script made.
func (r *Run) bars(nested int) (bars []*bar) {
	for _, round := range r.Timeline {
		add := func(s span, label, class string) {
			if !s.start.IsZero() {
				bars = append(bars, &bar{span: s, Label: label, Class: class, Seq: round.Seq})
			}
		}
		for _, request := range round.requests {
			add(request, round.title(), "model"+when(round.Discarded != "", " failed"))
		}
		for _, step := range round.Steps {
			c := step.Call
			if c == nil {
				continue
			}
			add(span{c.Started, c.Took}, c.Tool, "tool"+when(c.IsError, " failed"))
			inner := c.Calls
			if !c.OnServer { // whose own time covers theirs
				inner = inner[:min(len(inner), nested)]
			}
			for _, c := range inner {
				add(span{c.Started, c.Took}, c.Tool, "tool inner"+when(c.IsError, " failed"))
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

func (r *Run) waterfall() []*bar {
	bars := r.bars(nestedCalls)
	total := float64(max(squeeze(bars), 1))
	const least = 0.4
	for _, b := range bars {
		b.Width = max(100*float64(b.took)/total, least)
		b.X = min(100*float64(b.offset)/total, 100-b.Width)
	}
	return bars
}

// A chart has a column for each round, or for each few where there are many.
type chart struct {
	Title, Top, Last string
	Legend           []series
	Columns          []column
}

type series struct {
	Name, Class string
	of          func(record.Spend) float64
}

type column struct {
	Tip      string
	Seq      int
	X, Width float64 // in percent, like those of a segment
	Segments []segment
}

type segment struct {
	Class     string
	Y, Height float64
}

const mostColumns = 50

func (r *Run) charts() []chart {
	if r.Rounds < 2 {
		return nil
	}
	count := func(n float64) string { return number(int(n)) }
	charts := []chart{
		r.chart("Tokens in", count,
			series{"From cache", "cached", func(s record.Spend) float64 { return float64(s.Usage.CacheRead) }},
			series{"To cache", "written", func(s record.Spend) float64 { return float64(s.Usage.CacheWrite) }},
			series{"Uncached", "fresh", func(s record.Spend) float64 { return float64(s.Usage.Input) }}),
		r.chart("Tokens out", count,
			series{"Thinking", "thought", func(s record.Spend) float64 { return float64(s.Usage.Thinking) }},
			series{"Words and calls", "said", func(s record.Spend) float64 { return float64(max(s.Usage.Output-s.Usage.Thinking, 0)) }}),
	}
	if r.CostUSD != nil {
		charts = slices.Insert(charts, 0, r.chart("Cost", dollars, series{"Without subagents", "model", func(s record.Spend) float64 { return s.USD }}))
	}
	return charts
}

func (r *Run) chart(title string, show func(float64) string, legend ...series) chart {
	spends := make([]record.Spend, r.Timeline[len(r.Timeline)-1].Number) // failed attempts count with their round
	anchors := make([]int, len(spends))
	for _, round := range r.Timeline {
		i := min(round.Number, len(spends)) - 1
		spends[i], anchors[i] = spends[i].Add(round.Spend), round.Seq
	}
	each := (len(spends) + mostColumns - 1) / mostColumns
	c := chart{
		Title: title + cmp.Or(when(each > 1, fmt.Sprintf(" per %d rounds", each)), " per round"), Legend: legend,
		Last: number(len(spends)),
	}
	top := 0.0
	for from := 0; from < len(spends); from += each {
		var spend record.Spend
		to := min(from+each, len(spends))
		for _, s := range spends[from:to] {
			spend = spend.Add(s)
		}
		col, sum := column{Tip: "Round " + number(from+1) + when(to > from+1, " to "+number(to)), Seq: anchors[from]}, 0.0
		for _, s := range legend {
			if value := s.of(spend); value > 0 {
				sum += value
				col.Segments = append(col.Segments, segment{s.Class, sum, value})
				col.Tip += "\n" + s.Name + ": " + show(value)
			}
		}
		c.Columns, top = append(c.Columns, col), max(top, sum)
	}
	c.Top = show(top)
	slot := 100 / float64(len(c.Columns))
	for i := range c.Columns {
		col := &c.Columns[i]
		col.Width = min(slot*0.74, 14)
		col.X = slot*float64(i) + (slot-col.Width)/2
		for j, s := range col.Segments {
			col.Segments[j] = segment{s.Class, 100 - 100*s.Y/top, 100 * s.Height / top}
		}
	}
	return c
}
