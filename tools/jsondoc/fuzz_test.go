package jsondoc

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// FuzzTools holds the three tools to the standard library's idea of JSON. Any
// text gets a verdict, and what is valid can be analyzed and searched for cycles.
func FuzzTools(f *testing.F) {
	seeds := []string{
		`{"a":{"$ref":"#/b"},"b":{"c":"ref:a","d":[1,-2.5e3,null,true,{"$ref":"#/b/d/4"}]}}`,
		`[{"id":9007199254740993,"tags":["é\u00e9\n"]},{"id":null,"x":{}},[[],[0]],"ref:0.id"]`,
		`{"type":"object","properties":{"a":{"$ref":"#"},"~/":{"$ref":"#/properties/~0~1"}},"required":["a"]}`,
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, seed := range seeds {
		f.Add(seed)
		for range 100 {
			from, at := random.IntN(len(seed)-8), random.IntN(len(seed)-8)
			f.Add(string(slices.Replace([]byte(seed), at, at+random.IntN(3), []byte(seed[from:from+random.IntN(4)])...)))
		}
	}
	tools := Tools(nil)
	f.Fuzz(func(t *testing.T, text string) {
		// The tools drop a byte order mark and bound the depth, and an input cannot carry broken UTF-8.
		quoted, err := jsontext.AppendQuote(nil, text)
		if err != nil || text == "" || text[0] == 0xEF || len(text) > maxDepth {
			t.Skip()
		}
		var v verdict
		out, err := callThrough(t, tools, "validate_json", args{"json_string": json.RawMessage(quoted)})
		if err != nil || json.Unmarshal([]byte(out), &v) != nil {
			t.Fatalf("no verdict: %s, %v", out, err)
		}
		// Repeated keys and lone surrogates are where readers of JSON differ.
		if strict := jsontext.Value(text).IsValid(); strict == json.Valid([]byte(text)) && v.Valid != strict {
			t.Fatalf("the verdict is %s", out)
		}
		for _, name := range toolNames[1:] {
			out, err := callThrough(t, tools, name, args{"data": json.RawMessage(quoted)})
			if (err == nil) != v.Valid || err != nil && !strings.Contains(err.Error(), "not valid JSON") {
				t.Fatalf("valid is %v, but %s gave %s, %v", v.Valid, name, out, err)
			}
		}
	})
}
