package totals

import "slices"

// How far a row is compared with others.
const (
	runsBack  = 64  // runs, such as the subtotals that make up a total
	rowsBack  = 200 // single rows, where nothing shows the start of a group
	rowsAhead = 50
)

// maxLevels is how deep subtotals may be nested.
const maxLevels = 10

// maxRepeats is how many unmarked rows may only repeat another before the first that is a sum.
const maxRepeats = 1000

// A total is a row that equals the sum of the rows next to it.
type total struct {
	*posting
	match
	parts []*posting // those rows, with any subtotals among them
}

// A grouping is the totals that one way of reading a table's rows finds.
type grouping struct {
	totals []total
	missed int  // how many rows look like totals and do not add up
	whole  bool // every other row is part of a total
	rest   sum  // of the other rows
}

// A run is consecutive rows: those of a total, or those that no total has taken yet.
type run struct {
	start  int
	sum    sum
	levels int // of totals, one within another
}

// A grouper goes down the rows, and finds those that sum up the runs before them.
// Given the rows in reverse, it finds totals that stand above their parts.
type grouper struct {
	grouping
	rows []*posting
	// marked picks the rows that look like totals. If it is nil, any row may be one.
	marked func(*posting) bool
	runs   []run
	open   bool // the next row joins the last run
}

func group(rows []*posting, marked func(*posting) bool) grouping {
	if len(rows) == 0 {
		return grouping{}
	}
	g := grouper{rows: rows, marked: marked}
	g.rest = make(sum, len(rows[0].amounts))
	for i, p := range rows {
		if g.missed > rowsBack+len(g.totals) { // they are records, such as those of a firm called Total
			return grouping{}
		}
		if marked == nil && len(g.totals) == maxRepeats && !g.open && g.sums() == 0 { // they are records that come again
			return grouping{}
		}
		switch {
		case !p.hasAmounts(): // it may head a group
			g.open = g.open && marked == nil
		case g.mayBeTotal(p) && g.takeTotal(i):
			g.open = false
		default:
			g.takePart(i)
		}
	}
	g.whole = all(g.runs, func(r run) bool { return r.levels > 0 || r.sum.terms() == 0 })
	return g.grouping
}

func (g *grouper) mayBeTotal(p *posting) bool { return g.marked == nil || g.marked(p) }

func (g *grouper) takePart(i int) {
	p := g.rows[i]
	if !g.open {
		g.runs, g.open = append(g.runs, run{start: i, sum: make(sum, len(p.amounts))}), true
	}
	g.runs[len(g.runs)-1].sum.add(p.amounts, 1)
	g.rest.add(p.amounts, 1)
	if g.marked != nil && g.marked(p) { // it may still end a group, with a wrong figure
		g.missed, g.open = g.missed+1, false
	}
}

// takeTotal makes one run of the rows that row i sums up, if there are any.
func (g *grouper) takeTotal(i int) bool {
	if len(g.runs) == 0 {
		return false
	}
	p := g.rows[i]
	parts, m := g.wholeRuns(i)
	// An unmarked row is tried so only until a first group shows where the next starts.
	if parts.sum == nil && g.open && (g.marked != nil || g.totals == nil) {
		parts, m = g.endOfRun(i)
	}
	if parts.sum == nil || g.open && p.claim != plainClaim && g.isPartOfLater(i) {
		return false
	}
	kept := len(g.runs)
	for kept > 0 && g.runs[kept-1].start >= parts.start {
		kept--
		parts.levels = max(parts.levels, g.runs[kept].levels)
	}
	if parts.levels == maxLevels { // a figure that comes again and again
		return false
	}
	if kept == len(g.runs) { // the parts are the end of the last run
		g.runs[kept-1].sum.add(parts.sum, -1)
	}
	g.runs = append(g.runs[:kept], run{parts.start, parts.sum, parts.levels + 1})
	g.totals = append(g.totals, total{p, m, g.rows[parts.start:i]})
	return true
}

// wholeRuns returns the last few runs, or all, as one, if row i is their sum.
func (g *grouper) wholeRuns(i int) (parts run, best match) {
	p := g.rows[i]
	try := func(start int, s sum) {
		if p.claim == noClaim && !p.amounts.meets(s) {
			return
		}
		if m := compare(p.amounts, s, g.rows[i-1].amounts); m.addsUp(p.claim) && m.agreeing()+m.exact > best.agreeing()+best.exact {
			parts, best = run{start: start, sum: slices.Clone(s)}, m
		}
	}
	if last := g.runs[len(g.runs)-1]; g.open && g.marked == nil { // each further try is a chance for an ordinary row to add up
		try(last.start, last.sum)
		return parts, best
	}
	s := make(sum, len(p.amounts))
	for _, r := range slices.Backward(g.runs[max(0, len(g.runs)-runsBack):]) {
		s.add(r.sum, 1)
		try(r.start, s)
	}
	try(g.runs[0].start, g.rest)
	return parts, best
}

// endOfRun returns the last rows of the last run, if row i is their sum beyond chance.
func (g *grouper) endOfRun(i int) (run, match) {
	first := g.runs[len(g.runs)-1].start
	if g.marked == nil && i-first > rowsBack {
		return run{}, match{}
	}
	s := make(sum, len(g.rest))
	for start := i - 1; start > max(first, i-rowsBack); start-- {
		s.add(g.rows[start].amounts, 1)
		if m := compare(g.rows[i].amounts, s, g.rows[i-1].amounts); m.addsUp(noClaim) && m.digitCount() >= enoughDigits {
			return run{start: start, sum: s}, m
		}
	}
	return run{}, match{}
}

// isPartOfLater reports whether a later total counts row i among its parts, as
// the 6 does the 3 in 1, 2, 3, 6.
func (g *grouper) isPartOfLater(i int) bool {
	s := slices.Clone(g.runs[len(g.runs)-1].sum)
	for j := i + 1; j < min(len(g.rows), i+rowsAhead); j++ {
		s.add(g.rows[j-1].amounts, 1)
		if m := compare(g.rows[j].amounts, s, g.rows[j-1].amounts); g.mayBeTotal(g.rows[j]) && m.exact > 0 && m.addsUp(noClaim) {
			return true
		}
	}
	return false
}
