package totals

import (
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/layout"
	"github.com/reckon/reckon/tools/data/internal/literal"
)

// An ending is the last lines of a table, and what the rows above them are like.
type ending struct {
	tail  []*layout.Line
	above Summary
	gaps  bool // there are empty rows above the tail
}

// endings returns the indexes of the last rows below which there is nothing but
// summaries: totals, statistics, a count of the rows, or rows that are out of shape.
func (e ending) endings(rows []*posting) (indexes []int) {
	for i := max(1, len(rows)-layout.MaxSummaries); i < len(rows); i++ {
		if rows[i].tail == nil {
			continue
		}
		above, isCalledTotal := e.summary(rows[i]), rows[i].claim != noClaim
		if all(rows[i+1:], func(p *posting) bool {
			return isCalledTotal && (SaysTotal(p.tail.Label()) || above.isCountedBy(p.tail)) || statistic().MatchString(p.label) || above.isOdd(p.tail)
		}) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// before returns the lines of the tail that stand above a row.
func (e ending) before(p *posting) []*layout.Line { return e.tail[:slices.Index(e.tail, p.tail)] }

// summary counts the rows above a row of the tail, their values and their words.
func (e ending) summary(p *posting) Summary {
	s := Summary{e.above.Rows, slices.Clone(e.above.Columns)}
	for _, l := range e.before(p) {
		s.Rows++
		s.Columns = append(s.Columns, make([]Column, max(0, l.Width()-len(s.Columns)))...)
		for i := range l.Width() {
			if l.Text(i) != "" {
				s.Columns[i].Filled++
			}
			if l.Class(i) == literal.Text {
				s.Columns[i].Words++
			}
		}
	}
	return s
}

// isOdd reports whether a line lacks a value, or has text, in a column in which none of the rows does.
func (s Summary) isOdd(l *layout.Line) bool {
	for i, c := range s.Columns {
		if l.Text(i) == "" && c.Filled == s.Rows || l.Class(i) == literal.Text && c.Words == 0 && c.Filled > 0 {
			return true
		}
	}
	return false
}

// isCountedBy reports whether a line is a label and the number of the rows.
func (s Summary) isCountedBy(l *layout.Line) bool {
	return l.Filled <= 2 && l.Text(l.Width()-1) == strconv.Itoa(s.Rows)
}

// isApart reports whether the table's first empty row stands right above p.
func (e ending) isApart(p *posting) bool {
	return p.tail.Gap > 0 && !e.gaps && all(e.before(p), func(l *layout.Line) bool { return l.Gap == 0 })
}

// unproved returns the last rows that are no data although they do not add up, and why.
func (s *search) unproved() (rows []*posting, why string) {
	for _, i := range s.endings(s.rows) {
		p, l, above := s.rows[i], s.rows[i].tail, s.summary(s.rows[i])
		half := sumOf(s.rows[:i], len(p.amounts)).times(0.5)
		isOnlyTotal := !slices.ContainsFunc(s.rows[:i], func(p *posting) bool { return SaysTotal(p.label) }) ||
			strings.HasPrefix(strings.ToLower(p.label), "grand")
		followsTotal := slices.ContainsFunc(s.before(p), func(l *layout.Line) bool { return s.isTotal(l.Number) && l.Number > s.rows[i-1].number })
		switch m := compare(p.amounts, half, half); {
		case statistic().MatchString(l.Label()) && (followsTotal || above.isOdd(l)):
			return s.rows[i:], "below the table"
		case p.claim == plainClaim && m.exact > m.off && half.terms() > 2:
			return s.rows[i:], "as a row of totals, which are half the sums of the rows above, so that some of those must be subtotals"
		case !above.isOdd(l):
		case p.claim == plainClaim && p.label == l.Label() && isOnlyTotal:
			return s.rows[i:], "as a row of totals, although the rows above do not add up to it"
		case l.Class(l.First) == literal.Text && l.Filled == 2 && len(above.Columns) > 2 && (above.isCountedBy(l) || s.isApart(p)):
			return s.rows[i:], "below the table"
		}
	}
	return nil, ""
}

// closingLines returns the totals that are the last rows above the given one.
// An unmarked one is not among them, so that it is kept with the other totals.
func (s *search) closingLines(end int) []*layout.Line {
	lines := slices.DeleteFunc(slices.Clone(s.tail), func(l *layout.Line) bool { return l.Number >= end })
	first := len(lines)
	for first > 0 && s.isTotal(lines[first-1].Number) && lines[first-1].Number != s.unmarked.Row {
		first--
	}
	return lines[first:]
}

// isWrongTotal reports whether p alone is called a total, and is none of the other rows.
func (p *posting) isWrongTotal(others []*posting) bool {
	rest := sumOf(others, len(p.amounts))
	m := compare(p.amounts, rest, rest)
	return SaysTotal(p.label) && m.exact == 0 && m.off > 0 && all(others, func(p *posting) bool { return p.claim == noClaim })
}
