package totals

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/layout"
	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// A ledger has up to maxLedgerRows, and as many of a table's first and last
// columns of numbers as make maxLedgerAmounts.
const maxLedgerRows, maxLedgerAmounts = 1 << 20, 4 << 20

// maxSeriesRows is up to how many rows a table is sorted into series.
const maxSeriesRows = 50_000

// maxPlaces is how many decimals of a total have to be right.
const maxPlaces = 4

// A ledger reduces the rows of a table to what may show them to be totals.
type ledger struct {
	Summary
	key    int // the first column that has any value
	summed []summedColumn
	// The column with the most names and the first with periods, or -1.
	names, periods int
}

type summedColumn struct {
	index int
	way   literal.Notation
}

// A posting is a row of a ledger.
type posting struct {
	number  int
	label   string // its first text, or the one that calls it a total
	name    string // that of its [series], in a table that may have some
	period  string
	amounts sum
	claim   claim
	keyless bool         // it lacks what most rows start with
	thin    bool         // it lacks some label that most rows have
	record  bool         // it has what totals lack: a date or an id at its start, or several labels
	tail    *layout.Line // the row itself, if it is among the table's last
}

// A sum has an amount for each summed column, of one row or of several.
type sum []amount

type amount struct {
	value  float64
	terms  int32 // how many numbers other than zero have gone into it
	places int8
	given  bool
}

// newLedger takes the guess for the notation of columns that do not show theirs.
func newLedger(whole Summary, guess literal.Notation) *ledger {
	g := &ledger{Summary: whole, names: -1, periods: slices.IndexFunc(whole.Columns, func(c Column) bool { return c.Periods })}
	mostNames := 3
	g.key = max(0, slices.IndexFunc(g.Columns, func(c Column) bool { return c.Filled > 0 }))
	for i, c := range g.Columns {
		if c.Notation == literal.Either {
			c.Notation = guess
		}
		if c.Names > mostNames && c.Words > c.Numbers && g.Rows <= maxSeriesRows {
			g.names, mostNames = i, c.Names
		}
		if c.Numbers > 0 && c.Numbers >= c.Words {
			g.summed = append(g.summed, summedColumn{i, c.Notation})
		}
	}
	if half := min(max(maxLedgerAmounts/max(g.Rows, 1), 4), 64) / 2; len(g.summed) > 2*half {
		g.summed = slices.Delete(g.summed, half, len(g.summed)-half)
	}
	return g
}

func (g *ledger) post(l *layout.Line) *posting {
	p := &posting{number: l.Number, amounts: make(sum, len(g.summed))}
	for i, c := range g.summed {
		p.amounts[i] = amountOf(l.Cell(c.index), c.way)
	}
	for i, c := range g.Columns {
		usual, isLabel := c.Filled*2 >= g.Rows, c.Numbers*2 <= c.Filled
		lacks := usual && l.Text(i) == ""
		p.thin = p.thin || lacks && isLabel
		if i == g.key {
			p.keyless = lacks || l.Class(i) == literal.Text && c.Words*2 < c.Filled
		}
	}
	labels := 0
	for i, c := range l.Cells {
		if l.Class(i) != literal.Text {
			continue
		}
		if i < len(g.Columns) && g.Columns[i].Words > g.Columns[i].Numbers {
			labels++
		}
		// Past the first label, a word such as Total is more often part of a remark.
		if claim := claimOf(c.Text); p.label == "" || claim > p.claim && (claim == plainClaim || p.thin) {
			p.label, p.claim = strings.Clone(table.Clip(c.Text, 200)), claim
		}
	}
	if g.names >= 0 {
		p.name = strings.Clone(l.Text(g.names))
		if g.periods >= 0 {
			p.period = strings.Clone(l.Text(g.periods))
		}
	}
	first := l.Class(l.First)
	p.record = labels > 1 || first == literal.Date || first == literal.Number && (p.label != "" || literal.IsYear(l.Label()))
	return p
}

func amountOf(cell table.Cell, way literal.Notation) amount {
	var v literal.Value
	if v.Look(cell, literal.Number); v.Class != literal.Number {
		return amount{}
	}
	if cell.Kind == table.Float {
		way = literal.Point
	}
	size := v.Numeral.Read(way)
	a := amount{value: size.Value, places: int8(min(size.Places, maxPlaces)), given: true}
	if a.value != 0 {
		a.terms = 1
	}
	return a
}

// remainder returns one posting for all the rows of the table but the given ones.
func (g *ledger) remainder(others []*posting) *posting {
	p := &posting{amounts: make(sum, len(g.summed))}
	for i, c := range g.summed {
		whole := g.Columns[c.index]
		p.amounts[i] = amount{value: whole.Sums[c.way], terms: int32(min(whole.Nonzero, 1<<30)), given: true}
	}
	p.amounts.add(sumOf(others, len(g.summed)), -1)
	return p
}

func (p *posting) hasAmounts() bool {
	return slices.ContainsFunc(p.amounts, func(a amount) bool { return a.given })
}

func (p *posting) isProfit() bool {
	return !p.record && p.hasAmounts() && profit().MatchString(p.label)
}

// hint is how much the look of a row speaks for its being a total, in the digits of [enoughDigits].
func (p *posting) hint() (digits int) {
	if p.keyless {
		digits = 3
	} else if p.thin {
		digits = 1
	}
	return digits + 2*int(p.claim)
}

func sumOf(postings []*posting, width int) sum {
	s := make(sum, width)
	for _, p := range postings {
		s.add(p.amounts, 1)
	}
	return s
}

func (s sum) add(other sum, times float64) {
	for i, a := range other {
		s[i].value += times * a.value
		s[i].terms += int32(math.Copysign(float64(a.terms), times))
		s[i].given = s[i].given || a.given
		s[i].places = max(s[i].places, a.places)
	}
}

func (s sum) times(factor float64) sum {
	product := make(sum, len(s))
	product.add(s, factor)
	return product
}

// terms is the most numbers other than zero that have gone into any column.
func (s sum) terms() (n int) {
	for _, a := range s {
		n = max(n, int(a.terms))
	}
	return n
}

// A match counts the amounts of a row by how they stand to a sum of other rows.
type match struct {
	exact    int // the sum of several numbers
	repeated int // the only number of the column again
	rounded  int // the sum but for rounding
	zeros    int // zero, as the sum is
	off      int
	// digits are the significant digits of each exact sum that is a coincidence of its own.
	digits []string
}

// How far an amount may be from a sum that it equals.
const maxError, relativeError = 0.006, 1e-9

// meets reports whether any amount may equal that of the other sum, as one must for a row
// with no claim to add up. It is much quicker than [compare].
func (s sum) meets(other sum) bool {
	for i, a := range s {
		if b := other[i].value; math.Abs(b-a.value) < maxError+relativeError*math.Abs(b) {
			return true
		}
	}
	return false
}

// compare matches a row with a sum, of which neighbour is the part next to the row.
func compare(row, s, neighbour sum) (m match) {
	for i, a := range row {
		if !a.given {
			continue
		}
		unit, size, diff := math.Pow10(-int(a.places)), math.Abs(s[i].value), math.Abs(s[i].value-a.value)
		tolerance := min(maxError, 0.6*unit) + relativeError*size
		switch next := neighbour[i].value; {
		case diff < tolerance && a.value == 0:
			m.zeros++
		case diff < tolerance && s[i].terms < 2:
			m.repeated++
		case diff < tolerance:
			m.exact++
			// Neither 12, 24, 36 nor one column that is ten times another is a coincidence.
			isStep := s[i].terms == 2 && min(math.Abs(3*next-a.value), math.Abs(1.5*next-a.value)) < tolerance
			digits := a.digits()
			if math.Abs(2*next-a.value) < tolerance { // sizes and prizes double, whatever their digits
				digits = "2"
			}
			if !isStep && !slices.Contains(m.digits, digits) {
				m.digits = append(m.digits, digits)
			}
		case s[i].terms > 1 && diff <= size/100 && diff <= unit*math.Sqrt(float64(s[i].terms)):
			m.rounded++
		case a.value != next: // or else it is what the rows have in common, such as their year
			m.off++
		}
	}
	return m
}

func (a amount) digits() string {
	return strings.Trim(strings.Replace(strconv.FormatFloat(math.Abs(a.value), 'f', int(a.places), 64), ".", "", 1), "0")
}

func (m match) agreeing() int { return m.exact + m.repeated + m.rounded + m.zeros }

func (m match) digitCount() int { return len(strings.Join(m.digits, "")) }

// addsUp allows for columns that are not summed, such as rates. Only a row that
// claims to be a total may be off by rounding throughout.
func (m match) addsUp(c claim) bool {
	switch {
	case c != noClaim && m.agreeing() > m.off:
		return true
	case m.exact > 0:
		return m.agreeing() >= m.off || m.digitCount() >= enoughDigits
	}
	return m.repeated > 0 && m.off == 0
}
