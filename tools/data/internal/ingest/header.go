package ingest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxLevels is how many rows a header may have.
const maxLevels = 4

// findHeader returns the indexes of the header's first line, of the first line
// after it, and of the first line of data. Without a header all are the same.
func (s *section) findHeader() (top, bottom, start int) {
	last := len(s.lines) - 1
	for top < min(last, s.from+searchRows) && s.isRemark(top) {
		top++
	}
	for bottom = top + 1; bottom-top < maxLevels && s.hasGroups(bottom-1); {
		bottom++
	}
	start = s.seriesStart(bottom)
	switch l := s.lines[start-1]; {
	case start > bottom && s.heads(start-1) && l.filled >= s.usual && timeName().MatchString(l.text(s.key)):
		return start - 1, start, start
	case s.isData(top):
		if start > bottom {
			return start, start, start
		}
		return top, top, top
	case start == bottom && s.namesLabels(top, bottom):
		bottom, start = bottom+1, start+1
	}
	for start < last && start-bottom < maxLevels && s.describesColumns(s.lines[start]) {
		start++
	}
	return top, bottom, start
}

func isComment(r row) bool {
	first := r.text(0)
	return strings.HasPrefix(first, "# ") || strings.HasPrefix(first, "##") || first == "#" && r.width() == 1
}

// heads reports whether the line at i has names where those below it have values.
func (s *section) heads(i int) bool { return s.shape.isNamedBy(s.lines[i]) || s.isPeriods(i) }

// isRemark reports whether the line at i cannot be the top of the table.
func (s *section) isRemark(i int) bool {
	l, next := s.lines[i], s.lines[i+1]
	switch {
	case strings.HasPrefix(l.text(0), fence), l.hidden && (!s.shape.fits(l) || s.heads(i+1)):
		return true
	case s.usual < 2:
		// One column: a title is told from the name only by the gap below it.
		return l.filled == 1 && (next.filled > 1 || next.gap > 0 && s.shape.isNamedBy(next))
	case l.filled == s.usual-1 && l.first == s.key+1 && s.seriesStart(i+1) > i+2:
		return false
	case l.filled == 1:
		// Above an index column without a name, a header of two is half empty.
		if !next.isRecord() && next.first == s.key && i+2 < len(s.lines) { // the heading of the first rows
			next = s.lines[i+2]
		}
		return (l.first != s.key+1 || next.filled > 2 || !s.shape.fits(next)) && !s.hasGroups(i)
	case isComment(l.row) && (l.filled < s.usual || s.shape.isNamedBy(next)) && !s.shape.fits(next):
		return true
	case l.filled >= s.usual && (l.filled > 2 || !strings.HasSuffix(l.label(), ":")):
		return s.csv && s.shape.isNamedBy(next) && len(l.cells) != len(next.cells) && next.filled >= s.usual && !s.isUnits(next)
	case s.hasGroups(i):
		return false
	}
	// A header may lack names, but then no fuller one comes after it.
	for j := i + 1; j < min(len(s.lines), i+searchRows); j++ {
		if below := s.lines[j]; below.filled >= s.usual && !strings.HasSuffix(below.label(), ":") {
			return s.heads(j) || !s.shape.typed() && l.filled*2 <= s.usual
		}
	}
	return false
}

// hasGroups reports whether the line at i names groups of the columns that the
// next line names, as cells merged across them do.
func (s *section) hasGroups(i int) bool {
	if i+2 >= len(s.lines) || s.lines[i+1].gap > 0 {
		return false
	}
	upper, lower := s.lines[i], s.lines[i+1]
	switch {
	case s.csv && len(upper.cells) < lower.width(), !s.heads(i + 1), lower.hidden,
		upper.filled < 2 && (upper.first <= s.key || !lower.hasRepeats()),
		s.isUnits(lower) && upper.width() >= lower.width() && !upper.hasRepeats() && upper.filled >= lower.filled,
		upper.hasValues() && !s.heads(i):
		return false
	case lower.first > s.key && s.shape.isText(s.key) && s.isPeriods(i+1) && isYear(lower.label()):
		return true
	}
	for j := upper.first + 1; j < lower.width(); j++ {
		if lower.text(j) != "" && (upper.text(j) == "" || upper.text(j) == upper.text(j-1)) {
			return true
		}
	}
	return lower.hasRepeats() && lower.filled > 2 && upper.hasRepeats()
}

// namesLabels reports whether the line below a header names the columns of
// labels and no others, as in the pivots of pandas and of statistics offices.
func (s *section) namesLabels(top, bottom int) bool {
	bare := func(l *line) bool {
		for i := range l.cells {
			if l.text(i) != "" && (!s.shape.isText(i) && i != s.key || l.class(i) != text) {
				return false
			}
		}
		return true
	}
	if bottom+1 >= len(s.lines) || !s.shape.typed() || !bare(s.lines[bottom]) {
		return false
	}
	l, header := s.lines[bottom], s.lines[bottom-1]
	if bottom-top == 1 && !slices.Contains(header.texts(l.width())[l.first:], "") {
		return false
	}
	// Among other such lines, it is the heading of a group of rows.
	rest := s.lines[bottom+1 : min(len(s.lines), bottom+headRows)]
	other := slices.IndexFunc(rest, bare)
	return other < 0 || !slices.ContainsFunc(rest[other:], s.shape.fits)
}

// describesColumns reports whether a line below the header has units, dashes, numbers of columns or other names.
func (s *section) describesColumns(l *line) bool {
	values, labels := s.shape.match(l)
	return s.isUnits(l) || isRule(l.row) || s.numbersColumns(l) || values == 0 && (l.hidden && labels > 0 || labels > 1 && l.filled >= s.usual && !l.hasValues() && !l.hasRepeats())
}

// numbersColumns reports whether a line counts the columns from 1, as in official
// tables. Unless in brackets, the count must start where the rows have a label.
func (s *section) numbersColumns(l *line) bool {
	for i, c := range l.cells[l.first:l.width()] {
		if strings.Trim(c.Text, "()") != strconv.Itoa(i+1) {
			return false
		}
	}
	return l.filled > 1 && l.label() != "1" || l.filled > 2 && s.shape.isText(l.first)
}

// isRule reports whether a row has nothing but dashes.
func isRule(r row) bool {
	return strings.Trim(strings.Join(r.texts(len(r.cells)), ""), "-=:+") == ""
}

// isUnits reports whether a line has short labels where numbers belong, and no
// value there, nor more than a dash where text belongs.
func (s *section) isUnits(l *line) bool {
	for i, c := range l.cells {
		bracketed := strings.HasPrefix(c.Text, "(") || strings.HasPrefix(c.Text, "[")
		if !bracketed && l.class(i) != missing && (s.shape.isText(i) || len(c.Text) > 12) {
			return false
		}
	}
	return s.shape.isNamedBy(l)
}

var (
	timeName = pattern(`(?i)^(observation.)?(date|datum|fecha|data|time|period|year|jahr|année|month|quarter|day|日期|日付|날짜)`)
	period   = pattern(`^(\pL{1,9}\.?[ -]?\d?[ /-]?)?(18|19|20)\d\d([ ./:-]?\pL{0,9}\d{0,2})?$`)
)

// isTime reports whether a cell is a date, or a period such as 2024, 202401 or Q1 2024.
func isTime(l *line, i int) bool {
	return l.class(i) == date || len(l.text(i)) <= 16 && period().MatchString(l.text(i))
}

// seriesStart returns where the observations start, if the table is a series in
// time with details such as its unit below the header. Otherwise it returns from.
func (s *section) seriesStart(from int) int {
	i, described, digits := from, false, false
	for ; i < min(len(s.lines), from+searchRows) && !isTime(s.lines[i], s.key); i++ {
		l := s.lines[i]
		for j := s.key + 1; j < len(s.shape); j++ {
			described = described || s.shape[j] == number && (l.class(j) == text || l.class(j) == date)
		}
		digits = digits || hasDigit(l.text(s.key))
	}
	ahead := records(s.lines[i:min(len(s.lines), i+searchRows)])
	times := 0
	for _, l := range ahead {
		if isTime(l, s.key) {
			times++
		}
	}
	if i == from || times < 2 || times*4 < len(ahead)*3 {
		return from
	}
	// Rows such as "Pending, Shop, 4.50" are data.
	allNumbers := len(s.shape) >= ahead[0].width() && !slices.Contains(s.shape[min(s.key+1, len(s.shape)):], text)
	if described && (allNumbers || i-from > 1) || allNumbers && i-from > 1 && !digits {
		return i
	}
	return from
}

// isData reports whether the line at i is like those below it, so no header.
func (s *section) isData(i int) bool {
	l, below := s.lines[i], s.lines[i+1:min(len(s.lines), i+searchRows)]
	switch values, _ := s.shape.match(l); {
	case len(below) == 0:
		return l.hasValues() && !isYears(l)
	case s.shape.fits(l), values > 0 && !slices.Contains(l.classes, text):
		return !s.isPeriods(i)
	case s.shape.typed():
		return false
	}
	// Text is data if it is built like the text below it, as codes and addresses are.
	for j, c := range l.cells {
		like := 0
		for _, other := range below {
			if skeleton(other.text(j)) == skeleton(c.Text) {
				like++
			}
		}
		if digits := len(c.Text) - len(strings.Map(dropDigits, c.Text)); (digits > 2 || strings.Contains(c.Text, "@")) && like*5 >= len(below)*4 {
			return true
		}
	}
	return s.usual == 1 && l.filled == 1 && len(below) > 1 && isSentence(l.label()) && hasDigit(l.label()) && hasDigit(below[0].label()) && isSentence(below[0].label())
}

func dropDigits(r rune) rune {
	if isDigit(r) {
		return -1
	}
	return r
}

// skeleton returns text with each run of letters as a, and of digits as 9.
func skeleton(s string) string {
	if strings.Contains(s, "@") {
		return "@"
	}
	runes := []rune(s[:min(len(s), 64)])
	for i, r := range runes {
		if isDigit(r) {
			runes[i] = '9'
		} else if unicode.IsLetter(r) {
			runes[i] = 'a'
		}
	}
	return string(slices.Compact(runes))
}

// isPeriods reports whether the line at i names its columns of numbers by years,
// or by counting from 0 as pandas does, or from 1 as months do.
func (s *section) isPeriods(i int) bool {
	l := s.lines[i]
	var numbers []int
	years, below, yearsBelow := true, 0, 0
	for j, want := range s.shape {
		if want == text || l.class(j) != want {
			continue
		}
		n, err := strconv.Atoi(l.text(j))
		if err != nil {
			return false
		}
		numbers, years = append(numbers, n), years && isYear(l.text(j))
		for _, other := range s.lines[i+1 : min(len(s.lines), i+headRows)] {
			if isYear(other.text(j)) {
				yearsBelow++
			}
			if other.text(j) != "" {
				below++
			}
		}
	}
	if numbers == nil {
		return false
	} else if !years {
		return l.first > s.key && counts(numbers) && (numbers[0] == 0 || numbers[0] == 1 && len(numbers) > 2)
	}
	if numbers[0] > numbers[len(numbers)-1] {
		slices.Reverse(numbers)
	}
	return (slices.IsSorted(numbers) || isYears(l)) && (yearsBelow*2 <= below || len(numbers) > 2 && counts(numbers))
}

// counts reports whether each number is the one before plus 1, or the first again.
func counts(numbers []int) bool {
	for i := 1; i < len(numbers); i++ {
		if numbers[i] != numbers[i-1]+1 && (numbers[i] != numbers[0] || i == 1) {
			return false
		}
	}
	return true
}

// isYears reports whether the only values of a line are several years close together.
func isYears(l *line) bool {
	const step = 10
	var years []int
	for i, c := range l.cells {
		if isYear(c.Text) {
			years = append(years, atoi(c.Text))
		} else if l.class(i) > text {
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

func isYear(s string) bool { return len(s) == 4 && allDigits(s) && s >= "1800" && s <= "2200" }

// names returns the names of the columns, with their groups in front as far as
// is needed to tell them apart, and how many of the header's top lines it did without.
func (s *section) names(top, bottom, start int) (names []string, unused int) {
	header, width := s.lines[top:bottom], 0
	for _, l := range header {
		width = max(width, l.width())
	}
	names, level := make([]string, width), make([]int, width) // from which each name comes
	for n, l := range header {
		for i, c := range l.cells[:l.width()] {
			if c.Text != "" {
				names[i], level[i] = c.Text, n
			}
		}
	}
	if l := s.lines[start-1]; start > bottom && l.filled == 1 && l.first < width && timeName().MatchString(l.label()) {
		names[l.first] = l.label()
	}
	unused = len(header) - 1
	for i, name := range names {
		if name != "" {
			unused = min(unused, level[i])
		}
	}
	for n := len(header) - 2; n >= 0; n-- {
		from := repeatAt(names)
		if from < 0 && (s.isPeriods(top+n) || header[n].filled > header[n+1].filled && s.isPeriods(top+n+1)) {
			from = slices.IndexFunc(s.shape[min(s.key+1, len(s.shape)):], func(c class) bool { return c != text }) + s.key + 1
		}
		if from < 0 {
			continue
		}
		for i, group := range spread(header[n].texts(width), names, from) {
			if level[i] > n && group != "" && group != names[i] {
				names[i], unused = group+" "+names[i], min(unused, n)
			}
		}
	}
	return names, unused
}

// spread returns the group of each column. A group is named above its first
// column or, where the names below it repeat from some column on, above any one.
func spread(groups, names []string, from int) []string {
	if byRepeat := spreadByRepeat(groups, names, from); byRepeat != nil && groups[from] == "" {
		return byRepeat
	}
	first := from
	for first > 1 && first < len(groups) && groups[first] == "" {
		first--
	}
	clear(groups[:min(first, len(groups))])
	for i := first + 1; i < len(groups); i++ {
		groups[i] = cmp.Or(groups[i], groups[i-1])
	}
	return groups
}

// spreadByRepeat returns nil unless each round of names has one group above it.
func spreadByRepeat(groups, names []string, from int) []string {
	spread := make([]string, len(groups))
	for start, end := from, from; start < len(groups); start = end {
		for seen := map[string]bool{}; end < len(groups) && (!seen[names[end]] || names[end] == ""); end++ {
			seen[names[end]] = true
		}
		labels := slices.Compact(slices.DeleteFunc(slices.Clone(groups[start:end]), func(s string) bool { return s == "" }))
		if len(labels) != 1 {
			return nil
		}
		copy(spread[start:], slices.Repeat(labels, end-start))
	}
	if from >= len(groups) {
		return nil
	}
	return spread
}
