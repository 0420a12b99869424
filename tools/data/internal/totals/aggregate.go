package totals

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// How many of a table's largest series may be aggregates, and how many amounts of each are compared.
const maxAggregates, maxAmounts = 4, 24

// A series is the rows that share a name, such as those of a country for each year.
type series struct {
	rows []*posting
	// amounts has those of all its rows, in the same order in each series of a table.
	amounts sum
	size    float64 // the sum of its shares of each amount
}

// seriesOf returns the series of a table in its order, or none if they have different rows, as payees do.
func seriesOf(rows []*posting) (all []*series) {
	type slot struct {
		period string
		nth    int
	}
	named, counts, slots := map[string]*series{}, map[[2]string]int{}, map[slot]int{}
	rows, _ = partition(rows, func(p *posting) bool { return p.name != "" && p.claim == noClaim })
	for _, p := range rows {
		s, key := named[p.name], [2]string{p.name, p.period}
		if s == nil {
			s = &series{amounts: make(sum, maxAmounts)}
			named[p.name], all = s, append(all, s)
		}
		at := slot{p.period, counts[key]}
		counts[key]++
		if _, ok := slots[at]; !ok {
			slots[at] = len(slots)
		}
		if 3*len(all)*len(slots) > 4*len(rows) {
			return nil
		}
		s.rows = append(s.rows, p)
		copy(s.amounts[min(slots[at]*len(p.amounts), maxAmounts):], p.amounts)
	}
	whole := sumOfSeries(all)
	for _, s := range all {
		for i, a := range s.amounts {
			if whole[i].value > 0 {
				s.size += a.value / whole[i].value
			}
		}
	}
	return all
}

func sumOfSeries(all []*series) sum {
	whole := make(sum, maxAmounts)
	for _, s := range all {
		whole.add(s.amounts, 1)
	}
	return whole
}

// aggregates finds totals of only some of the rows, as a union of states is in a
// list of countries. It starts with the smallest, which may be part of the next.
func (s *search) aggregates() (found bool) {
	if slices.ContainsFunc(s.rows, (*posting).isProfit) { // the lines of a statement add up in many ways
		return false
	}
	smaller := seriesOf(s.rows)
	largest := slices.SortedStableFunc(slices.Values(smaller), func(a, b *series) int { return cmp.Compare(b.size, a.size) })
	largest = largest[:min(len(largest), maxAggregates)]
	for i, c := range slices.Backward(largest) {
		others, _ := partition(smaller, func(o *series) bool { return !slices.Contains(largest[:i+1], o) })
		if len(others) < 3 {
			continue
		}
		parts := findParts(c, others)
		why, first := c.doubt(parts, others), c.rows[0]
		switch {
		case why == "" || s.isDoubted(first) && len(parts.members) == len(others): // [search.sumsUp] has judged that one
			continue
		case s.isAggregate(c, parts):
			s.remove(c.rows)
			s.noteUnmarked(first, first.name)
			found = true
		case !s.isDoubted(first):
			s.doubts = append(s.doubts, Remark{first.number, first.name, why})
		}
		smaller = slices.DeleteFunc(smaller, func(o *series) bool { return o == c })
	}
	return found
}

// isAggregate asks for many parts, as a payment or a line of accounts is the sum of a few.
func (s *search) isAggregate(c *series, parts subset) bool {
	if parts.evidence < enoughDigits-1 || len(parts.members) < manyParts {
		return false
	}
	g := grouping{totals: []total{{posting: c.rows[0]}}}
	return parts.coincidences > 1 && !payment().MatchString(c.rows[0].name) || !g.looksLikeRecords(s.rows)
}

// doubt says why a series may be an aggregate, if there is a reason.
func (c *series) doubt(parts subset, others []*series) (why string) {
	const manyOthers = 10 // among fewer, one is often as large as all the rest
	given, towering, large := 0, 0, 0
	for i, a := range c.amounts {
		values, rest := make([]float64, len(others)), 0.0
		for n, o := range others {
			values[n] = o.amounts[i].value
			rest += values[n]
		}
		slices.Sort(values)
		first, second := values[len(values)-1], values[len(values)-2]
		if !a.given || values[0] == first || values[len(values)/2] <= 0 { // the rows share it, as a year, or mostly lack it
			continue
		}
		given++
		if a.value > 3*first && a.value >= rest/2 && a.value <= 1.01*rest {
			towering++
		}
		if a.value > first && a.value > 2*second {
			large++
		}
	}
	numbered, _ := partition(others, func(o *series) bool { return literal.HasDigit(o.rows[0].name) })
	switch {
	case parts.members != nil:
		return fmt.Sprintf("It equals the sum of %s, such as %q, but that may be chance or a payment.",
			spell.Count(len(parts.members), "other row"), table.Clip(parts.members[0].rows[0].name, 60))
	case 2*towering >= max(given, 1) && len(others) >= manyOthers:
		return "It is more than three times as large as the next, and half as large as the rest together. No sum shows whether it includes some of them."
	case 2*large >= max(given, 1) && literal.HasDigit(c.rows[0].name) && 4*len(numbered) < len(others):
		return "It is far larger than most rows, and has a number in its name, as a group may. No sum shows whether it includes some of them."
	}
	return ""
}
