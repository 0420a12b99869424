package ingest

import (
	"net"
	"slices"
	"strings"
	"unicode"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// A column gathers what its values have in common, and writes them.
type column struct {
	evidence
	output
	examined int   // how many of the batch's cells have been
	last     entry // the cell that was last looked at
	v        value // what it is
}

type evidence struct {
	filled     int
	markers    tally // of missing values, such as NA
	letters    tally // those of the markers that may as well be text, such as x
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
	byNotation  [either + 1]tally
	sizes       [either]size // by notation
	native      int          // that the file stores as numbers
	padded      tally        // with leading zeros
	addresses   int          // such as 192.168.100.200
	exponents   tally
	terse       tally // such as 1E5, which may be a code
	shortened   tally // such as 4.11111E+15, as a spreadsheet saves a long number
	dashes      int   // such as $ -
	grouped     tally
	accounting  tally // such as (12) and 12-
	marked      tally // with a footnote mark or a flag
	flags       int   // those of the units that may be flags, such as p
	nonzero     int
	roundThrees int // such as 1.200, whose third decimal would be of no use
	hundreds    int // whole numbers of three digits
	units       tally
	unit        string
	otherUnit   tally
	low, high   float64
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
	months     tally // without a day
	anyCentury tally // such as 3/25/55
	clocked    tally
	zoned      tally
	offset     tally // in a zone other than UTC
	fine       tally // finer than microseconds
}

func (c *column) look(e entry) {
	if e.text == c.last.text && e.kind == c.last.kind {
		return
	}
	if c.last = e; c.v.class == text && c.categories.has(e.text) { // it has been found to be text before
		c.v.text = e.text
	} else if c.v.look(table.Cell{Kind: e.kind, Text: e.text}, c.v.class); c.v.class == text {
		c.categories.add(c.v.text)
	}
}

// examine adds a cell that has been looked at to the evidence.
func (c *column) examine(cell entry, at int) {
	if cell.text == "" {
		return
	}
	c.filled++
	switch v := &c.v; v.class {
	case missing:
		c.markers.add(at, v.text)
	case letter:
		c.markers.add(at, v.text)
		if c.letters.add(at, v.text); len(cell.text) > 1 {
			c.padded.add(at, cell.text)
		}
	case number:
		c.numbers.examine(v, cell.kind == table.Float, at)
	case date:
		c.dates.examine(v, at)
	case clock:
		c.clocks.add(at, v.text)
	case boolean:
		c.bools.add(at, v.text)
	default:
		if c.words.add(at, v.text); len(v.text) < len(cell.text) {
			c.padded.add(at, cell.text)
		}
		if cell.kind == table.JSON {
			c.nested++
		} else if c.codes.n == 0 && isCode(v.text) {
			c.codes.add(at, v.text)
		}
	}
}

// isCode reports whether s mixes digits with capitals or hyphens, as 85123A does.
func isCode(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return !isDigit(r) && !unicode.IsUpper(r) && r != '-' }) && hasDigit(s)
}

func (e *numbers) examine(v *value, native bool, at int) {
	n := &v.numeral
	e.add(at, v.text)
	e.byNotation[n.fits].add(at, v.text)
	if n.fits == either && strings.HasSuffix(n.digits, "0") {
		e.roundThrees++
	} else if n.fits == 0 && len(n.digits) == 3 && allDigits(n.digits) {
		e.hundreds++
	}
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
	if e.n == 1 || r.value < e.low {
		e.low = r.value
	}
	if e.n == 1 || r.value > e.high {
		e.high = r.value
	}
	if native {
		e.native++
	}
	if r.value != 0 {
		e.nonzero++
	}
	if v.marked {
		e.marked.add(at, v.text)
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
	if n.flagged() {
		e.flags++
	}
	if n.unit != "" {
		if e.units.add(at, v.text); e.unit == "" {
			e.unit = strings.Clone(n.unit)
		} else if n.unit != e.unit {
			e.otherUnit.add(at, v.text)
		}
	}
}

func (s *size) add(r magnitude) {
	s.sum, s.places = s.sum+r.value, max(s.places, int(r.places))
	s.whole, s.scale, s.inexact = max(s.whole, int(r.whole)), max(s.scale, int(r.scale)), s.inexact || r.inexact
}

func (e *dates) examine(v *value, at int) {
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
	if m.noDay {
		e.months.add(at, v.text)
	}
	if m.shortYear {
		e.shortYear.add(at, v.text)
		if inEitherCentury(slices.Max(m.fields[:])) {
			e.anyCentury.add(at, v.text)
		}
	}
	if m.hasClock {
		e.clocked.add(at, v.text)
	}
	if m.zone != "" {
		e.zoned.add(at, v.text)
		if m.zone[1:] != "00:00" {
			e.offset.add(at, v.text)
		}
	}
	if len(m.fraction) > len(".123456") {
		e.fine.add(at, v.text)
	}
}
