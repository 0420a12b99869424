package ingest

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// A textFile is a file of text, which may be compressed with gzip.
type textFile struct {
	path string
	// limit bounds what it may unpack to.
	limit int64
	// decoder applies if the file has no byte-order mark.
	decoder transform.Transformer
	// nonFinite is set for JSON that may have Python's NaN and Infinity.
	nonFinite bool
}

// read gives use the content as UTF-8.
func (f textFile) read(use func(io.Reader) error) error {
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	buffered := bufio.NewReaderSize(file, blockSize)
	var r io.Reader = buffered
	if start, _ := buffered.Peek(2); string(start) == "\x1f\x8b" { // a failure to read shows later
		if r, err = gzip.NewReader(buffered); err != nil {
			return err
		}
	}
	r = &boundedReader{r, f.limit}
	r = transform.NewReader(r, textunicode.BOMOverride(f.decoder))
	if f.nonFinite {
		r = transform.NewReader(r, &nonFinite{})
	}
	return use(r)
}

// A boundedReader fails once it has given more than was left.
type boundedReader struct {
	io.Reader
	left int64
}

func (b *boundedReader) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return 0, ErrTooLarge
	}
	return n, err
}

// readText runs a first pass on a file as Unicode or, if any byte of it says
// otherwise, as Windows-1252, which is what Excel saves in the West.
func readText(path string, limit int64, pass func(textFile) ([]*Table, error)) ([]*Table, error) {
	tables, err := pass(textFile{path: path, limit: limit, decoder: encoding.UTF8Validator})
	if !errors.Is(err, encoding.ErrInvalidUTF8) {
		return tables, err
	}
	tables, err = pass(textFile{path: path, limit: limit, decoder: charmap.Windows1252.NewDecoder()})
	for _, t := range tables {
		t.notef("The file is not UTF-8 and was read as Windows-1252. If letters look wrong, save it as UTF-8.")
	}
	return tables, err
}

// plainText gives text the one spelling that someone would type in a query:
// composed accents and ordinary spaces.
func plainText(s string) string {
	if isASCII(s) {
		return s
	}
	return strings.ReplaceAll(norm.NFC.String(s), "\u00a0", " ")
}

// trim removes the padding that exports and copying leave around a value.
func trim(s string) string {
	if s == "" || s[0]-'!' <= '~'-'!' && s[len(s)-1]-'!' <= '~'-'!' {
		return s
	}
	return strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r == 0 || r == '\uFEFF' || r == '\u200B' })
}

// pattern compiles when it is first used, not each time that a program starts.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
