package ingest

import (
	"strings"

	"github.com/reckon/reckon/tools/data/internal/columnar"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// A plan says how a column is written.
type plan struct {
	table.Field
	index    int // of the column
	notation notation
	order    order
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
		if fields = append(fields, p.Field); p.rest != "" {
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
	if o.values.Nulls(rows); o.rests != nil {
		o.rests.Nulls(rows)
	}
}

// write adds a cell that has been looked at, or NULL if it does not fit.
func (c *column) write(e entry) {
	v, isSample := &c.v, c.rows+int(e.row) < table.SampleRows
	native, fits := e.kind == table.Float, true
	switch c.Kind {
	case table.Text:
		c.values.Text(plainText(e.text))
	case table.JSON:
		c.values.Text(e.text)
	default:
		if fits = c.fits(v, native); !fits {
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
	if !v.marked && (fits || v.class == missing) {
		c.rests.Nulls(1)
	} else if c.rests.Text(e.text); isSample {
		_ = c.restSamples.Row([]table.Cell{{Kind: table.Text, Text: e.text}})
	}
}

// way returns the notation of a cell, which the file may store as a number.
func (p *plan) way(native bool) notation {
	if native {
		return point
	}
	return p.notation
}

func (p *plan) fits(v *value, native bool) bool {
	switch p.Kind {
	case table.Bool:
		return v.class == boolean
	case table.Time:
		return v.class == clock
	case table.Date, table.Timestamp, table.Instant:
		return v.class == date && (!v.moment.numeric || v.moment.fits&p.order != 0)
	}
	return v.class == number && (v.numeral.fits == 0 || v.numeral.fits&p.way(native) != 0)
}

// put adds a value that fits the column's kind, and reports whether its type holds it.
func (o *output) put(v *value, native bool) bool {
	switch o.Kind {
	case table.Bool:
		return o.values.Parse(strings.ToLower(v.text))
	case table.Date:
		return o.values.Int(v.moment.days(o.order))
	case table.Time, table.Timestamp, table.Instant:
		return o.values.Int(v.moment.micros(o.order))
	case table.Int, table.Decimal:
		if units, ok := v.numeral.count(o.way(native), o.Places); ok {
			return o.values.Int(units)
		}
	}
	return o.values.Parse(v.numeral.format(o.way(native), o.Kind == table.Int))
}

// spell returns a value as a sample shows it. Dates are shown as a range instead.
func (p *plan) spell(e entry, v *value) string {
	switch p.Kind {
	case table.Int, table.Decimal, table.Float:
		return v.numeral.format(p.way(e.kind == table.Float), p.Kind == table.Int)
	case table.Bool:
		return strings.ToLower(v.text)
	case table.Time:
		return v.moment.clock()
	}
	return plainText(e.text)
}
