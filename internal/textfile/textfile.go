// Package textfile reads the text files that people write for the model.
package textfile

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns the text of a file in UTF-8, in UTF-16 with a byte order mark, or else in the
// named encoding, if any. Lines end in \n. If some bytes are no text, it returns
// an error that names their line, together with the text that has U+FFFD for them.
func Decode(data []byte, encodingName string) (_ string, err error) {
	encoding, wrong := unicode.UTF8, "\x00"
	if !utf8.Valid(data) {
		if wrong += "\uFFFD"; encodingName != "" {
			if encoding, err = htmlindex.Get(encodingName); err != nil {
				return "", fmt.Errorf("the encoding %q is unknown", encodingName)
			}
		}
	}
	text, _, err := transform.String(unicode.BOMOverride(encoding.NewDecoder()), string(data))
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if i := strings.IndexAny(text, wrong); i >= 0 {
		err = fmt.Errorf("line %d is not text in UTF-8: save it as UTF-8", 1+strings.Count(text[:i], "\n"))
	}
	return text, err
}
