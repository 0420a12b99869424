package eval

import "testing"

func TestLabelsOfTiedPointsStandApart(t *testing.T) {
	tied := make([]Summary, 30)
	for i := range tied {
		tied[i] = Summary{Name: "a mode with a name that is far too long for the margin", Tasks: 10, Accuracy: 0.9, CostUSD: new(1.0)}
	}
	p := newPlot(tied)
	for i, at := range p.Points {
		if i > 0 && at.LabelY-p.Points[i-1].LabelY < labelHeight || at.LabelY > p.Height || len([]rune(at.Label)) > longestLabel+1 {
			t.Errorf("label %d, %q, is at %v of %v", i, at.Label, at.LabelY, p.Height)
		}
	}
}
