package ingest

import (
	"archive/zip"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// A workbook is an open xlsx file. It is read here and not with excelize, whose
// row reader gives either a cell's value or its look but never its type, and
// ends a damaged sheet early without an error.
type workbook struct {
	files   *zip.ReadCloser
	strings []string
	formats []format // by style
	in1904  bool
	left    int64 // bytes that may still be unpacked
}

// maxPart bounds what one part of a workbook may unpack to.
const maxPart = 4 << 30

// Workbook reads each sheet of an xlsx file that is not empty. The limit is as for [CSV].
func Workbook(ctx context.Context, file string, limit int64) ([]*Table, error) {
	files, err := zip.OpenReader(file)
	if errors.Is(err, zip.ErrFormat) {
		return nil, errors.New("this is not an xlsx workbook: it may be damaged, protected by a password or in the old xls format")
	} else if err != nil {
		return nil, err
	}
	defer files.Close()
	w := workbook{files: files, left: limit}
	sheets, err := w.open()
	if errors.Is(err, ErrTooLarge) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("the workbook is damaged: %w", err)
	}
	var tables []*Table
	for _, s := range sheets {
		t, err := w.readSheet(ctx, s)
		if errors.Is(err, ErrEmpty) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("sheet %q: %w", s.Name, err)
		}
		t.Part = s.Name
		tables = append(tables, t)
	}
	if tables == nil {
		return nil, ErrEmpty
	}
	return tables, nil
}

type sheetEntry struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	ID    string `xml:"id,attr"`
	part  string
}

// open reads what the sheets share, and returns them.
func (w *workbook) open() ([]sheetEntry, error) {
	root, err := w.relations("")
	if err != nil {
		return nil, err
	}
	main := root["officeDocument"]
	var book struct {
		Properties struct {
			In1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []sheetEntry `xml:"sheets>sheet"`
	}
	if err := w.unmarshal(main, &book); err != nil {
		return nil, err
	}
	parts, err := w.relations(main)
	if err != nil {
		return nil, err
	}
	w.in1904 = book.Properties.In1904
	for i, s := range book.Sheets {
		book.Sheets[i].part = parts[s.ID]
	}
	return book.Sheets, errors.Join(w.readStrings(parts["sharedStrings"]), w.readFormats(parts["styles"]))
}

// relations returns the parts that a part refers to, by id and by type.
func (w *workbook) relations(part string) (map[string]string, error) {
	var list struct {
		Items []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	dir, name := path.Split(part)
	err := w.unmarshal(dir+"_rels/"+name+".rels", &list)
	parts := map[string]string{}
	for _, r := range list.Items {
		target, absolute := strings.CutPrefix(r.Target, "/")
		if !absolute {
			target = path.Join(dir, target)
		}
		parts[r.ID], parts[path.Base(r.Type)] = target, target
	}
	return parts, err
}

func (w *workbook) decode(part string, use func(*xml.Decoder) error) error {
	for _, f := range w.files.File {
		if !strings.EqualFold(strings.ReplaceAll(f.Name, `\`, "/"), part) {
			continue
		}
		if f.UncompressedSize64 > maxPart {
			return fmt.Errorf("%s unpacks to more than %d GB", part, maxPart>>30)
		}
		if w.left -= int64(f.UncompressedSize64); w.left < 0 { // package zip holds a part to its stated size
			return ErrTooLarge
		}
		r, err := f.Open()
		if err != nil {
			return err
		}
		defer r.Close()
		return use(xml.NewDecoder(r))
	}
	return fmt.Errorf("%s: %w", part, fs.ErrNotExist)
}

func (w *workbook) unmarshal(part string, v any) error {
	return w.decode(part, func(d *xml.Decoder) error { return d.Decode(v) })
}

// walk calls open for each element of a part, and shut at the end of each cell
// or shared string, with its text less any phonetic guide.
func (w *workbook) walk(part string, open func(xml.StartElement) error, shut func(text string) error) error {
	return w.decode(part, func(d *xml.Decoder) error {
		var text []byte
		var inText, inGuide bool
		for depth := 0; ; {
			token, err := d.RawToken()
			switch token := token.(type) {
			case xml.StartElement:
				name := token.Name.Local
				if depth++; name == "c" || name == "si" {
					text = text[:0]
				}
				inText, inGuide = name == "v" || name == "t", inGuide || name == "rPh"
				err = open(token)
			case xml.CharData:
				if inText && !inGuide {
					text = append(text, token...)
				}
			case xml.EndElement:
				name := token.Name.Local
				depth--
				if inText, inGuide = false, inGuide && name != "rPh"; name == "c" || name == "si" {
					err = shut(unescape(string(text)))
				}
			}
			switch {
			case errors.Is(err, io.EOF) && depth > 0:
				return io.ErrUnexpectedEOF
			case errors.Is(err, io.EOF):
				return nil
			case err != nil:
				return err
			}
		}
	})
}

var escaped = pattern(`_x[0-9A-Fa-f]{4}_`)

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

func (w *workbook) readStrings(part string) error {
	if part == "" {
		return nil
	}
	return w.walk(part, func(xml.StartElement) error { return nil }, func(text string) error {
		w.strings = append(w.strings, text)
		return nil
	})
}

func (w *workbook) readFormats(part string) error {
	if part == "" {
		return nil
	}
	type numberFormat struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var sheet struct {
		Custom []numberFormat `xml:"numFmts>numFmt"`
		Styles []numberFormat `xml:"cellXfs>xf"`
	}
	err := w.unmarshal(part, &sheet)
	custom := map[int]format{}
	for _, f := range sheet.Custom {
		custom[f.ID] = parseFormat(f.Code)
	}
	for _, style := range sheet.Styles {
		f, ok := custom[style.ID]
		if !ok {
			f = builtInFormat(style.ID)
		}
		w.formats = append(w.formats, f)
	}
	return err
}
