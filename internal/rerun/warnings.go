package rerun

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/cut"
	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/record"
)

// column matches a column as the description of the data lists it: after a colon or a comma, with its type.
var column = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?m)(?:[:,] |^ +-? ?)(\"[^\"\n]+\"|`[^`\n]+`|[\\pL_][\\pL\\d_]*) (?i:((?:big|small|tiny|huge)?int|n?varchar|n?char|text|double|real|float|decimal|numeric|date|time|bool)\\w*)\\b")
})

// columnsIn returns the kind of each column that the tools describe.
func columnsIn(sources []figures.Source) map[string]string {
	columns := map[string]string{}
	for _, s := range sources {
		if s.Standing && s.Tool != "" {
			for _, m := range column().FindAllStringSubmatch(s.Text, -1) {
				columns[strings.Trim(m[1], "\"`")] = kindOf(strings.ToLower(m[2]))
			}
		}
	}
	return columns
}

// kindOf leaves out differences that change no query's meaning, such as that of whole numbers and decimals.
func kindOf(sqlType string) string {
	switch {
	case strings.Contains(sqlType, "char"), sqlType == "text":
		return "text"
	case sqlType == "date", sqlType == "time":
		return "dates"
	case sqlType == "bool":
		return "true and false"
	}
	return "numbers"
}

// textOf returns the strings of a call's input, such as its SQL or code.
func textOf(c record.RerunCall) (text string) {
	gjson.ParseBytes(c.Input).ForEach(func(_, value gjson.Result) bool {
		text += value.String() + "\n"
		return true
	})
	return text
}

// changedColumns names the columns that the calls use, and that are gone or hold something else.
func changedColumns(plan *record.Rerun, now map[string]string) (warnings []string) {
	var used strings.Builder
	for _, c := range plan.Calls {
		used.WriteString(textOf(c))
	}
	added := slices.DeleteFunc(slices.Sorted(maps.Keys(now)), func(name string) bool { return plan.Columns[name] != "" })
	for _, name := range slices.Sorted(maps.Keys(plan.Columns)) {
		was := plan.Columns[name]
		renamed := slices.IndexFunc(added, func(other string) bool { return strings.EqualFold(name, other) })
		switch {
		case len(now) == 0, now[name] == was, renamed >= 0 && now[added[renamed]] == was:
		case !regexp.MustCompile(`(?i)(?:^|[^\pL\d_])` + regexp.QuoteMeta(name) + `[^\pL\d_]`).MatchString(used.String()):
		case now[name] != "":
			warnings = append(warnings, fmt.Sprintf("The column %s held %s, and now holds %s.", name, was, now[name]))
		case len(added) > 0:
			warnings = append(warnings, fmt.Sprintf("The column %s is no longer in the data, which has these new ones: %s.", name, listed(added)))
		default:
			warnings = append(warnings, fmt.Sprintf("The column %s is no longer in the data.", name))
		}
	}
	return warnings
}

// fixed matches a value that a call has written in: a date, quarter or year, what a column is compared with, or a long number.
// It passes over addresses on the web.
var fixed = sync.OnceValue(func() *regexp.Regexp {
	const text = `(?:'[^'{\n]*'|"[^"{\n]*")`
	return regexp.MustCompile(`(?i)(?:==|!=) *(` + text + `)|(?:[\w")\]] +(?:=|<>|i?like) +|[\w")\]]=)('[^'{\n]*')|\b(?:in|isin) *[(\[]+ *(` + text + `(?: *, *` + text + `)*)` +
		`|://\S+|\b((?:19|20)\d\d(?:-?[QH][1-4]|-?W\d\d|(?:[-/]\d\d){0,2}))\b|[^\w.#'"](\d{2,}\.\d{2,}|\d{3,}\.\d+|\d{4,})\b`)
})

// isSQL tells a line with a comparison from one that gives a keyword its value.
var isSQL = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\b(?:where|and|or|when|having|filter)\b`) })

// fixedValues names what the calls have fixed, which does not follow the data.
func fixedValues(plan *record.Rerun) []string {
	var values []string
	for _, c := range plan.Calls {
		for line := range strings.Lines(textOf(c)) {
			for _, m := range fixed().FindAllStringSubmatch(line, -1) {
				value := strings.Join(m[1:], "")
				unit := strings.Trim(m[5], "0.") == "1" // 1000, 100.0
				if !unit && (m[2] == "" || isSQL().MatchString(line)) && strings.Trim(value, `'"`) != "" && value != `"__main__"` && !slices.Contains(values, value) {
					values = append(values, value)
				}
			}
		}
	}
	if values == nil {
		return nil
	}
	return []string{"The calls have these values written in, which do not follow the data: " + listed(values) + "."}
}

var (
	// literal matches a comment or a string in Python. The group has a string that is not simply printed.
	literal = sync.OnceValue(func() *regexp.Regexp {
		const text = `"""(?s:.*?)"""|'''(?s:.*?)'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`
		return regexp.MustCompile(`#.*|\bprint\(f?(?:` + text + `)|(` + text + `)`)
	})
	// notProse matches what is filled in when the script runs, a tag of markup, and a query.
	notProse = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?is)</?[a-z][^<>]*>|\{[^}]*\}|%[-+.\d]*[a-z]|^\W*(?:select|with)\b.*\bfrom\b.*`)
	})
	// dated matches words beside a number, a quarter or a month.
	dated = sync.OnceValue(func() *regexp.Regexp {
		const value = `(?:\d|\b(?:January|February|March|April|May|June|July|August|September|October|November|December)\b)`
		return regexp.MustCompile(`(?s)\pL{2}\S* .*` + value + `|` + value + `.* \pL{2}`)
	})
)

// fixedWords quotes each script's prose that may have held only for the old data, if the calls made files.
func (r *Run) fixedWords(results []*figures.Source) (warnings []string) {
	if !slices.ContainsFunc(results, func(s *figures.Source) bool { return len(s.Files) > 0 }) {
		return nil
	}
	for i, c := range r.Plan.Calls {
		var texts, files []string
		for _, m := range literal().FindAllStringSubmatch(gjson.GetBytes(c.Input, "code").Str, -1) {
			if !dated().MatchString(notProse().ReplaceAllString(m[1], "")) {
				continue
			}
			words := strings.Fields(r.Shown.String(strings.Trim(m[1], `"'`)))
			if text := "“" + cut.Runes(strings.Join(words, " "), 100) + "”"; !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
		for _, file := range results[i].Files {
			files = append(files, filepath.Base(file))
		}
		if texts != nil {
			warnings = append(warnings, fmt.Sprintf("Check %s for these titles or sentences, whose numbers or dates are still the old ones: %s.", cmp.Or(listed(files), "the new files"), listed(texts)))
		}
	}
	return warnings
}

func listed(items []string) string {
	const most = 30
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}
