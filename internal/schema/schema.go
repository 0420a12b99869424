// Package schema infers, checks and adapts the JSON Schemas of tools and answers.
//
// It validates by draft 2020-12 and also reads the spellings of drafts 4 to
// 2019-09. The validator is our own because every tool call and every start of
// the program pays for it: google/jsonschema-go holds bounds as float64, so it
// finds 0.3 greater than 0.3, and santhosh-tekuri/jsonschema compiles all its
// metaschemas whenever a program that links it starts.
package schema

import (
	"bytes"
	"fmt"
	"strings"
)

// A Schema is ready to check values. It is safe for concurrent use.
type Schema struct {
	root    *rule
	rules   int
	dynamic bool // has a reference whose target depends on the way there
}

// Compile reads a schema. It never fetches a reference.
func Compile(raw []byte) (*Schema, error) { return newCompiler().compile(raw) }

// Validate checks a JSON text against the whole schema, with exact numbers.
// If the text is JSON and does not fit, the error is a [*Mismatch].
func (s *Schema) Validate(text []byte) error {
	v, err := parse(text)
	if err != nil {
		return fmt.Errorf("not valid JSON: %w", err)
	}
	r := run{schema: s, size: len(text)}
	ok := r.apply(s.root, v, nil)
	switch {
	case r.abort != nil:
		return r.abort
	case !ok:
		return &Mismatch{r.problems, r.count}
	}
	return nil
}

// A Mismatch says where a value departs from its schema.
type Mismatch struct {
	// Problems are the first 20, each one line that starts with the JSON
	// Pointer of the place, unless that is the root.
	Problems []string
	// Count is the number of problems in all.
	Count int
}

// Error gives the first five problems.
func (m *Mismatch) Error() string {
	shown := m.Problems[:min(len(m.Problems), 5)]
	text := strings.Join(shown, "; ")
	if more := m.Count - len(shown); more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	return text
}

// Recursive reports whether a schema, or one of its definitions, contains
// itself by reference. It is false for a schema that does not compile.
func Recursive(raw []byte) bool {
	if !bytes.Contains(raw, []byte(`ef"`)) { // $ref, $dynamicRef, $recursiveRef
		return false
	}
	s, err := Compile(raw)
	return err == nil && reachesItself(s.root, map[*rule]bool{})
}

// reachesItself searches depth first. open holds true for the rules on the
// current path and false for those that are done.
func reachesItself(s *rule, open map[*rule]bool) bool {
	if onPath, visited := open[s]; visited {
		return onPath
	}
	open[s] = true
	for _, sub := range s.subs {
		if reachesItself(sub, open) {
			return true
		}
	}
	open[s] = false
	return false
}
