package claude_test

import (
	"fmt"

	"github.com/reckon/reckon/claude"
)

// The table of models says how each one thinks, and what it costs.
func Example() {
	want := claude.Thinking{Mode: claude.Adaptive, Effort: claude.High, Budget: 10_000}
	usage := claude.Usage{Input: 2_000, CacheRead: 50_000, Output: 1_000}
	for _, id := range []string{"claude-opus-5-5", "claude-haiku-4-5-20251001"} {
		model, _ := claude.Lookup(id)
		fmt.Printf("%s: %s, $%.3f\n", model.ID, model.Fit(want), model.Price.Cost(usage))
	}
	// Output:
	// claude-opus-5-5: effort high, $0.038
	// claude-haiku-4-5: a budget of 10000 tokens, $0.012
}
