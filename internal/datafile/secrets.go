package datafile

import (
	"encoding/csv"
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
)

var patterns = sync.OnceValue(func() (p struct{ name, placeholder, sentence, field, data *regexp.Regexp }) {
	// A file or a folder such as client_secret.json, "Chrome Passwords.csv" or secrets/.
	p.name = regexp.MustCompile(`(?i)(^|[^\pL])(credential|secret|password)s?([./]|$)`)
	// What an example has in a secret's place.
	p.placeholder = regexp.MustCompile(`(?i)([:=]|bearer|password)[ "'\x60]*(your[-_][\w-]+|x{4,}\b|…)|:password@|=key\b`)
	// A colon that words follow, as in "Forgot password: cannot log in".
	p.sentence = regexp.MustCompile(`:([ *]+\pL\p{Ll}* \p{Ll}+[\s.,'"])`)
	p.field = regexp.MustCompile(`"([^"\\]+)"\s*:\s*("[^"\\]*"|[\w.-]+)`)
	// Words, a number or a date.
	p.data = regexp.MustCompile(`^(\pL[\p{Ll} ]*|[\d :./TZ+-]+)$`)
	return p
})

var redactor = sync.OnceValue(func() *redact.Redactor { return redact.New(redact.Config{}) })

// HoldsSecrets reports whether a file seems to hold passwords or keys, by its text
// or by label, which is its path within the folder that the user gave. Such a file
// must not reach the model unless the user has named it.
func HoldsSecrets(path, label string) (bool, error) {
	if patterns().name.MatchString(label) {
		return true, nil
	} else if !IsPlainText(path) {
		return false, nil
	}
	format, _ := FormatOf(path)
	limit := int64(maxSearched)
	if format != Unknown {
		limit = maxSettings
	}
	if info, err := os.Stat(path); err != nil || info.Size() > limit || !info.Mode().IsRegular() {
		return false, err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return false, err
	}
	text := strings.ReplaceAll(string(content), "\x00", "") // which makes ASCII of UTF-16
	// Parted from its scheme, a database's URL is a secret only if it has a password.
	for _, slashes := range []string{"://", `:\/\/`} {
		text = strings.ReplaceAll(text, slashes, "-://")
	}
	if format == CSV && hasSecretColumn(text) {
		return true, nil
	}
	isTable := format == CSV || format == JSONLines || format == JSON && strings.HasPrefix(strings.TrimLeft(text, "\ufeff \r\n"), "[")
	return isSecret("", text) && hasRealSecret(text, isTable, IsProse(path)), nil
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
			}
			if isTable || isProse {
				line = p.sentence.ReplaceAllString(line, "$1")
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
	const shortest = 6
	return len(value) >= shortest && isSecretColumn(column) && isSecret(column, value) &&
		(strings.EqualFold(column, "password") || !patterns().data.MatchString(value))
}

// isSecretColumn reports whether a name makes any value a secret.
func isSecretColumn(name string) bool { return isSecret(name, "x") }

func isSecret(name, value string) bool {
	kinds := redactor().Kinds(name, value)
	return slices.Contains(kinds, redact.Credential) || slices.Contains(kinds, redact.PrivateKey)
}

// hasSecretColumn finds the export of a password manager, in which only the header says what a value is.
func hasSecretColumn(text string) bool {
	r := csv.NewReader(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
	r.LazyQuotes, r.FieldsPerRecord = true, -1
	if i := strings.IndexAny(text, ",;\t|"); i >= 0 {
		r.Comma = rune(text[i])
	}
	header, _ := r.Read() // an empty file has none
	if !slices.ContainsFunc(header, isSecretColumn) {
		return false
	}
	rows, _ := r.ReadAll() // with those settings, any text is CSV
	for _, row := range rows {
		for i, value := range row[:min(len(row), len(header))] {
			if isSecretCell(header[i], value) {
				return true
			}
		}
	}
	return false
}
