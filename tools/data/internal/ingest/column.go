package ingest

import (
	"net"
	"slices"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// A column gathers what its values have in common, and writes them.
type column struct {
	evidence
	output
	examined int           // how many of the batch's cells have been
	last     entry         // the cell that was last looked at
	v        literal.Value // what it is
	category int           // its number among the categories, or 0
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
	byNotation  [literal.Either + 1]tally
	sizes       [literal.Either]size // by notation
	native      int                  // that the file stores as numbers
	padded      tally                // with leading zeros
	addresses   int                  // such as 192.168.100.200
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
	byOrder    [literal.AnyOrder + 1]tally // of those whose order is in question
	unclear    tally                       // that differ by the order
	undotted   int                         // of those, how many are not like 31.01.2024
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
	c.last, c.category = e, 0
	if c.v.Class == literal.Text {
		c.category = c.categories.seen[e.text]
	}
	if c.category > 0 { // it has been found to be text before
		c.v.Text = e.text
		return
	}
	c.v.Look(table.Cell{Kind: e.kind, Text: e.text}, c.v.Class)
	if c.v.Class == literal.Text {
		c.categories.add(c.v.Text)
	}
}

// examine adds a cell that has been looked at to the evidence.
func (c *column) examine(cell entry, at int) {
	if cell.text == "" {
		return
	}
	c.filled++
	switch v := &c.v; v.Class {
	case literal.Missing:
		c.markers.add(at, v.Text)
	case literal.Letter:
		c.markers.add(at, v.Text)
		c.letters.add(at, v.Text)
		if len(cell.text) > 1 {
			c.padded.add(at, cell.text)
		}
	case literal.Number:
		c.numbers.examine(v, cell.kind == table.Float, at)
	case literal.Date:
		c.dates.examine(v, at)
	case literal.Clock:
		c.clocks.add(at, v.Text)
	case literal.Boolean:
		c.bools.add(at, v.Text)
	default:
		c.words.add(at, v.Text)
		if len(v.Text) < len(cell.text) {
			c.padded.add(at, cell.text)
		}
		if cell.kind == table.JSON {
			c.nested++
		} else if c.codes.n == 0 && c.category == 0 && literal.IsCode(v.Text) {
			c.codes.add(at, v.Text)
		}
	}
}

func (e *numbers) examine(v *literal.Value, native bool, at int) {
	n := &v.Numeral
	e.add(at, v.Text)
	e.byNotation[n.Fits].add(at, v.Text)
	if n.Fits == literal.Either && strings.HasSuffix(n.Digits, "0") {
		e.roundThrees++
	} else if n.Fits == 0 && len(n.Digits) == 3 && literal.AllDigits(n.Digits) {
		e.hundreds++
	}
	r := n.Read(literal.Point)
	if n.Exponent != "" {
		e.exponents.add(at, v.Text)
		if !native && n.Fits == 0 && literal.AllDigits(n.Exponent[1:]) {
			e.terse.add(at, v.Text)
		}
		if !native && len(n.Digits) <= len("4.11111") && len(n.Exponent) == 4 && strings.HasPrefix(n.Exponent, "E+1") {
			e.shortened.add(at, v.Text)
		}
	}
	if n.Fits != literal.Comma {
		e.sizes[literal.Point].add(r)
	}
	if n.Fits&literal.Comma != 0 {
		r = n.Read(literal.Comma)
	}
	if n.Fits != literal.Point {
		e.sizes[literal.Comma].add(r)
	}
	if e.n == 1 || r.Value < e.low {
		e.low = r.Value
	}
	if e.n == 1 || r.Value > e.high {
		e.high = r.Value
	}
	if native {
		e.native++
	}
	if r.Value != 0 {
		e.nonzero++
	}
	if v.Marked {
		e.marked.add(at, v.Text)
	}
	if n.Code {
		e.padded.add(at, v.Text)
	}
	if n.Plain {
		return
	}
	if n.Grouped {
		e.grouped.add(at, v.Text)
		if len(v.Text) == len("192.168.100.200") && net.ParseIP(v.Text) != nil {
			e.addresses++
		}
	}
	if n.Dash {
		e.dashes++
	}
	if n.Negative && (strings.Contains(v.Text, "(") || strings.HasSuffix(v.Text, "-")) {
		e.accounting.add(at, v.Text)
	}
	if n.Flagged() {
		e.flags++
	}
	if n.Unit != "" {
		e.units.add(at, v.Text)
		if e.unit == "" {
			e.unit = strings.Clone(n.Unit)
		} else if n.Unit != e.unit {
			e.otherUnit.add(at, v.Text)
		}
	}
}

func (s *size) add(r literal.Magnitude) {
	s.sum, s.places = s.sum+r.Value, max(s.places, int(r.Places))
	s.whole, s.scale, s.inexact = max(s.whole, int(r.Whole)), max(s.scale, int(r.Scale)), s.inexact || r.Inexact
}

func (e *dates) examine(v *literal.Value, at int) {
	m := &v.Moment
	e.add(at, v.Text)
	if m.Numeric {
		e.byOrder[m.Fits].add(at, v.Text)
		if m.Fits&(m.Fits-1) != 0 && (m.Fields[0] != m.Fields[1] || m.Fits&literal.YearFirst != 0) {
			e.unclear.add(at, v.Text)
		}
		if strings.IndexByte(v.Text[:3], '.') < 0 {
			e.undotted++
		}
	}
	if m.NoDay {
		e.months.add(at, v.Text)
	}
	if m.ShortYear {
		e.shortYear.add(at, v.Text)
		if literal.InEitherCentury(slices.Max(m.Fields[:])) {
			e.anyCentury.add(at, v.Text)
		}
	}
	if m.HasClock {
		e.clocked.add(at, v.Text)
	}
	if m.Zone != "" {
		e.zoned.add(at, v.Text)
		if m.Zone[1:] != "00:00" {
			e.offset.add(at, v.Text)
		}
	}
	if len(m.Fraction) > len(".123456") {
		e.fine.add(at, v.Text)
	}
}
