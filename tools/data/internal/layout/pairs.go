package layout

import (
	"slices"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// pairs returns the section as a block of names and values, if it is one.
func (s *section) pairs() *Block {
	if len(s.lines) > headRows {
		return nil
	}
	lines := records(s.lines)
	if len(lines) < 2 {
		return nil
	}
	first, last := lines[0], lines[len(lines)-1]
	name, value := first.First, first.Width()-1
	isPair := func(l *Line) bool {
		return l.Filled == 2 && l.First == name && l.Width()-1 == value && l.Class(name) == literal.Text && !isTime(l, name)
	}
	hasColon := func(l *Line) bool { return strings.HasSuffix(strings.Replace(l.Label(), "：", ":", 1), ":") }
	top, end := slices.Index(s.lines, first), slices.Index(s.lines, last)+1
	if !all(lines, isPair) || !all(lines, hasColon) && s.headsPairs(top, lines) ||
		slices.ContainsFunc(lines[1:], func(l *Line) bool { return l.equal(first.Row) }) {
		return nil
	}
	b := &Block{Left: s.left, Right: s.right, Start: first.Number, End: last.Last + 1, pairs: true, size: 2 * len(lines)}
	b.Above, b.Lines, b.Below = s.lines[:top:top], s.lines[top:end], slices.Clip(s.lines[end:])
	b.title, b.Names = titleOf(b.Above), make([]string, value+1)
	b.Names[name], b.Names[value] = "name", "value"
	b.setTail(1)
	return b
}

var valueName = table.Pattern(`(?i)^(values?|amount|wert|valeur|valore?|input|setting|值|値)$`)

// headsPairs reports whether records of two cells, which start at line top, are a table with a header.
// Under a header the values are of one kind, unless it says no more than "Value".
func (s *section) headsPairs(top int, lines []*Line) bool {
	first, value := lines[0], lines[0].Width()-1
	var kinds [literal.Classes]int
	for _, l := range lines[1:] {
		kinds[l.Class(value)]++
	}
	alike := 4*slices.Max(kinds[literal.Text:]) >= 3*(len(lines)-1-kinds[literal.Missing]-kinds[literal.Letter])
	hasNames := first.Class(value) == literal.Text && (alike || len(lines) > searchRows/2 || valueName().MatchString(first.Text(value)))
	hasYear := alike && len(lines) > 2 && s.heads(top)
	isNamedAbove := top > 0 && s.lines[top-1].First == value
	return hasNames || hasYear || isNamedAbove
}
