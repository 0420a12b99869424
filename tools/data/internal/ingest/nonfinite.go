package ingest

import (
	"bytes"

	"golang.org/x/text/transform"
)

// nonFinite makes JSON of the words that Python writes for numbers that JSON
// lacks. NaN is how pandas marks a missing value; an infinity is a value.
type nonFinite struct{ inString, escaped bool }

var nonFiniteWords = [...][2]string{{"NaN", "null"}, {"Infinity", `"Infinity"`}, {"-Infinity", `"-Infinity"`}}

func (f *nonFinite) Reset() { *f = nonFinite{} }

func (f *nonFinite) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	const longest = len(`"-Infinity"`)
next:
	for read < len(src) {
		c := src[read]
		switch {
		case len(dst)-written < longest:
			return written, read, transform.ErrShortDst
		case f.inString:
			f.inString, f.escaped = f.escaped || c != '"', !f.escaped && c == '\\'
		case c == '"':
			f.inString = true
		case c != 'N' && c != 'I' && c != '-':
		case len(src)-read < longest && !atEOF:
			return written, read, transform.ErrShortSrc
		default:
			for _, word := range nonFiniteWords {
				if bytes.HasPrefix(src[read:], []byte(word[0])) {
					written, read = written+copy(dst[written:], word[1]), read+len(word[0])
					continue next
				}
			}
		}
		dst[written] = c
		written, read = written+1, read+1
	}
	return written, read, nil
}
