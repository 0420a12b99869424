// Package depth turns a depth into the thinking that a model takes, and changes
// it during a conversation at the least cost to the cache.
package depth

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/difficulty"
)

const auto, off, quick, standard, deep, maximum = "auto", "off", "quick", "standard", "deep", "maximum"

var (
	ladder        = []string{quick, standard, deep, maximum}
	ladderEfforts = []claude.Effort{claude.Low, claude.Medium, claude.High, claude.Max}
	ladderBudgets = []int{2000, 5000, 10_000, 20_000}
)

// A Scale says what the depths mean. Its fields are those of reckon.Thinking.
type Scale struct {
	Effort  claude.Effort
	Budget  int
	Ladder  map[string]int
	Ceiling int
}

// Check returns an error unless the scale makes sense, and goes with depth d.
func (t Scale) Check(d string) error {
	switch {
	case d != "" && d != auto && d != off && !slices.Contains(ladder, d):
		return fmt.Errorf("unknown depth %q: use auto, off, quick, standard, deep or maximum", d)
	case t.Effort != "" && !t.Effort.Valid():
		return fmt.Errorf("unknown effort %q: use low, medium, high, xhigh or max", t.Effort)
	case t.Effort != "" && t.Budget != 0, t.Exact() && d != "" && d != auto:
		return errors.New("give only one of a depth, an effort and a thinking budget")
	case t.Budget != 0 && t.Budget < claude.MinBudget, t.Ceiling != 0 && t.Ceiling < claude.MinBudget:
		return fmt.Errorf("a thinking budget is at least %d tokens", claude.MinBudget)
	}
	for depth, budget := range t.Ladder {
		if !slices.Contains(ladder, depth) || budget < claude.MinBudget {
			return fmt.Errorf("the ladder takes quick, standard, deep and maximum, with at least %d tokens each; it has %s: %d", claude.MinBudget, depth, budget)
		}
	}
	return nil
}

// Exact reports whether an effort or a budget replaces the depths.
func (t Scale) Exact() bool { return t.Effort != "" || t.Budget != 0 }

func (t Scale) ceiling() int { return cmp.Or(t.Ceiling, 128_000) }

func (t Scale) budget(rung int) int { return cmp.Or(t.Ladder[ladder[rung]], ladderBudgets[rung]) }

// rung returns the place on the ladder of d, or of the exact setting.
func (t Scale) rung(d string) int {
	switch {
	case t.Budget != 0:
		for i := range ladder {
			if t.Budget <= t.budget(i) {
				return i
			}
		}
		return len(ladder) - 1
	case t.Effort == claude.XHigh:
		d = deep
	case t.Effort != "":
		return slices.Index(ladderEfforts, t.Effort)
	case !slices.Contains(ladder, d):
		d = standard
	}
	return slices.Index(ladder, d)
}

// Wanted returns d both as an effort and as a budget, for the model to pick from.
func (t Scale) Wanted(d string) claude.Thinking {
	if d == off && !t.Exact() {
		return claude.Thinking{Mode: claude.Disabled}
	}
	rung := t.rung(d)
	want := claude.Thinking{Mode: claude.Adaptive, Effort: cmp.Or(t.Effort, ladderEfforts[rung]), Budget: min(cmp.Or(t.Budget, t.budget(rung)), t.ceiling())}
	if t.Budget != 0 {
		want.Mode = claude.Enabled
	}
	return want
}

// Choose returns the depth for a question that was asked at depth d. Under auto
// it calls the policy, and also returns its reason.
func (t Scale) Choose(d string, policy func() (depth, why string)) (string, string, error) {
	switch {
	case t.Exact():
		return ladder[t.rung(d)], "", nil
	case d != "" && d != auto:
		return d, "", nil
	}
	d, why := policy()
	if d != off && !slices.Contains(ladder, d) {
		return "", "", fmt.Errorf("the depth policy chose %q, which is not a depth", d)
	}
	return d, cmp.Or(why, "chosen by the policy"), nil
}

// OfLevel returns the depth for a level of difficulty.
func OfLevel(level difficulty.Level) string { return ladder[level-difficulty.Quick] }
