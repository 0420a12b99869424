package eval

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/reckon/reckon/internal/spell"
)

//go:embed page.html
var pageSource string

var page = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{"brief": brief, "cost": spell.Cost}).Parse(pageSource))
})

// HTML writes one page, with no script, that plots cost against accuracy. Its
// links to the runs' reports start from [Config.Dir].
func (r *Report) HTML(w io.Writer) error {
	return page().Execute(w, struct {
		*Report
		Plot  *plot
		Tasks [][]Trial
	}{r, newPlot(r.Modes), slices.Collect(slices.Chunk(r.Trials, len(r.Modes)))})
}

func brief(most int, text string) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}

// The edges of the plot's area, in the units of the page's viewBox.
const plotLeft, plotRight, plotTop, plotBottom = 60, 700, 20, 320

type plot struct {
	Across         string
	Height         float64
	XTicks, YTicks []tick
	Points         []point
}

type tick struct {
	At    float64
	Label string
}

type point struct {
	*Summary
	X, Y, YLow, YHigh, LabelY float64
	Label                     string
}

// newPlot places each variant by its cost for a task or, where a price is unknown, by its time.
func newPlot(all []Summary) *plot {
	scored := slices.DeleteFunc(slices.Clone(all), func(s Summary) bool { return s.Tasks == 0 })
	if len(scored) == 0 {
		return nil
	}
	p, format := &plot{Across: "Cost of a task"}, "$%.*f"
	x := func(s Summary) float64 { return *s.CostUSD / float64(s.Tasks) }
	if slices.ContainsFunc(scored, func(s Summary) bool { return s.CostUSD == nil }) {
		p.Across, format = "Median time of a task, since a price is unknown", "%.*f s"
		x = func(s Summary) float64 { return s.MedianSeconds }
	}
	most := 1e-6
	for _, s := range scored {
		most = max(most, x(s))
	}
	step := math.Pow(10, math.Floor(math.Log10(most/5)))
	decimals := max(0, -int(math.Round(math.Log10(step))))
	for _, factor := range []float64{2, 2.5, 2} { // to 2, 5 or 10 times a power of ten
		if most/step > 6 {
			step *= factor
		}
	}
	steps := math.Floor(most/step) + 1
	across := func(v float64) float64 { return math.Round(plotLeft + (plotRight-plotLeft)*v/(steps*step)) }
	up := func(share float64) float64 { return math.Round(plotBottom - (plotBottom-plotTop)*share) }
	for i := 0.0; i <= steps; i++ {
		p.XTicks = append(p.XTicks, tick{across(i * step), fmt.Sprintf(format, decimals, i*step)})
	}
	for share := 0.0; share <= 1; share += 0.25 {
		p.YTicks = append(p.YTicks, tick{up(share), spell.Percent(share)})
	}
	for i, s := range scored {
		p.Points = append(p.Points, point{&scored[i], across(x(s)), up(s.Accuracy), up(s.Low), up(s.High), up(s.Accuracy), labelOf(s.Name)})
	}
	p.placeLabels()
	return p
}

const labelHeight, longestLabel = 17, 26

// labelOf shortens a name in its middle, since the mode and the depth at its end tell it from others.
func labelOf(name string) string {
	runes := []rune(strings.TrimPrefix(name, "claude-"))
	if len(runes) <= longestLabel {
		return string(runes)
	}
	const head = 10 // enough for a model's family and version
	return string(runes[:head]) + "…" + string(runes[len(runes)-longestLabel+head:])
}

// placeLabels stacks the labels in the margin, where no bar can cross them, each as near to its point's height as it can be.
func (p *plot) placeLabels() {
	slices.SortStableFunc(p.Points, func(a, b point) int { return cmp.Or(cmp.Compare(a.Y, b.Y), cmp.Compare(b.X, a.X)) })
	floor := float64(plotTop)
	for i := range p.Points {
		at := &p.Points[i]
		at.LabelY = max(at.Y, floor)
		floor = at.LabelY + labelHeight
	}
	p.Height = max(380, floor)
}
