package ingest

import (
	"strings"
	"unicode/utf8"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// A class is what a value looks like by itself.
type class uint8

const (
	missing class = iota
	letter        // that stands for a missing value among numbers, and is text among text
	text
	number
	date
	clock
	boolean
	classes
)

// A value is a cell that has been looked at.
type value struct {
	class   class
	marked  bool   // is a number with a footnote mark or a flag
	text    string // without padding
	numeral numeral
	moment  moment
}

// look classifies a cell. The hint is the class to try first, for speed alone.
func (v *value) look(c table.Cell, hint class) {
	v.text, v.marked = trim(c.Text), false
	if c.Kind == table.JSON {
		v.class = text
		return
	}
	if hint == date && v.lookAtMoment() {
		return
	}
	switch {
	case v.numeral.parse(v.text):
		if v.class, v.marked = number, v.numeral.flagged(); c.Kind == table.Float {
			v.numeral.fits, v.numeral.code = 0, false // the file says that it is a number
		}
	case hint != date && v.lookAtMoment():
	case isMissing(v.text):
		v.class = missing
	case len(v.text) == 1 && strings.ContainsAny(v.text, "xXFSCcs"): // suppressed, confidential or unreliable
		v.class = letter
	case strings.EqualFold(v.text, "true"), strings.EqualFold(v.text, "false"):
		v.class = boolean
	default:
		v.class = text
		if bare := cutMark(v.text); len(bare) < len(v.text) && v.numeral.parse(bare) {
			v.class, v.marked = number, true
		} else if len(bare) < len(v.text) && bare != "" && isMissing(bare) {
			v.class = missing
		}
	}
}

func (v *value) lookAtMoment() bool {
	if !v.moment.parse(v.text) {
		return false
	}
	if v.class = date; v.moment.fits == 0 {
		v.class = clock
	}
	return true
}

func classOf(c table.Cell) class {
	var v value
	v.look(c, text)
	return v.class
}

// isMissing reports whether s stands for no value where a number or a date
// belongs. Among text it is text: NA is Namibia, and None can be a category.
func isMissing(s string) bool {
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

var footnoteMark = pattern(` ?(([⁰¹²³⁴-⁹⁽⁾*†‡],?)+|(\[\w{1,6}( \d)?\])+|\([a-z]\)| \d\))$`)

// cutMark returns s without a footnote mark at its end, such as ³, *, [p] or 1).
func cutMark(s string) string {
	last, _ := utf8.DecodeLastRuneInString(s)
	if len(s) > 40 || startsWithWord(s) || !isMark(last) {
		return s
	}
	if at := footnoteMark().FindStringIndex(s); at != nil {
		return trim(s[:at[0]])
	}
	return s
}

func isMark(r rune) bool { return strings.ContainsRune("])*⁰¹²³⁴⁵⁶⁷⁸⁹⁾†‡", r) }
