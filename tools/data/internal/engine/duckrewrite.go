package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Ways to make a double of x, as SQL.
const (
	ofNumber  = "x * 1::DOUBLE"
	ofDecimal = "x // 1" // which leaves an integer alone
	ofText    = "x::DOUBLE"
	ofList    = "list_transform(x, lambda e: e * 1::DOUBLE)"
)

// A rewriter changes a query so that DuckDB rounds nothing unasked. It makes
// doubles of few values, and as late as it can, so that sums stay exact.
type rewriter struct {
	*duckSession
	tree      tree
	query     string
	roundings []string
}

// withoutRounding returns a query that gives what the given one means.
func (s *duckSession) withoutRounding(ctx context.Context, query string) (_ string, err error) {
	m := rewriter{duckSession: s, query: query}
	if m.roundings, err = s.roundings(ctx, query); err != nil || m.roundings == nil {
		return query, err
	}
	if m.tree, err = s.parse(ctx, query); err != nil {
		return "", err
	}
	var found sites
	walk(m.tree.Statements, found.add)
	for _, step := range []struct {
		way    string
		groups [][]node
	}{
		{ofNumber, [][]node{found.medians}},
		{ofList, oneByOne(found.lists)},
		{ofText, oneByOne(found.texts)},
		{ofDecimal, [][]node{found.starts}},
		{ofNumber, oneByOne(slices.Concat(found.starts, found.forcing))},
		{ofDecimal, [][]node{found.sums, found.products}},
	} {
		for _, group := range step.groups {
			if err := m.try(ctx, step.way, group); err != nil {
				return "", err
			}
		}
	}
	if m.roundings != nil {
		return "", fmt.Errorf("a value would be rounded to %s, to fit the type of a column or value beside it: cast that one to DOUBLE", slices.Min(m.roundings))
	}
	return m.query, nil
}

func oneByOne(nodes []node) [][]node { return slices.Collect(slices.Chunk(nodes, 1)) }

// try makes doubles of some expressions, and keeps that change if it helps.
func (m *rewriter) try(ctx context.Context, way string, group []node) error {
	if m.roundings == nil || len(group) == 0 {
		return nil
	}
	before := make([]node, len(group))
	for i, n := range group {
		before[i] = maps.Clone(n)
		if err := m.wrap(ctx, n, way); err != nil {
			return err
		}
	}
	query, err := m.spell(ctx, m.tree)
	if err != nil {
		return err
	}
	left, invalid := m.duckSession.roundings(ctx, query)
	if invalid == nil && len(left) < len(m.roundings) {
		m.query, m.roundings = query, left
		return nil
	}
	for i, n := range slices.Backward(group) {
		n.become(before[i])
	}
	if half := len(group) / 2; invalid != nil && half > 0 { // some are dates or text
		return cmp.Or(m.try(ctx, way, group[:half]), m.try(ctx, way, group[half:]))
	}
	return nil
}

// wrap puts an expression in the place of x, and gives the whole its name.
func (m *rewriter) wrap(ctx context.Context, n node, way string) error {
	template, err := m.parse(ctx, "SELECT "+way)
	if err != nil {
		return err
	}
	outer := node{"statements": template.Statements}.at("statements", "node", "select_list")
	inner := maps.Clone(n)
	outer["alias"], inner["alias"] = n["alias"], ""
	var x node
	walk(template.Statements, func(n node) {
		if slices.Equal(n.list("column_names"), []any{"x"}) {
			x = n
		}
	})
	x.become(inner)
	n.become(outer)
	return nil
}

func (n node) become(other node) {
	clear(n)
	maps.Copy(n, other)
}

// sites are the expressions of a query whose type may be forced on others.
type sites struct {
	medians  []node // what is interpolated
	lists    []node // the same, in lists
	starts   []node // the first part of a recursive query
	forcing  []node // the first arguments of those functions
	texts    []node // such as '3.54'
	sums     []node // which have 38 digits, so no room for more places
	products []node
}

var (
	listFunction = regexp.MustCompile(`^((list|array)_(median|mad|aggr|aggregate|resize)|aggregate)$`)
	fraction     = regexp.MustCompile(`^\s*[-+]?\d*\.\d+\s*$`)
)

func (s *sites) add(n node) {
	name := strings.ToLower(n.text("function_name"))
	_, forces := forcing[name]
	switch {
	case n.is("RECURSIVE_CTE_NODE"):
		for _, item := range n.at("left").nodes("select_list") {
			if names := item.list("column_names"); item.text("alias") == "" && len(names) > 0 {
				item["alias"] = names[len(names)-1]
			}
			s.starts = append(s.starts, item)
		}
	case fraction.MatchString(n.at("literal").text("text")) && n.at("literal").text("kind") == "STRING":
		s.texts = append(s.texts, n)
	case name == "sum", name == "list_sum":
		s.sums = append(s.sums, n)
	case name == "*":
		s.products = append(s.products, n)
	case listFunction.MatchString(name):
		s.lists = append(s.lists, n.input()...)
	case forces:
		s.forcing = append(s.forcing, n.input()...)
	case slices.Contains(interpolating, name):
		s.medians = append(s.medians, n.input()...)
	}
}

// input returns the first argument of a call, if it has one.
func (n node) input() []node {
	if path := n.at("qualified_name").list("path"); len(path) > 1 && !slices.Contains([]any{"main", "system", "pg_catalog"}, path[0]) {
		// In x.median(), only the binder finds that x is no schema.
		column := map[string]any{"class": "COLUMN_REF", "type": "COLUMN_REF", "alias": "", "column_names": path[:len(path)-1]}
		n["arguments"] = append([]any{map[string]any{"name": "", "expression": column}}, n.list("arguments")...)
		n["catalog"], n["schema"], n.at("qualified_name")["path"] = "", "", path[len(path)-1:]
	}
	input := n.at("arguments", "expression")
	if n.text("function_name") == "quantile_cont" && len(n.list("arguments")) == 1 {
		input = n.at("order_bys", "orders", "expression") // WITHIN GROUP
	}
	if input == nil {
		return nil
	}
	return []node{input}
}
