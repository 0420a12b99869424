package ingest

import (
	"fmt"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// amountPlaces is the most decimal places that money is commonly given in.
const amountPlaces = 4

// maxInteger is the most that 64 bits hold, less what a double cannot tell from it.
const maxInteger = 0x1p63 - 0x1p16

// habits are what the clear columns of a table say about its unclear ones.
type habits struct {
	notations notation
	orders    order
}

// A judge decides on the columns of a table, and words what it assumed.
type judge struct {
	*Table
	habits
	taken table.Names
	// Columns that share an assumption share a note.
	shared []string
	names  map[string][]string
}

// typeColumns gives each column the kind that holds its values. When in doubt
// a column stays text: a query on it may fail, but it cannot be wrong.
func (t *Table) typeColumns() {
	j := judge{Table: t, taken: table.Names{}, names: map[string][]string{}}
	for _, c := range t.columns {
		j.taken.Take(c.name)
		if c.mostly(c.numbers.n) && c.numbers.padded.n == 0 && c.numbers.addresses < c.numbers.n {
			j.notations |= c.numbers.notations()
		}
		if o, _ := c.dates.bestOrders(); c.mostly(c.dates.n) && o&(o-1) == 0 {
			j.orders |= o
		}
	}
	for _, c := range t.columns {
		j.decide(c)
	}
	for _, assumption := range j.shared {
		t.notef("%s: %s.", list(j.names[assumption]), assumption)
	}
}

// assume notes something about a column.
func (j *judge) assume(c *column, format string, args ...any) {
	assumption := fmt.Sprintf(format, args...)
	if j.names[assumption] == nil {
		j.shared = append(j.shared, assumption)
	}
	j.names[assumption] = append(j.names[assumption], c.name)
}

func (j *judge) at(t tally) string { return t.where(j.grid.unit) }

// mostly reports whether all of the column's values but a few are among n.
func (c *column) mostly(n int) bool {
	odd := c.filled - c.markers.n - n
	return n > 0 && (odd*20 <= n || odd == 1 && n >= 4)
}

// others tallies the values that are not in the given tally.
func (c *column) others(own *tally) (odd tally) {
	for _, t := range []*tally{&c.words, &c.bools, &c.clocks, &c.numbers.tally, &c.dates.tally} {
		if t != own {
			odd.merge(*t)
		}
	}
	return odd
}

func (j *judge) decide(c *column) {
	c.kind = table.Text
	var odd tally
	switch half := (c.filled - c.markers.n + 1) / 2; {
	case c.filled == c.markers.n:
	case c.nested == c.filled:
		c.kind = table.JSON
	case c.numbers.n >= half:
		odd = j.decideNumbers(c)
	case c.dates.n >= half:
		odd = j.decideDates(c)
	case c.clocks.n == c.filled-c.markers.n:
		c.kind = table.Time
	case c.bools.n == c.filled-c.markers.n:
		c.kind = table.Bool
	}
	if c.kind == table.Text || c.kind == table.JSON {
		j.noteText(c)
		return
	}
	if c.markers.n > 0 && c.markers.text != "" {
		j.assume(c, "marks of a missing value, such as %q, are NULL", c.markers.text)
	}
	if odd.n > 0 {
		c.rest = j.taken.Take(c.name + "_text")
		j.assume(c, "NULL in %s whose value does not fit the rest (%s); column %q has it as written", table.Count(odd.n, "row"), j.at(odd), c.rest)
	}
}

func (j *judge) noteText(c *column) {
	if marker := c.markers.text; len(marker) > 1 && !strings.EqualFold(marker, "none") {
		j.assume(c, "%q may mark a missing value but is kept as text, so IS NULL does not find it", marker)
	}
	if first, second, found := c.categories.twins(); found && c.kind == table.Text {
		j.assume(c, "some values are nearly the same, such as %q and %q, and SQL counts them apart", first, second)
	}
	if c.padded.n > 0 {
		j.assume(c, "text has spaces around it (%s), so compare it with trim()", j.at(c.padded))
	}
}

// notations returns those that some number of the column needs.
func (e *numbers) notations() (needed notation) {
	for _, way := range []notation{point, comma} {
		if e.byNotation[way].n > 0 {
			needed |= way
		}
	}
	return needed
}

var (
	identifierName = pattern(`(?i:(^|[^a-z])(id|code|sku|zip|postcode|no|nr|ref|key|phone|isbn|version)\.?$)|[a-z](ID|Id|No|Code)$`)
	dateName       = pattern(`(?i)date|datum|fecha|timestamp|(^|[^a-z])(day|month|time|ts|when|created|updated)$|_(at|on)$`)
)

// decideNumbers decides on a column of which half or more are numbers, and
// returns the values that do not fit.
func (j *judge) decideNumbers(c *column) tally {
	e := &c.numbers
	odd := c.others(&e.tally)
	way, doubt := j.notationOf(c)
	misfits := e.byNotation[either^way]
	size := e.sizes[way]
	fractions := size.scale > 0 || e.exponents.n > e.terse.n
	switch {
	case e.padded.n > 0 && fractions && c.mostly(e.n):
		// Amounts padded to a width, such as 0012.50, are still amounts.
	case e.padded.n > 0 && e.padded.n*2 < e.n && !identifierName().MatchString(c.name):
		j.assume(c, "kept as text, as a number would lose a leading zero or plus (%s)", j.at(e.padded))
		return odd
	case e.padded.n > 0, e.addresses == e.n, odd.n > 0 && identifierName().MatchString(c.name):
		return odd
	}
	reason := ""
	switch {
	case !c.mostly(e.n) || c.codes.n > 0 && !fractions:
		reason = fmt.Sprintf("not all values are numbers (%s)", j.at(odd))
	case !c.mostly(e.n-misfits.n) || misfits.n > 0 && e.byNotation[either].n > 0:
		reason = fmt.Sprintf("it mixes decimal points (%s) and decimal commas (%s)", j.at(e.byNotation[point]), j.at(e.byNotation[comma]))
	case doubt:
		reason = fmt.Sprintf("nothing shows whether the mark in a number such as %q is a decimal or a thousands separator", e.byNotation[either].text)
	case e.otherUnit.n > 0:
		reason = fmt.Sprintf("its units differ (%s, %s)", j.at(e.units), j.at(e.otherUnit))
	case e.units.n > 0 && e.units.n < e.n && !isCurrency(e.unit):
		reason = fmt.Sprintf("only some values have a unit (%s)", j.at(e.units))
	case size.scale > 0 && e.native == 0 && e.units.n == 0 && identifierName().MatchString(c.name) && !strings.Contains(c.name, " per "):
		reason = "its name suggests codes, in which 1.10 is not 1.1"
	case e.terse.n > 0 && !fractions:
		reason = fmt.Sprintf("a value may be a code or a power of ten (%s)", j.at(e.terse))
	case size.whole+size.scale > table.MaxDigits && e.exponents.n == 0 && size.inexact:
		reason = "its numbers have more than 38 digits"
	}
	if reason != "" {
		j.assume(c, "kept as text, as %s; text sorts and compares by letter, so convert it in SQL", reason)
		return odd
	}

	// Amounts must add up to the cent, so few places make a DECIMAL. Many places
	// come from a program's doubles, and as decimals their products would overflow.
	switch c.notation = way; {
	case !fractions && max(-e.low, e.high) < maxInteger:
		c.kind, c.digits = table.Int, size.whole
	case e.exponents.n == 0 && size.whole+size.scale <= table.MaxDigits && (size.scale <= amountPlaces || size.inexact):
		c.places = max(size.scale, min(size.places, amountPlaces, table.MaxDigits-size.whole))
		c.kind, c.digits = table.Decimal, size.whole+c.places
	default:
		c.kind = table.Float
	}
	j.noteSpelling(c)
	odd.merge(misfits)
	return odd
}

// notationOf returns the notation of a column's numbers, and whether it is in doubt.
func (j *judge) notationOf(c *column) (way notation, doubt bool) {
	e := &c.numbers
	unclear := e.byNotation[either]
	switch needed := e.notations(); {
	case needed == either && e.byNotation[comma].n > e.byNotation[point].n, needed == comma:
		return comma, false
	case needed != 0 || unclear.n == 0:
		return point, false
	case j.notations == point:
		return point, false
	case j.notations == comma:
		return comma, j.grid.delimiter == ','
	}
	// Who parts values by commas writes decimal points; who uses semicolons may not.
	hasPoint := strings.Contains(unclear.text, ".")
	return point, j.grid.delimiter == ';' || !hasPoint && j.grid.delimiter != ','
}

func (j *judge) noteSpelling(c *column) {
	e := &c.numbers
	unclear := e.byNotation[either]
	switch {
	case c.notation == comma:
		j.assume(c, "read with a decimal comma, so 1.234,5 is 1234.5")
	case e.grouped.n > 0 || strings.Contains(unclear.text, ","):
		j.assume(c, "read with thousands separators, so 1,234 is 1234")
	case unclear.n > 0 && j.notations&point == 0:
		j.assume(c, "read with a decimal point, so 1.234 is not 1234")
	}
	if e.accounting.n > 0 {
		j.assume(c, "numbers in brackets or with a minus after them are negative")
	}
	if e.dashes > 0 {
		j.assume(c, "a currency sign with a dash is 0, as accountants write it")
	}
	if e.shortened.n > 0 {
		j.assume(c, "a spreadsheet may have shortened long numbers (%s), whose last digits are then lost", j.at(e.shortened))
	}
	if e.unit == "%" {
		j.assume(c, "in percent, so 12%% is 12")
	} else if e.unit != "" {
		j.assume(c, "in %s, which was taken off the numbers", e.unit)
	}
	if j.grid.delimiter == 0 && e.native < e.n {
		j.assume(c, "numbers stored as text were read as numbers")
	}
	if e.low > 20000 && e.high < 60000 && dateName().MatchString(c.name) {
		j.assume(c, "left as numbers, but they may be a spreadsheet's dates: DATE '1899-12-30' + floor(value)::INTEGER converts one")
	}
}

// bestOrders returns the orders that most of the column's dates fit, and the
// dates that fit none of these. It returns no order if none is in question.
func (e *dates) bestOrders() (best order, misfits tally) {
	most := 0
	for o := yearFirst; o < anyOrder; o <<= 1 {
		n := 0
		for fits, t := range e.byOrder {
			if order(fits)&o != 0 {
				n += t.n
			}
		}
		if n > most {
			best, most = o, n
		} else if n == most && n > 0 {
			best |= o
		}
	}
	for fits, t := range e.byOrder {
		if order(fits)&best != best {
			misfits.merge(t)
		}
	}
	return best, misfits
}

var orderNames = map[order]string{yearFirst: "year, month, day", dayFirst: "day, month, year", monthFirst: "month, day, year"}

// decideDates is decideNumbers for dates.
func (j *judge) decideDates(c *column) tally {
	e := &c.dates
	odd := c.others(&e.tally)
	orders, misfits := e.bestOrders()
	because := ""
	if orders&(orders-1) != 0 && misfits.n == 0 {
		switch {
		case j.orders&orders != 0 && j.orders&(j.orders-1) == 0:
			orders, because = j.orders, ", like the table's other dates"
		case e.undotted == 0 && orders&dayFirst != 0:
			orders, because = dayFirst, ", as is usual with dots"
		case e.unclear.n == 0:
			orders = dayFirst
		}
	}
	reason := ""
	switch {
	case !c.mostly(e.n):
		reason = fmt.Sprintf("not all values are dates (%s)", j.at(odd))
	case misfits.n > 0:
		reason = fmt.Sprintf("some dates have the day first and others the month (%s)", j.at(misfits))
	case orders&(orders-1) != 0:
		reason = fmt.Sprintf("the dates are ambiguous: nothing shows which number of %q is the day and which the month. Find out which, then read it with strptime", e.unclear.text)
		if orders&yearFirst != 0 {
			reason = strings.Replace(reason, "the day and which the month", "the day, the month and the year", 1)
		}
	case e.anyCentury.n > 0:
		reason = fmt.Sprintf("a year of two digits does not say which century (%s)", j.at(e.anyCentury))
	case e.zoned.n > 0 && e.zoned.n < e.n:
		reason = fmt.Sprintf("only some times have a time zone (%s)", j.at(e.zoned))
	}
	if reason != "" {
		j.assume(c, "kept as text, as %s", reason)
		return odd
	}

	switch c.order = orders; {
	case e.zoned.n > 0:
		c.kind = table.Instant
	case e.clocked.n > 0:
		c.kind = table.Timestamp
	default:
		c.kind = table.Date
	}
	if orders != 0 {
		j.assume(c, "dates were read as %s%s", orderNames[orders], because)
	}
	if e.shortYear.n > 0 {
		j.assume(c, "years of two digits were taken to lie between %d and %d", firstShortYear, lastShortYear)
	}
	if e.offset.n > 0 {
		j.assume(c, "times were converted to UTC, so a date may differ from the local one (%s)", j.at(e.offset))
	}
	if e.fine.n > 0 {
		j.assume(c, "times were cut to microseconds")
	}
	return odd
}
