package schema

import (
	"errors"
	"slices"
)

// maxSteps bounds the subschemas that a flattener visits, since references can fan out.
const maxSteps = 20_000

var errRecursive = errors.New("it contains itself")

// A flattener folds references and allOf into the schema that has them.
type flattener struct {
	*compiler
	open  map[*node]bool
	steps int
}

func newFlattener(raw []byte) (*flattener, error) {
	c := newCompiler()
	_, err := c.compile(raw)
	return &flattener{compiler: c, open: map[*node]bool{}}, err
}

// within calls f with the parts of a schema: itself and all that it takes in
// by $ref and allOf. It fails if f comes back to one of them.
func (fl *flattener) within(schemas []*node, f func(parts []*node) error) error {
	var parts []*node
	var collect func(s *node) error
	collect = func(s *node) error {
		fl.steps++
		if fl.steps > maxSteps {
			return errors.New("it is too large once its references are written out")
		}
		if fl.open[s] {
			return errRecursive
		}
		fl.open[s] = true
		defer delete(fl.open, s)
		parts = append(parts, s)
		inner := children(s.get("allOf"))
		if r := fl.rules[s]; r != nil && r.ref != nil {
			inner = append(inner, r.ref.source)
		}
		for _, sub := range inner {
			if err := collect(sub); err != nil {
				return err
			}
		}
		return nil
	}
	for _, s := range schemas {
		if err := collect(s); err != nil {
			return err
		}
	}
	for _, s := range schemas {
		fl.open[s] = true
		defer delete(fl.open, s)
	}
	return f(parts)
}

func children(n *node) []*node {
	kids := make([]*node, len(n.list()))
	for i := range kids {
		kids[i] = &n.kids[i]
	}
	return kids
}

// A property is a name and each schema that is given for it.
type property struct {
	name    string
	schemas []*node
}

// propertiesOf gathers the properties of several schemas, in order of first mention.
func propertiesOf(schemas []*node) []property {
	var all []property
	index := map[string]int{}
	for _, s := range schemas {
		for _, p := range children(s.get("properties")) {
			i, known := index[p.name]
			if !known {
				i, index[p.name] = len(all), len(all)
				all = append(all, property{name: p.name})
			}
			all[i].schemas = append(all[i].schemas, p)
		}
	}
	return all
}

// requiredBy gathers the names that any of the schemas requires.
func requiredBy(schemas []*node) []string {
	var names []string
	for _, s := range schemas {
		names = union(names, s.get("required").strs())
	}
	return names
}

func union(list, more []string) []string {
	for _, s := range more {
		if !slices.Contains(list, s) {
			list = append(list, s)
		}
	}
	return list
}

func intersection(list, other []string) []string {
	return slices.DeleteFunc(list, func(s string) bool { return !slices.Contains(other, s) })
}

// addToDescription appends a paragraph to the description of s.
func addToDescription(s *node, text string) {
	if old := s.get("description").str(); old != "" {
		text = old + "\n\n" + text
	}
	s.set("description", str(text))
}
