package literal

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Notation is a set of ways to mark the fraction of a number.
type Notation uint8

// The notations.
const (
	Point  Notation        = 1 << iota // 1,234.5
	Comma                              // 1.234,5
	Either = Point | Comma             // 1,234 and 1.234, which differ a thousandfold by it
)

// A numeral is a number as someone wrote it.
type numeral struct {
	Digits   string   // with their separators
	Exponent string   // from the e on
	Unit     string   // such as $, % or kg
	Fits     Notation // those in which it can be read; none if that is no matter
	Negative bool
	Grouped  bool // has thousands separators however it is read
	Plain    bool // is written as SQL would write it, but for a decimal comma
	Dash     bool // is a zero in the accounting format: $ -
	Code     bool // has a leading zero, or is a telephone number
	// short is set for at most 15 digits and a point, which are then counted here.
	short  bool
	places uint8
	units  int64
}

// parse reads 12, -1.5e3, 1.234,50, $1,200, (45.00), 12-, 3 kg and so on.
func (n *numeral) parse(s string) bool {
	if n.parsePlain(s) {
		return true
	}
	if len(s) > 64 || startsWithWord(s) {
		return false
	}
	if !HasDigit(s) {
		return n.parseDash(s)
	}
	ascii := isASCII(s)
	if !ascii {
		s = strings.Map(typewriter, s)
	}
	*n = numeral{}
	from := strings.IndexFunc(s, IsDigit)
	to := strings.LastIndexFunc(s, IsDigit) + 1
	if from < 0 {
		return false
	}
	if from > 0 && (s[from-1] == '.' || s[from-1] == ',') && (from == 1 || !unicode.IsLetter(rune(s[from-2]))) {
		from--
	}
	n.Digits = s[from:to]
	if e := strings.IndexAny(n.Digits, "eE"); e > 0 {
		n.Digits, n.Exponent = n.Digits[:e], n.Digits[e:]
		if power := strings.TrimLeft(n.Exponent[1:], "+-"); !AllDigits(power) || len(power) > 3 || len(n.Exponent)-len(power) > 2 {
			return false
		}
	}
	n.Plain = ascii && to == len(s) && (from == 0 || s[:from] == "-")
	if s[to:] == "." {
		s = s[:to]
	}
	n.Code = s[0] == '+' && len(s) > 8 && !strings.ContainsAny(s, ".,")
	return n.readAffixes(s[:from], s[to:]) && n.readSeparators()
}

// parsePlain is the fast path, for digits with at most a minus and a point.
func (n *numeral) parsePlain(s string) bool {
	digits, negative := strings.CutPrefix(s, "-")
	dot, units := -1, int64(0)
	for i := range len(digits) {
		if c := digits[i] - '0'; c <= 9 {
			units = units*10 + int64(c)
		} else if digits[i] == '.' && dot < 0 {
			dot = i
		} else {
			return false
		}
	}
	if dot == 0 || dot == len(digits)-1 {
		return false
	}
	*n = numeral{}
	n.Digits, n.Negative = digits, negative
	n.Plain, n.Code = true, n.Digits[0] == '0' && len(n.Digits) > 1 && dot != 1
	n.short, n.units = len(digits) <= 15, units
	if dot > 0 {
		n.places = uint8(len(digits) - dot - 1)
		n.Fits = Point
		if dot <= 3 && len(n.Digits)-dot == 4 && n.Digits[0] != '0' {
			n.Fits = Either
		}
	}
	return true
}

// parseDash reads "$ -" and "- €".
func (n *numeral) parseDash(s string) bool {
	unit, ok := strings.CutSuffix(s, "-")
	if !ok {
		unit, ok = strings.CutPrefix(s, "-")
	}
	if !ok || !IsCurrency(Trim(unit)) {
		return false
	}
	*n = numeral{Digits: "0", Unit: Trim(unit), Dash: true}
	return true
}

// startsWithWord reports whether letters that can be no currency come before any digit.
func startsWithWord(s string) bool {
	capitals := 0
	for capitals < len(s) && s[capitals]-'A' <= 'Z'-'A' {
		capitals++
	}
	beforeSign := capitals < len(s) && (s[capitals] == '$' || s[capitals] >= utf8.RuneSelf) // as in R$
	if capitals > 0 && capitals != len("USD") && !beforeSign {
		return true
	}
	for i := capitals; i < len(s) && !IsDigitByte(s[i]); i++ {
		if s[i]-'a' <= 'z'-'a' {
			return true
		}
	}
	return false
}

// typewriter maps the minus signs, spaces and full-width forms of print to ASCII.
func typewriter(r rune) rune {
	switch {
	case r == '−' || r == '–':
		return '-'
	case r == '’':
		return '\''
	case r >= '！' && r <= '～':
		return r - '！' + '!'
	case unicode.IsSpace(r):
		return ' '
	}
	return r
}

// readAffixes finds the sign and the unit in what stands around the digits.
func (n *numeral) readAffixes(before, after string) bool {
	signs := 0
	cut := func(s, sign string) (string, bool) {
		if rest, ok := strings.CutPrefix(Trim(s), sign); ok {
			return rest, true
		}
		return strings.CutSuffix(strings.TrimRight(s, " "), sign)
	}
	if b, opens := cut(before, "("); opens {
		a, closes := cut(after, ")")
		if !closes {
			return false
		}
		before, after, signs = b, a, 1
	}
	spacedPrefix, spaced := strings.HasSuffix(before, " "), strings.HasPrefix(after, " ")
	if b, ok := cut(before, "-"); ok {
		before, signs = b, signs+1
	} else if a, ok := cut(after, "-"); ok {
		after, signs = a, signs+1
	} else {
		before, _ = cut(before, "+")
	}
	n.Negative = signs == 1
	prefix, suffix := Trim(before), Trim(after)
	n.Unit = prefix + suffix
	switch {
	case signs > 1 || prefix != "" && suffix != "":
		return false
	case prefix != "":
		isLetters := isASCII(prefix) && !strings.HasSuffix(prefix, "$") // which need their space: USD5 is a code
		return IsCurrency(prefix) && (spacedPrefix || !isLetters)
	}
	// A word needs its space: 12A and 5k are not numbers with units.
	first, _ := utf8.DecodeRuneInString(suffix)
	return suffix == "" || suffix == "%" || first == '°' || IsCurrency(suffix) ||
		len(suffix) == 1 && strings.ContainsAny(suffix, "preE") && strings.ContainsAny(n.Digits, ".,") ||
		spaced && utf8.RuneCountInString(suffix) <= 5 && !strings.ContainsAny(suffix, " ,()[") && !isMark(first) && classOfWord(suffix) == Text
}

// Flagged reports whether the unit may be a flag. Its column tells which it is.
func (n *numeral) Flagged() bool { return n.Unit != "" && isFlag(n.Unit) }

// classOfWord keeps "12 Jan" and "5 pm" from passing for numbers with units.
func classOfWord(s string) Class {
	if monthOf(s) > 0 || strings.EqualFold(s, "am") || strings.EqualFold(s, "pm") {
		return Date
	}
	return Text
}

// IsCurrency reports whether s is such as $, US$ or USD.
func IsCurrency(s string) bool {
	last, size := utf8.DecodeLastRuneInString(s)
	if unicode.Is(unicode.Sc, last) {
		country := s[:len(s)-size] // as in US$
		return len(country) <= 2 && strings.TrimFunc(country, unicode.IsUpper) == ""
	}
	switch s {
	case "USD", "EUR", "GBP", "CHF", "JPY", "CNY", "CAD", "AUD", "INR", "SEK", "NOK", "DKK", "PLN", "BRL", "MXN",
		"ARS", "CLP", "COP", "IDR", "VND":
		return true
	}
	return false
}

// readSeparators finds the notations in which the digits make a number.
func (n *numeral) readSeparators() bool {
	if AllDigits(n.Digits) {
		n.Code = n.Code || n.Digits[0] == '0' && len(n.Digits) > 1
		return true
	}
	groups := 0
	for _, way := range []Notation{Point, Comma} {
		whole, fraction, hasFraction := strings.Cut(n.Digits, way.mark())
		switch {
		case hasFraction && !AllDigits(fraction):
		case whole == "" || AllDigits(whole):
			n.Fits |= way
			n.Code = n.Code || len(whole) > 1 && whole[0] == '0'
			n.Plain = n.Plain && whole != ""
		case n.Exponent == "" && isGrouped(whole):
			n.Fits |= way
			groups++
		}
	}
	if n.Fits == Either && groups == 2 {
		n.Fits = 0 // 1 234 is the same either way
		n.Grouped, n.Plain = true, false
		return true
	}
	n.Grouped = n.Fits != Either && groups > 0
	n.Plain = n.Plain && !n.Grouped
	return n.Fits != 0
}

func (way Notation) mark() string {
	if way == Comma {
		return ","
	}
	return "."
}

// isGrouped reports whether s is digits in threes, or in the Indian twos and a
// three, with one separator throughout.
func isGrouped(s string) bool {
	at := strings.IndexAny(s, ",. '")
	if at < 1 || at > 3 || s[0] == '0' || !AllDigits(s[:at]) {
		return false
	}
	separator, size := s[at], 3
	s = s[at:]
	if separator == ',' && at < 3 && len(s) > 4 && s[3] == ',' {
		size = 2
	}
	for len(s) > 4 && s[0] == separator && AllDigits(s[1:size+1]) {
		s = s[size+1:]
	}
	return len(s) == 4 && s[0] == separator && AllDigits(s[1:])
}

// parts returns the digits before and after the mark of the given notation.
func (n *numeral) parts(way Notation) (whole, fraction string) {
	whole, fraction, _ = strings.Cut(n.Digits, way.mark())
	if n.Grouped || n.Fits == Either {
		whole = strings.Map(func(r rune) rune {
			if IsDigit(r) {
				return r
			}
			return -1
		}, whole)
	}
	return whole, fraction
}

// Format spells the number for SQL. A whole one loses its fraction of zeros.
func (n *numeral) Format(way Notation, whole bool) string {
	s, fraction := n.parts(way)
	if s == "" {
		s = "0"
	}
	if fraction != "" && !whole {
		s += "." + fraction
	}
	if n.Negative {
		s = "-" + s
	}
	return s + n.Exponent
}

var powersOfTen = [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// Count is a fast way to the number as a count of the given place. It may decline.
func (n *numeral) Count(way Notation, places int) (units int64, ok bool) {
	more := places - int(n.places)
	if !n.short || n.places > 0 && way != Point || more < 0 || len(n.Digits)+more >= len(powersOfTen) {
		return 0, false
	}
	units = n.units * powersOfTen[more]
	if n.Negative {
		units = -units
	}
	return units, true
}

// A Magnitude is the size of a numeral in one notation. One is made for every
// number, so it is kept small enough to be passed in registers.
type Magnitude struct {
	Value   float64 // near enough to check a total
	Inexact bool    // a double would lose digits of it
	digitCounts
}

type digitCounts struct {
	Whole, Scale int32 // before the mark and, without trailing zeros, after it
	Places       int32 // with them
}

// Read returns the size of the number in a notation.
func (n *numeral) Read(way Notation) (r Magnitude) {
	if n.short && (n.places == 0 || way == Point) {
		r.Places, r.Scale, r.Whole = int32(n.places), int32(n.places), int32(len(n.Digits))-int32(n.places)-int32(min(n.places, 1))
		for units := n.units; r.Scale > 0 && units%10 == 0; units /= 10 {
			r.Scale--
		}
		r.Value = float64(n.units)
		if n.places > 0 {
			r.Value /= float64(powersOfTen[n.places])
		}
		if n.Negative {
			r.Value = -r.Value
		}
		return r
	}
	mark, marked, zeros, precision := way.mark()[0], false, 0, 0
	for i := range len(n.Digits) {
		c := n.Digits[i]
		marked = marked || c == mark
		if !IsDigitByte(c) {
			continue
		}
		r.Value = r.Value*10 + float64(c-'0')
		if marked {
			r.Places++
		} else {
			r.Whole++
		}
		if c != '0' {
			r.Scale, precision, zeros = r.Places, precision+zeros+1, 0
		} else if precision > 0 {
			zeros++
		}
	}
	r.Value /= math.Pow10(int(r.Places))
	if n.Negative {
		r.Value = -r.Value
	}
	r.Inexact = precision > 17 || precision > 15 && !n.survivesDouble(way, precision)
	return r
}

// survivesDouble reports whether the nearest double gives back the number's
// significant digits, of which there are so many.
func (n *numeral) survivesDouble(way Notation, precision int) bool {
	whole, fraction := n.parts(way)
	x, _ := strconv.ParseFloat(whole+"."+fraction, 64) // anything else is 0, and does not survive
	back := strconv.FormatFloat(x, 'e', precision-1, 64)
	return back[:1]+back[2:precision+1] == strings.Trim(whole+fraction, "0")
}

// IsDigit reports whether r is a digit of ASCII.
func IsDigit(r rune) bool { return r >= '0' && r <= '9' }

// IsDigitByte is [IsDigit] for a byte.
func IsDigitByte(c byte) bool { return c-'0' <= 9 }

// AllDigits reports whether s is one or more digits.
func AllDigits(s string) bool {
	for i := range len(s) {
		if !IsDigitByte(s[i]) {
			return false
		}
	}
	return s != ""
}

// HasDigit also finds the digits of full width, by their first byte.
func HasDigit(s string) bool {
	for i := range len(s) {
		if IsDigitByte(s[i]) || s[i] == 0xEF {
			return true
		}
	}
	return false
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
