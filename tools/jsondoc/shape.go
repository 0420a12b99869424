package jsondoc

import (
	"bytes"
	"cmp"
	"strings"
	"unicode"

	"github.com/reckon/reckon/internal/schema"
)

// The types of a value, in the order in which they are shown.
const (
	isObject = iota
	isArray
	isString
	isNumber
	isInteger
	isBoolean
	isNull
)

var typeNames = [...]string{"object", "array", "string", "number", "integer", "boolean", "null"}

// maxFields is the most keys that are ever told apart at one place.
const maxFields = 1000

// A shape sums up all the values found at one place, such as every item's price.
type shape struct {
	counts  [len(typeNames)]int
	example []byte // the first string or number, as JSON

	items              *shape
	minItems, maxItems int

	// An object is a record, which has fields, or a map, which has values.
	fields     []*field
	byName     map[string]*field
	values     *shape
	sampleKeys []string
}

type field struct {
	name string
	shape
	present    int // objects that have it
	lastObject int // so that a duplicate key counts once
}

// A survey reads a document into shapes.
type survey struct {
	cursor
	depth, keys, objects int
}

func (sv *survey) read(s *shape, depth int) {
	switch kind := sv.kind(); kind {
	case '{':
		sv.depth = max(sv.depth, depth+1)
		sv.objects++
		s.counts[isObject]++
		object := sv.objects
		sv.children(func(key []byte) {
			sv.keys++
			sv.read(s.member(key, object), depth+1)
		})
	case '[':
		sv.depth = max(sv.depth, depth+1)
		n := 0
		sv.children(func([]byte) {
			if n++; s.items == nil {
				s.items = new(shape)
			}
			sv.read(s.items, depth+1)
		})
		s.addArrays(1, n, n)
	default:
		s.addScalar(sv.take())
	}
}

// member returns the shape to which the value of a key belongs.
func (s *shape) member(key []byte, object int) *shape {
	f := s.byName[string(key)]
	if f == nil && len(s.fields) >= maxFields {
		s.toMap()
	}
	if s.values != nil {
		return s.values
	}
	if f == nil {
		f = &field{name: string(key)}
		s.addField(f)
	}
	if f.lastObject != object {
		f.present, f.lastObject = f.present+1, object
	}
	return &f.shape
}

func (s *shape) addField(f *field) {
	if s.byName == nil {
		s.byName = map[string]*field{}
	}
	s.fields, s.byName[f.name] = append(s.fields, f), f
}

func (s *shape) addArrays(n, shortest, longest int) {
	if s.counts[isArray] == 0 {
		s.minItems = shortest
	}
	s.counts[isArray] += n
	s.minItems, s.maxItems = min(s.minItems, shortest), max(s.maxItems, longest)
}

func (s *shape) addScalar(raw []byte) {
	switch raw[0] {
	case 'n':
		s.counts[isNull]++
	case 't', 'f':
		s.counts[isBoolean]++
	case '"':
		s.counts[isString]++
		if s.example == nil && len(raw) > len(`""`) {
			s.example = quote(clip(string(unquote(raw))))
		}
	default:
		if !bytes.ContainsAny(raw, ".eE") || schema.IsInteger(string(raw)) {
			s.counts[isInteger]++
		} else {
			s.counts[isNumber]++
		}
		if s.example == nil && len(raw) <= 80 {
			s.example = bytes.Clone(raw)
		}
	}
}

// toMap merges the fields of s into one shape for all its values.
func (s *shape) toMap() {
	if s.values == nil {
		s.values = new(shape)
	}
	for _, f := range s.fields {
		if len(s.sampleKeys) < 5 {
			s.sampleKeys = append(s.sampleKeys, clip(f.name))
		}
		s.values.absorb(&f.shape)
	}
	s.fields, s.byName = nil, nil
}

// absorb adds t to s, and uses t up.
func (s *shape) absorb(t *shape) {
	for i, n := range t.counts {
		if i != isArray {
			s.counts[i] += n
		} else if n > 0 {
			s.addArrays(n, t.minItems, t.maxItems)
		}
	}
	if s.example == nil {
		s.example = t.example
	}
	if s.sampleKeys == nil {
		s.sampleKeys = t.sampleKeys
	}
	s.items, s.values = merged(s.items, t.items), merged(s.values, t.values)
	for _, f := range t.fields {
		if own := s.byName[f.name]; own != nil {
			own.present += f.present
			own.absorb(&f.shape)
		} else {
			s.addField(f)
		}
	}
	if s.values != nil || len(s.fields) > maxFields {
		s.toMap()
	}
}

func merged(s, t *shape) *shape {
	if s == nil {
		return t
	}
	if t != nil {
		s.absorb(t)
	}
	return s
}

// summarize turns into maps the objects, in and below s, whose keys are data.
func (s *shape) summarize() {
	if s.keysAreData() {
		s.toMap()
	}
	for _, inner := range s.inner() {
		inner.summarize()
	}
}

// keysAreData reports whether the keys are ids, dates or the like, and not the
// names of fields. A wide table is not such a case: its keys recur in each row.
func (s *shape) keysAreData() bool {
	n := len(s.fields)
	if n < 8 {
		return false
	}
	var numeric, present, records, innerFields int
	innerNames := map[string]bool{}
	for _, f := range s.fields {
		present += f.present
		if mostlyDigits(f.name) {
			numeric++
		}
		record := cmp.Or(f.items, &f.shape) // a list of records counts as one
		if len(record.fields) > 0 {
			records++
		}
		for _, inner := range record.fields {
			innerNames[inner.name] = true
		}
		innerFields += len(record.fields)
	}
	likeRecords := records*10 >= n*9 && innerFields*2 >= len(innerNames)*records
	seldomRecur := present < 2*n || present*20 < n*s.counts[isObject]
	return numeric == n || n >= 20 && likeRecords || n > 200 && seldomRecur
}

// mostlyDigits reports whether at least half of a name is digits, as in dates,
// or it is long and hexadecimal, as UUIDs and hashes are.
func mostlyDigits(name string) bool {
	digits := 0
	for _, r := range name {
		if unicode.IsDigit(r) {
			digits++
		}
	}
	return 2*digits >= len(name) || len(name) >= 16 && strings.Trim(name, "0123456789abcdefABCDEF-") == ""
}

// inner returns the shapes directly inside s.
func (s *shape) inner() []*shape {
	var inner []*shape
	for _, f := range s.fields {
		inner = append(inner, &f.shape)
	}
	for _, t := range []*shape{s.values, s.items} {
		if t != nil {
			inner = append(inner, t)
		}
	}
	return inner
}
