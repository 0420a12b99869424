package schema

import (
	"slices"
	"strings"
)

func allOf(rules []*rule) check {
	return func(r *run, v *node, seen []bool) bool {
		return r.each(len(rules), func(i int) bool { return r.apply(rules[i], v, seen) })
	}
}

func not(s *rule) check {
	return func(r *run, v *node, _ []bool) bool {
		return !r.try(s, v, nil) || r.fail("must not match %s", s.source.brief())
	}
}

// conditional checks if, then and else. The last two may be nil.
func conditional(test, then, otherwise *rule) check {
	return func(r *run, v *node, seen []bool) bool {
		next := otherwise
		if r.try(test, v, seen) {
			next = then
		}
		return next == nil || r.apply(next, v, seen)
	}
}

// alternatives checks anyOf or, if exclusive, oneOf.
func alternatives(rules []*rule, exclusive bool) check {
	return func(r *run, v *node, seen []bool) bool {
		matches := 0
		for _, s := range rules {
			if r.try(s, v, seen) {
				matches++
				if !exclusive && seen == nil {
					break
				}
			}
		}
		switch {
		case matches == 0 && r.explains():
			return r.explainAlternatives(rules, v)
		case matches == 0:
			return r.fail("")
		case matches > 1 && exclusive:
			return r.fail("matches %d of the oneOf alternatives, but must match only one", matches)
		}
		return true
	}
}

// explainAlternatives says why v fits none of the rules, in terms of those
// that it was most likely meant for.
func (r *run) explainAlternatives(rules []*rule, v *node) bool {
	var types typeSet
	var likely []*rule
	for _, s := range rules {
		if t := s.target().types; t.allows(v) {
			likely = append(likely, s)
		} else {
			types |= t
		}
	}
	if len(likely) == 0 && types != 0 {
		return r.fail("expected %s, got %s", types, v)
	}
	if tagged := slices.DeleteFunc(slices.Clone(likely), func(s *rule) bool { return tagDiffers(s, v) }); len(tagged) > 0 {
		likely = tagged
	}
	if len(likely) == 1 {
		return r.apply(likely[0], v, nil)
	}
	if len(likely) == 0 || r.explaining > 0 {
		return r.fail("matches none of the %d alternatives", len(rules))
	}

	problems, count := r.problems, r.count
	var reasons []string
	r.explaining++
	for _, s := range likely[:min(len(likely), 5)] {
		r.problems = nil
		r.apply(s, v, nil)
		if len(r.problems) > 0 {
			reasons = append(reasons, strings.TrimPrefix(r.problems[0], place(r.path)))
		}
	}
	r.explaining--
	r.problems, r.count = problems, count
	return r.fail("matches none of the %d alternatives (%s)", len(rules), strings.Join(slices.Compact(reasons), " | "))
}

// target returns the rule that s only refers to, or else s.
func (s *rule) target() *rule {
	if s.types == 0 && s.ref != nil {
		return s.ref
	}
	return s
}

// tagDiffers reports whether s fixes the value of a property, and v has another.
func tagDiffers(s *rule, v *node) bool {
	return slices.ContainsFunc(s.target().source.get("properties").list(), func(p node) bool {
		want, got := p.get("const"), v.get(p.name)
		if values := p.get("enum").list(); len(values) == 1 {
			want = &values[0]
		}
		return want != nil && got != nil && want.key() != got.key()
	})
}
