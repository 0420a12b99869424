package lint

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Query is a query's text and its parse tree.
type Query struct {
	dialect Dialect
	sql     string
	// code is sql with its strings, quoted names and comments blotted out, byte for byte.
	code     string
	brackets []span // in the order in which they close, so inner ones come first
	root     *node  // nil if the query could not be parsed
}

type span struct{ start, end int }

// Parse has parse, which is DuckDB's json_serialize_sql, read a query of any dialect.
func Parse(ctx context.Context, dialect Dialect, sql string, parse func(context.Context, string) ([]byte, error)) *Query {
	q := &Query{dialect: dialect, sql: sql}
	if tree, err := parse(ctx, q.scan()); err == nil {
		q.root = decode(tree)
	}
	return q
}

const (
	comments  = `--[^\n]*|(?s:/\*.*?\*/)`
	standard  = `'(?:[^']|'')*'|"(?:[^"]|"")*"|` + comments
	backticks = "|`[^`]*`"
)

var (
	// opaque finds the pieces of a query inside which a bracket or a keyword means nothing.
	opaque = map[Dialect]*regexp.Regexp{
		DuckDB:     regexp.MustCompile(standard),
		PostgreSQL: regexp.MustCompile(standard),
		SQLite:     regexp.MustCompile(standard + backticks + `|\[[^\]]*\]`),
		MySQL:      regexp.MustCompile(`(?s:'(?:[^'\\]|''|\\.)*'|"(?:[^"\\]|""|\\.)*")|#[^\n]*|` + comments + backticks),
	}
	// foreign finds, in code, the clauses that DuckDB lacks and no check needs.
	foreign = regexp.MustCompile(`(?i)\blimit\s+\d+\s*,\s*\d+|\bwith\s+rollup\b|\bseparator\s+'+`)
	// mysqlEscape would end a string early for DuckDB.
	mysqlEscape = regexp.MustCompile(`(?s)\\.|'`)
)

// scan finds the brackets, and returns the query with its quotation marks as
// DuckDB reads them. Every byte keeps its place, so the tree's places hold for the original.
func (q *Query) scan() string {
	code, respelled := []byte(q.sql), []byte(q.sql)
	blot := func(text []byte, at []int, with string) { copy(text[at[0]:], strings.Repeat(with, at[1]-at[0])) }
	for _, at := range opaque[q.dialect].FindAllStringIndex(q.sql, -1) {
		blot(code, at, "'")
		switch first := q.sql[at[0]]; {
		case first == '-' || first == '/' || first == '#':
			blot(code, at, " ")
			blot(respelled, at, " ")
		case first == '`' || first == '[':
			respelled[at[0]], respelled[at[1]-1] = '"', '"'
		case q.dialect == MySQL:
			inner := mysqlEscape.ReplaceAllStringFunc(q.sql[at[0]+1:at[1]-1], func(s string) string { return strings.Repeat("_", len(s)) })
			copy(respelled[at[0]:], "'"+inner+"'")
		}
	}
	q.code = string(code)
	for _, at := range foreign.FindAllStringIndex(q.code, -1) {
		blot(respelled, at, " ")
	}
	var open []int
	for i, b := range code {
		if b == '(' {
			open = append(open, i)
		} else if b == ')' && len(open) > 0 {
			q.brackets, open = append(q.brackets, span{open[len(open)-1], i + 1}), open[:len(open)-1]
		}
	}
	return string(respelled)
}

var (
	fromKeyword = regexp.MustCompile(`(?i)^from\b`)
	aliasAfter  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^\s*(as\b\s*)?('+|[\pL\w$]+)(\s*\([^()]*\))?`) })
	queryStart  = regexp.MustCompile(`(?i)^[(\s]*(select|with|values|from)\b`)
)

// spanOf returns where a node stands. The tree has no place for some operators,
// so this is the extent of their operands, with the brackets that those open or close.
func (q *Query) spanOf(n *node) span {
	if n == nil || n.end > len(q.sql) {
		return span{}
	}
	s := span{n.start, n.end}
	for _, b := range q.brackets {
		if inside := func(i int) bool { return s.start <= i && i < s.end }; inside(b.start) != inside(b.end-1) {
			s = span{min(s.start, b.start), max(s.end, b.end)}
		}
	}
	if n.role == "from_table" {
		s.start += len(fromKeyword.FindString(q.code[s.start:s.end]))
	}
	if n.isSubquery() && n.get("class") == "" && n.get("alias") != "" {
		s.end += len(aliasAfter().FindString(q.code[s.end:]))
	}
	return s
}

// bracketsAround returns the innermost brackets that hold a span and begin a query, or else the whole text.
func (q *Query) bracketsAround(s span) (inner span) {
	for _, b := range q.brackets {
		if b.start < s.start && s.end < b.end && queryStart.MatchString(q.code[b.start:b.end]) {
			return span{b.start + 1, b.end - 1}
		}
	}
	return span{0, len(q.sql)}
}

// An edit inserts text into the query, for the sake of a probe.
type edit struct {
	at   int
	text string
}

func (q *Query) slice(s span, edits []edit) string {
	var b strings.Builder
	for _, e := range slices.SortedStableFunc(slices.Values(edits), func(x, y edit) int { return cmp.Compare(x.at, y.at) }) {
		if s.start <= e.at && e.at <= s.end {
			b.WriteString(q.sql[s.start:e.at] + e.text)
			s.start = e.at
		}
	}
	return b.String() + q.sql[s.start:s.end]
}

// text returns a node as the query has it.
func (q *Query) text(n *node, edits ...edit) string { return q.slice(q.spanOf(n), edits) }

// within returns a probe together with the WITH clauses that a node can refer to.
func (q *Query) within(n *node, probe string, edits ...edit) string {
	for i, entries := range n.visible() {
		last := q.bracketsAround(q.spanOf(entries[len(entries)-1]))
		last.start, last.end = max(last.start-1, 0), min(last.end+1, len(q.sql))
		if i > 0 {
			probe = "SELECT * FROM (" + probe + ") reckon_inner"
		} else if own, ok := strings.CutPrefix(probe, "WITH"); ok {
			probe = "," + own
		}
		probe = q.slice(span{q.bracketsAround(last).start, last.end}, edits) + " " + probe
	}
	return probe
}

var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL_][\pL\w]*$`) })

// spell returns a name from the tree as the query spells it, since quoting it may change its meaning.
func (q *Query) spell(name string) string {
	mark := `"`
	if q.dialect == MySQL {
		mark = "`"
	}
	quoted := mark + strings.ReplaceAll(name, mark, mark+mark) + mark
	if q.dialect == PostgreSQL && plainName().MatchString(name) && !strings.Contains(q.sql, quoted) {
		return name
	}
	return quoted
}
