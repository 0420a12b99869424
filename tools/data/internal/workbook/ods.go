package workbook

import (
	"encoding/xml"
	"strings"
	"time"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// An ods visits the content of an OpenDocument spreadsheet.
type ods struct {
	*book
	style          string // that is being defined
	hidden, raised map[string]bool

	sheet     *Sheet
	at        Position
	rows      int // for which the current one stands
	rowHidden bool
	cell      xml.StartElement
	content   []byte
	comment   []byte
	target    *[]byte // the content or the comment
	spans     []bool  // for each open paragraph or span, whether it is raised
	skipped   int     // the depth within a drawing
}

func (b *book) readODS(d *xml.Decoder) error {
	o := &ods{book: b, hidden: map[string]bool{}, raised: map[string]bool{}}
	o.target = &o.content
	return walk(d, o)
}

func (o *ods) open(e xml.StartElement) error {
	if o.skipped > 0 || e.Name.Space == "draw" {
		o.skipped++
		return nil
	}
	switch e.Name.Local {
	case "style":
		o.style = attribute(e, "name")
	case "table-properties":
		o.hidden[o.style] = attribute(e, "display") == "false"
	case "text-properties":
		position := attribute(e, "text-position") // "super 58%", or a height such as "33% 58%"
		o.raised[o.style] = strings.HasPrefix(position, "super") || position != "" && position[0] >= '1' && position[0] <= '9'
	case "table":
		o.sheet, o.at = o.addSheet(attribute(e, "name")), Position{}
		o.sheet.Hidden = o.hidden[attribute(e, "style-name")]
	case "table-row":
		o.at.Column, o.rows = 0, atLeastOne(attribute(e, "number-rows-repeated"))
		o.rowHidden = attribute(e, "visibility") == "collapse" || attribute(e, "visibility") == "filter"
	case "table-cell", "covered-table-cell":
		o.cell, o.content, o.comment = e.Copy(), o.content[:0], o.comment[:0]
	case "annotation":
		o.target = &o.comment
	case "p", "span":
		if e.Name.Local == "p" && len(*o.target) > 0 {
			*o.target = append(*o.target, '\n')
		}
		o.spans = append(o.spans, o.raised[attribute(e, "style-name")])
	case "s":
		o.text([]byte(strings.Repeat(" ", min(atLeastOne(attribute(e, "c")), 100))))
	case "tab":
		o.text([]byte("\t"))
	case "line-break":
		o.text([]byte("\n"))
	case "database-range":
		o.declare(e)
	}
	return nil
}

func (o *ods) text(b []byte) {
	if n := len(o.spans); n > 0 && o.skipped == 0 {
		*o.target = appendRun(*o.target, string(b), o.spans[n-1])
	}
}

func (o *ods) shut(name string) error {
	if o.skipped > 0 {
		o.skipped--
		return nil
	}
	switch name {
	case "p", "span":
		o.spans = o.spans[:max(0, len(o.spans)-1)]
	case "annotation":
		o.target = &o.content
	case "table-row":
		o.at.Row += o.rows
	case "table-cell", "covered-table-cell":
		at, columns := o.at, atLeastOne(attribute(o.cell, "number-columns-repeated"))
		o.at.Column += columns
		if o.sheet != nil && name == "table-cell" {
			return o.store(at, columns)
		}
	}
	return nil
}

// store puts the cell in each of the places for which it stands.
func (o *ods) store(at Position, columns int) error {
	s, cell := o.sheet, o.value(at)
	if len(o.comment) > 0 {
		s.Comments[at] = string(o.comment)
	}
	if attribute(o.cell, "formula") != "" {
		s.formula(at, cell.Text, cell.Text != "" || attribute(o.cell, "value-type") != "")
	}
	s.span(at, atLeastOne(attribute(o.cell, "number-rows-spanned")), atLeastOne(attribute(o.cell, "number-columns-spanned")))
	for i := 0; i < o.rows*columns && cell.Text != ""; i++ {
		place := Position{at.Row + i/columns, at.Column + i%columns}
		if err := s.Set(place, cell); err != nil {
			return err
		}
		if o.rowHidden { // the empty rows below a table may be hidden too, a million of them
			s.HiddenRows[place.Row] = true
		}
	}
	return nil
}

func (o *ods) value(at Position) table.Cell {
	shown := string(o.content)
	switch attribute(o.cell, "value-type") {
	case "float", "percentage", "currency":
		var f format
		if strings.HasPrefix(shown, "0") && strings.Trim(shown, "0123456789") == "" {
			f.zeros = len(shown)
		}
		if !strings.HasPrefix(shown, "#") || strings.Trim(shown, "#") == "" { // an error has the value 0
			return o.sheet.number(at, attribute(o.cell, "value"), f)
		}
	case "date":
		return textCell(isoMoment(attribute(o.cell, "date-value")))
	case "time":
		if d, err := time.ParseDuration(strings.ToLower(strings.Replace(attribute(o.cell, "time-value"), "PT", "", 1))); err == nil {
			days := d.Hours() / 24
			return o.sheet.number(at, cellText(days), format{clock: true, duration: days < 0 || days >= 1})
		}
	case "boolean":
		return textCell(attribute(o.cell, "boolean-value"))
	}
	if shown == "" {
		shown = attribute(o.cell, "string-value")
	}
	return textCell(shown)
}

// declare records a range such as Sheet1.A1:Sheet1.D8, unless only a filter has made it.
func (o *ods) declare(e xml.StartElement) {
	name, address := attribute(e, "name"), attribute(e, "target-range-address")
	from, to, _ := strings.Cut(address, ":")
	dot := strings.LastIndexByte(from, '.')
	r, ok := parseRange(from[dot+1:] + ":" + to[strings.LastIndexByte(to, '.')+1:])
	if !ok || dot < 0 || name == "" || strings.HasPrefix(name, "__Anonymous") {
		return
	}
	for _, s := range o.sheets {
		if s.Name == strings.ReplaceAll(strings.Trim(from[:dot], "$'"), "''", "'") {
			s.Tables = append(s.Tables, Table{Range: r, Name: name, Header: attribute(e, "contains-header") != "false"})
		}
	}
}
