package ingest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// A recordReader loads the records of a list in JSON.
//
// Plain keys and values, of which most files consist, are cut out of the text
// here, which is much faster than a decoder. The decoder gets every other value,
// and any record that seems wrong, so it alone says what is an error.
type recordReader struct {
	*loader
	list    *jsonList
	indexes map[string]int // of the columns
	follows []int          // for each column, the one that last came after it
	seen    []int          // for each column, the last attempt that had it
	attempt int

	window
	offset  int64 // of the text, from the start of the list
	members []member
	decoder *jsontext.Decoder
	buffer  []byte // a copy of the text for the decoder, made when it is first needed
	source  bytes.Buffer
}

type member struct {
	column int
	cell   table.Cell
}

func newRecordReader(l *loader, list *jsonList) *recordReader {
	r := &recordReader{loader: l, list: list, indexes: map[string]int{}, decoder: new(jsontext.Decoder)}
	if list.open == '{' {
		l.names, r.follows, r.seen = []string{"key"}, []int{0}, []int{0}
	}
	return r
}

func (r *recordReader) readAll() error {
	return readJSON(r.list.file, r.list.offset, func(text io.Reader) error {
		if r.list.byColumn {
			return r.readColumns(jsontext.NewDecoder(text, lenient))
		}
		r.window, r.offset = window{}, 0
		for number := 1; ; {
			size, err := r.readRecord(number)
			switch {
			case err == nil && size == 0:
				return nil
			case err == nil:
				r.text, r.offset, number = r.text[size:], r.offset+int64(size), number+1
				for _, m := range r.members {
					r.set(m.column, m.cell)
				}
				err = r.endRow(number - 1)
			case errors.Is(err, io.ErrUnexpectedEOF) && !r.final:
				err, r.buffer = r.extend(text), nil
			}
			if err != nil {
				return err
			}
		}
	})
}

// readRecord reads the members of the record that the text starts with, and returns
// its size: 0 after the last one. It fails with io.ErrUnexpectedEOF if it needs more text.
func (r *recordReader) readRecord(number int) (size int, err error) {
	r.members, r.attempt = r.members[:0], r.attempt+1
	at := r.skipSpace(0)
	// The brackets and commas of a list have been checked by findLists.
	if r.list.open != 0 && at < len(r.text) {
		if c := r.text[at]; c == ']' || c == '}' {
			return 0, nil
		}
		at = r.skipSpace(at + 1)
	}
	if at == len(r.text) && r.final {
		return 0, nil
	}
	if r.list.open == '{' {
		key, end, err := r.readValue(at)
		if err != nil {
			return 0, err
		}
		r.members, at = append(r.members, member{0, key}), r.skipSpace(min(r.skipSpace(end)+1, len(r.text)))
	}
	if end, err := r.readMembers(at); end > 0 || err != nil {
		return end, err
	}
	cell, end, err := r.decodeValue(at)
	if err == nil && cell.Kind != table.Null {
		err = fmt.Errorf("%w: record %d is not an object", ErrNotTabular, number)
	}
	return end, err
}

// readMembers returns the end of the object at an index, or 0 if no whole and valid one is there.
func (r *recordReader) readMembers(at int) (end int, err error) {
	if !r.has(at, '{') {
		return 0, nil
	}
	at = r.skipSpace(at + 1)
	if r.has(at, '}') {
		return at + 1, nil
	}
	for column := -1; r.has(at, '"'); at = r.skipSpace(at + 1) {
		key, end, err := r.readValue(at)
		if at = r.skipSpace(end); err != nil || !r.has(at, ':') {
			break
		}
		cell, end, err := r.readValue(r.skipSpace(at + 1))
		if err != nil {
			break
		}
		column = r.columnOf(key.Text, column)
		if column == maxMembers {
			return 0, errTooManyKeys
		} else if r.seen[column] == r.attempt {
			break
		}
		r.seen[column] = r.attempt
		if cell.Kind != table.Null {
			r.members = append(r.members, member{column, cell})
		}
		at = r.skipSpace(end)
		if r.has(at, '}') {
			return at + 1, nil
		} else if !r.has(at, ',') {
			break
		}
	}
	return 0, nil
}

// columnOf returns the column of a key, which mostly follows the same one as last time.
func (r *recordReader) columnOf(key string, previous int) int {
	if previous >= 0 && r.follows[previous] > 0 && r.names[r.follows[previous]] == key {
		return r.follows[previous]
	}
	i, ok := r.indexes[key]
	if !ok {
		i, key = len(r.names), strings.Clone(key)
		r.names, r.follows, r.seen = append(r.names, key), append(r.follows, 0), append(r.seen, 0)
		r.indexes[key] = i
	}
	if previous >= 0 {
		r.follows[previous] = i
	}
	return i
}

func (r *recordReader) has(at int, c byte) bool { return at < len(r.text) && r.text[at] == c }

func (r *recordReader) skipSpace(at int) int {
	for text := r.text; at < len(text) && text[at] <= ' ' && (text[at] == ' ' || text[at] == '\n' || text[at] == '\r' || text[at] == '\t'); {
		at++
	}
	return at
}

// readValue returns the value at an index, and its end.
func (r *recordReader) readValue(at int) (cell table.Cell, end int, err error) {
	text := r.text
	if r.has(at, '"') {
		for end = at + 1; end < len(text) && text[end] != '"' && text[end] != '\\' && text[end] >= ' '; {
			end++
		}
		if r.has(end, '"') {
			return table.Cell{Kind: table.Text, Text: text[at+1 : end]}, end + 1, nil
		}
	} else if end = plainNumberEnd(text, at); end > at {
		return table.Cell{Kind: table.Float, Text: text[at:end]}, end, nil
	}
	for _, word := range [...]string{"true", "false"} {
		if strings.HasPrefix(text[at:], word) {
			return textCell(word), at + len(word), nil
		}
	}
	if strings.HasPrefix(text[at:], "null") {
		return cell, at + len("null"), nil
	}
	return r.decodeValue(at)
}

// plainNumberEnd returns the end of a number without an exponent, or else start.
func plainNumberEnd(text string, start int) int {
	digits := func(at int) int {
		for at < len(text) && literal.IsDigitByte(text[at]) {
			at++
		}
		return at
	}
	whole := start
	if whole < len(text) && text[whole] == '-' {
		whole++
	}
	end := digits(whole)
	if end == whole || end > whole+1 && text[whole] == '0' {
		return start
	}
	if end < len(text) && text[end] == '.' {
		end = digits(end + 1)
		if text[end-1] == '.' {
			return start
		}
	}
	if end == len(text) || text[end]|' ' == 'e' {
		return start
	}
	return end
}

func (r *recordReader) decodeValue(at int) (cell table.Cell, end int, err error) {
	if r.buffer == nil {
		r.buffer = []byte(r.text)
	}
	r.source = *bytes.NewBuffer(r.buffer[len(r.buffer)-len(r.text)+at:]) // from which a decoder reads in place
	r.decoder.Reset(&r.source, lenient)
	cell, err = readCell(r.decoder)
	if errors.Is(err, io.EOF) {
		err = &jsontext.SyntacticError{Err: io.ErrUnexpectedEOF}
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		syntax.ByteOffset += r.offset + int64(at)
	}
	return cell, at + int(r.decoder.InputOffset()), err
}

// readColumns holds the table in memory, since no row is whole before the end.
func (r *recordReader) readColumns(d *jsontext.Decoder) error {
	var rows [][]member
	r.names = r.names[:1]
	places := map[string]int{}
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != '}' {
		name, nameErr := readCell(d)
		r.names = append(r.names, name.Text)
		if len(r.names) > maxMembers {
			return errTooManyKeys
		}
		for _, err = d.ReadToken(); cmp.Or(nameErr, err) == nil && d.PeekKind() != '}'; {
			key, keyErr := readCell(d)
			if _, ok := places[key.Text]; !ok {
				places[key.Text], rows = len(rows), append(rows, []member{{0, table.Cell{Kind: table.Float, Text: key.Text}}})
			}
			cell, cellErr := readCell(d)
			err = cmp.Or(keyErr, cellErr)
			if cell.Kind != table.Null {
				rows[places[key.Text]] = append(rows[places[key.Text]], member{len(r.names) - 1, cell})
			}
		}
		err = cmp.Or(nameErr, err)
		if err == nil {
			_, err = d.ReadToken()
		}
	}
	for i := 0; err == nil && i < len(rows); i++ {
		for _, m := range rows[i] {
			r.set(m.column, m.cell)
		}
		err = r.endRow(i + 1)
	}
	return err
}

func readCell(d *jsontext.Decoder) (table.Cell, error) {
	if kind := d.PeekKind(); kind == '{' || kind == '[' {
		value, err := d.ReadValue()
		if err == nil && bytes.ContainsAny(value, " \n\r\t") {
			value = value.Clone()
			err = value.Compact()
		}
		return table.Cell{Kind: table.JSON, Text: string(value)}, err
	}
	token, err := d.ReadToken()
	switch {
	case err != nil || token.Kind() == 'n':
		return table.Cell{}, err
	case token.Kind() == '0':
		return table.Cell{Kind: table.Float, Text: token.String()}, nil
	}
	return table.Cell{Kind: table.Text, Text: token.String()}, nil
}
