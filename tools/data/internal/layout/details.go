package layout

import (
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/literal"
)

// describesColumns reports whether a line below the header has units, dashes, numbers of columns or other names.
func (s *section) describesColumns(l *Line) bool {
	labels := s.shape.labels(l)
	otherNames := labels > 1 && l.Filled >= s.usual && !l.HasValues() && !l.hasRepeats()
	return s.isUnits(l) || isRule(l.Row) || s.numbersColumns(l) || s.shape.values(l) == 0 && (l.Hidden && labels > 0 || otherNames)
}

// numbersColumns reports whether a line counts the columns from 1, as in official
// tables. Unless in brackets, the count must start where the rows have a label.
func (s *section) numbersColumns(l *Line) bool {
	for i, c := range l.Cells[l.First:l.Width()] {
		if strings.Trim(c.Text, "()") != strconv.Itoa(i+1) {
			return false
		}
	}
	return l.Filled > 1 && l.Label() != "1" || l.Filled > 2 && s.shape.isText(l.First)
}

// isRule reports whether a row has nothing but dashes.
func isRule(r Row) bool {
	return strings.Trim(strings.Join(r.texts(len(r.Cells)), ""), "-=:+") == ""
}

// isUnits reports whether a line has short labels where numbers belong, and no
// value there, nor more than a dash where text belongs.
func (s *section) isUnits(l *Line) bool {
	for i, c := range l.Cells {
		bracketed := strings.HasPrefix(c.Text, "(") || strings.HasPrefix(c.Text, "[")
		if !bracketed && l.Class(i) != literal.Missing && (s.shape.isText(i) || len(c.Text) > 12) {
			return false
		}
	}
	return s.shape.isNamedBy(l)
}

// seriesStart returns where the observations start, if the table is a series in
// time with details such as its unit below the header. Otherwise it returns from.
func (s *section) seriesStart(from int) int {
	hasTime := func(l *Line) bool { return isTime(l, s.key) }
	details := firstOf(s.lines[min(from, len(s.lines)):], searchRows)
	if n := slices.IndexFunc(details, hasTime); n >= 0 {
		details = details[:n]
	}
	if len(details) == 0 {
		return from
	}
	start := from + len(details)
	ahead := records(firstOf(s.lines[start:], searchRows))
	if times := count(ahead, hasTime); times < 2 || times*4 < len(ahead)*3 {
		return from
	}
	// Rows such as "Pending, Shop, 4.50" are data.
	allNumbers := len(s.shape) >= ahead[0].Width() && !slices.Contains(s.afterKey(), literal.Text)
	described := slices.ContainsFunc(details, s.hasWordsForNumbers)
	named := all(details, func(l *Line) bool { return !literal.HasDigit(l.Text(s.key)) })
	if several := len(details) > 1; described && (allNumbers || several) || allNumbers && several && named {
		return start
	}
	return from
}

// hasWordsForNumbers reports whether a line has text or a date, past its key, where the rows have numbers.
func (s *section) hasWordsForNumbers(l *Line) bool {
	for j := s.key + 1; j < len(s.shape); j++ {
		if s.shape[j] == literal.Number && (l.Class(j) == literal.Text || l.Class(j) == literal.Date) {
			return true
		}
	}
	return false
}
