package reckontest

import (
	"cmp"
	"iter"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
)

const tooComplex = "Schema is too complex for compilation. Try reducing the number of tools or simplifying tool schemas."

// A schemaLoad counts what a request's strict schemas ask of the API's compiler.
type schemaLoad struct {
	optional, unions     int
	tooComplex, nullable bool
}

// add holds a schema to the subset for strict tools and output formats.
func (l *schemaLoad) add(root gjson.Result) error {
	if path := circle(root); path != "" {
		return invalid("Invalid schema: Circular reference detected in schema definitions: %s. "+
			"Self-referencing or mutually-referencing definitions are not supported.", path)
	}
	before := l.unions
	for schema := range subschemas(root, true) {
		if err := checkKeywords(schema); err != nil {
			return err
		}
		l.nullable = l.nullable || schema.Get("nullable").Exists()
		required := schema.Get("required").Array()
		for name, property := range schema.Get("properties").ForEach {
			if !slices.ContainsFunc(required, func(r gjson.Result) bool { return r.Str == name.Str }) {
				l.optional++
			}
			if property.Get("type.#").Int() > 1 || property.Get("anyOf").Exists() {
				l.unions++
			}
		}
	}
	// The API's own limit is not published: 16 in one schema is known to pass it.
	l.tooComplex = l.tooComplex || l.unions-before >= 16
	return nil
}

func (l *schemaLoad) check(model claude.Model) error {
	switch {
	case l.nullable && model.Line == "opus" && release(model) >= 56:
		return invalid("Invalid schema: the keyword 'nullable' is not supported for this model.")
	case l.optional > 24:
		return invalid("Schemas contains too many optional parameters (%d), which would make grammar compilation inefficient. "+
			"Reduce the number of optional parameters in your tool schemas (limit: 24).", l.optional)
	case l.unions > 16:
		return invalid("Schemas contains too many parameters with union types (%d) (limit: 16).", l.unions)
	case l.tooComplex:
		return invalid(tooComplex)
	}
	return nil
}

func checkKeywords(schema gjson.Result) error {
	kind := schema.Get("type")
	if strings.Contains(kind.Raw, `"object"`) && schema.Get("additionalProperties").Type != gjson.False {
		return invalid("For 'object' type, 'additionalProperties' must be explicitly set to false")
	}
	for key, value := range schema.ForEach {
		var unsupported bool
		switch key.Str {
		case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "maxItems":
			unsupported = true
		case "minItems":
			unsupported = value.Int() > 1
		case "enum":
			unsupported = slices.ContainsFunc(value.Array(), func(v gjson.Result) bool { return v.Type == gjson.JSON })
		case "$ref":
			unsupported = !strings.HasPrefix(value.Str, "#")
		case "pattern":
			// Go's syntax lacks just what the API's does: lookaround and backreferences.
			_, err := syntax.Parse(value.Str, syntax.Perl)
			unsupported = err != nil
		}
		if unsupported {
			return invalid("For '%s' type, property '%s' is not supported with the value %s", cmp.Or(kind.String(), "any"), key.Str, value.Raw)
		}
	}
	return nil
}

// keywordShape has the types that draft 2020-12 gives its common keywords, for [checkFields].
const keywordShape = "type:sl properties:d required:l items:db additionalProperties:db enum:l anyOf:l allOf:l oneOf:l " +
	"minimum:n maximum:n exclusiveMinimum:n exclusiveMaximum:n minLength:i maxLength:i minItems:i maxItems:i uniqueItems:b " +
	"pattern:s format:s title:s description:s examples:l deprecated:b readOnly:b writeOnly:b"

// wellFormed reports whether a schema is free of the usual breaches of its draft.
func wellFormed(root gjson.Result) bool {
	for schema := range subschemas(root, true) {
		if schema.IsBool() {
			continue
		}
		if !schema.IsObject() || checkFields(schema, keywordShape, true) != nil {
			return false
		}
		for _, kind := range schema.Get("type").Array() {
			if oneOf("type", kind, "object", "array", "string", "number", "integer", "boolean", "null") != nil {
				return false
			}
		}
		required := map[string]bool{}
		for _, name := range schema.Get("required").Array() {
			if name.Type != gjson.String || required[name.Str] {
				return false
			}
			required[name.Str] = true
		}
	}
	return true
}

// subschemas yields a schema and all within it, with or without its definitions.
func subschemas(root gjson.Result, definitions bool) iter.Seq[gjson.Result] {
	return func(yield func(gjson.Result) bool) {
		for queue := []gjson.Result{root}; len(queue) > 0 && yield(queue[0]); queue = queue[1:] {
			for key, value := range queue[0].ForEach {
				switch key.Str {
				case "items", "additionalProperties", "not":
					queue = append(queue, value)
				case "$defs", "definitions":
					if definitions {
						queue = append(queue, value.Get("@values").Array()...)
					}
				case "properties", "anyOf", "allOf", "oneOf", "prefixItems":
					queue = append(queue, value.Get("@values").Array()...)
				}
			}
		}
	}
}

// circle returns a circle of references in a schema, as "Node -> Node", or "".
func circle(root gjson.Result) string {
	cleared := map[string]bool{}
	var follow func(path []string) string
	follow = func(path []string) string {
		ref, target := path[len(path)-1], root
		if i := slices.Index(path, ref); i < len(path)-1 {
			return strings.NewReplacer("#/$defs/", "", "#/definitions/", "").Replace(strings.Join(path[i:], " -> "))
		}
		for _, step := range strings.Split(ref, "/")[1:] {
			target = target.Get(gjson.Escape(step))
		}
		for schema := range subschemas(target, false) {
			if next := schema.Get("$ref").Str; strings.HasPrefix(next, "#") && !cleared[next] {
				if found := follow(append(path, next)); found != "" {
					return found
				}
			}
		}
		cleared[ref] = true
		return ""
	}
	return follow([]string{"#"})
}
