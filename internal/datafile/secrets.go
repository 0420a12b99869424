package datafile

import (
	"encoding/csv"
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
	// maxSearched is the size above which the tools refuse a document.
	maxSearched = 16 << 20
)

var (
	// secretName finds a file or a folder such as client_secret.json, "Chrome Passwords.csv" or secrets/.
	secretName = regexp.MustCompile(`(?i)(^|[^\pL])(credential|secret|password)s?([./]|$)`)
	redactor   = sync.OnceValue(func() *redact.Redactor { return redact.New(redact.Config{}) })
	// searchable drops the zeros of UTF-16. It also parts each URL from its scheme, so that
	// the redactor finds a database's password, and not its address with or without one.
	searchable = strings.NewReplacer("\x00", "", "://", "-://", `:\/\/`, "-://")
)

// HoldsSecrets reports whether a file seems to hold passwords or keys, by its text
// or by label, which is its path within the folder that the user gave. Such a file
// must not reach the model unless the user has named it.
func HoldsSecrets(path, label string) (bool, error) {
	if secretName.MatchString(label) {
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
	text := searchable.Replace(string(content))
	return isSecret("", text) || format == CSV && hasSecretColumn(strings.NewReader(text)), nil
}

func isSecret(name, value string) bool {
	kinds := redactor().Kinds(name, value)
	return slices.Contains(kinds, redact.Credential) || slices.Contains(kinds, redact.PrivateKey)
}

// hasSecretColumn finds the export of a password manager, in which only the header says what a value is.
func hasSecretColumn(text io.Reader) bool {
	const shortest = 6 // so that a column such as has_password does not count
	r := csv.NewReader(text)
	header, err := r.Read()
	for row := header; err == nil; {
		row, err = r.Read()
		for i, value := range row[:min(len(row), len(header))] {
			if len(value) >= shortest && isSecret(header[i], value) {
				return true
			}
		}
	}
	return false
}
