package jsondoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const whitespace = " \t\r\n"

// A document is text that is meant to be JSON.
type document struct {
	text  []byte
	lines bool // JSON Lines, which stands for the array of its lines
}

// A flaw is the first place at which a document is not JSON.
type flaw struct {
	line, column int // from 1, in characters
	cause        error
	near         string
}

func (f *flaw) Error() string {
	text := fmt.Sprintf("line %d, column %d: %v", f.line, f.column, f.cause)
	if f.near != "" {
		text += fmt.Sprintf(", near %#q", f.near)
	}
	return text
}

func (f *flaw) Unwrap() error { return f.cause }

func (d document) flawAt(offset int, cause error) *flaw {
	before, after := d.text[:offset], d.text[offset:]
	start := bytes.LastIndexAny(before, "\r\n") + 1
	end := min(len(after), 20)
	if i := bytes.IndexAny(after[:end], "\r\n"); i >= 0 {
		end = i
	}
	return &flaw{
		line:   1 + bytes.Count(before, []byte("\n")) + bytes.Count(before, []byte("\r")) - bytes.Count(before, []byte("\r\n")),
		column: 1 + utf8.RuneCount(before[start:]),
		cause:  cause,
		near:   string(bytes.TrimSpace(bytes.ToValidUTF8(d.text[max(start, offset-30):offset+end], nil))),
	}
}

// check returns the document as one JSON value. The error is a *flaw, unless
// the document is past a limit.
func (d document) check(allowDuplicates bool) ([]byte, error) {
	if !utf8.Valid(d.text) {
		return nil, d.flawAt(firstInvalid(d.text), errors.New("the text is not UTF-8 (save the file as UTF-8)"))
	}
	decoder := new(jsontext.Decoder)
	if !d.lines {
		return d.text, d.checkValue(decoder, 0, len(d.text), allowDuplicates)
	}
	joined, start := append(make([]byte, 0, len(d.text)+2), '['), 0
	for line := range bytes.Lines(d.text) {
		if value := bytes.TrimRight(line, whitespace); len(value) > 0 {
			if err := d.checkValue(decoder, start, start+len(value), allowDuplicates); err != nil {
				return nil, err
			}
			joined = append(append(joined, value...), ',')
		}
		start += len(line)
	}
	return append(bytes.TrimSuffix(joined, []byte(",")), ']'), nil
}

func firstInvalid(text []byte) (offset int) {
	for {
		r, size := utf8.DecodeRune(text[offset:])
		if r == utf8.RuneError && size <= 1 {
			return offset
		}
		offset += size
	}
}

// checkValue checks that a span of the text is exactly one value.
func (d document) checkValue(decoder *jsontext.Decoder, start, end int, allowDuplicates bool) error {
	// Invalid Unicode is by now only an escaped half of a pair, which JSON allows.
	decoder.Reset(bytes.NewBuffer(d.text[start:end]), jsontext.AllowDuplicateNames(allowDuplicates), jsontext.AllowInvalidUTF8(true))
	for {
		_, err := decoder.ReadToken()
		syntax, _ := errors.AsType[*jsontext.SyntacticError](err)
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF):
			return d.flawAt(start+len(bytes.TrimRight(d.text[start:end], whitespace)), errors.New("the text ends before the value does"))
		case errors.Is(err, jsontext.ErrDuplicateName):
			return d.flawAt(start+int(syntax.ByteOffset), duplicateKey(clip(syntax.JSONPointer.LastToken())))
		case syntax != nil:
			return d.flawAt(start+int(syntax.ByteOffset), d.explain(start+int(syntax.ByteOffset), syntax.Err))
		case err != nil:
			return d.flawAt(start, errors.New("there is no value"))
		case decoder.StackDepth() > maxDepth:
			return fmt.Errorf("the JSON is nested deeper than the limit of %d levels", maxDepth)
		case decoder.StackDepth() == 0:
			if rest := bytes.TrimLeft(d.text[start+int(decoder.InputOffset()):end], whitespace); len(rest) > 0 {
				return d.flawAt(end-len(rest), errors.New("more follows the value (a file with a value on each line must be named .jsonl)"))
			}
			return nil
		}
	}
}

// explain adds the likely reason to a syntax error at an offset.
func (d document) explain(offset int, err error) error {
	rest := d.text[offset:]
	next := bytes.TrimLeft(bytes.TrimPrefix(rest, []byte(",")), whitespace)
	starts := func(text []byte, set string) bool { return len(text) > 0 && bytes.ContainsAny(text[:1], set) }
	var hint string
	switch {
	case starts(next, "}]") && (starts(rest, ",") || bytes.HasSuffix(bytes.TrimRight(d.text[:offset], whitespace), []byte(","))):
		hint = "JSON allows no trailing comma"
	case starts(rest, "'"):
		hint = "strings take double quotes"
	case bytes.HasPrefix(rest, []byte("//")), bytes.HasPrefix(rest, []byte("/*")):
		hint = "JSON has no comments"
	case bytes.HasPrefix(rest, []byte("NaN")), bytes.HasPrefix(rest, []byte("Infinity")):
		hint = "JSON has no NaN or Infinity, though Python writes them: use null"
	case bytes.HasPrefix(rest, []byte("```")):
		hint = "remove the Markdown fence around it"
	case starts(rest, "\x00"):
		hint = "if this is UTF-16 without a byte order mark, save it as UTF-8"
	default:
		return err
	}
	return fmt.Errorf("%w (%s)", err, hint)
}

type duplicateKey string

func (k duplicateKey) Error() string { return "duplicate key " + strconv.Quote(string(k)) }

// A cursor reads JSON that has been checked, and so cannot fail.
type cursor struct {
	text    []byte
	decoder *jsontext.Decoder
}

func newCursor(text []byte) cursor {
	return cursor{text, jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
}

// kind tells what the next value is, by its first character or '0'.
func (c cursor) kind() jsontext.Kind { return c.decoder.PeekKind() }

// take returns the next value as it is written, as a part of the text.
func (c cursor) take() []byte {
	raw, _ := c.decoder.ReadValue()
	end := int(c.decoder.InputOffset())
	return c.text[end-len(raw) : end]
}

// children enters an object or array, and calls f, which must consume it, at
// each child. The key of an item is its index; it lasts until f moves the
// cursor. Any other value is passed over.
func (c cursor) children(f func(key []byte)) {
	kind := c.kind()
	if kind != '{' && kind != '[' {
		c.take()
		return
	}
	_, _ = c.decoder.ReadToken()
	for i, index := int64(0), []byte(nil); c.kind() != '}' && c.kind() != ']'; i++ {
		if kind == '{' {
			f(unquote(c.take()))
		} else {
			index = strconv.AppendInt(index[:0], i, 10)
			f(index)
		}
	}
	_, _ = c.decoder.ReadToken()
}

func unquote(quoted []byte) []byte {
	if !bytes.Contains(quoted, []byte(`\`)) {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // half a pair becomes U+FFFD
	return text
}
