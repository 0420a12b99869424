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
		first, why := c.rows[0], c.doubt(parts)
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

// isAggregate tells an aggregate from a payment of invoices or a set of goods. Those
// mostly have few parts or numbered ones, and add up in an amount and its tax or cost at most.
func (s *search) isAggregate(c *series, parts subset) bool {
	const someParts, manyParts = 6, 10
	first, n := c.rows[0], len(parts.members)
	switch {
	case parts.evidence < enoughDigits-1 || payment().MatchString(first.name):
		return false
	case union().MatchString(first.name) || n >= someParts && parts.coincidences > 2:
		return true
	case n < manyParts || all(parts.members, func(m *series) bool { return literal.HasDigit(m.rows[0].name) }):
		return false
	}
	return parts.coincidences > 1 || !grouping{totals: []total{{posting: first}}}.looksLikeRecords(s.rows)
}

// doubt says why a series may be an aggregate, if there is a reason. Its size is
// none, as many an ordinary table has one row that is far larger than the others.
func (c *series) doubt(parts subset) (why string) {
	switch {
	case parts.members != nil:
		return fmt.Sprintf("It equals the sum of %s, such as %q, but that may be chance or a payment.",
			spell.Count(len(parts.members), "other row"), table.Clip(parts.members[0].rows[0].name, 60))
	case union().MatchString(c.rows[0].name):
		return "It is named like a group of countries, and no sum shows whether its members have rows too."
	}
	return ""
}
