package ingest

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// keptTotals says which of the rows that were kept may be totals of others, or
// returns "". Such rows stay, since they may have figures that no other row has.
func (b *body) keptTotals() string {
	t := b.odd.totals
	// A first row may be the sum of the others, as a country is above its regions.
	if len(b.head) > 0 {
		l := b.head[0]
		if c := b.compare(l); l.class(l.first) == text && !saysTotal(l.label()) && c.halves > c.others && c.halves+min(b.count()/4, 1) > 1 {
			t.merge(tally{1, l.number, table.Clip(l.label(), 60)})
		}
	}
	if t.n > 0 {
		return fmt.Sprintf("%s (%s)", table.Count(t.n, "row"), t.where(b.table.unit))
	}
	if slices.ContainsFunc(b.columns, func(c *column) bool { return c.numbers.n > c.words.n }) {
		for _, c := range b.columns {
			if i := slices.IndexFunc(c.categories.order, marksTotal); i >= 0 && len(c.categories.order) > 1 {
				return fmt.Sprintf("the rows that say %q", c.categories.order[i])
			}
		}
	}
	if l := firstSubtotal(b.head); l != nil {
		return fmt.Sprintf("rows such as %s %d %s", b.table.unit, l.number, l.row)
	}
	return ""
}

// firstSubtotal finds a column in which groups of rows each end with their sum,
// whatever that row is called. It takes two groups, and enough digits to rule out chance.
func firstSubtotal(lines []*line) *line {
	const leastDigits = 4
	for i, want := range shapeOf(lines) {
		if want != number {
			continue
		}
		for _, way := range []notation{point, comma} {
			if ends, digits := endsOfGroups(lines, i, way); len(ends) > 1 && digits >= leastDigits {
				return ends[0]
			}
		}
	}
	return nil
}

// endsOfGroups returns the lines that have in a column the sum of two or more
// numbers since the last such line, and how many digits the different sums have.
func endsOfGroups(lines []*line, column int, way notation) (ends []*line, digits int) {
	sum, terms, seen := 0.0, 0, map[string]bool{}
	for _, l := range lines {
		var v value
		if v.look(l.cell(column), number); v.class != number {
			continue
		}
		switch x := v.numeral.read(way).value; {
		case x == 0:
		case terms > 1 && math.Abs(x-sum) <= 1e-9*math.Abs(x):
			if !seen[v.text] {
				digits += len(strings.Trim(strings.NewReplacer(".", "", ",", "").Replace(v.numeral.digits), "0"))
			}
			ends, seen[v.text], sum, terms = append(ends, l), true, 0, 0
		default:
			sum, terms = sum+x, terms+1
		}
	}
	return ends, digits
}
