// Package textfile reads the text files that people write for the model.
package textfile

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// aliases are common names that browsers do not know.
var aliases = map[string]string{"cp932": "shift_jis", "cp936": "gbk", "cp949": "euc-kr", "cp950": "big5", "cp874": "windows-874", "latin-1": "latin1"}

// Encoding returns the encoding that has a name in browsers, or a number in Windows.
func Encoding(name string) (encoding.Encoding, error) {
	e, err := htmlindex.Get(cmp.Or(aliases[strings.ToLower(name)], name))
	if err != nil || e == encoding.Replacement {
		return nil, fmt.Errorf("the encoding %q is unknown: use a name such as windows-1251, gbk, shift_jis, big5 or euc-kr", name)
	}
	return e, nil
}

// Decode returns the text of a file in UTF-8, in UTF-16 with a byte order mark, or else in the
// named encoding, if any. Lines end in \n. If some bytes are no text, it returns
// an error that names their line, together with the text that has U+FFFD for them.
func Decode(data []byte, encodingName string) (string, error) {
	e, err := Encoding(cmp.Or(encodingName, "utf-8"))
	if err != nil {
		return "", err
	}
	wrong := "\x00\uFFFD"
	if utf8.Valid(data) { // and so any U+FFFD was written as such
		e, wrong = unicode.UTF8, "\x00"
	}
	text, _, err := transform.String(unicode.BOMOverride(e.NewDecoder()), string(data))
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if i := strings.IndexAny(text, wrong); i >= 0 {
		err = fmt.Errorf("line %d is not text in UTF-8: save it as UTF-8", 1+strings.Count(text[:i], "\n"))
	}
	return text, err
}
