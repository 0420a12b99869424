package layout

import (
	"slices"

	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// stacked cuts a region above each line that starts another table. A title
// above a repeated header does so only if byTitle is set.
func (r region) stacked(byTitle bool) (parts []region) {
	spacing := 0
	if gaps := count(r.lines, func(l *Line) bool { return l.Gap > 0 }); gaps > 5 && gaps*3 > len(r.lines)*2 {
		spacing = 1 // an empty line follows every row
	}
	start, previous := 0, -1 // the first line of the current part, and its last record
	for i, l := range r.lines {
		if !l.IsRecord() || l.Hidden {
			continue
		}
		if previous >= start {
			b := boundary{above: r.lines[start : previous+1], titles: r.lines[previous+1 : i], below: r.lines[i:], spacing: spacing}
			b.gap = b.hasGap(l) || slices.ContainsFunc(b.titles, b.hasGap)
			cut := previous + 1 + b.linesOfAbove()
			if last := len(parts) - 1; b.gap && last >= 0 && resumes(parts[last].lines, r.lines[start:cut], l) {
				for _, l := range r.lines[start:cut] {
					l.aside = true
				}
				parts, start = parts[:last], start-len(parts[last].lines)
			} else if b.partsTables(byTitle) {
				parts, start = append(parts, region{r.lines[start:cut], r.left, r.right}), cut
			}
		}
		previous = i
	}
	return append(parts, region{r.lines[start:], r.left, r.right})
}

// resumes reports whether a line goes on with a table, after a few lines between
// that neither fit it nor have a header, as a summary of its rows so far does not.
func resumes(table, between []*Line, l *Line) bool {
	above, others := records(lastOf(table, searchRows)), records(firstOf(between, searchRows))
	if len(above) < 2 || len(between) > MaxSummaries || len(others) == 0 || !others[0].HasValues() || isYears(others[0]) || isYears(l) {
		return false
	}
	s := shapeOf(above)
	return s.fits(l) && !slices.ContainsFunc(others, s.fits) && l.Filled >= above[len(above)-1].Filled
}

// A boundary is the place between two records: the last line above, and the first below.
type boundary struct {
	above, below []*Line
	titles       []*Line // the lines of one cell in between
	spacing      int     // how many empty rows are usual
	gap          bool    // it has more
}

func (b boundary) hasGap(l *Line) bool { return l.Gap > b.spacing }
func (b boundary) last() *Line         { return b.above[len(b.above)-1] }
func (b boundary) next() *Line         { return b.below[0] }

// linesOfAbove returns how many of the titles belong to the table above: those
// before the gap, and then any total that has no label.
func (b boundary) linesOfAbove() int {
	n := slices.IndexFunc(b.titles, b.hasGap)
	if n < 0 && b.gap {
		return len(b.titles)
	}
	isTotal := func(l *Line) bool {
		return l.First > b.last().First && l.Class(l.First) == literal.Number && b.last().Class(l.First) == literal.Number && !literal.IsYear(l.Label())
	}
	for n = max(n, 0); n < len(b.titles) && isTotal(b.titles[n]); {
		n++
	}
	return n
}

// ahead returns at least so many records below, and the others up to a gap.
func (b boundary) ahead(least int) (lines []*Line) {
	for _, l := range firstOf(b.below, searchRows) {
		if len(lines) >= least && b.hasGap(l) {
			break
		}
		if l.IsRecord() {
			lines = append(lines, l)
		}
	}
	return lines
}

// partsTables reports whether the records below belong to another table than those above.
func (b boundary) partsTables(byTitle bool) bool {
	if !b.gap && len(b.titles) == 0 && !mayBeHeader(b.next(), b.last()) {
		return false
	}
	if b.repeatsHeader() {
		top := firstOf(b.above, searchRows)
		return byTitle && !all(b.titles, func(title *Line) bool { return repeats(title, top) })
	}
	recent := records(lastOf(b.above, searchRows))
	old := shapeOf(recent)
	if len(recent) == 1 && !b.last().HasValues() {
		old = nil
	}
	below := b.headedSection(old)
	switch {
	case below == nil:
		return b.gap && b.differs(recent, old)
	case b.gap: // unless it is a row of units, below a header that stands apart
		return old.typed() || len(recent) > 1 || !below.isUnits(b.next()) || b.last().Width() < b.next().Width()
	}
	// Without a gap, it takes more to tell a header from an odd row.
	next, last := b.next(), b.last()
	headless := len(b.above) <= searchRows && recent[0].HasValues() && !isYears(recent[0]) && shapeOf(recent[:1]).fits(last)
	otherColumns := !slices.Equal(old, below.shape) && next.Filled != last.Filled
	return last.HasValues() && !isYears(last) && !next.hasRepeats() &&
		(len(b.titles) > 0 || headless || otherColumns || next.Label() == recent[0].Label())
}

// mayBeHeader is a quick test that spares most rows the others.
func mayBeHeader(next, last *Line) bool {
	for i := range next.Cells {
		if s := next.Text(i); s != "" && literal.IsDigitByte(s[0]) && !literal.IsYear(s) && next.Class(i) == literal.Number {
			return false
		}
	}
	return !next.HasValues() && last.HasValues() || isYears(next)
}

// repeatsHeader reports whether the next record is the header of those above.
func (b boundary) repeatsHeader() bool {
	return slices.ContainsFunc(firstOf(records(firstOf(b.above, searchRows)), maxLevels), func(l *Line) bool {
		return l.equal(b.next().Row) && (!l.HasValues() || isYears(l))
	})
}

// headedSection returns the first records below, if they start with a header.
func (b boundary) headedSection(old shape) *section {
	next, ahead := b.next(), b.ahead(2)
	if len(ahead) < 2 {
		return nil
	}
	// A single year heads a column only where one did above.
	top, end := records(firstOf(b.above, searchRows)), next.Width()-1
	years := isYears(next) || b.gap && literal.IsYear(next.Text(end)) && len(top) > 0 && literal.IsYear(top[0].Text(end))
	for i := range next.Cells { // a column of years that goes on has data, even beside an amount that looks like a year
		years = years && !all([]*Line{b.last(), next, ahead[1]}, func(l *Line) bool { return literal.IsYear(l.Text(i)) })
	}
	s := newSection(region{lines: ahead}, false)
	// The last row of the table above may have text where the next table has numbers.
	isLastRow := old.fits(next) && len(b.ahead(1)) == 1
	if s.heads(0) && (s.shape.isNamedBy(next) && !isLastRow || years) && (next.Filled*2 > s.usual || s.hasGroups(0)) {
		return s
	}
	return nil
}

// differs reports whether the records below a gap, which start with no header
// of numbers or dates, are too unlike the recent ones to continue them.
func (b boundary) differs(recent []*Line, old shape) bool {
	next, ahead := b.next(), b.ahead(1)
	if len(ahead) < 2 {
		return false
	}
	if wider := all(recent, func(l *Line) bool { return l.Width() < next.Width() && l.Filled < next.Filled }); wider {
		return len(recent) > 1 && !old.fits(next) || !next.HasValues()
	}
	if len(recent) < 2 {
		return false
	}
	if old.typed() {
		misfits := all(ahead, func(l *Line) bool { return old.labels(l) > 0 })
		pairs := all(ahead, func(l *Line) bool { return l.Filled == 2 }) && all(recent, func(l *Line) bool { return l.Filled > 2 })
		return misfits || pairs
	}
	narrowest := slices.MinFunc(recent, func(a, b *Line) int { return a.Width() - b.Width() }).Width()
	narrower := all(ahead, func(l *Line) bool { return l.Width() < narrowest })
	// Where groups of rows have had headings, one more starts no table.
	hasHeadings := len(recent) < len(b.above)-slices.IndexFunc(b.above, (*Line).IsRecord) && len(b.above) <= searchRows
	return narrower || len(b.titles) > 0 && !hasHeadings
}

var pageNumber = table.Pattern(`(?i)\b(page|seite|página|pagina) \d`)

// repeats reports whether a line says again what stands at the top of a table, as on each page of a report.
func repeats(l *Line, top []*Line) bool {
	return pageNumber().MatchString(l.Label()) || slices.ContainsFunc(top, func(other *Line) bool { return other.equal(l.Row) })
}
