package schema

import (
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// items checks prefixItems and items.
func (c *compiler) items(s *rule) check {
	prefix, rest := c.subs(s, s.source.get("prefixItems"), '['), c.sub(s, s.source.get("items"))
	return func(r *run, v *node, seen []bool) bool {
		return v.kind != '[' || r.each(len(v.kids), func(i int) bool {
			if i < len(prefix) {
				return r.child(prefix[i], v, i, seen)
			}
			return rest == nil || r.child(rest, v, i, seen)
		})
	}
}

func (c *compiler) contains(s *rule, k *node) check {
	item, shown := c.sub(s, k), k.brief()
	least, most := c.count(s.source.get("minContains"), 1), c.count(s.source.get("maxContains"), math.MaxInt)
	return func(r *run, v *node, seen []bool) bool {
		if v.kind != '[' {
			return true
		}
		n := 0
		for i := range v.kids {
			if r.quietly(func() bool { return r.child(item, v, i, nil) }) {
				n++
				if seen != nil {
					seen[i] = true
				}
			}
		}
		if n < least {
			return r.fail("expected at least %d items that match %s, got %d", least, shown, n)
		}
		return n <= most || r.fail("expected at most %d items that match %s, got %d", most, shown, n)
	}
}

func uniqueItems(r *run, v *node, _ []bool) bool {
	if v.kind != '[' || len(v.kids) < 2 {
		return true
	}
	first := make(map[string]int, len(v.kids))
	for i := range v.kids {
		key := v.kids[i].key()
		if j, repeated := first[key]; repeated {
			return r.fail("expected unique items, but %d and %d are equal", j, i)
		}
		first[key] = i
	}
	return true
}

// properties checks properties, patternProperties and additionalProperties.
func (c *compiler) properties(s *rule) check {
	named := c.subs(s, s.source.get("properties"), '{')
	byName := make(map[string]*rule, len(named))
	for _, p := range named {
		byName[p.source.name] = p
	}
	patterned := c.subs(s, s.source.get("patternProperties"), '{')
	matchers := make([]func(*run, string) bool, len(patterned))
	for i, p := range patterned {
		matchers[i] = c.matcher(p.source, p.source.name)
	}
	rest := c.sub(s, s.source.get("additionalProperties"))

	return func(r *run, v *node, seen []bool) bool {
		return v.kind != '{' || r.each(len(v.kids), func(i int) bool {
			name := v.kids[i].name
			p, known := byName[name]
			ok := !known || r.child(p, v, i, seen)
			for j, matches := range matchers {
				if matches(r, name) {
					known, ok = true, r.child(patterned[j], v, i, seen) && ok
				}
			}
			switch {
			case known || rest == nil:
				return ok
			case rest.source.is('f'):
				return r.unknownProperty(name, named)
			}
			return r.child(rest, v, i, seen)
		})
	}
}

func (r *run) unknownProperty(name string, known []*rule) bool {
	var hint string
	if r.explains() && len(known) > 0 {
		hint = " (known: " + listOf(len(known), func(i int) string { return clip(known[i].source.name, 60) }) + ")"
	}
	return r.fail("unknown property %q%s", clip(name, 60), hint)
}

func propertyNames(s *rule) check {
	shown := s.source.brief()
	return func(r *run, v *node, _ []bool) bool {
		return v.kind != '{' || r.each(len(v.kids), func(i int) bool {
			name := array(str(v.kids[i].name))
			return r.quietly(func() bool { return r.child(s, &name, 0, nil) }) ||
				r.fail("expected property names that match %s, got %s", shown, &name.kids[0])
		})
	}
}

// required checks that the names in k are there. why ends its message.
func (c *compiler) required(k *node, why string) check {
	c.want(k, '[')
	for i := range k.kids {
		c.want(&k.kids[i], '"')
	}
	names := k.strs()
	return func(r *run, v *node, _ []bool) bool {
		return v.kind != '{' || r.each(len(names), func(i int) bool {
			return v.get(names[i]) != nil || r.fail("missing property %s%s", &k.kids[i], why)
		})
	}
}

// dependencies checks what the presence of each property in k demands: other
// properties, or a schema.
func (c *compiler) dependencies(s *rule, k *node) check {
	c.want(k, '{')
	demands := make([]check, len(k.kids))
	for i := range k.kids {
		if d := &k.kids[i]; d.is('[') {
			demands[i] = c.required(d, ", which must come with "+strconv.Quote(d.name))
		} else {
			demands[i] = allOf([]*rule{c.sub(s, d)})
		}
	}
	return func(r *run, v *node, seen []bool) bool {
		return r.each(len(demands), func(i int) bool { return v.get(k.kids[i].name) == nil || demands[i](r, v, seen) })
	}
}

func unevaluated(s *rule, kind jsontext.Kind) check {
	return func(r *run, v *node, seen []bool) bool {
		return v.kind != kind || r.each(len(v.kids), func(i int) bool { return seen[i] || r.child(s, v, i, seen) })
	}
}
