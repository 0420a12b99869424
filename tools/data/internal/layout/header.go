package layout

import (
	"slices"
	"strings"
	"unicode"

	"github.com/reckon/reckon/tools/data/internal/literal"
)

// maxLevels is how many rows a header may have.
const maxLevels = 4

// A header is a place among the lines of a section. Titles come before top,
// names from top to bottom, and then details such as units until the data starts.
// Without a header all three are the same.
type header struct{ top, bottom, data int }

func (s *section) findHeader() header {
	top, last := 0, len(s.lines)-1
	for top < min(last, s.from+searchRows) && s.isTitle(top) {
		top++
	}
	bottom := top + 1
	for bottom-top < maxLevels && s.hasGroups(bottom-1) {
		bottom++
	}
	data := s.seriesStart(bottom)
	hasDetails, lastDetail := data > bottom, s.lines[data-1]
	switch {
	case hasDetails && s.heads(data-1) && lastDetail.Filled >= s.usual && timeName().MatchString(lastDetail.Text(s.key)):
		return header{data - 1, data, data} // the names come after the details
	case s.isData(top):
		if hasDetails {
			top = data
		}
		return header{top, top, top}
	case !hasDetails && s.namesLabels(top, bottom):
		bottom, data = bottom+1, data+1
	}
	for data < last && data-bottom < maxLevels && s.describesColumns(s.lines[data]) {
		data++
	}
	return header{top, bottom, data}
}

// heads reports whether line i has names where those below it have values.
func (s *section) heads(i int) bool { return s.shape.isNamedBy(s.lines[i]) || s.isPeriods(i) }

// isTitle reports whether line i is a title, a comment or anything else that cannot be the top of the table.
func (s *section) isTitle(i int) bool {
	l, next := s.lines[i], s.lines[i+1]
	switch {
	case strings.HasPrefix(l.Text(0), fence), l.Hidden && (!s.shape.fits(l) || s.heads(i+1)):
		return true
	case s.usual < 2: // above one column, a title is told from the name only by the gap below it
		return l.Filled == 1 && (next.Filled > 1 || next.Gap > 0 && s.shape.isNamedBy(next))
	case l.Filled == s.usual-1 && l.First == s.key+1 && s.seriesStart(i+1) > i+2: // it names series, but not their dates
		return false
	case l.Filled == 1:
		return !s.namesSecondOfTwo(i) && !s.hasGroups(i)
	case IsComment(l.Row) && (l.Filled < s.usual || s.shape.isNamedBy(next)) && !s.shape.fits(next):
		return true
	case l.Filled >= s.usual && (l.Filled > 2 || !endsInColon(l)): // it is full, but so is a title with commas
		return s.csv && s.shape.isNamedBy(next) && len(l.Cells) != len(next.Cells) && next.Filled >= s.usual && !s.isUnits(next)
	case s.hasGroups(i):
		return false
	}
	// A header may lack names, but then no fuller one comes after it.
	full := slices.IndexFunc(firstOf(s.lines[i+1:], searchRows-1), func(l *Line) bool { return l.Filled >= s.usual && !endsInColon(l) })
	return full >= 0 && (s.heads(i+1+full) || !s.shape.typed() && l.Filled*2 <= s.usual)
}

func endsInColon(l *Line) bool { return strings.HasSuffix(l.Label(), ":") }

// IsComment reports whether a row starts with #, as the comments above some CSV files do.
func IsComment(r Row) bool {
	first := r.Text(0)
	return strings.HasPrefix(first, "# ") || strings.HasPrefix(first, "##") || first == "#" && r.Width() == 1
}

// namesSecondOfTwo reports whether the one cell of line i is a header, beside an index column without a name.
func (s *section) namesSecondOfTwo(i int) bool {
	next := s.lines[i+1]
	if !next.IsRecord() && next.First == s.key && i+2 < len(s.lines) { // the heading of the first rows
		next = s.lines[i+2]
	}
	return s.lines[i].First == s.key+1 && next.Filled <= 2 && s.shape.fits(next)
}

// hasGroups reports whether line i names groups of the columns that the next line
// names, as cells merged across them do.
func (s *section) hasGroups(i int) bool {
	if i+2 >= len(s.lines) || s.lines[i+1].Gap > 0 || s.lines[i+1].Hidden || !s.heads(i+1) {
		return false
	}
	upper, lower := s.lines[i], s.lines[i+1]
	isTitle := s.csv && len(upper.Cells) < lower.Width() || upper.Filled < 2 && (upper.First <= s.key || !lower.hasRepeats())
	isAboveUnits := s.isUnits(lower) && upper.Width() >= lower.Width() && !upper.hasRepeats() && upper.Filled >= lower.Filled
	isData := upper.HasValues() && !s.heads(i)
	if isTitle || isAboveUnits || isData {
		return false
	}
	for j := upper.First + 1; j < lower.Width(); j++ {
		if spans := upper.Text(j) == "" || upper.Text(j) == upper.Text(j-1); spans && lower.Text(j) != "" {
			return true
		}
	}
	isAboveYears := lower.First > s.key && s.shape.isText(s.key) && s.isPeriods(i+1) && literal.IsYear(lower.Label())
	return isAboveYears || lower.hasRepeats() && lower.Filled > 2 && upper.hasRepeats()
}

// namesLabels reports whether the line below a header names the columns of
// labels and no others, as in the pivots of pandas and of statistics offices.
func (s *section) namesLabels(top, bottom int) bool {
	if bottom+1 >= len(s.lines) || !s.shape.typed() || !s.hasOnlyLabels(s.lines[bottom]) {
		return false
	}
	l, above := s.lines[bottom], s.lines[bottom-1]
	if named := !slices.Contains(above.texts(l.Width())[l.First:], ""); named && bottom-top == 1 {
		return false
	}
	// Among other such lines, it is the heading of a group of rows.
	rest := firstOf(s.lines[bottom+1:], headRows-1)
	other := slices.IndexFunc(rest, s.hasOnlyLabels)
	return other < 0 || !slices.ContainsFunc(rest[other:], s.shape.fits)
}

func (s *section) hasOnlyLabels(l *Line) bool {
	for i, c := range l.Cells {
		if isLabel := l.Class(i) == literal.Text && (s.shape.isText(i) || i == s.key); c.Text != "" && !isLabel {
			return false
		}
	}
	return true
}

// isData reports whether line i is like those below it, so no header.
func (s *section) isData(i int) bool {
	l, below := s.lines[i], firstOf(s.lines[i+1:], searchRows-1)
	switch {
	case len(below) == 0:
		return l.HasValues() && !isYears(l)
	case s.shape.fits(l), s.shape.values(l) > 0 && !slices.Contains(l.classes, literal.Text):
		return !s.isPeriods(i)
	case s.shape.typed():
		return false
	}
	// Text is data if it is built like the text below it, as codes and addresses are.
	for j, c := range l.Cells {
		isCode := count([]byte(c.Text), literal.IsDigitByte) > 2 || strings.Contains(c.Text, "@")
		if isCode && count(below, func(l *Line) bool { return skeleton(l.Text(j)) == skeleton(c.Text) })*5 >= len(below)*4 {
			return true
		}
	}
	isMessage := func(l *Line) bool { return isSentence(l.Label()) && literal.HasDigit(l.Label()) }
	return s.usual == 1 && l.Filled == 1 && len(below) > 1 && isMessage(l) && isMessage(below[0])
}

// skeleton returns text with each run of letters as a, and of digits as 9.
func skeleton(s string) string {
	if strings.Contains(s, "@") {
		return "@"
	}
	runes := []rune(s[:min(len(s), 64)])
	for i, r := range runes {
		if literal.IsDigit(r) {
			runes[i] = '9'
		} else if unicode.IsLetter(r) {
			runes[i] = 'a'
		}
	}
	return string(slices.Compact(runes))
}
