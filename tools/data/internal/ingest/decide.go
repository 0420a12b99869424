package ingest

import (
	"fmt"
	"strings"

	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// amountPlaces is the most decimal places that money is commonly given in.
const amountPlaces = 4

// maxInteger is the most that 64 bits hold, less what a double cannot tell from it.
const maxInteger = 0x1p63 - 0x1p16

// habits are what the clear columns of a table say about its unclear ones.
type habits struct {
	notations literal.Notation
	ofMoney   literal.Notation // those of the columns of money
	orders    literal.Order
}

// A decision is the naming and typing of a table's columns, with what it assumed.
type decision struct {
	habits
	unit      string
	delimiter byte
	model     []plan
	taken     table.Names
	// Columns that share an assumption share a note.
	shared []string
	names  map[string][]string
}

// A candidate is a column with the plan that is being made for it.
type candidate struct {
	*evidence
	plan
}

// decide gives each column the kind that holds its values so far. When in doubt
// a column stays text: a query on it may fail, but it cannot be wrong.
func (l *loader) decide() (plans []plan, notes []string) {
	d := decision{unit: l.table.unit, delimiter: l.delimiter, model: l.model, taken: table.Names{}, names: map[string][]string{}}
	var columns []*candidate
	for i, column := range l.columns {
		c := &candidate{evidence: &column.evidence, plan: plan{index: i}}
		if i < len(l.names) {
			c.Name = strings.Join(strings.Fields(plainText(l.names[i])), " ")
		}
		if c.Name == "" && c.filled == 0 {
			continue
		}
		columns = append(columns, c)
		if c.mostly(c.numbers.n) && c.numbers.padded.n == 0 && c.numbers.addresses < c.numbers.n {
			d.notations |= c.numbers.notations()
			if c.isMoney() {
				d.ofMoney |= c.numbers.notations()
			}
		}
		if o, _ := c.dates.bestOrders(); c.mostly(c.dates.n) && o&(o-1) == 0 {
			d.orders |= o
		}
	}
	if renamed := d.name(columns, l.offset); renamed != nil {
		notes = append(notes, fmt.Sprintf("Columns with the same name were numbered: %s.", list(renamed)))
	}
	for _, c := range columns {
		d.decide(c)
		plans = append(plans, c.plan)
	}
	for _, assumption := range d.shared {
		notes = append(notes, fmt.Sprintf("%s: %s.", list(d.names[assumption]), assumption))
	}
	return plans, notes
}

// name gives each column a name of its own, and returns those that got a number.
func (d *decision) name(columns []*candidate, offset int) (renamed []string) {
	var repeats []*candidate
	for _, c := range columns {
		if c.Name == "" || d.taken.Has(c.Name) {
			repeats = append(repeats, c)
		} else {
			d.taken.Take(c.Name)
		}
	}
	for _, c := range repeats {
		if c.Name == "" {
			c.Name = d.taken.Take(fmt.Sprintf("column_%d", offset+c.index+1))
			continue
		}
		c.Name = d.taken.Take(c.Name)
		renamed = append(renamed, c.Name)
	}
	return renamed
}

// assume notes something about a column.
func (d *decision) assume(c *candidate, format string, args ...any) {
	assumption := fmt.Sprintf(format, args...)
	if d.names[assumption] == nil {
		d.shared = append(d.shared, assumption)
	}
	d.names[assumption] = append(d.names[assumption], c.Name)
}

func (d *decision) at(t tally) string { return t.where(d.unit) }

// mostly reports whether all of the column's values but a few are among n.
func (c *candidate) mostly(n int) bool {
	odd := c.filled - c.markers.n - n
	return n > 0 && (odd*20 <= n || odd == 1 && n >= 4)
}

// others tallies the values that are not in the given tally.
func (c *candidate) others(own *tally) (odd tally) {
	for _, t := range []*tally{&c.words, &c.bools, &c.clocks, &c.numbers.tally, &c.dates.tally} {
		if t != own {
			odd.merge(*t)
		}
	}
	return odd
}

func (d *decision) decide(c *candidate) {
	c.Kind = table.Text
	var odd tally
	switch half := (c.filled - c.markers.n + 1) / 2; {
	case c.filled == c.markers.n:
	case c.letters.n > c.numbers.n+c.dates.n:
	case c.nested == c.filled:
		c.Kind = table.JSON
	case c.numbers.n >= half:
		odd = d.decideNumbers(c)
	case c.dates.n >= half:
		odd = d.decideDates(c)
	case c.clocks.n == c.filled-c.markers.n:
		c.Kind = table.Time
	case c.bools.n == c.filled-c.markers.n:
		c.Kind = table.Bool
	}
	if c.Kind == table.Text || c.Kind == table.JSON {
		d.noteText(c)
		return
	}
	if c.markers.n > 0 && c.markers.text != "" {
		d.assume(c, "marks of a missing value, such as %q, are NULL", c.markers.text)
	}
	marked := c.numbers.marked
	if c.numbers.flags == c.numbers.n && !c.numbers.hasFlags() { // then it is a unit
		marked = tally{}
	}
	if odd.n+marked.n+c.letters.n > 0 {
		c.rest = d.taken.Take(c.Name + "_text")
	}
	if marked.n > 0 && c.numbers.n > c.dates.n {
		d.assume(c, "footnote marks or flags were taken off %s (%s); column %q has them as written", spell.Count(marked.n, "number"), d.at(marked), c.rest)
	}
	if odd.n > 0 {
		d.assume(c, "NULL in %s whose value does not fit the rest (%s); column %q has it as written", spell.Count(odd.n, "row"), d.at(odd), c.rest)
	}
}

func (d *decision) noteText(c *candidate) {
	if marker := c.markers.text; len(marker) > 1 && !strings.EqualFold(marker, "none") {
		d.assume(c, "%q may mark a missing value but is kept as text, so IS NULL does not find it", marker)
	}
	if first, second, found := c.categories.twins(); found && c.Kind == table.Text {
		d.assume(c, "some values are nearly the same, such as %q and %q, and SQL counts them apart", first, second)
	}
	if c.padded.n > 0 {
		d.assume(c, "text has spaces around it (%s), so compare it with trim()", d.at(c.padded))
	}
}

// hasFlags reports whether what stands after the numbers is flags, not units.
func (e *numbers) hasFlags() bool {
	return e.flags == e.units.n && (e.flags < e.n || e.otherUnit.n > 0 && e.unit != "s" && e.unit != "d")
}

var (
	identifierName = table.Pattern(`(?i:(^|[^a-z])(id|code|sku|zip|postcode|no|nr|ref|key|phone|isbn|version)\.?$)|[a-z](ID|Id|No|Code)$`)
	dateName       = table.Pattern(`(?i)date|datum|fecha|timestamp|(^|[^a-z])(day|month|time|ts|when|created|updated)$|_(at|on)$`)
)

// decideNumbers decides on a column of which half or more are numbers, and
// returns the values that do not fit.
func (d *decision) decideNumbers(c *candidate) tally {
	e := &c.numbers
	odd := c.others(&e.tally)
	way, doubt := d.notationOf(c)
	misfits := e.byNotation[literal.Either^way]
	size := e.sizes[way]
	fractions := size.scale > 0 || e.exponents.n > e.terse.n
	switch {
	case e.padded.n > 0 && fractions && c.mostly(e.n):
		// Amounts padded to a width, such as 0012.50, are still amounts.
	case e.padded.n > 0 && e.padded.n*2 < e.n && !identifierName().MatchString(c.Name):
		d.assume(c, "kept as text, as a number would lose a leading zero or plus (%s)", d.at(e.padded))
		return odd
	case e.padded.n > 0, e.addresses == e.n, odd.n+c.letters.n+e.marked.n > 0 && identifierName().MatchString(c.Name):
		return odd
	}
	reason := ""
	switch {
	case !c.mostly(e.n) || c.codes.n > 0 && !fractions:
		reason = fmt.Sprintf("not all values are numbers (%s)", d.at(odd))
	case !c.mostly(e.n-misfits.n) || misfits.n > 0 && e.byNotation[literal.Either].n > 0:
		reason = fmt.Sprintf("it mixes decimal points (%s) and decimal commas (%s)", d.at(e.byNotation[literal.Point]), d.at(e.byNotation[literal.Comma]))
	case doubt:
		reason = fmt.Sprintf("nothing shows whether the mark in a number such as %q is a decimal or a thousands separator", e.byNotation[literal.Either].text)
	case e.otherUnit.n > 0 && !e.hasFlags():
		reason = fmt.Sprintf("its units differ (%s, %s)", d.at(e.units), d.at(e.otherUnit))
	case e.units.n > 0 && e.units.n < e.n && !literal.IsCurrency(e.unit) && !e.hasFlags():
		reason = fmt.Sprintf("only some values have a unit (%s)", d.at(e.units))
	case size.scale > 0 && e.native == 0 && e.units.n == 0 && identifierName().MatchString(c.Name) && !strings.Contains(c.Name, " per "):
		reason = "its name suggests codes, in which 1.10 is not 1.1"
	case e.terse.n > 0 && !fractions:
		reason = fmt.Sprintf("a value may be a code or a power of ten (%s)", d.at(e.terse))
	case size.whole+size.scale > table.MaxDigits && e.exponents.n == 0 && size.inexact:
		reason = "its numbers have more than 38 digits"
	}
	if reason != "" {
		d.assume(c, "kept as text, as %s; text sorts and compares by letter, so convert it in SQL", reason)
		return odd
	}

	// Amounts must add up to the cent, so few places make a DECIMAL. Many places
	// come from a program's doubles, and as decimals their products would overflow.
	c.notation = way
	switch {
	case !fractions && max(-e.low, e.high) < maxInteger:
		c.Kind, c.Digits = table.Int, size.whole
	case e.exponents.n == 0 && size.whole+size.scale <= table.MaxDigits && (size.scale <= amountPlaces || size.inexact):
		c.Places = max(size.scale, min(size.places, amountPlaces, table.MaxDigits-size.whole))
		c.Kind, c.Digits = table.Decimal, size.whole+c.Places
	default:
		c.Kind = table.Float
	}
	d.noteSpelling(c)
	odd.merge(misfits)
	return odd
}

func (d *decision) noteSpelling(c *candidate) {
	e := &c.numbers
	unclear := e.byNotation[literal.Either]
	switch {
	case c.notation == literal.Comma && e.notations() == 0 && strings.Contains(unclear.text, ".") && d.notations != literal.Comma:
		d.assume(c, "read with points between thousands, so 1.200 is 1200")
	case c.notation == literal.Comma:
		d.assume(c, "read with a decimal comma, so 1.234,5 is 1234.5")
	case e.grouped.n > 0 || strings.Contains(unclear.text, ","):
		d.assume(c, "read with thousands separators, so 1,234 is 1234")
	case unclear.n > 0 && d.notations&literal.Point == 0:
		d.assume(c, "read with a decimal point, so 1.234 is not 1234")
	}
	if e.accounting.n > 0 {
		d.assume(c, "numbers in brackets or with a minus after them are negative")
	}
	if e.dashes > 0 {
		d.assume(c, "a currency sign with a dash is 0, as accountants write it")
	}
	if e.shortened.n > 0 {
		d.assume(c, "a spreadsheet may have shortened long numbers (%s), whose last digits are then lost", d.at(e.shortened))
	}
	if e.unit == "%" {
		d.assume(c, "in percent, so 12%% is 12")
	} else if e.unit != "" && !e.hasFlags() {
		d.assume(c, "in %s, which was taken off the numbers", e.unit)
	}
	if d.delimiter == 0 && e.native+e.marked.n < e.n {
		d.assume(c, "numbers stored as text were read as numbers")
	}
	if e.low > 20000 && e.high < 60000 && dateName().MatchString(c.Name) {
		d.assume(c, "left as numbers, but they may be a spreadsheet's dates: DATE '1899-12-30' + floor(value)::INTEGER converts one")
	}
}

// bestOrders returns the orders that most of the column's dates fit, and the
// dates that fit none of these. It returns no order if none is in question.
func (e *dates) bestOrders() (best literal.Order, misfits tally) {
	most := 0
	for o := literal.YearFirst; o < literal.AnyOrder; o <<= 1 {
		n := 0
		for fits, t := range e.byOrder {
			if literal.Order(fits)&o != 0 {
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
		if literal.Order(fits)&best != best {
			misfits.merge(t)
		}
	}
	return best, misfits
}

var orderNames = map[literal.Order]string{literal.YearFirst: "year, month, day", literal.DayFirst: "day, month, year", literal.MonthFirst: "month, day, year"}

// decideDates is decideNumbers for dates.
func (d *decision) decideDates(c *candidate) tally {
	e := &c.dates
	odd := c.others(&e.tally)
	orders, misfits := e.bestOrders()
	because := ""
	if orders&(orders-1) != 0 && misfits.n == 0 {
		switch {
		case d.orders&orders != 0 && d.orders&(d.orders-1) == 0:
			orders, because = d.orders, ", like the table's other dates"
		case e.undotted == 0 && orders&literal.DayFirst != 0:
			orders, because = literal.DayFirst, ", as is usual with dots"
		case e.unclear.n == 0:
			orders = literal.DayFirst
		}
	}
	reason := ""
	switch {
	case !c.mostly(e.n):
		reason = fmt.Sprintf("not all values are dates (%s)", d.at(odd))
	case misfits.n > 0:
		reason = fmt.Sprintf("some dates have the day first and others the month (%s)", d.at(misfits))
	case orders&(orders-1) != 0:
		reason = fmt.Sprintf("the dates are ambiguous: nothing shows which number of %q is the day and which the month. Find out which, then read it with strptime", e.unclear.text)
		if orders&literal.YearFirst != 0 {
			reason = strings.Replace(reason, "the day and which the month", "the day, the month and the year", 1)
		}
	case e.anyCentury.n > 0:
		reason = fmt.Sprintf("a year of two digits does not say which century (%s)", d.at(e.anyCentury))
	case e.zoned.n > 0 && e.zoned.n < e.n:
		reason = fmt.Sprintf("only some times have a time zone (%s)", d.at(e.zoned))
	}
	if reason != "" {
		d.assume(c, "kept as text, as %s", reason)
		return odd
	}

	c.order = orders
	switch {
	case e.zoned.n > 0:
		c.Kind = table.Instant
	case e.clocked.n > 0:
		c.Kind = table.Timestamp
	default:
		c.Kind = table.Date
	}
	if orders != 0 {
		d.assume(c, "dates were read as %s%s", orderNames[orders], because)
	}
	if e.shortYear.n > 0 {
		d.assume(c, "years of two digits were taken to lie between %d and %d", literal.FirstShortYear, literal.LastShortYear)
	}
	if e.months.n > 0 {
		d.assume(c, "a month without a day is its first day (%s)", d.at(e.months))
	}
	if e.offset.n > 0 {
		d.assume(c, "times were converted to UTC, so a date may differ from the local one (%s)", d.at(e.offset))
	}
	if e.fine.n > 0 {
		d.assume(c, "times were cut to microseconds")
	}
	return odd
}
