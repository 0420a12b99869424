package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// integerDivision finds a quotient that has lost its fraction. Only SQLite and
// PostgreSQL divide so with a slash: the others' // and DIV ask for it.
func (c *checker) integerDivision(n *node) {
	if c.dialect != SQLite && c.dialect != PostgreSQL || !n.calls("/") {
		return
	}
	s, operands := c.scopeAt(n), n.arguments()
	if s == nil || len(operands) != 2 || !wantsFraction(n) || s.isFractional(n, false) {
		return
	}
	a, b := c.text(operands[0]), c.text(operands[1])
	quotients := fmt.Sprintf("SELECT (%s) / NULLIF((%s), 0) AS whole, 1.0 * (%[1]s) / NULLIF((%[2]s), 0) AS exact%s", a, b, c.rows(s, nil))
	if groups := s.groups(); groups != nil && n.has((*node).isAggregate) {
		texts := make([]string, len(groups))
		for i, group := range groups {
			texts[i] = c.text(group)
		}
		quotients += " GROUP BY " + strings.Join(texts, ", ")
	}
	differs := "typeof(whole) = 'integer' AND whole <> exact"
	if c.dialect == PostgreSQL { // where the type is known without reading a row
		kind, _ := c.probe(c.within(n, "SELECT pg_typeof((SELECT whole FROM ("+quotients+") reckon_rows LIMIT 0))::text"))
		if len(kind) == 0 || !wholeType.MatchString(kind[0]) {
			return
		}
		differs = "whole <> exact"
	}
	if c.finds(c.within(n, "SELECT 1 FROM ("+quotients+") reckon_rows WHERE "+differs+" LIMIT 1")) {
		c.note(fmt.Sprintf("%s divides one integer by another, which drops the fraction. Multiply by 1.0 before dividing.", c.excerpt(n)))
	}
}

var (
	wholeType      = regexp.MustCompile(`(?i)^((tiny|small|big)?int(eger)?\d?)$`)
	fractionalType = regexp.MustCompile(`(?i)real|float|double`)
	exactType      = regexp.MustCompile(`(?i)numeric|decimal`)
)

// wantsFraction reports whether a division is meant to be exact. Dividing by a
// constant is also how people find a decade, a quarter or the middle row.
func wantsFraction(n *node) bool {
	outer := n.parent
	if outer.role == "arguments" {
		outer = outer.parent
	}
	_, clause := n.enclosing()
	dividend, divisor := n.arguments()[0], n.arguments()[1]
	text, _ := divisor.literal("INTEGER")
	switch {
	case outer.calls("floor", "trunc", "%"), outer.is("OPERATOR_CAST") && wholeType.MatchString(outer.at("type_expr").get("type_name")),
		outer.is("LIMIT_MODIFIER"), clause == "group_expressions":
		return false
	case !divisor.isConstant():
		return !outer.calls("*") || !outer.arguments()[1].isColumn() || outer.arguments()[1].outputName() != divisor.outputName() // not a / b * b
	case outer.calls("round") && len(outer.arguments()) == 2:
		return true
	case outer.calls("*") && outer.arguments()[1].isConstant() && dividend.isAggregate(): // a percentage, unless it is x / 10 * 10
		factor, _ := outer.arguments()[1].literal("INTEGER")
		return factor != text
	case n.role != "select_list":
		return false
	}
	return dividend.isConstant() || dividend.calls("sum", "count", "count_star") && (text != "2" || dividend.calls("sum"))
}

// isFractional reports whether arithmetic plainly has a fraction in it, which saves a probe.
// In SQLite a column's values may be of both kinds, but their sum is a float if one is.
func (s *scope) isFractional(n *node, summed bool) bool {
	operands := n.all("children")
	switch _, isNumeric := n.literal("NUMERIC"); {
	case isNumeric, n.calls("avg", "total", "julianday", "sqrt"):
		return true
	case n.is("OPERATOR_CAST"):
		return fractionalType.MatchString(n.at("type_expr").get("type_name"))
	case n.isColumn():
		_, c := s.origin(n)
		return c != nil && (fractionalType.MatchString(c.Type) || summed && exactType.MatchString(c.Type) && strings.Contains(c.Samples, "."))
	case n.calls("+", "-", "*", "/", "sum", "min", "max", "abs", "nullif"):
		operands = n.arguments()
	case !n.is("OPERATOR_COALESCE"):
		return false
	}
	return slices.ContainsFunc(operands, func(operand *node) bool { return s.isFractional(operand, summed || n.calls("sum")) })
}
