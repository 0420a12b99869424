package figures

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A claim is a number in an answer, with what it says of the value behind it.
type claim struct {
	Figure
	*passage
	numeral
	ranges   []valueRange
	digits   int  // that are significant
	positive bool // it has a plus sign
	negative bool // or a minus
	amount   bool // it has a currency, a scale or separators, so it is no id
	percent  bool // it is a percentage, by its own sign or by its column's
	chosen   bool // it is worded as a threshold or an assumption
	// nextBand is where the next band starts, if the claim ends one: 150 for 100–149.
	nextBand      float64
	before, after string // the passage's text on each side of it

	own    context // the statement's words with the column's header
	clause context // those of its clause alone
	rank   int     // of the best match so far
	enough bool    // only its own source could have a better one
	done   bool    // no other match could be better
}

// A valueRange is the absolute values that a claim can stand for, if its source is in some unit.
type valueRange struct {
	low, high float64
	factor    float64 // a value is the written number times this
	// unit is the scale that the source must name, as a query that divides by 1000 does. It is 0 if none.
	unit float64
}

func (c *claim) rangeOf(value float64) (valueRange, bool) {
	for _, r := range c.ranges {
		if r.low <= value && value <= r.high {
			return r, true
		}
	}
	return valueRange{}, false
}

// findClaims returns the passage's numbers, less those that are no figures. The scales come from its headings.
func (p *passage) findClaims(scales []float64) (claims []*claim) {
	text := p.text
	if p.cell && isKey(p.header) && !strings.ContainsAny(text, "%$.,") {
		return nil
	}
	skipped := slices.Clone(p.code)
	for start, end := range p.fileNames {
		for i := start; i < end; i++ {
			skipped[i] = true
		}
	}
	for i := 0; i < len(text); i++ {
		if text[i] == ':' && strings.HasPrefix(text[i:], "://") {
			i += strings.IndexByte(text[i:]+" ", ' ')
			continue
		}
		if !isDigit(text[i]) || skipped[i] {
			continue
		}
		if end := identifierEnd(text, i); end > i {
			i = end
			continue
		}
		start := i
		if at(text, i-1) == '.' && strings.IndexByte(" (=<>\x00", at(text, i-2)) >= 0 {
			start--
		}
		limit := min(i+longestNumeral, len(text))
		if n := slices.Index(skipped[i:limit], true); n >= 0 {
			limit = i + n
		} else {
			limit = len(text)
		}
		c := &claim{passage: p, numeral: readNumeral(text[:limit], start, true)}
		if c.scale == 0 {
			c.scale = sharedScale(text, c.end)
		}
		signed := signStart(text, start)
		before, after := text[:signed], text[c.end:]
		c.amount = !c.plain || strings.Trim(text[signed:start], "+-") != "" || c.scale != 0
		i = c.end - 1
		if !c.isFigure(wordingOf(before, text[start:c.end], after)) {
			continue
		}
		c.Figure = p.figure(start, digitsEnd(text, start+1))
		for _, span := range [][2]int{{signed, c.end}, {start, c.end}, {signed, len(strings.TrimRightFunc(text[:c.end], notDigit))}} {
			if p.unbroken(span[0], span[1]) {
				c.Figure = p.figure(span[0], span[1])
				break
			}
		}
		if claims == nil {
			p.readManner()
		}
		c.positive, c.negative = text[signed] == '+', text[signed] == '-'
		c.percent = 0 < c.scale && c.scale < 1 || c.scale == 0 && p.cell && isPercentHeader(p.header) && !strings.Contains(text, "%") && !strings.ContainsFunc(c.Text, isCurrency)
		c.setRanges(before, after, scales)
		c.before, c.after, c.chosen = before, after, c.isChosen(before, after)
		if len(claims) > 0 {
			last := claims[len(claims)-1]
			c.chosen = c.chosen || last.chosen && last.readings == c.readings && last.scale == c.scale // one band ends where the next starts
			markBand(last, c)
		}
		claims = append(claims, c)
	}
	return claims
}

// markBand takes two claims for chosen if they bound a band with round limits, as in 100–149 or 20 to 30.
func markBand(low, high *claim) {
	if len(high.before) < low.end {
		return
	}
	link := strings.TrimSpace(high.before[low.end:])
	if !slices.Contains([]string{"-", "–", "~", "to", "至", "到"}, link) && (link != "and" || !endsWith(low.before, "between")) {
		return
	}
	from, to := low.readings[0], high.readings[0]
	next := to.value + to.step
	if from.value < to.value && significantDigits(from.value, from.step) <= 2 && min(significantDigits(to.value, to.step), significantDigits(next, to.step)) <= 2 {
		low.chosen, high.chosen, high.nextBand = true, true, next
	}
}

func significantDigits(value, step float64) int {
	return len(strings.Trim(formatFixed(value/step, 0), "0"))
}

var clauseBreaks = []string{", ", "; ", "，", "；", " but ", " while ", " whereas ", " against "}

// clauseText returns the claim's clause, before and after the claim.
func (c *claim) clauseText() (before, after string) {
	before, after = c.before, c.after
	for _, mark := range clauseBreaks {
		if i := strings.LastIndex(before, mark); i >= 0 {
			before = before[i+len(mark):]
		}
		after, _, _ = strings.Cut(after, mark)
	}
	return before, after
}

// readContexts sets the words that the claim is matched by.
func (c *claim) readContexts() {
	c.own = c.words
	if c.header != "" {
		c.own = contextOf(append(slices.Clip(c.texts), c.header)...)
	}
	c.clause = c.own
	if before, after := c.clauseText(); !c.cell && len(before)+len(after) < len(c.before)+len(c.after) {
		c.clause = contextOf(before, after)
	}
}

const longestNumeral = 64

func notDigit(r rune) bool { return r < '0' || r > '9' }

// signStart returns where the sign and currency before a numeral start. A dash after a word or number is no sign.
func signStart(text string, start int) int {
	for range 3 {
		r, size := utf8.DecodeLastRuneInString(text[:start])
		joins := isDigit(at(text, start-2)) || isLetter(at(text, start-2)) || at(text, start-2) == '%'
		if !unicode.Is(unicode.Sc, r) && (r != '+' && r != '-' || joins) {
			break
		}
		start -= size
	}
	return start
}

// sharedScale returns the scale of the second number of a range such as 10–15%, whose first ends at i.
func sharedScale(text string, i int) float64 {
	for _, link := range []string{"-", "–", " – ", "~", " to ", " and ", "至", "到"} {
		if rest, ok := strings.CutPrefix(text[i:], link); ok {
			rest = strings.TrimLeft(rest, "$€£¥")
			if isDigit(at(rest, 0)) && !isYear(text[max(i-4, 0):i]) {
				return readNumeral(rest, 0, true).scale
			}
		}
	}
	return 0
}

var (
	roughly = []string{"about", "around", "roughly", "approximately", "approx.", "some", "circa", "close to", "~", "≈", "约", "約", "大概"}
	above   = []string{"over", "more than", "above", "at least", "exceeds", "exceeded", "exceeding", "greater than", ">", "≥", ">=", "超过", "超過", "逾", "高于"}
	below   = []string{"under", "less than", "fewer than", "below", "at most", "up to", "within", "nearly", "almost", "<", "≤", "<=", "不到", "不足", "低于", "近"}
)

// setRanges works out the values that round to the claim, in each unit that its source might use.
func (c *claim) setRanges(before, after string, headings []float64) {
	over := endsWith(before, above...) || at(after, 0) == '+' || startsWith(after, "or more", "多", "余", "以上")
	under := endsWith(before, below...)
	hedged := over || under || endsWith(before, roughly...) || startsWith(after, "左右")

	scales := headings
	if c.scale != 0 {
		scales = []float64{c.scale}
	} else if next := wordAfter(after); next == "points" || next == "point" || next == "pts" {
		scales = []float64{1e-2}
	} else if len(next) == 2 && next[0] == 'k' { // kg, km
		scales = append(slices.Clip(headings), 1e3)
	}
	for i, r := range c.readings {
		if r.step == 0 {
			continue
		}
		step := roundedTo(r, hedged)
		if i == 0 {
			c.digits = len(formatFixed(r.value/step, 0))
			if step < 1 { // 412.00 says no more than 412
				c.digits = len(strings.Trim(strings.Replace(formatFixed(r.value, -1), ".", "", 1), "0"))
			}
		}
		low, high := r.value-step/2, r.value+step/2
		if over {
			high = r.value + step
		} else if under {
			low = r.value - step
		}
		if endsWith(before, "p <", "p<", "p-value <") { // any smaller value bears it out
			low, high = 0, r.value
		}
		add := func(factor, unit float64) {
			const slack = 1e-14 // of floating point, so that a half rounds either way
			c.ranges = append(c.ranges, valueRange{max(low, 0) * factor * (1 - slack), high * factor * (1 + slack), factor, unit})
		}
		add(1, 0)
		for _, scale := range scales {
			add(scale, 0)
			if scale == 1e-4 {
				add(1e-2, 0)
			}
		}
		for _, unit := range []float64{1e3, 1e6, 1e9} {
			if c.scale != 1e-2 && c.scale != unit && r.value*max(c.scale, 1) >= unit {
				add(max(c.scale, 1)/unit, unit)
			}
		}
	}
}

// roundedTo returns the step to which a number seems rounded. Zeros at its end are
// taken for rounding where there are several, or where the wording allows for it.
func roundedTo(r reading, hedged bool) float64 {
	step, kept := 1.0, 2.0
	if hedged {
		kept = 1
	}
	for r.step == 1 && math.Mod(r.value, step*10) == 0 && r.value/step >= math.Pow(10, kept) {
		step *= 10
	}
	if r.step != 1 || !hedged && step < 100 {
		return r.step
	}
	return step
}

var assuming = []string{"assum", "threshold", "cutoff", "cut-off", "defin", "scenario", "treat", "counted as", "count as", "counts as", "i used", "i use", "using", "假设", "假設", "定义", "定義", "阈值"}

// methods are named with their constants, as in "annualised over 252 days". An amount beside one is a result.
var methods = []string{"annuali", "indexed", "rebased", "normali", "scaled", "rolling", "moving average", "bootstrap", "resampl", "simulat", "iteration", "年化", "标准化"}

// readManner notes what the passage's words say of all its figures.
func (p *passage) readManner() {
	sentence := strings.ToLower(p.text + " " + p.header)
	says := func(s string) bool { return strings.Contains(sentence, s) }
	p.assumes, p.namesMethod = slices.ContainsFunc(assuming, says), slices.ContainsFunc(methods, says)
}

// isChosen reports whether the claim is round, and worded as a setting of the analysis.
func (c *claim) isChosen(before, after string) bool {
	r := c.readings[0]
	significant := significantDigits(r.value, r.step)
	if c.assumes || c.namesMethod && c.scale == 0 && !strings.ContainsAny(c.Text, "$€£¥.") {
		return significant <= 2 || !c.amount && significant == 3
	}
	bound := endsWith(before, above...) || endsWith(before, below...) || at(after, 0) == '+' ||
		strings.Contains(after[:min(len(after), 24)], " or more") || strings.Contains(after[:min(len(after), 24)], " or less") || startsWith(after, "以上", "以下")
	return bound && (significant <= 2 || r.value == 365)
}
