package schema

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A rule is one compiled schema or subschema.
type rule struct {
	source      *node
	resource    *resource
	types       typeSet // zero allows all
	checks      []check
	unevaluated []check // run last, on what no other check has looked at
	ref         *rule   // the target of $ref
	subs        []*rule // every rule inside this one, or referred to by it
}

// A check applies one keyword. If seen is not nil, it marks there each child of
// v that it has evaluated.
type check func(r *run, v *node, seen []bool) bool

// A resource is a schema with an address of its own.
type resource struct {
	address *url.URL
	root    *node
	anchors map[string]*rule
	dynamic map[string]*rule
}

// A compiler keeps the first error and carries on, so keywords need not check.
type compiler struct {
	rules     map[*node]*rule
	resources map[string]*resource
	links     []func() // resolve references, once every address is known
	root      *node
	legacy    bool
	dynamic   bool
	err       error
}

func newCompiler() *compiler {
	return &compiler{rules: map[*node]*rule{}, resources: map[string]*resource{}}
}

func (c *compiler) compile(raw []byte) (*Schema, error) {
	root, legacy, err := read(raw)
	if err != nil {
		return nil, err
	}
	c.legacy = legacy
	s := c.document(root, &url.URL{Scheme: "schema", Path: "/"})
	for i := 0; i < len(c.links); i++ { // a link may add more
		c.links[i]()
	}
	if c.err != nil {
		return nil, c.err
	}
	return &Schema{root: s, rules: len(c.rules), dynamic: c.dynamic}, nil
}

func (c *compiler) document(root *node, address *url.URL) *rule {
	c.root = root
	return c.rule(root, c.resource(root, address))
}

func (c *compiler) resource(root *node, address *url.URL) *resource {
	res := &resource{address, root, map[string]*rule{}, map[string]*rule{}}
	c.resources[address.String()] = res
	return res
}

// fail records that the part n of the schema is wrong.
func (c *compiler) fail(n *node, format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("invalid schema: %s%s", place(pathTo(c.root, n)), fmt.Sprintf(format, args...))
	}
}

// want reports whether n is of that kind, and fails if it is not.
func (c *compiler) want(n *node, kind jsontext.Kind) bool {
	if n.kind != kind {
		c.fail(n, "expected %s, got %s", typeOf(kind), n)
	}
	return n.kind == kind
}

func (c *compiler) rule(n *node, res *resource) *rule {
	if s := c.rules[n]; s != nil {
		return s
	}
	s := &rule{source: n, resource: res}
	c.rules[n] = s
	switch n.kind {
	case 't':
	case 'f':
		s.checks = []check{func(r *run, _ *node, _ []bool) bool { return r.fail("no value is allowed here") }}
	case '{':
		onlyRef := c.legacy && n.get("$ref") != nil
		if id := n.get("$id"); id != nil && !onlyRef {
			address, _ := c.address(id, res)
			s.resource = c.resource(n, address)
		}
		for i := range n.kids {
			if k := &n.kids[i]; !onlyRef || k.name == "$ref" || k.name == "definitions" {
				if check := c.keyword(s, k); check != nil {
					s.checks = append(s.checks, check)
				}
			}
		}
	default:
		c.fail(n, "expected a schema (an object or a boolean), got %s", n)
	}
	return s
}

// sub compiles a schema inside s. It returns nil for nil.
func (c *compiler) sub(s *rule, n *node) *rule {
	if n == nil {
		return nil
	}
	sub := c.rule(n, s.resource)
	s.subs = append(s.subs, sub)
	return sub
}

// subs compiles an array or object of schemas inside s, if there is one.
func (c *compiler) subs(s *rule, n *node, kind jsontext.Kind) []*rule {
	if n == nil || !c.want(n, kind) {
		return nil
	}
	rules := make([]*rule, len(n.kids))
	for i := range rules {
		rules[i] = c.sub(s, &n.kids[i])
	}
	return rules
}

// keyword compiles k, a member of s. It returns nil if k asserts nothing, or
// if another keyword's check covers it.
func (c *compiler) keyword(s *rule, k *node) check {
	switch k.name {
	case "$defs", "definitions":
		c.subs(s, k, '{')
	case "then", "else":
		c.sub(s, k)
	case "$anchor":
		s.resource.anchors[k.str()] = s
	case "$dynamicAnchor", "$recursiveAnchor": // the latter is an anchor without a name
		if !k.is('f') {
			s.resource.anchors[k.str()], s.resource.dynamic[k.str()] = s, s
		}
	case "$ref", "$dynamicRef", "$recursiveRef":
		return c.reference(s, k)
	case "type":
		s.types = c.types(k)
	case "const":
		return oneOfValues([]node{*k})
	case "enum":
		c.want(k, '[')
		return oneOfValues(k.kids)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		return c.numberBound(k)
	case "minLength", "maxLength":
		return c.sizeBound(k, '"', "characters")
	case "minItems", "maxItems":
		return c.sizeBound(k, '[', "items")
	case "minProperties", "maxProperties":
		return c.sizeBound(k, '{', "properties")
	case "pattern":
		return c.pattern(k)
	case "uniqueItems":
		if k.is('t') {
			return uniqueItems
		}
	case "prefixItems", "items":
		if leads(s, k, "prefixItems", "items") {
			return c.items(s)
		}
	case "contains":
		return c.contains(s, k)
	case "properties", "patternProperties", "additionalProperties":
		if leads(s, k, "properties", "patternProperties", "additionalProperties") {
			return c.properties(s)
		}
	case "propertyNames":
		return propertyNames(c.sub(s, k))
	case "required":
		return c.required(k, "")
	case "dependentRequired", "dependentSchemas", "dependencies":
		return c.dependencies(s, k)
	case "unevaluatedItems":
		s.unevaluated = append(s.unevaluated, unevaluated(c.sub(s, k), '['))
	case "unevaluatedProperties":
		s.unevaluated = append(s.unevaluated, unevaluated(c.sub(s, k), '{'))
	case "allOf":
		return allOf(c.subs(s, k, '['))
	case "anyOf", "oneOf":
		return alternatives(c.subs(s, k, '['), k.name == "oneOf")
	case "not":
		return not(c.sub(s, k))
	case "if":
		return conditional(c.sub(s, k), c.sub(s, s.source.get("then")), c.sub(s, s.source.get("else")))
	}
	return nil
}

// leads reports whether k is the first that s has of a group of keywords.
func leads(s *rule, k *node, group ...string) bool {
	for _, name := range group {
		if first := s.source.get(name); first != nil {
			return first == k
		}
	}
	return false
}

// address resolves the URI in k, and splits off its fragment.
func (c *compiler) address(k *node, base *resource) (*url.URL, string) {
	text, fragment, _ := strings.Cut(k.str(), "#")
	if plain, err := url.PathUnescape(fragment); err == nil {
		fragment = plain
	}
	if !c.want(k, '"') || text == "" {
		return base.address, fragment
	}
	address, err := base.address.Parse(text)
	if err != nil {
		c.fail(k, "%s is not a URI", k)
		return base.address, fragment
	}
	return address, fragment
}

func (c *compiler) reference(s *rule, k *node) check {
	address, fragment := c.address(k, s.resource)
	if address.Host == "json-schema.org" && fragment == "" && strings.HasSuffix(address.Path, "/schema") {
		return isSchema
	}
	var target *rule
	var dynamic bool
	c.links = append(c.links, func() {
		res := c.resources[address.String()]
		if res == nil {
			c.fail(k, "%s is another document, and none is fetched: copy it into $defs", k)
			return
		}
		if target = c.find(res, fragment); target == nil {
			c.fail(k, "%s points to nothing", k)
			return
		}
		s.ref, s.subs = target, append(s.subs, target)
		dynamic = k.name != "$ref" && res.dynamic[fragment] == target
		c.dynamic = c.dynamic || dynamic
	})
	return func(r *run, v *node, seen []bool) bool {
		if dynamic {
			for _, res := range r.scope {
				if outer := res.dynamic[fragment]; outer != nil {
					return r.follow(outer, v, seen)
				}
			}
		}
		return r.follow(target, v, seen)
	}
}

// find returns the rule at an anchor or JSON Pointer, or nil.
func (c *compiler) find(res *resource, fragment string) *rule {
	if fragment != "" && fragment[0] != '/' {
		return res.anchors[fragment]
	}
	n := res.root
	for token := range jsontext.Pointer(fragment).Tokens() {
		if i, err := strconv.Atoi(token); n.is('[') && err == nil && i >= 0 && i < len(n.kids) {
			n = &n.kids[i]
		} else if n = n.get(token); n == nil {
			return nil
		}
	}
	return c.rule(n, res)
}

// isSchema stands in for the standard metaschemas: a value passes if it compiles.
func isSchema(r *run, v *node, _ []bool) bool {
	c, schema := newCompiler(), v.clone()
	walk(&schema, func(s *node) { modernize(s, false) })
	c.document(&schema, new(url.URL))
	return c.err == nil || r.fail("%v", c.err)
}
