package schema

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/corpus"
)

// adaptation is a schema and what it becomes or, if that is not JSON, part of the error.
type adaptation struct{ schema, want string }

func checkAdaptations(t *testing.T, adapt func([]byte) (json.RawMessage, error), cases []adaptation) {
	t.Helper()
	for _, c := range cases {
		got, err := adapt([]byte(c.schema))
		if err == nil {
			compile(t, string(got))
		}
		if string(got) != c.want && (c.want[0] == '{' || !strings.Contains(message(err), c.want)) {
			t.Errorf("%s:\n got %s, %v\nwant %s", c.schema, got, err, c.want)
		}
	}
}

func TestForTool(t *testing.T) {
	checkAdaptations(t, ForTool, []adaptation{
		{``, `{"type":"object","properties":{}}`},
		{`{}`, `{"type":"object","properties":{}}`},
		{`{"properties": {"z": {"maximum": 9007199254740993}, "a": {}}, "type": "object"}`,
			`{"properties":{"z":{"maximum":9007199254740993},"a":{}},"type":"object"}`},
		{`{"type":["null","object"],"title":"` + "\xff" + `\ud800","required":null}`, `{"type":"object","title":"��","properties":{}}`},
		{`{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","properties":{"a":{"items":[{}],"required":true}}}`,
			`{"type":"object","properties":{"a":{"prefixItems":[{}]}},"required":["a"]}`},
		{`{"$ref":"#/$defs/in","$defs":{"in":{"properties":{"a":{}},"required":["a"]}}}`,
			`{"type":"object","$defs":{"in":{"properties":{"a":{}},"required":["a"]}},"properties":{"a":{}},"required":["a"]}`},
		{`{"allOf":[{"properties":{"a":{"type":"string"}}},{"properties":{"b":{"$ref":"#/allOf/0/properties/a"}},"required":["b"]}]}`,
			`{"type":"object","properties":{"a":{"type":"string"},"b":{"$ref":"#/$defs/moved-1"}},"required":["b"],"$defs":{"moved-1":{"type":"string"}}}`},
		{`{"oneOf":[{"type":"null"},{"properties":{"k":{"const":1},"a":{}},"required":["k","a"]},{"properties":{"k":{"const":2},"b":{}},"required":["k"]}]}`,
			`{"type":"object","properties":{"k":{"anyOf":[{"const":1},{"const":2}]},"a":{},"b":{}},"required":["k"],` +
				`"description":"The input takes one of these forms (? marks an optional property): {k: 1, a} or {k: 2, b?}."}`},
		{`{"type":"object","properties":{"a":{},"b":{}},"anyOf":[{"required":["a"]},{"required":["b"]}]}`,
			`{"type":"object","properties":{"a":{},"b":{}},"description":"The input takes one of these forms (? marks an optional property): {a} or {b}."}`},
		{`{"type":"object","properties":{"$top":{"type":"integer"},"a":{"$ref":"#/properties/$top"}},"required":["$top"]}`,
			`{"type":"object","properties":{"a":{"$ref":"#/$defs/moved-1"}},"required":["$top"],"patternProperties":{"^\\$top$":{"type":"integer"}},` +
				`"description":"The input also has these properties, which patternProperties describes: \"$top\".","$defs":{"moved-1":{"type":"integer"}}}`},
		{`{"type":"object","properties":{"a":{"type":["null","null"],"description":1,"examples":"x"}},"required":["a","a"]}`,
			`{"type":"object","properties":{"a":{"type":["null"]}},"required":["a"]}`},
		{`{"type":"string"}`, "must be an object"},
		{`false`, "must be an object"},
		{`{"anyOf":[{"type":"string"},{"type":"array"}]}`, "must be an object"},
		{`{"$defs":{"A":{"$ref":"#/$defs/B"},"B":{"$ref":"#/$defs/A"}},"$ref":"#/$defs/A"}`, "contains itself"},
	})
}

func TestForAnswer(t *testing.T) {
	many := func(n int, schema string) string {
		members := make([]string, n)
		for i := range members {
			members[i] = `"` + strings.Repeat("p", i+1) + `":` + schema
		}
		return `{"properties":{` + strings.Join(members, ",") + `}}`
	}
	checkAdaptations(t, ForAnswer, []adaptation{
		{`{"$schema":"x","type":"object","properties":{"z":{"type":"integer","description":"Age.","minimum":0},"a":{"type":"string","format":"date"}},"required":["z"]}`,
			`{"type":"object","properties":{"z":{"type":"integer","description":"Age.\n\nMust also satisfy {\"minimum\":0}"},` +
				`"a":{"type":"string","format":"date"}},"required":["z"],"additionalProperties":false}`},
		{`{"type":"array","minItems":2,"items":{"oneOf":[{"$ref":"#/$defs/s"},{"type":"null"}]},"$defs":{"s":{"type":"string","pattern":"(?=a)"}}}`,
			`{"type":"array","items":{"anyOf":[{"type":"string","description":"Must also satisfy {\"pattern\":\"(?=a)\"}"},{"type":"null"}]},` +
				`"description":"Must also satisfy {\"minItems\":2}"}`},
		{`{"allOf":[{"properties":{"a":{"enum":[1]}}},{"properties":{"b":{"const":2}},"required":["a"]}]}`,
			`{"type":"object","properties":{"a":{"enum":[1]},"b":{"const":2}},"required":["a"],"additionalProperties":false}`},
		{`{"properties":{"m":{"type":"object","additionalProperties":{"type":"string"}}}}`, "m is a map with free keys"},
		{`{"type":"object"}`, "the answer is a map with free keys"},
		{`{"properties":{"l":{"type":"array","items":{"properties":{"v":{}}}}}}`, "l[].v can be any value"},
		{`{"properties":{"next":{"$ref":"#"}}}`, "next is recursive"},
		{many(25, `{"type":"string"}`), "25 optional properties"},
		{many(16, `{"type":["string","null"]}`), "16 values of more than one type"},
	})
}

// Keywords get every kind of value, right or wrong. Nothing may panic, and what
// is adapted from a schema that compiles must compile too.
func TestRandomSchemas(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	keywords := strings.Fields(`type type properties properties items prefixItems additionalProperties required allOf anyOf
		oneOf not if then $ref $defs $dynamicRef $dynamicAnchor enum const minimum exclusiveMinimum multipleOf minItems
		pattern patternProperties contains dependencies unevaluatedProperties unevaluatedItems propertyNames nullable a a`)
	leaves := strings.Fields(`true false null 0 1.5 "" "a" "#" "#a" "#/$defs/a" "#/anyOf/0" "#/properties/a" "object" "array" "string" ["a"] {} []`)
	var value func(depth int) string
	value = func(depth int) string {
		kind := random.IntN(4)
		if depth == 0 || kind == 0 {
			return leaves[random.IntN(len(leaves))]
		}
		if kind == 1 {
			return "[" + value(depth-1) + "," + value(depth-1) + "]"
		}
		var members []string
		for _, i := range random.Perm(len(keywords))[:1+random.IntN(3)] {
			if name := `"` + keywords[i] + `":`; !slices.ContainsFunc(members, func(m string) bool { return strings.HasPrefix(m, name) }) {
				members = append(members, name+value(depth-1))
			}
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	for range corpus.Size(10_000, 1_000_000) {
		raw := []byte(value(4))
		s, invalid := Compile(raw)
		if invalid == nil {
			if m, ok := errors.AsType[*Mismatch](s.Validate([]byte(value(3)))); ok && len(m.Problems) == 0 {
				t.Errorf("%s gave a mismatch without a problem", raw)
			}
		}
		for _, adapt := range []func([]byte) (json.RawMessage, error){ForTool, ForAnswer} {
			if out, err := adapt(raw); err == nil && invalid == nil {
				if _, err := Compile(out); err != nil {
					t.Fatalf("%s became %s: %v", raw, out, err)
				}
			}
		}
	}
}

func catalogSchemas(t testing.TB) (schemas []json.RawMessage) {
	var catalogs map[string]struct {
		Tools []struct{ InputSchema json.RawMessage }
	}
	if err := json.Unmarshal(corpus.Read(t, "data/mcp/tool-catalogs.json"), &catalogs); err != nil {
		t.Fatal(err)
	}
	for _, catalog := range catalogs {
		for _, tool := range catalog.Tools {
			schemas = append(schemas, tool.InputSchema)
		}
	}
	if len(schemas) != 232 {
		t.Fatalf("found %d tools", len(schemas))
	}
	return schemas
}

func TestCatalogs(t *testing.T) {
	for _, raw := range catalogSchemas(t) {
		compile(t, string(raw))
		sent, err := ForTool(raw)
		var root map[string]any
		if err != nil || json.Unmarshal(sent, &root) != nil || root["type"] != "object" {
			t.Errorf("%s: got %s, %v", raw, sent, err)
		}
		if again, _ := ForTool(sent); string(again) != string(sent) {
			t.Errorf("%s changed again to %s", sent, again)
		}
	}
}

func BenchmarkCatalogs(b *testing.B) {
	schemas := catalogSchemas(b)
	for b.Loop() {
		for _, raw := range schemas {
			if _, err := ForTool(raw); err != nil {
				b.Fatal(err)
			}
			compile(b, string(raw))
		}
	}
}

func TestAWrappedSchemaKeepsItsReferences(t *testing.T) {
	whole, wrapped := Wrap([]byte(`{"type":"array","items":{"$ref": "#/$defs/label"},"$defs":{"label":{"enum":["good","bad"]}}}`))
	if err := CheckAnswer(whole, `{"answer":["good"]}`); err != nil || !wrapped {
		t.Fatal(err, wrapped)
	}
	if CheckAnswer(whole, `{"answer":["so-so"]}`) == nil {
		t.Error("a value that the reference rules out has passed")
	}
	if _, err := ForAnswer(whole); err != nil {
		t.Error(err)
	}
}
