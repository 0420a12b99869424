package redact

import (
	"encoding/json"
	"strings"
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
	doc := unsafe.String(unsafe.SliceData(raw), len(raw)) // no part of it outlives this call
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
		done int
		last string  // the last string, which a colon makes a key
		key  secrecy // of the key whose value, or array of values, is being read
	)
	for i := 0; i < len(doc); {
		switch doc[i] {
		case ':':
			if r.builtin {
				key = secrecyOf(last)
			}
			i++
			continue
		case '{', '}':
			key = public
			fallthrough
		case ' ', '\t', '\r', '\n', ',', '[', ']':
			i++
			continue
		}
		value, end, ok := scalar(doc, i)
		if !ok {
			return nil, false
		}
		clean := value
		switch isKey := strings.HasPrefix(strings.TrimLeft(doc[end:], " \t\r\n"), ":"); {
		case !isKey && key.hides(value):
			clean = placeholders[credential]
		case doc[i] == '"' || !letter.has(doc[i]): // not true, false or null
			clean = r.String(value)
		}
		if clean != value {
			out = append(append(out, doc[done:i]...), `"`+escape(clean, false)+`"`...)
			done = end
		}
		last, i = value, end
	}
	if out != nil {
		out = append(out, doc[done:]...)
	}
	return out, true
}

// scalar reads the string, number or literal at i.
func scalar(doc string, i int) (value string, end int, ok bool) {
	if doc[i] != '"' {
		t := text{s: doc}
		end = t.run(i, alnum|dash|dot|base64Sign, unbounded)
		value = doc[i:end]
		isNumber := value != "" && strings.Trim(value, "0123456789+-.eE") == "" && strings.Count(value, ".") < 2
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
			break
		}
	}
	if !strings.Contains(value, `\`) {
		return value, end, true
	}
	var decoded string
	err := json.Unmarshal([]byte(doc[i:end]), &decoded)
	return decoded, end, err == nil
}
