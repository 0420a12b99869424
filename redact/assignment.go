package redact

import "strings"

// maxNameEnd is how far a secret's name may go on after its trigger.
const maxNameEnd = 20

// assignment matches the value of a secret's name, inside which i is: as in
// password=x, "api_key": "x", --token x, <password>x or "the password is x".
func (t *text) assignment(i int) span {
	i = t.run(i, base64URL, maxNameEnd)
	start, quote, c := t.valueOf(i)
	if c == public {
		return span{}
	}
	if token := t.afterScheme(start); token > start && (c == header || t.hasFold(start, "bearer")) {
		start, quote, c = token, "", certain
	}
	switch {
	case quote == "":
		return t.bareValue(start, c)
	case t.quote(i) == "" && (bracket | blank).has(t.at(start)) && t.isPrompt(i, quote):
		return span{}
	}
	if end := t.closing(start, quote); c.hides(t.s[start:end]) {
		return span{start, end, credential}
	}
	return span{}
}

// valueOf returns where the value of the name that ends at i starts, the quote
// that opens it, and its secrecy. That is public if there is no value.
func (t *text) valueOf(i int) (start int, quote string, c secrecy) {
	separator := t.afterValueField(i)
	start, prose := t.afterSeparator(separator)
	if start == separator {
		return 0, "", public
	}
	c = secrecyOf(t.s[:i])
	if c == public {
		return 0, "", public
	}
	if prose || t.isMessage(i, start) {
		c = likely
	}
	start = t.afterPreamble(start)
	if strings.IndexByte("bfru", t.at(start)) >= 0 && t.quote(start+1) != "" {
		start++ // the prefix of a Python string
	}
	quote = t.quote(start)
	if triple := start + 3*len(quote); quote != "" && t.has(start+len(quote), quote) && t.has(triple-len(quote), quote) {
		start = triple - len(quote)
	}
	return start + len(quote), quote, c
}

// afterValueField returns the end of the word "value" if that is the field after
// the name that ends at i, as in the environment of a container, and otherwise i.
func (t *text) afterValueField(i int) int {
	j := i + len(t.quote(i))
	if t.at(j) == ',' {
		j++
	}
	if next := t.afterSpace(j); next > i {
		next += len(t.quote(next))
		if t.hasFold(next, "value") && t.at(i) != ' ' {
			return next + len("value")
		}
	}
	return i
}

// afterPreamble returns i, moved past what only leads up to a value: the mark
// of a YAML block, or a type, as in password: str = "x".
func (t *text) afterPreamble(i int) int {
	if b := t.at(i); b == '|' || b == '>' {
		if j := t.run(i+1, dash, 1); t.at(j) == '\n' || t.at(j) == '\r' || t.has(j, `\n`) {
			return t.afterSpace(j)
		}
	}
	if j := t.run(i, letter, len("string")); t.hasFold(i, "str") && t.has(j, " = ") {
		return j + len(" = ")
	}
	return i
}

// afterSpace returns the end of the white space at i, which may be escaped.
func (t *text) afterSpace(i int) int {
	for limit := i + glance; i < limit; i++ {
		if t.has(i, `\n`) {
			i++
		} else if b := t.at(i); b != '\n' && b != '\r' && !blank.has(b) {
			break
		}
	}
	return i
}

// isMessage reports whether the name that ends at i and what is at start read as a
// sentence, as in "invalid API key: check it". A password can be a word, but no key is.
func (t *text) isMessage(i, start int) bool {
	if !t.hasFold(i-len(" key"), " key") && !t.hasFold(i-len(" token"), " token") {
		return false
	}
	end := t.run(t.run(start, upper, 1), lower, 12)
	return t.at(end) == ' ' && letter.has(t.at(end+1)) && t.afterScheme(start) == start
}

// isPrompt reports whether the name that ends at i is in an open quote, so that
// the next one closes it, as in input("Password: ").
func (t *text) isPrompt(i int, quote string) bool {
	before := t.s[max(0, i-glance):i]
	return strings.Count(before[strings.LastIndexByte(before, '\n')+1:], quote)%2 == 1
}

// bareValue matches a value without quotes. It goes by the first bytes, so
// that a long text which is none is not read again for every name in it.
func (t *text) bareValue(start int, c secrecy) span {
	head := t.s[start:t.valueEnd(start, c, 2*glance)]
	if isKeyword(head) || t.isCode(start) || !c.hides(head) {
		return span{}
	}
	return span{start, t.valueEnd(start, c, unbounded), credential}
}

// afterSeparator returns where the value of a name that ends at i starts, or i
// if it has none, and whether it is only a sentence that joins them.
func (t *text) afterSeparator(i int) (start int, prose bool) {
	j := t.run(t.afterBold(i+len(t.quote(i))), blank, glance)
	if t.at(j) == ']' { // env["PASSWORD"] = …
		j = t.run(j+1, blank, glance)
	}
	switch b := t.at(j); {
	case t.has(j, "=="), t.has(j, "::"):
		return i, false
	case t.has(j, ":="), t.has(j, "=>"):
		return t.run(j+2, blank, glance), false
	case b == '=' && j == i && t.quote(t.run(j+1, blank, 1)) == "":
		return j + 1, false // after "PASSWORD= " comes something else
	case b == '=':
		return t.run(j+1, blank, glance), false
	case b == ':':
		return t.run(t.afterBold(j+1), blank, glance), false
	case t.has(j, "："):
		return t.run(t.afterBold(j+len("：")), blank, glance), false
	case b == '>' && j == i && t.at(t.back(i, hostname)-1) == '<' && t.has(t.valueEnd(j+1, certain, 2*glance), "</"):
		return j + 1, false
	case t.has(j, "是"):
		return t.run(j+len("是"), blank, glance), true
	case t.has(j, "is "):
		return j + len("is "), true
	case j == i+1 && t.at(i) == ' ' && b == '\'' && t.hasFold(i-len("password"), "password"): // as in SQL
		return j, false
	case j == i+1 && t.at(i) == ' ' && b != '-' && t.has(t.back(i, base64URL), "--"):
		return j, false
	}
	return i, false
}

// afterBold returns i, moved past the end of Markdown's bold type.
func (t *text) afterBold(i int) int {
	if t.has(i, "**") && t.at(i+2) != '*' {
		return i + 2
	}
	return i
}

// afterScheme returns where the secret starts if an HTTP authentication scheme
// is at i, and otherwise i.
func (t *text) afterScheme(i int) int {
	for _, scheme := range []string{"bearer ", "basic ", "token ", "apikey ", "bot ", "negotiate "} {
		if t.hasFold(i, scheme) {
			return t.run(i+len(scheme), blank, 8)
		}
	}
	return i
}

// quote returns the quotation mark at i, if any. In JSON text it is escaped.
func (t *text) quote(i int) string {
	switch b := t.at(i); {
	case b == '"', b == '\'', b == '`':
		return t.s[i : i+1]
	case b == '\\' && t.at(i+1) == '"':
		return `\"`
	}
	return ""
}

// closing returns the offset of the quote that ends the value at i or, failing
// that, the end of the line.
func (t *text) closing(i int, quote string) int {
	for ; t.at(i) != 0 && t.at(i) != '\n' && !t.has(i, quote); i++ {
		switch {
		case quote == `\"` && t.has(i, `\\\"`):
			i += 3
		case t.at(i) == '\\' && t.at(i+1) != 0:
			i++
		}
	}
	return i
}

// isCode reports whether the value at i is an expression, such as getenv("X"),
// self.password or a nested object.
func (t *text) isCode(i int) bool {
	end := t.run(i, letter|underscore|dot, glance)
	if b := t.at(end); b == '(' || b == '[' || b == '{' && end == i {
		return !digit.has(t.at(end + 1)) // but Summer(2024) is a password
	}
	name := t.s[i:end]
	return strings.Contains(name, ".") && !digit.has(t.at(end)) && secrecyOf(name) != public
}

// valueEnd returns the end of a value without quotes, of at most limit bytes. A
// password may hold any sign, even a quote if a letter or digit follows.
func (t *text) valueEnd(start int, c secrecy, limit int) int {
	body := word | bracket
	if c == cookie {
		body |= blank
	}
	i := start
	for i-start < limit && !t.has(i, "</") {
		if quote := t.quote(i); quote != "" && alnum.has(t.at(i+len(quote))) {
			i += len(quote)
			if c == cookie { // id="abc"
				i = t.closing(i, quote)
				i += len(t.quote(i))
			}
			continue
		}
		if !t.continues(i, body) || c != cookie && t.startsPair(i) {
			break
		}
		i++
	}
	return t.trim(start, i)
}

// startsPair reports whether a separator and another name= are at i.
func (t *text) startsPair(i int) bool {
	if b := t.at(i); b != '&' && b != ';' && b != ',' {
		return false
	}
	end := t.run(i+1, base64URL|blank, 32)
	return end > i+1 && t.at(end) == '='
}
