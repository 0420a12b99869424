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

var (
	// secretName finds a file or a folder such as client_secret.json, "Chrome Passwords.csv" or secrets/.
	secretName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(^|[^\pL])(credential|secret|password)s?([./]|$)`)
	})
	redactor = sync.OnceValue(func() *redact.Redactor { return redact.New(redact.Config{}) })
)

// HoldsSecrets reports whether a file seems to hold passwords or keys, by its text
// or by label, which is its path within the folder that the user gave. Such a file
// must not reach the model unless the user has named it.
func HoldsSecrets(path, label string) (bool, error) {
	if secretName().MatchString(label) {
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
	return isSecret("", text) || format == CSV && hasSecretColumn(text), nil
}

func isSecret(name, value string) bool {
	kinds := redactor().Kinds(name, value)
	return slices.Contains(kinds, redact.Credential) || slices.Contains(kinds, redact.PrivateKey)
}

// hasSecretColumn finds the export of a password manager, in which only the header says what a value is.
func hasSecretColumn(text string) bool {
	const shortest = 6 // so that a column such as has_password does not count
	r := csv.NewReader(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
	r.LazyQuotes, r.FieldsPerRecord = true, -1
	header, _ := r.Read() // an empty file has none
	if !slices.ContainsFunc(header, func(name string) bool { return isSecret(name, "x") }) {
		return false
	}
	rows, _ := r.ReadAll() // with those settings, any text is CSV
	for _, row := range rows {
		for i, value := range row[:min(len(row), len(header))] {
			if len(value) >= shortest && isSecret(header[i], value) {
				return true
			}
		}
	}
	return false
}
