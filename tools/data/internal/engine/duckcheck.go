package engine

import (
	"context"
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
	walk(parsed.Statements, func(n node) {
		name := n.at("function").text("function_name")
		if kind := n.text("type"); strings.HasSuffix(kind, "_NODE") && !slices.Contains(readingNodes, kind) {
			err = errNotQuery
		} else if err == nil && kind == "TABLE_FUNCTION" && !slices.Contains(readingFunctions, strings.ToLower(name)) {
			err = fmt.Errorf("refused: %s() is not available, as queries can read nothing but the tables; use those by name", name)
		}
	})
	return err
}
