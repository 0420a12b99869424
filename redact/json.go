package redact

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// JSON returns the document raw without its secrets: those in its strings, keys
// and numbers, however they are escaped, and the values of keys such as
// "password". The result is valid JSON, and differs only where a secret was; a
// number that was one becomes a string. Where there are none it is raw itself.
// Input that is not JSON is redacted as text.
func (r *Redactor) JSON(raw []byte) []byte {
	if r == nil {
		return raw
	}
	doc := view(raw)
	out, ok := r.json(doc)
	if !ok {
		if s := r.String(doc); s != doc {
			return []byte(s)
		}
	}
	if out == nil {
		return raw
	}
	return out
}

// json returns the redacted document, or nil if it is clean. It fails at a
// token that JSON does not have.
func (r *Redactor) json(doc string) (out []byte, ok bool) {
	var (
		done    int
		key     secrecy // of the key whose value, or array of values, is being read
		named   secrecy // of the last value, taken as the name of a "value" that may follow
		inKey   bool    // the last string was a line of a private key
		scratch []byte
	)
	for i := 0; i < len(doc); {
		switch doc[i] {
		case '{', '}':
			key, named = public, public
			fallthrough
		case ' ', '\t', '\r', '\n', ',', ':', '[', ']':
			i++
			continue
		}
		value, end, ok := scalar(doc, i)
		if !ok {
			return nil, false
		}
		if strings.IndexByte(value, '\\') >= 0 {
			scratch = unescape(slices.Grow(scratch[:0], len(value)), value)
			value = view(scratch)
		}
		clean, suspect := value, r.filter.sees(value)
		isKey := precedesColon(doc, end)
		switch {
		case letter.has(doc[i]): // true, false or null
		case !isKey && r.hides(key, value):
			clean = placeholders[credential]
		case !isKey && inKey && isPiece(value) && isBase64(value):
			clean = placeholders[privateKey]
		case suspect || len(r.patterns.list) > 0:
			clean = r.String(value)
		}
		name := public
		if suspect {
			name = secrecyOf(value)
		}
		switch {
		case !isKey:
			named = name
		case named != public && strings.EqualFold(value, "value"):
			key = named
		default:
			key, named = name, public
		}
		inKey = clean != value && r.builtin && strings.HasPrefix(clean, placeholders[privateKey])
		if clean != value {
			out = append(append(out, doc[done:i]...), `"`+escape(clean, false)+`"`...)
			done = end
		}
		i = end
	}
	if out != nil {
		out = append(out, doc[done:]...)
	}
	return out, true
}

// hides reports whether a value is a secret, under a key of this secrecy.
func (r *Redactor) hides(key secrecy, value string) bool {
	if r.builtin {
		return key.hides(value)
	}
	t := text{s: value}
	return key != public && slices.Contains(r.weak, value[t.afterScheme(0):])
}

// isBase64 reports whether s is one line of base64.
func isBase64(s string) bool {
	t := text{s: strings.TrimSpace(s)}
	return t.pieceEnd(0) == len(t.s)
}

// view returns b as a string without a copy. None outlives the call of JSON.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func precedesColon(doc string, i int) bool {
	for i < len(doc) && doc[i] <= ' ' {
		i++
	}
	return i < len(doc) && doc[i] == ':'
}

// scalar reads the string, number or literal at i. A string is left escaped.
func scalar(doc string, i int) (value string, end int, ok bool) {
	if doc[i] != '"' {
		t := text{s: doc}
		end = t.run(i, alnum|dash|dot|base64Sign, unbounded)
		value = doc[i:end]
		isNumber := digit.has(t.at(end-1)) && (digit | dash).has(doc[i]) && end > i && strings.Count(value, ".") < 2
		return value, end, isNumber || value == "true" || value == "false" || value == "null"
	}
	for end = i + 1; ; {
		n := strings.IndexByte(doc[end:], '"')
		if n < 0 {
			return "", 0, false
		}
		end += n + 1
		value = doc[i+1 : end-1]
		if backslashes := len(value) - len(strings.TrimRight(value, `\`)); backslashes%2 == 0 {
			return value, end, true
		}
	}
}

// unescape appends the text of a JSON string to b. It is several times faster
// than encoding/json, and every tool input passes through it.
func unescape(b []byte, s string) []byte {
	for {
		n := strings.IndexByte(s, '\\')
		if n < 0 || n == len(s)-1 {
			return append(b, s...)
		}
		b, s = append(b, s[:n]...), s[n:]
		r, ok := codeUnit(s)
		if !ok {
			c := s[1]
			if k := strings.IndexByte("bfnrt", c); k >= 0 {
				c = "\b\f\n\r\t"[k]
			}
			b, s = append(b, c), s[2:]
			continue
		}
		if s = s[unitLen:]; utf16.IsSurrogate(r) {
			low, _ := codeUnit(s)
			if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
				s = s[unitLen:]
			}
		}
		b = utf8.AppendRune(b, r)
	}
}

const unitLen = len(`\u0000`)

// codeUnit reads the \uXXXX that s may begin with.
func codeUnit(s string) (rune, bool) {
	if len(s) < unitLen || s[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:unitLen], 16, 16)
	return rune(n), err == nil
}
