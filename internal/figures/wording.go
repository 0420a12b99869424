package figures

import (
	"slices"
	"strings"
)

// A wording is a numeral with the text on each side of it.
type wording struct {
	before, digits, after string
	previous, next        string // the nearest Latin words, in lower case
}

func wordingOf(before, digits, after string) wording {
	return wording{before, digits, after, wordBefore(before, len(strings.TrimRight(before, ". "))), wordAfter(after)}
}

// isFigure reports whether the numeral states a quantity that the data should bear out.
func (c *claim) isFigure(w wording) bool {
	value := c.readings[0].value
	switch {
	case w.isInName(), w.isVersion(), w.isBase(), c.isSignificance(w), c.scale == 0 && w.isSection():
		return false
	case c.scale == 1e-2:
		return !c.isMethod(w) && !c.isWhole()
	case c.amount:
		return true
	}
	return !w.isDate(value) && !w.isPlace() && !w.isSelection() && !w.isInFormula(value)
}

// isInName: 12_final, 10-K.
func (w wording) isInName() bool {
	return at(w.after, 0) == '_' || strings.HasPrefix(w.after, "-K") || strings.HasPrefix(w.after, "-Q")
}

// isVersion: Python 3.12.
func (w wording) isVersion() bool { return w.previous == "version" || w.previous == "python" }

// isBase: per 100,000, each extra 1 mm.
func (w wording) isBase() bool {
	return endsWith(w.before, "per", "each", "every", "each extra", "every extra", "each additional", "every additional", "每", "每增加") &&
		strings.Trim(strings.TrimRightFunc(w.digits, notDigit), "0, ") == "1"
}

// isMethod: the 95% interval, the top 10%.
func (c *claim) isMethod(w wording) bool {
	interval := startsWith(strings.ToLower(w.after)+" ", "confidence", "prediction", "credible", "interval", "forecast interval", "ci ", "ci:", "ci)", "pi ", "range", "band", "level", "置信", "预测区间")
	return interval && slices.Contains([]float64{50, 80, 90, 95, 99}, c.readings[0].value) || c.readings[0].step == 1 && (w.previous == "top" || w.previous == "bottom")
}

// isSignificance: α = 0.01, the 5% level.
func (c *claim) isSignificance(w wording) bool {
	if c.scale == 1e-2 {
		return slices.Contains([]string{"1%", "5%", "10%"}, w.digits) && (w.next == "level" || w.next == "significance")
	}
	return slices.Contains([]float64{0.1, 0.05, 0.01, 0.001}, c.readings[0].value) &&
		(endsWith(w.before, "α =", "α=", "alpha =") || w.next == "level")
}

// isSection: section 4.2, §3.1.
func (w wording) isSection() bool {
	return (w.previous == "section" || w.previous == "clause") && !w.counts() || endsWith(w.before, "§")
}

// isWhole: the 100% of a row of totals.
func (c *claim) isWhole() bool {
	return c.readings[0].value == 100 && c.cell && c.words["total"]|c.words["all"]|c.words["计"] != 0
}

// isDate: 2024, '24, 1990s, 1997–98, 5 March, 1–15 March, 3月, 9 am.
func (w wording) isDate(value float64) bool {
	if isYear(w.digits) || strings.HasSuffix(w.before, "'") && len(w.digits) == 2 {
		return true
	}
	if year, ok := strings.CutSuffix(w.before, "–"); ok && len(w.digits) == 2 && isYear(year[max(len(year)-4, 0):]) {
		return true
	}
	after := w.after
	if rest := strings.TrimLeft(strings.TrimPrefix(after, " to "), "-–"); rest != after {
		after = rest[digitsEnd(rest, 0):]
	}
	isMonth := func(word, text string) bool {
		return months[word] != "" && (word != "may" || strings.Contains(text, "May"))
	}
	opens := strings.TrimRight(w.before, "-–0123456789") // March 1–15
	return value <= 31 && (isMonth(wordBefore(opens, len(strings.TrimRight(opens, ". "))), w.before) && !w.counts() || isMonth(wordAfter(after), after) || startsWith(after, "月", "日", "号", "季度")) ||
		value <= 12 && (w.next == "am" || w.next == "pm")
}

// counts reports whether a plural follows, as in "12 orders".
func (w wording) counts() bool {
	return len(w.next) > 3 && strings.HasSuffix(w.next, "s") && at(w.after, 0) == ' '
}

var (
	// places are the words that make the number after them a name.
	places = set(`id no page pages p pp line lines row step section chapter table figure fig appendix note item
		rule rank week month cluster segment zip sku iso fortune nasdaq ftse russell`)
	// grades do so for one digit: "level 2" is a name, and "reorder level 15" a figure.
	grades   = set("quarter tier level phase option scenario")
	ordinals = set("st nd rd th q h")
)

// isPlace: page 3, 2nd, 第3, and the number of an item: "1." or "(1)".
func (w wording) isPlace() bool {
	item := strings.TrimSpace(w.before) == "" && (w.after == "." || startsWith(w.after, ". ", ") ", "、")) ||
		len(w.digits) == 1 && endsWith(w.before, "[", "[^") && startsWith(w.after, "]") ||
		len(w.digits) == 1 && (strings.TrimSpace(w.before) == "(" || endsWith(w.before, ": (", "; (", ", (", "and (")) && startsWith(w.after, ") ")
	item = item || len(w.digits) == 1 && startsWith(w.after, ") ") && endsWith(w.before, ":", ",", ";", "and") && strings.Count(w.before, "(") <= strings.Count(w.before, ")")
	return item || (places[w.previous] || grades[w.previous] && len(w.digits) == 1 || w.isInSpan()) && !w.counts() || isLetter(at(w.after, 0)) && ordinals[w.next] || endsWith(w.before, "第")
}

// leadsToPlace reports whether the number after a text says where something stands in a file, as in "row 660".
// It does not use [places], which must leave out "record" so that "a record 328" is checked.
func leadsToPlace(before string) bool { return endsWith(before, "row", "line", "record") }

// isInSpan: either number of lines 10–14, or of pages 3 and 4.
func (w wording) isInSpan() bool {
	for _, link := range []string{"-", "–", " and ", " to "} {
		opens, second := strings.CutSuffix(w.before, link)
		second = second && isDigit(at(opens, len(opens)-1))
		if second || strings.HasPrefix(w.after, link) && isDigit(at(w.after, len(link))) {
			word := wordBefore(opens, len(strings.TrimRight(opens, "0123456789. ")))
			return word == "pp" || word != singular(word) && (places[singular(word)] || grades[singular(word)])
		}
	}
	return false
}

var (
	selecting = set("top bottom first last next past previous prior latest trailing preceding following")
	periods   = set("hour day week month quarter year")
)

// isSelection: the top 5, the last 3 months, a 90-day window. The model chooses these.
func (w wording) isSelection() bool {
	return selecting[w.previous] && len(w.digits) <= 3 && !strings.Contains(w.before[max(len(w.before)-2, 0):], ".") || endsWith(w.before, "前", "最近", "过去", "未来") ||
		periods[singular(w.next)] && (at(w.after, 0) == '-' || w.previous == "the")
}

// isInFormula: price × (1 − discount).
func (w wording) isInFormula(value float64) bool {
	return (value == 1 || value == 100) && (endsWith(w.before, "×", "*", "÷", " /", " -", " +") || startsWith(w.after, "- ", "– ", "+ ", "× ", "* ") || endsWith(w.before, "(") && startsWith(w.after, "-", "+"))
}
