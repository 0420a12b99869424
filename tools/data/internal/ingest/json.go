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

	"github.com/reckon/reckon/tools/data/internal/literal"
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
// for their keys. Nested values stay JSON.
func JSON(ctx context.Context, path string, o Options, lines bool) (*File, error) {
	r := newReading(ctx, o)
	return r.readText(path, func(file textFile) (*File, error) {
		tables, err := r.readLists(file, lines)
		if !errors.Is(err, ErrInvalid) {
			return &File{Tables: tables}, err
		}
		file.nonFinite, r.bytes = true, 0
		tables, err = r.readLists(file, lines)
		for _, t := range tables {
			t.notef("The file has NaN or Infinity, which JSON lacks. NaN was read as NULL, and Infinity as text.")
		}
		return &File{Tables: tables}, err
	})
}

func (r *reading) readLists(file textFile, lines bool) ([]*Table, error) {
	lists, err := findLists(file, lines)
	if err != nil {
		return nil, err
	}
	var tables []*Table
	var omissions []string
	for _, l := range lists {
		records := newRecordReader(r.newLoader("record"), l)
		t, err := records.load(records.readAll)
		switch {
		case errors.Is(err, ErrNotTabular) && len(lists) > 1:
			omissions = append(omissions, fmt.Sprintf("The member %q was left out, as %v.", strings.Join(l.path, "."), err))
			continue
		case err != nil:
			return nil, err
		case len(t.Columns) == 0:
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

// readJSON gives use the file from an offset on, and says in which line any fault of syntax is.
func readJSON(file textFile, offset int64, use func(io.Reader) error) error {
	err := file.read(func(r io.Reader) error {
		if _, err := io.CopyN(io.Discard, r, offset); err != nil {
			return err
		}
		return use(r)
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

// lenient lets half an emoji pass, as a program leaves it when it cuts text.
var lenient = jsontext.AllowInvalidUTF8(true)

// A jsonList is where a file has its records.
type jsonList struct {
	file textFile
	path []string
	// open is '[' for an array, '{' for an object of records and 0 for lines.
	open   jsontext.Kind
	offset int64 // in the text, of that bracket
	// byColumn is set for {"price": {"0": 1.5, "1": 2}, …}, which pandas writes by default.
	byColumn bool
}

// findLists checks the whole file and returns its lists.
func findLists(file textFile, lines bool) ([]*jsonList, error) {
	var lists []*jsonList
	err := readJSON(file, 0, func(r io.Reader) (err error) {
		d := jsontext.NewDecoder(r, lenient)
		if d.PeekKind() == 0 {
			_, err = d.ReadToken()
			if errors.Is(err, io.EOF) {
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
		l.file = file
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
		slices.Sort(innerKeys)
		if count == 0 {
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
	return !literal.IsYear(keys[0]) && !slices.ContainsFunc(keys, func(key string) bool { return !literal.AllDigits(key) || key[0] == '0' && key != "0" })
}
