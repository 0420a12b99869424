package ingest

import (
	"slices"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// notations returns those that some number of the column needs.
func (e *numbers) notations() (needed literal.Notation) {
	for _, way := range []literal.Notation{literal.Point, literal.Comma} {
		if e.byNotation[way].n > 0 {
			needed |= way
		}
	}
	return needed
}

// commonestNotation returns the one that most numbers need, or 0 if none needs one.
func (e *numbers) commonestNotation() literal.Notation {
	switch {
	case e.byNotation[literal.Comma].n > e.byNotation[literal.Point].n:
		return literal.Comma
	case e.byNotation[literal.Point].n > 0:
		return literal.Point
	}
	return 0
}

// moneyName finds money in the languages that put points between thousands and often leave out the cents.
var moneyName = table.Pattern(`(?i)[$€]|(^|[^a-z])(pesos|precio|monto|importe|ars|clp|cop|idr|vnd)($|[^a-z])`)

func (c *candidate) isMoney() bool {
	return literal.IsCurrency(c.numbers.unit) || moneyName().MatchString(c.Name)
}

// notationOf returns the notation of a column's numbers, and whether it is in doubt.
// It is if the only marks are those of numbers such as 1.200, and nothing else tells.
func (d *decision) notationOf(c *candidate) (way literal.Notation, doubt bool) {
	unclear := c.numbers.byNotation[literal.Either]
	if way := c.numbers.commonestNotation(); way != 0 {
		return way, false
	}
	if unclear.n == 0 {
		return literal.Point, false
	}
	if i := slices.IndexFunc(d.model, func(p plan) bool { return p.index == c.index }); i >= 0 {
		return max(d.model[i].notation, literal.Point), d.model[i].notation == 0
	}
	if strings.Contains(unclear.text, ".") {
		return d.notationOfPoints(c)
	}
	// Who parts values by commas writes decimal points; who uses semicolons may not.
	switch d.notations {
	case literal.Point:
		return literal.Point, false
	case literal.Comma:
		return literal.Comma, d.delimiter == ','
	}
	return literal.Point, d.delimiter != ','
}

// notationOfPoints decides whether 1.200 is a little over one, as a program would
// mean it, or is twelve hundred.
func (d *decision) notationOfPoints(c *candidate) (way literal.Notation, doubt bool) {
	e := &c.numbers
	if c.isMoney() { // which seldom has three decimals, though fuel does: $3.459
		allRound := e.roundThrees > 1 && e.roundThrees == e.byNotation[literal.Either].n
		switch {
		case d.ofMoney == literal.Point:
			return literal.Point, false
		case d.ofMoney == literal.Comma, d.notations == literal.Comma, e.hundreds > 0, allRound && d.notations == 0:
			return literal.Comma, false
		}
		return literal.Point, true
	}
	switch {
	case e.hundreds > 0 && e.roundThrees > 0: // who writes 950 without decimals would write 1.2
		return literal.Comma, d.notations&literal.Point != 0
	case d.notations == literal.Point:
		return literal.Point, false
	case d.notations == literal.Comma:
		return literal.Comma, d.delimiter == ','
	}
	return literal.Point, d.delimiter == ';'
}
