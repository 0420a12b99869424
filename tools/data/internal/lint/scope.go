package lint

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// A scope is one SELECT and what its names refer to.
type scope struct {
	query   *node
	sources []*source
	// conditions hold for every row that has all its sources.
	conditions []*node
	shared     [][2]column // equal by USING
	// lacks are names that its result is known not to have. Stars over joins of stars would be searched again and again.
	lacks map[string]bool
}

// A source is an item of a FROM clause. Nothing is known of one that has neither table nor inner.
type source struct {
	node  *node
	name  string
	table *table.Table
	inner *scope // of a subquery or a common table that is one SELECT
}

type column struct {
	source *source
	name   string
}

// scopeOf returns the scope of a SELECT, and nil for any other node.
func (c *checker) scopeOf(query *node) *scope {
	if s := c.scopes[query]; s != nil || !query.is("SELECT_NODE") {
		return s
	}
	s := &scope{query: query, conditions: query.at("where_clause").conjuncts(), lacks: map[string]bool{}}
	c.scopes[query] = s
	c.addSources(s, query.at("from_table"))
	return s
}

// scopeAt returns the scope of an expression, or nil.
func (c *checker) scopeAt(n *node) *scope {
	query, _ := n.enclosing()
	return c.scopeOf(query)
}

func (c *checker) addSources(s *scope, n *node) {
	switch {
	case n == nil, n.is("EMPTY"):
		return
	case n.is("JOIN"):
		c.addSources(s, n.at("left"))
		if kind := n.get("join_type"); kind == "SEMI" || kind == "ANTI" {
			return // they only filter
		}
		left := len(s.sources)
		c.addSources(s, n.at("right"))
		s.conditions = append(s.conditions, n.at("condition").conjuncts()...)
		for _, name := range n.strings("using_columns") {
			if a, b := having(s.sources[:left], name), having(s.sources[left:], name); a != nil && b != nil {
				s.shared = append(s.shared, [2]column{{a, name}, {b, name}})
			}
		}
		return
	}
	src, query := &source{node: n, name: cmp.Or(n.get("alias"), n.get("table_name"))}, n.at("subquery", "node")
	if common := n.commonTable(); common != nil && common.strings("aliases") == nil {
		query = common.at("query_node")
	} else if common == nil && n.is("BASE_TABLE") {
		src.table = c.db.Table(n.tableName())
	}
	src.inner = c.scopeOf(query)
	if n.strings("column_name_alias") != nil {
		src.table, src.inner = nil, nil
	}
	s.sources = append(s.sources, src)
}

// having returns the first source that is known to have a column.
func having(sources []*source, name string) *source {
	for _, src := range sources {
		if item, through := src.inner.output(name); item != nil || through != nil || (column{src, name}).described() != nil {
			return src
		}
	}
	return nil
}

// output finds a column of a SELECT's result: as an item of its list, or in a source that a star stands for.
func (s *scope) output(name string) (item *node, through *source) {
	if s == nil || s.lacks[name] {
		return nil, nil
	}
	for _, item := range s.query.all("select_list") {
		if strings.EqualFold(item.outputName(), name) {
			return item, nil
		} else if !item.is("STAR") || item.children != nil { // a star that has children is changed by REPLACE or the like
			continue
		}
		sources := s.sources
		if relation := item.get("relation_name"); relation != "" {
			sources = s.named(relation)
		}
		if through = having(sources, name); through != nil {
			return nil, through
		}
	}
	s.lacks[name] = true
	return nil, nil
}

func (s *scope) named(name string) []*source {
	return slices.DeleteFunc(slices.Clone(s.sources), func(src *source) bool { return !strings.EqualFold(src.name, name) })
}

// resolve returns the column that an expression is, if it is one of the scope's own.
func (s *scope) resolve(n *node) (c column, ok bool) {
	names := n.strings("column_names")
	if s == nil || names == nil {
		return c, false
	}
	c.name = names[len(names)-1]
	if len(names) == 1 {
		c.source = having(s.sources, c.name)
	} else if sources := s.named(names[len(names)-2]); len(sources) == 1 {
		c.source = sources[0]
	}
	return c, c.source != nil
}

// reads returns the columns in an expression. It fails if it may depend on anything else.
func (s *scope) reads(n *node) (columns []column, ok bool) {
	for _, reference := range n.find((*node).isColumn) {
		c, ok := s.resolve(reference)
		if !ok {
			return nil, false
		}
		columns = append(columns, c)
	}
	return columns, !n.has((*node).isSubquery) && !n.has((*node).isWindow)
}

// described returns what the catalog says of a table's column, or nil.
func (c column) described() *table.Column {
	if c.source != nil && c.source.table != nil {
		columns := c.source.table.Columns
		if i := slices.IndexFunc(columns, func(d table.Column) bool { return strings.EqualFold(d.Name, c.name) }); i >= 0 {
			return &columns[i]
		}
	}
	return nil
}

// origin follows an expression through subqueries that pass it on unchanged, to a table's column.
func (s *scope) origin(n *node) (*table.Table, *table.Column) {
	c, ok := s.resolve(n)
	for ok && c.source.inner != nil {
		if item, through := c.source.inner.output(c.name); through != nil {
			c.source = through
		} else {
			c, ok = c.source.inner.resolve(item)
		}
	}
	if !ok || c.described() == nil {
		return nil, nil
	}
	return c.source.table, c.described()
}

// groups returns the expressions that the SELECT groups by, in the place of any position or alias.
func (s *scope) groups() (groups []*node) {
	items := s.query.all("select_list")
	if s.query.get("aggregate_handling") == "FORCE_AGGREGATES" { // GROUP BY ALL
		return slices.DeleteFunc(items, func(n *node) bool { return n.has((*node).isAggregate) || n.isConstant() })
	}
	for _, g := range s.query.all("group_expressions") {
		text, _ := g.literal("INTEGER")
		if position, err := strconv.Atoi(text); err == nil && 1 <= position && position <= len(items) {
			g = items[position-1]
		} else if _, ok := s.resolve(g); !ok && len(g.strings("column_names")) == 1 {
			item, _ := s.output(g.outputName())
			g = cmp.Or(item, g)
		}
		groups = append(groups, g)
	}
	return groups
}

func (s *scope) aggregates() bool {
	return s.groups() != nil || slices.ContainsFunc(s.query.all("select_list"), func(n *node) bool { return n.has((*node).isAggregate) })
}

// rows returns the FROM and WHERE clauses of a scope, with further conditions.
func (c *checker) rows(s *scope, conditions []string, edits ...edit) (sql string) {
	if s.sources != nil {
		sql = " FROM " + c.text(s.query.at("from_table"), edits...)
	}
	if where := s.query.at("where_clause"); where != nil {
		conditions = append(conditions, c.text(where))
	}
	if conditions != nil {
		sql += " WHERE (" + strings.Join(conditions, ") AND (") + ")"
	}
	return sql
}

// label returns the name by which a person knows a source.
func (src *source) label() string {
	if src.table != nil {
		return src.table.Ref
	}
	return cmp.Or(src.node.get("table_name"), src.name, "a subquery")
}
