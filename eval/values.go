package eval

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"github.com/reckon/reckon/internal/yamlfile"
)

// values are the documents of a file, as package json decodes them with UseNumber.
type values = iter.Seq2[any, error]

func jsonValues(text []byte) values {
	return func(yield func(any, error) bool) {
		d := jsontext.NewDecoder(bytes.NewReader(text)) // which refuses a repeated key
		for {
			raw, err := d.ReadValue()
			if errors.Is(err, io.EOF) {
				return
			} else if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
				err = fmt.Errorf("line %d: %w", 1+bytes.Count(text[:bad.ByteOffset], []byte("\n")), bad.Err)
			}
			if value, _ := firstJSON(string(raw)); !yield(value, err) {
				return
			}
		}
	}
}

func yamlValues(text []byte) values {
	return func(yield func(any, error) bool) {
		docs, err := yamlfile.Documents(text)
		if err != nil {
			yield(nil, err)
		}
		room := maxSuite / 16
		for _, doc := range docs {
			if !yield(fromYAML(doc, &room, 0)) {
				return
			}
		}
	}
}

// fromYAML keeps a scalar as it was written, so that 007, 1.10, no and
// 2026-01-02 are not turned into other answers. Room counts down the nodes that aliases may make.
func fromYAML(n *yaml.Node, room *int, depth int) (any, error) {
	*room--
	if *room < 0 || depth > 200 {
		return nil, fmt.Errorf("line %d: the nesting or the aliases go too far", n.Line)
	}
	if n.Kind == yaml.AliasNode {
		return fromYAML(n.Alias, room, depth+1)
	}
	items := make([]any, len(n.Content))
	for i, child := range n.Content {
		var err error
		if items[i], err = fromYAML(child, room, depth+1); err != nil {
			return nil, err
		}
	}
	switch tag := n.ShortTag(); {
	case n.Kind == yaml.SequenceNode:
		return items, nil
	case n.Kind == yaml.MappingNode:
		fields := map[string]any{}
		for i := 0; i < len(items); i += 2 {
			key := plain(items[i])
			if _, twice := fields[key]; twice {
				return nil, fmt.Errorf("line %d: %q is given twice", n.Content[i].Line, key)
			}
			fields[key] = items[i+1]
		}
		return fields, nil
	case tag == "!!null":
		return nil, nil
	case tag == "!!bool":
		return strings.EqualFold(n.Value, "true"), nil
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(n.Value)):
		return json.Number(n.Value), nil
	}
	return n.Value, nil
}

// firstJSON decodes the value that text begins with, and returns what follows it.
func firstJSON(text string) (value any, rest string) {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	if d.Decode(&value) != nil {
		return nil, text
	}
	return value, text[d.InputOffset():]
}

// plain returns a string as it is, null as nothing, and any other value as JSON.
func plain(value any) string {
	if text, ok := value.(string); ok || value == nil {
		return text
	}
	var text strings.Builder
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	_ = e.Encode(value) // it came from JSON
	return strings.TrimSpace(text.String())
}

// asList returns a list's items, none for null, and any other value by itself.
func asList(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

func isList(value any) bool {
	_, ok := value.([]any)
	return ok
}

func isScalar(value any) bool {
	_, isObject := value.(map[string]any)
	return !isObject && !isList(value)
}
