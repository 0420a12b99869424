package ingest

import "slices"

// maxStrips bounds the empty columns at which a region may be cut.
const maxStrips = 100

// sideBySide cuts a region at each empty column that parts two tables.
func (r region) sideBySide() (parts []region) {
	var used []bool
	for _, l := range r.lines {
		for i := l.first; l.isRecord() && i < len(l.cells); i++ {
			if l.cells[i].Text != "" {
				used = append(used, make([]bool, max(0, i+1-len(used)))...)
				used[i] = true
			}
		}
	}
	var starts []int // of the runs of columns in use, but for the first
	for i := slices.Index(used, true) + 1; i > 0 && i < len(used); i++ {
		if used[i] && !used[i-1] {
			starts = append(starts, i)
		}
	}
	within := func(left, right int) []*line {
		return reshape(r.lines, func(r row) row { return r.within(left, right) })
	}
	left := 0
	for i := 0; i < len(starts) && len(starts) <= maxStrips; i++ {
		next := len(used)
		if i+1 < len(starts) {
			next = starts[i+1]
		}
		if lines := within(left, starts[i]); standsAlone(within(starts[i], next), lines) {
			parts, left = append(parts, region{lines, r.left + left, r.left + starts[i]}), starts[i]
		}
	}
	if left == 0 {
		return []region{r}
	}
	return append(parts, region{within(left, r.right-r.left), r.left + left, r.right})
}

// standsAlone reports whether the lines right of an empty column are something
// of their own, rather than more columns of the table on its left.
func standsAlone(right, left []*line) bool {
	const short = 25 // rows, of which two tables may well have equally many
	l, r := records(left), records(right)
	beside := map[int]*line{}
	for _, line := range left {
		beside[line.number] = line
	}
	alone := 0
	for _, line := range r {
		if beside[line.number] == nil {
			alone++
		}
	}
	switch {
	case len(l) < 2: // a column of labels, or a title
		return len(left) > 2 && len(r) > 1 && alone > 1 && hasKey(r)
	case len(r) == 0: // one column, or remarks
		return len(right)*2 < len(l) && !slices.ContainsFunc(l[:min(len(l), searchRows)], func(line *line) bool {
			return line.number == right[0].number && (line == l[0] || !line.hasValues())
		})
	case !hasKey(r):
		return alone > 3 || alone == len(r)
	}
	top, bottom := beside[r[0].number], beside[r[len(r)-1].number]
	if alone > 0 || right[0] != r[0] || top.label() == r[0].label() || !top.isRecord() {
		return true
	}
	first, last := slices.Index(l, top), slices.Index(l, bottom)
	switch {
	case len(r)*5 < (last-first+1)*3: // columns that are mostly empty
		return false
	case first > 0 && shapeOf(l[first:]).fits(top), last >= 0 && last+1 < len(l) && l[last+1].gap == 0 && l[last+1].filled >= bottom.filled:
		return true
	}
	return len(r) <= short && shapeOf(l[first:]).typed() && shapeOf(r).typed() && hasKey(l[first:])
}

// hasKey reports whether records start with something that tells them apart, as
// those of a table do and a run of amounts does not.
func hasKey(lines []*line) bool {
	lines = lines[len(lines)/3 : min(len(lines), len(lines)/3+searchRows)]
	keyed := 0
	for _, l := range lines {
		if l.class(l.first) == text || l.class(l.first+1) == text || isTime(l, l.first) {
			keyed++
		}
	}
	return keyed*2 > len(lines)
}

// stacked cuts a region above each line that starts another table. A title
// above a repeated header does so only if byTitle is set.
func (r region) stacked(byTitle bool) (parts []region) {
	gaps := 0
	for _, l := range r.lines {
		gaps += min(l.gap, 1)
	}
	spacing := 0
	if gaps > 5 && gaps*3 > len(r.lines)*2 {
		spacing = 1 // an empty line follows every row
	}
	start, previous := 0, -1 // the last record
	for i, l := range r.lines {
		if !l.isRecord() || l.hidden {
			continue
		}
		if previous >= start {
			b := boundary{above: r.lines[start : previous+1], titles: r.lines[previous+1 : i], below: r.lines[i:], spacing: spacing}
			at := slices.IndexFunc(r.lines[previous+1:i+1], b.hasGap)
			b.gap, at = at >= 0, previous+1+max(at, 0)
			for at < i && isAmountBelow(r.lines[at], r.lines[previous]) {
				at++
			}
			if n := len(parts) - 1; b.gap && n >= 0 && resumes(parts[n].lines, r.lines[start:at], l) {
				for _, l := range r.lines[start:at] {
					l.aside = true
				}
				parts, start = parts[:n], start-len(parts[n].lines)
			} else if b.parts(byTitle) {
				parts, start = append(parts, region{r.lines[start:at], r.left, r.right}), at
			}
		}
		previous = i
	}
	return append(parts, region{r.lines[start:], r.left, r.right})
}

// isAmountBelow reports whether a line of one cell belongs to the record above, as
// a total without a label does, and is no title of what follows.
func isAmountBelow(l, record *line) bool {
	return l.first > record.first && l.class(l.first) == number && record.class(l.first) == number && !isYear(l.label())
}

// resumes reports whether a line goes on with a table, after a few that fit it no more than they head another.
func resumes(table, between []*line, l *line) bool {
	above, others := records(table[max(0, len(table)-searchRows):]), records(between[:min(len(between), searchRows)])
	if len(above) < 2 || len(between) > maxSummaries || len(others) == 0 || !others[0].hasValues() || isYears(others[0]) || isYears(l) {
		return false
	}
	s := shapeOf(above)
	return s.fits(l) && !slices.ContainsFunc(others, s.fits) && l.filled >= above[len(above)-1].filled
}

// A boundary is the place between two records.
type boundary struct {
	above, titles, below []*line
	gap                  bool // there is an empty row in it
	spacing              int
}

func (b boundary) hasGap(l *line) bool { return l.gap > b.spacing }

// ahead returns the first few records below, up to the gap that ends them.
func (b boundary) ahead(least int) (lines []*line) {
	for _, l := range b.below[:min(len(b.below), searchRows)] {
		if len(lines) >= least && b.hasGap(l) {
			break
		} else if l.isRecord() {
			lines = append(lines, l)
		}
	}
	return lines
}

// parts reports whether the records below belong to another table than those above.
func (b boundary) parts(byTitle bool) bool {
	next, last := b.below[0], b.above[len(b.above)-1]
	if !b.gap && len(b.titles) == 0 && !mayBeHeader(next, last) {
		return false
	}
	head := b.above[:min(len(b.above), searchRows)]
	top := records(head)
	if slices.ContainsFunc(top[:min(len(top), maxLevels)], func(l *line) bool { return l.equal(next.row) && (!l.hasValues() || isYears(l)) }) {
		return byTitle && slices.ContainsFunc(b.titles, func(title *line) bool { return !repeats(title, head) })
	}
	above, ahead := records(b.above[max(0, len(b.above)-searchRows):]), b.ahead(2)
	old := shapeOf(above)
	if len(above) == 1 && !last.hasValues() {
		old = nil
	}
	// A single year heads a column only where one did above.
	end := next.width() - 1
	years := isYears(next) || b.gap && isYear(next.text(end)) && len(top) > 0 && isYear(top[0].text(end))
	if s := newSection(region{lines: ahead}, false); len(ahead) > 1 && s.heads(0) && (s.shape.isNamedBy(next) || years) && (next.filled*2 > s.usual || s.hasGroups(0)) {
		if b.gap {
			return old.typed() || len(above) > 1 || !s.isUnits(next) || last.width() < next.width()
		}
		// Without a gap, it takes more to tell a header from an odd row.
		headless := len(b.above) == len(head) && above[0].hasValues() && !isYears(above[0]) && shapeOf(above[:1]).fits(last)
		return last.hasValues() && !isYears(last) && !next.hasRepeats() &&
			(len(b.titles) > 0 || headless || !slices.Equal(old, s.shape) && next.filled != last.filled || next.label() == above[0].label())
	}
	return b.gap && b.differs(above, old)
}

// mayBeHeader is a quick test that spares most rows the others.
func mayBeHeader(next, last *line) bool {
	for i := range next.cells {
		if s := next.text(i); s != "" && isDigitByte(s[0]) && !isYear(s) && next.class(i) == number {
			return false
		}
	}
	return !next.hasValues() && last.hasValues() || isYears(next)
}

// differs reports whether the records below a gap, which start with no header
// of numbers or dates, are too unlike those above to continue them.
func (b boundary) differs(above []*line, old shape) bool {
	next, ahead := b.below[0], b.ahead(1)
	switch {
	case len(ahead) < 2:
		return false
	case all(above, func(l *line) bool { return l.width() < next.width() && l.filled < next.filled }):
		return len(above) > 1 && !old.fits(next) || !next.hasValues()
	case len(above) < 2:
		return false
	case old.typed():
		return all(ahead, func(l *line) bool { _, labels := old.match(l); return labels > 0 }) ||
			all(ahead, func(l *line) bool { return l.filled == 2 }) && all(above, func(l *line) bool { return l.filled > 2 })
	}
	narrowest := slices.MinFunc(above, func(a, b *line) int { return a.width() - b.width() }).width()
	hasHeadings := len(above) < len(b.above)-slices.IndexFunc(b.above, (*line).isRecord) && len(b.above) <= searchRows
	return all(ahead, func(l *line) bool { return l.width() < narrowest }) || len(b.titles) > 0 && !hasHeadings && len(above) > 1
}

var pageNumber = pattern(`(?i)\b(page|seite|página|pagina) \d`)

// repeats reports whether a line says again what stands at the top of a table, as on each page of a report.
func repeats(l *line, head []*line) bool {
	return pageNumber().MatchString(l.label()) || slices.ContainsFunc(head, func(other *line) bool { return other.equal(l.row) })
}
