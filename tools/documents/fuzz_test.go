package documents

import (
	"archive/zip"
	"bytes"
	"testing"
)

// Markup, as a web page or as every part of a Word document, gives an error or text whose outline points into it.
func FuzzMarkup(f *testing.F) {
	f.Add([]byte(`<h1>Fees</h1><ol start=3><li>a<sup>1</sup></ol><table><tr><td rowspan=2 colspan=2>x<td>y<tr><td>z</table>`))
	f.Add([]byte(`<d><style styleId="H"><name val="heading 1"/><basedOn val="H"/></style><abstractNum abstractNumId="1"><lvl ilvl="0"><start val="1"/><numFmt val="lowerRoman"/><lvlText val="%1."/></lvl></abstractNum>` +
		`<num numId="1"><abstractNumId val="1"/></num><p><pPr><pStyle val="H"/><numPr><ilvl val="0"/><numId val="1"/></numPr></pPr><r><t>Fees</t></r></p>` +
		`<tbl><tr><tc><tcPr><gridSpan val="2"/></tcPr><p><r><t>x</t></r></p></tc></tr></tbl></d>`))
	f.Fuzz(func(t *testing.T, markup []byte) {
		var docx bytes.Buffer
		archive := zip.NewWriter(&docx)
		for _, name := range []string{"styles", "numbering", "document"} {
			part, _ := archive.CreateHeader(&zip.FileHeader{Name: "word/" + name + ".xml"})
			_, _ = part.Write(markup) // to memory
		}
		archive.Close()
		page, _ := fromHTML(markup, "")
		word, _ := fromWord(docx.Bytes())
		for _, text := range []string{page, word} {
			doc := newDocument(text, false, outlineOf(text, ".md"))
			for _, h := range doc.outline {
				if h.Line < 1 || h.Line > doc.parts() {
					t.Fatalf("%+v is not among the %d lines", h, doc.parts())
				}
			}
		}
	})
}
