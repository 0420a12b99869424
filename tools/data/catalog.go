package data

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/tools/data/internal/table"
)

const (
	// maxCatalog bounds what the tool's description says about the tables.
	maxCatalog = 16_000
	maxHint    = 3_000
	maxComment = 500
)

// A detail is how much is said about each table.
type detail uint8

const (
	withSamples detail = iota
	withComments
	withNotes
	withTypes
	withColumns
	namesOnly
)

// describe returns the tool's description, and the databases for whose comments
// it has no room. The same data gives the same bytes.
func (s *snapshot) describe() (text string, terse map[string]bool) {
	var b strings.Builder
	fmt.Fprintf(&b, "Runs one read-only SQL query on the user's data. A result is cut after %d rows or %d KB, and says so: compute in SQL rather than read rows. "+
		"Heed its notes, which say what was assumed in reading a file and where a query may mislead, and tell the user those that bear on the answer. "+
		"Sample values come from the first rows alone, so a column that shows one value may have many. Sums of DECIMAL are exact; round those of floating-point numbers before you compare or report them.\n",
		modelLimits.MaxRows, modelLimits.MaxBytes/1000)
	if len(s.databases) > 1 {
		b.WriteString("Say which database to query. " + s.howToJoin() + "\n")
	}
	for _, note := range fitNotes(s.omissions, maxCatalog/16) {
		b.WriteString(note + "\n")
	}
	// The smallest come first, and leave what they do not need to the others.
	sizes := map[*database]int{}
	for _, d := range s.databases {
		sizes[d] = len(d.list(withSamples))
	}
	room, texts := maxCatalog-b.Len(), map[*database]string{}
	terse = map[string]bool{}
	for i, d := range slices.SortedStableFunc(slices.Values(s.databases), func(x, y *database) int { return sizes[x] - sizes[y] }) {
		title := fmt.Sprintf("\nDatabase %s (%s), %s", d.name, d.dialect, spell.Count(len(d.tables), "table"))
		var level detail
		texts[d], level = d.describe(title, room/(len(s.databases)-i))
		terse[d.name] = level > withComments
		room -= len(texts[d])
	}
	for _, d := range s.databases {
		b.WriteString(texts[d])
	}
	return strings.TrimSpace(b.String()), terse
}

// describe says as much about a database as fits in size bytes.
func (d *database) describe(title string, size int) (string, detail) {
	for level := withSamples; ; level++ {
		text := title + ":\n" + d.list(level)
		if level > withNotes {
			text = fmt.Sprintf("%s. Look up the rest with %s:\n%s", title, d.lookUp, d.list(level))
		}
		if len(text) <= size {
			return text, level
		} else if level == namesOnly {
			return table.Clip(text, max(0, size-len("…\n"))) + "\n", level
		}
	}
}

func (d *database) list(level detail) string {
	var b strings.Builder
	for _, t := range d.tables {
		if level == namesOnly {
			b.WriteString(t.Ref + " ")
			continue
		}
		writeTable(&b, t, level)
	}
	return b.String()
}

func writeTable(b *strings.Builder, t table.Table, level detail) {
	b.WriteString(t.Ref)
	switch {
	case t.View:
		b.WriteString(" (view)")
	case t.About:
		// Rounded, since an estimate moves with every refresh of the statistics.
		unit := int64(1)
		for t.Rows/unit >= 100 {
			unit *= 10
		}
		fmt.Fprintf(b, " (about %s)", spell.Count(t.Rows/unit*unit, "row"))
	case t.Rows >= 0:
		fmt.Fprintf(b, " (%s)", spell.Count(t.Rows, "row"))
	}
	separator := ": "
	for i, c := range t.Columns {
		if i == table.ListedColumns {
			fmt.Fprintf(b, ", and %s more", spell.Count(len(t.Columns)-i, "column"))
			break
		}
		b.WriteString(separator + c.Ref)
		separator = ", "
		if level == withColumns || t.View {
			continue
		}
		if c.Type != "" {
			b.WriteString(" " + c.Type)
		}
		if c.Key {
			b.WriteString(" PK")
		}
		switch {
		case c.References != "":
			b.WriteString(" -> " + c.References)
		case level == withSamples && c.EndsMidMonth():
			b.WriteString(" [" + c.Samples + ", last month partial]")
		case level == withSamples && c.Samples != "":
			b.WriteString(" [" + c.Samples + "]")
		}
	}
	b.WriteString("\n")
	if level <= withComments {
		writeComment(b, "Comment", t.Comment)
		for _, c := range t.Columns[:min(len(t.Columns), table.ListedColumns)] {
			writeComment(b, c.Ref, c.Comment)
		}
	}
	for i := 0; level <= withNotes && i < len(t.Notes); i++ {
		b.WriteString("  Note: " + t.Notes[i] + "\n")
	}
}

func writeComment(b *strings.Builder, subject, comment string) {
	if comment != "" {
		b.WriteString("  " + subject + ": " + table.Clip(strings.Join(strings.Fields(comment), " "), maxComment) + "\n")
	}
}

// commentsOn returns the comments on tables as notes, for when the description had no room for them.
func commentsOn(tables []table.Table) (notes []string) {
	for _, t := range tables {
		var b strings.Builder
		writeComment(&b, t.Ref, t.Comment)
		for _, c := range t.Columns {
			writeComment(&b, t.Ref+"."+c.Ref, c.Comment)
		}
		for line := range strings.Lines(b.String()) {
			notes = append(notes, "Comment on "+strings.TrimSpace(line))
		}
	}
	return notes
}

// mentioned returns the tables whose names stand in a query. It serves notes
// and hints only, so one too many does no harm.
func (d *database) mentioned(sql string) []table.Table {
	sql = strings.ToLower(sql)
	named := map[int]bool{}
	for name, n := range d.aliases {
		named[n] = named[n] || hasWord(sql, name)
	}
	var tables []table.Table
	for n, t := range d.tables {
		if named[n] || hasWord(sql, strings.ToLower(t.Name)) {
			tables = append(tables, t)
		}
	}
	return tables
}

// unquoted returns the columns that need quotes, and stand in a query without them.
func (d *database) unquoted(sql string) (refs []string) {
	sql = strings.ToLower(sql)
	for _, t := range d.mentioned(sql) {
		for _, c := range t.Columns {
			if c.Ref != c.Name && hasWord(strings.ReplaceAll(sql, strings.ToLower(c.Ref), ""), strings.ToLower(c.Name)) {
				refs = append(refs, c.Ref)
			}
		}
	}
	return refs
}

func hasWord(text, word string) bool {
	inWord := func(r rune, _ int) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	for at := 0; word != ""; at++ {
		i := strings.Index(text[at:], word)
		if i < 0 {
			break
		}
		at += i
		if !inWord(utf8.DecodeLastRuneInString(text[:at])) && !inWord(utf8.DecodeRuneInString(text[at+len(word):])) {
			return true
		}
	}
	return false
}

var (
	unknownTable = regexp.MustCompile(`(?i)no such table|no files found|(table|relation) .*(does not|doesn't) exist`)
	aboutColumns = regexp.MustCompile(`(?i)column|binder error|conversion error|operator|function`)
	// systemSuggestion is DuckDB offering a table of its own for an unknown one, which leads a model astray.
	systemSuggestion = regexp.MustCompile(`\nDid you mean "(?:pg_|duckdb_|sqlite_|pragma_|information_schema\.)[^"]*"\?`)
)

// hint returns what would help to fix a query, to go after its error.
func (s *snapshot) hint(d *database, sql string, err error) string {
	var b strings.Builder
	switch message, bare := table.Clip(err.Error(), maxErrorBytes), d.unquoted(sql); {
	case strings.HasPrefix(message, "refused"):
		return ""
	case bare != nil && strings.Contains(strings.ToLower(message), "syntax"):
		b.WriteString("Write these names with their quotes: " + strings.Join(bare, ", "))
	case unknownTable.MatchString(message):
		for _, other := range s.databases {
			if tables := other.mentioned(sql); other != d && tables != nil {
				fmt.Fprintf(&b, "%s is in the database %s. %s\n", tables[0].Ref, other.name, s.howToJoin())
			}
		}
		for _, note := range fitNotes(s.omissions, maxHint/3) {
			b.WriteString(note + "\n")
		}
		fmt.Fprintf(&b, "Tables of %s: %s", d.name, d.list(namesOnly))
	case aboutColumns.MatchString(message):
		for _, t := range d.mentioned(sql) {
			writeTable(&b, t, withComments)
		}
	}
	return strings.TrimRight(fmt.Sprintf("\nThe dialect is %s.\n%s", d.dialect, table.Clip(b.String(), maxHint)), " \n")
}
