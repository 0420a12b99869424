package datafile

import (
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/reckon/reckon/redact"
)

const (
	// maxSettings is the size above which a CSV or JSON file is data, whatever a row of it may hold.
	maxSettings = 256 << 10
	// maxSearched is the same for other text, such as a log.
	maxSearched = 16 << 20
	// maxStart is how much is read of a larger CSV file, to see its columns.
	maxStart = 8 << 10
)

// secretName matches a file or a folder such as client_secret.json, "Chrome Passwords.csv" or secrets/.
var secretName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[^\pL])(credential|secret|password)s?([./]|$)`)
})

// patterns tell a secret from what redact only takes for one. Most files never need them.
var patterns = sync.OnceValue(func() (p struct{ placeholder, sentence, topic, field, id, data, setting, foreignKey, hash *regexp.Regexp }) {
	const topic = `(?i:\b(?:forgot\w*|lost|reset|change)[ _](?:your |my )?password)`
	const word, count, end = `\pL\p{Ll}*`, `\d\d?(?:[-–]\d+|[+.])?`, `[\s.,'"]`
	// What an example or a form has in a secret's place, and the link to a meeting.
	p.placeholder = regexp.MustCompile(`(?i)([:=]|bearer|password)[ "'\x60]*(your[-_][\w-]+|x{4,}\b|…|[_.]{3,}\s)|:password@|=key\b|/j/\d+\?pwd=`)
	// What joins a secret's name to words that are no value. Each group captures the words.
	p.sentence = regexp.MustCompile(strings.Join([]string{
		`:([ *]+(?:` + word + `(?:-\p{Ll}+)?|` + count + `) (?:\p{Ll}+|(?:\pL+|` + count + `),? \pL+)` + end + `)`, // Password: 12 characters or more
		`[:：]([ *]*\p{Han})`,
		`\bis( \p{Ll}+-\p{Ll}+` + end + `)`, // The password is case-sensitive.
		topic + `:( ` + word + end + `)`,    // Forgot password: resolved
	}, "|"))
	p.topic = regexp.MustCompile(topic)
	p.field = regexp.MustCompile(`"([^"\\]+)"\s*:\s*("[^"\\]*"|[\w.-]+)`)
	// What marks a row's id as a secret: the name in its link, or the last bytes that make it as wide as a line of PEM.
	p.id = regexp.MustCompile(`\?token=|((?:^|[,;\t"])[A-Za-z\d+/]{60})[A-Za-z\d+/]{4}([,;\t"\r\n])`)
	// Words, a number or a date.
	p.data = regexp.MustCompile(`^(\pL[\p{Ll} ]*|` + word + `[ _-]` + word + `|[\d :./TZ+-]+)$`)
	// One word with a letter and a digit, unlike a type such as varchar(20) or a description.
	p.setting = regexp.MustCompile(`^[^\s()]*([A-Za-z][^\s()]*\d|\d[^\s()]*[A-Za-z])[^\s()]*$`)
	// What Azure calls its secrets, and a warehouse the columns that join its tables.
	p.foreignKey = regexp.MustCompile(`(?i)(account|subscription)[ _-]?key$`)
	// What bcrypt, Argon2, Django and others store in a password's place, or a bare digest.
	p.hash = regexp.MustCompile(`^((\$\w+\$|pbkdf2|scrypt|argon2|bcrypt)\S{20,}|![[:alnum:]]{40}|[[:xdigit:]]{32,}|[[:alnum:]+/]{22,}=+)$`)
	return p
})

var redactor = sync.OnceValue(func() *redact.Redactor { return redact.New(redact.Config{}) })

// IsNamedAsSecret reports whether a file's path, within the folder that the user gave, says that it holds secrets.
func IsNamedAsSecret(label string) bool { return secretName().MatchString(label) }

// HoldsSecrets reports whether a file seems to hold passwords or keys, by label or
// by its bytes, if those are text. Such a file must not reach the model unless the
// user has named it. What reads another format asks [TextHoldsSecrets] or [Table.HoldsSecrets].
func HoldsSecrets(path, label string) (bool, error) {
	if IsNamedAsSecret(label) {
		return true, nil
	} else if !IsPlainText(path) {
		return false, nil
	}
	format, _ := FormatOf(path)
	limit := int64(maxSearched)
	if format != Unknown {
		limit = maxSettings
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > limit && format != CSV {
		return false, err
	}
	size, large := info.Size(), info.Size() > limit
	if large {
		size = maxStart
	}
	text, err := readStart(path, size)
	if err != nil {
		return false, err
	}
	if large { // the last line is cut
		return hasSecretColumn(text[:strings.LastIndex(text, "\n")+1], true), nil
	}
	return TextHoldsSecrets(path, text), nil
}

func readStart(path string, size int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content := make([]byte, size)
	n, err := file.ReadAt(content, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return strings.ReplaceAll(string(content[:n]), "\x00", ""), err // which makes ASCII of UTF-16
}

// TextHoldsSecrets reports whether the text of a file of that name seems to hold passwords or keys.
func TextHoldsSecrets(name, text string) bool {
	format, _ := FormatOf(name)
	if format == CSV && hasSecretColumn(text, len(text) > maxSettings) {
		return true
	}
	isTable := format == CSV || format == JSONLines || format == JSON && strings.HasPrefix(strings.TrimLeft(text, "\ufeff \r\n"), "[")
	return hasSecret(text, isTable, IsProse(name)) || IsProse(name) && hasSecretInMarkdownTable(text)
}

// WithoutSecrets returns text that quotes a table, redacted if it seems to hold passwords or keys.
func WithoutSecrets(text string) string {
	if hasSecret(text, true, false) {
		return redactor().String(text)
	}
	return text
}

func hasSecret(text string, isTable, isProse bool) bool {
	// Parted from its scheme, a database's URL is a secret only if it has a password.
	for _, slashes := range []string{"://", `:\/\/`} {
		text = strings.ReplaceAll(text, slashes, "-://")
	}
	return isSecret("", text) && hasRealSecret(text+"\n", isTable, isProse)
}

// hasRealSecret takes a second look at text in which redact has found something. Redaction
// errs towards hiding a value, but a file that is wrongly left out makes answers wrong.
func hasRealSecret(text string, isTable, isProse bool) bool {
	p, rest := patterns(), strings.Builder{}
	for line := range strings.Lines(text) {
		if isSecret("", line) {
			line = p.placeholder.ReplaceAllLiteralString(line, ": null ")
			if isTable {
				line = p.field.ReplaceAllStringFunc(line, withoutFalseName)
				line = p.id.ReplaceAllString(line, "$1 $2")
			}
			if isTable || isProse {
				line = p.sentence.ReplaceAllString(line, "$1$2$3$4")
			}
			if isSecret("", line) {
				return true
			}
		}
		rest.WriteString(line)
	}
	return isSecret("", rest.String()) // a secret may span lines
}

// withoutFalseName returns the value alone of a JSON field that would be a secret among settings, but is none in a table.
func withoutFalseName(field string) string {
	m := patterns().field.FindStringSubmatch(field)
	if name, value := m[1], strings.Trim(m[2], `"`); isSecret(name, value) && !isSecretCell(name, value) {
		return m[2]
	}
	return field
}

// isSecretCell is stricter than [isSecret], since columns such as token, CUSTOMER_KEY and has_password hold data.
func isSecretCell(column, value string) bool {
	const longestID = 64
	return isSecretValue(column, value) && (len(value) > longestID || !patterns().foreignKey.MatchString(column))
}

// isSecretValue reports whether a name makes a secret of a value that is more than a label, a number or a date.
func isSecretValue(name, value string) bool {
	const shortest = 6
	return len(value) >= shortest && IsSecretColumn(name) && isSecret(name, value) &&
		(strings.EqualFold(name, "password") || !patterns().data.MatchString(value))
}

// IsSecretColumn reports whether a name makes any value a secret.
func IsSecretColumn(name string) bool { return isSecret(name, "x") }

func isSecret(name, value string) bool {
	kinds := redactor().Kinds(name, value)
	return slices.Contains(kinds, redact.Credential) || slices.Contains(kinds, redact.PrivateKey)
}
