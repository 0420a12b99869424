package documents

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"
)

// A markdown is the text of an HTML or Word document, with its headings, lists and tables.
type markdown struct {
	done  strings.Builder
	line  bytes.Buffer
	cells int // how many table cells are open
}

// endLine ends a paragraph, unless that is in a table, whose rows stay on one line.
func (m *markdown) endLine() {
	if m.cells > 0 {
		if !bytes.HasSuffix(m.line.Bytes(), []byte(" ")) {
			m.line.WriteByte(' ')
		}
		return
	}
	if line := strings.TrimRight(m.line.String(), " "); strings.Trim(line, "#-| ") != "" {
		m.done.WriteString(line + "\n")
		m.line.Reset()
	} else if strings.Trim(line, "- ") != "" || line == "" { // a list's mark waits for its text
		m.line.Reset()
	}
}

// endCell ends a table cell that spans so many columns.
func (m *markdown) endCell(span string) {
	columns, _ := strconv.Atoi(span)
	m.cells--
	m.line.Truncate(len(bytes.TrimRight(m.line.Bytes(), " ")))
	m.line.WriteString(strings.Repeat(" |", min(max(columns, 1), 30)) + " ")
}

func (m *markdown) size() int { return m.done.Len() + m.line.Len() }

func (m *markdown) text() (string, error) {
	if m.endLine(); m.size() > maxText {
		return "", errTooMuchText
	}
	return m.done.String(), nil
}

func fromHTML(data []byte) (string, error) {
	// The library looks at the start alone, and would take UTF-8 that begins in ASCII for Latin-1.
	var contentType string
	if utf8.Valid(data) {
		contentType = "text/html; charset=utf-8"
	}
	var root *html.Node
	decoded, err := charset.NewReader(bytes.NewReader(append(data, '\n')), contentType)
	if err == nil {
		root, err = html.Parse(decoded)
	}
	if err != nil {
		return "", fmt.Errorf("it cannot be read as HTML: %w", err)
	}
	var m markdown
	m.addHTML(root, false)
	return m.text()
}

var (
	unseenElements = strings.Fields("head script style template svg noscript")
	blockElements  = strings.Fields("p div br hr ul ol dl dt dd table caption section article header footer nav aside main blockquote figure figcaption details summary")
	htmlSpace      = regexp.MustCompile(`[\s\x{FEFF}]+`)
)

// addHTML recurses no deeper than the parser, which bounds nesting.
func (m *markdown) addHTML(n *html.Node, preformatted bool) {
	children := func() {
		for child := range n.ChildNodes() {
			m.addHTML(child, preformatted)
		}
	}
	attribute := func(key string) string {
		if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
			return n.Attr[i].Val
		}
		return ""
	}
	block := func(before, after string) {
		m.endLine()
		m.line.WriteString(before)
		children()
		m.line.WriteString(after)
		m.endLine()
	}
	switch tag := n.Data; {
	case n.Type == html.TextNode && preformatted:
		m.line.WriteString(n.Data)
	case n.Type == html.TextNode:
		text := htmlSpace.ReplaceAllString(n.Data, " ")
		if m.line.Len() == 0 || bytes.HasSuffix(m.line.Bytes(), []byte(" ")) {
			text = strings.TrimLeft(text, " ")
		}
		m.line.WriteString(text)
	case n.Type != html.ElementNode:
		children()
	case slices.Contains(unseenElements, tag):
	case len(tag) == 2 && tag[0] == 'h' && '1' <= tag[1] && tag[1] <= '6':
		block(strings.Repeat("#", int(tag[1]-'0'))+" ", "")
	case tag == "li":
		block("- ", "")
	case tag == "tr":
		block("| ", "")
	case tag == "td" || tag == "th":
		m.cells++
		children()
		m.endCell(attribute("colspan"))
	case tag == "pre":
		preformatted = true
		block("```\n", "\n```")
	case tag == "sup": // or 10² would read as 102
		m.line.WriteByte('^')
		children()
	case tag == "del" || tag == "s":
		m.line.WriteString("~~")
		children()
		m.line.WriteString("~~")
	case tag == "img":
		m.line.WriteString(attribute("alt"))
	case slices.Contains(blockElements, tag):
		block("", "")
	default:
		children()
	}
}
