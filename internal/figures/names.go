package figures

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/reckon/reckon/internal/cut"
)

// A namedRow is a row with all that tells it from others. That is more than its
// labels, which are only what a sentence could name: a grade of A has no word.
type namedRow struct {
	*row
	start    int
	names    []string // in JSON, each is a column and its text, parted by a tab; in a line, a word
	heading  string   // its own text, if it is a line that heads others
	headings []string // the lines that head it
}

func columnOf(name string) string {
	column, _, _ := strings.Cut(name, "\t")
	return column
}

// isDateName reports whether a name is a date or a period. An id may look like a year.
func isDateName(name string) bool {
	column, text, found := strings.Cut(name, "\t")
	if !found {
		column, text = "", name
	}
	return date().MatchString(text) && !isID(column)
}

var date = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:\d\d?[-/.]\d\d?[-/.])?(?:1[89]|20)\d\d(?:[-/. :+TQHW]+\d+)*Z?$`)
})

// nameJSONRows names each row by its texts, truth values and keys, after the names of what it is nested in.
func (o *output) nameJSONRows() []namedRow {
	type container struct {
		end   int
		names []string
	}
	var open []container
	rows, grouped := make([]namedRow, len(o.starts)), o.groupedColumns()
	for i, start := range o.starts {
		for len(open) > 0 && open[len(open)-1].end <= start {
			open = open[:len(open)-1]
		}
		r := namedRow{row: o.row(start), start: start}
		if len(open) > 1 { // the outermost is the same for all
			r.names = slices.Clone(open[len(open)-1].names)
		}
		if key := o.keyBefore(start); key != "" {
			r.names = append(r.names, "\t"+key)
		}
		r.names = append(r.names, o.namesOfCells(r.row, grouped)...)
		rows[i], open = r, append(open, container{containerEnd(o.text, start), r.names})
	}
	return rows
}

func (o *output) namesOfCells(r *row, grouped map[string]bool) (names []string) {
	nameOf := func(c cell) string {
		return c.column + "\t" + cut.Runes(strings.Trim(o.text[c.start:c.end], `"`), longestLabel)
	}
	for _, c := range r.cells {
		isLabel := slices.ContainsFunc(r.labels, func(l label) bool { return l.column == c.column })
		switch first := at(o.text, c.start); {
		case c.number && isRank(c.column): // a row stays itself when it moves up
		case first == '"' && o.columns == nil && c.end-c.start > longestLabel: // a note
		case grouped[c.column], c.number && isLabel, first == '"' && !c.number, first == 't', first == 'f':
			names = append(names, nameOf(c))
		}
	}
	// Where a table has nothing else, its first column stands in, as in a count by size.
	if names == nil && o.columns != nil && len(r.cells) > 1 && len(o.starts) > 1 {
		names = []string{nameOf(r.cells[0])}
	}
	return names
}

// nameLines names each line by its words, and by the headings above it.
func (o *output) nameLines() []namedRow {
	rows := make([]namedRow, len(o.starts))
	var headings []string
	var above []rune // the last line, if it has numbers
	for i, start := range o.starts {
		line := o.text[start:lineEnd(o.text, start)]
		r := namedRow{row: o.row(start), start: start, headings: headings}
		words := strings.Fields(line)
		switch {
		case len(words) == 0:
			above = nil
		case strings.HasSuffix(words[len(words)-1], ":") || !slices.ContainsFunc(r.cells, func(c cell) bool { return !r.isYearLabel(o.text[c.start:c.end]) }):
			if i == 0 || rows[i-1].heading == "" {
				headings = nil
			}
			r.heading, above = strings.Join(words, " "), nil
			r.names, headings = o.namesOfLine(r), append(headings, r.heading)
		default:
			outer := outerLevels(above, line)
			r.names, above = append(strings.Fields(outer), o.namesOfLine(r)...), []rune(outer+line[len([]rune(outer)):])
		}
		rows[i] = r
	}
	return rows
}

// outerLevels returns what the line above has where a line is blank at its start: pandas prints the outer levels of an index only once.
func outerLevels(above []rune, line string) string {
	indent := len(line) - len(strings.TrimLeft(line, " "))
	if indent == 0 || indent >= len(above) || above[indent-1] != ' ' || above[indent] == ' ' {
		return ""
	}
	return string(above[:indent])
}

// namesOfLine returns the words between a line's numbers, and any year among its labels.
func (o *output) namesOfLine(r namedRow) (names []string) {
	from := o.afterLineNumber(r.start)
	addWords := func(to int) {
		for word := range strings.FieldsSeq(o.text[from:max(from, to)]) {
			if word = strings.Trim(word, `,;:|=[](){}"'`); strings.ContainsFunc(word, isAlphanumeric) && !missingMarks[word] {
				names = append(names, word)
			}
		}
	}
	for _, c := range r.cells {
		addWords(signStart(o.text, c.start))
		if number := o.text[c.start:c.end]; r.isYearLabel(number) {
			names = append(names, number)
		}
		from = c.end
	}
	addWords(lineEnd(o.text, r.start))
	return names
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func (r *row) isYearLabel(number string) bool {
	return isYear(number) && slices.ContainsFunc(r.labels, func(l label) bool { return l.text == number })
}

var (
	groupClause = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?is).*\bgroup\s+by\s(.*?)(?:\b(?:having|order|limit|select)\b|$)`)
	})
	brackets    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\(.*\)`) })
	limitClause = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\b(?:limit|fetch|qualify|over)\b`) })
)

// groupedColumns returns those of a table's columns that its query ends by grouping on, by name or by place.
func (o *output) groupedColumns() map[string]bool {
	grouped := map[string]bool{}
	m := groupClause().FindStringSubmatch(o.sql())
	if m == nil || strings.Count(m[1], ")") > strings.Count(m[1], "(") { // it is a subquery's
		return grouped
	}
	for item := range strings.SplitSeq(brackets().ReplaceAllString(m[1], "()"), ",") {
		item = strings.Trim(item[strings.LastIndexByte(item, '.')+1:], " \t\r\n;\"`")
		for i, column := range o.columns {
			grouped[column] = grouped[column] || strings.EqualFold(item, column) || item == strconv.Itoa(i+1)
		}
	}
	return grouped
}
