package audit

import (
	"html/template"
	"net/url"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"

	"github.com/reckon/reckon/internal/gfm"
	"github.com/reckon/reckon/internal/termtext"
)

// Prose returns a model's Markdown as HTML that loads and runs nothing. HTML in
// it is shown as text, an image becomes a link, and only links to the web or
// to mail are kept. It is styled inside an element of class "prose".
func Prose(markdown string) template.HTML { return proseWith(markdown, func(ast.Node) {}) }

// proseWith lets edit change the tree before it is rendered.
func proseWith(markdown string, edit func(tree ast.Node)) template.HTML {
	var out strings.Builder
	source := []byte(markdown)
	tree := gfm.Parse(source)
	if tree != nil {
		edit(tree)
	}
	if tree == nil || proseRenderer().Render(&out, source, tree) != nil {
		return template.HTML(`<p class="plain">` + template.HTMLEscapeString(termtext.Clean(markdown)) + `</p>`)
	}
	return template.HTML(termtext.Clean(out.String())) // afterwards, as entities can spell controls
}

var proseRenderer = sync.OnceValue(func() renderer.Renderer {
	tables := extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	return renderer.NewRenderer(renderer.WithNodeRenderers(
		util.Prioritized(inert{}, 0), util.Prioritized(tables, 500), util.Prioritized(html.NewRenderer(), 1000)))
})

// tags are the report's own HTML around a part of an answer.
type tags struct{ open, end string }

// inert renders the nodes that could do harm, and code.
type inert struct{}

func (inert) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindLink, func(w util.BufWriter, _ []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		return link(w, n.(*ast.Link).Destination, "", entering)
	})
	r.Register(ast.KindImage, func(w util.BufWriter, _ []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		return link(w, n.(*ast.Image).Destination, "Image: ", entering)
	})
	r.Register(gfm.KindMarked, func(w util.BufWriter, _ []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		tags := n.(*gfm.Marked).Value.(tags)
		if !entering {
			tags.open = tags.end
		}
		_, err := w.WriteString(tags.open)
		return ast.WalkContinue, err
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
