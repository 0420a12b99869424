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
	unlessPath // PWD is also the working directory
	header     // an Authorization header: a scheme, and then a secret
	cookie     // a Cookie header: secret to the end of the line
)

// names are the ends of the names of secrets, without case or separators. The
// first that fits counts. Each must contain one of the filter's triggers.
var names = []struct {
	suffix  string
	secrecy secrecy
}{
	{"password", certain}, {"passwd", certain}, {"passphrase", certain},
	{"dbpass", certain}, {"pass", likely}, {"pwd", unlessPath}, {"密码", certain}, {"密碼", certain},
	{"clientsecret", certain}, {"apisecret", certain}, {"secret", likely},
	{"apikey", certain}, {"accesskey", certain}, {"secretkey", certain}, {"privatekey", certain},
	{"accountkey", certain}, {"encryptionkey", certain}, {"signingkey", certain}, {"subscriptionkey", certain},
	{"accesstoken", certain}, {"authtoken", certain}, {"apitoken", certain},
	{"refreshtoken", certain}, {"sessiontoken", certain},
	{"pagetoken", public}, {"nexttoken", public}, {"token", likely},
	{"authorization", header}, {"cookie", cookie},
}

// qualifiers may follow a secret's name, to say which of several it is.
var qualifiers = []string{"prod", "production", "staging", "dev", "test", "live", "old", "new", "base", "value"}

// secrecyOf rates the name that s ends with, such as DB_PASSWORD, apiKey or TOKEN_2.
func secrecyOf(s string) secrecy {
	for n := 0; n < 2 && s != "" && digit.has(s[len(s)-1]); n++ {
		s = s[:len(s)-1]
	}
	for _, q := range qualifiers {
		if at := len(s) - len(q); at > 0 && (dash | underscore).has(s[at-1]) && strings.EqualFold(s[at:], q) {
			s = s[:at-1]
			break
		}
	}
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
	if strings.HasSuffix(s, "_KEY") { // a variable, where primary_key would be a column
		return likely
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
	case unlessPath:
		return value[0] != '/'
	case header:
		if t := (text{s: value}); t.afterScheme(0) > 0 {
			return true
		}
	case cookie:
		return strings.Contains(value, "=")
	}
	return len(value) >= 8 && !strings.Contains(value, " ") && looksRandom(value)
}

// isStandIn reports whether value only stands for a secret, as a variable, a
// template or a mask does.
func isStandIn(value string) bool {
	switch t := (text{s: value}); {
	case t.has(0, "${"), t.has(0, "$("), t.has(0, "{{"), isPlaceholder(value):
		return len(value) <= glance
	case t.has(0, "$"):
		return t.run(1, upper|underscore, glance) == len(value)
	case t.has(0, "<"):
		return t.run(1, letter|underscore|dash|blank, glance) == len(strings.TrimSuffix(value, ">"))
	}
	return strings.Trim(value, "*") == ""
}

// keywords are what code, schemas and prose have, without quotes, in a secret's place.
var keywords = []string{
	"null", "nil", "none", "true", "false", "undefined", "str", "string", "text", "bool", "varchar",
	"required", "optional", "missing", "invalid", "yes", "no", "not", "the", "a", "an",
	"password", "api_key", "apikey",
}

func isKeyword(value string) bool {
	return slices.ContainsFunc(keywords, func(s string) bool { return strings.EqualFold(s, value) })
}
