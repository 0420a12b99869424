package gfm

import (
	"bytes"
	"sort"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// A Span is a part of the source, with what a renderer should know of it.
type Span struct {
	Start, End int
	Value      any
}

// A Marked node holds the text of a [Span].
type Marked struct {
	ast.BaseInline
	Value any
}

// KindMarked is the kind of a [Marked] node.
var KindMarked = ast.NewNodeKind("Marked")

// Kind implements [ast.Node].
func (*Marked) Kind() ast.NodeKind { return KindMarked }

// Dump implements [ast.Node].
func (m *Marked) Dump(source []byte, level int) { ast.DumpHelper(m, source, level, nil, nil) }

// Wrap puts a [Marked] node around n.
func Wrap(n ast.Node, value any) *Marked {
	m := &Marked{Value: value}
	n.Parent().ReplaceChild(n.Parent(), n, m)
	m.AppendChild(m, n)
	return m
}

// Mark wraps the text of each span. They are in order, and do not overlap.
// A span in inline code marks all that code.
func Mark(tree ast.Node, spans []Span) {
	var texts []*ast.Text
	_ = ast.Walk(tree, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // which returns no error
		if t, ok := n.(*ast.Text); ok && entering {
			texts = append(texts, t)
		}
		return ast.WalkContinue, nil
	})
	for _, t := range texts {
		first := sort.Search(len(spans), func(i int) bool { return spans[i].End > t.Segment.Start })
		for _, span := range spans[first:] {
			if span.Start >= t.Segment.Stop {
				break
			}
			if code := t.Parent(); code.Kind() == ast.KindCodeSpan {
				if code.Parent().Kind() != KindMarked {
					Wrap(code, span.Value)
				}
				break
			}
			split(t, span.Start)
			if inside := split(t, span.End); inside != nil {
				Wrap(inside, span.Value)
			}
		}
	}
}

// split moves the text before an offset into a node of its own, which it returns.
// The rest, which may be empty, stays in t with the break that ends its line.
func split(t *ast.Text, offset int) ast.Node {
	if offset = min(offset, t.Segment.Stop); offset <= t.Segment.Start {
		return nil
	}
	head := ast.NewTextSegment(text.NewSegment(t.Segment.Start, offset))
	t.Parent().InsertBefore(t.Parent(), t, head)
	t.Segment = text.NewSegment(offset, t.Segment.Stop)
	return head
}

// Targets returns the links and images whose destination is not on the web, and so names a file.
func Targets(tree ast.Node) map[ast.Node]string {
	all := map[ast.Node]string{}
	_ = ast.Walk(tree, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // which returns no error
		var destination []byte
		switch n := n.(type) {
		case *ast.Link:
			destination = n.Destination
		case *ast.Image:
			destination = n.Destination
		}
		if entering && len(destination) > 0 && !bytes.Contains(destination, []byte("://")) {
			all[n] = string(destination)
		}
		return ast.WalkContinue, nil
	})
	return all
}
