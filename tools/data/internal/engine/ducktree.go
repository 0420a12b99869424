package engine

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
)

// A tree is a query as DuckDB has parsed or planned it, or why it could not.
type tree struct {
	Type       string `json:"error_type,omitempty"`
	Message    string `json:"error_message,omitempty"`
	Statements []any  `json:"statements"`
	Plans      []any  `json:"plans,omitempty"`
}

// serialize calls one of the functions that turn a query into JSON.
func serialize(ctx context.Context, conn *sql.Conn, call, query string) (text []byte, err error) {
	// As the argument of a table function, the call runs on this thread. On one of
	// DuckDB's it could not ask findTable, since a worker never finishes its init.
	err = conn.QueryRowContext(ctx, "FROM repeat("+call+"::VARCHAR, 1)", query).Scan(&text)
	return text, err
}

func decodeTree(ctx context.Context, conn *sql.Conn, call, query string) (t tree, err error) {
	text, err := serialize(ctx, conn, call, query)
	if err != nil {
		return t, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&t); err != nil {
		return t, fmt.Errorf("the query could not be checked: %w", err)
	}
	return t, nil
}

func (s *duckSession) parse(ctx context.Context, query string) (tree, error) {
	return decodeTree(ctx, s.conn, "json_serialize_sql(?::VARCHAR)", query)
}

// spell is the reverse of parse.
func (s *duckSession) spell(ctx context.Context, t tree) (query string, err error) {
	text, err := json.Marshal(t)
	if err == nil {
		err = s.conn.QueryRowContext(ctx, "SELECT json_deserialize_sql(?::JSON)", string(text)).Scan(&query)
	}
	return query, err
}

// A node is an object in a tree. What it lacks reads as empty.
type node map[string]any

// walk visits every node.
func walk(value any, visit func(node)) {
	switch value := value.(type) {
	case []any:
		for _, child := range value {
			walk(child, visit)
		}
	case map[string]any:
		visit(value)
		for _, child := range value {
			walk(child, visit)
		}
	}
}

// at follows members, and takes the first item of each list on the way.
func (n node) at(members ...string) node {
	for _, member := range members {
		value := n[member]
		if list := n.list(member); len(list) > 0 {
			value = list[0]
		}
		n, _ = value.(map[string]any)
	}
	return n
}

func (n node) list(member string) []any {
	list, _ := n[member].([]any)
	return list
}

func (n node) nodes(member string) (nodes []node) {
	for _, item := range n.list(member) {
		if object, ok := item.(map[string]any); ok {
			nodes = append(nodes, object)
		}
	}
	return nodes
}

// text returns a member that is a string or a number.
func (n node) text(member string) string {
	switch value := n[member].(type) {
	case string:
		return value
	case json.Number:
		return value.String()
	}
	return ""
}

func (n node) is(kind string) bool { return n.text("type") == kind }

// location says which part of the query's text the node stands for.
func (n node) location() string {
	return n.text("query_location") + "+" + n.text("query_location_length")
}
