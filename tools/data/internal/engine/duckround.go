package engine

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/internal/spell"
)

// DuckDB rounds to the places of a DECIMAL or an integer where a query did not
// ask it to: the median of 3.5 and 4.0 is 3.7, a UNION of their sum with 0.55
// has 0.6, and a recursive query that adds 1% to 3.5 never gets past it.
// The plan of a query shows each such place.
var (
	// interpolating functions give their result the type of their first argument.
	interpolating = []string{"median", "quantile_cont", "mad", "fill"}
	// forcing functions give the argument at this index the type of their first.
	forcing = map[string]int{"lag": 2, "lead": 2, "list_resize": 2, "array_resize": 2, "histogram": 1, "histogram_exact": 1}
)

// roundings returns what each value would be rounded to, such as "2 places".
// It fails if the query is not valid.
func (s *duckSession) roundings(ctx context.Context, query string) ([]string, error) {
	// Only the planner's empty tables can be serialized, not a scan of Parquet.
	s.planning = true
	plan, err := decodeTree(ctx, s.planner, "json_serialize_plan(?::VARCHAR, optimize := false, skip_null := true)", query)
	s.planning = false
	if err != nil {
		return nil, err
	} else if plan.Message != "" {
		return nil, fmt.Errorf("the query could not be checked for rounding (%s): write it in a plainer form, as without USING KEY", plan.Message)
	}
	var casts []node
	var found []string
	note := func(n node) { found = append(found, spell.Count(placesOf(n.at("return_type")), "decimal place")) }
	walk(plan.Plans, func(n node) {
		for _, child := range n.forced() {
			if child.is("OPERATOR_CAST") && child.losesPlaces() {
				casts = append(casts, child)
			}
		}
		if n.is("OPERATOR_CAST") && n.losesPlaces() && n.unifies() {
			casts = append(casts, n)
		} else if slices.Contains(interpolating, n.function()) && placesOf(n.at("return_type")) < anyPlaces {
			note(n)
		}
	})
	if casts == nil {
		return found, nil
	}
	tree, err := s.parse(ctx, query)
	written := map[string]bool{}
	walk(tree.Statements, func(n node) { written[n.location()] = written[n.location()] || n.is("OPERATOR_CAST") })
	for _, cast := range casts {
		// A cast that DuckDB adds has the location of what it casts.
		if at := cast.location(); !written[at] || at == cast.at("children").location() {
			note(cast)
		}
	}
	return found, err
}

// function returns the name of the function that a node of a plan calls.
func (n node) function() string {
	if kind, ok := strings.CutPrefix(n.text("type"), "WINDOW_"); ok && kind != "AGGREGATE" {
		return strings.ToLower(kind)
	}
	if path := n.at("qname").list("path"); len(path) > 0 && n["expression_class"] != nil {
		return fmt.Sprint(path[len(path)-1])
	}
	return ""
}

// forced returns the expressions below a node that must take the type of another.
func (n node) forced() []node {
	children := n.nodes("children")
	if i, ok := forcing[n.function()]; ok && i < len(children) {
		return children[i : i+1]
	} else if n.is("LOGICAL_RECURSIVE_CTE") && len(children) > 1 {
		return children[1].nodes("expressions")
	}
	return nil
}

// unifies reports whether a cast is of the sorts that give values a common
// type. Others make a count of a fraction, as LIMIT does, or belong to a macro.
func (n node) unifies() bool {
	from := n.at("children").valueType().text("id")
	return from == "VARCHAR" || from == "DECIMAL" && elementOf(n.at("return_type")).text("id") == "DECIMAL"
}

// losesPlaces reports whether a cast may drop digits of a fraction.
func (n node) losesPlaces() bool {
	from := n.at("children")
	places := placesOf(from.valueType())
	switch value := fmt.Sprint(from.at("value")["value"]); from.valueType().text("id") {
	case "VARCHAR":
		_, fraction, _ := strings.Cut(value, ".")
		places = len(strings.TrimRight(fraction, "0 "))
	case "DECIMAL": // the value of a constant lacks its point
		if places -= len(value) - len(strings.TrimRight(value, "0")); value == "0" {
			places = 0
		}
	case "DOUBLE", "FLOAT":
	default:
		return false
	}
	return places > placesOf(n.at("return_type"))
}

// valueType returns the type of an expression, or of the elements of a list.
func (n node) valueType() node {
	if n.is("VALUE_CONSTANT") {
		return elementOf(n.at("value", "type"))
	}
	return elementOf(n.at("return_type"))
}

func elementOf(t node) node {
	if element := t.at("type_info", "child_type"); element != nil {
		return elementOf(element)
	}
	return t
}

const anyPlaces = math.MaxInt

// placesOf returns how many decimal places a type has room for.
func placesOf(t node) int {
	t = elementOf(t)
	switch id := t.text("id"); {
	case id == "DECIMAL":
		scale, _ := strconv.Atoi(t.at("type_info").text("scale")) // 0 may be left out
		return scale
	case id == "INTEGER", strings.HasSuffix(id, "INT"):
		return 0
	}
	return anyPlaces
}
