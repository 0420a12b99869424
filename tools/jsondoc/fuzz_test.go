package jsondoc

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon"
)

// FuzzTools holds the three tools to the standard library's idea of JSON, and
// to plain recursive readings of the value that it decodes.
func FuzzTools(f *testing.F) {
	seeds := []string{
		`{"a":{"$ref":"#/b"},"b":{"c":"ref:a","d":[1,-2.5e3,null,true,{"$ref":"#/b/d/4"}]}}`,
		`[{"id":9007199254740993,"tags":["é\u00e9\n"]},{"id":null,"x":{}},[[],[0]],"ref:0.id"]`,
		`{"type":"object","properties":{"a":{"$ref":"#"},"~/":{"$ref":"#/properties/~0~1"}},"required":["a"]}`,
		`{"1":"ref:2","2":["ref:9"],"3":{},"4":"ref:5","5":1.0,"6":"ref:3","7":"ref:0","8":"ref:6","9":"ref:4","10":"ref:1"}`,
		`{"$id":"a:/b/c","d":{"$id":"e","f":{"$anchor":"g","h":{"$ref":"c#/d"}},"i":{"$ref":"#g"}}}`,
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, seed := range seeds {
		f.Add(seed)
		for range 60 {
			from, at := random.IntN(len(seed)-8), random.IntN(len(seed)-8)
			f.Add(string(slices.Replace([]byte(seed), at, at+random.IntN(3), []byte(seed[from:from+random.IntN(4)])...)))
		}
	}
	agent := agentFor(f, Tools(nil))
	f.Fuzz(func(t *testing.T, text string) {
		// The tools drop a byte order mark and bound the depth, and an input cannot carry broken UTF-8.
		quoted, err := jsontext.AppendQuote(nil, text)
		if err != nil || text == "" || text[0] == 0xEF || len(text) > maxDepth {
			t.Skip()
		}
		data := json.RawMessage(quoted)
		v := must[verdict](t, agent, "validate_json", args{"json_string": data})
		if v.Valid != json.Valid([]byte(text)) || v.Valid != (v.Line == 0) {
			t.Fatalf("the verdict is %+v", v)
		}
		if !v.Valid {
			for _, name := range toolNames[1:] {
				if out, err := callThrough(t, agent, name, args{"data": data}); err == nil || !strings.Contains(err.Error(), *v.Error) {
					t.Fatalf("%s gave %s, %v; want %s", name, out, err, *v.Error)
				}
			}
			return
		}
		a := must[analysis](t, agent, "analyze_json_schema", args{"data": data})
		if fit := must[verdict](t, agent, "validate_json", args{"json_string": data, "schema": a.Schema}); !fit.Valid {
			t.Fatalf("%s\nschema: %s", *fit.Error, a.Schema)
		}
		report := must[cycleReport](t, agent, "detect_cycles", args{"data": data})
		if jsontext.Value(text).IsValid() { // or readers differ, over repeated keys or lone surrogates
			compare(t, text, a, report)
		}
	})
}

func must[Result any](t testing.TB, agent *reckon.Agent, name string, input args) (result Result) {
	t.Helper()
	text, err := callThrough(t, agent, name, input)
	if err == nil {
		err = json.Unmarshal([]byte(text), &result)
	}
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return result
}

// A plainReading has every value of a document, by its pointer.
type plainReading struct {
	exists      map[string]bool
	refs        map[string]string
	depth, keys int
	named       bool // it has an $id or an anchor
}

func (r *plainReading) read(value any, at jsontext.Pointer, depth int) {
	r.exists[string(at)] = true
	switch v := value.(type) {
	case map[string]any:
		r.depth, r.keys = max(r.depth, depth+1), r.keys+len(v)
		for key, member := range v {
			r.named = r.named || key == "$id" || key == "$anchor" || key == "$dynamicAnchor"
			r.read(member, at.AppendToken(key), depth+1)
		}
	case []any:
		r.depth = max(r.depth, depth+1)
		for i, item := range v {
			r.read(item, at.AppendToken(strconv.Itoa(i)), depth+1)
		}
	case string:
		if at.LastToken() == "$ref" || strings.HasPrefix(v, "ref:") && v != "ref:" && v[4] != ' ' {
			r.refs[string(at)] = v
		}
	}
}

// target returns where the reference at a pointer leads, if that exists.
func (r *plainReading) target(at string) (_ string, ok bool) {
	var keys []string
	if path, dotted := strings.CutPrefix(r.refs[at], "ref:"); dotted {
		keys = strings.FieldsFunc(path, func(c rune) bool { return strings.ContainsRune(".[]", c) })
	} else {
		address, fragment, _ := strings.Cut(r.refs[at], "#")
		if plain, err := url.PathUnescape(fragment); err == nil {
			fragment = plain
		}
		if address != "" || fragment != "" && fragment[0] != '/' {
			return "", false
		}
		keys = slices.Collect(jsontext.Pointer(fragment).Tokens())
	}
	var to jsontext.Pointer
	for _, key := range keys {
		to = to.AppendToken(key)
	}
	return string(to), r.exists[string(to)]
}

// leads reports whether one reference leads to a value that holds another.
func (r *plainReading) leads(from, next string) bool {
	to, ok := r.target(from)
	return ok && jsontext.Pointer(to).Contains(jsontext.Pointer(next))
}

func compare(t *testing.T, text string, a analysis, report cycleReport) {
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	r := plainReading{exists: map[string]bool{}, refs: map[string]string{}}
	r.read(value, "", 0)
	if a.Depth != r.depth || a.KeyCount != r.keys || report.ReferenceCount != len(r.refs) {
		t.Fatalf("depth %d, %d keys and %d references; want %d, %d and %d", a.Depth, a.KeyCount, report.ReferenceCount, r.depth, r.keys, len(r.refs))
	}
	if r.named {
		return
	}
	for _, c := range report.Cycles {
		for i, s := range c.References {
			if len(c.References) == c.Length && !r.leads(s.At, c.References[(i+1)%c.Length].At) {
				t.Fatalf("%+v is no cycle", c)
			}
		}
	}
	// What is left, once the references that lead to no other are dropped, lies on or before a cycle.
	left, unresolved := slices.Collect(maps.Keys(r.refs)), 0
	for _, at := range left {
		if _, ok := r.target(at); !ok {
			unresolved++
		}
	}
	for before := -1; len(left) != before; {
		before = len(left)
		left = slices.DeleteFunc(slices.Clone(left), func(from string) bool {
			return !slices.ContainsFunc(left, func(next string) bool { return r.leads(from, next) })
		})
	}
	if report.UnresolvedCount != unresolved || (report.CycleCount > 0) != (len(left) > 0) {
		t.Fatalf("got %+v; want %d unresolved, and cycles from %q", report, unresolved, left)
	}
}
