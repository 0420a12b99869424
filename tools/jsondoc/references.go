package jsondoc

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A place is a value that is a reference, or a target, or holds one. The rest
// of the document is not kept.
type place struct {
	parent   *place
	key      string
	children []*place
	exists   bool

	ref    string // as written, if this is a reference
	target *place // nil if ref leads nowhere

	visited, open bool // for findCycles
	followed      int
}

func (p *place) pointer() string {
	var keys []string
	for ; p.parent != nil; p = p.parent {
		keys = append(keys, string(jsontext.Pointer("").AppendToken(p.key)))
	}
	slices.Reverse(keys)
	return strings.Join(keys, "")
}

type edge struct {
	parent *place
	key    string
}

// An index finds the places of one document.
type index struct {
	root       *place
	edges      map[edge]*place
	named      map[string]*place // by $id, or by # and $anchor
	references []*place

	keys  [][]byte // the path of the cursor
	known []*place // the places along the start of that path, from the root
}

// readReferences returns the root place and every reference, with its target.
func readReferences(text []byte) (root *place, references []*place) {
	root = new(place)
	x := index{root: root, edges: map[edge]*place{}, named: map[string]*place{"": root}, known: []*place{root}}
	x.collect(newCursor(text), 0)
	if len(x.references) == 0 {
		return root, nil
	}
	for _, p := range x.references {
		p.target = x.resolve(p)
	}
	x.confirm(newCursor(text), root)
	for _, p := range x.references {
		if p.target != nil && !p.target.exists {
			p.target = nil
		}
	}
	return root, x.references
}

func (x *index) child(parent *place, key string) *place {
	p := x.edges[edge{parent, key}]
	if p == nil {
		p = &place{parent: parent, key: key}
		x.edges[edge{parent, key}], parent.children = p, append(parent.children, p)
	}
	return p
}

// at returns the place at a depth on the path of the cursor.
func (x *index) at(depth int) *place {
	for i := len(x.known) - 1; i < depth; i++ {
		x.known = append(x.known, x.child(x.known[i], string(x.keys[i])))
	}
	return x.known[depth]
}

func (x *index) collect(c cursor, depth int) {
	if c.kind() != '"' {
		if depth == len(x.keys) {
			x.keys = append(x.keys, nil)
		}
		c.children(func(key []byte) {
			x.keys[depth] = append(x.keys[depth][:0], key...)
			x.known = x.known[:min(len(x.known), depth+1)]
			x.collect(c, depth+1)
		})
		return
	}
	var key []byte
	if depth > 0 {
		key = x.keys[depth-1]
	}
	value := unquote(c.take())
	path, dotted := bytes.CutPrefix(value, []byte("ref:"))
	switch {
	case string(key) == "$ref", dotted && len(path) > 0 && path[0] != ' ': // not prose, as in "ref: our letter"
		p := x.at(depth)
		if p.ref == "" {
			x.references = append(x.references, p)
		}
		p.ref = string(value)
	case string(key) == "$anchor":
		x.named["#"+string(value)] = x.at(depth - 1)
	case string(key) == "$id" && len(value) > 0:
		x.named[strings.TrimSuffix(string(value), "#")] = x.at(depth - 1)
	}
}

// resolve returns the place that a reference names, whether or not it exists,
// and nil if that is in another document.
func (x *index) resolve(reference *place) *place {
	var keys []string
	p := x.root
	if path, dotted := strings.CutPrefix(reference.ref, "ref:"); dotted {
		keys = strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
	} else {
		base, fragment, _ := strings.Cut(reference.ref, "#")
		if plain, err := url.PathUnescape(fragment); err == nil {
			fragment = plain
		}
		if p = x.named[base]; p == nil {
			return nil
		}
		if fragment != "" && fragment[0] != '/' {
			return x.named["#"+fragment]
		}
		keys = slices.Collect(jsontext.Pointer(fragment).Tokens())
	}
	for _, key := range keys {
		p = x.child(p, key)
	}
	return p
}

// confirm marks the places that the document really has.
func (x *index) confirm(c cursor, p *place) {
	if p != nil {
		p.exists = true
	}
	if p == nil || len(p.children) == 0 {
		c.take()
		return
	}
	c.children(func(key []byte) { x.confirm(c, x.edges[edge{p, string(key)}]) })
}
