package audit

import (
	"html/template"
	"net/url"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"

	"github.com/reckon/reckon/internal/termtext"
)

// Prose returns a model's Markdown as HTML that loads and runs nothing. HTML in
// it is shown as text, an image becomes a link, and only links to the web or
// to mail are kept. It is styled inside an element of class "prose".
func Prose(markdown string) template.HTML {
	var out strings.Builder
	if tangled(markdown) || converter().Convert([]byte(markdown), &out) != nil {
		return template.HTML(`<p class="plain">` + template.HTMLEscapeString(termtext.Clean(markdown)) + `</p>`)
	}
	return template.HTML(termtext.Clean(out.String())) // afterwards, as entities can spell controls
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

var converter = sync.OnceValue(func() goldmark.Markdown {
	// The default parsers, less those of HTML.
	blocks := []util.PrioritizedValue{
		util.Prioritized(parser.NewSetextHeadingParser(), 100), util.Prioritized(parser.NewThematicBreakParser(), 200),
		util.Prioritized(parser.NewListParser(), 300), util.Prioritized(parser.NewListItemParser(), 400),
		util.Prioritized(parser.NewCodeBlockParser(), 500), util.Prioritized(parser.NewATXHeadingParser(), 600),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 700), util.Prioritized(parser.NewBlockquoteParser(), 800),
		util.Prioritized(parser.NewParagraphParser(), 1000),
	}
	inlines := []util.PrioritizedValue{
		util.Prioritized(parser.NewCodeSpanParser(), 100), util.Prioritized(parser.NewLinkParser(), 200),
		util.Prioritized(parser.NewEmphasisParser(), 500),
	}
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(blocks...), parser.WithInlineParsers(inlines...),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...))),
		// No strikethrough: models write a tilde for "about".
		goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(inert{}, 0))),
	)
})

// inert renders the nodes that could do harm, and code.
type inert struct{}

func (inert) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindLink, func(w util.BufWriter, _ []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		return link(w, n.(*ast.Link).Destination, "", entering)
	})
	r.Register(ast.KindImage, func(w util.BufWriter, _ []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		return link(w, n.(*ast.Image).Destination, "Image: ", entering)
	})
	r.Register(ast.KindFencedCodeBlock, func(w util.BufWriter, text []byte, n ast.Node, entering bool) (_ ast.WalkStatus, err error) {
		if entering {
			code := source{strings.ToLower(string(n.(*ast.FencedCodeBlock).Language(text))), string(n.Lines().Value(text))}
			_, err = w.WriteString("<pre><code>" + string(highlight(code)) + "</code></pre>\n")
		}
		return ast.WalkContinue, err
	})
}

func link(w util.BufWriter, destination []byte, prefix string, entering bool) (ast.WalkStatus, error) {
	target := string(util.URLEscape(destination, true))
	open, end := "", ""
	if onWeb(target) {
		open, end = `<a rel="noreferrer nofollow" href="`+template.HTMLEscapeString(target)+`">`, "</a>"
	}
	if entering {
		end = open + prefix
	}
	_, err := w.WriteString(end)
	return ast.WalkContinue, err
}

func onWeb(target string) bool {
	u, err := url.Parse(target)
	return err == nil && (u.Scheme == "mailto" || (u.Scheme == "https" || u.Scheme == "http") && u.Host != "")
}
