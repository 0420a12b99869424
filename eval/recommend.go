package eval

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/reckon/reckon/internal/spell"
)

// wilson returns the 95% interval of a share.
func wilson(successes, trials int) (low, high float64) {
	if trials == 0 {
		return 0, 1
	}
	const z = 1.959963984540054
	k, n := float64(successes), float64(trials)
	middle, reach := (k+z*z/2)/(n+z*z), z/(n+z*z)*math.Sqrt(k*(n-k)/n+z*z/4)
	return max(min(middle-reach, k/n), 0), min(max(middle+reach, k/n), 1)
}

// signTest returns the chance that two equals would split the tasks on which
// they differ at least this unevenly. It is McNemar's exact test.
func signTest(wins, losses int) (p float64) {
	logFactorial := func(n int) float64 { f, _ := math.Lgamma(float64(n + 1)); return f }
	n := wins + losses
	for k := range min(wins, losses) + 1 {
		p += 2 * math.Exp(logFactorial(n)-logFactorial(k)-logFactorial(n-k)-float64(n)*math.Ln2)
	}
	return min(p, 1)
}

// beats reports whether s did better than o on the tasks that both were scored on, at that level.
func (s *Summary) beats(o *Summary, level float64) bool {
	var wins, losses int
	for i, mine := range s.trials {
		switch theirs := o.trials[i]; {
		case mine.State != Scored || theirs.State != Scored || mine.Correct == theirs.Correct:
		case mine.Correct:
			wins++
		default:
			losses++
		}
	}
	return wins > losses && signTest(wins, losses) < level
}

// recommend marks the cheapest variant that no other has beaten, and says why.
func recommend(all []Summary) string {
	most := slices.MaxFunc(all, func(a, b Summary) int { return cmp.Compare(a.Tasks, b.Tasks) }).Tasks
	var field []*Summary
	var left []string
	for i := range all {
		if s := &all[i]; 10*s.Tasks >= 9*most {
			field = append(field, s)
		} else {
			left = append(left, s.Name)
		}
	}
	var text string
	switch {
	case most == 0:
		return "No task was scored, so there is nothing to recommend."
	case len(field) == 1:
		text = "There is no other mode to compare " + field[0].Name + " with."
	case !slices.ContainsFunc(field, func(s *Summary) bool { return s.Correct > 0 }):
		text = "No mode got a task right, so none is recommended."
	default:
		text = choose(field)
	}
	if len(left) > 0 {
		text += " Too few tasks were scored to judge " + listed(left) + "."
	}
	return text
}

func choose(field []*Summary) string {
	level := 0.05 / float64(len(field)*(len(field)-1)/2) // shared among the pairs, since any could differ by chance
	var unbeaten []*Summary
	var names, beaten []string
	for _, s := range field {
		if slices.ContainsFunc(field, func(o *Summary) bool { return o.beats(s, level) }) {
			beaten = append(beaten, s.Name)
		} else {
			unbeaten, names = append(unbeaten, s), append(names, s.Name)
		}
	}
	unbeaten = slices.DeleteFunc(unbeaten, func(s *Summary) bool { return s.Correct == 0 })
	if len(unbeaten) == 0 { // which takes variants that were scored on different tasks
		return "The comparisons contradict each other, so none is recommended: finish the runs that were not scored."
	}
	merit, burden := "costs least for each right answer", func(s *Summary) float64 { return *s.CostPerCorrectUSD }
	if slices.ContainsFunc(unbeaten, func(s *Summary) bool { return s.CostUSD == nil }) {
		merit, burden = "is the quickest", func(s *Summary) float64 { return s.MedianSeconds }
	}
	best := slices.MinFunc(unbeaten, func(a, b *Summary) int { return cmp.Compare(burden(a), burden(b)) })
	best.Recommended = true
	text := fmt.Sprintf("Use %q.", best.Name)
	if len(beaten) == 0 {
		text = fmt.Sprintf("The differences in accuracy are within noise on %s. Of the modes with a right answer, %q %s.", english.Plural(best.Tasks, "task", ""), best.Name, merit)
	} else if len(names) > 1 {
		text += fmt.Sprintf(" It %s among %s, whose differences in accuracy are within noise.", merit, listed(names))
	}
	if top := slices.MaxFunc(unbeaten, func(a, b *Summary) int { return cmp.Compare(a.Accuracy, b.Accuracy) }); top.Accuracy > best.Accuracy {
		text += fmt.Sprintf(" More tasks would show whether the lead of %q, %s to %s, is real.", top.Name, spell.Percent(top.Accuracy), spell.Percent(best.Accuracy))
	}
	if len(beaten) > 0 {
		text += " Less accurate, by more than chance would explain: " + listed(beaten) + "."
	}
	return text
}

func listed(names []string) string { return english.WordSeries(names, "and") }
