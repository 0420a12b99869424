package totals

import (
	"cmp"
	"math"
	"slices"
)

const (
	// maxScattered is among how many series any subset is tried. Among more, the parts must stand together.
	maxScattered = 40
	// maxTries bounds the subsets that fit one amount and are checked against the others.
	maxTries = 1 << 17
	// leastEvidence is that at which a subset is worth a note, in digits.
	leastEvidence = 2
)

// A subset is the series that add up to another.
type subset struct {
	members []*series
	// evidence is in the digits of [enoughDigits], less those that trying so many subsets explains.
	evidence     float64
	coincidences int // the amounts that add up and do not follow from the others
}

// An equation is one amount of a supposed aggregate, and the same amount of its
// possible parts. They are counted in the largest unit that divides them all.
type equation struct {
	target float64
	terms  []float64
	slack  float64 // how far rounding may put a sum off
	digits float64 // how unlikely a subset is to hit the target if it fits the equations before
}

// findParts returns those of the others that add up to c beyond chance, if there are any.
func findParts(c *series, others []*series) (best subset) {
	equations, most := equationsOf(c, others)
	if equations == nil {
		return best
	}
	e, n := equations[0], len(others)
	tries := 0
	try := func(indexes []int, cost float64) {
		tries++
		s := weigh(equations, indexes)
		if s.evidence -= cost; len(indexes) > 1 && s.evidence >= max(leastEvidence, best.evidence) {
			for _, i := range indexes {
				s.members = append(s.members, others[i])
			}
			best = s
		}
	}
	above, _ := partition(others, func(o *series) bool { return o.rows[0].number < c.rows[0].number })
	var indexes []int
	for start := range n {
		sum := 0.0
		for indexes = indexes[:0]; start+len(indexes) < n && sum <= e.target+e.slack; {
			sum, indexes = sum+e.terms[start+len(indexes)], append(indexes, start+len(indexes))
			if math.Abs(sum-e.target) <= e.slack {
				distance := max(start-len(above), len(above)-start-len(indexes), 0) // from c, near which there are few runs
				try(indexes, math.Log10(float64(2*n*(1+distance))))
			}
		}
	}
	cost := float64(n) * math.Log10(2)
	isDear := n > maxScattered/2 && e.target < 2*slices.Max(e.terms) // many parts add up to more
	if best.evidence >= enoughDigits || n > maxScattered || isDear || most-cost < leastEvidence {
		return best
	}
	// The sums of each half are in order, so one pass pairs all that meet the target.
	low, high := sumsOf(e.terms[:n/2]), sumsOf(e.terms[n/2:])
	end := len(high)
	for _, a := range low {
		for end > 0 && a.value+high[end-1].value > e.target+e.slack {
			end--
		}
		for j := end - 1; j >= 0 && a.value+high[j].value >= e.target-e.slack && tries < maxTries; j-- {
			indexes = indexes[:0]
			for i := range n {
				if (a.set|high[j].set<<(n/2))>>i&1 == 1 {
					indexes = append(indexes, i)
				}
			}
			try(indexes, cost)
		}
	}
	return best
}

// weigh returns the evidence for a subset. One equation may fail for each that holds, as that of an id does.
func weigh(equations []equation, indexes []int) (s subset) {
	failures := 0
	for n, e := range equations {
		diff := -e.target
		for _, i := range indexes {
			diff += e.terms[i]
		}
		digits := e.digits - math.Log10(1+2*math.Abs(diff))
		if math.Abs(diff) > e.slack {
			failures++
		} else if digits >= 1 {
			s.evidence, s.coincidences = s.evidence+digits, s.coincidences+1
		}
		if failures > 1 && 2*failures > n+1 {
			return subset{}
		}
	}
	s.evidence -= float64(failures)
	return s
}

// equationsOf returns one for each amount in which c could be a sum of the others,
// the most exact first, and the most evidence that they can give.
func equationsOf(c *series, others []*series) (equations []equation, most float64) {
	for i, a := range c.amounts {
		e := equation{target: math.Round(a.value * math.Pow10(maxPlaces))}
		unit, rest := e.target, 0.0
		for _, o := range others {
			x := math.Round(o.amounts[i].value * math.Pow10(maxPlaces))
			e.terms, unit, rest = append(e.terms, x), gcd(unit, x), rest+x
		}
		if slices.Min(e.terms) < 0 || e.target <= slices.Max(e.terms) || e.target > 1.01*rest {
			continue
		}
		for n := range e.terms {
			e.terms[n] /= unit
		}
		e.target /= unit
		e.slack = min(math.Sqrt(float64(len(others))), e.target/100)
		equations = append(equations, e)
	}
	slices.SortStableFunc(equations, func(a, b equation) int { return cmp.Compare(b.target, a.target) })

	// A share, a sum of two columns or next year's amount mostly follows from the
	// columns before it. Only what is left of it, by Gram and Schmidt, is a new coincidence.
	var residuals [][]float64
	for n, e := range equations {
		left := slices.Clone(e.terms)
		for _, r := range residuals {
			factor := dot(left, r) / max(dot(r, r), 1e-9)
			for i := range left {
				left[i] -= factor * r[i]
			}
		}
		residuals = append(residuals, left)
		sizes := slices.SortedFunc(slices.Values(left), func(a, b float64) int { return cmp.Compare(math.Abs(a), math.Abs(b)) })
		spread := math.Abs(sizes[len(sizes)/2]) * math.Sqrt(float64(len(sizes)))
		equations[n].digits = math.Log10(max(spread, 1))
		most += equations[n].digits
	}
	return equations, most
}

// A partialSum is the sum of the terms whose bits are set.
type partialSum struct {
	value float64
	set   uint64
}

// sumsOf returns the sums of all subsets, from the smallest up.
func sumsOf(terms []float64) []partialSum {
	sums := make([]partialSum, 1<<len(terms))
	for n, term := range terms { // merges those so far with the same plus the term, from the top
		without, with := 1<<n-1, 1<<n-1
		for at := 2<<n - 1; with >= 0; at-- {
			next := partialSum{sums[with].value + term, sums[with].set | 1<<n}
			if without >= 0 && sums[without].value > next.value {
				sums[at], without = sums[without], without-1
			} else {
				sums[at], with = next, with-1
			}
		}
	}
	return sums
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

func gcd(a, b float64) float64 {
	for b >= 1 {
		a, b = b, math.Mod(a, b)
	}
	return a
}
