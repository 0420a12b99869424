package redact

import (
	"regexp"
	"sync"
)

// passwordLead matches the end of what leads up to a password in a line of .pgpass, or in mysql's option -p.
var passwordLead = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(:(\d+|\*):[^:\s]+:[^:\s]+:|\s-p)$`) })

// weak matches one of the secrets if it follows the trigger that ends at i as a password does.
func (t *text) weak(which rule, i int, secrets []string) span {
	if which == urlRule {
		found := t.wordAt(i, secrets)
		if found.kind == none {
			return span{}
		}
		inURL := t.at(i-1) == ':' && t.at(found.end) == '@' && !t.has(i-len("mailto:"), "mailto:") // user:password@host
		if inURL || passwordLead().MatchString(t.s[max(0, i-2*glance):i]) {
			return found
		}
		return span{}
	}
	i = t.run(i, base64URL, maxNameEnd)
	start, _, c := t.valueOf(i)
	if c == public && t.at(i) == ' ' && secrecyOf(t.s[:i]) == certain { // as in "wrong password x"
		start, c = i+1+len(t.quote(i+1)), certain
	}
	if c == public {
		return span{}
	}
	return t.wordAt(t.afterScheme(start), secrets)
}

// wordAt matches the longest of the secrets that stands at i, and is not the start of a longer word.
func (t *text) wordAt(i int, secrets []string) (found span) {
	for _, s := range secrets {
		if end := i + len(s); end > found.end && t.has(i, s) && !(alnum | underscore).has(t.at(end)) {
			found = span{i, end, credential}
		}
	}
	return found
}
