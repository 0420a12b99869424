package layout

import (
	"slices"
	"strconv"

	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
)

var (
	timeName = table.Pattern(`(?i)^(observation.)?(date|datum|fecha|data|time|period|year|jahr|année|month|quarter|day|日期|日付|날짜)`)
	period   = table.Pattern(`^(\pL{1,9}\.?[ -]?\d?[ /-]?)?(18|19|20)\d\d([ ./:-]?\pL{0,9}\d{0,2})?$`)
)

// isTime reports whether a cell is a date, or a period such as 2024, 202401 or Q1 2024.
func isTime(l *Line, i int) bool {
	return l.Class(i) == literal.Date || len(l.Text(i)) <= 16 && period().MatchString(l.Text(i))
}

// isPeriods reports whether line i names its columns of numbers by years, or by
// counting from 0 as pandas does, or from 1 as months do.
func (s *section) isPeriods(i int) bool {
	l, below := s.lines[i], firstOf(s.lines[i+1:], headRows-1)
	var numbers []int
	years, valuesBelow, yearsBelow := true, 0, 0
	for j, want := range s.shape {
		if want == literal.Text || l.Class(j) != want {
			continue
		}
		n, err := strconv.Atoi(l.Text(j))
		if err != nil {
			return false
		}
		numbers, years = append(numbers, n), years && literal.IsYear(l.Text(j))
		valuesBelow += count(below, func(l *Line) bool { return l.Text(j) != "" })
		yearsBelow += count(below, func(l *Line) bool { return literal.IsYear(l.Text(j)) })
	}
	if numbers == nil {
		return false
	}
	if !years {
		return l.First > s.key && isSequence(numbers) && (numbers[0] == 0 || numbers[0] == 1 && len(numbers) > 2)
	}
	if numbers[0] > numbers[len(numbers)-1] {
		slices.Reverse(numbers)
	}
	unlikeData := yearsBelow*2 <= valuesBelow || len(numbers) > 2 && isSequence(numbers)
	return (slices.IsSorted(numbers) || isYears(l)) && unlikeData
}

// isSequence reports whether each number is the one before plus 1, or the first again.
func isSequence(numbers []int) bool {
	for i := 1; i < len(numbers); i++ {
		if numbers[i] != numbers[i-1]+1 && (numbers[i] != numbers[0] || i == 1) {
			return false
		}
	}
	return true
}

// isYears reports whether the only values of a line are several years close together.
func isYears(l *Line) bool {
	const step = 10
	var years []int
	for i, c := range l.Cells {
		if literal.IsYear(c.Text) {
			years = append(years, literal.Atoi(c.Text))
		} else if l.Class(i) > literal.Text {
			return false
		}
	}
	slices.Sort(years)
	years = slices.Compact(years)
	for i := 1; i < len(years); i++ {
		if years[i]-years[i-1] > step {
			return false
		}
	}
	return len(years) > 1
}
