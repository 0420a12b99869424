package ingest

import (
	"slices"
	"strings"
)

// A section is a region with at most one table, and its titles and footers.
type section struct {
	region
	csv   bool
	from  int     // the index of the first line that may be more than a title
	head  []*line // the first records
	shape shape
	usual int // how many cells a row mostly fills
	key   int // the first column that rows mostly fill
}

func newSection(r region, csv bool) *section {
	s := &section{region: r, csv: csv}
	for s.from+1 < len(r.lines) && (!r.lines[s.from].isRecord() || !r.lines[s.from+1].isRecord()) {
		s.from++
	}
	rest := r.lines[s.from:min(len(r.lines), s.from+headRows)]
	if s.head = records(rest); len(s.head) < 2 || len(s.head)*4 < len(rest) && s.from > 0 { // it has one column, or hardly more
		s.from, s.head = 0, r.lines[:min(len(r.lines), headRows)]
	}
	body := s.head[min(1, len(s.head)-1):]
	s.shape = shapeOf(body)
	var fills []int
	s.key = body[len(body)-1].first
	for _, l := range body[len(body)/3:] {
		fills, s.key = append(fills, l.filled), min(s.key, l.first)
	}
	slices.Sort(fills)
	s.usual = fills[len(fills)/2]
	return s
}

// block finds the header, the body and the footer of the section.
func (s *section) block() *block {
	b := &block{left: s.left, right: s.right}
	top, bottom, start := s.findHeader()
	end := start + footerStart(s.lines[start:], s.shape, max(s.usual, s.lines[max(top, bottom-1)].filled), s.csv)
	b.above, b.between, b.below = s.lines[:top:top], s.lines[bottom:start:start], slices.Clip(s.lines[end:])
	b.title = titleOf(s.lines[:top])
	if bottom > top {
		var unused int
		b.names, unused = s.names(top, bottom, start)
		b.above, b.header = s.lines[:top+unused:top+unused], s.lines[top+unused:bottom]
		values, labels := s.shape.match(s.lines[bottom-1])
		// One year beside a label may as well be an amount: "Rent,2000".
		loneYear := values == 1 && labels == 0 && bottom-top == 1 && s.lines[top].first == s.key
		b.doubtful = loneYear || values > 0 && !s.isPeriods(bottom-1) || bottom-top > 1 && values+labels == 0
	}
	body := s.lines[start:end]
	b.start = s.lines[max(0, start-1)].last + 1
	if b.end = b.start; start == top && len(body) > 0 {
		b.start = body[0].number
	}
	if len(body) > 0 {
		b.end = body[len(body)-1].last + 1
	}
	b.size = (b.end - b.start) * s.usual
	b.lines, b.tail = body, body[max(0, len(body)-maxSummaries):]
	for slices.ContainsFunc(b.tail, (*line).isElided) {
		b.tail = b.tail[1:]
	}
	b.skip = repeatedTops(s.lines[:start], b.header, body)
	for _, l := range body {
		if b.skip[l.number] || l.aside {
			b.skip[l.number], b.within = true, append(b.within, l)
		}
	}
	b.fill = s.outlined(b.dataLines(body))
	return b
}

// titleOf returns the last of the lines above a table that is a title, and no detail such as "Unit: kg".
func titleOf(above []*line) string {
	for _, l := range slices.Backward(above) {
		title := strings.TrimLeft(l.label(), "#-= ")
		if isDetail := isComment(l.row) && strings.Contains(title, ": "); !l.isRecord() && title != "" && !isDetail {
			return title
		}
	}
	return ""
}

// isTable tells a table from remarks that happen to fill a few cells.
func (s *section) isTable(b *block) bool {
	const surely = 8 // rows
	rows, full := b.end-b.start, !slices.ContainsFunc(s.head, func(l *line) bool { return l.filled != s.usual })
	switch {
	case rows >= surely && s.usual > 1:
		return true
	case b.header == nil || s.usual == 1:
		return rows > 1 && s.shape.typed()
	}
	return rows > 0 && (s.shape.typed() && slices.ContainsFunc(b.tail, s.shape.fits) || full && rows > 1)
}

// pairs returns the section as a block of names and values, if it is one.
func (s *section) pairs() *block {
	top := slices.IndexFunc(s.lines, (*line).isRecord)
	lines := records(s.lines[:min(len(s.lines), headRows)])
	if len(lines) < 2 || len(s.lines) > headRows {
		return nil
	}
	first, end := lines[0], slices.Index(s.lines, lines[len(lines)-1])+1
	value, colons, kinds := first.width()-1, true, [classes]int{}
	for i, l := range lines {
		if l.filled != 2 || l.first != first.first || l.width()-1 != value || l.class(l.first) != text || isTime(l, l.first) {
			return nil
		}
		if colons = colons && strings.HasSuffix(strings.Replace(l.label(), "：", ":", 1), ":"); i > 0 {
			kinds[l.class(value)]++
		}
	}
	// Under a header the values are of one kind, unless it says no more than "Value".
	alike := 4*slices.Max(kinds[text:]) >= 3*(len(lines)-1-kinds[missing]-kinds[letter])
	isHeader := first.class(value) == text && (alike || len(lines) > searchRows/2 || valueName().MatchString(first.text(value))) ||
		alike && len(lines) > 2 && s.heads(top) || top > 0 && s.lines[top-1].first == value
	if isHeader && !colons || slices.ContainsFunc(lines[1:], func(l *line) bool { return l.equal(first.row) }) {
		return nil
	}
	b := &block{left: s.left, right: s.right, start: first.number, end: s.lines[end-1].last + 1, pairs: true, size: 2 * len(lines)}
	b.above, b.below, b.names = s.lines[:top:top], slices.Clip(s.lines[end:]), make([]string, value+1)
	b.names[first.first], b.names[value] = "name", "value"
	b.lines = s.lines[top:end]
	if last := s.lines[end-1 : end]; !last[0].isElided() {
		b.tail = last
	}
	b.title = titleOf(b.above)
	return b
}

var valueName = pattern(`(?i)^(values?|amount|wert|valeur|valore?|input|setting|值|値)$`)

// repeatedTops returns the numbers of the rows of a body that repeat what stands above it.
func repeatedTops(top, header, body []*line) map[int]bool {
	skip := map[int]bool{}
	for i, l := range body {
		if header == nil || !header[0].isRecord() || !l.equal(header[0].row) {
			continue
		}
		for j := i - 1; j >= 0 && i-j <= searchRows && (repeats(body[j], top) || !body[j].isRecord() && (j == i-1 && len(top) > len(header) || body[j].gap > 0)); j-- {
			skip[body[j].number] = true
		}
		for j := i + 1; j < len(body) && j-i <= searchRows && repeats(body[j], top); j++ {
			skip[body[j].number] = true
		}
	}
	return skip
}

// outlined returns the first columns of a pivot table, which name each group in
// its first row alone. Their sign is that the labels of the next column come
// again in each group, and never twice in one.
func (s *section) outlined(body []*line) (columns []int) {
	inner := s.key
	for inner+1 < len(s.shape) && s.shape.isText(inner+1) && slices.ContainsFunc(body, func(l *line) bool { return l.text(inner) == "" }) {
		inner++
	}
	if inner == s.key || len(body) < 4 || body[0].first != s.key {
		return nil
	}
	group, groups, again := 0, map[string]int{}, 0
	for _, l := range body {
		label := l.text(inner)
		if l.first < inner {
			group++
		}
		switch {
		case label == "" && l.first < inner: // a subtotal
		case label == "", groups[label] == group, l.last > l.number, l.first < inner && slices.Contains(l.texts(inner)[l.first:], ""):
			return nil
		case groups[label] > 0:
			again++
		}
		groups[label] = group
	}
	for i := s.key; i < inner && again*3 >= len(body); i++ {
		columns = append(columns, i)
	}
	return columns
}
