package schema

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A step leads from a container to one of its children.
type step struct {
	parent *node
	index  int
}

// place returns the JSON Pointer of a path as the start of a message.
func place(path []step) string {
	if len(path) == 0 {
		return ""
	}
	if len(path) > 16 {
		return strings.TrimSuffix(place(path[:8]), ": ") + "/…" + place(path[len(path)-8:])
	}
	var p jsontext.Pointer
	for _, s := range path {
		if s.parent.kind == '[' {
			p = p.AppendToken(strconv.Itoa(s.index))
		} else {
			quoted := strconv.Quote(clip(s.parent.kids[s.index].name, 60)) // keeps the message on one line
			p = p.AppendToken(quoted[1 : len(quoted)-1])
		}
	}
	return string(p) + ": "
}

// pathTo returns the path from n to a node inside it, or nil.
func pathTo(n, target *node) []step {
	for i := range n.kids {
		if rest := pathTo(&n.kids[i], target); rest != nil || &n.kids[i] == target {
			return append([]step{{n, i}}, rest...)
		}
	}
	return nil
}

// String describes a value for a message, briefly whatever its size.
func (n *node) String() string {
	switch n.kind {
	case '{', '[':
		return typeOf(n.kind).String()
	case '"':
		return strconv.Quote(clip(n.str(), 40))
	}
	return clip(n.text, 40)
}

// brief returns the start of n's JSON, for showing part of a schema.
func (n *node) brief() string { return clip(string(n.encode(nil)), 80) }

func clip(s string, characters int) string {
	for i := range s {
		characters--
		if characters < 0 {
			return s[:i] + "…"
		}
	}
	return s
}

// listOf joins the first of n items.
func listOf(n int, item func(i int) string) string {
	const most = 20
	items := make([]string, min(n, most))
	for i := range items {
		items[i] = item(i)
	}
	if n > most {
		items = append(items, fmt.Sprintf("and %d more", n-most))
	}
	return strings.Join(items, ", ")
}
