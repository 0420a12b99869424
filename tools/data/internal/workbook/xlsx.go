package workbook

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// An xlsx is a workbook of Excel 2007 and later, as ECMA-376 describes it.
type xlsx struct {
	archive
	strings []string
	styles  []format
}

func (x *xlsx) read() error {
	root, err := x.relations("")
	if err != nil {
		return damaged(err)
	}
	var index struct {
		Properties struct {
			In1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			ID    string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	main := root.one("officeDocument")
	parts, err := x.relations(main)
	if err := errors.Join(err, x.unmarshal(main, &index), x.readStrings(parts.one("sharedStrings")), x.readStyles(parts.one("styles"))); err != nil {
		return damaged(err)
	}
	x.in1904 = index.Properties.In1904
	for _, entry := range index.Sheets {
		s := x.addSheet(entry.Name)
		s.Hidden = entry.State != "" && entry.State != "visible"
		if err := x.readSheet(s, parts.one(entry.ID)); err != nil {
			return fmt.Errorf("sheet %q: %w", s.Name, err)
		}
	}
	return nil
}

// relations are the parts that a part refers to, by id and by type.
type relations map[string][]string

func (r relations) one(key string) string { return append(r[key], "")[0] }

func (x *xlsx) relations(part string) (relations, error) {
	var list struct {
		Items []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	dir, name := path.Split(part)
	err := x.unmarshal(dir+"_rels/"+name+".rels", &list)
	parts := relations{}
	for _, r := range list.Items {
		target, absolute := strings.CutPrefix(r.Target, "/")
		if !absolute {
			target = path.Join(dir, target)
		}
		for _, key := range []string{r.ID, path.Base(r.Type)} {
			parts[key] = append(parts[key], target)
		}
	}
	return parts, err
}

// A richText visits a part, and calls end with the text of each element of one
// name, less any phonetic guide.
type richText struct {
	element string
	start   func(xml.StartElement) error // for every element
	end     func(text string) error

	content                 []byte
	inText, inGuide, raised bool
}

func (x *xlsx) readTexts(part string, r *richText) error {
	if part == "" {
		return nil
	}
	return x.decode(part, func(d *xml.Decoder) error { return walk(d, r) })
}

func (r *richText) open(e xml.StartElement) error {
	switch e.Name.Local {
	case r.element:
		r.content = r.content[:0]
	case "v", "t":
		r.inText = true
	case "rPh":
		r.inGuide = true
	case "vertAlign":
		r.raised = attribute(e, "val") == "superscript"
	}
	if r.start == nil {
		return nil
	}
	return r.start(e)
}

func (r *richText) text(b []byte) {
	if r.inText && !r.inGuide {
		r.content = appendRun(r.content, string(b), r.raised)
	}
}

func (r *richText) shut(name string) error {
	r.inText, r.inGuide, r.raised = false, r.inGuide && name != "rPh", r.raised && name != "r"
	if name != r.element {
		return nil
	}
	return r.end(unescape(string(r.content)))
}

var (
	escaped  = table.Pattern(`_x[0-9A-Fa-f]{4}_`)
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// unescape restores the characters that XML cannot hold, written as _x000D_.
func unescape(s string) string {
	if !strings.Contains(s, "_x") {
		return s
	}
	return lineEnds.Replace(escaped().ReplaceAllStringFunc(s, func(code string) string {
		r, _ := strconv.ParseUint(code[2:6], 16, 16) // the pattern has checked it
		return string(rune(r))
	}))
}

func (x *xlsx) readStrings(part string) error {
	return x.readTexts(part, &richText{element: "si", end: func(text string) error {
		x.strings = append(x.strings, text)
		return nil
	}})
}

func (x *xlsx) readStyles(part string) error {
	if part == "" {
		return nil
	}
	type numberFormat struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var sheet struct {
		Own    []numberFormat `xml:"numFmts>numFmt"`
		Styles []numberFormat `xml:"cellXfs>xf"`
	}
	err := x.unmarshal(part, &sheet)
	own := formats{}
	for _, f := range sheet.Own {
		own[f.ID] = parseFormat(f.Code)
	}
	for _, style := range sheet.Styles {
		x.styles = append(x.styles, own.of(style.ID))
	}
	return err
}

func (x *xlsx) readSheet(s *Sheet, part string) error {
	if part == "" {
		return damaged(fs.ErrNotExist)
	}
	c := xlsxCell{xlsx: x, sheet: s, at: Position{Row: -1}}
	if err := x.readTexts(part, &richText{element: "c", start: c.start, end: c.end}); err != nil {
		return err
	}
	parts, err := x.relations(part)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, part := range parts["table"] {
		err = errors.Join(err, x.readTable(s, part))
	}
	return errors.Join(err, x.readComments(s, parts.one("comments")))
}

func (x *xlsx) readTable(s *Sheet, part string) error {
	t := struct {
		Name    string `xml:"displayName,attr"`
		Range   string `xml:"ref,attr"`
		Headers int    `xml:"headerRowCount,attr"`
		Totals  int    `xml:"totalsRowCount,attr"`
	}{Headers: 1}
	err := x.unmarshal(part, &t)
	if r, ok := parseRange(t.Range); ok {
		s.Tables = append(s.Tables, Table{r, t.Name, t.Headers > 0, t.Totals > 0})
	}
	return err
}

func (x *xlsx) readComments(s *Sheet, part string) error {
	var at Position
	return x.readTexts(part, &richText{element: "comment", start: func(e xml.StartElement) error {
		if e.Name.Local == "comment" {
			at = parsePosition(attribute(e, "ref"))
		}
		return nil
	}, end: func(text string) error {
		// Excel puts advice for its older versions above a thread of comments.
		if _, thread, ok := strings.Cut(text, "\nComment:\n"); ok && strings.HasPrefix(text, "[Threaded comment]") {
			text = thread
		}
		s.Comments[at] = text
		return nil
	}})
}

// An xlsxCell is the cell of a sheet that is being read.
type xlsxCell struct {
	*xlsx
	sheet           *Sheet
	at              Position
	kind            string
	format          format
	formula, valued bool
}

func (c *xlsxCell) start(e xml.StartElement) error {
	switch e.Name.Local {
	case "row":
		number, err := strconv.Atoi(attribute(e, "r"))
		if err != nil {
			number = c.at.Row + 2
		}
		if number <= c.at.Row+1 || number > maxRows {
			return fmt.Errorf("row %d is out of place", number)
		}
		c.at = Position{number - 1, -1}
		if hidden, _ := strconv.ParseBool(attribute(e, "hidden")); hidden {
			c.sheet.HiddenRows[c.at.Row] = true
		}
	case "c":
		if column := parsePosition(attribute(e, "r")).Column; column >= 0 {
			c.at.Column = column
		} else {
			c.at.Column++
		}
		c.kind, c.format, c.formula, c.valued = attribute(e, "t"), format{}, false, false
		if style, _ := strconv.Atoi(attribute(e, "s")); style >= 0 && style < len(c.styles) {
			c.format = c.styles[style]
		}
	case "f":
		c.formula = true
	case "v":
		c.valued = true
	case "mergeCell":
		if r, ok := parseRange(attribute(e, "ref")); ok {
			c.sheet.Merged = append(c.sheet.Merged, r)
		}
	}
	return nil
}

func (c *xlsxCell) end(text string) error {
	if c.formula {
		c.sheet.formula(c.at, text, text != "" || c.kind == "str" && c.valued)
	}
	cell, bare := textCell(text), strings.TrimSpace(text)
	switch {
	case bare == "":
		return nil
	case c.kind == "s":
		i, err := strconv.Atoi(bare)
		if err != nil || i < 0 || i >= len(c.strings) {
			return fmt.Errorf("row %d refers to text that the workbook lacks", c.at.Row+1)
		}
		cell.Text = c.strings[i]
	case c.kind == "b":
		cell.Text = strconv.FormatBool(bare != "0")
	case c.kind == "" || c.kind == "n":
		cell = c.sheet.number(c.at, bare, c.format)
	}
	return c.sheet.Set(c.at, cell)
}
