package reckon

import (
	"cmp"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/depth"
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
	Policy func(question string, tools int) (d Depth, why string)
}

// AutoDepth chooses a depth from a question's length, steps, wording, data and
// numbers, and from the number of tools, without calling a model. It knows
// English and Chinese, and chooses [Standard] when it sees no signal.
func AutoDepth(question string, tools int) (Depth, string) {
	d, why := depth.Auto(question, tools, nil)
	return Depth(d), why
}

func (t Thinking) scale() depth.Scale {
	s := depth.Scale{Effort: t.Effort, Budget: t.Budget, Ceiling: t.Ceiling, Ladder: make(map[string]int, len(t.Ladder))}
	for d, budget := range t.Ladder {
		s.Ladder[string(d)] = budget
	}
	return s
}

// chooseDepth returns the depth for a question and, if the policy chose it, the reason.
func (r *run) chooseDepth(question string) (chosen, why string, err error) {
	return r.scale.Choose(string(cmp.Or(r.opts.Depth, r.cfg.Depth)), func() (string, string) {
		policy, tools := r.cfg.Thinking.Policy, r.rules.Tools.Given()
		if policy == nil {
			return depth.Auto(question, tools, r.transcript.Question())
		}
		d, why := policy(question, tools)
		return string(d), why
	})
}
