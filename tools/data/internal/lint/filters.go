package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// notInNull finds NOT IN over a NULL, which is true of no row.
func (c *checker) notInNull(n *node) {
	if !n.is("OPERATOR_NOT") {
		return
	}
	switch in := n.at("children"); {
	case in.is("COMPARE_IN") && slices.ContainsFunc(in.all("children")[1:], func(n *node) bool { _, null := n.literal("NULL_LITERAL"); return null }):
		c.note(fmt.Sprintf("%s is true of no row, because its list has a NULL. Take that out, and use IS NOT NULL if it is needed.", c.excerpt(n)))
	case in.get("subquery_type") == "ANY" && in.get("comparison_type") == "COMPARE_EQUAL":
		values := c.slice(c.bracketsAround(c.spanOf(in.at("subquery"))), nil)
		if c.finds(c.within(n, "WITH reckon_values(v) AS ("+values+"\n) SELECT 1 FROM reckon_values WHERE v IS NULL LIMIT 1")) {
			c.note(fmt.Sprintf("%s is true of no row, because the subquery gives a NULL. Use NOT EXISTS, or leave NULL out of the subquery.", c.excerpt(n)))
		}
	}
}

// comparison returns the two sides of a comparison, and its type, with any constant on the right.
func comparison(n *node) (left, right *node, kind string) {
	left, right, kind = n.at("left"), n.at("right"), n.get("type")
	if n.get("class") != "COMPARISON" {
		return nil, nil, ""
	} else if left.isConstant() {
		return right, left, strings.NewReplacer("LESS", "GREATER", "GREATER", "LESS").Replace(kind)
	}
	return left, right, kind
}

// day returns the date that an expression spells, as in '2024-01-31', DATE '2024-01-31' or date('2024-01-31').
func (n *node) day() (time.Time, bool) {
	if n.is("OPERATOR_CAST") {
		n = n.at("child")
	} else if n.calls("date") && len(n.arguments()) == 1 {
		n = n.arguments()[0]
	}
	text, _ := n.literal("STRING")
	day, err := time.Parse(time.DateOnly, text)
	return day, err == nil
}

// dayBound finds a day that is compared with timestamps, and so stands for its first instant alone.
func (c *checker) dayBound(n *node) {
	left, right, kind := comparison(n)
	if n.is("COMPARE_BETWEEN") {
		left, right, kind = n.at("input"), n.at("upper"), "COMPARE_LESSTHANOREQUALTO"
		if c.text(n.at("lower")) == c.text(right) {
			kind = "COMPARE_EQUAL"
		}
	}
	if n.is("COMPARE_IN") && len(n.all("children")) > 1 {
		left, right, kind = n.at("children"), n.all("children")[1], "COMPARE_EQUAL"
	}
	day, ok := right.day()
	if !ok {
		return
	}
	next := day.AddDate(0, 0, 1)
	var effect, remedy string
	switch { // a bound on the first of a month is probably meant as that instant
	case kind == "COMPARE_EQUAL":
		effect, remedy = "leaves out", ">= '"+day.Format(time.DateOnly)+"' and <"
	case kind == "COMPARE_LESSTHANOREQUALTO" && day.Day() != 1:
		effect, remedy = "leaves out", "<"
	case kind == "COMPARE_GREATERTHAN" && next.Day() == 1:
		effect, remedy = "takes in", ">="
	default:
		return
	}
	t, column := c.scopeAt(n).origin(left)
	if t == nil || strings.EqualFold(column.Type, "DATE") && c.dialect != SQLite {
		return
	}
	values, _ := c.probe(fmt.Sprintf("SELECT %s FROM %s WHERE %[1]s > '%[3]s' AND %[1]s < '%[4]s' LIMIT 1", column.Ref, t.Ref, day.Format(time.DateOnly), next.Format(time.DateOnly)))
	if len(values) > 0 {
		c.note(fmt.Sprintf("%s %s rows of that very day, because the values have a time, as in '%s'. Use %s '%s'.",
			c.excerpt(n), effect, values[0], remedy, next.Format(time.DateOnly)))
	}
}

// searchedRows is the size up to which a table is searched for other spellings even of a value that it has.
const searchedRows = 50_000

var notText = regexp.MustCompile(`(?i)int|dec|num|date|time|bool|double|float|real|uuid|json|blob|binary|bytea`)

// nearMiss finds a filter on text that misses values for their case or their spaces alone.
// The database's own comparison decides, so a collation that ignores case gives no note.
func (c *checker) nearMiss(n *node) {
	left, wanted := filterOnText(n)
	switch {
	case wanted == nil:
	case left.calls("lower"):
		c.wrongCase(n, unicode.ToLower, wanted)
	case left.calls("upper"):
		c.wrongCase(n, unicode.ToUpper, wanted)
	default:
		c.otherSpellings(n, left, wanted)
	}
}

// otherSpellings searches the column for the values that the filter narrowly misses.
func (c *checker) otherSpellings(n, left *node, wanted []*node) {
	s := c.scopeAt(n)
	t, column := s.origin(left)
	if t == nil || notText.MatchString(column.Type) {
		return
	}
	var named, sought []string // the SELECT may deal with another spelling in another condition
	for _, other := range s.query.find((*node).isColumn) {
		if _, same := s.origin(other); same == column {
			_, values := filterOnText(other.parent)
			for _, v := range values {
				named = append(named, c.text(v))
			}
		}
	}
	folded := func(sql string) string { return "replace(lower(" + sql + "), ' ', '')" }
	for _, v := range wanted {
		text, _ := v.literal("STRING")
		if strings.ContainsFunc(text, unicode.IsLetter) && (0 <= t.Rows && t.Rows <= searchedRows || c.lacks(t, column, c.text(v))) {
			sought = append(sought, folded(c.text(v)))
		}
	}
	if sought == nil {
		return
	}
	values, _ := c.probe(fmt.Sprintf("SELECT DISTINCT %s FROM %s WHERE %s IN (%s) AND %[1]s NOT IN (%[5]s) ORDER BY 1",
		column.Ref, t.Ref, folded(column.Ref), strings.Join(sought, ", "), strings.Join(named, ", ")))
	if len(values) > 0 {
		c.note(fmt.Sprintf("%s does not match '%s' in %s.%s, which differs only by case or spaces. Use the data's spelling, or compare with lower(trim(…)).",
			c.excerpt(n), strings.Join(values, "' or '"), t.Ref, column.Ref))
	}
}

// wrongCase finds a value that text in lower or in upper case can never equal, which needs
// no probe. MySQL usually compares without regard to case.
func (c *checker) wrongCase(n *node, fold func(rune) rune, wanted []*node) {
	if c.dialect == MySQL || n.has(func(n *node) bool { return n.is("COLLATE") }) {
		return
	}
	texts := make([]string, len(wanted))
	for i, v := range wanted {
		texts[i], _ = v.literal("STRING")
	}
	for i, text := range texts {
		changes := func(r rune) bool { return r <= unicode.MaxASCII && fold(r) != r } // SQLite folds nothing else
		if strings.ContainsFunc(text, changes) && !slices.Contains(texts, strings.Map(fold, text)) {
			c.note(fmt.Sprintf("%s can never match %s, whose case differs.", c.excerpt(n), c.excerpt(wanted[i])))
		}
	}
}

// filterOnText returns the column and the strings of a test with =, <> or IN.
func filterOnText(n *node) (column *node, values []*node) {
	column, value, kind := comparison(n)
	if children := n.all("children"); n.is("COMPARE_IN", "COMPARE_NOT_IN") {
		column, values = children[0], children[1:]
	} else if kind == "COMPARE_EQUAL" || kind == "COMPARE_NOTEQUAL" {
		values = []*node{value}
	}
	if slices.ContainsFunc(values, func(v *node) bool { _, ok := v.literal("STRING"); return !ok }) {
		return nil, nil
	}
	return column, values
}

// lacks reports whether no row has a value.
func (c *checker) lacks(t *table.Table, column *table.Column, value string) bool {
	if slices.Contains(strings.Split(column.Samples, ", "), value) {
		return false
	}
	rows, ok := c.probe(fmt.Sprintf("SELECT 1 FROM %s WHERE %s = %s LIMIT 1", t.Ref, column.Ref, value))
	return ok && len(rows) == 0
}
