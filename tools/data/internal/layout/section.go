package layout

import (
	"slices"
	"strings"
)

// A section is a region with at most one table, and its titles and footers.
type section struct {
	region
	csv   bool
	from  int     // the index of the first line that may be more than a title
	head  []*Line // the first records
	shape shape
	usual int // how many cells a row mostly fills
	key   int // the first column that rows mostly fill
}

func newSection(r region, csv bool) *section {
	s := &section{region: r, csv: csv}
	for s.from+1 < len(r.lines) && (!r.lines[s.from].IsRecord() || !r.lines[s.from+1].IsRecord()) {
		s.from++
	}
	rest := firstOf(r.lines[s.from:], headRows)
	s.head = records(rest)
	if len(s.head) < 2 || len(s.head)*4 < len(rest) && s.from > 0 { // it has one column, or hardly more
		s.from, s.head = 0, firstOf(r.lines, headRows)
	}
	body := s.head[min(1, len(s.head)-1):]
	s.shape = shapeOf(body)
	var fills []int
	s.key = body[len(body)-1].First
	for _, l := range body[len(body)/3:] {
		fills, s.key = append(fills, l.Filled), min(s.key, l.First)
	}
	slices.Sort(fills)
	s.usual = fills[len(fills)/2]
	return s
}

// afterKey returns the shape of the columns right of the key.
func (s *section) afterKey() shape { return s.shape[min(s.key+1, len(s.shape)):] }

// block finds the header, the body and the footer of the section.
func (s *section) block() *Block {
	h := s.findHeader()
	end := h.data + s.footerStart(s.lines[h.data:], max(s.usual, s.lines[max(h.top, h.bottom-1)].Filled))
	b := &Block{Left: s.left, Right: s.right, title: titleOf(s.lines[:h.top]), Lines: s.lines[h.data:end]}
	b.Above, b.Between, b.Below = slices.Clip(s.lines[:h.top]), slices.Clip(s.lines[h.bottom:h.data]), slices.Clip(s.lines[end:])
	if h.bottom > h.top {
		names, unused := s.names(h)
		b.Names, b.Above, b.Header = names, slices.Clip(s.lines[:h.top+unused]), s.lines[h.top+unused:h.bottom]
		b.Doubtful = s.mayBeData(h)
	}
	b.Start = s.lines[max(0, h.data-1)].Last + 1
	b.End = b.Start
	if len(b.Lines) > 0 {
		b.End = b.Lines[len(b.Lines)-1].Last + 1
		if h.data == h.top {
			b.Start = b.Lines[0].Number
		}
	}
	b.size = (b.End - b.Start) * s.usual
	b.setTail(MaxSummaries)
	b.Skip = pageBreaks(s.lines[:h.data], b.Header, b.Lines)
	for _, l := range b.Lines {
		if b.Skip[l.Number] || l.aside {
			b.Skip[l.Number], b.Within = true, append(b.Within, l)
		}
	}
	b.Fill = s.pivotColumns(b.DataLines(b.Lines))
	return b
}

// mayBeData reports whether the last line of a header could also be the first row.
func (s *section) mayBeData(h header) bool {
	l, levels := s.lines[h.bottom-1], h.bottom-h.top
	values, labels := s.shape.values(l), s.shape.labels(l)
	// One year beside a label may as well be an amount: "Rent,2000".
	loneYear := values == 1 && labels == 0 && levels == 1 && l.First == s.key
	return loneYear || values > 0 && !s.isPeriods(h.bottom-1) || levels > 1 && values+labels == 0
}

// titleOf returns the last of the lines above a table that is a title, and no detail such as "Unit: kg".
func titleOf(above []*Line) string {
	for _, l := range slices.Backward(above) {
		title := strings.TrimLeft(l.Label(), "#-= ")
		if isDetail := IsComment(l.Row) && strings.Contains(title, ": "); !l.IsRecord() && title != "" && !isDetail {
			return title
		}
	}
	return ""
}

// isTable tells a table from remarks that happen to fill a few cells.
func (s *section) isTable(b *Block) bool {
	const surely = 8 // rows
	rows, full := b.End-b.Start, all(s.head, func(l *Line) bool { return l.Filled == s.usual })
	switch {
	case rows >= surely && s.usual > 1:
		return true
	case b.Header == nil || s.usual == 1:
		return rows > 1 && s.shape.typed()
	}
	return rows > 0 && (s.shape.typed() && slices.ContainsFunc(b.Tail, s.shape.fits) || full && rows > 1)
}

// pageBreaks returns the numbers of the rows of a body that stand around its header
// where that comes again: the titles at its top, page numbers and the like.
func pageBreaks(top, header, body []*Line) map[int]bool {
	skip := map[int]bool{}
	for i, l := range body {
		if header == nil || !header[0].IsRecord() || !l.equal(header[0].Row) {
			continue
		}
		for j := i - 1; j >= max(0, i-searchRows); j-- {
			isTitle := !body[j].IsRecord() && (j == i-1 && len(top) > len(header) || body[j].Gap > 0)
			if !isTitle && !repeats(body[j], top) {
				break
			}
			skip[body[j].Number] = true
		}
		for j := i + 1; j < len(body) && j-i <= searchRows && repeats(body[j], top); j++ {
			skip[body[j].Number] = true
		}
	}
	return skip
}

// pivotColumns returns the first columns of a pivot table, which name each group in
// its first row alone. Their sign is that the labels of the next column come
// again in each group, and never twice in one.
func (s *section) pivotColumns(body []*Line) (columns []int) {
	inner := s.key // the first column of labels that is always filled
	for inner+1 < len(s.shape) && s.shape.isText(inner+1) && slices.ContainsFunc(body, func(l *Line) bool { return l.Text(inner) == "" }) {
		inner++
	}
	if inner == s.key || len(body) < 4 || body[0].First != s.key {
		return nil
	}
	group, lastGroup := 0, map[string]int{}
	rows, again := len(body), 0
	for _, l := range body {
		label, startsGroup := l.Text(inner), l.First < inner
		if startsGroup {
			group++
		}
		switch {
		case label == "" && startsGroup: // a subtotal
			rows--
		case label == "", lastGroup[label] == group, l.IsElided(), startsGroup && slices.Contains(l.texts(inner)[l.First:], ""):
			return nil
		case lastGroup[label] > 0:
			again++
		}
		lastGroup[label] = group
	}
	for i := s.key; i < inner && again > 0 && again*3 >= rows; i++ {
		columns = append(columns, i)
	}
	return columns
}
