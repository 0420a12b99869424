package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/record"
)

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
		charts = slices.Insert(charts, 0, r.chart("Cost", spell.Dollars, series{"Without subagents", "model", func(s record.Spend) float64 { return s.USD }}))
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
