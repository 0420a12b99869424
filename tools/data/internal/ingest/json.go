package ingest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// Reasons for which a JSON file gives no table.
var (
	ErrInvalid    = errors.New("invalid JSON")
	ErrNotTabular = errors.New("it holds no list of objects")
)

const (
	maxDepth   = 3    // of the members in which lists are sought
	maxLists   = 50   // beyond which a file is a document, not a set of tables
	maxMembers = 2000 // beyond which the keys of records are data, not columns
)

var errTooManyKeys = fmt.Errorf("%w with at most %d different keys", ErrNotTabular, maxMembers)

// JSON reads the tables of a JSON or JSON Lines file. A table is a list of
// objects: the file's lines, its top array, or an array among its members.
// An object whose members are all alike objects is a table too, with a column
// for their keys. Nested values stay JSON. The limit is as for [CSV].
func JSON(ctx context.Context, path string, limit int64, lines bool) ([]*Table, error) {
	return readText(path, limit, func(file textFile) ([]*Table, error) {
		tables, err := readLists(ctx, file, lines)
		if !errors.Is(err, ErrInvalid) {
			return tables, err
		}
		file.nonFinite = true
		tables, err = readLists(ctx, file, lines)
		for _, t := range tables {
			t.notef("The file has NaN or Infinity, which JSON lacks. NaN was read as NULL, and Infinity as text.")
		}
		return tables, err
	})
}

func readLists(ctx context.Context, file textFile, lines bool) ([]*Table, error) {
	lists, err := findLists(file, lines)
	if err != nil {
		return nil, err
	}
	var tables []*Table
	var omissions []string
	for _, l := range lists {
		t, err := analyze(ctx, grid{unit: "record", scan: l.scan, names: func() []string { return l.names }})
		switch {
		case errors.Is(err, ErrNotTabular) && len(lists) > 1:
			omissions = append(omissions, fmt.Sprintf("The member %q was left out, as %v.", strings.Join(l.path, "."), err))
			continue
		case err != nil:
			return nil, err
		case len(t.columns) == 0:
			continue
		}
		if len(l.path) > 0 {
			t.notef("The rows are the member %q of the file.", strings.Join(l.path, "."))
		}
		if l.byColumn {
			t.notef("Each member of the file was read as a column, as pandas writes them.")
		}
		if len(lists) > 1 {
			t.Part = strings.Join(l.path, "_")
		}
		tables = append(tables, t)
	}
	if tables == nil {
		return nil, ErrNotTabular
	}
	tables[0].Notes = append(tables[0].Notes, omissions...)
	return tables, nil
}

// decode gives use a decoder of the file from an offset on, and says where any fault of syntax is.
// Half an emoji, as a program leaves when it cuts text, is not taken for one.
func decode(file textFile, offset int64, use func(*jsontext.Decoder) error) error {
	err := file.read(func(r io.Reader) error {
		if _, err := io.CopyN(io.Discard, r, offset); err != nil {
			return err
		}
		return use(jsontext.NewDecoder(r, jsontext.AllowInvalidUTF8(true)))
	})
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	line := 1
	_ = file.read(func(r io.Reader) error { // it has just been read this far
		for before := bufio.NewReader(io.LimitReader(r, offset+syntax.ByteOffset)); ; {
			if c, err := before.ReadByte(); err != nil {
				return nil
			} else if c == '\n' {
				line++
			}
		}
	})
	return fmt.Errorf("%w in line %d: %w", ErrInvalid, line, syntax.Err)
}

// A jsonList is where a file has its records.
type jsonList struct {
	file textFile
	path []string
	// open is '[' for an array, '{' for an object of records and 0 for lines.
	open   jsontext.Kind
	offset int64 // in the text, of that bracket
	// byColumn is set for {"price": {"0": 1.5, "1": 2}, …}, which pandas writes by default.
	byColumn bool
	names    []string
	columns  map[string]int
}

// findLists checks the whole file and returns its lists.
func findLists(file textFile, lines bool) ([]*jsonList, error) {
	var lists []*jsonList
	err := decode(file, 0, func(d *jsontext.Decoder) (err error) {
		if d.PeekKind() == 0 {
			if _, err = d.ReadToken(); errors.Is(err, io.EOF) {
				return ErrEmpty
			}
			return err
		}
		isObject := d.PeekKind() == '{'
		if lists, _, err = survey(d, nil); err != nil {
			return err
		}
		if _, err := d.ReadToken(); !errors.Is(err, io.EOF) || lines && isObject {
			lists = []*jsonList{{}}
		}
		return nil
	})
	if err == nil && (lists == nil || len(lists) > maxLists) {
		err = ErrNotTabular
	}
	for _, l := range lists {
		l.file, l.columns = file, map[string]int{}
	}
	return lists, err
}

// survey reads one value. It returns the lists in it and, for an object, its keys.
func survey(d *jsontext.Decoder, path []string) (lists []*jsonList, keys []string, err error) {
	kind := d.PeekKind()
	if kind != '{' && kind != '[' || len(path) > maxDepth {
		return nil, nil, d.SkipValue()
	}
	if _, err := d.ReadToken(); err != nil {
		return nil, nil, err
	}
	offset := d.InputOffset() - 1
	alike, count := true, 0
	var firstKeys []string
	for ; d.PeekKind() != '}' && d.PeekKind() != ']'; count++ {
		if kind == '[' {
			alike = alike && (d.PeekKind() == '{' || d.PeekKind() == 'n' || count > 0)
			if err := d.SkipValue(); err != nil {
				return nil, nil, err
			}
			continue
		}
		key, err := d.ReadToken()
		if err != nil {
			return nil, nil, err
		}
		keys = append(keys, key.String())
		inner, innerKeys, err := survey(d, append(slices.Clip(path), keys[count]))
		if err != nil {
			return nil, nil, err
		}
		if slices.Sort(innerKeys); count == 0 {
			firstKeys = innerKeys
		}
		alike = alike && innerKeys != nil && slices.Equal(innerKeys, firstKeys)
		if len(lists) <= maxLists {
			lists = append(lists, inner...)
		}
	}
	if alike && (kind == '[' && count > 0 || count > 1 && (lists == nil || len(lists) > maxLists || len(firstKeys) > 1)) {
		lists = []*jsonList{{path: path, open: kind, offset: offset, byColumn: kind == '{' && path == nil && isIndex(firstKeys)}}
	}
	_, err = d.ReadToken()
	return lists, keys, err
}

// isIndex reports whether keys number rows. Years name columns.
func isIndex(keys []string) bool {
	_, year := asYear(keys[0])
	return !year && !slices.ContainsFunc(keys, func(key string) bool { return !allDigits(key) || key[0] == '0' && key != "0" })
}

func (l *jsonList) scan(yield func(row) error) error {
	return decode(l.file, l.offset, func(d *jsontext.Decoder) error {
		if l.open != 0 {
			if _, err := d.ReadToken(); err != nil {
				return err
			}
		}
		if l.byColumn {
			return l.scanColumns(d, yield)
		}
		var r row
		for r.number = 1; d.PeekKind() != ']' && d.PeekKind() != '}' || l.open == 0; r.number++ {
			clear(r.cells)
			if err := l.readRecord(d, &r); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if err := yield(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// scanColumns holds the table in memory, since no row is whole before the end.
func (l *jsonList) scanColumns(d *jsontext.Decoder, yield func(row) error) error {
	var rows []row
	names, places := []string{"key"}, map[string]int{}
	for d.PeekKind() != '}' {
		name, err := d.ReadToken()
		if err != nil {
			return err
		}
		if names = append(names, name.String()); len(names) > maxMembers {
			return errTooManyKeys
		}
		if _, err := d.ReadToken(); err != nil {
			return err
		}
		for d.PeekKind() != '}' {
			token, err := d.ReadToken()
			if err != nil {
				return err
			}
			key := token.String()
			if _, ok := places[key]; !ok {
				places[key], rows = len(rows), append(rows, row{len(rows) + 1, []table.Cell{{Kind: table.Float, Text: key}}})
			}
			cell, err := readCell(d)
			if err != nil {
				return err
			}
			rows[places[key]].set(len(names)-1, cell)
		}
		if _, err := d.ReadToken(); err != nil {
			return err
		}
	}
	l.names = names
	return scanOf(rows)(yield)
}

func (l *jsonList) readRecord(d *jsontext.Decoder, r *row) error {
	if l.open == '{' {
		key, err := d.ReadToken()
		if err != nil {
			return err
		}
		if l.names == nil {
			l.names = []string{"key"}
		}
		r.set(0, table.Cell{Kind: table.Text, Text: key.String()})
	}
	if token, err := d.ReadToken(); err != nil || token.Kind() == 'n' {
		return err
	} else if token.Kind() != '{' {
		return fmt.Errorf("%w: record %d is not an object", ErrNotTabular, r.number)
	}
	for d.PeekKind() != '}' {
		key, err := d.ReadToken()
		if err != nil {
			return err
		}
		i, ok := l.columns[key.String()]
		if !ok {
			if i = len(l.names); i == maxMembers {
				return errTooManyKeys
			}
			l.names = append(l.names, key.String())
			l.columns[l.names[i]] = i
		}
		cell, err := readCell(d)
		if err != nil {
			return err
		}
		r.set(i, cell)
	}
	_, err := d.ReadToken()
	return err
}

func (r *row) set(i int, c table.Cell) {
	for len(r.cells) <= i {
		r.cells = append(r.cells, table.Cell{})
	}
	r.cells[i] = c
}

func readCell(d *jsontext.Decoder) (table.Cell, error) {
	if kind := d.PeekKind(); kind == '{' || kind == '[' {
		value, err := d.ReadValue()
		if value = value.Clone(); err == nil {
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
