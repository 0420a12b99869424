package documents

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
)

func fromHTML(data []byte, encoding string) (string, error) {
	if len(data) == 0 {
		return "", nil
	} else if utf8.Valid(data) { // the library looks at the start alone, and would take UTF-8 that begins in ASCII for Latin-1
		encoding = "utf-8"
	}
	var root *html.Node
	decoded, err := charset.NewReader(bytes.NewReader(data), "text/html; charset="+encoding)
	if err == nil {
		root, err = html.Parse(decoded)
	}
	if err != nil {
		return "", fmt.Errorf("it cannot be read as HTML: %w", err)
	}
	var r htmlReader
	r.add(root, surroundings{})
	return r.text()
}

var (
	unseenElements = strings.Fields("head title script style template svg noscript")
	blockElements  = strings.Fields(`p div br hr dl dt dd table caption section article header footer nav aside main
		blockquote figure figcaption details summary address center form fieldset legend option`)
	htmlSpace = regexp.MustCompile(`[\s\x{FEFF}]+`)
)

type htmlReader struct{ markdown }

// surroundings are what an element's ancestors say about it.
type surroundings struct {
	preformatted bool
	number       *int             // of the next item, in a numbered list
	tall         map[int]tallCell // by their first column
}

// A tallCell spans rows. It is repeated in each, or the cells after it would stand under the wrong headers.
type tallCell struct {
	text              string
	columns, rowsLeft int
}

func attribute(n *html.Node, key string) string {
	if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
		return n.Attr[i].Val
	}
	return ""
}

// add recurses no deeper than the parser, which bounds nesting.
func (r *htmlReader) add(n *html.Node, around surroundings) {
	inline := func(before, after string) {
		r.write(before)
		for child := range n.ChildNodes() {
			r.add(child, around)
		}
		r.write(after)
	}
	block := func(before, after string) {
		r.endLine()
		inline(before, after)
		r.endLine()
	}
	marked := func(mark string) {
		r.mark = mark
		block("", "")
		r.mark = ""
	}
	switch tag := n.Data; {
	case n.Type == html.TextNode && around.preformatted:
		r.write(n.Data)
	case n.Type == html.TextNode:
		text := htmlSpace.ReplaceAllString(n.Data, " ")
		if r.line.Len() == 0 || bytes.HasSuffix(r.line.Bytes(), []byte(" ")) {
			text = strings.TrimLeft(text, " ")
		}
		r.write(text)
	case n.Type != html.ElementNode:
		inline("", "")
	case slices.Contains(unseenElements, tag):
	case len(tag) == 2 && tag[0] == 'h' && '1' <= tag[1] && tag[1] <= '6':
		marked(strings.Repeat("#", int(tag[1]-'0')) + " ")
	case tag == "ul" || tag == "ol":
		around.number = nil
		if tag == "ol" && cmp.Or(attribute(n, "type"), "1") == "1" {
			start, _ := strconv.Atoi(cmp.Or(attribute(n, "start"), "1"))
			around.number = &start
		}
		block("", "")
	case tag == "li" && around.number != nil:
		if value, err := strconv.Atoi(attribute(n, "value")); err == nil {
			*around.number = value
		}
		marked(fmt.Sprintf("%d. ", *around.number))
		*around.number++
	case tag == "li":
		marked("- ")
	case tag == "thead" || tag == "tbody" || tag == "tfoot": // the parser puts every row in one
		around.tall = map[int]tallCell{}
		inline("", "")
	case tag == "tr" && around.tall != nil:
		r.addRow(n, around)
	case tag == "pre":
		around.preformatted = true
		block("```\n", "\n```")
	case tag == "sup": // or 10² would read as 102
		inline("^", "")
	case tag == "del" || tag == "s" || tag == "strike":
		inline("~~", "~~")
	case tag == "img":
		r.write(attribute(n, "alt"))
	case slices.Contains(blockElements, tag):
		block("", "")
	default:
		inline("", "")
	}
}

func (r *htmlReader) addRow(row *html.Node, around surroundings) {
	r.endLine()
	r.write("| ")
	column := 0
	repeatTall := func() {
		for cell := around.tall[column]; cell.rowsLeft > 0 && r.size() <= maxText; cell = around.tall[column] {
			r.write(cell.text)
			cell.rowsLeft--
			around.tall[column] = cell
			column += cell.columns
		}
	}
	for cell := range row.ChildNodes() {
		if cell.DataAtom != atom.Td && cell.DataAtom != atom.Th {
			continue
		}
		repeatTall()
		start, width := r.line.Len(), columns(attribute(cell, "colspan"))
		r.cells++
		r.add(cell, around)
		r.endCell(width)
		if rows, _ := strconv.Atoi(attribute(cell, "rowspan")); rows > 1 {
			around.tall[column] = tallCell{string(r.line.Bytes()[start:]), width, rows - 1}
		}
		column += width
	}
	repeatTall()
	r.endLine()
}
