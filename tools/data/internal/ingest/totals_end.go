package ingest

import (
	"slices"
	"strconv"
	"strings"
)

// maxSummaries is how many of a table's last rows may sum it up.
const maxSummaries = 6

// An ending is the last lines of a table, and what the rows above them are like.
type ending struct {
	tail    []*line
	columns []*column // the evidence of the rows above
	above   int       // how many those are
	gaps    bool      // there are empty rows among them
}

// endings returns the indexes of the last rows below which there is nothing but
// summaries: totals, statistics, a count of the rows, or rows that are out of shape.
func (e ending) endings(rows []*posting) (indexes []int) {
	for i := max(1, len(rows)-maxSummaries); i < len(rows); i++ {
		first := rows[i]
		if first.tail != nil && all(rows[i+1:], func(p *posting) bool {
			return first.claim != noClaim && (saysTotal(p.tail.label()) || e.counts(p.tail, first)) ||
				statistic().MatchString(p.label) || e.isOdd(p.tail, first)
		}) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// before returns the lines of the tail that stand above a row.
func (e ending) before(p *posting) []*line { return e.tail[:slices.Index(e.tail, p.tail)] }

// isOdd reports whether a line lacks a value, or has text, in a column in which no row above p does.
func (e ending) isOdd(l *line, p *posting) bool {
	for i, c := range e.columns {
		filled, words := c.filled, c.words.n
		for _, other := range e.before(p) {
			if other.text(i) != "" {
				filled++
			}
			if other.class(i) == text {
				words++
			}
		}
		if l.text(i) == "" && filled == e.above+len(e.before(p)) || l.class(i) == text && words == 0 && filled > 0 {
			return true
		}
	}
	return false
}

// counts reports whether a line is a label and the number of the rows above p.
func (e ending) counts(l *line, p *posting) bool {
	return l.filled <= 2 && l.text(l.width()-1) == strconv.Itoa(e.above+len(e.before(p)))
}

// isApart reports whether the table's first empty row stands right above p.
func (e ending) isApart(p *posting) bool {
	return p.tail.gap > 0 && !e.gaps && all(e.before(p), func(l *line) bool { return l.gap == 0 })
}

// unproved returns the last rows that are no data although they do not add up, and why.
func (s *search) unproved() (rows []*posting, why string) {
	for _, i := range s.endings(s.rows) {
		p, l := s.rows[i], s.rows[i].tail
		half := sumOf(s.rows[:i], len(p.amounts)).times(0.5)
		isOnlyTotal := !slices.ContainsFunc(s.rows[:i], func(p *posting) bool { return saysTotal(p.label) }) ||
			strings.HasPrefix(strings.ToLower(p.label), "grand")
		followsTotal := slices.ContainsFunc(s.before(p), func(l *line) bool { return s.found[l.number] && l.number > s.rows[i-1].number })
		switch m := compare(p.amounts, half, half); {
		case statistic().MatchString(l.label()) && (followsTotal || s.isOdd(l, p)):
			return s.rows[i:], "below the table"
		case p.claim == plainClaim && m.exact > m.off && half.terms() > 2:
			return s.rows[i:], "as a row of totals, which are half the sums of the rows above, so that some of those must be subtotals"
		case !s.isOdd(l, p):
		case p.claim == plainClaim && p.label == l.label() && isOnlyTotal:
			return s.rows[i:], "as a row of totals, although the rows above do not add up to it"
		case l.class(l.first) == text && l.filled == 2 && len(s.columns) > 2 && (s.counts(l, p) || s.isApart(p)):
			return s.rows[i:], "below the table"
		}
	}
	return nil, ""
}
