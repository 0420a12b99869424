package redact

import (
	"slices"
	"strings"
)

// A secrecy is what a name says of its value.
type secrecy uint8

const (
	public secrecy = iota
	likely         // a secret if it looks like one: a token may also be a word or a coin
	certain
	header // an Authorization header: a scheme, and then a secret
	cookie // a Cookie header: secret to the end of the line
)

// names are the ends of the names of secrets, without case or separators. The
// first that fits counts. Each must contain one of the filter's triggers.
var names = []struct {
	suffix  string
	secrecy secrecy
}{
	{"password", certain}, {"passwd", certain}, {"passphrase", certain},
	{"dbpass", certain}, {"pwd", likely},
	{"clientsecret", certain}, {"apisecret", certain}, {"secret", likely},
	{"apikey", certain}, {"accesskey", certain}, {"secretkey", certain}, {"privatekey", certain},
	{"accountkey", certain}, {"encryptionkey", certain}, {"signingkey", certain}, {"subscriptionkey", certain},
	{"accesstoken", certain}, {"authtoken", certain}, {"apitoken", certain},
	{"refreshtoken", certain}, {"sessiontoken", certain},
	{"pagetoken", public}, {"nexttoken", public}, {"token", likely},
	{"authorization", header}, {"cookie", cookie},
}

// secrecyOf judges the name that s ends with, such as DB_PASSWORD or apiKey.
func secrecyOf(s string) secrecy {
	var buf [16]byte
	n := len(buf)
	for i := len(s) - 1; i >= max(0, len(s)-2*len(buf)) && n > 0; i-- {
		if !(dash | underscore | blank).has(s[i]) {
			n--
			buf[n] = toLower(s[i])
		}
	}
	for _, name := range names {
		if at := len(buf) - len(name.suffix); buf[at] == name.suffix[0] && string(buf[at:]) == name.suffix {
			return name.secrecy
		}
	}
	return public
}

// hides reports whether value, under a name of this secrecy, is a secret.
func (c secrecy) hides(value string) bool {
	if c == public || isStandIn(value) {
		return false
	}
	switch c {
	case certain:
		return true
	case header:
		if t := (text{s: value}); t.afterScheme(0) > 0 {
			return true
		}
	case cookie:
		return strings.Contains(value, "=")
	}
	return len(value) >= 8 && value[0] != '/' && !strings.Contains(value, " ") && looksRandom(value)
}

// standIns are words that code, schemas and prose have in a secret's place.
var standIns = []string{
	"", "null", "nil", "none", "true", "false", "undefined", "str", "string", "text", "bool", "varchar",
	"required", "optional", "missing", "invalid", "yes", "no", "not", "the", "a", "an",
	"password", "api_key", "apikey",
}

// isStandIn reports whether value only stands for a secret: a type, a variable,
// a template or a mask.
func isStandIn(value string) bool {
	if len(value) > 64 {
		return false
	}
	if t := (text{s: value}); t.at(0) == '$' && t.run(1, upper|underscore, unbounded) == len(value) {
		return true
	}
	for _, opening := range []string{"${", "$(", "{{", "<", "***"} {
		if strings.HasPrefix(value, opening) {
			return true
		}
	}
	return isPlaceholder(value) || slices.ContainsFunc(standIns, func(s string) bool { return strings.EqualFold(s, value) })
}

// assignment matches the value of a secret's name, inside which i is: as in
// password=x, "api_key": "x", --token x, or "the password is x".
func (t *text) assignment(i int) span {
	if letter.has(t.s[i-1]) {
		i = t.run(i, letter, 8)
	} else {
		i-- // the trigger took a byte more than the name
	}
	start, prose := t.afterSeparator(i)
	if start == i {
		return span{}
	}
	c := secrecyOf(t.s[:i])
	if c == public {
		return span{}
	}
	if prose {
		c = likely
	}
	quote := t.quote(start)
	start += len(quote)
	if c == header {
		if token := t.afterScheme(start); token > start {
			start, quote, c = token, "", certain
		}
	}
	var end int
	switch {
	case quote != "" && t.quote(i) == "" && (bracket | blank).has(t.at(start)):
		return span{} // the quote closes a prompt: input("Password: ")
	case quote != "":
		end = t.closing(start, quote)
	case c == cookie:
		end = t.lineEnd(start)
	case t.isCode(start):
		return span{}
	default:
		end = t.valueEnd(start)
	}
	switch {
	case c.hides(t.s[start:end]):
		return span{start, end, credential}
	case end-start > maxWord && quote == "":
		return span{end: end - maxWord} // too long to read again for every name in it
	}
	return span{}
}

// afterSeparator returns where the value of a name that ends at i starts, or i
// if it has none, and whether it is only a sentence that joins them.
func (t *text) afterSeparator(i int) (start int, prose bool) {
	j := t.run(i+len(t.quote(i)), blank, 16)
	if t.at(j) == ']' { // env["PASSWORD"] = …
		j = t.run(j+1, blank, 16)
	}
	switch b := t.at(j); {
	case t.has(j, "=="), t.has(j, "::"):
		return i, false
	case t.has(j, ":="), t.has(j, "=>"):
		return t.run(j+2, blank, 16), false
	case b == '=' && j == i && t.quote(t.run(j+1, blank, 1)) == "":
		return j + 1, false // after "PASSWORD= " comes something else
	case b == '=', b == ':':
		return t.run(j+1, blank, 16), false
	case t.has(j, "is "):
		return j + len("is "), true
	case j == i+1 && t.at(i) == ' ' && b != '-' && t.has(t.back(i, base64URL), "--"):
		return j, false
	}
	return i, false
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

// lineEnd returns the end of the line, or of the quoted text, that i is in.
func (t *text) lineEnd(i int) int {
	for t.continues(i, word|bracket|blank) {
		i++
	}
	return i
}

// isCode reports whether the value at i is an expression, such as getenv("X"),
// self.password or a nested object.
func (t *text) isCode(i int) bool {
	end := t.run(i, letter|underscore|dot, 64)
	if b := t.at(end); b == '(' || b == '[' || b == '{' && end == i {
		return !digit.has(t.at(end + 1))
	}
	name := t.s[i:end]
	return strings.Contains(name, ".") && !digit.has(t.at(end)) && secrecyOf(name) != public
}

// valueEnd returns the end of a value without quotes. A password may hold & ; or
// a comma, so those end it only before another name=.
func (t *text) valueEnd(start int) int {
	i := start
	for ; t.continues(i, word|bracket); i++ {
		if b := t.s[i]; b == '&' || b == ';' || b == ',' {
			if name := t.run(i+1, base64URL|blank, 32); name > i+1 && t.at(name) == '=' {
				break
			}
		}
	}
	return t.trim(start, i)
}
