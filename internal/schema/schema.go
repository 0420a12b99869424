// Package schema infers, checks and adapts the JSON Schemas of tools and answers.
package schema

import (
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
)

// Infer returns the schema of the JSON form of t, with properties in field order.
func Infer(t reflect.Type) (json.RawMessage, error) {
	s, err := jsonschema.ForType(t, nil)
	if err != nil {
		return nil, err
	}
	return json.Marshal(s)
}

// A Schema is ready to check values. It is safe for concurrent use.
type Schema struct{ resolved *jsonschema.Resolved }

// Compile reads a schema. It never fetches a reference.
func Compile(raw []byte) (*Schema, error) {
	var s jsonschema.Schema
	if err := json.Unmarshal(raw, &s); err != nil {
		return nil, err
	}
	resolved, err := s.Resolve(nil)
	if err != nil {
		return nil, err
	}
	return &Schema{resolved}, nil
}

// Validate checks a JSON text against the whole schema.
func (s *Schema) Validate(text []byte) error {
	var v any
	if err := json.Unmarshal(text, &v); err != nil {
		return err
	}
	return s.resolved.Validate(v)
}
