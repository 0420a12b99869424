// Package redact takes secrets out of text that people or logs will see.
//
// Each secret gives way to a placeholder that names its kind:
//
//	[REDACTED_CREDENTIAL]         literal secrets, API keys, tokens, JWTs, passwords
//	[REDACTED_PRIVATE_KEY]        PEM, OpenSSH and PGP private keys, or lines of one
//	[REDACTED_CONNECTION_STRING]  URLs of databases and brokers
//	[REDACTED_IP]                 private and link-local addresses
//	[REDACTED_HOST]               hosts under .internal
//	[REDACTED_PATH]               paths in a home folder or under /etc
//	[REDACTED_PATTERN]            matches of the caller's own patterns
//
// Every rule sees the original text, and secrets that overlap share one
// placeholder. The built-in rules go by shape and by names such as "password",
// so a secret that has neither, such as a password in a row of a table, must be
// listed in [Config].
package redact

import (
	"regexp"
	"slices"
	"strings"
)

// Config says what to redact. The zero value selects the built-in rules.
type Config struct {
	// Secrets are hidden as they are written, and as JSON and URLs escape them.
	// One of fewer than 8 bytes is left alone inside a longer word or number.
	Secrets []string

	// Patterns are hidden wherever they match at least one byte.
	//
	// A [Stream] finds the same matches as [Redactor.String], because it
	// releases text only up to a character that no pattern can match. With
	// `EMP-\d+` it holds back next to nothing, with `pin: .*` the current
	// line, and with `(?s)BEGIN.*END` everything until it is flushed.
	Patterns []*regexp.Regexp

	// OnlySecrets hides Secrets and Weak, and nothing else: neither the built-in
	// rules nor Patterns apply.
	OnlySecrets bool

	// Weak are secrets that could also be data, such as the password "postgres".
	// Hiding one everywhere would falsify the text, and the gaps would give it away.
	// So with OnlySecrets it is hidden where the text presents it as a secret: after
	// a name such as "password", in user:password@host, in a line of .pgpass, or
	// joined to -p. Without OnlySecrets it is ignored, and the built-in rules apply.
	Weak []string
}

// A Redactor replaces secrets with placeholders. It is immutable and safe for
// concurrent use. A nil Redactor changes nothing.
type Redactor struct {
	filter   filter
	builtin  bool
	secrets  literals
	weak     []string // in each spelling
	patterns patterns
}

// New returns a Redactor for c.
func New(c Config) *Redactor {
	secrets := spellings(c.Secrets)
	r := &Redactor{builtin: !c.OnlySecrets, secrets: newLiterals(secrets)}
	r.filter.init(secrets)
	if r.builtin {
		r.patterns = newPatterns(c.Patterns)
		r.filter.addBuiltIn()
		return r
	}
	r.weak = spellings(c.Weak)
	if len(r.weak) > 0 {
		r.filter.addWeak()
	}
	return r
}

// With returns a Redactor that also hides the matches of these regular
// expressions, as a record has them. One that does not compile hides all text,
// since nothing says what it hid. A nil Redactor stays nil.
func (r *Redactor) With(expressions ...string) *Redactor {
	if r == nil {
		return nil
	}
	list := slices.Clip(r.patterns.list)
	for _, text := range expressions {
		if slices.ContainsFunc(list, func(re *regexp.Regexp) bool { return re.String() == text }) {
			continue
		}
		re, err := regexp.Compile(text)
		if err != nil {
			re = regexp.MustCompile(`(?s).+`)
		}
		list = append(list, re)
	}
	if len(list) == len(r.patterns.list) {
		return r
	}
	more := *r
	more.patterns = newPatterns(list)
	return &more
}

// String returns s without its secrets. Where there are none it returns s
// itself. The text may be JSON, in which a secret can follow an escape such as
// \n, but only [Redactor.JSON] promises to keep it valid.
func (r *Redactor) String(s string) string {
	if r == nil {
		return s
	}
	var sc scanner
	sc.scan(r, s, true)
	sc.spans = r.patterns.find(sc.spans, s, 0)
	return sc.release(s, len(s))
}

// A kind ranks what a rule has found. Of two that start together, the greater
// names the placeholder.
type kind uint8

const (
	none kind = iota
	custom
	path
	host
	address
	keyPart // what looks like lines of a private key
	credential
	connection
	privateKey
)

// isPlaceholder reports whether s begins with the result of an earlier pass.
func isPlaceholder(s string) bool { return strings.HasPrefix(s, "[REDACTED") }
