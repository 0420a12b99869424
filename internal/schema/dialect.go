package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// read parses a schema and respells it for draft 2020-12. legacy is set for
// drafts up to 7, in which a $ref hides the keywords beside it.
func read(raw []byte) (root *node, legacy bool, err error) {
	root, err = parse(raw)
	if err != nil {
		return nil, false, fmt.Errorf("the schema is not valid JSON: %w", err)
	}
	legacy = strings.Contains(root.get("$schema").str(), "json-schema.org/draft-0")
	walk(root, func(s *node) { modernize(s, legacy) })
	return root, legacy, nil
}

// walk visits a schema and then each schema in it, apart from true and false.
func walk(s *node, visit func(*node)) {
	if s.kind != '{' {
		return
	}
	visit(s)
	for i := range s.kids {
		switch k := &s.kids[i]; k.name {
		case "items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else",
			"unevaluatedItems", "unevaluatedProperties":
			walk(k, visit)
		case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies",
			"prefixItems", "allOf", "anyOf", "oneOf":
			for j := range k.kids {
				walk(&k.kids[j], visit)
			}
		}
	}
}

// modernize rewrites the keywords of one schema that older drafts, OpenAPI or
// careless encoders spell differently.
func modernize(s *node, legacy bool) {
	s.kids = slices.DeleteFunc(s.kids, func(k node) bool {
		return k.kind == 'n' && k.name != "const" && k.name != "default" || misspelled(&k)
	})
	for _, keyword := range []string{"required", "type"} {
		if list := s.get(keyword); list.is('[') && len(list.kids) > 1 {
			seen := map[string]bool{}
			list.kids = slices.DeleteFunc(list.kids, func(name node) bool {
				key := name.key()
				repeated := seen[key]
				seen[key] = true
				return repeated
			})
		}
	}
	if id := s.get("id"); legacy && id.is('"') && s.get("$id") == nil {
		id.name = "$id"
	}
	if anchor, ok := strings.CutPrefix(s.get("$id").str(), "#"); ok {
		s.remove("$id")
		if anchor != "" && anchor[0] != '/' {
			s.set("$anchor", str(anchor))
		}
	}
	if items := s.get("items"); items.is('[') {
		items.name = "prefixItems"
		if rest := s.get("additionalItems"); rest != nil {
			rest.name = "items"
		}
	}
	if ref := s.get("$ref").str(); strings.Contains(ref, "/items/") {
		s.set("$ref", str(modernPointer(ref)))
	}
	for _, pair := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		if flag := s.get(pair[0]); flag.is('t') || flag.is('f') {
			exclusive := flag.is('t')
			s.remove(pair[0])
			if bound := s.get(pair[1]); exclusive && bound != nil {
				bound.name = pair[0]
			}
		}
	}
	if s.get("nullable").is('t') {
		allowNull(s)
	}
	if required := s.get("required"); required.is('t') || required.is('f') {
		s.remove("required") // the parent has taken it, below
	}
	for _, p := range s.get("properties").list() {
		if p.get("required").is('t') {
			require(s, p.name)
		}
	}
}

// misspelled reports whether k asserts nothing and has a value of the wrong type,
// for which the API would refuse every request.
func misspelled(k *node) bool {
	switch k.name {
	case "title", "description", "format", "$comment":
		return !k.is('"')
	case "examples":
		return !k.is('[')
	case "deprecated", "readOnly", "writeOnly":
		return !k.is('t') && !k.is('f')
	}
	return false
}

// modernPointer follows a list of items to its new name.
func modernPointer(ref string) string {
	tokens := strings.Split(ref, "/")
	for i := 1; i < len(tokens); i++ {
		if _, err := strconv.Atoi(tokens[i]); err == nil && tokens[i-1] == "items" {
			tokens[i-1] = "prefixItems"
		}
	}
	return strings.Join(tokens, "/")
}

// allowNull adds null to the types of s, if it names any.
func allowNull(s *node) {
	if types := s.get("type").strs(); len(types) > 0 && !slices.Contains(types, "null") {
		s.set("type", strs(append(types, "null")))
	}
}

func require(s *node, name string) {
	if required := s.get("required").strs(); !slices.Contains(required, name) {
		s.set("required", strs(append(required, name)))
	}
}
