package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var errNotObject = errors.New("a tool's input must be an object")

// rootKeywords are those that the API refuses at the root of a tool's schema.
var rootKeywords = []string{"$ref", "allOf", "anyOf", "oneOf"}

// ForTool returns a schema as a compact input_schema that the API accepts: an
// object, with no union, reference or odd property name at its root. Such a root
// is made into a looser one, so check input against the original. Nil is an object of anything.
func ForTool(raw []byte) (json.RawMessage, error) {
	if text := strings.TrimSpace(string(raw)); text == "" || text == "null" || text == "true" {
		raw = []byte("{}")
	}
	root, _, err := read(raw)
	if err != nil {
		return nil, err
	}
	if !mayBeObject(root) {
		return nil, fmt.Errorf("%w, but its schema is %s", errNotObject, root.brief())
	}
	if slices.ContainsFunc(rootKeywords, func(k string) bool { return root.get(k) != nil }) ||
		slices.ContainsFunc(root.get("properties").list(), func(p node) bool { return !plainName(p.name) }) {
		if err := loosen(root, raw); err != nil {
			return nil, fmt.Errorf("the schema's root cannot be used: %w", err)
		}
	}
	if root.get("type").str() != "object" {
		root.remove("type")
		root.kids = slices.Insert(root.kids, 0, str("object").as("type"))
		if root.get("properties") == nil {
			root.set("properties", object())
		}
	}
	if strings.Contains(root.get("$schema").str(), "/draft-0") {
		root.remove("$schema") // it has been respelled
	}
	return root.encode(make([]byte, 0, len(raw))), nil
}

// plainName reports whether the API takes name for a property at the root.
func plainName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
	return name != "" && len(name) <= 64 && strings.Trim(name, allowed) == ""
}

func mayBeObject(s *node) bool {
	return s.is('t') || s.is('{') && (s.get("type") == nil || slices.Contains(s.get("type").strs(), "object"))
}

// An outline is what a schema and its branches say of an object.
type outline struct {
	parts    []*node
	required []string // in every case
	choices  []string // the cases, in words
}

func (fl *flattener) outline(s *node) (o outline, err error) {
	err = fl.within([]*node{s}, func(parts []*node) error {
		o.parts, o.required = slices.Clone(parts), requiredBy(parts)
		for _, part := range parts {
			if !mayBeObject(part) {
				return errNotObject
			}
			for _, keyword := range []string{"anyOf", "oneOf"} {
				if err := fl.addBranches(&o, part.get(keyword)); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return o, err
}

func (fl *flattener) addBranches(o *outline, branches *node) error {
	if branches == nil {
		return nil
	}
	var always, cases []string
	for _, branch := range children(branches) {
		b, err := fl.outline(branch)
		if errors.Is(err, errNotObject) {
			continue
		} else if err != nil {
			return err
		}
		if cases == nil {
			always = slices.Clone(b.required)
		}
		always, cases = intersection(always, b.required), append(cases, b.String())
		o.parts, o.choices = append(o.parts, b.parts...), append(o.choices, b.choices...)
	}
	if cases == nil {
		return errNotObject
	}
	o.required = union(o.required, always)
	if len(cases) > 1 {
		o.choices = append(o.choices, "The input takes one of these forms (? marks an optional property): "+strings.Join(cases, " or ")+".")
	}
	return nil
}

// String lists the properties, as in {kind: "circle", radius, colour?}.
func (o outline) String() string {
	var words, named []string
	for _, p := range propertiesOf(o.parts) {
		word := p.name
		if !slices.Contains(o.required, p.name) {
			word += "?"
		}
		if fixed := p.schemas[0].get("const"); fixed != nil {
			word += ": " + fixed.brief()
		} else if values := p.schemas[0].get("enum").list(); len(values) == 1 {
			word += ": " + values[0].brief()
		}
		words, named = append(words, word), append(named, p.name)
	}
	return "{" + strings.Join(append(words, union(named, o.required)[len(named):]...), ", ") + "}"
}

// loosen replaces the rootKeywords of root by the properties of all their
// branches, and describes the branches in words. A property with an odd name, such
// as $filter, becomes a pattern that matches just that name.
func loosen(root *node, raw []byte) error {
	fl, err := newFlattener(raw)
	if err != nil {
		return err
	}
	o, err := fl.outline(fl.root)
	if err != nil {
		return err
	}
	properties, patterns := object(), object(root.get("patternProperties").list()...)
	var odd []string
	for _, p := range propertiesOf(o.parts) {
		forms := array()
		for _, s := range p.schemas {
			if !slices.ContainsFunc(forms.kids, func(form node) bool { return form.key() == s.key() }) {
				forms.kids = append(forms.kids, s.clone())
			}
		}
		if len(forms.kids) > 1 {
			forms.kids[0] = object(forms.clone().as("anyOf"))
		}
		if plainName(p.name) {
			properties.kids = append(properties.kids, forms.kids[0].as(p.name))
		} else {
			patterns.set("^"+regexp.QuoteMeta(p.name)+"$", forms.kids[0])
			odd = append(odd, str(p.name).text)
		}
	}
	if len(odd) > 0 {
		root.set("patternProperties", patterns)
		addToDescription(root, "The input also has these properties, which patternProperties describes: "+strings.Join(odd, ", ")+".")
	}
	root.remove(rootKeywords...)
	root.set("properties", properties)
	if len(o.required) > 0 {
		root.set("required", strs(o.required))
	}
	for _, choice := range o.choices {
		addToDescription(root, choice)
	}
	keepTargets(root, fl)
	return nil
}

// keepTargets copies into $defs what references in root point to in the parts
// of the original that were removed or merged.
func keepTargets(root *node, fl *flattener) {
	names := map[string]string{}
	var kept []node
	redirect := func(s *node) {
		ref := s.get("$ref").str()
		first, _, _ := strings.Cut(strings.TrimPrefix(ref, "#/"), "/")
		if first != "properties" && !slices.Contains(rootKeywords, first) {
			return
		}
		if names[ref] == "" {
			target := fl.find(fl.rules[fl.root].resource, ref[1:])
			if target == nil {
				return
			}
			names[ref] = fmt.Sprint("moved-", len(kept)+1)
			kept = append(kept, target.source.clone().as(names[ref]))
		}
		s.set("$ref", str("#/$defs/"+names[ref]))
	}
	walk(root, redirect)
	for i := 0; i < len(kept); i++ { // redirect may add more
		s := kept[i]
		walk(&s, redirect)
	}
	if len(kept) > 0 {
		root.set("$defs", object(append(root.get("$defs").list(), kept...)...))
	}
}
