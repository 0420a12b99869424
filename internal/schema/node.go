package schema

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A node is a JSON value that keeps the order of members and the spelling of
// numbers. Schemas and the values that they check are both held as nodes.
type node struct {
	kind jsontext.Kind
	name string // as a member of an object
	text string // of a scalar, as written
	kids []node
}

var no = node{kind: 'f', text: "false"}

func object(members ...node) node { return node{kind: '{', kids: members} }
func array(items ...node) node    { return node{kind: '[', kids: items} }
func integer(n int64) node        { return node{kind: '0', text: strconv.FormatInt(n, 10)} }
func str(s string) node           { return node{kind: '"', text: string(appendQuoted(nil, s))} }

// as returns n as the member of that name.
func (n node) as(name string) node {
	n.name = name
	return n
}

// get returns the member of that name, or nil. n may be nil.
func (n *node) get(name string) *node {
	if n.is('{') {
		for i := range n.kids {
			if n.kids[i].name == name {
				return &n.kids[i]
			}
		}
	}
	return nil
}

func (n *node) is(kind jsontext.Kind) bool { return n != nil && n.kind == kind }

// list returns the items or members of n, which may be nil.
func (n *node) list() []node {
	if n == nil {
		return nil
	}
	return n.kids
}

func (n *node) set(name string, v node) {
	if old := n.get(name); old != nil {
		*old = v.as(name)
	} else {
		n.kids = append(n.kids, v.as(name))
	}
}

func (n *node) remove(names ...string) {
	n.kids = slices.DeleteFunc(n.kids, func(m node) bool { return slices.Contains(names, m.name) })
}

func (n node) clone() node {
	n.kids = slices.Clone(n.kids)
	for i := range n.kids {
		n.kids[i] = n.kids[i].clone()
	}
	return n
}

// str returns the content of a string, and "" for anything else. Strings are
// unquoted only here, since most are never looked into.
func (n *node) str() string {
	if !n.is('"') {
		return ""
	}
	return unquote(n.text)
}

// strs returns the strings of an array, or a lone string as a list of one.
func (n *node) strs() []string {
	if n.is('"') {
		return []string{n.str()}
	}
	out := make([]string, len(n.list()))
	for i := range out {
		out[i] = n.kids[i].str()
	}
	return out
}

func strs(list []string) node {
	out := array()
	for _, s := range list {
		out.kids = append(out.kids, str(s))
	}
	return out
}

func unquote(quoted string) string {
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1]
	}
	b, _ := jsontext.AppendUnquote(nil, quoted) // the only error left is bad Unicode, which is replaced
	return string(b)
}

func appendQuoted(b []byte, s string) []byte {
	b, _ = jsontext.AppendQuote(b, s) // as in unquote
	return b
}

// encode appends n as compact JSON, with no broken Unicode.
func (n *node) encode(b []byte) []byte {
	if n.kind == '"' && (strings.Contains(n.text, `\u`) || !utf8.ValidString(n.text)) {
		return appendQuoted(b, n.str())
	}
	if n.kind != '{' && n.kind != '[' {
		return append(b, n.text...)
	}
	b = append(b, byte(n.kind))
	for i := range n.kids {
		if i > 0 {
			b = append(b, ',')
		}
		if n.kind == '{' {
			b = append(appendQuoted(b, n.kids[i].name), ':')
		}
		b = n.kids[i].encode(b)
	}
	if n.kind == '{' {
		return append(b, '}')
	}
	return append(b, ']')
}

// canonical returns a copy of n that is spelled as every equal value is.
func (n node) canonical() node {
	switch n.kind {
	case '"':
		if strings.Contains(n.text, `\`) {
			n.text = str(n.str()).text
		}
	case '0':
		n.text = parseDecimal(n.text).String()
	case '{', '[':
		n.kids = slices.Clone(n.kids)
		for i := range n.kids {
			n.kids[i] = n.kids[i].canonical()
		}
		slices.SortStableFunc(n.kids, func(a, b node) int { return strings.Compare(a.name, b.name) })
	}
	return n
}

// key is the same for two nodes exactly when they are equal as JSON.
func (n *node) key() string {
	c := n.canonical()
	if c.text != "" {
		return c.text
	}
	return string(c.encode(nil))
}

type parser struct {
	decoder jsontext.Decoder
	input   bytes.Buffer
	source  string
	stack   []node // the children of every open container
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

// parse accepts what encoding/json does. A repeated member is kept each time,
// so that whichever one a tool reads has been checked.
func parse(text []byte) (*node, error) {
	p := parsers.Get().(*parser)
	defer func() {
		if len(text) < 1<<20 {
			parsers.Put(p)
		}
	}()
	p.input, p.source, p.stack = *bytes.NewBuffer(text), string(text), p.stack[:0]
	p.decoder.Reset(&p.input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	v, err := p.value()
	if errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	}
	if err == nil && strings.TrimLeft(p.source[p.decoder.InputOffset():], " \t\r\n") != "" {
		err = errors.New("more text follows the value")
	}
	return &v, err
}

func (p *parser) value() (node, error) {
	kind := p.decoder.PeekKind()
	if kind != '{' && kind != '[' {
		raw, err := p.decoder.ReadValue()
		if err != nil {
			return node{}, err
		}
		end := int(p.decoder.InputOffset())
		return node{kind: kind, text: p.source[end-len(raw) : end]}, nil
	}
	if _, err := p.decoder.ReadToken(); err != nil {
		return node{}, err
	}
	start := len(p.stack)
	for next := p.decoder.PeekKind(); next != '}' && next != ']'; next = p.decoder.PeekKind() {
		var name string
		if kind == '{' {
			n, err := p.value()
			if err != nil {
				return node{}, err
			}
			name = n.str()
		}
		kid, err := p.value()
		if err != nil {
			return node{}, err
		}
		p.stack = append(p.stack, kid.as(name))
	}
	n := node{kind: kind, kids: slices.Clone(p.stack[start:])}
	p.stack = p.stack[:start]
	_, err := p.decoder.ReadToken()
	return n, err
}
