package redact

// weak matches one of the secrets if it follows the trigger that ends at i as a password does.
func (t *text) weak(which rule, i int, secrets []string) span {
	if which == urlRule { // user:password@host
		if found := t.wordAt(i, secrets); found.kind != none && t.at(found.end) == '@' && !t.has(i-len("mailto:"), "mailto:") {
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
