package eval_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/reckon/reckon/eval"
	"github.com/reckon/reckon/internal/chromium"
)

func TestLabelsOfTiedPointsStandApart(t *testing.T) {
	ctx := chromium.Start(t)

	report := &eval.Report{}
	for i := range 30 {
		name := fmt.Sprint("claude-sonnet-5-6 thinking maximum ", i)
		report.Modes = append(report.Modes, eval.Summary{Name: name, Tasks: 10, Accuracy: 0.9, CostUSD: new(1.0), Recommended: i == 0})
	}
	var page strings.Builder
	must(0, report.HTML(&page))
	must(0, chromedp.Do(ctx, chromedp.Navigate("file://"+filepath.ToSlash(write(t, eval.Page, page.String())))))
	got := must(chromedp.Run(ctx, chromedp.Evaluate[string](`{
		const frame = document.querySelector("svg").getBoundingClientRect(), labels = [...document.querySelectorAll(".point text")]
		const boxes = [...document.querySelectorAll("svg text, svg circle")].map(e => [e, e.getBoundingClientRect()])
		const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom
		const clear = labels.filter(label => {
			const box = label.getBoundingClientRect()
			return box.right <= frame.right && box.bottom <= frame.bottom && !boxes.some(([e, other]) => e != label && meet(box, other))
		})
		clear.length + " clear, " + new Set(labels.map(label => label.textContent)).size + " different"
	}`)))
	if got != "30 clear, 30 different" {
		t.Error(got)
	}
}
