package claude

import (
	"fmt"
	"slices"
)

// MinBudget is the smallest budget_tokens.
const MinBudget = 1024

// Thinking is how a request asks the model to think.
type Thinking struct {
	Mode   Mode   `json:"mode,omitempty"` // empty leaves it to the server
	Effort Effort `json:"effort,omitempty"`
	Budget int    `json:"budget,omitempty"` // with Enabled
}

// On reports whether the model is asked to think before it answers.
func (t Thinking) On() bool { return t.Mode == Adaptive || t.Mode == Enabled }

func (t Thinking) String() string {
	switch {
	case t.Mode == Enabled:
		return fmt.Sprintf("a budget of %d tokens", t.Budget)
	case t.Mode == Adaptive && t.Effort != "":
		return fmt.Sprintf("effort %s", t.Effort)
	case t.Mode == Adaptive:
		return "adaptive thinking"
	case t.Mode == BetweenTools:
		return "thinking only between tools"
	}
	return "no thinking"
}

// Allowance returns the tokens to leave for thinking. Effort sets no limit, so
// the figure for it is only generous.
func (t Thinking) Allowance() int {
	if t.Mode == Adaptive {
		return [...]int{16_000, 8_000, 16_000, 32_000, 48_000, 64_000}[t.Effort.rank()+1]
	}
	return t.Budget
}

// Valid reports whether e is one of the five levels.
func (e Effort) Valid() bool { return e.rank() >= 0 }

func (e Effort) rank() int { return slices.Index(allEfforts, e) }

// Fit returns the legal setting that is nearest to want. Its Mode says whether
// to think, and which of its Effort and Budget is preferred; both should be set.
func (m Model) Fit(want Thinking) Thinking {
	if !want.On() {
		for _, off := range []Mode{Disabled, BetweenTools} {
			if m.Supports(off) {
				return Thinking{Mode: off}
			}
		}
		want = Thinking{Mode: Adaptive, Effort: Low, Budget: MinBudget}
	}
	switch {
	case m.Supports(Enabled) && (want.Mode == Enabled || !m.Supports(Adaptive)):
		// A quarter of the output is always left for the answer.
		return Thinking{Mode: Enabled, Budget: max(min(want.Budget, m.MaxOutput*3/4), MinBudget)}
	case m.Supports(Adaptive):
		t := Thinking{Mode: Adaptive}
		for _, e := range m.Efforts {
			if t.Effort == "" || e.rank() <= want.Effort.rank() {
				t.Effort = e
			}
		}
		return t
	}
	return Thinking{}
}

// Deeper returns t with 2,000 more tokens or the model's next effort, as far as m allows.
func (m Model) Deeper(t Thinking) Thinking {
	switch i := slices.Index(m.Efforts, t.Effort); {
	case t.Mode == Enabled:
		t.Budget += 2000
		return m.Fit(t)
	case t.Mode == Adaptive && i >= 0 && i+1 < len(m.Efforts):
		t.Effort = m.Efforts[i+1]
	}
	return t
}
