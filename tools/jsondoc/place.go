package jsondoc

import (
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
	byKey    map[string]*place // of the children, once they are many

	ref    string    // as written, if this is a reference
	target *place    // nil if ref leads nowhere
	own    *resource // if it has an $id

	exists bool // it has been seen in the document
	asked  bool // a reference leads to it or below it, to a place that has not

	visited, open bool // for findCycles
	followed      int32
}

// fewChildren is how many are found sooner in a list than in a map.
const fewChildren = 8

// find returns the child with a key, or nil.
func find[Key string | []byte](p *place, key Key) *place {
	if p.byKey != nil {
		return p.byKey[string(key)]
	}
	for _, child := range p.children {
		if child.key == string(key) {
			return child
		}
	}
	return nil
}

// child returns the child with a key, which it adds if need be.
func (p *place) child(key string) *place {
	child := find(p, key)
	if child != nil {
		return child
	}
	child = &place{parent: p, key: key}
	p.children = append(p.children, child)
	if p.byKey != nil {
		p.byKey[key] = child
	} else if len(p.children) > fewChildren {
		p.byKey = map[string]*place{}
		for _, c := range p.children {
			p.byKey[c.key] = c
		}
	}
	return child
}

func (p *place) pointer() string {
	var keys []string
	for ; p.parent != nil; p = p.parent {
		keys = append(keys, string(jsontext.Pointer("").AppendToken(p.key)))
	}
	slices.Reverse(keys)
	return strings.Join(keys, "")
}
