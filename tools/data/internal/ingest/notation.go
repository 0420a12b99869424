package ingest

import (
	"slices"
	"strings"
)

// notations returns those that some number of the column needs.
func (e *numbers) notations() (needed notation) {
	for _, way := range []notation{point, comma} {
		if e.byNotation[way].n > 0 {
			needed |= way
		}
	}
	return needed
}

// commonestNotation returns the one that most numbers need, or 0 if none needs one.
func (e *numbers) commonestNotation() notation {
	switch {
	case e.byNotation[comma].n > e.byNotation[point].n:
		return comma
	case e.byNotation[point].n > 0:
		return point
	}
	return 0
}

// moneyName finds money in the languages that put points between thousands and often leave out the cents.
var moneyName = pattern(`(?i)[$€]|(^|[^a-z])(pesos|precio|monto|importe|ars|clp|cop|idr|vnd)($|[^a-z])`)

func (c *candidate) isMoney() bool {
	return isCurrency(c.numbers.unit) || moneyName().MatchString(c.Name)
}

// notationOf returns the notation of a column's numbers, and whether it is in doubt.
// It is if the only marks are those of numbers such as 1.200, and nothing else tells.
func (d *decision) notationOf(c *candidate) (way notation, doubt bool) {
	unclear := c.numbers.byNotation[either]
	if way := c.numbers.commonestNotation(); way != 0 {
		return way, false
	}
	if unclear.n == 0 {
		return point, false
	}
	if i := slices.IndexFunc(d.model, func(p plan) bool { return p.index == c.index }); i >= 0 {
		return max(d.model[i].notation, point), d.model[i].notation == 0
	}
	if strings.Contains(unclear.text, ".") {
		return d.notationOfPoints(c)
	}
	// Who parts values by commas writes decimal points; who uses semicolons may not.
	switch d.notations {
	case point:
		return point, false
	case comma:
		return comma, d.delimiter == ','
	}
	return point, d.delimiter != ','
}

// notationOfPoints decides whether 1.200 is a little over one, as a program would
// mean it, or is twelve hundred.
func (d *decision) notationOfPoints(c *candidate) (way notation, doubt bool) {
	e := &c.numbers
	if c.isMoney() { // which seldom has three decimals, though fuel does: $3.459
		allRound := e.roundThrees > 1 && e.roundThrees == e.byNotation[either].n
		switch {
		case d.ofMoney == point:
			return point, false
		case d.ofMoney == comma, d.notations == comma, e.hundreds > 0, allRound && d.notations == 0:
			return comma, false
		}
		return point, true
	}
	switch {
	case e.hundreds > 0 && e.roundThrees > 0: // who writes 950 without decimals would write 1.2
		return comma, d.notations&point != 0
	case d.notations == point:
		return point, false
	case d.notations == comma:
		return comma, d.delimiter == ','
	}
	return point, d.delimiter == ';'
}
