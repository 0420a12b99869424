package figures

import (
	"slices"
	"strings"
	"unicode"
)

var (
	// ratioWords name what is given in percent.
	ratioWords = set(`percent percentage percentile pct perc pc pp bp bps share rate ratio fraction frac proportion prop portion
		growth change chg diff delta vs yoy qoq mom cagr margin return yield discount retention churn conversion probability
		anteil quote prozent taux tasa porcentaje 率 比 占 幅`)
	// amountWords name what is given in money, in a count or in some other unit.
	amountWords = set(`price total amount sum subtotal revenue sales cost fee freight spend salary balance income profit usd eur dollar
		count n num number quantity qty units orders stock age days hours minutes seconds milliseconds bytes length mass 价 额 量`)
	// blankWords name a column without saying what it holds.
	blankWords = set("value val result col column data avg average mean median min max year quarter month week day")
)

// canBePercentage reports whether a cell can stand behind a figure in percent. It can if it is marked as a ratio, or if
// its call worked one out. Failing that, its name must not say that it is something else: a price of 1.98 is no 1.98%.
func (o *output) canBePercentage(h hit, r *row, place int, calls *inputs) bool {
	if scale := readNumeral(o.text, h.offset, true).scale; scale != 0 {
		return scale < 1
	}
	column, sql := o.columnAt(h, place), strings.ToLower(o.sql())
	switch {
	case strings.ContainsFunc(o.text[signStart(o.text, h.offset):h.offset], isCurrency):
		return false
	case namesRatio(column), o.isAmongRatios(h, r):
		return true
	case selectsRatio(sql, column), strings.Contains(column, "/"), isScript(o.Source) && calls.scriptDivides(o.place):
		return true
	case contextOf(nameWords(column + " " + r.cells[place].name)...).hasAny(amountWords):
		return false
	}
	// The name is unknown, as in "unemployment". Then the sentence must use it, unless the value is a fraction.
	words := slices.DeleteFunc(nameWords(column), func(word string) bool { return blankWords[word] || len(word) < 3 || isDigit(word[0]) })
	nearby, _ := h.widerWords().find(words)
	inHeader, _ := h.own.find(words)
	meant, _ := h.rangeOf(h.value)
	return len(words) == 0 || nearby|inHeader != 0 || meant.factor < 1 && h.value <= 1 || divides(sql) || hasRatioWord(sql)
}

// columnAt returns the name of a hit's column, also in a printed table.
func (o *output) columnAt(h hit, place int) string {
	if o.json || o.Call == "" {
		return o.row(h.row).cells[place].column
	}
	if o.printed == nil {
		o.printed = readOutput(o.Source)
	}
	return o.printed.row(h.row).cells[place].column
}

// isAmongRatios reports whether a hit's row, or what it was taken from, is named as ratios are.
func (o *output) isAmongRatios(h hit, r *row) bool {
	switch {
	case o.columns != nil:
		_, tables, _ := strings.Cut(strings.ToLower(o.sql()), "from")
		return namesRatio(r.title()) || hasRatioWord(tables)
	case o.json:
		return namesRatio(r.title()) || hasRatioWord(o.Tool+" "+o.Input)
	}
	return namesRatio(o.text[max(h.offset-mostAbove, 0):lineEnd(o.text, h.offset)]) || hasRatioWord(o.Input)
}

// mostAbove is how many bytes before a printed number may have its heading.
const mostAbove = 2000

func isCurrency(r rune) bool { return unicode.Is(unicode.Sc, r) }

func namesRatio(text string) bool { return strings.Contains(text, "%") || hasRatioWord(text) }

// hasRatioWord is [namesRatio] for code, where a percent sign does other work.
func hasRatioWord(code string) bool { return contextOf(nameWords(code)...).hasAny(ratioWords) }

// divides reports whether code works out a ratio, or turns one into a percentage.
func divides(code string) bool {
	code = strings.ReplaceAll(strings.ReplaceAll(code, "data/", ""), " ", "")
	return slices.ContainsFunc([]string{"/", "*100", "100*", "100.0*", ".div", "normalize=", ".mean(", "avg(case"}, func(s string) bool { return strings.Contains(code, s) })
}

// selectsRatio reports whether a query gives that name to a ratio, in any of its parts.
func selectsRatio(sql, column string) bool {
	parts := strings.Split(spaced(sql), " as"+spaced(column))
	return slices.ContainsFunc(parts[:len(parts)-1], func(before string) bool { return divides(lastItem(before)) })
}

var spacer = strings.NewReplacer(`"`, "", "`", "", ",", " , ", ")", " ) ", ";", " ")

// spaced returns SQL in lower case and without quotes, with one space on each side of a name.
func spaced(sql string) string {
	return " " + strings.Join(strings.Fields(spacer.Replace(strings.ToLower(sql))), " ") + " "
}

// lastItem returns the expression with which a list ends.
func lastItem(list string) string {
	depth := 0
	for i := len(list) - 1; i >= 0; i-- {
		switch c := list[i]; {
		case c == ')':
			depth++
		case depth == 0 && (c == ',' || c == '('):
			return list[i+1:]
		case c == '(':
			depth--
		}
	}
	return list
}
