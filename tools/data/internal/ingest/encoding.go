package ingest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gogs/chardet"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reckon/reckon/internal/textfile"
	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// CheckEncoding returns an error unless name is empty or can be [Options.Encoding].
func CheckEncoding(name string) error {
	_, err := textfile.Encoding(cmp.Or(name, "utf-8"))
	return err
}

// encodingNamed returns nil if the name is unknown.
func encodingNamed(name string) encoding.Encoding {
	e, _ := textfile.Encoding(name)
	return e
}

// decode turns the bytes of the file into UTF-8.
func (f textFile) decode(r io.Reader) io.Reader {
	var decoder transform.Transformer = validator{}
	if f.encoding != nil {
		decoder = f.encoding.NewDecoder()
	}
	return transform.NewReader(r, unicode.BOMOverride(decoder))
}

// A validator is [encoding.UTF8Validator] without its copying byte by byte, where all is valid.
type validator struct{ transform.NopResetter }

func (validator) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	if len(src) <= len(dst) && utf8.Valid(src) {
		return copy(dst, src), len(src), nil
	}
	return encoding.UTF8Validator.Transform(dst, src, atEOF)
}

// readText reads a file as Unicode or, if any byte of it says otherwise, in the
// encoding that the user names or that is detected.
func (r *reading) readText(path string, read func(textFile) (*File, error)) (*File, error) {
	file := textFile{path: path, limit: r.Limit}
	result, err := read(file)
	if !errors.Is(err, encoding.ErrInvalidUTF8) {
		return result, err
	}
	r.bytes = 0
	if r.Encoding != "" {
		file.encoding = encodingNamed(r.Encoding)
		return read(file)
	}
	if file.encoding, err = detect(file); err != nil {
		return nil, err
	}
	if result, err = read(file); err != nil {
		return nil, err
	}
	name, _ := htmlindex.Name(file.encoding) // it came from there
	for _, t := range result.Tables {
		t.notef("The file is not UTF-8 and was read as %s. If letters look wrong, name its encoding with --encoding, or save it as UTF-8.", name)
	}
	return result, nil
}

var declaration = table.Pattern(`(?i)<(?:meta\b[^>]*charset|\?xml\b[^>]*encoding)\s*=\s*["']?([\w-]+)`)

// detect returns the encoding that HTML or XML declares, or else guesses it from
// the first lines that are not ASCII.
func detect(file textFile) (encoding.Encoding, error) {
	const sampleSize = 64 << 10
	var sample []byte
	file.encoding = encoding.Nop
	head, _ := file.head(4 << 10) // a failure to read shows below
	if m := declaration().FindStringSubmatch(head); m != nil && strings.HasPrefix(literal.Trim(head), "<") {
		if e := encodingNamed(m[1]); e != nil && !strings.HasPrefix(strings.ToLower(m[1]), "u") { // the file is known not to be Unicode
			return e, nil
		}
	}
	if err := file.read(func(r io.Reader) error {
		for lines := bufio.NewReader(r); len(sample) < sampleSize; {
			line, err := lines.ReadSlice('\n')
			if bytes.ContainsFunc(line, func(r rune) bool { return r >= utf8.RuneSelf }) {
				sample = append(sample, line...)
			}
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				return err
			}
		}
		return nil
	}); err != nil {
		return nil, err
	}
	guesses, _ := chardet.NewTextDetector().DetectAll(bytes.Repeat(sample, 1+1024/max(1, len(sample)))) // it has no opinion on a few letters
	return likeliest(guesses, sample), nil
}

// likeliest picks among the library's guesses, which it orders by chance where they
// are equal. Windows-1252 is by far the commonest, so it wins a close call.
func likeliest(guesses []chardet.Result, sample []byte) encoding.Encoding {
	const possible = 10 // the confidence that says no more than that the bytes are valid
	slices.SortFunc(guesses, func(a, b chardet.Result) int { return cmp.Compare(a.Charset, b.Charset) })
	best, most := encoding.Encoding(charmap.Windows1252), 0
	for _, guess := range append(guesses, chardet.Result{Charset: "windows-1252", Confidence: possible}) {
		e := encodingNamed(guess.Charset)
		if e == charmap.Windows1252 {
			guess.Confidence += guess.Confidence / 4
		}
		if e == nil || strings.HasPrefix(guess.Charset, "UTF") || guess.Confidence < most || guess.Confidence == most && most > possible {
			continue
		}
		if text, err := e.NewDecoder().Bytes(sample); err == nil && bytes.Count(text, []byte("\uFFFD"))*1000 <= len(text) {
			best, most = e, guess.Confidence
		}
	}
	return best
}
