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
	// A first row may be the sum of the others, as a country is above its regions,
	// or as reports of advertising have it, with no label and beside rates that do not add up.
	if len(b.head) > 0 {
		l := b.head[0]
		c, unlabelled := b.compare(l), l.first > b.keyColumn()
		named := l.class(l.first) == text && c.halves > c.others && c.halves+min(b.count()/4, 1) > 1
		if !saysTotal(l.label()) && (named || unlabelled && c.halves > 0) {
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

// firstSubtotal finds a column in which groups of rows each end or each start with
// their sum, whatever that row is called. It takes two groups, and enough digits to rule out chance.
func firstSubtotal(lines []*line) *line {
	const leastDigits = 4
	for i, want := range shapeOf(lines) {
		if want != number {
			continue
		}
		for _, way := range []notation{point, comma} {
			column := amountsOf(lines, i, way)
			for _, sums := range [][]amount{sumsBelow(column), sumsAbove(column)} {
				if len(sums) > 1 && distinctDigits(sums) >= leastDigits {
					return sums[0].line
				}
			}
		}
	}
	return nil
}

// An amount is a number of a column, other than zero.
type amount struct {
	line   *line
	value  float64
	digits string // the significant ones
}

func amountsOf(lines []*line, column int, way notation) (amounts []amount) {
	for _, l := range lines {
		var v value
		if v.look(l.cell(column), number); v.class != number {
			continue
		}
		if x := v.numeral.read(way).value; x != 0 {
			whole, fraction := v.numeral.parts(way)
			amounts = append(amounts, amount{l, x, strings.Trim(whole+fraction, "0")})
		}
	}
	return amounts
}

func (a amount) is(sum float64) bool { return math.Abs(a.value-sum) <= 1e-9*math.Abs(a.value) }

// sumsBelow returns the amounts that are the sum of two or more since the last such one.
func sumsBelow(column []amount) (sums []amount) {
	sum, terms := 0.0, 0
	for _, a := range column {
		if terms > 1 && a.is(sum) {
			sums, sum, terms = append(sums, a), 0, 0
		} else {
			sum, terms = sum+a.value, terms+1
		}
	}
	return sums
}

// sumsAbove returns the amounts that are the sum of two or more that follow, for
// as long as the column is nothing but groups with their sums on top.
func sumsAbove(column []amount) (sums []amount) {
	top, sum := 0, 0.0
	for i, a := range column {
		if i == top {
			continue
		}
		if sum += a.value; column[top].is(sum) {
			if i > top+1 {
				sums = append(sums, column[top])
			}
			top, sum = i+1, 0
		}
	}
	return sums
}

func distinctDigits(amounts []amount) (n int) {
	seen := map[float64]bool{}
	for _, a := range amounts {
		if !seen[a.value] {
			seen[a.value], n = true, n+len(a.digits)
		}
	}
	return n
}
