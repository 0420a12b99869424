package jsondoc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reckon/reckon"
)

const (
	maxBytes = 256 << 20
	maxDepth = 1000
	// maxListed bounds each list that the model reads. Code gets them whole.
	maxListed = 50
)

var errTooLarge = fmt.Errorf("the JSON is larger than the limit of %d MB: split it", maxBytes>>20)

// Tools returns the JSON tools, which are read-only. documents gives the path
// of each file that they may read, by the name that the model knows it by; it
// may be nil. A file is read anew at each call.
func Tools(documents map[string]string) []reckon.Tool {
	lib := library(maps.Clone(documents))
	tools := []reckon.Tool{
		reckon.NewTool("validate_json",
			"Checks that text is valid JSON and, if a schema is given, that it fits. Gives the line and column of a "+
				"syntax error, or the places that break the schema, and the top-level keys.",
			lib.validate),
		reckon.NewTool("analyze_json_schema",
			"Describes the structure of JSON as a JSON Schema, merged over array items, with optional and nullable fields, "+
				"counts and examples. Also gives the nesting depth and the number of keys at all levels.",
			lib.analyze),
		reckon.NewTool("detect_cycles",
			`Finds circular and unresolved references in JSON: "$ref" pointers such as "#/a/b", and strings such as "ref:a.b".`,
			lib.detectCycles),
	}
	for i := range tools {
		tools[i].ReadOnly = true
		if len(lib) > 0 {
			tools[i].Description += " Documents: " + lib.names() + "."
		}
	}
	return tools
}

// A library holds the paths of documents, by name.
type library map[string]string

func (lib library) names() string {
	names := slices.Sorted(maps.Keys(lib))
	if more := len(names) - maxListed; more > 0 {
		names = append(names[:maxListed], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

// path returns that of a document, which may be named with its extension, or "".
func (lib library) path(name string) string {
	return cmp.Or(lib[name], lib[strings.TrimSuffix(name, filepath.Ext(name))])
}

// A source is the part of a tool's input that says which JSON to look at.
type source struct {
	Data     json.RawMessage `json:"data,omitempty" jsonschema:"the JSON itself, or a string that holds it"`
	Document string          `json:"document,omitempty" jsonschema:"the name of a document, instead of data"`
}

// valid returns the JSON of a source, or says why it is not JSON.
func (lib library) valid(in source) ([]byte, error) {
	doc, err := lib.open("data", inline(in.Data), in.Document)
	if err != nil {
		return nil, err
	}
	text, err := doc.check(true)
	if _, ok := errors.AsType[*flaw](err); ok {
		err = fmt.Errorf("not valid JSON: %w", err)
	}
	return text, err
}

// inline returns the content of a string, and any other value as it is. It
// returns nil for a value that is absent or null.
func inline(value json.RawMessage) []byte {
	var text *string
	if json.Unmarshal(value, &text) != nil {
		return value
	}
	if text == nil {
		return nil
	}
	return []byte(*text)
}

// open returns text or else the named document. field is text's name in the input.
func (lib library) open(field string, text []byte, name string) (document, error) {
	switch {
	case name == "" && text == nil, name != "" && len(text) > 0:
		return document{}, fmt.Errorf("give one of %s and document", field)
	case name == "":
		return decode(text, false)
	}
	path := lib.path(name)
	if path == "" {
		if len(lib) == 0 {
			return document{}, fmt.Errorf("there are no documents: give the JSON in %s", field)
		}
		return document{}, fmt.Errorf("no document is named %q; the documents are: %s", clip(name), lib.names())
	}
	text, err := readFile(path)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err // the path is not for a server's users
	}
	if err != nil {
		return document{}, fmt.Errorf("document %s: %w", name, err)
	}
	ext := strings.ToLower(filepath.Ext(path))
	return decode(text, ext == ".jsonl" || ext == ".ndjson")
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > maxBytes {
		return nil, errTooLarge
	}
	text := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = text.ReadFrom(io.LimitReader(f, maxBytes+1)) // a pipe has no size
	return text.Bytes(), err
}

func decode(text []byte, lines bool) (document, error) {
	if len(text) > maxBytes {
		return document{}, errTooLarge
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	return document{text, lines}, err
}

// clip shortens text from a document for a result.
func clip(s string) string {
	const most = 80
	if len(s) <= most {
		return s
	}
	return strings.ToValidUTF8(s[:most], "") + "…"
}
