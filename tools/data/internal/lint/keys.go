package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// unbound returns a source of which more than one row may be joined, within one
// group, to the same rows of the given sources. It is nil if keys rule that out.
func (c *checker) unbound(s *scope, given []*source) *source {
	bound := slices.Clone(given)
	for {
		rest := slices.DeleteFunc(slices.Clone(s.sources), func(src *source) bool { return slices.Contains(bound, src) })
		if len(rest) == 0 {
			return nil
		}
		i := slices.IndexFunc(rest, func(src *source) bool { return src.isKey(s.fixed(src, bound)) })
		if i < 0 {
			i = slices.IndexFunc(rest, func(src *source) bool { return c.isUnique(src, s.fixed(src, bound)) })
		}
		if i < 0 { // the one that is joined to those that are bound is the cause
			return rest[max(0, slices.IndexFunc(rest, func(src *source) bool { return len(s.fixed(src, bound)) > len(s.fixed(src, nil)) }))]
		}
		bound = append(bound, rest[i])
	}
}

// fixed returns the columns of a source that have one value in a group, given a row of each bound source.
func (s *scope) fixed(src *source, bound []*source) (names []string) {
	add := func(c column, others ...column) {
		free := slices.ContainsFunc(others, func(other column) bool { return !slices.Contains(bound, other.source) })
		if name := strings.ToLower(c.name); c.source == src && !free && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, pair := range s.shared {
		add(pair[0], pair[1])
		add(pair[1], pair[0])
	}
	for _, condition := range s.conditions {
		for _, sides := range [][2]string{{"left", "right"}, {"right", "left"}} {
			c, isColumn := s.resolve(condition.at(sides[0]))
			if others, ok := s.reads(condition.at(sides[1])); ok && isColumn && condition.is("COMPARE_EQUAL") {
				add(c, others...)
			}
		}
	}
	for _, group := range s.groups() {
		if c, ok := s.resolve(group); ok {
			add(c)
		}
	}
	return names
}

func (src *source) keys() (keys []table.Column) {
	if src.table != nil {
		for _, c := range src.table.Columns {
			if c.Key {
				keys = append(keys, c)
			}
		}
	}
	return keys
}

// isKey reports whether the catalog or a GROUP BY shows that no two rows agree in these columns.
func (src *source) isKey(names []string) bool {
	if keys := src.keys(); keys != nil {
		return !slices.ContainsFunc(keys, func(key table.Column) bool { return !slices.Contains(names, strings.ToLower(key.Name)) })
	}
	inner := src.inner
	if inner == nil || !inner.aggregates() || len(member[[]any](inner.query, "group_sets")) > 1 {
		return false
	}
	return !slices.ContainsFunc(inner.groups(), func(group *node) bool {
		return !slices.ContainsFunc(names, func(name string) bool {
			item, _ := inner.output(name)
			a, isColumn := inner.resolve(item)
			b, _ := inner.resolve(group)
			return item == group || isColumn && a.source == b.source && strings.EqualFold(a.name, b.name)
		})
	})
}

// isUnique asks the data what [source.isKey] asks the catalog.
func (c *checker) isUnique(src *source, names []string) bool {
	if names == nil {
		return false
	}
	refs := make([]string, len(names))
	for i, name := range names {
		refs[i] = c.spell(name)
		if described := (column{src, name}).described(); described != nil {
			refs[i] = described.Ref
		}
	}
	probe := func(from string) string {
		return fmt.Sprintf("SELECT 1 FROM %s WHERE %s IS NOT NULL GROUP BY %s HAVING count(*) > 1 LIMIT 1",
			from, strings.Join(refs, " IS NOT NULL AND "), strings.Join(refs, ", "))
	}
	sql := c.within(src.node, probe(c.text(src.node)))
	if src.table != nil {
		sql = probe(src.table.Ref) // the same for every query, so that the answer can be kept
	}
	twins, ok := c.probe(sql)
	return ok && len(twins) == 0
}
