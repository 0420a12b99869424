// Package literal reads numbers, dates and times as people write them.
//
// A value such as 1.200 or 02/01/2024 can be read in more than one way. It is given
// with all the ways that fit it, for its column to choose among.
package literal

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// A Class is what a value looks like by itself.
type Class uint8

// The classes. Those after Text are values with a type.
const (
	Missing Class = iota
	Letter        // that stands for a missing value among numbers, and is text among text
	Text
	Number
	Date
	Clock
	Boolean
	Classes // how many there are
)

// A Value is a cell that has been looked at.
type Value struct {
	Class   Class
	Marked  bool   // is a number with a footnote mark or a flag
	Text    string // without padding
	Numeral numeral
	Moment  moment
}

// Look classifies a cell. The hint is the class to try first, for speed alone.
func (v *Value) Look(c table.Cell, hint Class) {
	v.Text, v.Marked = Trim(c.Text), false
	if c.Kind == table.JSON {
		v.Class = Text
		return
	}
	if hint == Boolean && isBoolean(v.Text) {
		v.Class = Boolean
		return
	}
	if hint == Date && v.lookAtMoment() {
		return
	}
	switch {
	case v.Numeral.parse(v.Text):
		v.Class, v.Marked = Number, v.Numeral.Flagged()
		if c.Kind == table.Float {
			v.Numeral.Fits, v.Numeral.Code = 0, false // the file says that it is a number
		}
	case hint != Date && v.lookAtMoment():
	case IsMissing(v.Text):
		v.Class = Missing
	case len(v.Text) == 1 && strings.ContainsAny(v.Text, "xXFSCcs"): // suppressed, confidential or unreliable
		v.Class = Letter
	case isBoolean(v.Text):
		v.Class = Boolean
	default:
		v.Class = Text
		if bare := cutMark(v.Text); len(bare) < len(v.Text) && v.Numeral.parse(bare) {
			v.Class, v.Marked = Number, true
		} else if len(bare) < len(v.Text) && bare != "" && IsMissing(bare) {
			v.Class = Missing
		}
	}
}

func isBoolean(s string) bool {
	return len(s) == len("true") && strings.EqualFold(s, "true") || len(s) == len("false") && strings.EqualFold(s, "false")
}

func (v *Value) lookAtMoment() bool {
	if !v.Moment.parse(v.Text) {
		return false
	}
	v.Class = Date
	if v.Moment.Fits == 0 {
		v.Class = Clock
	}
	return true
}

// ClassOf returns the class of a cell.
func ClassOf(c table.Cell) Class {
	var v Value
	v.Look(c, Text)
	return v.Class
}

// IsMissing reports whether s stands for no value where a number or a date
// belongs. Among text it is text: NA is Namibia, and None can be a category.
func IsMissing(s string) bool {
	switch s {
	case "", "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "NULL", "null", "Null", `\N`, "NaN", "nan", "NaT", "<NA>",
		"None", "none", "nil", "-", "--", "–", "—", "?", ".", "..", "...", "0000-00-00", "0000-00-00 00:00:00",
		"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!",
		// The marks of statistics offices.
		":", "…", "/", "·", "*", "**", "***", "†", "‡", "－", "―", "×", "np", "n.p.", "n.d.", "k.A.", "k. A.",
		"[x]", "[c]", "[z]", "[u]", "[w]", "[low]", "(X)", "(D)", "(S)", "(Z)", "(N)", "(L)", "(NA)", "..C", "..S":
		return true
	}
	return s[0] == ':' && len(s) <= len(": @bcd") && strings.Trim(s[1:], " @bcdefmnprsuzC") == ""
}

// isFlag reports whether s is made of the letters with which statistics offices
// call a figure provisional, estimated, revised, unreliable and so on.
func isFlag(s string) bool {
	return s != "" && len(s) <= 3 && strings.Trim(s, "bcdefnprsuz") == "" || s == "E" || s == "P" || s == "R"
}

var footnoteMark = table.Pattern(` ?(([⁰¹²³⁴-⁹⁽⁾*†‡],?)+|(\[\w{1,6}( \d)?\])+|\([a-z]\)| \d\))$`)

// cutMark returns s without a footnote mark at its end, such as ³, *, [p] or 1).
func cutMark(s string) string {
	last, _ := utf8.DecodeLastRuneInString(s)
	if len(s) > 40 || !isMark(last) || startsWithWord(s) {
		return s
	}
	if at := footnoteMark().FindStringIndex(s); at != nil {
		return Trim(s[:at[0]])
	}
	return s
}

func isMark(r rune) bool {
	return r == ']' || r == ')' || r == '*' || r >= utf8.RuneSelf && strings.ContainsRune("⁰¹²³⁴⁵⁶⁷⁸⁹⁾†‡", r)
}

// Trim removes the padding that exports and copying leave around a value.
func Trim(s string) string {
	isVisible := func(c byte) bool { return c >= '!' && c <= '~' }
	if s == "" || isVisible(s[0]) && isVisible(s[len(s)-1]) {
		return s
	}
	return strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r == 0 || r == '\uFEFF' || r == '\u200B' })
}

// IsCode reports whether s mixes digits with capitals or hyphens, as 85123A does.
func IsCode(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return !IsDigit(r) && !unicode.IsUpper(r) && r != '-' }) && HasDigit(s)
}
