package workbook

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// maxPart bounds what one part of an archive may unpack to.
const maxPart = 4 << 30

// An archive is a workbook of zipped XML.
type archive struct {
	*book
	files []*zip.File
}

func (a archive) find(part string) *zip.File {
	for _, f := range a.files {
		if strings.EqualFold(strings.ReplaceAll(f.Name, `\`, "/"), part) {
			return f
		}
	}
	return nil
}

func (a archive) decode(part string, use func(*xml.Decoder) error) error {
	f := a.find(part)
	if f == nil {
		return fmt.Errorf("%s: %w", part, fs.ErrNotExist)
	}
	if f.UncompressedSize64 > maxPart {
		return sizeError(fmt.Sprintf("%s unpacks to more than %d GB", part, maxPart>>30))
	}
	if a.unpack -= int64(f.UncompressedSize64); a.unpack < 0 { // package zip holds a part to its stated size
		return ErrTooLarge
	}
	r, err := f.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	return use(xml.NewDecoder(r))
}

func (a archive) unmarshal(part string, v any) error {
	return a.decode(part, func(d *xml.Decoder) error { return d.Decode(v) })
}

// A visitor takes the elements and the text of a document in their order.
type visitor interface {
	open(xml.StartElement) error
	text([]byte)
	shut(name string) error
}

// walk fails if the document is cut short.
func walk(d *xml.Decoder, v visitor) error {
	for depth := 0; ; {
		token, err := d.RawToken()
		switch token := token.(type) {
		case xml.StartElement:
			depth++
			err = v.open(token)
		case xml.CharData:
			v.text(token)
		case xml.EndElement:
			depth--
			err = v.shut(token.Name.Local)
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
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
