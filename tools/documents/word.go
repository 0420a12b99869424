package documents

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
)

// maxWordXML bounds what a part of a Word file unpacks to.
const maxWordXML = 8 * maxText

// fromWord returns a Word document's body and notes, with tracked changes accepted.
func fromWord(data []byte) (string, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return "", errors.New("it is not a Word document, or has a password: save it as .docx without one")
	}
	w := wordReader{wordStyles: wordStyles{map[string]*wordStyle{}, map[string]*listScheme{}, map[string]*wordList{}}}
	for _, part := range []string{"styles", "numbering", "document", "footnotes", "endnotes"} {
		err := w.readPart(archive, "word/"+part+".xml")
		if err != nil && (part == "document" || !errors.Is(err, fs.ErrNotExist)) {
			return "", fmt.Errorf("it cannot be read as a Word document: %s", err.Error())
		}
	}
	return w.text()
}

type wordReader struct {
	markdown
	wordStyles
	span   string // the columns of the open cell
	raised bool   // the run is a superscript
	struck bool   // the run is struck out
}

func (w *wordReader) readPart(archive *zip.Reader, name string) error {
	part, err := archive.Open(name)
	if err != nil {
		return err
	}
	defer part.Close()
	// The archive's reader fails on more than is declared.
	if info, err := part.Stat(); err != nil || info.Size() > maxWordXML || info.Size() < 0 {
		return fmt.Errorf("it unpacks to more than %d MiB", maxWordXML>>20)
	}
	for d := xml.NewDecoder(part); w.size() <= maxText; {
		token, err := d.Token()
		switch t := token.(type) {
		case xml.StartElement:
			err = w.start(d, t)
		case xml.EndElement:
			w.end(t.Name.Local)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return errTooMuchText
}

func (w *wordReader) start(d *xml.Decoder, e xml.StartElement) error {
	attribute := func(name string) string {
		for _, a := range e.Attr {
			if a.Name.Local == name {
				return a.Value
			}
		}
		return ""
	}
	switch e.Name.Local {
	case "del", "moveFrom", "rPrChange", "tcPrChange", "trPrChange", "Fallback", "numPicBullet": // what is gone, or said twice
		return d.Skip()
	case "style":
		return decodeInto(w.styles, attribute("styleId"), d, e)
	case "abstractNum":
		return decodeInto(w.schemes, attribute("abstractNumId"), d, e)
	case "num":
		if id := attribute("numId"); id != "" {
			return decodeInto(w.lists, id, d, e)
		}
		w.write(equationParts["num"])
	case "pPr":
		var format paragraphFormat
		err := d.DecodeElement(&format, &e)
		heading, number := w.markOf(format)
		w.mark = number
		if w.cells == 0 {
			w.mark = heading + number
		}
		return err
	case "r":
		w.raised, w.struck = false, false
	case "strike", "dstrike":
		w.struck = !slices.Contains([]string{"0", "false", "off"}, attribute("val"))
	case "vertAlign":
		w.raised = attribute("val") == "superscript"
	case "t":
		var text string
		err := d.DecodeElement(&text, &e)
		if w.raised { // or 10² would read as 102
			text = "^" + text
		}
		if w.struck {
			text = "~~" + text + "~~"
		}
		w.write(text)
		return err
	case "sym": // a character that only its font defines, such as a tick
		w.write("[symbol]")
	case "chr": // the sign of a sum or a product
		w.write(attribute("val"))
	case "tab", "br", "cr":
		w.write(" ")
	case "noBreakHyphen":
		w.write("-")
	case "footnoteReference", "endnoteReference":
		w.write("[^" + e.Name.Local[:1] + attribute("id") + "]")
	case "footnote", "endnote":
		if attribute("type") != "" { // a separator
			return d.Skip()
		}
		w.write("[^" + e.Name.Local[:1] + attribute("id") + "]: ")
	case "tr":
		w.endLine()
		w.write("| ")
	case "tc":
		w.cells++
	case "gridSpan":
		w.span = attribute("val")
	case "gridBefore": // the columns that a row leaves out
		if span := attribute("val"); span != "0" {
			w.write(strings.Repeat("| ", columns(span)))
		}
	default:
		w.write(equationParts[e.Name.Local])
	}
	return nil
}

func decodeInto[T any](byID map[string]*T, id string, d *xml.Decoder, e xml.StartElement) error {
	if id == "" { // nothing can refer to it
		return d.Skip()
	}
	byID[id] = new(T)
	return d.DecodeElement(byID[id], &e)
}

// equationParts has what opens each part of an equation. Without them, 1 over 2 would read as 12.
var equationParts = map[string]string{"num": "(", "den": "/(", "sup": "^(", "sub": "_(", "d": "(", "rad": "root("}

func (w *wordReader) end(name string) {
	switch name {
	case "p", "tr":
		w.mark = ""
		w.endLine()
	case "tc":
		w.endCell(columns(w.span))
		w.span = ""
	default:
		if equationParts[name] != "" {
			w.write(")")
		}
	}
}
