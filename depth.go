package reckon

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/difficulty"
)

// A Depth is how much the model thinks, on one scale for every model. It
// becomes an effort where the model takes one, and a token budget elsewhere.
type Depth string

// The depths. The zero Depth means Auto.
const (
	Auto     Depth = "auto"     // chosen for each question, and raised after a round that fails
	Off      Depth = "off"      // or as little as the model allows
	Quick    Depth = "quick"    // effort low, or 2,000 tokens
	Standard Depth = "standard" // effort medium, or 5,000
	Deep     Depth = "deep"     // effort high, or 10,000
	Maximum  Depth = "maximum"  // effort max, or 20,000
)

var (
	ladder        = []Depth{Quick, Standard, Deep, Maximum}
	ladderEfforts = []claude.Effort{claude.Low, claude.Medium, claude.High, claude.Max}
	ladderBudgets = []int{2000, 5000, 10_000, 20_000}
)

// Thinking tunes the depths.
type Thinking struct {
	// Effort or Budget, if set, is used in place of [Config.Depth]. A model
	// that takes only the other kind gets the nearest.
	Effort claude.Effort
	Budget int
	// Ladder replaces the token budgets of the depths that it names.
	Ladder map[Depth]int
	// Ceiling is the largest budget. The default is 128,000, or less on a model that writes less.
	Ceiling int
	// Policy chooses the depth under [Auto], and says why. The default is [AutoDepth].
	Policy func(question string, tools int) (depth Depth, why string)
}

// AutoDepth chooses a depth from a question's length, steps, wording, data and
// numbers, and from the number of tools, without calling a model. It knows
// English and Chinese, and chooses [Standard] when it sees no signal.
func AutoDepth(question string, tools int) (Depth, string) {
	level, why := difficulty.Judge(question, tools)
	return ladder[level-difficulty.Quick], why
}

func (t Thinking) check(d Depth) error {
	switch {
	case d != "" && d != Auto && d != Off && !slices.Contains(ladder, d):
		return fmt.Errorf("unknown depth %q: use auto, off, quick, standard, deep or maximum", d)
	case t.Effort != "" && !t.Effort.Valid():
		return fmt.Errorf("unknown effort %q: use low, medium, high, xhigh or max", t.Effort)
	case t.Effort != "" && t.Budget != 0, t.exact() && d != "" && d != Auto:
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

func (t Thinking) exact() bool { return t.Effort != "" || t.Budget != 0 }

func (t Thinking) ceiling() int { return cmp.Or(t.Ceiling, 128_000) }

func (t Thinking) budget(rung int) int { return cmp.Or(t.Ladder[ladder[rung]], ladderBudgets[rung]) }

// rung returns the place on the ladder of d, or of the exact setting.
func (t Thinking) rung(d Depth) int {
	switch {
	case t.Budget != 0:
		for i := range ladder {
			if t.Budget <= t.budget(i) {
				return i
			}
		}
		return len(ladder) - 1
	case t.Effort == claude.XHigh:
		d = Deep
	case t.Effort != "":
		return slices.Index(ladderEfforts, t.Effort)
	case !slices.Contains(ladder, d):
		d = Standard
	}
	return slices.Index(ladder, d)
}

// wanted returns d both as an effort and as a budget, for the model to pick from.
func (t Thinking) wanted(d Depth) claude.Thinking {
	if d == Off && !t.exact() {
		return claude.Thinking{Mode: claude.Disabled}
	}
	rung := t.rung(d)
	want := claude.Thinking{Mode: claude.Adaptive, Effort: cmp.Or(t.Effort, ladderEfforts[rung]), Budget: min(cmp.Or(t.Budget, t.budget(rung)), t.ceiling())}
	if t.Budget != 0 {
		want.Mode = claude.Enabled
	}
	return want
}

// chooseDepth returns the depth for a question and, if the policy chose it, the reason.
func (a *Agent) chooseDepth(question string) (Depth, string, error) {
	switch t, d := a.cfg.Thinking, a.cfg.Depth; {
	case t.exact():
		return ladder[t.rung(d)], "", nil
	case d != "" && d != Auto:
		return d, "", nil
	}
	policy := a.cfg.Thinking.Policy
	if policy == nil {
		policy = AutoDepth
	}
	d, why := policy(question, len(a.cfg.Tools))
	if d != Off && !slices.Contains(ladder, d) {
		return "", "", fmt.Errorf("the depth policy chose %q, which is not a depth", d)
	}
	return d, cmp.Or(why, "chosen by the policy"), nil
}
