package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A Match is a way to compare an answer with the expected one.
type Match string

// The matches. The items of a set and the cells of a table are compared as
// numbers where a number is expected, and otherwise as for Exact.
const (
	Exact  Match = "exact"  // text, less case, spacing, quotes and a final full stop
	Number Match = "number" // within the tolerance
	Set    Match = "set"    // a list, in any order unless Ordered
	Table  Match = "table"  // a list of rows, in any order unless Ordered
	JSON   Match = "json"   // the same value, with keys in any order
)

// forms tell the model how to write each kind of answer.
var forms = map[Match]string{
	Exact:  "the answer alone",
	Number: "the number alone",
	Set:    "a JSON array of the items",
	Table:  "a JSON array of rows, each an array of values in the order that the question names them, with no heading",
	JSON:   "the answer as JSON",
}

func matchFor(answer any) Match {
	switch {
	case number(plain(answer)) != nil:
		return Number
	case isScalar(answer):
		return Exact
	case Set.check(answer) == nil:
		return Set
	case Table.check(answer) == nil:
		return Table
	}
	return JSON
}

// check returns an error if no reply could match that answer.
func (m Match) check(answer any) error {
	isRow := func(v any) bool { return isList(v) && every(asList(v), isScalar) }
	switch {
	case forms[m] == "":
		return fmt.Errorf("the match %q must be exact, number, set, table or json", m)
	case m == Exact && (!isScalar(answer) || normal(plain(answer)) == ""):
		return errors.New("an exact answer must be some text")
	case m == Number && number(plain(answer)) == nil:
		return fmt.Errorf("the answer %q is not a number", plain(answer))
	case m == Set && !isRow(answer):
		return errors.New("a set must be a list of plain values")
	case m == Table && (!isList(answer) || !every(asList(answer), isRow)):
		return errors.New("a table must be a list of rows, each a list of plain values")
	}
	return nil
}

func every(items []any, ok func(any) bool) bool {
	return !slices.ContainsFunc(items, func(v any) bool { return !ok(v) })
}

// The label is in capitals or begins its line, since "answer:" may well stand inside an answer.
var (
	label = regexp.MustCompile(`(?m)(?:\bANSWER|^[\s#*_>]*(?i:(?:final )?answer))[*_]*:(?:[*_]+\s)?`)
	fence = regexp.MustCompile("^```(?:\\w*\n)?")
)

// given returns what follows a reply's last label or, without one, all of it.
// A right value elsewhere earns nothing, or a list of guesses would pass.
func (t *Task) given(reply string) string {
	found := label.FindAllStringIndex(reply, -1)
	if len(found) > 0 {
		reply = reply[found[len(found)-1][1]:]
	}
	reply = strings.TrimSpace(fence.ReplaceAllString(strings.TrimSpace(reply), ""))
	if len(found) > 0 && (t.Match == Number || t.Match == Exact && !strings.Contains(strings.TrimSpace(plain(t.Answer)), "\n")) {
		reply, _, _ = strings.Cut(reply, "\n")
	}
	return strings.Trim(reply, "` \r\n")
}

// accepts reports whether an answer, as given returns it, is right.
func (t *Task) accepts(given string) bool {
	text := strings.TrimLeft(given, "*`")
	got, rest := firstJSON(text)
	line, _, _ := strings.Cut(rest, "\n")
	isJSON := rest != text && normal(line) == ""
	return slices.ContainsFunc(append([]any{t.Answer}, t.Also...), func(want any) bool {
		switch t.Match {
		case Exact:
			return normal(given) == normal(plain(want))
		case Number:
			return t.near(number(given), number(plain(want)))
		case Set:
			if !isJSON || !isList(got) {
				return t.sameSet([]any{given}, asList(want)) || t.sameSet(commaList(given), asList(want))
			}
			return t.sameSet(asList(got), asList(want))
		case Table:
			if !isJSON || !isList(got) {
				return false
			} else if t.Ordered {
				return slices.EqualFunc(asList(got), asList(want), t.sameRow)
			}
			return pairOff(sorted(asList(got)), sorted(asList(want)), t.sameRow)
		}
		return isJSON && t.sameJSON(got, want)
	})
}

func commaList(text string) (items []any) {
	for item := range strings.SplitSeq(text, ",") {
		items = append(items, item)
	}
	return items
}

var typography = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "–", "-", "—", "-", "−", "-")

func normal(text string) string {
	text = strings.ToLower(strings.Join(strings.Fields(typography.Replace(norm.NFKC.String(text))), " "))
	const wrapping = "*`\"' "
	return strings.TrimRight(strings.TrimLeft(text, wrapping), wrapping+".")
}

// A comma must group thousands, so 1,5 is no number. Nor is 007, which is a code.
var numeral = regexp.MustCompile(`^([-+]?)[$€£¥]?([-+]?(?:(?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.\d+)?|\.\d+)(?:e[-+]?\d{1,3})?) ?%?$`)

// longestNumber bounds the arithmetic on what a model writes, in bytes.
const longestNumber = 1000

// number returns the exact value of text, or nil if it is not one number.
func number(text string) *big.Rat {
	if len(text) > longestNumber {
		return nil
	}
	m := numeral.FindStringSubmatch(normal(text))
	if m == nil {
		return nil
	}
	value, _ := new(big.Rat).SetString(m[1] + strings.ReplaceAll(m[2], ",", ""))
	return value
}

func (t *Task) near(got, want *big.Rat) bool {
	if got == nil || want == nil {
		return false
	}
	asWritten := func(f float64) *big.Rat { return number(strconv.FormatFloat(f, 'e', -1, 64)) }
	off := new(big.Rat).Sub(got, want)
	share := new(big.Rat).Mul(new(big.Rat).Abs(want), asWritten(t.Percent))
	return off.Abs(off).Cmp(asWritten(t.Tolerance)) <= 0 || off.Cmp(share.Quo(share, big.NewRat(100, 1))) <= 0
}

func (t *Task) sameCell(got, want any) bool {
	if n := number(plain(want)); n != nil {
		return t.near(number(plain(got)), n)
	}
	return normal(plain(got)) == normal(plain(want))
}

func (t *Task) sameRow(got, want any) bool {
	return slices.EqualFunc(asList(got), asList(want), t.sameCell)
}

func (t *Task) sameSet(got, want []any) bool {
	if t.Ordered {
		return slices.EqualFunc(got, want, t.sameCell)
	}
	return covered(got, want, t.sameCell) && covered(want, got, func(w, g any) bool { return t.sameCell(g, w) })
}

// covered reports whether each item has its like among others. Only one that is spelled differently is searched for.
func covered(items, others []any, same func(item, other any) bool) bool {
	spelled := map[string]bool{}
	for _, other := range others {
		spelled[normal(plain(other))] = true
	}
	return every(items, func(item any) bool {
		return spelled[normal(plain(item))] || slices.ContainsFunc(others, func(other any) bool { return same(item, other) })
	})
}

// sorted orders rows by their text, so that pairOff mostly finds a row's like at the first try.
func sorted(rows []any) []any {
	byText := map[string][]any{}
	for _, row := range rows {
		text := strings.ToLower(strings.ReplaceAll(plain(row), `"`, ""))
		byText[text] = append(byText[text], row)
	}
	rows = nil
	for _, text := range slices.Sorted(maps.Keys(byText)) {
		rows = append(rows, byText[text]...)
	}
	return rows
}

func (t *Task) sameJSON(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		got, ok := got.(map[string]any)
		return ok && maps.EqualFunc(got, want, t.sameJSON)
	case []any:
		return isList(got) && slices.EqualFunc(asList(got), want, t.sameJSON)
	case json.Number:
		got, ok := got.(json.Number)
		return ok && t.near(number(string(got)), number(string(want)))
	}
	return got == want
}

// pairOff reports whether each item of got can have its own item of want. With
// a tolerance the first that fits may be needed by another, so pairs are moved as needed.
func pairOff(got, want []any, same func(got, want any) bool) bool {
	if len(got) != len(want) {
		return false
	}
	holder := slices.Repeat([]int{-1}, len(want))
	var place func(g int, tried []bool) bool
	place = func(g int, tried []bool) bool {
		for _, free := range []bool{true, false} {
			for w := range want {
				if (holder[w] < 0) != free || tried[w] || !same(got[g], want[w]) {
					continue
				}
				tried[w] = true
				if free || place(holder[w], tried) {
					holder[w] = g
					return true
				}
			}
		}
		return false
	}
	for g := range got {
		if !place(g, make([]bool, len(want))) {
			return false
		}
	}
	return true
}
