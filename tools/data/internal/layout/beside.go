package layout

import (
	"slices"

	"github.com/reckon/reckon/tools/data/internal/literal"
)

// maxStrips bounds the empty columns at which a region may be cut.
const maxStrips = 100

// sideBySide cuts a region at each empty column that parts two tables.
func (r region) sideBySide() (parts []region) {
	edges := stripEdges(r.lines)
	if len(edges) > maxStrips+1 {
		return []region{r}
	}
	within := func(left, right int) []*Line {
		return reshape(r.lines, func(r Row) Row { return r.Within(left, right) })
	}
	left := 0
	for i := 0; i+1 < len(edges); i++ {
		if lines := within(left, edges[i]); standsAlone(within(edges[i], edges[i+1]), lines) {
			parts, left = append(parts, region{lines, r.left + left, r.left + edges[i]}), edges[i]
		}
	}
	if left == 0 {
		return []region{r}
	}
	return append(parts, region{within(left, r.right-r.left), r.left + left, r.right})
}

// stripEdges returns each column at which records go on after an empty one, and then where they end.
func stripEdges(lines []*Line) (edges []int) {
	var used []bool
	for _, l := range records(lines) {
		used = append(used, make([]bool, max(0, l.Width()-len(used)))...)
		for i, c := range l.Cells[:l.Width()] {
			used[i] = used[i] || c.Text != ""
		}
	}
	for i := slices.Index(used, true) + 1; i < len(used); i++ {
		if used[i] && !used[i-1] {
			edges = append(edges, i)
		}
	}
	return append(edges, len(used))
}

// standsAlone reports whether the lines right of an empty column are something
// of their own, rather than more columns of the table on its left.
func standsAlone(rightLines, leftLines []*Line) bool {
	left, right := records(leftLines), records(rightLines)
	beside := map[int]*Line{}
	for _, l := range leftLines {
		beside[l.Number] = l
	}
	alone := count(right, func(l *Line) bool { return beside[l.Number] == nil })
	switch {
	case len(left) < 2: // on the left is a column of labels, or a title
		return len(leftLines) > 2 && len(right) > 1 && alone > 1 && hasKey(right)
	case len(right) == 0: // on the right is one more column, or remarks
		startsInHeader := slices.ContainsFunc(firstOf(left, searchRows), func(l *Line) bool {
			return l.Number == rightLines[0].Number && (l == left[0] || !l.HasValues())
		})
		return len(rightLines)*2 < len(left) && !startsInHeader
	case !hasKey(right): // amounts belong to the rows on their left, if there are any
		return alone > 3 || alone == len(right)
	case alone > 0, rightLines[0] != right[0]: // it has rows or a title of its own
		return true
	}
	return endsApart(right, left, beside[right[0].Number], beside[right[len(right)-1].Number])
}

// endsApart is [standsAlone] for records that all have a line on their left, from top to bottom.
func endsApart(right, left []*Line, top, bottom *Line) bool {
	const short = 25 // rows, of which two tables may well have equally many
	if top.Label() == right[0].Label() || !top.IsRecord() {
		return true
	}
	first, last := slices.Index(left, top), slices.Index(left, bottom)
	if mostlyEmpty := len(right)*5 < (last-first+1)*3; mostlyEmpty {
		return false
	}
	leftShape := shapeOf(left[first:])
	startsLower := first > 0 && leftShape.fits(top)
	endsHigher := last >= 0 && last+1 < len(left) && left[last+1].Gap == 0 && left[last+1].Filled >= bottom.Filled
	bothTables := len(right) <= short && leftShape.typed() && shapeOf(right).typed() && hasKey(left[first:])
	return startsLower || endsHigher || bothTables
}

// hasKey reports whether records start with something that tells them apart, as
// those of a table do and a run of amounts does not.
func hasKey(lines []*Line) bool {
	lines = firstOf(lines[len(lines)/3:], searchRows)
	return 2*count(lines, func(l *Line) bool {
		return l.Class(l.First) == literal.Text || l.Class(l.First+1) == literal.Text || isTime(l, l.First)
	}) > len(lines)
}
