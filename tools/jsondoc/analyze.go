package jsondoc

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon"
)

// maxShapes is about how many places the model is told of.
const maxShapes = 350

type analyzeInput struct {
	source
	Pointer string `json:"pointer,omitempty" jsonschema:"describe only the part at this JSON Pointer, such as /orders/0"`
}

type analysis struct {
	Schema   json.RawMessage `json:"schema"`
	Depth    int             `json:"depth"`
	KeyCount int             `json:"key_count"`
	Notes    []string        `json:"notes,omitempty"`
}

func (lib library) analyze(ctx context.Context, in analyzeInput) (analysis, error) {
	text, err := lib.valid(in.source)
	if err == nil {
		text, err = partAt(text, jsontext.Pointer(in.Pointer))
	}
	if err != nil {
		return analysis{}, err
	}
	var root shape
	sv := survey{cursor: newCursor(text)}
	sv.read(&root, 0)
	root.summarize()

	a := analysis{Depth: sv.depth, KeyCount: sv.keys}
	levels := sv.depth
	if !reckon.ScopeOf(ctx).FromCode {
		levels = root.levelsThatFit()
	}
	if levels < sv.depth {
		a.Notes = []string{fmt.Sprintf("The schema stops %d levels down. Give a pointer to see more of one part.", levels)}
	}
	a.Schema = root.describe(nil, levels, false)
	return a, nil
}

func partAt(text []byte, pointer jsontext.Pointer) ([]byte, error) {
	if !pointer.IsValid() {
		return nil, fmt.Errorf("%q is not a JSON Pointer such as /orders/0", clip(string(pointer)))
	}
	keys := slices.Collect(pointer.Tokens())
	if len(keys) == 0 {
		return text, nil
	}
	var part []byte
	c, reached := newCursor(text), 0
	var seek func(depth int)
	seek = func(depth int) {
		part, reached = nil, depth // the last of a repeated key counts
		if depth == len(keys) {
			part = c.take()
			return
		}
		c.children(func(key []byte) {
			if string(key) == keys[depth] {
				seek(depth + 1)
			} else {
				c.take()
			}
		})
	}
	if seek(0); part == nil {
		return nil, fmt.Errorf("nothing is at %s: there is no %q", clip(string(pointer)), clip(keys[reached]))
	}
	return part, nil
}

// levelsThatFit returns how far below s the description may go. It always
// reaches the first fields.
func (s *shape) levelsThatFit() int {
	level, shown := []*shape{s}, 0
	for levels := 0; ; levels++ {
		var next []*shape
		for _, t := range level {
			next = append(next, t.inner()...)
		}
		if len(next) == 0 {
			return maxDepth
		}
		if shown >= maxShapes || shown > levels && shown+len(next) > maxShapes {
			return levels
		}
		level, shown = next, shown+len(next)
	}
}

// describe appends s as a JSON Schema that all its values fit, down to a number
// of levels. Its keywords count, counts, optional and example_keys only inform.
func (s *shape) describe(b []byte, levels int, optional bool) []byte {
	put := func(keyword string, value any) {
		text, _ := json.Marshal(value) // only strings and numbers
		b = append(append(b, `,"`+keyword+`":`...), text...)
	}
	var types []string
	counts, total := map[string]int{}, 0
	for t, n := range s.counts {
		if t == isInteger && s.counts[isNumber] > 0 {
			t = isNumber
		}
		if n > 0 {
			if counts[typeNames[t]] == 0 {
				types = append(types, typeNames[t])
			}
			counts[typeNames[t]] += n
			total += n
		}
	}

	start := len(b)
	if len(types) > 1 {
		put("type", types)
		put("counts", counts)
	} else {
		put("type", types[0])
		if optional || total > 1 && s.counts[isObject] > 0 {
			put("count", total)
		}
	}
	b[start] = '{'
	if optional {
		put("optional", true)
	}
	if s.example != nil {
		b = append(append(append(b, `,"examples":[`...), s.example...), ']')
	}
	if s.counts[isArray] > 0 {
		put("minItems", s.minItems)
		put("maxItems", s.maxItems)
	}
	if s.values != nil {
		put("example_keys", s.sampleKeys)
	}
	if levels == 0 {
		return append(b, '}')
	}

	if s.items != nil {
		b = s.items.describe(append(b, `,"items":`...), levels-1, false)
	}
	if s.values != nil {
		b = s.values.describe(append(b, `,"additionalProperties":`...), levels-1, false)
	}
	var required []string
	separator := `,"properties":{`
	for _, f := range s.fields {
		always := f.present == s.counts[isObject]
		if always {
			required = append(required, f.name)
		}
		b = append(append(append(b, separator...), quote(f.name)...), ':')
		b, separator = f.describe(b, levels-1, !always), ","
	}
	if len(s.fields) > 0 {
		b = append(b, '}')
	}
	if len(required) > 0 {
		put("required", required)
	}
	return append(b, '}')
}

func quote(s string) []byte {
	b, _ := jsontext.AppendQuote(nil, s) // s is from checked text
	return b
}
