package workbook

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// ReadHTML lays a page in UTF-8 out as one sheet, as a spreadsheet does: its
// tables one below another, with any text between them in rows of its own.
func ReadHTML(ctx context.Context, r io.Reader, limit int64) ([]*Sheet, error) {
	b := newBook(ctx, limit)
	p := page{sheet: b.addSheet(""), covered: map[int]int{}}
	for z := html.NewTokenizer(r); p.err == nil; {
		if z.Next() != html.ErrorToken {
			p.take(z.Token())
			continue
		}
		p.placeFoot()
		p.endRow()
		if !errors.Is(z.Err(), io.EOF) {
			return nil, z.Err()
		} else if p.tables == 0 {
			return nil, errors.New("this is a web page without a table: the download may have failed")
		}
		return b.sheets, p.err
	}
	return nil, p.err
}

// A page is HTML that is being laid out. End tags may be missing.
type page struct {
	sheet   *Sheet
	err     error
	tables  int
	at      Position
	covered map[int]int // by column, the first row below the cells that span rows

	content        []byte
	rows, columns  int    // that the open cell spans; 0 outside a cell
	number         string // the cell's value, as Excel adds it
	raised, unseen bool

	foot     []html.Token // of a tfoot, which HTML 4 has before the rows that it is shown below
	inFoot   bool
	footSize int
}

// maxFoot is how many bytes of a tfoot are held back. A larger one stays where it is.
const maxFoot = 1 << 20

func (p *page) take(t html.Token) {
	if t.Type == html.StartTagToken || t.Type == html.EndTagToken {
		switch t.Data {
		case "tfoot", "tbody":
			p.inFoot = t.Data == "tfoot" && t.Type == html.StartTagToken
		case "table":
			if p.inFoot || t.Type == html.EndTagToken {
				p.placeFoot()
			}
		}
	}
	if !p.inFoot {
		p.place(t)
		return
	}
	p.foot, p.footSize = append(p.foot, t), p.footSize+len(t.String())
	if p.footSize > maxFoot {
		p.placeFoot()
	}
}

func (p *page) placeFoot() {
	for _, t := range p.foot {
		p.place(t)
	}
	p.foot, p.inFoot, p.footSize = nil, false, 0
}

func (p *page) place(t html.Token) {
	switch t.Type {
	case html.TextToken:
		if !p.unseen {
			p.content = appendRun(p.content, t.Data, p.raised)
		}
	case html.StartTagToken, html.SelfClosingTagToken, html.EndTagToken:
		p.tag(t, t.Type != html.EndTagToken)
	}
}

func (p *page) tag(t html.Token, opens bool) {
	switch t.Data {
	case "td", "th":
		p.endCell()
		if opens {
			p.rows, p.columns = 1, 1
			for _, a := range t.Attr {
				switch a.Key {
				case "rowspan":
					p.rows = atLeastOne(a.Val)
				case "colspan":
					p.columns = min(atLeastOne(a.Val), MaxColumns)
				case "x:num":
					p.number = a.Val
				}
			}
		}
	case "tr":
		p.endRow()
	case "table":
		p.endRow()
		clear(p.covered)
		if opens {
			p.tables++
		} else {
			p.at.Row++
		}
	case "br", "p", "div", "caption", "h1", "h2", "h3", "h4", "li":
		p.content = append(p.content, ' ')
		if p.rows == 0 {
			p.endRow()
		}
	case "sup":
		p.raised = opens
	case "script", "style", "title", "xml":
		p.unseen = opens
	}
}

func (p *page) endCell() {
	cell := textCell(strings.Join(strings.Fields(string(p.content)), " "))
	if p.rows > 0 || cell.Text != "" {
		for p.covered[p.at.Column] > p.at.Row {
			p.at.Column++
		}
		// Excel's value of a date is a count of days, so there the text is better.
		if p.number != "" && strings.Trim(cell.Text, "0123456789,. -()%$€£¥") == "" && strings.Count(cell.Text, ".")+strings.Count(cell.Text[min(1, len(cell.Text)):], "-") < 2 {
			cell = p.sheet.number(p.at, p.number, format{})
		}
		p.err = errors.Join(p.err, p.sheet.Set(p.at, cell))
		p.sheet.span(p.at, p.rows, p.columns)
		for i := 0; i < p.columns && p.rows > 1; i++ {
			p.covered[p.at.Column+i] = p.at.Row + p.rows
		}
		p.at.Column += max(1, p.columns)
	}
	p.content, p.rows, p.columns, p.number, p.raised = p.content[:0], 0, 0, "", false
}

func (p *page) endRow() {
	p.endCell()
	if p.at.Column > 0 {
		p.at = Position{Row: p.at.Row + 1}
	}
}

// ReadXML reads an "XML Spreadsheet 2003" that has been decoded to UTF-8.
func ReadXML(ctx context.Context, r io.Reader, limit int64) ([]*Sheet, error) {
	d := xml.NewDecoder(r)
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	x := xml2003{book: newBook(ctx, limit)}
	err := walk(d, &x)
	return x.sheets, damaged(err)
}

type xml2003 struct {
	*book
	sheet                     *Sheet
	at                        Position
	across                    int // columns that the cell covers beyond its own
	kind                      string
	content                   []byte
	inData, inComment, raised bool
}

// index reads where a row or a cell is, which by default is after the last.
func index(e xml.StartElement, last int) int {
	if n, err := strconv.Atoi(attribute(e, "Index")); err == nil {
		return n - 1
	}
	return last + 1
}

func (x *xml2003) open(e xml.StartElement) error {
	switch name := e.Name.Local; {
	case name == "Worksheet":
		x.sheet, x.at.Row = x.addSheet(attribute(e, "Name")), -1
	case x.sheet == nil:
	case name == "Row":
		x.at, x.across = Position{index(e, x.at.Row), -1}, 0
		if attribute(e, "Hidden") == "1" {
			x.sheet.HiddenRows[x.at.Row] = true
		}
	case name == "Cell":
		x.at.Column = index(e, x.at.Column+x.across)
		x.across, _ = strconv.Atoi(attribute(e, "MergeAcross"))
		down, _ := strconv.Atoi(attribute(e, "MergeDown"))
		x.sheet.span(x.at, down+1, x.across+1)
	case name == "Comment":
		x.inComment = true
	case name == "Data":
		x.kind, x.content, x.inData = attribute(e, "Type"), x.content[:0], true
	case name == "Sup":
		x.raised = true
	}
	return nil
}

func (x *xml2003) text(b []byte) {
	if x.inData {
		x.content = appendRun(x.content, string(b), x.raised)
	}
}

func (x *xml2003) shut(name string) error {
	x.raised, x.inComment = x.raised && name != "Sup", x.inComment && name != "Comment"
	if name != "Data" || !x.inData {
		return nil
	}
	x.inData = false
	cell := table.Cell{Kind: table.Text, Text: string(x.content)}
	switch {
	case x.inComment:
		x.sheet.Comments[x.at] = cell.Text
		return nil
	case x.kind == "Number":
		cell = x.sheet.number(x.at, cell.Text, format{})
	case x.kind == "DateTime":
		cell.Text = strings.TrimPrefix(isoMoment(cell.Text), "1899-12-31 ") // the day of a bare time
	case x.kind == "Boolean":
		cell.Text = strconv.FormatBool(cell.Text != "0")
	}
	return x.sheet.Set(x.at, cell)
}
