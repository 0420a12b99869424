package python

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/reckon/reckon"
)

const (
	keywords = " False None True and as assert async await break class continue def del elif else except finally for from" +
		" global if import in is lambda nonlocal not or pass raise return try while with yield "
	// builtins are the names that a script has without an import.
	builtins = " abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr classmethod compile complex" +
		" delattr dict dir divmod enumerate eval exec exit filter float format frozenset getattr globals hasattr hash help hex" +
		" id input int isinstance issubclass iter len list locals map max memoryview min next object oct open ord pow print" +
		" property quit range repr reversed round set setattr slice sorted staticmethod str sum super tuple type vars zip" +
		" asyncio json run_script ApprovalRequired Exception ToolError Warning "
)

// How far a type is spelled out, also through references.
const (
	maxTypeDepth = 5
	maxTypeBytes = 2000
	maxAliases   = 4
)

// legalName spells a name so that Python takes it for a variable or a parameter.
func legalName(name string) string {
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name)
	if name == "" || name[0] <= '9' {
		name = "_" + name
	}
	if strings.Contains(keywords, " "+name+" ") {
		name += "_"
	}
	return name
}

// spellings returns the name of each tool in a script. A tool whose own name
// will do keeps it, and the others make way with underscores.
func spellings(tools []reckon.Tool) []string {
	taken := make(map[string]bool, len(tools))
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = legalName(t.Name)
		if strings.Contains(builtins, " "+names[i]+" ") {
			names[i] += "_"
		}
		taken[t.Name] = true
	}
	for i, t := range tools {
		for names[i] != t.Name && taken[names[i]] {
			names[i] += "_"
		}
		taken[names[i]] = true
	}
	return names
}

// toolList returns the body of frameTools.
func toolList(tools []reckon.Tool) []byte {
	type entry struct {
		Name       string   `json:"name"`
		As         string   `json:"as"`
		Parameters []string `json:"parameters"`
	}
	list := make([]entry, len(tools))
	for i, name := range spellings(tools) {
		list[i] = entry{tools[i].Name, name, []string{}}
		for _, f := range fields(gjson.ParseBytes(tools[i].Schema)) {
			list[i].Parameters = append(list[i].Parameters, f.name)
		}
	}
	body, _ := json.Marshal(list) // strings always encode
	return body
}

// signature declares a tool. Only one that the model cannot also call directly
// needs its descriptions repeated.
func signature(name string, t reckon.Tool) string {
	input := gjson.ParseBytes(t.Schema)
	aliases, result := nameSharedTypes(t.ResultSchema)
	all := fields(input)
	var parameters, docs []string
	for _, f := range all {
		p := f.name + ": " + typeOf(input, f.schema)
		if !f.required {
			p += " = " + literal(f.schema.Get("default"))
		}
		parameters = append(parameters, p)
		if about := f.schema.Get("description").Str; about != "" {
			docs = append(docs, f.name+": "+about)
		}
	}
	switch {
	case slices.ContainsFunc(all, func(f field) bool { return legalName(f.name) != f.name }):
		parameters = []string{"input: " + typeOf(input, input), "/"}
	case len(all) > 0:
		parameters = slices.Insert(parameters, 0, "*")
	case input.Get("additionalProperties").Type > gjson.False:
		parameters = []string{"**input: " + typeOf(input, input.Get("additionalProperties"))}
	}
	s := aliases + fmt.Sprintf("async def %s(%s) -> %s", name, strings.Join(parameters, ", "), typeOf(result, result))
	if t.Callers == reckon.CodeOnly {
		doc := strings.Join(slices.Insert(docs, 0, "Only from code. "+t.Description), "\n")
		s += ":\n    \"\"\"" + strings.ReplaceAll(strings.TrimSpace(doc), "\n", "\n    ") + `"""`
	}
	return s
}

// aliasKeyword stands in a schema for a type that has been declared under a name.
const aliasKeyword = "x-python-alias"

// nameSharedTypes declares the first few types to which a result's schema refers
// more than once, and returns the schema with their names in their place.
func nameSharedTypes(schema []byte) (declarations string, named gjson.Result) {
	root := gjson.ParseBytes(schema)
	var count int
	for name, definition := range root.Get("$defs").ForEach {
		if count < maxAliases && legalName(name.Str) == name.Str && strings.Count(root.Raw, `"#/$defs/`+name.Str+`"`) > 1 {
			count++
			declarations += name.Str + " = " + typeOf(root, definition) + "\n"
			schema, _ = sjson.SetBytes(schema, "$defs."+name.Str, map[string]string{aliasKeyword: name.Str}) // the path is valid
		}
	}
	return declarations, gjson.ParseBytes(schema)
}

// A field is a property of an object.
type field struct {
	name     string
	schema   gjson.Result
	required bool
}

// fields lists an object's properties in the schema's order.
func fields(schema gjson.Result) (all []field) {
	required := map[string]bool{}
	for _, name := range schema.Get("required").Array() {
		required[name.Str] = true
	}
	if properties := schema.Get("properties"); properties.IsObject() {
		for name, property := range properties.ForEach {
			all = append(all, field{name.Str, property, required[name.Str]})
		}
	}
	return all
}

// typeOf spells a schema as a Python type, as many levels down as are worth
// their tokens. References that fan out would otherwise grow without bound.
func typeOf(root, schema gjson.Result) string {
	text := spell(root, schema, 0)
	for levels := 1; levels <= maxTypeDepth && strings.Contains(text, "Any"); levels++ {
		deeper := spell(root, schema, levels)
		if len(deeper) > maxTypeBytes {
			break
		}
		text = deeper
	}
	return text
}

// spell goes a number of levels below a schema. An object is shown as a dict's
// literal, with ? after a key that may be missing.
func spell(root, schema gjson.Result, levels int) string {
	if levels < 0 {
		return "Any"
	}
	if alias := schema.Get(aliasKeyword); alias.Exists() {
		return alias.Str
	}
	if ref, ok := strings.CutPrefix(schema.Get("$ref").Str, "#/"); ok {
		target := root
		for key := range strings.SplitSeq(ref, "/") {
			target = target.Get(gjson.Escape(key))
		}
		if target.Get("$ref").Exists() {
			levels--
		}
		return spell(root, target, levels)
	}
	if values := append(schema.Get("enum").Array(), schema.Get("const").Array()...); len(values) > 0 {
		var literals []string
		for _, v := range values {
			literals = append(literals, literal(v))
		}
		return "Literal[" + strings.Join(literals, ", ") + "]"
	}
	var union []string
	for _, name := range schema.Get("type").Array() {
		union = append(union, namedType(root, schema, name.Str, levels))
	}
	if len(union) == 0 {
		for _, option := range append(schema.Get("anyOf").Array(), schema.Get("oneOf").Array()...) {
			union = append(union, spell(root, option, levels-1))
		}
	}
	if len(union) == 0 {
		return "Any"
	}
	if i := slices.Index(union, "None"); i >= 0 {
		union = append(slices.Delete(union, i, i+1), "None")
	}
	return strings.Join(slices.Compact(union), " | ")
}

func namedType(root, schema gjson.Result, name string, levels int) string {
	switch name {
	case "string":
		return "str"
	case "integer":
		return "int"
	case "number":
		return "float"
	case "boolean":
		return "bool"
	case "null":
		return "None"
	case "array":
		return "list[" + spell(root, schema.Get("items"), levels-1) + "]"
	case "object":
		var entries []string
		for _, f := range fields(schema) {
			key := strconv.Quote(f.name)
			if !f.required {
				key += "?"
			}
			entries = append(entries, key+": "+spell(root, f.schema, levels-1))
		}
		if len(entries) == 0 {
			return "dict[str, " + spell(root, schema.Get("additionalProperties"), levels-1) + "]"
		}
		return "{" + strings.Join(entries, ", ") + "}"
	}
	return "Any"
}

// literal spells a simple JSON value in Python, and any other as an ellipsis.
func literal(v gjson.Result) string {
	switch {
	case !v.Exists() || v.Type == gjson.JSON:
		return "..."
	case v.Type == gjson.Null:
		return "None"
	case v.Type == gjson.True:
		return "True"
	case v.Type == gjson.False:
		return "False"
	}
	return v.Raw
}
