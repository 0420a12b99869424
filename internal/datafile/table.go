package datafile

import (
	"encoding/csv"
	"slices"
	"strings"
)

// A Table is the cells of a table, to be searched for secrets.
type Table struct {
	Rows [][]string // the header comes first
	// OnlyColumns counts a value only under a secret's name, and not by its shape.
	OnlyColumns bool
	// IgnoreHashes passes over the hashes of passwords.
	IgnoreHashes bool
}

// HoldsSecrets reports whether the table seems to hold passwords or keys.
func (t Table) HoldsSecrets() bool {
	if len(t.Rows) == 0 {
		return false
	}
	header := t.Rows[0]
	for i, column := range header {
		if hasSecret(column, true, false) {
			return true
		}
		named, paired := IsSecretColumn(column), followsItsName(header, i)
		if t.OnlyColumns && !named && !paired {
			continue
		}
		for _, row := range t.Rows[1:] {
			if i >= len(row) {
				continue
			}
			value := strings.TrimSpace(row[i])
			if named && isSecretCell(column, value) && !t.ignores(column, value) ||
				paired && isSetting(row[i-1], value) && !t.ignores(row[i-1], value) ||
				!t.OnlyColumns && hasSecret(value, true, false) && !t.ignores(column, value) {
				return true
			}
		}
	}
	return false
}

// MayNameSecrets reports whether a table with these columns could have a secret under or beside its name.
func MayNameSecrets(header []string) bool {
	for i, column := range header {
		if IsSecretColumn(column) || followsItsName(header, i) || hasSecret(column, true, false) {
			return true
		}
	}
	return false
}

func (t Table) ignores(name, value string) bool {
	return t.IgnoreHashes && strings.Contains(strings.ToLower(name), "pass") && patterns().hash.MatchString(value)
}

// followsItsName reports whether the column before may name each value of column i, as in a table of settings.
func followsItsName(header []string, i int) bool {
	return i > 0 && (len(header) == 2 || strings.EqualFold(header[i], "value"))
}

// isSetting is stricter than [isSecretValue], for tables that may well describe a password rather than give it.
func isSetting(name, value string) bool {
	return isSecretValue(strings.Trim(name, " :\n"), value) && patterns().setting.MatchString(value) && !patterns().topic.MatchString(name)
}

// hasSecretColumn finds the export of a password manager, in which only the header says what a value is.
func hasSecretColumn(text string, ignoreHashes bool) bool {
	r := csv.NewReader(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
	r.LazyQuotes, r.FieldsPerRecord = true, -1
	if i := strings.IndexAny(text, ",;\t|"); i >= 0 {
		r.Comma = rune(text[i])
	}
	header, _ := r.Read() // an empty file has none
	if !slices.ContainsFunc(header, IsSecretColumn) {
		return false
	}
	rows, _ := r.ReadAll() // with those settings, any text is CSV
	return Table{Rows: append([][]string{header}, rows...), OnlyColumns: true, IgnoreHashes: ignoreHashes}.HoldsSecrets()
}

// hasSecretInMarkdownTable also serves the tables of Word and HTML, which are read as Markdown.
func hasSecretInMarkdownTable(text string) bool {
	var header []string
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "|") {
			header = nil
			continue
		}
		row := strings.Split(strings.TrimSuffix(strings.TrimSpace(line[1:]), "|"), "|")
		if header == nil {
			header = row
		}
		for i := range min(len(row), len(header)) {
			row[i] = strings.Trim(row[i], " *`")
			if isSetting(header[i], row[i]) || followsItsName(header, i) && isSetting(row[i-1], row[i]) {
				return true
			}
		}
	}
	return false
}
