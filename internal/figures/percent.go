package figures

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"
)

var (
	// ratioWords name what is given in percent.
	ratioWords = set(`percent percentage percentile pct perc pc pp bp bps share rate ratio fraction frac proportion prop portion
		growth change chg diff delta vs yoy qoq mom cagr margin return yield discount retention churn conversion probability increase decrease tax
		anteil quote prozent taux tasa porcentaje 率 比 占 幅 增`)
	// amountWords name what is given in money, in a count or in some other unit.
	amountWords = set(`price total amount sum subtotal revenue sales cost freight spend salary balance income profit usd eur dollar
		count n num number quantity qty units orders stock age days hours minutes seconds milliseconds bytes length width height depth mass 价 额 量`)
)

// canBePercentage reports whether a cell can stand behind a figure in percent. It can if it is marked as a ratio, or if
// its call worked one out. Failing that, its name must not say that it is something else: a price of 1.98 is no 1.98%.
func (o *output) canBePercentage(h hit, r *row, place int, calls *inputs) bool {
	if scale := readNumeral(o.text, h.offset, true).scale; scale != 0 {
		return scale < 1
	}
	if strings.ContainsFunc(o.text[signStart(o.text, h.offset):h.offset], isCurrency) {
		return false
	} else if o.Call == "" { // words of the user's have no columns
		return true
	}
	column := o.columnAt(h, place)
	return !contextOf(nameWords(column+" "+r.cells[place].name)...).hasAny(amountWords) ||
		namesRatio(column) || strings.Contains(column, "/") || o.isAmongRatios(h, r) ||
		selectsRatio(o.sql(), column) || isScript(o.Source) && calls.scriptDivides(o.place)
}

// isOffByHundred reports whether a percentage has the digits of a cell that its call
// worked out on the other scale: a share of 0.23 is no 0.23%, and 0.8 percent is no 80%.
func (o *output) isOffByHundred(h hit, place int) bool {
	if h.scale != 1e-2 || readNumeral(o.text, h.offset, true).scale != 0 {
		return false
	}
	formula, code := o.formula(o.columnAt(h, place)), strings.ReplaceAll(o.Input, " ", "")
	var factor float64
	switch {
	case timesHundred().MatchString(formula) && !strings.Contains(code, "/100"):
		factor = 1
	case strings.Contains(formula, "/") && h.value < 1 && !strings.Contains(code, "100") && !hasRatioWord(formula): // or it may be a mean of percentages
		factor = 1e-2
	default:
		return false
	}
	return !slices.ContainsFunc(h.ranges, func(r valueRange) bool { return r.factor == factor && r.low <= h.value && h.value <= r.high })
}

var timesHundred = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\* *100\b|\b100(\.0*)? *\*`) })

// formula returns the expression that a call gives that name, or "" unless there is exactly one.
func (o *output) formula(name string) string {
	if isScript(o.Source) {
		code := strings.NewReplacer(`"]`, "", `']`, "", " ", "", "\t", "").Replace(gjson.Get(o.Input, "code").Str)
		if parts := strings.Split(code, name+"="); len(parts) == 2 && name != "" {
			return parts[1][:strings.IndexAny(parts[1]+"\n", ",;#\n")]
		}
	} else if parts := strings.Split(spaced(o.sql()), " as"+spaced(name)); len(parts) == 2 {
		return lastItem(parts[0])
	}
	return ""
}

// columnAt returns the name of a hit's column, also in a printed table.
func (o *output) columnAt(h hit, place int) string {
	if o.json {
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

// isPercentHeader reports whether a header gives its column's unit as percent, as "Share (%)" does and "Top 10%" does not.
func isPercentHeader(header string) bool {
	before, _, found := strings.Cut(header, "%")
	before = strings.TrimRight(before, " ")
	return found && !isDigit(at(before, len(before)-1))
}

// hasRatioWord is [namesRatio] for code, where a percent sign does other work.
func hasRatioWord(code string) bool { return contextOf(nameWords(code)...).hasAny(ratioWords) }

// divides reports whether code works out a ratio, or turns one into a percentage.
func divides(code string) bool {
	code = strings.ReplaceAll(strings.ReplaceAll(code, "data/", ""), " ", "")
	return slices.ContainsFunc([]string{"/", "*100", "100*", "100.0*", ".div", "normalize=", ".mean(", "avg(cas", "avg((", "avg(if"}, func(s string) bool { return strings.Contains(code, s) })
}

// selectsRatio reports whether a query gives that name to a ratio. What a subquery divides may come out under any name.
func selectsRatio(sql, column string) bool {
	sql = spaced(sql)
	if strings.Contains(strings.ReplaceAll(sql, " ", ""), "(select") {
		return divides(sql)
	}
	parts := strings.Split(sql, spaced(column))
	return slices.ContainsFunc(parts[:len(parts)-1], func(before string) bool { return divides(lastItem(before)) })
}

var spacer = strings.NewReplacer(`"`, "", "`", "", "[", "", "]", "", ",", " , ", ")", " ) ", ";", " ")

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
		case depth == 0 && (c == ',' || c == '(' || strings.HasSuffix(list[:i+1], " select ")):
			return list[i+1:]
		case c == '(':
			depth--
		}
	}
	return list
}
