// Package gfm parses a model's Markdown for the terminal and for pages. It is
// GitHub's flavour, less whatever would hide or change what the model wrote:
//
//   - HTML, and the definition of a link or footnote, are text;
//   - a tilde means "about", and strikes nothing out;
//   - the stars in 2*3*4 multiply;
//   - a table's row keeps what goes beyond its last column.
package gfm

import (
	"bytes"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Parse returns the tree of source, or nil if it would be slow to parse and is best shown as it is.
func Parse(source []byte) ast.Node {
	if tangled(string(source)) {
		return nil
	}
	tree := grammar().Parse(text.NewReader(source))
	_ = ast.Walk(tree, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // which returns no error
		if row, ok := n.(*east.TableRow); ok && entering {
			keepSurplus(row.LastChild(), source)
		}
		return ast.WalkContinue, nil
	})
	return tree
}

var grammar = sync.OnceValue(func() parser.Parser {
	at := util.Prioritized
	return parser.NewParser(
		parser.WithBlockParsers(
			at(parser.NewSetextHeadingParser(), 100), at(parser.NewThematicBreakParser(), 200), at(parser.NewListParser(), 300),
			at(parser.NewListItemParser(), 400), at(parser.NewCodeBlockParser(), 500), at(parser.NewATXHeadingParser(), 600),
			at(parser.NewFencedCodeBlockParser(), 700), at(parser.NewBlockquoteParser(), 800), at(parser.NewParagraphParser(), 1000)),
		parser.WithInlineParsers(at(parser.NewCodeSpanParser(), 100), at(parser.NewLinkParser(), 200), at(emphasis{parser.NewEmphasisParser()}, 500)),
		parser.WithParagraphTransformers(at(extension.NewTableParagraphTransformer(), 200)),
		parser.WithASTTransformers(at(extension.NewTableASTTransformer(), 0)))
})

// emphasis leaves alone a star between two operands, and two before an exponent.
type emphasis struct{ parser.InlineParser }

func (e emphasis) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	line, at := block.PeekLine()
	rest := bytes.TrimLeft(line, "*")
	if stars, before := len(line)-len(rest), block.PrecendingCharacter(); len(rest) > 0 && isOperand(before, ')') {
		if stars == 1 && isOperand(rune(rest[0]), '(') || stars == 2 && util.IsNumeric(rest[0]) {
			block.Advance(stars)
			return ast.NewTextSegment(at.WithStop(at.Start + stars))
		}
	}
	return e.InlineParser.Parse(parent, block, pc)
}

// isOperand takes only ASCII, since scripts without spaces have emphasis between letters.
func isOperand(r, bracket rune) bool { return r == bracket || r < 0x80 && util.IsAlphaNumeric(byte(r)) }

// keepSurplus adds the rest of its line to the last cell of a row.
func keepSurplus(cell ast.Node, source []byte) {
	if cell.Lines().Len() == 0 { // the row was short
		return
	}
	from := cell.Lines().At(0).Stop
	rest, _, _ := bytes.Cut(source[from:], []byte("\n"))
	if rest = bytes.TrimRight(rest, "| \t\r"); len(rest) > 0 {
		cell.AppendChild(cell, ast.NewTextSegment(text.NewSegment(from, from+len(rest))))
	}
}

// tangled reports whether a paragraph is one of those that take quadratic time
// or space: thick with markup, deeply nested, or a wide table of missing cells.
func tangled(markdown string) bool {
	const mostMarks, deepest = 5000, 100
	marks, lines, columns, size := 0, 0, 0, 0
	for line := range strings.Lines(markdown) {
		if strings.Trim(line, " \t\r\n") == "" {
			marks, lines, columns, size = 0, 0, 0, 0
			continue
		}
		for _, mark := range []string{"[", "]", "*", "_", "`", ">"} {
			marks += strings.Count(line, mark)
		}
		lines, columns, size = lines+1, max(columns, strings.Count(line, "|")), size+len(line)
		markers := line[:len(line)-len(strings.TrimLeft(line, " \t>-+*0123456789.)"))]
		if marks > mostMarks || len(strings.Fields(markers)) > deepest || lines*columns > 4*size {
			return true
		}
	}
	return false
}
