package engine

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// DuckDB cuts what these aggregates interpolate to the places of a DECIMAL, so
// that the median of 3.5 and 4.0 is 3.7. They are given doubles instead.
var (
	interpolating = []string{"median", "quantile_cont", "mad"}
	mayHaveOne    = regexp.MustCompile(`(?i)median|_cont\b|\bmad\b`)
)

// withTrueMedians returns a valid query with the input of each such aggregate
// multiplied by a double's 1, wherever its type allows that.
func (s *duckSession) withTrueMedians(ctx context.Context, query string) (string, error) {
	if !mayHaveOne.MatchString(query) {
		return query, nil
	}
	tree, err := s.parse(ctx, query)
	if err != nil {
		return "", err
	}
	// try keeps the change to the given inputs if the query still binds.
	var try func(inputs []map[string]any) error
	try = func(inputs []map[string]any) error {
		if len(inputs) == 0 {
			return nil
		}
		before := make([]any, len(inputs))
		for i, input := range inputs {
			before[i] = input["expression"]
			if input["expression"], err = s.timesOne(ctx, before[i]); err != nil {
				return err
			}
		}
		changed, err := s.spell(ctx, tree)
		if err != nil {
			return err
		}
		if _, err := s.shape(changed); err == nil {
			query = changed
			return nil
		}
		for i, input := range inputs {
			input["expression"] = before[i]
		}
		if len(inputs) == 1 { // dates or text, which lose nothing
			return nil
		}
		if err := try(inputs[:len(inputs)/2]); err != nil {
			return err
		}
		return try(inputs[len(inputs)/2:])
	}
	err = try(interpolated(tree.Statements, nil))
	return query, err
}

// interpolated appends the nodes whose "expression" such an aggregate takes.
func interpolated(tree any, inputs []map[string]any) []map[string]any {
	switch node := tree.(type) {
	case []any:
		for _, child := range node {
			inputs = interpolated(child, inputs)
		}
	case map[string]any:
		if name, _ := node["function_name"].(string); slices.Contains(interpolating, strings.ToLower(name)) {
			input, _ := descend(node, "arguments").(map[string]any)
			if arguments, _ := node["arguments"].([]any); strings.EqualFold(name, "quantile_cont") && len(arguments) == 1 {
				input, _ = descend(node, "order_bys", "orders").(map[string]any) // WITHIN GROUP
			}
			if input != nil {
				inputs = append(inputs, input)
			}
		}
		for _, child := range node {
			inputs = interpolated(child, inputs)
		}
	}
	return inputs
}

// descend follows members, and takes the first item of each list on the way.
func descend(tree any, members ...string) any {
	if list, ok := tree.([]any); ok && len(list) > 0 {
		tree = list[0]
	}
	if len(members) == 0 {
		return tree
	}
	node, _ := tree.(map[string]any)
	return descend(node[members[0]], members[1:]...)
}

func (s *duckSession) timesOne(ctx context.Context, expression any) (any, error) {
	tree, err := s.parse(ctx, "SELECT x * 1::DOUBLE")
	if err != nil {
		return nil, err
	}
	product := descend(tree.Statements, "node", "select_list")
	descend(product, "arguments").(map[string]any)["expression"] = expression
	return product, nil
}

func (s *duckSession) spell(ctx context.Context, tree parseTree) (query string, err error) {
	text, err := json.Marshal(tree)
	if err == nil {
		err = s.conn.QueryRowContext(ctx, "SELECT json_deserialize_sql(?::JSON)", string(text)).Scan(&query)
	}
	return query, err
}
