package ingest

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// A textFile is a file of text, which may be compressed with gzip.
type textFile struct {
	path string
	// limit bounds what it may unpack to.
	limit int64
	// encoding applies if the file has no byte-order mark. It is nil for UTF-8.
	encoding encoding.Encoding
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
	r = f.decode(&boundedReader{r, f.limit})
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
	b.left -= int64(n)
	if b.left < 0 {
		return 0, ErrTooLarge
	}
	return n, err
}

// head returns the first bytes of the content.
func (f textFile) head(size int64) (text string, err error) {
	err = f.read(func(r io.Reader) error {
		b, err := io.ReadAll(io.LimitReader(r, size))
		text = string(b)
		return err
	})
	return text, err
}

// A window is the part of a text that has been read and not yet used.
type window struct {
	text  string
	final bool // there is no more
	block []byte
}

const (
	// Blocks grow from the first size to the second, which spares the collector.
	blockSize, maxBlock = 64 << 10, 1 << 20

	maxRow = 64 << 20
)

// extend reads on. Doubling keeps the work on one long row in proportion to it.
func (w *window) extend(r io.Reader) error {
	if size := max(blockSize, min(2*len(w.block), maxBlock), 2*len(w.text)); size > len(w.block) {
		w.block = make([]byte, size)
	}
	// io.ReadFull would not tell the end of a file from that of a truncated archive.
	var err error
	n := copy(w.block, w.text)
	for n < len(w.block) && err == nil {
		var more int
		more, err = r.Read(w.block[n:])
		n += more
	}
	w.text, w.final = string(w.block[:n]), errors.Is(err, io.EOF)
	if w.final {
		return nil
	}
	return err
}

// plainText gives text the one spelling that someone would type in a query:
// composed accents and ordinary spaces.
func plainText(s string) string {
	for i := range len(s) {
		if s[i] >= 0xCC || s[i] == 0xA0 { // accents start at U+0300
			return strings.ReplaceAll(norm.NFC.String(s), "\u00a0", " ")
		}
	}
	return s
}
