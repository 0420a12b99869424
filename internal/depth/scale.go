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
	"github.com/reckon/reckon/record"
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
func (s Scale) Check(d string) error {
	switch {
	case d != "" && d != auto && d != off && !slices.Contains(ladder, d):
		return fmt.Errorf("unknown depth %q: use auto, off, quick, standard, deep or maximum", d)
	case s.Effort != "" && !s.Effort.Valid():
		return fmt.Errorf("unknown effort %q: use low, medium, high, xhigh or max", s.Effort)
	case s.Effort != "" && s.Budget != 0, s.Exact() && d != "" && d != auto:
		return errors.New("give only one of a depth, an effort and a thinking budget")
	case s.Budget != 0 && s.Budget < claude.MinBudget, s.Ceiling != 0 && s.Ceiling < claude.MinBudget:
		return fmt.Errorf("a thinking budget is at least %d tokens", claude.MinBudget)
	}
	for depth, budget := range s.Ladder {
		if !slices.Contains(ladder, depth) || budget < claude.MinBudget {
			return fmt.Errorf("the ladder takes quick, standard, deep and maximum, with at least %d tokens each; it has %s: %d", claude.MinBudget, depth, budget)
		}
	}
	return nil
}

// Exact reports whether an effort or a budget replaces the depths.
func (s Scale) Exact() bool { return s.Effort != "" || s.Budget != 0 }

func (s Scale) ceiling() int { return cmp.Or(s.Ceiling, 128_000) }

func (s Scale) budget(rung int) int { return cmp.Or(s.Ladder[ladder[rung]], ladderBudgets[rung]) }

// rung returns the place on the ladder of d, or of the exact setting.
func (s Scale) rung(d string) int {
	switch {
	case s.Budget != 0:
		for i := range ladder {
			if s.Budget <= s.budget(i) {
				return i
			}
		}
		return len(ladder) - 1
	case s.Effort == claude.XHigh:
		d = deep
	case s.Effort != "":
		return slices.Index(ladderEfforts, s.Effort)
	case !slices.Contains(ladder, d):
		d = standard
	}
	return slices.Index(ladder, d)
}

// Wanted returns d both as an effort and as a budget, for the model to pick from.
func (s Scale) Wanted(d string) claude.Thinking {
	if d == off && !s.Exact() {
		return claude.Thinking{Mode: claude.Disabled}
	}
	rung := s.rung(d)
	want := claude.Thinking{Mode: claude.Adaptive, Effort: cmp.Or(s.Effort, ladderEfforts[rung]), Budget: min(cmp.Or(s.Budget, s.budget(rung)), s.ceiling())}
	if s.Budget != 0 {
		want.Mode = claude.Enabled
	}
	return want
}

// Choose returns the depth for a question that was asked at depth d. Under auto
// it calls the policy, and also returns its reason.
func (s Scale) Choose(d string, policy func() (depth, why string)) (string, string, error) {
	switch {
	case s.Exact():
		return ladder[s.rung(d)], "", nil
	case d != "" && d != auto:
		return d, "", nil
	}
	d, why := policy()
	if d != off && !slices.Contains(ladder, d) {
		return "", "", fmt.Errorf("the depth policy chose %q, which is not a depth", d)
	}
	return d, cmp.Or(why, "chosen by the policy"), nil
}

// Auto is the default policy. A follow-up to an earlier question that needed
// thought is no mere lookup, however it is worded. Earlier may be nil.
func Auto(question string, tools int, earlier *record.Question) (depth, why string) {
	level, why := difficulty.Rate(question, tools)
	if level == difficulty.Quick && earlier != nil && earlier.Depth != quick && earlier.Depth != off && difficulty.LeansOnEarlier(question) {
		return standard, "follows up a harder question"
	}
	return ladder[level-difficulty.Quick], why
}
