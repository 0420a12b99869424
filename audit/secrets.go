package audit

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/redact"
)

// secretColumns hides the values of a column such as "password". A value has
// no telling shape, so it is remembered and hidden wherever it shows up later.
type secretColumns struct {
	rules  *redact.Redactor // which know the names of secrets
	values []string
	known  *redact.Redactor // of values
}

const hidden = "[REDACTED_CREDENTIAL]"

// A place is where a value stands in a text.
type place struct {
	start, end    int
	column, value string
}

func (s *secretColumns) hideIn(ev *reckon.Event) {
	if s.rules == nil {
		return
	}
	if ev.Call != nil {
		call := *ev.Call
		call.Input, call.Output = s.known.JSON(call.Input), s.hide(call.Output)
		ev.Call = &call
	}
	if ev.Kind == reckon.EventQuestion {
		s.hide(ev.Text) // to learn its values before anything repeats them
	}
	if ev.Reply != nil {
		for i, part := range ev.Reply.Parts {
			if part.Type != "text" {
				ev.Reply.Parts[i].Text = s.hide(part.Text)
			}
		}
	}
}

// hideInResult covers what a result quotes of its question and its calls. The lists are copied, as the replay owns them.
func (s *secretColumns) hideInResult(r *reckon.Result) {
	r.Question, r.ThinkingSummary, r.Figures = s.hide(r.Question), s.hide(r.ThinkingSummary), figures.Redacted(s.known, r.Figures)
	if r.Rerun != nil && s.known != nil {
		r.Rerun = new(*r.Rerun)
		r.Rerun.Changes = slices.Clone(r.Rerun.Changes)
		for i := range r.Rerun.Changes {
			c := &r.Rerun.Changes[i]
			c.Row, c.NowRow, c.Why = s.known.String(c.Row), s.known.String(c.NowRow), s.known.String(c.Why)
		}
		r.Rerun.Warnings = slices.Clone(r.Rerun.Warnings)
		for i, warning := range r.Rerun.Warnings {
			r.Rerun.Warnings[i] = s.known.String(warning)
		}
	}
}

// hide returns text without the secret columns of its tables, and without the values of earlier ones.
func (s *secretColumns) hide(text string) string {
	if s.rules == nil {
		return text
	}
	isJSON := strings.HasPrefix(text, "{") && gjson.Get(text, "columns").IsArray()
	places, placeholder := s.inLines, hidden
	if isJSON {
		places, placeholder = s.inGrid, strconv.Quote(hidden)
	}
	var out strings.Builder
	done, before := 0, len(s.values)
	for _, p := range places(text) {
		if !s.isSecret(p.column, p.value) {
			continue
		}
		out.WriteString(text[done:p.start] + placeholder)
		done = p.end
		// A short value could be any word or number.
		if len(p.value) >= 6 || len(p.value) >= 4 && strings.Trim(p.value, "0123456789") != "" {
			s.values = append(s.values, p.value)
		}
	}
	if len(s.values) > before {
		slices.Sort(s.values)
		s.values = slices.Compact(s.values)
		s.known = redact.New(redact.Config{Secrets: s.values, OnlySecrets: true})
	}
	if done > 0 {
		text = out.String() + text[done:]
	}
	if isJSON && s.known != nil {
		return string(s.known.JSON([]byte(text)))
	}
	return s.known.String(text)
}

// isSecret reports whether the rules would hide the value under that name, though not by itself.
func (s *secretColumns) isSecret(column, value string) bool {
	column = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(strings.Trim(column, "*`")), "hash"), "_")
	field := "{" + strconv.Quote(column) + ":" + strconv.Quote(value) + "}"
	return value != "" && strings.HasSuffix(string(s.rules.JSON([]byte(field))), hidden+`"}`) && !strings.Contains(value, hidden)
}

// mayBeSecret reports whether a column of this name could hold a secret.
func (s *secretColumns) mayBeSecret(column string) bool {
	return len(column) < 100 && s.isSecret(column, "q7Zr2Xk9Lm4Vb8Ns")
}

// inGrid finds the cells of suspect columns in {"columns": […], "rows": [[…]]}, which may be cut short.
func (s *secretColumns) inGrid(text string) (places []place) {
	suspect := map[int]string{}
	for i, name := range gjson.Get(text, "columns").Array() {
		if s.mayBeSecret(name.Str) {
			suspect[i] = name.Str
		}
	}
	if len(suspect) == 0 {
		return nil
	}
	gjson.Get(text, "rows").ForEach(func(_, row gjson.Result) bool {
		row.ForEach(func(i, value gjson.Result) bool {
			if name, ok := suspect[int(i.Num)]; ok && value.Type != gjson.Null {
				places = append(places, place{value.Index, value.Index + len(value.Raw), name, value.String()})
			}
			return true
		})
		return true
	})
	return places
}

// separators match the fields of Markdown, TSV, CSV and aligned tables. An empty field counts, or the columns would shift.
var separators = []*regexp.Regexp{regexp.MustCompile(`[^|]*`), regexp.MustCompile(`[^\t]*`), regexp.MustCompile(`(?:"[^"]*")+|[^,]*`), regexp.MustCompile(`\S+`)}

// isSuspicious reports whether a line may name a secret. It sees every line of a report, for which a regexp is too slow.
func isSuspicious(line string) bool {
	line = strings.ToLower(line)
	return slices.ContainsFunc([]string{"pass", "pwd", "secret", "key", "token", "密"}, func(word string) bool { return strings.Contains(line, word) })
}

// inLines finds the cells of suspect columns in Markdown, CSV and aligned tables.
func (s *secretColumns) inLines(text string) (places []place) {
	var header []place
	var field *regexp.Regexp
	start := 0
	for line := range strings.Lines(text) {
		offset := start
		start, line = start+len(line), strings.TrimRight(line, "\r\n")
		if header == nil {
			field, header = s.headerOf(line)
			continue
		}
		cells := fieldsOf(field, line)
		if len(cells) < 2 && len(header) > 1 || len(cells) == 0 {
			field, header = s.headerOf(line)
			continue
		}
		for i, column := range header {
			at := i
			if field == separators[len(separators)-1] { // values may have spaces, but end or start where their heading does
				at = slices.IndexFunc(cells, func(c place) bool { return c.start < column.end && column.start < c.end })
			}
			if column.column != "" && at >= 0 && at < len(cells) && strings.Trim(cells[at].value, "-: ") != "" {
				places = append(places, place{offset + cells[at].start, offset + cells[at].end, column.column, cells[at].value})
			}
		}
	}
	slices.SortFunc(places, func(a, b place) int { return a.start - b.start })
	return slices.CompactFunc(places, func(a, b place) bool { return a.start == b.start })
}

// headerOf returns the headings of a line, if it heads a table with a suspect column. Only those have a column's name.
func (s *secretColumns) headerOf(line string) (*regexp.Regexp, []place) {
	if len(line) > 2000 || !isSuspicious(line) {
		return nil, nil
	}
	i := slices.Index([]bool{strings.Contains(line, "|"), strings.Contains(line, "\t"), strings.Contains(line, ",") && !strings.Contains(line, ", "), strings.Contains(line, "  ")}, true)
	if i < 0 {
		return nil, nil
	}
	header, suspect := fieldsOf(separators[i], line), false
	for j, heading := range header {
		if s.mayBeSecret(heading.value) {
			header[j].column, suspect = heading.value, true
		}
	}
	if !suspect {
		return nil, nil
	}
	return separators[i], header
}

func fieldsOf(field *regexp.Regexp, line string) (fields []place) {
	for _, span := range field.FindAllStringIndex(strings.TrimRight(line, " "), -1) {
		raw := line[span[0]:span[1]]
		value := strings.Trim(raw, " `\"")
		start := span[0] + strings.Index(raw, value)
		fields = append(fields, place{start: start, end: start + len(value), value: value})
	}
	return fields
}
