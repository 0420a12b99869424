package jsondoc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/schema"
)

type validateInput struct {
	Text     *string         `json:"json_string,omitempty" jsonschema:"the text to check"`
	Document string          `json:"document,omitempty" jsonschema:"the name of a document, instead of json_string"`
	Strict   bool            `json:"strict,omitempty" jsonschema:"also refuse duplicate keys"`
	Schema   json.RawMessage `json:"schema,omitempty" jsonschema:"a JSON Schema, or the name of a document that is one"`
}

type verdict struct {
	Valid        bool     `json:"valid"`
	Error        *string  `json:"error"`
	Line         int      `json:"line,omitempty"`
	Column       int      `json:"column,omitempty"`
	Problems     []string `json:"problems,omitempty" jsonschema:"the first 20 breaches of the schema"`
	ProblemCount int      `json:"problem_count,omitempty"`
	Keys         []string `json:"keys" jsonschema:"of the top-level object"`
	Notes        []string `json:"notes,omitempty"`
}

func (lib library) validate(ctx context.Context, in validateInput) (verdict, error) {
	v := verdict{Keys: []string{}}
	var text []byte
	if in.Text != nil {
		text = []byte(*in.Text)
	}
	doc, err := lib.open("json_string", text, in.Document)
	if err != nil {
		return v, err
	}
	rules, err := lib.schema(inline(in.Schema))
	if err != nil {
		return v, err
	}

	text, err = doc.check(false)
	if _, repeated := errors.AsType[duplicateKey](err); repeated && !in.Strict {
		v.Notes = append(v.Notes, err.Error()+". Most parsers keep only the last value.")
		text, err = doc.check(true)
	}
	if f, ok := errors.AsType[*flaw](err); ok {
		v.Error, v.Line, v.Column = new(f.Error()), f.line, f.column
		return v, nil
	} else if err != nil {
		return v, err
	}
	v.listKeys(text, reckon.ScopeOf(ctx).FromCode)

	if rules != nil {
		err = rules.Validate(text)
	}
	if m, ok := errors.AsType[*schema.Mismatch](err); ok {
		v.Error, v.Problems, v.ProblemCount = new("valid JSON that does not fit the schema: "+m.Problems[0]), m.Problems, m.Count
		return v, nil
	}
	v.Valid = err == nil
	return v, err
}

// schema compiles text, or the document that it names. It returns nil for none.
func (lib library) schema(text []byte) (*schema.Schema, error) {
	if len(text) == 0 {
		return nil, nil
	}
	if name := string(text); lib.path(name) != "" {
		var err error
		if text, err = lib.valid(source{Document: name}); err != nil {
			return nil, fmt.Errorf("schema: %w", err)
		}
	}
	return schema.Compile(text)
}

func (v *verdict) listKeys(text []byte, whole bool) {
	c := newCursor(text)
	if c.kind() != '{' {
		return
	}
	listed, unlisted := map[string]bool{}, 0
	c.children(func(key []byte) {
		switch {
		case listed[string(key)]:
		case whole:
			v.Keys, listed[string(key)] = append(v.Keys, string(key)), true
		case len(v.Keys) < maxListed:
			v.Keys, listed[string(key)] = append(v.Keys, clip(string(key))), true
		default:
			unlisted++
		}
		c.take()
	})
	if unlisted > 0 {
		v.Notes = append(v.Notes, fmt.Sprintf("keys has the first %d of %d.", maxListed, maxListed+unlisted))
	}
}
