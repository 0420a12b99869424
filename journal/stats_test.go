package journal

import (
	"math"
	"testing"
	"time"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
)

func TestEachCostIsBookedOnceUnderItsOwnModel(t *testing.T) {
	inEach(t, func(t *testing.T, where string) {
		s, ctx := open(t, where), t.Context()
		conv := agentOf(t, reckon.Config{Journal: s, Model: "claude-sonnet-5-5", Advisor: "claude-opus-5-5", MaxCost: 50},
			rt.Reply(rt.Advise("Say yes."), rt.Text("Yes."))).NewConversation()
		result := must(conv.Run(ctx, "Well?"))
		must(conv.Fork(ctx, -1))

		stats := must(s.Stats(ctx, time.Time{}))
		for _, stat := range stats {
			if want := result.CostByModel[stat.Model]; want == 0 || math.Abs(stat.CostUSD-want) > 1e-9 {
				t.Errorf("%s has $%f, and the run gives $%f", stat.Model, stat.CostUSD, want)
			}
		}
		if total := Total(stats); len(stats) != 2 || total.Runs != 1 || math.Abs(total.CostUSD-*result.CostUSD) > 1e-9 {
			t.Errorf("the statistics are %+v", stats)
		}
	})
}
