// Package jsondoc gives an agent three tools for JSON: validate_json,
// analyze_json_schema and detect_cycles. Each takes its JSON inline or by the
// name of a file, so that a large document never passes through the model.
//
// A document is UTF-8, or UTF-16 with a byte order mark. Numbers keep all their
// digits, and places are JSON Pointers, such as /orders/0/id.
//
// # validate_json
//
// It takes json_string or document. Invalid JSON is a finding and not a failed
// call: the result has valid, error, and a line and column that count characters
// from 1. keys lists those of a top-level object. For JSON that breaks its schema,
// problems has the first 20 breaches and problem_count their number. A schema that
// is itself invalid is an error.
//
// Schemas follow draft 2020-12, with these limits:
//
//   - $ref: Within the schema only. Nothing is fetched. A reference to a standard
//     metaschema checks that the value compiles as a schema.
//   - format, content*: Annotations, as the draft says. They are not checked.
//   - pattern: Go's linear-time syntax, in which "\s" is ASCII only. A pattern that
//     needs lookaround or backreferences runs as ECMAScript, for at most a second a
//     value.
//   - $vocabulary: Not read, because it stands in a metaschema that would have to
//     be fetched.
//
// # analyze_json_schema
//
// It takes data or document, and a pointer to describe only a part.
//
// The result's schema is a JSON Schema that the document fits. count, counts,
// optional and example_keys are added for the reader. depth counts nested objects
// and arrays, and key_count counts the keys at every level. Beyond about 350
// places, the model is not shown the deeper levels.
//
// An object whose keys are data is described once, with additionalProperties and
// five example_keys. That applies to:
//
//   - 8 or more keys that all look like numbers, dates or ids
//   - 20 or more keys whose values are records, or lists of them, with much the
//     same fields
//   - more than 200 keys that seldom recur, unlike the columns of a table
//   - more than 1,000 keys
//
// # detect_cycles
//
// It takes data or document, and follows strings such as "ref:a.b" and
// "ref:items[0]", and each $ref to a pointer or to an $anchor or $id, such as
// "#node". A cycle is a chain of references in which each leads to a value that
// holds the next, and the last to one that holds the first. The result has cycles,
// cycle_count and reference_count. The model is shown 10 references of a cycle,
// whose length gives their number.
//
// Where cycles overlap, not every combination of them is listed. unresolved lists
// references to nothing, to another file, or to a path that passes through another
// reference. As in JSON Schema, a $ref inside an object that has an $id starts from
// that object. A "ref:" string always starts from the top. Code gets an error if
// the lists take over 64 MB.
package jsondoc
