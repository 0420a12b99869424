package ingest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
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
)

// CheckEncoding returns an error unless name is empty or can be [Options.Encoding].
func CheckEncoding(name string) error {
	if name != "" && encodingNamed(name) == nil {
		return fmt.Errorf("the encoding %q is unknown: use a name such as windows-1251, gbk, shift_jis, big5 or euc-kr", name)
	}
	return nil
}

// encodingNamed takes the labels that browsers do, and the numbers of Windows.
func encodingNamed(name string) encoding.Encoding {
	name = strings.ToLower(name)
	e, _ := htmlindex.Get(cmp.Or(map[string]string{"cp932": "shift_jis", "cp936": "gbk", "cp949": "euc-kr", "cp950": "big5", "cp874": "windows-874", "latin-1": "latin1"}[name], name))
	if e == encoding.Replacement {
		return nil
	}
	return e
}

// decode turns the bytes of the file into UTF-8.
func (f textFile) decode(r *bufio.Reader) io.Reader {
	start, _ := r.Peek(2) // a failure to read shows later
	if f.encoding == nil && !slices.Contains([]string{"\xef\xbb", "\xff\xfe", "\xfe\xff"}, string(start)) {
		return &validator{Reader: r}
	}
	return transform.NewReader(r, unicode.BOMOverride(cmp.Or(f.encoding, unicode.UTF8).NewDecoder()))
}

// A validator fails on what is not UTF-8. It is several times as fast as
// [encoding.UTF8Validator], which copies each byte.
type validator struct {
	io.Reader
	partial []byte // the start of a character that the last read ended in
}

func (v *validator) Read(p []byte) (int, error) {
	n, err := v.Reader.Read(p)
	fresh := p[:n]
	for len(v.partial) > 0 && len(fresh) > 0 && !utf8.FullRune(v.partial) {
		v.partial, fresh = append(v.partial, fresh[0]), fresh[1:]
	}
	if utf8.FullRune(v.partial) || errors.Is(err, io.EOF) {
		if !utf8.Valid(v.partial) {
			return 0, encoding.ErrInvalidUTF8
		}
		v.partial = v.partial[:0]
	}
	for i := len(fresh) - 1; i >= max(0, len(fresh)-utf8.UTFMax) && err == nil; i-- {
		if utf8.RuneStart(fresh[i]) && !utf8.FullRune(fresh[i:]) {
			v.partial, fresh = append(v.partial, fresh[i:]...), fresh[:i]
			break
		}
	}
	if !utf8.Valid(fresh) {
		return 0, encoding.ErrInvalidUTF8
	}
	return n, err
}

// readText reads a file as Unicode or, if any byte of it says otherwise, in the
// encoding that the user names or that is detected.
func (r *reading) readText(path string, read func(textFile) (*File, error)) (*File, error) {
	file := textFile{path: path, limit: r.Limit}
	result, err := read(file)
	if !errors.Is(err, encoding.ErrInvalidUTF8) {
		return result, err
	}
	if r.bytes = 0; r.Encoding != "" {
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

var declaration = pattern(`(?i)<(?:meta\b[^>]*charset|\?xml\b[^>]*encoding)\s*=\s*["']?([\w-]+)`)

// detect returns the encoding that HTML or XML declares, or else guesses it from
// the first lines that are not ASCII.
func detect(file textFile) (encoding.Encoding, error) {
	const sampleSize = 64 << 10
	var sample []byte
	file.encoding = encoding.Nop
	head, _ := file.head(4 << 10) // a failure to read shows below
	if m := declaration().FindStringSubmatch(head); m != nil && strings.HasPrefix(trim(head), "<") {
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
