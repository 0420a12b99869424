package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/corpus"
)

func compile(t testing.TB, raw string) *Schema {
	t.Helper()
	s, err := Compile([]byte(raw))
	if err != nil {
		t.Fatalf("%s: %v", raw, err)
	}
	return s
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func TestDraft2020Suite(t *testing.T) {
	var suite struct {
		Remotes map[string]json.RawMessage
		Tests   map[string][]struct {
			Description string
			Schema      json.RawMessage
			Tests       []struct {
				Description string
				Data        json.RawMessage
				Valid       bool
			}
		}
	}
	if err := json.Unmarshal(corpus.Read(t, "data/json/json-schema-draft2020-12.json"), &suite); err != nil {
		t.Fatal(err)
	}
	// This case turns validation off in a metaschema that would have to be fetched.
	const skipped = "no validation: invalid number, but it still validates"
	agreed := 0
	for file, groups := range suite.Tests {
		for _, group := range groups {
			c := newCompiler()
			for address, remote := range suite.Remotes {
				root, _, _ := read(remote)
				if root.get("$vocabulary") != nil {
					continue // a metaschema, which no $ref names
				}
				u, _ := url.Parse(address)
				c.resources[address] = c.document(root, u).resource
			}
			s, err := c.compile(group.Schema)
			if err != nil {
				t.Errorf("%s: %s: %v", file, group.Description, err)
				continue
			}
			for _, test := range group.Tests {
				err := s.Validate(test.Data)
				mismatch, invalid := errors.AsType[*Mismatch](err)
				switch {
				case test.Description == skipped:
				case test.Valid && err == nil, !test.Valid && invalid && len(mismatch.Problems) > 0:
					agreed++
				default:
					t.Errorf("%s: %s: %s: valid is %v, got %v", file, group.Description, test.Description, test.Valid, err)
				}
			}
		}
	}
	if agreed != 1298 {
		t.Errorf("agreed on %d cases, want 1,298 of 1,299", agreed)
	}
}

func TestValidate(t *testing.T) {
	const shapes = `{"oneOf":[
		{"properties":{"kind":{"const":"circle"},"r":{"type":"number"}},"required":["r"]},
		{"properties":{"kind":{"const":"square"},"side":{"type":"number"}},"required":["side"]}]}`
	const draft7 = `"$schema":"http://json-schema.org/draft-07/schema#"`
	for _, c := range []struct{ schema, value, want string }{
		// Exact numbers.
		{`{"maximum":9007199254740992}`, `9007199254740993`, "expected at most 9007199254740992, got 9007199254740993"},
		{`{"const":9007199254740993}`, `9007199254740993`, ""},
		{`{"enum":[9007199254740993]}`, `9007199254740992`, "expected 9007199254740993, got 9007199254740992"},
		{`{"uniqueItems":true}`, `[9007199254740993,9007199254740992]`, ""},
		{`{"uniqueItems":true}`, `[{"a":1,"b":"é"},{"b":"\u00e9","a":10e-1}]`, "expected unique items, but 0 and 1 are equal"},
		{`{"maximum":0.3}`, `0.3`, ""},
		{`{"multipleOf":0.01}`, `0.07`, ""},
		{`{"type":"integer"}`, `1.0`, ""},
		{`{"type":"integer"}`, `1.0000000000000000001`, "expected integer, got 1.0000000000000000001"},
		{`{"type":"integer","multipleOf":8,"minimum":1e999999998}`, `1e999999999`, ""},
		{`{"multipleOf":3}`, `1e99999999999999999999999`, "expected a multiple of 3, got 1e99999999999999999999999"},
		{`{"exclusiveMinimum":0}`, `1e-999999999`, ""},

		// Messages.
		{`{"properties":{"a/b":{"items":{"type":["string","null"]}}}}`, `{"a/b":["x",3]}`, "/a~1b/1: expected string or null, got 3"},
		{`{"properties":{"symbol":{}},"required":["symbol"],"additionalProperties":false}`, `{"ticker":1}`,
			`unknown property "ticker" (known: symbol); missing property "symbol"`},
		{`{"enum":["1m","1y"]}`, `"2y"`, `expected one of ["1m", "1y"], got "2y"`},
		{`{"type":"number"}`, `"` + strings.Repeat("é", 99999) + `"`, `expected number, got "` + strings.Repeat("é", 40) + `…"`},
		{`{"items":{"type":"null"}}`, `[1,2,3,4,5,6,7]`, "/0: expected null, got 1; /1: expected null, got 2; " +
			"/2: expected null, got 3; /3: expected null, got 4; /4: expected null, got 5; and 2 more"},
		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `{}`, "expected string or null, got object"},
		{shapes, `{"kind":"square","side":"2"}`, `/side: expected number, got "2"`},
		{shapes, `{}`, `matches none of the 2 alternatives (missing property "r" | missing property "side")`},
		{`{"dependentRequired":{"a":["b"]}}`, `{"a":1}`, `missing property "b", which must come with "a"`},
		{`{"properties":{"a":{"type":"string"}}}`, `{"a":"x","a":1}`, "/a: expected string, got 1"},
		{`{}`, `{} {}`, "not valid JSON: more text follows the value"},
		{`{}`, ` `, "not valid JSON: it is empty"},

		// Other dialects.
		{`{` + draft7 + `,"items":[{"type":"string"}],"additionalItems":{"$ref":"#/items/0"}}`, `["a",1]`, "/1: expected string, got 1"},
		{`{` + draft7 + `,"definitions":{"a":{"$id":"#a","type":"string"}},"$ref":"#a","maxLength":1}`, `"long"`, ""},
		{`{` + draft7 + `,"dependencies":{"a":["b"],"b":{"required":["c"]}}}`, `{"a":1,"b":1}`, `missing property "c"`},
		{`{"$schema":"http://json-schema.org/draft-04/schema#","minimum":1,"exclusiveMinimum":true}`, `1`, "expected more than 1, got 1"},
		{`{"$schema":"https://json-schema.org/draft/2019-09/schema","$recursiveAnchor":true,"type":"array","items":{"$recursiveRef":"#"}}`,
			`[[1]]`, "/0/0: expected array, got 1"},
		{`{"$schema":"https://example.com/own","properties":{"a":{"required":true}},"required":null}`, `{}`, `missing property "a"`},
		{`{"type":"string","nullable":true}`, `null`, ""},
		{`{"pattern":"^(?!\\.)\\w+$"}`, `"ab"`, ""},
		{`{"pattern":"^(?!a)\\w+$"}`, `"ab"`, "expected a match of `^(?!a)\\w+$`, got \"ab\""},

		// Schemas that would never finish.
		{`{"$ref":"#"}`, `1`, "invalid schema: it refers to itself without end"},
		{`{"not":{"anyOf":[{"$ref":"#"},{"$ref":"#"}]}}`, `1`, "invalid schema: it refers to itself without end"},
		{`{"oneOf":[{"items":{"$ref":"#"},"maxItems":1},{"items":{"$ref":"#"},"minItems":2}]}`,
			strings.Repeat("[", 200) + strings.Repeat("]", 200), ""},
		{`{"allOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}],"type":"array"}`,
			strings.Repeat("[", 60) + "1" + strings.Repeat("]", 60), "the schema's references branch too often to be checked"},
		{strings.Repeat(`{"allOf":[`, 1000) + `{"items":{"$ref":"#"}}` + strings.Repeat(`]}`, 1000),
			strings.Repeat("[", 9000) + strings.Repeat("]", 9000), "the value is nested too deeply to be checked"},
		{`{"not":{"pattern":"^(?=a)(a+)+$"}}`, `"` + strings.Repeat("a", 60) + `!"`, "the pattern `^(?=a)(a+)+$` takes too long to match"},
	} {
		if got := message(compile(t, c.schema).Validate([]byte(c.value))); got != c.want {
			t.Errorf("%.300s on %.60s:\n got %.300s\nwant %s", c.schema, c.value, got, c.want)
		}
	}
}

func TestCompileErrors(t *testing.T) {
	for schema, want := range map[string]string{
		`{"properties":{"a":{"type":"str"}}}`:   `/properties/a/type: expected object, array, string`,
		`{"$ref":"https://example.com/s.json"}`: `none is fetched`,
		`{"$ref":"#/$defs/gone"}`:               `/$ref: "#/$defs/gone" points to nothing`,
		`{"pattern":"("}`:                       "/pattern: `(` is not a regular expression",
		`{"multipleOf":0}`:                      `expected a positive number`,
		`{"minLength":"3"}`:                     `expected a whole number`,
		`{"required":"a"}`:                      `/required: expected array`,
		`[]`:                                    `expected a schema`,
		`{"a"`:                                  `not valid JSON`,
	} {
		if _, err := Compile([]byte(schema)); !strings.Contains(message(err), want) {
			t.Errorf("%s: got %v, want %s", schema, err, want)
		}
	}
}

func TestDecimalAgreesWithRat(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() (decimal, *big.Rat) {
		text := fmt.Sprintf("%d.%0*de%d", random.IntN(30)-10, random.IntN(3), random.IntN(3)*25, random.IntN(5)-2)
		if random.IntN(4) == 0 {
			text = fmt.Sprint(random.Uint64N(1<<63)+1, "", random.Uint64())
		}
		r, _ := new(big.Rat).SetString(text)
		return parseDecimal(text), r
	}
	for range 20000 {
		d, x := number()
		e, y := number()
		if d.compare(e) != x.Cmp(y) || (d.String() == e.String()) != (x.Cmp(y) == 0) || IsInteger(d.String()) != x.IsInt() ||
			y.Sign() > 0 && d.multipleOf(e) != new(big.Rat).Quo(x, y).IsInt() {
			t.Fatalf("wrong for %s and %s", x, y)
		}
	}
}

func TestRecursive(t *testing.T) {
	for schema, want := range map[string]bool{
		`{"type":"object"}`:                     false,
		`{"properties":{"$ref":{"const":"#"}}}`: false,
		`{"$defs":{"a":{}},"items":{"$ref":"#/$defs/a"},"not":{"$ref":"#/$defs/a"}}`: false,
		`{"items":{"$ref":"#"}}`: true,
		`{"$defs":{"a":{"items":{"$ref":"#/$defs/b"}},"b":{"$ref":"#/$defs/a"}}}`: true,
	} {
		if got := Recursive([]byte(schema)); got != want {
			t.Errorf("%s: got %v", schema, got)
		}
	}
}

func BenchmarkValidate(b *testing.B) {
	s := compile(b, `{"type":"object","properties":{"text":{"type":"string"},"n":{"type":"integer","minimum":0}},
		"required":["text","n"],"additionalProperties":false}`)
	for _, lines := range []int{1, 10_000, 100_000} {
		input := []byte(`{"n":12,"text":"` + strings.Repeat(`print(\"some é\")\n `, lines) + `"}`)
		b.Run(fmt.Sprint(len(input), "B"), func(b *testing.B) {
			b.SetBytes(int64(len(input)))
			for b.Loop() {
				if err := s.Validate(input); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
