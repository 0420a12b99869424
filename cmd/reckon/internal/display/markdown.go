package display

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"

	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/internal/gfm"
	"github.com/reckon/reckon/record"
)

// markdown renders a document as lines of at most the width. Glamour would do
// this too, but it loads syntax highlighters for 25 ms as any command starts.
// Of the figures, it marks those that are not traced, and those from a model's answers.
func markdown(source string, width int, all ...record.Figure) []string {
	d := document(clean(source))
	if tree := gfm.Parse(d); tree != nil {
		var doubts []gfm.Span
		for _, f := range figures.Relocate(all, source, string(d)) {
			if f.Untraced() || f.FromModel {
				doubts = append(doubts, gfm.Span{Start: f.Start, End: f.Start + len(f.Text), Value: f.FromModel})
			}
		}
		gfm.Mark(tree, doubts)
		return d.blocks(tree, width, true)
	}
	return chop(string(d), width)
}

// A document is the source that a tree's nodes point into.
type document []byte

func (d document) blocks(parent ast.Node, width int, spaced bool) (lines []string) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if spaced && len(lines) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, d.block(n, width)...)
	}
	return lines
}

func (d document) block(node ast.Node, width int) []string {
	switch n := node.(type) {
	case *ast.Heading:
		title := bold.of(d.inline(n))
		if n.Level <= 2 {
			title = cyan.of(title)
		}
		return wrap(title, prose(width))
	case *ast.Paragraph, *ast.TextBlock:
		return wrap(d.inline(n), prose(width))
	case *ast.List:
		return d.list(n, width)
	case *ast.Blockquote:
		bar := faint.of("│") + " "
		return hang(bar, bar, d.blocks(n, inset(width, 2), true))
	case *ast.ThematicBreak:
		return []string{faint.of(strings.Repeat("─", min(width, 40)))}
	case *east.Table:
		return d.table(n, width)
	}
	return hang("  ", "  ", cyan.each(chop(strings.TrimRight(string(node.Lines().Value(d)), "\n"), inset(width, 2))))
}

func (d document) list(list *ast.List, width int) (lines []string) {
	number := list.Start
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		marker := "• "
		if list.IsOrdered() {
			marker, number = fmt.Sprintf("%d. ", number), number+1
		}
		if !list.IsTight && len(lines) > 0 {
			lines = append(lines, "")
		}
		indent := ansi.StringWidth(marker)
		lines = append(lines, hang(marker, strings.Repeat(" ", indent), d.blocks(item, inset(prose(width), indent), !list.IsTight))...)
	}
	return lines
}

func (d document) inline(parent ast.Node) string {
	var out strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		out.WriteString(d.span(node))
	}
	return out.String()
}

func (d document) span(node ast.Node) string {
	switch n := node.(type) {
	case *ast.Text:
		words := string(n.Value(d))
		if !n.IsRaw() {
			words = lineBreaks.Replace(unescape(n.Value(d)))
		}
		if n.HardLineBreak() || n.SoftLineBreak() { // models end a line where they mean one to end
			words += "\n"
		}
		return words
	case *gfm.Marked:
		if n.Value.(bool) {
			return d.inline(n) + yellow.of("†")
		}
		return yellow.of(d.inline(n) + "[?]")
	case *ast.CodeSpan:
		return cyan.of(d.inline(n))
	case *ast.Emphasis:
		if n.Level == 1 {
			return italic.of(d.inline(n))
		}
		return bold.of(d.inline(n))
	case *ast.Link:
		return link(d.inline(n), unescape(n.Destination))
	case *ast.Image:
		return link(d.inline(n), unescape(n.Destination))
	}
	return d.inline(node)
}

// lineBreaks are the only way to begin a new line within a cell.
var lineBreaks = strings.NewReplacer("<br>", "\n", "<br/>", "\n", "<br />", "\n")

// unescape cleans again, because an entity such as &#27; can spell any character.
func unescape(source []byte) string {
	return clean(string(util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(source)))))
}

// link always shows where it leads.
func link(label, target string) string {
	if label == target || label == "" {
		return underline.of(target)
	}
	return label + " (" + underline.of(target) + ")"
}

func (d document) table(table *east.Table, width int) []string {
	var rows [][]string
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells = append(cells, d.inline(cell))
		}
		rows = append(rows, cells)
	}
	return grid(rows, func(column int) bool { return table.Alignments[column] == east.AlignRight }, width)
}
