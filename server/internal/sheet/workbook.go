package sheet

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/flate"
	"encoding/xml"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
)

// Excel's limits.
const (
	maxColumns = 16_384
	maxCell    = 32_767 // UTF-16 units
	maxDigits  = 15
)

// sheetRows is how many rows a sheet holds. Tests lower it.
var sheetRows = 1 << 20

// An UnfitError says why a table cannot be written.
type UnfitError string

func (e UnfitError) Error() string { return string(e) }

const (
	schemas       = "http://schemas.openxmlformats.org/"
	mainSpace     = `xmlns="` + schemas + `spreadsheetml/2006/main"`
	relationships = schemas + "officeDocument/2006/relationships"
	contentType   = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

// A workbook writes the few parts that a workbook needs. It is our own because excelize holds the whole file in memory.
type workbook struct {
	zip    *zip.Writer
	sheet  *bufio.Writer // which keeps its first error
	sheets int
}

// writeWorkbook goes on in a further sheet, under the same names, when one is full.
func writeWorkbook(w io.Writer, rows Rows) error {
	b := &workbook{zip: zip.NewWriter(w)}
	b.zip.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	var names []Cell
	written := 0
	for row, err := range rows {
		switch {
		case err != nil:
		case b.sheets == 0:
			names, written = slices.Clone(row), 1
			err = b.beginSheet(names)
		case written == sheetRows:
			written = 2
			err = cmp.Or(b.endSheet(), b.beginSheet(names), b.row(row))
		default:
			written++
			err = b.row(row)
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(b.endSheet(), b.describe(), b.zip.Close())
}

func (b *workbook) beginSheet(names []Cell) error {
	if len(names) > maxColumns {
		return UnfitError("the table has more columns than a workbook holds: save it as CSV")
	}
	b.sheets++
	part, err := b.zip.Create(fmt.Sprintf("xl/worksheets/sheet%d.xml", b.sheets))
	if err != nil {
		return err
	}
	b.sheet = bufio.NewWriter(part)
	b.put(xml.Header, `<worksheet `+mainSpace+`><sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" state="frozen"/></sheetView></sheetViews>`,
		`<sheetFormatPr defaultColWidth="16" defaultRowHeight="15"/><sheetData>`)
	return b.row(names)
}

func (b *workbook) endSheet() error {
	b.put(`</sheetData></worksheet>`)
	return b.sheet.Flush()
}

func (b *workbook) put(texts ...string) {
	for _, text := range texts {
		_, _ = b.sheet.WriteString(text) // Flush reports it
	}
}

// unwritable matches what XML cannot hold, and the text that would be read as the escape for it.
var unwritable = regexp.MustCompile(`[\x00-\x08\x0B\x0C\x0E-\x1F]|_x[[:xdigit:]]{4}`)

func (b *workbook) row(cells []Cell) error {
	b.put(`<row>`)
	for _, c := range cells {
		switch text := c.Text; {
		case text == "":
			b.put(`<c/>`)
		case c.Number && isExact(text):
			b.put(`<c><v>`, text, `</v></c>`)
		case len(text) > maxCell && len(utf16.Encode([]rune(text))) > maxCell:
			return UnfitError("the table has a longer text than a workbook's cell holds: save it as CSV")
		default:
			if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '_' }) {
				text = unwritable.ReplaceAllStringFunc(text, func(s string) string { return fmt.Sprintf("_x%04X_%s", s[0], s[1:]) })
			}
			b.put(`<c t="inlineStr"><is><t xml:space="preserve">`)
			_ = xml.EscapeText(b.sheet, []byte(text)) // Flush reports it
			b.put(`</t></is></c>`)
		}
	}
	b.put(`</row>`)
	return nil
}

// isExact reports whether Excel keeps all of a number's whole digits. A longer one, such as an id, is written as text.
func isExact(number string) bool {
	whole, _, _ := strings.Cut(strings.TrimPrefix(number, "-"), ".")
	return len(whole) <= maxDigits
}

// describe adds the parts that name the sheets.
func (b *workbook) describe() error {
	var types, sheets, links bytes.Buffer
	for n := 1; n <= b.sheets; n++ {
		fmt.Fprintf(&types, `<Override PartName="/xl/worksheets/sheet%d.xml" ContentType="`+contentType+`worksheet+xml"/>`, n)
		fmt.Fprintf(&sheets, `<sheet name="Sheet%d" sheetId="%[1]d" r:id="s%[1]d"/>`, n)
		fmt.Fprintf(&links, `<Relationship Id="s%d" Type="`+relationships+`/worksheet" Target="worksheets/sheet%[1]d.xml"/>`, n)
	}
	const linkList = `<Relationships xmlns="` + schemas + `package/2006/relationships">`
	for _, part := range [][2]string{
		{"[Content_Types].xml", `<Types xmlns="` + schemas + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Override PartName="/xl/workbook.xml" ContentType="` + contentType + `sheet.main+xml"/>` + types.String() + `</Types>`},
		{"_rels/.rels", linkList + `<Relationship Id="w" Type="` + relationships + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
		{"xl/workbook.xml", `<workbook ` + mainSpace + ` xmlns:r="` + relationships + `"><sheets>` + sheets.String() + `</sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", linkList + links.String() + `</Relationships>`},
	} {
		w, err := b.zip.Create(part[0])
		if err == nil {
			_, err = io.WriteString(w, xml.Header+part[1])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
