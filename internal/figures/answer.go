package figures

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"

	"github.com/reckon/reckon/internal/gfm"
)

// A document is an answer, read for its figures.
type document struct {
	source   string
	passages []*passage
	claims   []*claim
	heading  string    // the latest
	scales   []float64 // that the text so far has announced, as in "all in thousands"
}

// A passage is a sentence, a cell of a table or a value of JSON.
type passage struct {
	source string
	text   string // without markup, in narrow characters
	origin []int  // for each byte of text, its place in source
	code   []bool // for each byte of text, whether it is code or a link's target
	header string // of its column
	cell   bool

	assumes, namesMethod bool // by its words, once it is known to have a figure

	*statement
}

// A statement is a sentence or a row: what its figures are said to be about.
type statement struct {
	texts  []string
	words  context  // of texts
	around []string // the paragraph, and what leads up to it
	wider  context  // of texts and around, once it is needed
	claims []*claim
}

func newStatement(texts []string, around ...string) *statement {
	return &statement{texts: texts, words: contextOf(texts...), around: around}
}

func (s *statement) widerWords() context {
	if s.wider == nil {
		s.wider = contextOf(slices.Concat(s.texts, s.around)...)
	}
	return s.wider
}

func read(answer string) *document {
	d := &document{source: answer}
	if trimmed := strings.TrimSpace(answer); isContainer(trimmed) {
		root := gjson.Parse(trimmed)
		root.Index = strings.Index(answer, trimmed)
		d.readJSON(root, "", 0)
	} else if tree := gfm.Parse([]byte(answer)); tree != nil {
		d.readBlocks(tree, "")
	} else {
		start := 0
		for line := range strings.Lines(answer) {
			var in inline
			in.addText(answer, start, start+len(line), false)
			d.readParagraph(&in, "")
			start += len(line)
		}
	}
	return d
}

// readBlocks reads the blocks under a node. The lead is the text of the list item that they belong to.
func (d *document) readBlocks(parent ast.Node, lead string) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch n.Kind() {
		case ast.KindHeading, ast.KindParagraph, ast.KindTextBlock:
			in := d.inlineOf(n)
			if n.Kind() == ast.KindHeading {
				d.heading = string(in.text)
			}
			d.readParagraph(in, lead)
			lead = string(in.text)
		case east.KindTable:
			d.readTable(n, lead)
		default:
			d.readBlocks(n, lead)
		}
	}
}

// inline is the text of one block.
type inline struct {
	prose
	code []bool
}

func (in *inline) addText(source string, start, end int, code bool) {
	in.add(source, start, end)
	for len(in.code) < len(in.text) {
		in.code = append(in.code, code)
	}
}

func (in *inline) addSpace(origin int) {
	in.put(origin, ' ')
	in.code = append(in.code, false)
}

func (d *document) inlineOf(block ast.Node) *inline {
	in, end := &inline{}, 0
	if block.Lines().Len() > 0 {
		end = block.Lines().At(0).Start
	}
	target := func(destination []byte) {
		if i := strings.Index(d.source[end:], string(destination)); i >= 0 {
			start := end + i
			end = start + len(destination)
			in.addSpace(start)
			in.addText(d.source, start, end, true)
			in.addSpace(end)
		}
	}
	_ = ast.Walk(block, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // which returns no error
		switch n := n.(type) {
		case *ast.Text:
			if entering {
				end = n.Segment.Stop
				in.addText(d.source, n.Segment.Start, end, n.Parent().Kind() == ast.KindCodeSpan)
				if n.SoftLineBreak() || n.HardLineBreak() {
					in.addSpace(end)
					in.addSpace(end) // two, so that the digits of two lines are no groups of one number
				}
			}
		case *ast.Link:
			if !entering {
				target(n.Destination)
			}
		case *ast.Image:
			if !entering {
				target(n.Destination)
			}
		}
		return ast.WalkContinue, nil
	})
	return in
}

// nearby is how many bytes before a sentence can say what it is about.
const nearby = 400

// partJSON turns the commas between the values of any JSON within prose into
// semicolons, so that [4,10,6.41] is not read as numbers with decimal commas.
func partJSON(text []byte) {
	for {
		start := bytes.IndexAny(text, "[{")
		if start < 0 {
			return
		}
		text = text[start:]
		var commas []int
		end, depth, quoted := 0, 0, false
		for ; end < len(text) && (end == 0 || depth > 0); end++ {
			switch c := text[end]; {
			case c == '"':
				quoted = !quoted
			case quoted && c == '\\':
				end++
			case quoted:
			case c == '[' || c == '{':
				depth++
			case c == ']' || c == '}':
				depth--
			case c == ',':
				commas = append(commas, end)
			}
		}
		end = min(end, len(text))
		if json.Valid(text[:end]) {
			for _, i := range commas {
				text[i] = ';'
			}
		}
		text = text[end:]
	}
}

func (d *document) readParagraph(in *inline, lead string) {
	partJSON(in.text)
	text := string(in.text)
	if scales := announcedScales(text); scales != nil {
		d.scales = scales
	}
	for start := 0; start < len(text); {
		end := sentenceEnd(text, start)
		s := newStatement([]string{text[start:end]}, text[max(start-nearby, 0):start], lead[max(len(lead)-nearby, 0):], d.heading)
		d.add(&passage{text: text[start:end], origin: in.origin[start:end], code: in.code[start:end], statement: s})
		start = end
	}
}

var abbreviations = set("vs approx no mr mrs ms dr st inc ltd co jan feb mar apr jun jul aug sep sept oct nov dec")

func sentenceEnd(text string, start int) int {
	for i, r := range text[start:] {
		i += start
		dotted := isLetter(at(text, i-1)) && at(text, i-2) == '.' // as in e.g. and U.S., unlike a unit: 394 g.
		if r == '。' || strings.ContainsRune(".!?", r) && at(text, i+1) == ' ' && !dotted && !abbreviations[wordBefore(text, i)] {
			return i + utf8.RuneLen(r)
		}
	}
	return len(text)
}

// announcedScales returns the scales that a paragraph gives for the table after it.
func announcedScales(text string) (scales []float64) {
	text = strings.ToLower(text)
	for _, phrase := range []string{"thousands", "millions", "billions", "万元", "亿元"} {
		if i := strings.Index(text, phrase); i >= 0 && !isDigit(at(text, i-1)) {
			scales = append(scales, scalesIn(phrase)...)
		}
	}
	return scales
}

func (d *document) readTable(table ast.Node, lead string) {
	var headers []string
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []*inline
		var texts []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			in := d.inlineOf(cell)
			cells, texts = append(cells, in), append(texts, string(in.text))
		}
		if headers == nil {
			headers = texts
			continue
		}
		s := newStatement(texts, lead[max(len(lead)-nearby, 0):], d.heading)
		for i, in := range cells {
			d.add(&passage{text: texts[i], origin: in.origin, code: in.code, header: headers[i], cell: true, statement: s})
		}
	}
}

// deepestJSON bounds the time for nested JSON, each level of which is read again.
const deepestJSON = 32

// readJSON takes each object or array as a row, and its keys as headers.
func (d *document) readJSON(container gjson.Result, name string, depth int) {
	texts := []string{name}
	container.ForEach(func(_, value gjson.Result) bool {
		if value.Type != gjson.JSON {
			texts = append(texts, value.String())
		}
		return true
	})
	s := newStatement(texts)
	container.ForEach(func(key, value gjson.Result) bool {
		header := name
		if container.IsObject() {
			header = key.Str
		}
		if value.Type != gjson.JSON {
			var in inline
			in.addText(d.source, value.Index, value.Index+len(value.Raw), false)
			d.add(&passage{text: string(in.text), origin: in.origin, code: in.code, header: header, cell: value.Type == gjson.Number, statement: s})
		} else if depth < deepestJSON {
			d.readJSON(value, header, depth+1)
		}
		return true
	})
}

func (d *document) add(p *passage) {
	p.source = d.source
	d.passages = append(d.passages, p)
	var scales []float64
	if p.cell {
		scales = slices.Concat(scalesIn(p.header), d.scales)
		if label := p.texts[0]; label != p.text {
			scales = append(scales, scalesIn(label)...)
		}
	}
	claims := p.findClaims(scales)
	p.claims, d.claims = append(p.claims, claims...), append(d.claims, claims...)
}

// figure returns the figure that is text[start:end], as the answer writes it.
func (p *passage) figure(start, end int) Figure {
	from, last := p.origin[start], p.origin[end-1]
	_, size := utf8.DecodeRuneInString(p.source[last:])
	return Figure{Text: p.source[from : last+size], Start: from}
}

// unbroken reports whether no markup stands within text[start:end].
func (p *passage) unbroken(start, end int) bool {
	return utf8.RuneCountInString(p.figure(start, end).Text) == utf8.RuneCountInString(p.text[start:end])
}
