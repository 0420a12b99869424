package ingest

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A notation is a set of ways to mark the fraction of a number.
type notation uint8

const (
	point  notation        = 1 << iota // 1,234.5
	comma                              // 1.234,5
	either = point | comma             // 1,234 and 1.234, which differ a thousandfold by it
)

// A numeral is a number as someone wrote it.
type numeral struct {
	digits   string   // with their separators
	exponent string   // from the e on
	unit     string   // such as $, % or kg
	fits     notation // those in which it can be read; none if that is no matter
	negative bool
	grouped  bool // has thousands separators however it is read
	plain    bool // is written as SQL would write it, but for a decimal comma
	dash     bool // is a zero in the accounting format: $ -
	code     bool // has a leading zero, or is a telephone number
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
	if !hasDigit(s) {
		return n.parseDash(s)
	}
	ascii := isASCII(s)
	if !ascii {
		s = strings.Map(typewriter, s)
	}
	*n = numeral{}
	from := strings.IndexFunc(s, isDigit)
	to := strings.LastIndexFunc(s, isDigit) + 1
	if from < 0 {
		return false
	}
	if from > 0 && (s[from-1] == '.' || s[from-1] == ',') && (from == 1 || !unicode.IsLetter(rune(s[from-2]))) {
		from--
	}
	n.digits = s[from:to]
	if e := strings.IndexAny(n.digits, "eE"); e > 0 {
		n.digits, n.exponent = n.digits[:e], n.digits[e:]
		if power := strings.TrimLeft(n.exponent[1:], "+-"); !allDigits(power) || len(power) > 3 || len(n.exponent)-len(power) > 2 {
			return false
		}
	}
	n.plain = ascii && to == len(s) && (from == 0 || s[:from] == "-")
	if s[to:] == "." {
		s = s[:to]
	}
	n.code = s[0] == '+' && len(s) > 8 && !strings.ContainsAny(s, ".,")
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
	n.digits, n.negative = digits, negative
	n.plain, n.code = true, n.digits[0] == '0' && len(n.digits) > 1 && dot != 1
	n.short, n.units = len(digits) <= 15, units
	if dot > 0 {
		n.places = uint8(len(digits) - dot - 1)
		if n.fits = point; dot <= 3 && len(n.digits)-dot == 4 && n.digits[0] != '0' {
			n.fits = either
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
	if !ok || !isCurrency(trim(unit)) {
		return false
	}
	*n = numeral{digits: "0", unit: trim(unit), dash: true}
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
	for i := capitals; i < len(s) && !isDigitByte(s[i]); i++ {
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
		if rest, ok := strings.CutPrefix(trim(s), sign); ok {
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
	n.negative = signs == 1
	prefix, suffix := trim(before), trim(after)
	n.unit = prefix + suffix
	switch {
	case signs > 1 || prefix != "" && suffix != "":
		return false
	case prefix != "":
		isLetters := isASCII(prefix) && !strings.HasSuffix(prefix, "$") // which need their space: USD5 is a code
		return isCurrency(prefix) && (spacedPrefix || !isLetters)
	}
	// A word needs its space: 12A and 5k are not numbers with units.
	first, _ := utf8.DecodeRuneInString(suffix)
	return suffix == "" || suffix == "%" || first == '°' || isCurrency(suffix) ||
		len(suffix) == 1 && strings.ContainsAny(suffix, "preE") && strings.ContainsAny(n.digits, ".,") ||
		spaced && utf8.RuneCountInString(suffix) <= 5 && !strings.ContainsAny(suffix, " ,()[") && !isMark(first) && classOfWord(suffix) == text
}

// flagged reports whether the unit may be a flag. Its column tells which it is.
func (n *numeral) flagged() bool { return n.unit != "" && isFlag(n.unit) }

// classOfWord keeps "12 Jan" and "5 pm" from passing for numbers with units.
func classOfWord(s string) class {
	if monthOf(s) > 0 || strings.EqualFold(s, "am") || strings.EqualFold(s, "pm") {
		return date
	}
	return text
}

func isCurrency(s string) bool {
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
	if allDigits(n.digits) {
		n.code = n.code || n.digits[0] == '0' && len(n.digits) > 1
		return true
	}
	groups := 0
	for _, way := range []notation{point, comma} {
		whole, fraction, hasFraction := strings.Cut(n.digits, way.mark())
		switch {
		case hasFraction && !allDigits(fraction):
		case whole == "" || allDigits(whole):
			n.fits |= way
			n.code = n.code || len(whole) > 1 && whole[0] == '0'
			n.plain = n.plain && whole != ""
		case n.exponent == "" && isGrouped(whole):
			n.fits |= way
			groups++
		}
	}
	if n.fits == either && groups == 2 {
		n.fits = 0 // 1 234 is the same either way
		n.grouped, n.plain = true, false
		return true
	}
	n.grouped = n.fits != either && groups > 0
	n.plain = n.plain && !n.grouped
	return n.fits != 0
}

func (way notation) mark() string {
	if way == comma {
		return ","
	}
	return "."
}

// isGrouped reports whether s is digits in threes, or in the Indian twos and a
// three, with one separator throughout.
func isGrouped(s string) bool {
	at := strings.IndexAny(s, ",. '")
	if at < 1 || at > 3 || s[0] == '0' || !allDigits(s[:at]) {
		return false
	}
	separator, size := s[at], 3
	if s = s[at:]; separator == ',' && at < 3 && len(s) > 4 && s[3] == ',' {
		size = 2
	}
	for len(s) > 4 && s[0] == separator && allDigits(s[1:size+1]) {
		s = s[size+1:]
	}
	return len(s) == 4 && s[0] == separator && allDigits(s[1:])
}

// parts returns the digits before and after the mark of the given notation.
func (n *numeral) parts(way notation) (whole, fraction string) {
	whole, fraction, _ = strings.Cut(n.digits, way.mark())
	if n.grouped || n.fits == either {
		whole = strings.Map(func(r rune) rune {
			if isDigit(r) {
				return r
			}
			return -1
		}, whole)
	}
	return whole, fraction
}

// format spells the number for SQL. A whole one loses its fraction of zeros.
func (n *numeral) format(way notation, whole bool) string {
	s, fraction := n.parts(way)
	if s == "" {
		s = "0"
	}
	if fraction != "" && !whole {
		s += "." + fraction
	}
	if n.negative {
		s = "-" + s
	}
	return s + n.exponent
}

var powersOfTen = [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// count is a fast way to the number as a count of the given place. It may decline.
func (n *numeral) count(way notation, places int) (units int64, ok bool) {
	more := places - int(n.places)
	if !n.short || n.places > 0 && way != point || more < 0 || len(n.digits)+more >= len(powersOfTen) {
		return 0, false
	}
	if units = n.units * powersOfTen[more]; n.negative {
		units = -units
	}
	return units, true
}

// A magnitude is the size of a numeral in one notation. One is made for every
// number, so it is kept small enough to be passed in registers.
type magnitude struct {
	value   float64 // near enough to check a total
	inexact bool    // a double would lose digits of it
	digitCounts
}

type digitCounts struct {
	whole, scale int32 // before the mark and, without trailing zeros, after it
	places       int32 // with them
}

func (n *numeral) read(way notation) (r magnitude) {
	if n.short && (n.places == 0 || way == point) {
		r.places, r.scale, r.whole = int32(n.places), int32(n.places), int32(len(n.digits))-int32(n.places)-int32(min(n.places, 1))
		for units := n.units; r.scale > 0 && units%10 == 0; units /= 10 {
			r.scale--
		}
		if r.value = float64(n.units) / float64(powersOfTen[n.places]); n.negative {
			r.value = -r.value
		}
		return r
	}
	mark, marked, zeros, precision := way.mark()[0], false, 0, 0
	for i := range len(n.digits) {
		c := n.digits[i]
		if marked = marked || c == mark; !isDigitByte(c) {
			continue
		}
		r.value = r.value*10 + float64(c-'0')
		if marked {
			r.places++
		} else {
			r.whole++
		}
		if c != '0' {
			r.scale, precision, zeros = r.places, precision+zeros+1, 0
		} else if precision > 0 {
			zeros++
		}
	}
	if r.value /= math.Pow10(int(r.places)); n.negative {
		r.value = -r.value
	}
	r.inexact = precision > 17 || precision > 15 && !n.survivesDouble(way, precision)
	return r
}

// survivesDouble reports whether the nearest double gives back the number's
// significant digits, of which there are so many.
func (n *numeral) survivesDouble(way notation, precision int) bool {
	whole, fraction := n.parts(way)
	x, _ := strconv.ParseFloat(whole+"."+fraction, 64) // anything else is 0, and does not survive
	back := strconv.FormatFloat(x, 'e', precision-1, 64)
	return back[:1]+back[2:precision+1] == strings.Trim(whole+fraction, "0")
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

func isDigitByte(c byte) bool { return c-'0' <= 9 }

func allDigits(s string) bool {
	for i := range len(s) {
		if !isDigitByte(s[i]) {
			return false
		}
	}
	return s != ""
}

// hasDigit also finds the digits of full width, by their first byte.
func hasDigit(s string) bool {
	for i := range len(s) {
		if isDigitByte(s[i]) || s[i] == 0xEF {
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
