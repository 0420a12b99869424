package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// probedRows is how many of a join's rows are searched for repeats.
const probedRows = 1_000_000

// Adding up a product's price for each of its sales is as common as adding up an
// order's freight for each of its lines, and has the same shape. Only the name tells them apart.
var (
	perUnit  = regexp.MustCompile(`(?i)price|cost|rate|weight|duration|seconds|minutes|bytes|calories`)
	perWhole = regexp.MustCompile(`(?i)total|ship|freight|deliver|order|invoice`)
	counting = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(n|nb|num|number|no|total|count|cnt)_?(of_?)?|_?(count|cnt|total)$|[^\pL]`)
	})
)

// repeatedRows finds a sum, an average or a count that takes in a row more than
// once within one group. Keys clear most joins, and only the rest are run again.
func (c *checker) repeatedRows(call *node) {
	if !call.calls("sum", "total", "avg", "mean", "count") || member[bool](call, "distinct") || len(call.arguments()) != 1 {
		return
	}
	terms := call.arguments()
	for i := 0; i < len(terms) && call.calls("sum", "total"); i++ { // in freight + amount, only the first may be repeated
		if terms[i].calls("+") {
			terms = append(terms, terms[i].arguments()...)
		}
	}
	for _, value := range terms {
		c.repeatedValue(call, value)
	}
}

func (c *checker) repeatedValue(call, value *node) {
	s, counts := c.scopeAt(call), call.calls("count")
	if s == nil || !isMeasure(value) || counts && !value.isColumn() {
		return
	}
	columns, ok := s.reads(value)
	filtered, alsoOK := s.reads(call.at("filter"))
	if columns = append(columns, filtered...); !ok || !alsoOK || columns == nil {
		return
	}
	g := grain{checker: c}
	ids := g.identify(s, columns)
	if g.repeater == nil || !g.looksMistaken(call) {
		return
	}

	conditions, sign := []string{strings.Join(ids, " IS NOT NULL OR ") + " IS NOT NULL", "(" + c.text(value) + ") IS NOT NULL"}, "max(n) > 1"
	switch {
	case counts: // of one row, it is a way to count what is joined to it
		sign += " AND count(*) > 1"
	case call.calls("avg", "mean"): // repeating all rows alike does no harm
		sign = "max(n) > min(n)"
	default: // adding up a flag is a way to count joined rows
		conditions[1] = "(" + c.text(value) + ") NOT IN (0, 1)"
	}
	if filter := call.at("filter"); filter != nil {
		conditions = append(conditions, c.text(filter))
	}
	items := []string{"1"}
	for _, group := range s.groups() {
		items = append(items, c.text(group))
	}
	groups := len(items)
	items = append(items, ids...)
	names := make([]string, len(items))
	for i := range items {
		names[i] = fmt.Sprint("reckon_c", i)
		items[i] += " AS " + names[i]
	}
	joined := fmt.Sprintf("SELECT %s%s LIMIT %d", strings.Join(items, ", "), c.rows(s, conditions, g.edits...), probedRows)
	probe := fmt.Sprintf("SELECT 1 FROM (SELECT %s, count(*) AS n FROM (%s) reckon_rows GROUP BY %s) reckon_counts GROUP BY %[1]s HAVING %[4]s LIMIT 1",
		strings.Join(names[:groups], ", "), joined, strings.Join(names, ", "), sign)
	if !c.finds(c.within(call, probe, g.edits...)) {
		return
	}
	advice := "Aggregate each table before joining them, or filter with EXISTS"
	if counts {
		advice = "Use count(DISTINCT …)"
	}
	c.note(fmt.Sprintf("%s takes rows of %s more than once, because the join with %s repeats them. %s, unless once for each joined row is what is meant.",
		c.excerpt(call), g.measured[0].source.label(), g.repeater.label(), advice))
}

// isMeasure reports whether an expression is an amount of its row. A condition
// or a choice of constants counts joined rows, and a quotient may share an amount out among them.
func isMeasure(n *node) bool {
	switch {
	case n.is("CASE_EXPR"):
		return isMeasure(n.at("else_expr")) || slices.ContainsFunc(n.all("case_checks"), func(n *node) bool { return isMeasure(n.at("then_expr")) })
	case n.calls("if", "iif") && len(n.arguments()) > 1:
		return slices.ContainsFunc(n.arguments()[1:], isMeasure)
	case n.is("OPERATOR_CAST"):
		return isMeasure(n.at("child"))
	case n.is("OPERATOR_COALESCE"):
		return isMeasure(n.at("children"))
	}
	shares := func(n *node) bool { return n.calls("/") && !n.arguments()[1].isConstant() }
	return n.isColumn() || n.is("FUNCTION") && !n.calls("~~", "!~~", "~~*") && !n.isConstant() && !n.has(shares)
}

// A grain finds what tells apart the rows that an aggregate reads.
type grain struct {
	*checker
	edits    []edit
	measured []column    // what the aggregate reads, followed into subqueries
	repeater *source     // the first that may repeat those rows
	lookedUp func() bool // whether each row of the other sources has only one of those
}

// identify returns expressions of a scope whose values differ between any two rows of the columns' sources.
func (g *grain) identify(s *scope, columns []column) (ids []string) {
	var sources []*source
	for _, c := range columns {
		if !slices.Contains(sources, c.source) {
			sources = append(sources, c.source)
		}
	}
	if g.repeater == nil {
		g.repeater = g.unbound(s, sources)
		g.lookedUp = func() bool {
			return g.unbound(s, slices.DeleteFunc(slices.Clone(s.sources), func(src *source) bool { return slices.Contains(sources, src) })) == nil
		}
	}
	for _, src := range sources {
		own := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.source != src })
		if passed := passedOn(src.inner, own); passed != nil {
			end := g.endOfSelectList(src.inner)
			for _, id := range g.identify(src.inner, passed) {
				name := fmt.Sprint("reckon_", len(g.edits))
				ids, g.edits = append(ids, name), append(g.edits, edit{end, " , " + id + " AS " + name + " "})
			}
			continue
		}
		g.measured = append(g.measured, own...)
		if keys := src.keys(); keys != nil {
			for _, key := range keys {
				ids = append(ids, g.spell(src.name)+"."+key.Ref)
			}
			continue
		}
		at, name := g.spanOf(src.node), fmt.Sprint("reckon_", len(g.edits))
		ids, g.edits = append(ids, name), append(g.edits,
			edit{at.start, " (SELECT *, row_number() OVER () AS " + name + " FROM "}, edit{at.end, ") " + g.spell(src.name) + " "})
	}
	return ids
}

// passedOn returns what some columns of a subquery are made of, if it gives a row for each row of its join.
func passedOn(inner *scope, columns []column) (passed []column) {
	if inner == nil || inner.aggregates() || inner.query.at("qualify") != nil ||
		slices.ContainsFunc(inner.query.all("modifiers"), func(n *node) bool { return !n.is("ORDER_MODIFIER") }) {
		return nil
	}
	for _, c := range columns {
		item, through := inner.output(c.name)
		read, ok := inner.reads(item)
		switch {
		case through != nil:
			passed = append(passed, column{through, c.name})
		case !ok || !isMeasure(item):
			return nil
		}
		passed = append(passed, read...)
	}
	return passed
}

var lastFrom = regexp.MustCompile(`(?i)\bfrom[\s(]*$`)

func (c *checker) endOfSelectList(s *scope) int {
	before := c.code[:c.spanOf(s.query.at("from_table")).start]
	return len(before) - len(lastFrom.FindString(before))
}

// looksMistaken reports whether the repeats, if there are any, are unlikely to be meant.
func (g *grain) looksMistaken(call *node) bool {
	first := g.measured[0]
	if !call.calls("count") {
		return slices.ContainsFunc(g.measured, func(c column) bool { return !perUnit.MatchString(c.name) || perWhole.MatchString(c.name) }) || !g.lookedUp()
	}
	// count(o.id) is meant as a number of orders if the join starts from them, or if its name says so.
	singular := func(name string) string {
		return strings.TrimSuffix(strings.ToLower(counting().ReplaceAllString(name, "")), "s")
	}
	if alias := singular(call.get("alias")); alias != "" {
		return first.source.table != nil && alias == singular(first.source.table.Name)
	}
	return first.source.node.start < g.repeater.node.start
}
