package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// DuckDB's settings leave the files of the views writable, and it calls a WITH
// clause that copies or inserts a SELECT. So its parse tree is held against
// lists of what is known to only read.
var (
	readingNodes     = []string{"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"}
	readingFunctions = []string{
		"range", "generate_series", "unnest", "json_each", "json_tree", "repeat", "histogram", "histogram_values",
		"duckdb_columns", "duckdb_tables", "duckdb_views", "duckdb_functions", "duckdb_keywords", "duckdb_types",
		"pragma_table_info", "pg_timezone_names",
	}
)

type parseTree struct {
	Type       string `json:"error_type,omitempty"`
	Message    string `json:"error_message,omitempty"`
	Statements []any  `json:"statements"`
}

func (s *duckSession) parse(ctx context.Context, query string) (parsed parseTree, err error) {
	var text string
	if err := s.conn.QueryRowContext(ctx, "SELECT json_serialize_sql(?::VARCHAR)::VARCHAR", query).Scan(&text); err != nil {
		return parsed, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&parsed); err != nil {
		return parsed, fmt.Errorf("the query could not be checked: %w", err)
	}
	return parsed, nil
}

func (s *duckSession) check(ctx context.Context, query string) error {
	parsed, err := s.parse(ctx, query)
	switch {
	case err != nil:
		return err
	case parsed.Type == "parser":
		return fmt.Errorf("syntax: %s", parsed.Message)
	case len(parsed.Statements) == 0 && strings.Contains(strings.ToLower(query), "pivot"):
		return fmt.Errorf("%w; a PIVOT must list its values, as in ON year IN (2023, 2024)", errNotQuery)
	case len(parsed.Statements) != 1:
		return errNotQuery
	}
	return checkTree(parsed.Statements)
}

func checkTree(tree any) error {
	switch node := tree.(type) {
	case []any:
		for _, child := range node {
			if err := checkTree(child); err != nil {
				return err
			}
		}
	case map[string]any:
		kind, _ := node["type"].(string)
		if strings.HasSuffix(kind, "_NODE") && !slices.Contains(readingNodes, kind) {
			return errNotQuery
		}
		if kind == "TABLE_FUNCTION" {
			function, _ := node["function"].(map[string]any)
			if name, _ := function["function_name"].(string); !slices.Contains(readingFunctions, strings.ToLower(name)) {
				return fmt.Errorf("refused: %s() is not available, as queries can read nothing but the tables; use those by name", name)
			}
		}
		for _, child := range node {
			if err := checkTree(child); err != nil {
				return err
			}
		}
	}
	return nil
}
