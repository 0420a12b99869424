package wire

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
)

// A draft is a block that is still arriving. It keeps the fields of the
// opening event in order, so that those it knows nothing of go back unchanged.
type draft struct {
	claude.Block
	fields    []field
	few       [4]field // where fields begins, to save an allocation
	index     int      // that the server's events know it by
	namesake  *draft   // an earlier call that the server gave the same id
	hasInput  bool     // some of a call's input has come
	closed    bool
	malformed bool
}

type field struct {
	key   string
	raw   string           // the JSON value so far
	grown *strings.Builder // once deltas have come: a string's content, or input's JSON
}

// set fills in the field of the block that key names, as [claude.ParseBlock]
// would. Calling that instead would copy the block and decode its text again.
func (d *draft) set(key string, value gjson.Result) {
	switch key {
	case "type":
		d.Type = value.Str
	case "text", "thinking":
		d.Text = value.Str
	case "id", "tool_use_id":
		d.ID = value.Str
	case "name":
		d.Name = value.Str
	case "caller":
		d.FromCode = strings.HasPrefix(value.Get("type").Str, "code_execution")
	}
}

func newDraft(opening gjson.Result) *draft {
	d := new(draft)
	d.fields = d.few[:0]
	opening.ForEach(func(key, v gjson.Result) bool {
		d.replace(key.Str, v.Raw)
		d.set(key.Str, v)
		d.hasInput = d.hasInput || key.Str == "input" && len(v.Raw) > len("{}") && len(v.Map()) > 0
		return true
	})
	return d
}

func (d *draft) field(key string) *field {
	for i := range d.fields {
		if d.fields[i].key == key {
			return &d.fields[i]
		}
	}
	d.fields = append(d.fields, field{key: key, raw: "null"})
	return &d.fields[len(d.fields)-1]
}

// extend adds a piece to a field, and returns it as a string without a further copy.
func (d *draft) extend(key string, piece []byte) string {
	if len(piece) == 0 {
		return ""
	}
	f := d.field(key)
	if f.grown == nil {
		f.grown = new(strings.Builder)
		f.grown.Grow(max(len(piece), 128))
		if key != "input" && f.raw != `""` {
			f.grown.WriteString(gjson.Parse(f.raw).Str)
		}
	}
	f.grown.Grow(len(piece)) // doubles, where Write would grow by a quarter
	f.grown.Write(piece)
	return f.grown.String()[f.grown.Len()-len(piece):]
}

func (d *draft) replace(key, raw string) {
	f := d.field(key)
	f.raw, f.grown = raw, nil
}

func (d *draft) cite(citation string) {
	f := d.field("citations")
	if list := gjson.Parse(f.raw); list.IsArray() && list.Get("0").Exists() {
		f.raw = f.raw[:len(f.raw)-1] + "," + citation + "]"
	} else {
		f.raw = "[" + citation + "]"
	}
}

// close encodes the block, compactly, so that storing it changes no byte.
func (d *draft) close() {
	d.closed = true
	if d.Type == claude.TypeToolUse {
		d.field("input")
	}
	size := 0
	for _, f := range d.fields {
		size += len(f.key) + len(f.raw) + 4
		if f.grown != nil {
			size += f.grown.Len() + f.grown.Len()/16
		}
	}
	raw := append(make([]byte, 0, size+8), '{')
	for _, f := range d.fields {
		raw = append(quote(raw, f.key), ':')
		switch {
		case f.key == "input":
			raw = d.appendInput(raw, f)
		case f.grown != nil:
			raw = quote(raw, f.grown.String())
			d.set(f.key, gjson.Result{Type: gjson.String, Str: f.grown.String()})
		default:
			d.set(f.key, gjson.Parse(f.raw))
			if f.raw[0] == '{' || f.raw[0] == '[' {
				raw, _ = compact(raw, f.raw) // the event was valid JSON
			} else {
				raw = append(raw, f.raw...)
			}
		}
		raw = append(raw, ',')
	}
	raw[len(raw)-1] = '}'
	d.Raw, d.fields = raw, nil
}

func (d *draft) appendInput(raw []byte, f field) []byte {
	input := f.raw
	if f.grown != nil {
		input = f.grown.String()
	}
	start := len(raw)
	raw, err := compact(raw, input)
	isCall := d.Type == claude.TypeToolUse || d.IsServerCall()
	if err != nil || isCall && raw[start] != '{' {
		d.malformed = d.malformed || d.Type == claude.TypeToolUse && input != "null"
		raw = append(raw[:start], "{}"...)
	}
	d.Input = slices.Clip(raw[start:])
	return raw
}

func compact(dst []byte, value string) ([]byte, error) {
	return jsontext.AppendFormat(dst, value, jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true))
}
