package schema

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Infer returns the schema of what encoding/json makes of t, with properties
// in field order. A field is required unless it is tagged omitempty or
// omitzero. Its jsonschema tag is its description, and its enum tag lists the
// strings that it may hold. Pointers may be null, except at the root.
func Infer(t reflect.Type) (json.RawMessage, error) {
	for t.Kind() == reflect.Pointer && t.Name() == "" {
		t = t.Elem()
	}
	in := inference{root: t, open: map[reflect.Type]bool{}, defs: object()}
	s, err := in.schema(t)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t, err)
	}
	if len(in.defs.kids) > 0 {
		s.set("$defs", in.defs)
	}
	return s.encode(nil), nil
}

type inference struct {
	root      reflect.Type
	open      map[reflect.Type]bool // being described
	recursive []reflect.Type        // found inside themselves, and so kept in defs
	defs      node
}

func typed(name string, keywords ...node) node {
	return object(append([]node{str(name).as("type")}, keywords...)...)
}

// schema describes t, or refers to it if it contains itself.
func (in *inference) schema(t reflect.Type) (node, error) {
	if in.open[t] {
		if t == in.root {
			return object(str("#").as("$ref")), nil
		}
		if !slices.Contains(in.recursive, t) {
			in.recursive = append(in.recursive, t)
		}
	} else if !slices.Contains(in.recursive, t) {
		in.open[t] = t.Name() != ""
		s, err := in.describe(t)
		delete(in.open, t)
		if err != nil || !slices.Contains(in.recursive, t) {
			return s, err
		}
		in.defs.set(in.defName(t), s)
	}
	return object(str("#/$defs/" + in.defName(t)).as("$ref")), nil
}

// defName is numbered, since types in different scopes can share a name.
func (in *inference) defName(t reflect.Type) string {
	name, _, _ := strings.Cut(t.Name(), "[")
	if i := slices.Index(in.recursive, t); i > 0 {
		name += "-" + strconv.Itoa(i+1)
	}
	return name
}

func (in *inference) describe(t reflect.Type) (node, error) {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return typed("string", str("date-time").as("format")), nil
	case t == reflect.TypeFor[time.Duration]():
		return typed("integer", str("nanoseconds").as("description")), nil
	case t == reflect.TypeFor[json.Number]():
		return typed("number"), nil
	case t == reflect.TypeFor[big.Int]():
		return typed("integer"), nil
	case t == in.root && t.Kind() == reflect.Struct && !has[json.Marshaler](t) && !isText(t) && len(fieldsOf(t, nil, false)) > 0:
		// An input's own UnmarshalJSON sets defaults or checks: the model must still see the fields.
	case t.Kind() == reflect.Interface, has[json.Marshaler](t), has[json.Unmarshaler](t):
		return object(), nil
	case isText(t), t.Kind() == reflect.String:
		return typed("string"), nil
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && !isText(t.Elem()) && !has[json.Marshaler](t.Elem()):
		return typed("string", str("base64").as("contentEncoding")), nil
	}
	switch t.Kind() {
	case reflect.Bool:
		return typed("boolean"), nil
	case reflect.Float32, reflect.Float64:
		return typed("number"), nil
	case reflect.Int, reflect.Int64:
		return typed("integer"), nil
	case reflect.Uint, reflect.Uint64, reflect.Uintptr:
		return typed("integer", integer(0).as("minimum")), nil
	case reflect.Int8, reflect.Int16, reflect.Int32:
		return typed("integer", integer(-1<<(t.Bits()-1)).as("minimum"), integer(1<<(t.Bits()-1)-1).as("maximum")), nil
	case reflect.Uint8, reflect.Uint16, reflect.Uint32:
		return typed("integer", integer(0).as("minimum"), integer(1<<t.Bits()-1).as("maximum")), nil
	case reflect.Pointer:
		s, err := in.schema(t.Elem())
		if s.get("$ref") != nil {
			return object(array(s, typed("null")).as("anyOf")), err
		}
		allowNull(&s)
		return s, err
	case reflect.Slice:
		items, err := in.schema(t.Elem())
		return typed("array", items.as("items")), err
	case reflect.Array:
		items, err := in.schema(t.Elem())
		n := integer(int64(t.Len()))
		return typed("array", items.as("items"), n.as("minItems"), n.as("maxItems")), err
	case reflect.Map:
		return in.mapOf(t)
	case reflect.Struct:
		return in.structOf(t)
	}
	return node{}, fmt.Errorf("JSON cannot hold a %s", t)
}

func has[Interface any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Interface]())
}

func isText(t reflect.Type) bool {
	return has[encoding.TextMarshaler](t) || has[encoding.TextUnmarshaler](t)
}

func (in *inference) mapOf(t reflect.Type) (node, error) {
	values, err := in.schema(t.Elem())
	s := typed("object", values.as("additionalProperties"))
	switch key := t.Key(); {
	case key.Kind() == reflect.String || isText(key):
	case key.Kind() >= reflect.Int && key.Kind() <= reflect.Uintptr:
		s.set("propertyNames", object(str("^-?[0-9]+$").as("pattern")))
	default:
		err = fmt.Errorf("JSON cannot hold a map with keys of %s", key)
	}
	return s, err
}

func (in *inference) structOf(t reflect.Type) (node, error) {
	properties, required := object(), array()
	all := fieldsOf(t, nil, false)
	for i, f := range all {
		if hidden(all, i) {
			continue
		}
		s, err := in.schema(f.Type)
		if err = cmp.Or(err, restrict(&s, f.Tag)); err != nil {
			return node{}, fmt.Errorf("field %s: %w", f.Name, err)
		}
		if types := s.get("type").strs(); f.quoted && len(types) > 0 && slices.Contains([]string{"boolean", "integer", "number"}, types[0]) {
			s = object(str(types[0] + " in a string").as("description"))
			s.set("type", str("string"))
			if len(types) > 1 {
				allowNull(&s)
			}
		}
		if text := f.Tag.Get("jsonschema"); text != "" {
			if form := s.get("description"); form != nil {
				text += " (" + form.str() + ")"
			}
			s.set("description", str(text))
		}
		properties.kids = append(properties.kids, s.as(f.key))
		if !f.optional {
			required.kids = append(required.kids, str(f.key))
		}
	}
	s := typed("object", properties.as("properties"))
	if len(required.kids) > 0 {
		s.set("required", required)
	}
	s.set("additionalProperties", no)
	return s, nil
}

// restrict applies a field's enum tag to its string, or to those of its list.
// It refuses keywords in the jsonschema tag, where other libraries take them:
// as a description they would hold nothing back.
func restrict(s *node, tag reflect.StructTag) error {
	for part := range strings.SplitSeq(tag.Get("jsonschema"), ",") {
		if keyword, _, ok := strings.Cut(part, "="); ok && slices.Contains([]string{"enum", "minimum", "maximum", "pattern", "minLength", "maxLength"}, keyword) {
			return fmt.Errorf(`a jsonschema tag is only a description, so %s would not hold: use a tag such as enum:"a,b", or write the schema yourself`, part)
		}
	}
	list, ok := tag.Lookup("enum")
	if !ok {
		return nil
	}
	for s.get("items") != nil {
		s = s.get("items")
	}
	types, values := s.get("type").strs(), array()
	if !slices.Contains(types, "string") {
		return errors.New("an enum tag is for a string, or a list of them")
	}
	for value := range strings.SplitSeq(list, ",") {
		values.kids = append(values.kids, str(strings.TrimSpace(value)))
	}
	if slices.Contains(types, "null") {
		values.kids = append(values.kids, node{kind: 'n', text: "null"})
	}
	s.set("enum", values)
	return nil
}

type field struct {
	reflect.StructField
	key      string
	rank     int // of the fields with one key, the lowest rank wins
	optional bool
	quoted   bool
}

// fieldsOf lists the fields of t and of the structs that it embeds. outer are
// the structs in which t is embedded.
func fieldsOf(t reflect.Type, outer []reflect.Type, optional bool) []field {
	if slices.Contains(outer, t) {
		return nil
	}
	var fields []field
	for f := range t.Fields() {
		tag := strings.Split(f.Tag.Get("json"), ",")
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		embedded := f.Anonymous && inner.Kind() == reflect.Struct
		switch name, options := tag[0], tag[1:]; {
		case name == "-" && len(options) == 0, !f.IsExported() && !embedded:
		case embedded && name == "":
			fields = append(fields, fieldsOf(inner, append(outer, t), optional || inner != f.Type)...)
		default:
			rank := 2 * len(outer)
			if name == "" {
				rank++
			}
			omitted := slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero")
			fields = append(fields, field{f, cmp.Or(name, f.Name), rank, optional || omitted, slices.Contains(options, "string")})
		}
	}
	return fields
}

// hidden reports whether encoding/json passes over fields[i] because another
// has the same key and as good a claim to it.
func hidden(fields []field, i int) bool {
	for j := range fields {
		if j != i && fields[j].key == fields[i].key && fields[j].rank <= fields[i].rank {
			return true
		}
	}
	return false
}
