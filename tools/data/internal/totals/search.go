package totals

import (
	"slices"
	"strings"
)

// enoughDigits is the evidence that proves rows to be totals. A word is not
// enough, as Total is also a company. Nor is adding up, as 1, 2 and 3 do. So
// evidence is counted in digits, each of which makes chance about ten times less
// likely: those of the sums, and some for the look of the rows ([posting.hint]).
const enoughDigits = 4

// A search takes the totals out of the rows of a table. Each of its steps proposes
// some, which [grouping.evidence] must prove. The steps go round until none finds
// more, since a grand total may add up only once the subtotals are gone.
type search struct {
	ending
	rows   []*posting     // that are left
	found  map[int]string // the labels of the totals, by the numbers of their rows
	groups map[int]string // for other rows, the labels of the totals that they are part of

	summed bool // a total of all the rows has been found, which shows them to be records

	doubts   []Remark // see [Result]
	unmarked Remark
}

// findTotals searches rows. If one of them stands for many, it can only find totals of the whole table.
func findTotals(rows []*posting, end ending, complete bool) *search {
	const maxRounds = 4
	s := &search{ending: end, rows: rows, found: map[int]string{}, groups: map[int]string{}}
	steps := []func() bool{s.lastRow, s.firstRow}
	if complete {
		steps = append(steps, s.plainCategory, s.labelledGroups, s.weakCategory, s.keylessGroups, s.unmarkedGroups, s.aggregates)
	}
	for range maxRounds {
		s.doubts = nil
		if len(s.rows) < 2 || !slices.ContainsFunc(steps, func(step func() bool) bool { return step() }) {
			break
		}
	}
	return s
}

func (s *search) remove(totals []*posting) {
	for _, p := range totals {
		s.found[p.number] = p.label
	}
	_, s.rows = partition(s.rows, func(p *posting) bool { return s.isTotal(p.number) })
}

func (s *search) isTotal(row int) bool {
	_, ok := s.found[row]
	return ok
}

// doubt keeps the first reason for which a row may be a total.
func (s *search) doubt(p *posting, why string) {
	if !s.isDoubted(p) {
		s.doubts = append(s.doubts, Remark{p.number, p.label, why})
	}
}

func (s *search) isDoubted(p *posting) bool {
	return slices.ContainsFunc(s.doubts, func(d Remark) bool { return d.Row == p.number })
}

// noteUnmarked remembers a total if its look does not show it to be one.
func (s *search) noteUnmarked(p *posting, label string) {
	if !s.isMarked(p) {
		s.unmarked = Remark{Row: p.number, Label: label}
	}
}

// isMarked reports whether the label, the shape or the place of a row sets it off from the records.
func (s *search) isMarked(p *posting) bool {
	return p.hint() > 0 || p.tail != nil && s.isApart(p) || balance().MatchString(p.label) || !p.record && summing().MatchString(p.label)
}

// lastRow finds a total of all the rows above it, which takes the summaries below it along.
func (s *search) lastRow() bool {
	for _, i := range s.endings(s.rows) {
		if s.sumsUp(s.rows[i], s.rows[:i], s.rows[i-1]) {
			s.remove(s.rows[i:])
			return true
		}
	}
	return false
}

// firstRow finds a total of all the rows below it, as a country is above its regions.
func (s *search) firstRow() bool {
	if !s.sumsUp(s.rows[0], s.rows[1:], s.rows[1]) {
		return false
	}
	s.remove(s.rows[:1])
	return true
}

// sumsUp reports whether a row at an end of the table is proved to be the total of all the others.
func (s *search) sumsUp(p *posting, others []*posting, neighbour *posting) bool {
	rest := sumOf(others, len(p.amounts))
	m := compare(p.amounts, rest, neighbour.amounts)
	if !m.addsUp(p.claim) && (p.claim == noClaim || m.exact == 0) {
		return false
	}
	g := grouping{totals: []total{{p, m, others}}, whole: true, rest: rest}
	evidence := g.evidence()
	striking := evidence >= enoughDigits || m.exact > 0 && rest.terms() > 2 || m.exact > 1 && m.digitCount() > 1
	// A loan and its repayments add up by design, as do revenue, costs and profit.
	// And a record may well be as large as two others, though seldom as three.
	mayBeRecord := s.summed || g.looksLikeRecords(others) || slices.ContainsFunc(others, (*posting).isProfit) ||
		len(m.digits) < 2 && rest.terms() < 3
	if evidence >= enoughDigits && (s.isMarked(p) || !mayBeRecord) {
		s.noteUnmarked(p, p.label)
		s.summed = true
		return true
	}
	if striking && p.claim == noClaim && !s.summed {
		s.doubt(p, "It equals the sum of all the other rows, as a total does, but so may a payment.")
	}
	return false
}

func (s *search) plainCategory() bool { return s.category(plainClaim) }
func (s *search) weakCategory() bool  { return s.category(weakClaim) }

// category finds the rows that have Total or All for a sex, a region or the like, wherever
// they stand. With one such column they add up to the other rows, with two to three
// times as much, and so on.
func (s *search) category(c claim) bool {
	const manyTotals = 4
	totals, parts := partition(s.rows, func(p *posting) bool { return p.claim == c && p.hasAmounts() })
	if len(totals) < 2 {
		return false
	}
	width := len(totals[0].amounts)
	claimed, rest := sumOf(totals, width), sumOf(parts, width)
	for _, times := range []int{1, 3, 7, 15, 31} {
		m := compare(claimed, rest.times(float64(times)), make(sum, width))
		hasParts := times*len(parts) >= 2*len(totals)
		if hasParts && (m.digitCount() >= enoughDigits || m.exact+m.rounded > 0 && len(totals) >= manyTotals || m.digitCount() > 1 && m.off == 0) {
			s.remove(totals)
			return true
		}
	}
	return false
}

// labelledGroups finds subtotals such as "North Total".
func (s *search) labelledGroups() bool {
	return s.takeGroups(bestGrouping(s.rows, func(p *posting) bool { return p.claim != noClaim }))
}

// keylessGroups finds subtotals that stand where a date or a name is missing.
func (s *search) keylessGroups() bool {
	return s.takeGroups(bestGrouping(s.rows, func(p *posting) bool { return p.keyless }))
}

// unmarkedGroups finds subtotals that only have a name, such as "North". They
// must leave no row out, and must not look like records: in a journal, too, each
// payment is the sum of the lines next to it.
func (s *search) unmarkedGroups() bool {
	grand, rows := partition(s.rows, func(p *posting) bool { return p.claim == plainClaim })
	g := bestGrouping(rows, nil)
	confirmed := g.sums() > 0 && slices.ContainsFunc(grand, func(p *posting) bool {
		m := compare(p.amounts, g.rest, g.rest)
		return m.exact > 0 && m.addsUp(noClaim) && (p == s.rows[0] || p == s.rows[len(s.rows)-1])
	})
	beyondChance := confirmed || g.sums() > 1 && max(g.digits(), g.evidence()) >= enoughDigits
	if beyondChance && g.whole && !g.looksLikeRecords(rows) {
		s.take(g)
		s.noteUnmarked(g.first(), g.first().label)
		return true
	}
	const statementRows = 50 // among which even one sum is striking
	if beyondChance || len(rows) <= statementRows && g.digits() >= enoughDigits-1 && !g.looksLikeRecords(rows) {
		s.doubt(g.first(), "It equals the sum of the rows next to it, as a subtotal does, but so may a payment.")
	}
	return false
}

func (s *search) takeGroups(g grouping) bool {
	if len(g.totals) < g.missed || g.evidence() < enoughDigits {
		return false
	}
	s.take(g)
	return true
}

// take removes totals. If it is only they that name their groups, the rows get those names.
func (s *search) take(g grouping) {
	names, news := map[string]bool{}, 0
	var totals []*posting
	var groups []total
	for _, t := range g.totals {
		totals = append(totals, t.posting)
		if t.label == "" || t.claim == plainClaim || len(t.parts) == len(s.rows)-1 {
			continue
		}
		if named, others := partition(t.parts, t.isNamedAfter); !names[t.label] && len(named) <= len(others) {
			news++
		}
		names[t.label], groups = true, append(groups, t)
	}
	s.remove(totals)
	if news*2 <= len(groups) {
		return
	}
	for _, t := range groups { // the inner ones come first
		for _, p := range t.parts {
			s.groups[p.number] = strings.TrimSuffix(t.label+" > "+s.groups[p.number], " > ")
		}
	}
}

// isNamedAfter reports whether a total has the label of a row, as "North Total" has "North".
func (t total) isNamedAfter(p *posting) bool {
	return t.label == p.label || strings.HasPrefix(t.label, p.label+" ") || strings.HasSuffix(t.label, " "+p.label)
}

// bestGrouping takes totals to stand below their parts or above them, whichever has more evidence.
func bestGrouping(rows []*posting, marked func(*posting) bool) grouping {
	if marked != nil && !slices.ContainsFunc(rows, marked) {
		return grouping{}
	}
	upward := slices.Clone(rows)
	slices.Reverse(upward)
	below, above := group(rows, marked), group(upward, marked)
	if above.whole && !below.whole || above.whole == below.whole && above.evidence() > below.evidence() {
		return above
	}
	return below
}

// first returns the total that stands highest in the table.
func (g grouping) first() *posting {
	return slices.MinFunc(g.totals, func(a, b total) int { return a.number - b.number }).posting
}

// sums counts the totals that do more than repeat one row.
func (g grouping) sums() (n int) {
	for _, t := range g.totals {
		n += min(t.exact, 1)
	}
	return n
}

// digits counts those of the totals. A sum that comes again is no new coincidence.
func (g grouping) digits() (n int) {
	seen := map[string]bool{}
	for _, t := range g.totals {
		for _, digits := range t.digits {
			if !seen[digits] {
				seen[digits], n = true, n+len(digits)
			}
		}
	}
	return n
}

// evidence is how many digits speak for the totals, less those that speak against them.
func (g grouping) evidence() int {
	hints, off, sums := 0, 0, g.sums()
	for _, t := range g.totals {
		if t.exact > 0 || t.claim == plainClaim || t.claim == weakClaim && (t.rounded > 0 || sums > 0) {
			hints += t.hint()
		}
		if t.claim == noClaim {
			off = max(off, t.off)
		}
	}
	switch {
	case !g.whole && sums < 2: // somewhere in a table, some rows may well add up
		hints = min(hints, 1)
	case g.whole && g.rest.terms() > 2: // the sum of many rows is seldom as small as one
		hints++
	}
	return g.digits() + hints - off - g.missed
}

// looksLikeRecords reports whether most of the totals are described as fully as
// records are, are called payments, or have a label of the kind that another row has.
// A label that all of them share names no group, so it counts as such a one.
func (g grouping) looksLikeRecords(rows []*posting) bool {
	isTotal, labels := map[*posting]bool{}, map[string]bool{}
	for _, t := range g.totals {
		isTotal[t.posting] = true
	}
	for _, p := range rows {
		if !isTotal[p] && p.label != "" {
			labels[kindOf(p.label)] = true
		}
	}
	records, shared := 0, len(g.totals) > 1 && all(g.totals, func(t total) bool { return t.label == g.totals[0].label })
	for _, t := range g.totals {
		if t.hint() == 0 && (t.record || payment().MatchString(t.label) || t.label != "" && (shared || labels[kindOf(t.label)])) {
			records++
		}
	}
	return records*2 > len(g.totals)
}

func partition[T any](items []T, is func(T) bool) (those, others []T) {
	if !slices.ContainsFunc(items, is) { // as mostly, so a long table is not copied
		return nil, slices.Clip(items)
	}
	for _, item := range items {
		if is(item) {
			those = append(those, item)
		} else {
			others = append(others, item)
		}
	}
	return those, others
}

func all[T any](items []T, is func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !is(item) })
}
