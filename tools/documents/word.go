package documents

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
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
	w := wordReader{levels: map[string]int{}}
	for _, part := range []string{"styles", "document", "footnotes", "endnotes"} {
		err := w.readPart(archive, "word/"+part+".xml")
		if err != nil && (part == "document" || !errors.Is(err, fs.ErrNotExist)) {
			return "", fmt.Errorf("it cannot be read as a Word document: %s", err.Error())
		}
	}
	return w.text()
}

type wordReader struct {
	markdown
	levels map[string]int // of the styles that are headings, by id, which depends on Word's language
	style  string         // the id of the style that is being defined
	mark   string         // what starts the paragraph, once that has text
	span   string         // the columns of the open cell
	raised bool           // the run is a superscript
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
	w.style = ""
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
	heading := func(level int) {
		if w.style != "" {
			w.levels[w.style] = level
		} else if level >= 1 && level <= 6 && w.cells == 0 {
			w.mark = strings.Repeat("#", level) + " "
		}
	}
	switch e.Name.Local {
	case "del", "moveFrom", "pPrChange", "rPrChange", "Fallback", "tabs": // what is gone, or said twice
		return d.Skip()
	case "style":
		w.style = attribute("styleId")
	case "name":
		if level, ok := strings.CutPrefix(strings.ToLower(attribute("val")), "heading "); ok && w.style != "" {
			n, _ := strconv.Atoi(level)
			heading(n)
		}
	case "outlineLvl":
		n, _ := strconv.Atoi(attribute("val"))
		heading(n + 1)
	case "pStyle":
		if level := w.levels[attribute("val")]; level == listItem {
			w.mark = "- "
		} else if level > 0 {
			heading(level)
		}
	case "numPr":
		if w.style != "" && w.levels[w.style] == 0 {
			w.levels[w.style] = listItem
		} else if w.style == "" && w.mark == "" {
			w.mark = "- "
		}
	case "r":
		w.raised = false
	case "vertAlign":
		w.raised = attribute("val") == "superscript"
	case "t":
		var text string
		err := d.DecodeElement(&text, &e)
		if w.raised { // or 10² would read as 102
			text = "^" + text
		}
		w.write(text)
		return err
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
	}
	return nil
}

// listItem is the level of a style that makes a list.
const listItem = -1

func (w *wordReader) write(text string) {
	w.line.WriteString(w.mark + text)
	w.mark = ""
}

func (w *wordReader) end(name string) {
	switch name {
	case "p", "tr":
		w.mark = ""
		w.endLine()
	case "tc":
		w.endCell(w.span)
		w.span = ""
	}
}
