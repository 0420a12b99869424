package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The API's limits. It states 16 unions a request, but refuses a single schema
// with that many as too complex.
const (
	maxOptional = 24
	maxUnions   = 15
)

var answerFormats = []string{"date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"}

// ForAnswer returns a schema in the subset that structured output takes.
// References are written out and objects are closed. A constraint that the API
// cannot enforce moves into the description, so check the answer against the
// original.
func ForAnswer(raw []byte) (json.RawMessage, error) {
	fl, err := newFlattener(raw)
	if err != nil {
		return nil, err
	}
	a := answer{flattener: fl}
	s, err := a.convert("the answer", fl.root)
	switch {
	case err != nil:
		return nil, err
	case a.optional > maxOptional:
		return nil, fmt.Errorf("the answer has %d optional properties and the API allows %d: make some required (in Go, drop omitempty)", a.optional, maxOptional)
	case a.unions > maxUnions:
		return nil, fmt.Errorf("the answer has %d values of more than one type and the API allows %d: give some a single type (in Go, use fewer pointers)", a.unions, maxUnions)
	}
	return s.encode(nil), nil
}

type answer struct {
	*flattener
	optional, unions int
}

// convert returns one schema for a value that must fit all those given.
func (a *answer) convert(path string, schemas ...*node) (out node, err error) {
	entered := false
	err = a.within(schemas, func(parts []*node) (err error) {
		entered = true
		out, err = a.merge(path, parts)
		return err
	})
	if !entered && errors.Is(err, errRecursive) {
		err = fmt.Errorf("%s is recursive, which the API does not allow: use a flat list whose items name their parent", path)
	}
	return out, err
}

func (a *answer) merge(path string, parts []*node) (node, error) {
	out, rest := object(), object()
	var items []*node
	var branches *node
	for _, part := range parts {
		for _, k := range children(part) {
			switch {
			case k.name == "items" && part.get("prefixItems") == nil:
				items = append(items, k)
			case (k.name == "anyOf" || k.name == "oneOf") && branches == nil:
				branches = k
			case k.name == "type" && out.get("type") != nil:
				if both := intersection(out.get("type").strs(), k.strs()); len(both) == 1 {
					out.set("type", str(both[0]))
				}
			case enforced(k) && out.get(k.name) == nil:
				out.set(k.name, *k)
			case worthSaying(k):
				rest.kids = append(rest.kids, *k)
			}
		}
	}
	properties := propertiesOf(parts)
	if out.get("type") == nil && len(properties) > 0 {
		out.set("type", str("object"))
	}
	types := out.get("type").strs()
	if len(types) > 1 {
		a.unions++
	}

	var err error
	switch {
	case branches != nil && len(properties) == 0 && !slices.ContainsFunc(children(branches), onlyConstrains):
		out.remove("type")
		err = a.addBranches(&out, path, branches)
		branches = nil
	case len(types) == 0 && out.get("enum") == nil && out.get("const") == nil:
		err = fmt.Errorf("%s can be any value, which the API does not allow: give it a type", path)
	default:
		if slices.Contains(types, "object") {
			err = a.addProperties(&out, path, parts, branches)
		}
		if slices.Contains(types, "array") && err == nil {
			err = a.addItems(&out, path, parts, items)
		}
	}
	if branches != nil {
		rest.kids = append(rest.kids, *branches)
	}
	if len(rest.kids) > 0 {
		addToDescription(&out, "Must also satisfy "+string(rest.encode(nil)))
	}
	return out, err
}

// enforced reports whether the API takes a keyword as it stands.
func enforced(k *node) bool {
	scalar := func(v node) bool { return v.kind != '{' && v.kind != '[' }
	switch k.name {
	case "type", "title", "description":
		return true
	case "const":
		return scalar(*k)
	case "enum":
		return !slices.ContainsFunc(k.kids, func(v node) bool { return !scalar(v) })
	case "format":
		return slices.Contains(answerFormats, k.str())
	case "minItems":
		return k.text == "0" || k.text == "1"
	case "pattern": // Go's engine lacks lookaround and backreferences too
		_, err := regexp.Compile(k.str())
		return err == nil && !strings.Contains(strings.ToLower(k.str()), `\b`)
	}
	return false
}

// worthSaying reports whether a keyword tells the model something that the
// converted schema does not.
func worthSaying(k *node) bool {
	switch k.name {
	case "title", "description", "properties", "required", "additionalProperties", "unevaluatedProperties",
		"allOf", "definitions", "nullable":
		return false
	}
	return !strings.HasPrefix(k.name, "$")
}

// onlyConstrains reports whether a branch narrows its parent, as
// {"required":["a"]} does, and is not a schema that can stand alone.
func onlyConstrains(s *node) bool {
	return !slices.ContainsFunc(s.kids, func(k node) bool {
		return slices.Contains([]string{"type", "properties", "enum", "const"}, k.name) || slices.Contains(rootKeywords, k.name)
	})
}

func (a *answer) addBranches(out *node, path string, branches *node) error {
	a.unions++
	list := array()
	for _, branch := range children(branches) {
		s, err := a.convert(path, branch)
		if err != nil {
			return err
		}
		list.kids = append(list.kids, s)
	}
	out.set("anyOf", list)
	return nil
}

// addProperties closes an object around the properties of its parts and, as
// optional ones, those that only its branches have.
func (a *answer) addProperties(out *node, path string, parts []*node, branches *node) error {
	properties, required := propertiesOf(parts), requiredBy(parts)
	for _, p := range propertiesOf(children(branches)) {
		if !slices.ContainsFunc(properties, func(q property) bool { return q.name == p.name }) {
			properties = append(properties, property{p.name, p.schemas[:1]})
		}
	}
	closed := slices.ContainsFunc(parts, func(s *node) bool {
		return s.get("additionalProperties").is('f') && s.get("patternProperties") == nil
	})
	if len(properties) == 0 && !closed {
		return fmt.Errorf("%s is a map with free keys, which the API does not allow: use a list of objects, each with a key and a value", path)
	}
	members := object()
	for _, p := range properties {
		if slices.ContainsFunc(p.schemas, func(s *node) bool { return s.is('f') }) {
			continue
		}
		s, err := a.convert(strings.TrimPrefix(path+".", "the answer.")+p.name, p.schemas...)
		if err != nil {
			return err
		}
		members.kids = append(members.kids, s.as(p.name))
	}
	for _, name := range required {
		if members.get(name) == nil {
			return fmt.Errorf("%s requires %q but gives it no type", path, name)
		}
	}
	a.optional += len(members.kids) - len(required)
	out.set("properties", members)
	if len(required) > 0 {
		out.set("required", strs(required))
	}
	out.set("additionalProperties", no)
	return nil
}

// addItems gives an array its items. Those of a tuple may each be any of its types.
func (a *answer) addItems(out *node, path string, parts, items []*node) error {
	for _, part := range parts {
		if tuple := part.get("prefixItems"); tuple != nil {
			s := object()
			err := a.addBranches(&s, path+"[]", tuple)
			out.set("items", s)
			return err
		}
	}
	s, err := a.convert(path+"[]", items...)
	out.set("items", s)
	return err
}
