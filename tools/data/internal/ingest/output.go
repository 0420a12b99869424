package ingest

import (
	"strings"

	"github.com/reckon/reckon/tools/data/internal/columnar"
	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// A plan says how a column is written.
type plan struct {
	table.Field
	index    int // of the column
	notation literal.Notation
	order    literal.Order
	rest     string // the name of a column that keeps, as written, the values that do not fit or have a mark
}

// equal reports whether both plans write any value alike.
func (p plan) equal(other plan) bool {
	sameType := columnar.TypeName(p.Field) == columnar.TypeName(other.Field)
	p.Digits = other.Digits
	return sameType && p == other
}

func fieldsOf(plans []plan) (fields []table.Field) {
	for _, p := range plans {
		fields = append(fields, p.Field)
		if p.rest != "" {
			fields = append(fields, table.Field{Name: p.rest, Kind: table.Text})
		}
	}
	return fields
}

// An output is where the values of a column go.
type output struct {
	plan
	values, rests        *columnar.Column
	samples, restSamples table.Samples
	rows                 int  // of earlier batches
	failed               bool // a value needed a wider type
}

// examineAll examines those of a batch's cells that have not been.
func (c *column) examineAll(cells []entry, numbers []int) {
	for _, e := range cells[c.examined:] {
		c.look(e)
		c.examine(e, numbers[e.row])
	}
	c.examined = len(cells)
}

// load writes the cells of a batch, and examines them if it is to.
func (c *column) load(cells []entry, numbers []int, examine bool) {
	if c.values == nil {
		if examine {
			c.examineAll(cells, numbers)
		}
		c.examined = 0
		return
	}
	next := 0
	for i, e := range cells {
		if fresh := examine && i >= c.examined; fresh {
			c.look(e)
			c.examine(e, numbers[e.row])
		} else if c.Kind != table.Text {
			c.look(e)
		} else {
			c.category = 0
		}
		if int(e.row) > next {
			c.skip(int(e.row) - next)
		}
		c.write(e)
		next = int(e.row) + 1
	}
	c.skip(len(numbers) - next)
	c.examined, c.rows = 0, c.rows+len(numbers)
}

func (o *output) skip(rows int) {
	o.values.Nulls(rows)
	if o.rests != nil {
		o.rests.Nulls(rows)
	}
}

// write adds a cell that has been looked at, or NULL if it does not fit.
func (c *column) write(e entry) {
	v, isSample := &c.v, c.rows+int(e.row) < table.SampleRows
	native, fits := e.kind == table.Float, true
	switch c.Kind {
	case table.Text:
		if !c.values.Repeat(c.category) {
			c.values.Numbered(c.category, plainText(e.text))
		}
	case table.JSON:
		c.values.Text(e.text)
	default:
		fits = c.fits(v, native)
		if !fits {
			c.values.Nulls(1)
		} else if !c.put(v, native) {
			c.values.Nulls(1)
			c.failed = true
		}
	}
	if fits && isSample {
		_ = c.samples.Row([]table.Cell{{Kind: c.Kind, Text: c.spell(e, v)}}) // never fails
	}
	if c.rests == nil {
		return
	}
	if !v.Marked && (fits || v.Class == literal.Missing) {
		c.rests.Nulls(1)
	} else if c.rests.Text(e.text); isSample {
		_ = c.restSamples.Row([]table.Cell{{Kind: table.Text, Text: e.text}})
	}
}

// way returns the notation of a cell, which the file may store as a number.
func (p *plan) way(native bool) literal.Notation {
	if native {
		return literal.Point
	}
	return p.notation
}

func (p *plan) fits(v *literal.Value, native bool) bool {
	switch p.Kind {
	case table.Bool:
		return v.Class == literal.Boolean
	case table.Time:
		return v.Class == literal.Clock
	case table.Date, table.Timestamp, table.Instant:
		return v.Class == literal.Date && (!v.Moment.Numeric || v.Moment.Fits&p.order != 0)
	}
	return v.Class == literal.Number && (v.Numeral.Fits == 0 || v.Numeral.Fits&p.way(native) != 0)
}

// put adds a value that fits the column's kind, and reports whether its type holds it.
func (o *output) put(v *literal.Value, native bool) bool {
	switch o.Kind {
	case table.Bool:
		return o.values.Parse(strings.ToLower(v.Text))
	case table.Date:
		return o.values.Int(v.Moment.Days(o.order))
	case table.Time, table.Timestamp, table.Instant:
		return o.values.Int(v.Moment.Micros(o.order))
	case table.Int, table.Decimal:
		if units, ok := v.Numeral.Count(o.way(native), o.Places); ok {
			return o.values.Int(units)
		}
	}
	return o.values.Parse(v.Numeral.Format(o.way(native), o.Kind == table.Int))
}

// spell returns a value as a sample shows it. Dates are shown as a range instead.
func (p *plan) spell(e entry, v *literal.Value) string {
	switch p.Kind {
	case table.Int, table.Decimal, table.Float:
		return v.Numeral.Format(p.way(e.kind == table.Float), p.Kind == table.Int)
	case table.Bool:
		return strings.ToLower(v.Text)
	case table.Time:
		return v.Moment.Clock()
	}
	return plainText(e.text)
}
