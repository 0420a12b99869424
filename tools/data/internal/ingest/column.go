package ingest

import (
	"math"
	"net"
	"slices"
	"strings"
	"unicode"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// A class is what a value looks like by itself.
type class uint8

const (
	missing class = iota
	text
	number
	date
	clock
	boolean
	classes
)

// A value is a cell that has been looked at.
type value struct {
	class   class
	text    string // without padding
	numeral numeral
	moment  moment
}

// look classifies a cell. The hint is the class to try first, for speed alone.
func (v *value) look(c table.Cell, hint class) {
	v.text = trim(c.Text)
	if c.Kind == table.JSON {
		v.class = text
		return
	}
	if hint == date && v.lookAtMoment() {
		return
	}
	switch {
	case v.numeral.parse(v.text):
		if v.class = number; c.Kind == table.Float {
			v.numeral.fits, v.numeral.code = 0, false // the file says that it is a number
		}
	case hint != date && v.lookAtMoment():
	case isMissing(v.text):
		v.class = missing
	case strings.EqualFold(v.text, "true"), strings.EqualFold(v.text, "false"):
		v.class = boolean
	default:
		v.class = text
	}
}

func (v *value) lookAtMoment() bool {
	if !v.moment.parse(v.text) {
		return false
	}
	if v.class = date; v.moment.fits == 0 {
		v.class = clock
	}
	return true
}

func classOf(c table.Cell) class {
	var v value
	v.look(c, text)
	return v.class
}

// isMissing reports whether s stands for no value where a number or a date
// belongs. Among text it is text: NA is Namibia, and None can be a category.
func isMissing(s string) bool {
	switch s {
	case "", "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "NULL", "null", "Null", `\N`, "NaN", "nan", "NaT", "<NA>",
		"None", "none", "nil", "-", "--", "–", "—", "?", ".", "..", "...", "0000-00-00", "0000-00-00 00:00:00",
		"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!":
		return true
	}
	return false
}

// A column gathers what its values have in common, and then converts them.
type column struct {
	index int
	name  string
	evidence

	// The decision.
	kind           table.Kind
	digits, places int // of a number
	notation       notation
	order          order
	rest           string // the name of the column that keeps the values which do not fit

	v value // scratch
}

type evidence struct {
	filled     int
	markers    tally // of missing values, such as NA
	words      tally // text
	codes      tally // text such as C536379, which makes numbers beside it codes too
	padded     tally // text with spaces around it
	nested     int   // JSON arrays and objects
	bools      tally
	clocks     tally
	categories categories
	numbers    numbers
	dates      dates
}

type numbers struct {
	tally
	byNotation [either + 1]tally
	sizes      [either]size // by notation
	native     int          // that the file stores as numbers
	padded     tally        // with leading zeros
	addresses  int          // such as 192.168.100.200
	exponents  tally
	terse      tally // such as 1E5, which may be a code
	shortened  tally // such as 4.11111E+15, as a spreadsheet saves a long number
	dashes     int   // such as $ -
	grouped    tally
	accounting tally // such as (12) and 12-
	units      tally
	unit       string
	otherUnit  tally
	low, high  float64
}

// A size is how large the numbers of a column are in one notation.
type size struct {
	sum          float64
	whole, scale int
	places       int  // which is scale with trailing zeros
	inexact      bool // a double would lose digits of one
}

type dates struct {
	tally
	byOrder    [anyOrder + 1]tally // of those whose order is in question
	unclear    tally               // that differ by the order
	undotted   int                 // of those, how many are not like 31.01.2024
	shortYear  tally
	anyCentury tally // such as 3/25/55
	clocked    tally
	zoned      tally
	offset     tally // in a zone other than UTC
	fine       tally // finer than microseconds
}

func (c *column) weigh(cell table.Cell, at int) {
	if cell.Text == "" {
		return
	}
	c.filled++
	v := &c.v
	switch v.look(cell, v.class); v.class {
	case missing:
		c.markers.add(at, v.text)
	case number:
		c.numbers.weigh(v, cell.Kind == table.Float, at)
	case date:
		c.dates.weigh(v, at)
	case clock:
		c.clocks.add(at, v.text)
	case boolean:
		c.bools.add(at, v.text)
	default:
		if c.words.add(at, v.text); len(v.text) < len(cell.Text) {
			c.padded.add(at, cell.Text)
		}
		c.categories.add(v.text)
		if cell.Kind == table.JSON {
			c.nested++
		} else if c.codes.n == 0 && isCode(v.text) {
			c.codes.add(at, v.text)
		}
	}
}

// isCode reports whether s mixes digits with capitals or hyphens, as 85123A does.
func isCode(s string) bool {
	return hasDigit(s) && !strings.ContainsFunc(s, func(r rune) bool { return !isDigit(r) && !unicode.IsUpper(r) && r != '-' })
}

func (e *numbers) weigh(v *value, native bool, at int) {
	n := &v.numeral
	e.add(at, v.text)
	e.byNotation[n.fits].add(at, v.text)
	r := n.read(point)
	if n.exponent != "" {
		e.exponents.add(at, v.text)
		if !native && n.fits == 0 && allDigits(n.exponent[1:]) {
			e.terse.add(at, v.text)
		}
		if !native && len(n.digits) <= len("4.11111") && len(n.exponent) == 4 && strings.HasPrefix(n.exponent, "E+1") {
			e.shortened.add(at, v.text)
		}
	}
	if n.fits != comma {
		e.sizes[point].add(r)
	}
	if n.fits&comma != 0 {
		r = n.read(comma)
	}
	if n.fits != point {
		e.sizes[comma].add(r)
	}
	if e.n == 1 {
		e.low, e.high = r.value, r.value
	}
	e.low, e.high = min(e.low, r.value), max(e.high, r.value)
	if native {
		e.native++
	}
	if n.code {
		e.padded.add(at, v.text)
	}
	if n.plain {
		return
	}
	if n.grouped {
		if e.grouped.add(at, v.text); len(v.text) == len("192.168.100.200") && net.ParseIP(v.text) != nil {
			e.addresses++
		}
	}
	if n.dash {
		e.dashes++
	}
	if n.negative && (strings.Contains(v.text, "(") || strings.HasSuffix(v.text, "-")) {
		e.accounting.add(at, v.text)
	}
	if n.unit != "" {
		if e.units.add(at, v.text); e.unit == "" {
			e.unit = strings.Clone(n.unit)
		} else if n.unit != e.unit {
			e.otherUnit.add(at, v.text)
		}
	}
}

func (s *size) add(r reading) {
	s.sum, s.places = s.sum+r.value, max(s.places, r.places)
	s.whole, s.scale, s.inexact = max(s.whole, r.whole), max(s.scale, r.scale), s.inexact || r.inexact
}

func (e *dates) weigh(v *value, at int) {
	m := &v.moment
	e.add(at, v.text)
	if m.numeric {
		e.byOrder[m.fits].add(at, v.text)
		if m.fits&(m.fits-1) != 0 && (m.fields[0] != m.fields[1] || m.fits&yearFirst != 0) {
			e.unclear.add(at, v.text)
		}
		if strings.IndexByte(v.text[:3], '.') < 0 {
			e.undotted++
		}
	}
	if !m.hasClock && !m.shortYear {
		return
	}
	for _, sign := range [...]struct {
		seen bool
		*tally
	}{
		{m.shortYear && inEitherCentury(slices.Max(m.fields[:])), &e.anyCentury},
		{m.shortYear, &e.shortYear}, {m.hasClock, &e.clocked}, {m.zone != "", &e.zoned},
		{m.zone != "" && m.zone[1:] != "00:00", &e.offset}, {len(m.fraction) > 7, &e.fine},
	} {
		if sign.seen {
			sign.add(at, v.text)
		}
	}
}

// sumsTo reports whether cell is the sum of the column's numbers so far.
func (c *column) sumsTo(cell table.Cell) bool {
	var n numeral
	if !n.parse(cell.Text) || c.numbers.n < 2 {
		return false
	}
	for _, way := range []notation{point, comma} {
		sum, total := c.numbers.sizes[way].sum, n.read(way).value
		if cell.Kind == table.Float {
			total = n.read(point).value
		}
		if sum != 0 && math.Abs(sum-total) < 0.006+1e-9*math.Abs(sum) {
			return true
		}
	}
	return false
}

// convert returns a cell as a value of the column's kind or, if it is none, as rest.
func (c *column) convert(cell table.Cell) (converted, rest table.Cell) {
	switch {
	case cell.Kind == table.Null:
		return cell, cell
	case c.kind == table.Text:
		return table.Cell{Kind: c.kind, Text: plainText(cell.Text)}, rest
	case c.kind == table.JSON:
		return table.Cell{Kind: c.kind, Text: cell.Text}, rest
	}
	v := &c.v
	v.look(cell, v.class)
	if s, ok := c.spell(v, cell.Kind == table.Float); ok {
		return table.Cell{Kind: c.kind, Text: s}, rest
	}
	if v.class != missing {
		rest = table.Cell{Kind: table.Text, Text: cell.Text}
	}
	return converted, rest
}

func (c *column) spell(v *value, native bool) (string, bool) {
	switch c.kind {
	case table.Bool:
		return strings.ToLower(v.text), v.class == boolean
	case table.Time:
		return v.moment.format(0, true), v.class == clock
	case table.Date, table.Timestamp, table.Instant:
		m := &v.moment
		if v.class != date || m.numeric && m.fits&c.order == 0 {
			return "", false
		}
		if m.iso && c.kind == table.Date {
			return v.text, true
		}
		return m.format(c.order, c.kind != table.Date), true
	}
	n, way := &v.numeral, c.notation
	if native {
		way = point
	}
	if v.class != number || n.fits != 0 && n.fits&way == 0 {
		return "", false
	}
	if n.plain && (n.fits == 0 && !native || way == point && c.kind != table.Int && strings.IndexByte(v.text, ',') < 0) {
		return v.text, true
	}
	return n.format(way, c.kind == table.Int), true
}
