package figures

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"
)

// An output is a source, read as rows of cells. Its text is a table of the form
// {"columns": […], "rows": [[…]]}, other JSON whose objects and arrays are the
// rows, or lines. Rows are read only when a figure may be in them.
type output struct {
	*Source
	place      int // among the sources
	text       string
	json       bool
	old        bool     // it is not among the recent sources
	columns    []string // of a table
	keys       []bool   // for each column, whether it is a key
	start, end int      // of a table's rows, or of all the text
	starts     []int    // of the rows, once scan has run
	rows       map[int]*row
	units      []float64 // that its values may be in, once asked
	printed    *output   // the same with the columns of its printed tables named, once asked
}

// A row is a row of a table, an object or a line.
type row struct {
	cells  []cell
	labels []label
}

type cell struct {
	start, end int
	column     string
	name       string  // what stands just before it in a line
	value      float64 // without its sign
	number     bool
}

// isWhole reports whether the cell's number could be a key. One with a fraction measures, whatever its column is called.
func (c cell) isWhole() bool { return c.number && c.value == math.Trunc(c.value) }

// A label is a text, a date or an id that tells a row from others.
type label struct {
	column, text string
	words        []string
	month        string // its word, if the label is the number of a month
}

func newOutput(s *Source) *output {
	o := &output{Source: s, text: s.Text, end: len(s.Text)}
	if strings.Contains(o.text, "\xef\xbc") && strings.ContainsAny(o.text, "０１２３４５６７８９") {
		o.text = narrowInPlace(o.text)
	}
	const head, link = `{"columns":[`, `],"rows":[`
	if names := strings.Index(o.text[:min(len(o.text), 32<<10)], link); names >= 0 && strings.HasPrefix(o.text, head) {
		o.json, o.start = true, names+len(link)
		o.setColumns(gjson.Parse(o.text[len(head)-1 : names+1]))
	} else if isContainer(o.text) {
		o.json = true
		if columns, rows := gjson.Get(o.text, "columns"), gjson.Get(o.text, "rows"); columns.IsArray() && rows.IsArray() {
			o.start = rows.Index + 1
			o.setColumns(columns)
		}
	}
	return o
}

// isContainer reports whether a text is a JSON object or array.
func isContainer(text string) bool {
	return (at(text, 0) == '{' || at(text, 0) == '[') && gjson.Valid(text)
}

// readOutput returns an output whose rows have all been found, and whose printed tables have their columns named.
func readOutput(s *Source) *output {
	o := newOutput(s)
	o.scan(&index{}, nil)
	if !o.json {
		o.namePrintedColumns()
	}
	return o
}

// sql returns the query that gave the output, if one did.
func (o *output) sql() string { return gjson.Get(o.Input, "sql").Str }

func (o *output) setColumns(names gjson.Result) {
	o.columns = []string{}
	for _, name := range names.Array() {
		o.columns, o.keys = append(o.columns, name.String()), append(o.keys, isKey(name.String()))
	}
}

// narrowInPlace writes each run of full-width digits in narrow ones, and pads it so that no offset moves.
func narrowInPlace(text string) string {
	out, owed := make([]byte, 0, len(text)), 0
	for i, r := range text {
		if '０' <= r && r <= '９' || owed > 0 && strings.ContainsRune("，．％万亿億", r) {
			narrowed := string(narrow(r))
			out, owed = append(out, narrowed...), owed+len(string(r))-len(narrowed)
			continue
		}
		out, owed = append(out, strings.Repeat(" ", owed)...), 0
		out = append(out, string(r)...)
		if len(out) > i+4 { // broken UTF-8 would move the offsets
			return text
		}
	}
	return string(out) + strings.Repeat(" ", owed)
}

// scan calls found with each number that the index wants, and the start of its row.
func (o *output) scan(wanted *index, found func(value float64, offset, row int)) {
	o.starts = o.starts[:0]
	if o.json {
		o.scanJSON(wanted, found)
		return
	}
	for start := 0; start < len(o.text); {
		end := lineEnd(o.text, start)
		o.starts = append(o.starts, start)
		eachNumber(o.text, o.afterLineNumber(start), o.beforeSamples(start, end), o.Call == "", func(value float64, offset, _ int) {
			if wanted.has(value) {
				found(value, offset, start)
			}
		})
		start = end + 1
	}
}

// afterLineNumber skips the number and the tab with which a tool starts each line of a document. A script's are data.
func (o *output) afterLineNumber(start int) int {
	if end := digitsEnd(o.text, start); end > start && at(o.text, end) == '\t' && o.Tool != "" && !isScript(o.Source) {
		return end + 1
	}
	return start
}

var sampleOrSize = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(` \[|\pL\(\d`) })

// beforeSamples ends a line of a tool's description at its first sample or size of a type, as in
// "mass DECIMAL(9,1) [3750, 3800]". They measure nothing, and a model that guesses reaches for them.
func (o *output) beforeSamples(start, end int) int {
	if o.Standing && o.Tool != "" {
		if found := sampleOrSize().FindStringIndex(o.text[start:end]); found != nil {
			return start + found[0]
		}
	}
	return end
}

func lineEnd(text string, start int) int {
	if n := strings.IndexByte(text[start:], '\n'); n >= 0 {
		return start + n
	}
	return len(text)
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// scanJSON is the one pass over every byte of every result, so it parses no more than it must.
func (o *output) scanJSON(wanted *index, found func(value float64, offset, row int)) {
	text, open := o.text, make([]int, 0, 8)
	table, row := o.columns != nil, 0
	for i := o.start; i < len(text); {
		switch c := text[i]; {
		case isDigit(c):
			start, mantissa, point := i, uint64(0), 0
			for ; i < len(text); i++ {
				if c = text[i]; isDigit(c) {
					mantissa = mantissa*10 + uint64(c-'0')
				} else if c == '.' {
					point = i + 1
				} else {
					break
				}
			}
			value := float64(int64(mantissa))
			if c|0x20 == 'e' || i-start >= len(powersOfTen) {
				for i < len(text) && strings.IndexByte("eE+-0123456789", text[i]) >= 0 {
					i++
				}
				value, _ = strconv.ParseFloat(text[start:i], 64) // out of range, it matches nothing
			} else if point > 0 {
				value /= powersOfTen[i-point]
			}
			if wanted.has(value) {
				found(value, start, row)
			}
		case c == '"':
			start, hasDigit := i+1, false
			for i++; i < len(text) && text[i] != '"'; i++ {
				hasDigit = hasDigit || isDigit(text[i])
				if text[i] == '\\' {
					i++
				}
			}
			i = min(i, len(text))
			if hasDigit {
				eachNumber(text, start, i, false, func(value float64, offset, _ int) {
					if wanted.has(value) {
						found(value, offset, row)
					}
				})
			}
			i++
		case c == '[' || c == '{':
			open = append(open, row)
			if !table || len(open) == 1 {
				row, o.starts = i, append(o.starts, i)
			}
			i++
		case c == ']' || c == '}':
			if len(open) == 0 { // the rows have ended, and notes are no data
				o.end = i
				return
			}
			row, open = open[len(open)-1], open[:len(open)-1]
			i++
		default:
			i++
		}
	}
}

// eachNumber yields every value that the numbers in text[start:end] can mean, but for dates and ids.
func eachNumber(text string, start, end int, prose bool, yield func(value float64, start, end int)) {
	text = text[:end]
	for i := start; i < end; i++ {
		if !isDigit(text[i]) {
			continue
		}
		escaped := at(text, i-2) == '\\' && at(text, i-1) != 'u' // after \n or \t in a string
		if next := identifierEnd(text, i); next > i && !escaped {
			i = next
			continue
		}
		n := readNumeral(text, i, prose)
		if !prose && !n.plain && isField(text, i, n.end) {
			n = readNumeral(text[:i+strings.IndexByte(text[i:], ',')], i, false)
		}
		yield(n.readings[0].value, i, n.end)
		if n.scale != 0 {
			yield(n.readings[0].value*n.scale, i, n.end)
		}
		if prose && n.readings[1].step != 0 {
			yield(n.readings[1].value, i, n.end)
		}
		i = n.end - 1
	}
}

// isField reports whether the commas in text[start:end] part the fields of a CSV line, and group no digits.
func isField(text string, start, end int) bool {
	return strings.Contains(text[start:end], ",") && (at(text, start-1) == ',' || at(text, end) == ',' && at(text, end+1) > ' ')
}

// row returns the row that starts at an offset.
func (o *output) row(start int) *row {
	r := o.rows[start]
	if r == nil {
		r = &row{cells: make([]cell, 0, len(o.columns))}
		if o.json {
			o.readJSON(r, start)
		} else {
			o.readLine(r, start)
		}
		if o.rows == nil {
			o.rows = map[int]*row{}
		}
		o.rows[start] = r
	}
	return r
}

func (r *row) addLabel(column, text string) {
	if words := wordsOf(text); len(words) > 0 {
		l := label{column: column, text: text, words: words}
		if digitsEnd(text, 0) == len(text) && slices.Contains(nameWords(column), "month") {
			l.month = monthOf(text)
		}
		r.labels = append(r.labels, l)
	}
}

// keyBefore returns the key whose value is the object or array at start, or "".
func (o *output) keyBefore(start int) string {
	head, isValue := strings.CutSuffix(strings.TrimRight(o.text[:start], " \n"), `":`)
	if !isValue || o.columns != nil {
		return ""
	}
	return head[strings.LastIndexByte(head, '"')+1:]
}

func (o *output) readJSON(r *row, start int) {
	name := o.keyBefore(start)
	r.addLabel("", name)
	container := gjson.Result{Type: gjson.JSON, Raw: o.text[start:containerEnd(o.text, start)], Index: start}
	container.ForEach(func(key, value gjson.Result) bool {
		c, keyed := cell{start: value.Index, end: value.Index + len(value.Raw), column: name}, false
		if i := len(r.cells); key.Type == gjson.String {
			c.column, keyed = key.Str, isKey(key.Str)
		} else if i < len(o.columns) {
			c.column, keyed = o.columns[i], o.keys[i]
		}
		switch text := value.Str; value.Type {
		case gjson.Number:
			c.value, c.number = math.Abs(value.Num), true
			if keyed && c.isWhole() || len(r.cells) == 0 && len(o.columns) > 1 && isYear(value.Raw) {
				r.addLabel(c.column, value.Raw)
			}
		case gjson.String:
			if number, ok := numberIn(text); ok && !keyed && !isYear(text) {
				c.value, c.number = number, true
			} else if len(text) <= longestLabel {
				r.addLabel(c.column, text)
			}
		}
		r.cells = append(r.cells, c)
		return true
	})
}

// numberIn returns the number that a string holds, if it has nothing else but a sign and a currency.
func numberIn(text string) (float64, bool) {
	text = strings.TrimLeft(text, "+-$€£¥")
	if !isDigit(at(text, 0)) {
		return 0, false
	}
	n := readNumeral(text, 0, false)
	return n.readings[0].value, n.end == len(text)
}

// containerEnd returns the end of the object or array that starts at i.
func containerEnd(text string, i int) int {
	for depth, quoted := 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == '[' || c == '{'):
			depth++
		case !quoted && (c == ']' || c == '}'):
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// longestLabel is the most bytes of a label. A longer text has too many words to tell rows apart.
const longestLabel = 200

// readLine takes a line's numbers for its cells, and what stands between them for its labels.
func (o *output) readLine(r *row, start int) {
	start = o.afterLineNumber(start)
	end, from := lineEnd(o.text, start), start
	between := func(to int) {
		for part := range strings.SplitSeq(o.text[from:to], "  ") {
			part = strings.Trim(part, punctuation)
			if !isMissing(part) {
				r.addLabel("", part)
			}
		}
	}
	eachNumber(o.text, start, end, o.Call == "", func(value float64, i, j int) {
		if i < from { // another meaning of the same number
			return
		}
		// Labels come before measures, so 2002 right after a measure is one too. A line may open with its number.
		n, gap := len(r.cells), o.text[from:i]
		measures := n > 0 && !strings.ContainsFunc(gap, unicode.IsLetter) && (n > 1 || strings.TrimSpace(o.text[start:r.cells[0].start]) != "")
		between(i)
		from = j
		if isYear(o.text[i:j]) && !measures {
			r.addLabel("", o.text[i:j])
		}
		r.cells = append(r.cells, cell{start: i, end: j, name: lastName(gap), value: value, number: true})
	})
	between(end)
}

const punctuation = " \t,;:|=$[](){}\"'-+"

var missingMarks = set("NaN nan NaT None <NA>")

// isMissing reports whether a text has only marks of missing values, which tell no row from another.
func isMissing(text string) bool {
	return !slices.ContainsFunc(strings.Fields(text), func(word string) bool { return !missingMarks[word] })
}

// lastName returns the short phrase with which the text between two numbers ends, or "".
func lastName(gap string) string {
	const longest = 40
	gap = strings.Trim(gap, punctuation)
	gap = strings.Trim(gap[strings.LastIndexAny(gap, ",;:|=")+1:], punctuation)
	if len(gap) > longest || isMissing(gap) || !strings.ContainsFunc(gap, unicode.IsLetter) {
		return ""
	}
	return gap
}

// place returns which of the row's cells holds an offset.
func (r *row) place(offset int) int {
	return slices.IndexFunc(r.cells, func(c cell) bool { return c.start <= offset && offset < c.end })
}

// naming says how far a context names a row.
type naming struct {
	words wordSet
	month wordSet // those of them that name only the number of its month
	some  bool    // it has all the words of some label
	all   bool    // of every label
}

func (r *row) namedBy(c context) naming {
	n := naming{all: len(r.labels) > 0}
	for _, l := range r.labels {
		found, whole := c.find(l.words)
		if l.month != "" && c[l.month] != 0 {
			found, whole, n.month = c[l.month], true, c[l.month]
		}
		n = naming{n.words | found, n.month, n.some || whole, n.all && whole}
	}
	return n
}

// rowCount returns how many rows a table has, if it is whole.
func (o *output) rowCount() (int, bool) {
	return len(o.starts), o.columns != nil && !strings.Contains(o.text[o.end:], `"truncated":true`)
}
