package lint

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// A node is an object of DuckDB's parse tree. The methods of a nil node return nothing.
type node struct {
	parent   *node
	role     string // the parent's member that holds it
	children []*node
	members  map[string]any
	// start and end bound the text of the node and all below it. Both are 0 if it has none.
	start, end int
}

func newNode(members map[string]any, parent *node, role string) *node {
	n := &node{parent: parent, role: role, members: members}
	if length, _ := members["query_location_length"].(float64); length > 0 {
		start, _ := members["query_location"].(float64)
		n.start, n.end = int(start), int(start+length)
	}
	for _, role := range slices.Sorted(maps.Keys(members)) {
		n.adopt(members[role], role)
	}
	return n
}

func (n *node) adopt(value any, role string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			n.adopt(item, role)
		}
	case map[string]any:
		child := newNode(value, n, role)
		n.children = append(n.children, child)
		if n.end == 0 {
			n.start, n.end = child.start, child.end
		} else if child.end > 0 {
			n.start, n.end = min(n.start, child.start), max(n.end, child.end)
		}
	}
}

func decode(tree []byte) *node {
	var members map[string]any
	if json.Unmarshal(tree, &members) != nil {
		return nil
	}
	return newNode(members, nil, "").at("statements")
}

// walk visits a node and all below it.
func (n *node) walk(visit func(*node)) {
	if n != nil {
		visit(n)
		for _, child := range n.children {
			child.walk(visit)
		}
	}
}

// find returns the nodes of an expression that match, without entering subqueries.
func (n *node) find(match func(*node) bool) (found []*node) {
	if n == nil {
		return nil
	} else if match(n) {
		found = append(found, n)
	}
	for _, child := range n.children {
		if child.role != "subquery" {
			found = append(found, child.find(match)...)
		}
	}
	return found
}

func (n *node) has(match func(*node) bool) bool { return n.find(match) != nil }

// all returns the children in a member.
func (n *node) all(role string) (children []*node) {
	if n != nil {
		for _, child := range n.children {
			if child.role == role {
				children = append(children, child)
			}
		}
	}
	return children
}

// at follows members, and takes the first child in each.
func (n *node) at(roles ...string) *node {
	for _, role := range roles {
		n = append(n.all(role), nil)[0]
	}
	return n
}

// member returns a member of type T, or its zero value.
func member[T any](n *node, name string) (value T) {
	if n != nil {
		value, _ = n.members[name].(T)
	}
	return value
}

func (n *node) get(name string) string { return member[string](n, name) }

func (n *node) strings(name string) (list []string) {
	for _, item := range member[[]any](n, name) {
		text, _ := item.(string)
		list = append(list, text)
	}
	return list
}

func (n *node) is(kinds ...string) bool { return slices.Contains(kinds, n.get("type")) }

func (n *node) isColumn() bool { return n.is("COLUMN_REF") }

func (n *node) isWindow() bool { return n.get("class") == "WINDOW" }

func (n *node) isSubquery() bool { return n.is("SUBQUERY") }

// calls reports whether the node calls one of the functions, other than over a window.
func (n *node) calls(names ...string) bool {
	return n.is("FUNCTION") && slices.Contains(names, strings.ToLower(n.get("function_name")))
}

func (n *node) isAggregate() bool {
	return n.calls("sum", "total", "count", "count_star", "count_if", "avg", "mean", "median", "any_value", "string_agg", "group_concat", "array_agg", "list") ||
		n.calls("min", "max") && len(n.arguments()) == 1
}

func (n *node) arguments() (list []*node) {
	for _, argument := range n.all("arguments") {
		list = append(list, argument.at("expression"))
	}
	return list
}

// literal returns the text of a constant of a kind such as STRING or INTEGER.
func (n *node) literal(kind string) (text string, ok bool) {
	return n.at("literal").get("text"), n.at("literal").get("kind") == kind
}

// isConstant reports whether an expression reads no data.
func (n *node) isConstant() bool {
	return !n.has(func(n *node) bool { return n.isColumn() || n.isSubquery() || n.isAggregate() || n.isWindow() })
}

// conjuncts returns the conditions that must all hold for this one to.
func (n *node) conjuncts() (list []*node) {
	if n == nil {
		return nil
	} else if !n.is("CONJUNCTION_AND") {
		return []*node{n}
	}
	for _, child := range n.all("children") {
		list = append(list, child.conjuncts()...)
	}
	return list
}

// outputName returns the name of an item of a select list, if it has one.
func (n *node) outputName() string {
	names := append([]string{""}, n.strings("column_names")...)
	return cmp.Or(n.get("alias"), names[len(names)-1])
}

// enclosing returns the SELECT that an expression is part of, and the member of it that holds the expression.
func (n *node) enclosing() (query *node, clause string) {
	for ; n.parent != nil; n = n.parent {
		if n.parent.is("SELECT_NODE") {
			return n.parent, n.role
		}
	}
	return nil, ""
}

func (n *node) tableName() Name { return Name{n.get("schema_name"), n.get("table_name")} }

// visible returns the entries of each WITH clause that a node can refer to, the innermost clause first.
func (n *node) visible() (clauses [][]*node) {
	for ; n.parent != nil; n = n.parent {
		var entries []*node
		switch {
		case n.role == "map":
			entries = n.parent.all("map")
			entries = entries[:slices.Index(entries, n)]
			if n.at("value", "query_node").is("RECURSIVE_CTE_NODE") {
				entries = append(entries, n)
			}
		case n.role != "cte_map":
			entries = n.parent.at("cte_map").all("map")
		}
		if len(entries) > 0 {
			clauses = append(clauses, entries)
		}
	}
	return clauses
}

// commonTable returns the definition in a WITH clause that a table's name refers to, or nil.
func (n *node) commonTable() *node {
	for _, entry := range slices.Concat(n.visible()...) {
		if n.get("schema_name") == "" && strings.EqualFold(entry.get("key"), n.get("table_name")) {
			return entry.at("value")
		}
	}
	return nil
}
