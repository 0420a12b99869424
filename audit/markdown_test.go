package audit_test

import (
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
)

func TestAnAnswerThatLinksItsFilesStaysMarkdown(t *testing.T) {
	run := audit.Run{Result: &reckon.Result{Answer: "**Up.** ![Growth](growth.png) See [the memo](memo.docx) and [this](https://example.com)."}}
	const want = "> **Up.** (Chart: Growth) See the memo and [this](https://example.com)."
	if got := audit.InertMarkdown(run.AnswerWithoutCharts()); got != want {
		t.Errorf("got %s", got)
	}
}
