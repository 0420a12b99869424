package jsondoc

import (
	"bytes"
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxAddress bounds the base of a relative $id, which would else be copied into each.
const maxAddress = 2000

// An index finds the references of one document, and their targets.
type index struct {
	root       *place
	references []*place
	anchors    map[*place]string

	resources map[string]*resource // by $id, as written and as resolved
	anchored  map[anchor]*place

	keys  [][]byte // the path of the cursor
	known []*place // the places along the start of that path, from the root
	path  []string // of the reference that is being resolved
}

// A resource is the document, or a part of it that has an $id. The pointers and
// anchors inside it start from there.
type resource struct {
	*place
	address string // as written, until index.name has resolved it
}

type anchor struct {
	in   *place
	name string
}

// readReferences returns the root place and every reference, with its target.
func readReferences(text []byte) (root *place, references []*place) {
	root = &place{exists: true}
	x := index{
		root: root, known: []*place{root}, anchors: map[*place]string{},
		resources: map[string]*resource{}, anchored: map[anchor]*place{},
	}
	x.collect(newCursor(text), 0)
	whole := &resource{place: root}
	x.name(root, whole)
	x.link(root, whole)
	if root.asked {
		confirm(newCursor(text), root)
	}
	for _, p := range x.references {
		if p.target != nil && !p.target.exists {
			p.target = nil
		}
	}
	return root, x.references
}

// at returns the place at a depth on the path of the cursor.
func (x *index) at(depth int) *place {
	for i := len(x.known) - 1; i < depth; i++ {
		p := x.known[i].child(string(x.keys[i]))
		p.exists, x.known = true, append(x.known, p)
	}
	return x.known[depth]
}

// collect makes places of the references, and of the objects that have a name.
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
		p.ref = cmp.Or(string(value), "#")
	case string(key) == "$anchor", string(key) == "$dynamicAnchor":
		x.anchors[x.at(depth-1)] = string(value)
	case string(key) == "$id":
		id, name, _ := strings.Cut(string(value), "#")
		if id != "" {
			p := x.at(depth - 1)
			p.own = &resource{p, id}
		}
		if name != "" { // an anchor, before draft 2019-09
			x.anchors[x.at(depth-1)] = name
		}
	}
}

// name enters the resources and anchors in and below p, which lies in r.
func (x *index) name(p *place, r *resource) {
	if p.own != nil {
		id := p.own.address
		p.own.address = r.absolute(id)
		if p.own.address != id && x.resources[id] == nil {
			x.resources[id] = p.own
		}
		r, x.resources[p.own.address] = p.own, p.own
	}
	if name, ok := x.anchors[p]; ok {
		x.anchored[anchor{r.place, name}] = p
	}
	for _, child := range p.children {
		x.name(child, r)
	}
}

// absolute resolves an address as a link in r. One that is no URL stays as it is.
func (r *resource) absolute(address string) string {
	if len(r.address) > maxAddress || !strings.ContainsAny(r.address, ":/") {
		return address
	}
	u, err := url.Parse(r.address)
	if err == nil {
		u, err = u.Parse(address)
	}
	if err != nil {
		return address
	}
	return strings.TrimPrefix(u.String(), "/") // which Parse adds to a relative base
}

// link gives a target, which may not exist, to the references in and below p, which lies in r.
func (x *index) link(p *place, r *resource) {
	r = cmp.Or(p.own, r)
	if p.ref != "" {
		p.target = x.resolve(p.ref, r)
	}
	for _, child := range p.children {
		x.link(child, r)
	}
}

// resolve returns the place that a reference in r names, and nil if that is in another document.
func (x *index) resolve(ref string, r *resource) *place {
	if path, dotted := strings.CutPrefix(ref, "ref:"); dotted {
		x.path = slices.AppendSeq(x.path[:0], strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }))
		return descend(x.root, x.path)
	}
	address, fragment, _ := strings.Cut(ref, "#")
	if address != "" {
		r = cmp.Or(x.resources[r.absolute(address)], x.resources[address])
		if r == nil {
			return nil
		}
	}
	if plain, err := url.PathUnescape(fragment); err == nil {
		fragment = plain
	}
	if fragment != "" && fragment[0] != '/' {
		return x.anchored[anchor{r.place, fragment}]
	}
	x.path = slices.AppendSeq(x.path[:0], jsontext.Pointer(fragment).Tokens())
	return descend(r.place, x.path)
}

// descend returns the place that keys lead to from p, or nil if no document is so deep.
func descend(p *place, keys []string) *place {
	if len(keys) > maxDepth {
		return nil
	}
	for _, key := range keys {
		p = p.child(key)
	}
	for above := p; !p.exists && above != nil && !above.asked; above = above.parent {
		above.asked = true
	}
	return p
}

// confirm marks which of the places that were asked for the document really has.
func confirm(c cursor, p *place) {
	if p != nil {
		p.exists = true
	}
	if p == nil || !p.asked {
		c.take()
		return
	}
	c.children(func(key []byte) { confirm(c, find(p, key)) })
}
