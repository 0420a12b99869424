package figures

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A numeral is a number as people write it, without its sign and currency.
type numeral struct {
	end      int // of its digits, or of the scale after them
	readings [2]reading
	scale    float64 // of a suffix such as %, bn or 万; 0 if it has none
	plain    bool    // digits alone
}

// A reading is one meaning of a numeral's digits. 1,234 has two, since many
// countries put a comma before the decimals. One that is unused has no step.
type reading struct {
	value float64
	step  float64 // the value of its last digit
}

const digits = "0123456789"

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// at returns the byte at i, or 0 outside the text.
func at(text string, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

func digitsEnd(text string, i int) int {
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return i
}

// groupsEnd returns the end of the groups of thousands, split by mark, that
// follow a first group text[start:i]. India's groups of two count as well.
func groupsEnd(text string, start, i int, mark byte) int {
	if i-start > 3 || i == start || text[start] == '0' {
		return i
	}
	end := i
	for at(text, i) == mark {
		next := digitsEnd(text, i+1)
		if next-i == 4 {
			end = next
		} else if next-i != 3 || mark != ',' {
			break
		}
		i = next
	}
	return end
}

// readNumeral reads the numeral that starts at a digit, or at the point before one.
// A printed row parts its numbers by spaces, so they group digits only in prose.
func readNumeral(text string, start int, prose bool) numeral {
	first := digitsEnd(text, start)
	whole, mark := first, at(text, first)
	if mark == ',' || mark == '.' || mark == '\'' || mark == ' ' && prose {
		whole = groupsEnd(text, start, first, mark)
	}
	end, point := whole, at(text, whole)
	if (point == '.' || point == ',' && (prose || mark == '.')) && isDigit(at(text, whole+1)) && (whole == first || point != mark) {
		end = digitsEnd(text, whole+1)
		if point == ',' && at(text, end) == ',' && isDigit(at(text, end+1)) { // a list: 1,2,3
			end = whole
		}
	}
	n := numeral{end: end, plain: end == first}
	n.readings[0] = readDigits(text[start:end], max(end-whole-1, 0))
	if end == first+4 && whole == end && (mark == '.' || mark == ',') {
		n.readings[1] = readDigits(text[start:end], 3)
		if mark == '.' {
			n.readings[0], n.readings[1] = n.readings[1], n.readings[0]
		}
	}
	if at(text, end)|0x20 == 'e' {
		n.readExponent(text)
	}
	n.readScale(text)
	return n
}

func readDigits(digits string, decimals int) reading {
	value := 0.0
	for i := range len(digits) {
		if isDigit(digits[i]) {
			value = value*10 + float64(digits[i]-'0')
		}
	}
	unit := math.Pow10(decimals)
	return reading{value / unit, 1 / unit}
}

func (n *numeral) readExponent(text string) {
	from := n.end + 1
	if c := at(text, from); c == '-' || c == '+' {
		from++
	}
	end := digitsEnd(text, from)
	if exponent, err := strconv.Atoi(text[n.end+1 : end]); err == nil && end-from <= 3 && !isLetter(at(text, end)) {
		r, factor := n.readings[0], math.Pow10(exponent)
		n.readings, n.end, n.plain = [2]reading{{r.value * factor, r.step * factor}}, end, false
	}
}

func (n *numeral) readScale(text string) {
	scale, size := scaleAt(text[n.end:])
	if size == 0 {
		return
	}
	n.scale, n.end, n.plain = scale, n.end+size, false
	// Chinese goes on in smaller units: 1亿2000万, 3万5千.
	if scale >= 1e4 && text[n.end-1] >= utf8.RuneSelf && isDigit(at(text, n.end)) {
		end := digitsEnd(text, n.end)
		if less, size := scaleAt(text[end:]); less > 1 && less < scale {
			rest := readDigits(text[n.end:end], 0).value * less / scale
			n.readings, n.end = [2]reading{{n.readings[0].value + rest, less / scale}}, end+size
		}
	}
}

// scaleWords multiply the number before them.
var scaleWords = map[string]float64{
	"percent": 1e-2, "pct": 1e-2, "pp": 1e-2, "ppt": 1e-2, "prozent": 1e-2, "bp": 1e-4, "bps": 1e-4,
	"k": 1e3, "thousand": 1e3, "tsd": 1e3, "lakh": 1e5, "crore": 1e7,
	"m": 1e6, "mm": 1e6, "mn": 1e6, "mio": 1e6, "million": 1e6, "millionen": 1e6, "millones": 1e6,
	"b": 1e9, "bn": 1e9, "mrd": 1e9, "billion": 1e9, "milliard": 1e9, "milliarden": 1e9,
	"t": 1e12, "tn": 1e12, "trillion": 1e12,
}

// scaleSigns are the scales that are not one Latin word. A longer one comes before its start.
var scaleSigns = []struct {
	text  string
	scale float64
}{
	{"%", 1e-2}, {"‰", 1e-3}, {"per cent", 1e-2}, {"percentage point", 1e-2}, {"percentage-point", 1e-2}, {"basis point", 1e-4},
	{"个百分点", 1e-2}, {"個百分點", 1e-2}, {"万亿", 1e12}, {"萬億", 1e12}, {"千万", 1e7}, {"千萬", 1e7}, {"百万", 1e6}, {"百萬", 1e6},
	{"千亿", 1e11}, {"百亿", 1e10}, {"十亿", 1e9}, {"亿", 1e8}, {"億", 1e8}, {"万", 1e4}, {"萬", 1e4}, {"千", 1e3}, {"兆", 1e12},
}

// scaleAt returns the scale that text begins with, after at most one space, and its length.
func scaleAt(text string) (scale float64, size int) {
	rest := strings.TrimPrefix(text, " ")
	if c := at(rest, 0); c != '%' && c < utf8.RuneSelf && !isLetter(c) {
		return 0, 0
	}
	size = len(text) - len(rest)
	for _, sign := range scaleSigns {
		if rest[0] == sign.text[0] && strings.HasPrefix(rest, sign.text) {
			return sign.scale, size + len(sign.text) + pluralEnding(rest, len(sign.text))
		}
	}
	word := rest[:lettersEnd(rest, 0)]
	if len(word) == 1 && size > 0 && word != "M" && word != "K" && word != "B" || len(word) > len("milliarden") || isDigit(at(rest, len(word))) {
		return 0, 0
	}
	scale = scaleOfWord(word)
	if scale == 0 {
		return 0, 0
	}
	return scale, size + len(word)
}

func pluralEnding(text string, i int) int {
	if at(text, i) == 's' && isLetter(at(text, i-1)) {
		return 1
	}
	return 0
}

func scaleOfWord(word string) float64 {
	word = strings.ToLower(word)
	if len(word) > 4 && word != "millones" {
		word = strings.TrimSuffix(word, "s")
	}
	return scaleWords[word]
}

// scalesIn returns the scales that a heading names, such as "Revenue ($M)", "in thousands" or "sales_k".
func scalesIn(heading string) (scales []float64) {
	for _, sign := range scaleSigns {
		if strings.Contains(heading, sign.text) {
			scales, heading = append(scales, sign.scale), strings.ReplaceAll(heading, sign.text, " ")
		}
	}
	if strings.Contains(heading, "000") {
		scales = append(scales, 1e3)
	}
	for word := range strings.FieldsFuncSeq(heading, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if scale := scaleOfWord(word); scale != 0 {
			scales = append(scales, scale)
		}
	}
	return scales
}

func lettersEnd(text string, i int) int {
	for i < len(text) && isLetter(text[i]) {
		i++
	}
	return i
}

// currencies are the codes that may stand right before an amount.
var currencies = set("usd eur gbp cny rmb jpy inr chf cad aud hkd rs")

// identifierEnd returns the end of the date, time, version or id that the digit
// at i is part of, or i if it starts a number.
func identifierEnd(text string, i int) int {
	first := digitsEnd(text, i)
	before, mark := at(text, i-1), at(text, first)
	second := first
	if mark == '-' || mark == '/' || mark == ':' || mark == '.' {
		second = digitsEnd(text, first+1)
	}
	third := second
	if second > first+1 && at(text, second) == mark {
		third = digitsEnd(text, second+1)
	}
	n, m := first-i, second-first-1
	switch {
	case isLetter(before) && !currencies[wordBefore(text, i)], before == '_', before == '#': // Q3, x_1, #2
	case before == '-' && at(text, i-2)-'A' < 26 && at(text, i-3)-'A' < 26: // SKU-12
	case before == '@' && at(text, i-2) > ' ': // sales@61b2
	case isLetter(mark) && isDigit(at(text, lettersEnd(text, first))) && !isExponent(text, first): // 3f9a1c20
	case text[i] == '0' && n > 1: // 007
	case mark == '-' && m > 0 && (third > second+1 || isYear(text[i:first]) && m <= 2): // 2024-03-01, 1950-51
	case mark == '/' && m > 0 && (third > second+1 || isYear(text[i:first]) || isYear(text[first+1:second])):
	case mark == ':' && m == 2 && n <= 2: // 9:30
	case mark == '.' && third > second+1 && groupsEnd(text, i, first, '.') < third: // 3.12.1
	default:
		return i
	}
	for i < len(text) && (isDigit(text[i]) || isLetter(text[i]) || strings.IndexByte("-/:._", text[i]) >= 0 && isDigit(at(text, i+1))) {
		i++
	}
	return i
}

// isExponent reports whether the word from i on is one, as in 3e5.
func isExponent(text string, i int) bool {
	return text[i]|0x20 == 'e' && !isLetter(at(text, digitsEnd(text, i+1)))
}

func isYear(digits string) bool { return len(digits) == 4 && "1800" <= digits && digits <= "2100" }

// narrow returns the ASCII for a full-width character, a minus, an apostrophe or an unusual space.
func narrow(r rune) rune {
	switch {
	case '！' <= r && r <= '～':
		return r - '！' + '!'
	case r == '−':
		return '-'
	case r == '’':
		return '\''
	case r > unicode.MaxASCII && unicode.IsSpace(r):
		return ' '
	}
	return r
}

// A prose is text in narrow characters that knows where each byte came from.
type prose struct {
	text   []byte
	origin []int
	last   rune
}

// add appends source[start:end]. A full-width comma groups only full-width digits; elsewhere it ends a clause.
func (p *prose) add(source string, start, end int) {
	p.text, p.origin = slices.Grow(p.text, end-start), slices.Grow(p.origin, end-start)
	for i, r := range source[start:end] {
		narrowed := narrow(r)
		if r == '，' && (p.last < '０' || p.last > '９') {
			narrowed = '、'
		}
		p.put(start+i, narrowed)
		p.last = r
	}
}

func (p *prose) put(origin int, r rune) {
	p.text = utf8.AppendRune(p.text, r)
	for len(p.origin) < len(p.text) {
		p.origin = append(p.origin, origin)
	}
}

func formatFixed(value float64, decimals int) string {
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
