package figures

import (
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
)

const (
	// fewRows is how many rows may fit a sentence equally well, for a figure of up to three digits.
	// Each further digit allows ten times as many, and keeps a match by chance near 2%.
	fewRows = 25
	// recentSources is how many of the latest sources can bear out a figure in a row that is not named.
	// Without a limit, a long conversation would have every number somewhere.
	recentSources = 30
	// surelyDigits is from how many digits a figure in prose is hardly ever matched by chance.
	surelyDigits = 5
)

func (c *claim) mostRows() int { return int(fewRows * math.Pow10(min(max(c.digits-3, 0), 6))) }

// isCrowded reports whether too many rows are alike for an unnamed one to count. Outside a table, few may be alike.
func (o *output) isCrowded(c *claim) bool {
	return len(o.starts) > c.mostRows() && (o.columns != nil || len(o.starts) > 4*c.mostRows())
}

// isEdge reports whether a row is the first or the last, which a sentence can mean without naming it.
func (o *output) isEdge(row int) bool {
	return row == o.starts[0] || row == o.starts[len(o.starts)-1]
}

// mayName is a quick test on a row's bytes. It fails if the row has labels, and none of the words around the claim.
func (o *output) mayName(start int, c *claim) bool {
	text, labelled := o.text[:min(start+10*longestLabel, len(o.text))], false
	if o.json {
		text = text[:containerEnd(text, start)]
		if o.columns == nil { // with the key that names it
			start = strings.LastIndexAny(text[:start], ",{[") + 1
		}
		labelled = strings.Contains(text[start:], `"`)
	} else {
		text = text[:lineEnd(text, start)]
		labelled = strings.ContainsFunc(text[start:], unicode.IsLetter)
	}
	words, named := c.widerWords(), false
	text = text[start:]
	if labelled && o.columns != nil && !slices.Contains(o.keys, true) {
		text = text[:strings.LastIndexByte(text, '"')]
	}
	eachWord(text, func(word string) { named = named || words[word] != 0 && !strings.Contains(c.Text, word) })
	return named || !labelled
}

// holdsUp reports whether a hit in a row that the sentence does not name in full is more than chance.
func (o *output) holdsUp(h hit, r *row, place int) bool {
	c := h.claim
	if len(r.labels) == 0 || o.Call == "" {
		return true
	}
	if o.old && r.namedBy(c.widerWords()).words == 0 {
		return false
	}
	peers, rivals := o.compare(c, c.own, r, place)
	// A sentence, unlike a row, may well name one thing and quote another.
	if len(rivals) > 0 && !c.cell && (c.digits >= surelyDigits && !o.isGivenToAnother(c, r, place) || o.isExtreme(h, r, place)) {
		rivals = slices.DeleteFunc(rivals, func(value float64) bool { return !h.isSlipFor(value) })
	}
	if len(rivals) > 0 {
		return false
	}
	if peers > c.mostRows() && !o.isEdge(h.row) {
		peers, _ = o.compare(c, c.widerWords(), r, place)
		return peers <= c.mostRows() || o.isExtreme(h, r, place)
	}
	return true
}

// subjectWords is how many words before a figure are taken to say whose it is.
const subjectWords = 4

// isGivenToAnother reports whether the words just before the claim name another row than r, as in "Brazil earned $230,285".
func (o *output) isGivenToAnother(c *claim, r *row, place int) bool {
	before, _ := c.clauseText()
	words := strings.Fields(before)
	_, rivals := o.compare(c, contextOf(words[max(len(words)-subjectWords, 0):]...), r, place)
	return len(rivals) > 0
}

// subject returns the words of the claim's clause that come before it, and the first of them as it is written.
// It returns none if they hold the figure up for comparison, as in "up from 34" and "near its 122".
func (c *claim) subject() (opening string, words context) {
	before, _ := c.clauseText()
	fields := strings.Fields(before)
	first := slices.IndexFunc(fields, func(word string) bool { return !fillers[strings.ToLower(word)] })
	if first < 0 || endsWith(before, "from", "than", "the", "that", "its", "their", "and", "by", "vs", "vs.") {
		return "", nil
	}
	return strings.Trim(strings.TrimSuffix(fields[first], "'s"), punctuation), contextOf(before)
}

// isSaidOfMonth reports whether the claim is plainly a month's: in a table, or as in "March 1997 had 48".
func (c *claim) isSaidOfMonth() bool {
	if c.cell {
		return true
	}
	opening, words := c.subject()
	maps.DeleteFunc(words, func(word string, _ wordSet) bool { return isYear(word) })
	return months[strings.ToLower(opening)] != "" && len(words) <= 2
}

// isSaidOfAnother reports whether the claim's clause leaves r out, and leads up to the figure with the name of another
// row and at most one more word, while the sentence never gives that row's own value. So a sentence that lists several
// rows cannot give one of them the value of the next.
func (o *output) isSaidOfAnother(c *claim, r *row, place int) bool {
	if c.cell {
		return false
	}
	opening, subject := c.subject()
	opens, _ := subject.find(wordsOf(opening))
	if opens == 0 || strings.EqualFold(opening, "total") || !strings.Contains(o.text[o.start:], opening) { // which saves reading every row
		return false
	}
	before, after := c.clauseText()
	after, _, _ = strings.Cut(after, ")")
	after, _, _ = strings.Cut(after, " and ")
	since := 0 // the last figure of an earlier clause. The commas after it may only part a list of names.
	for _, earlier := range c.claims {
		if earlier.end <= len(c.before)-len(before) {
			since = earlier.end
		}
	}
	return r.namedBy(contextOf(c.before[since:], after)).words == 0 && slices.ContainsFunc(o.starts, func(start int) bool {
		other := o.row(start)
		named := other.namedBy(subject)
		return named.some && named.words&opens != 0 && len(subject) <= named.words.count()+1 && other.resembles(r, place) && !c.quotes(other.cells[place].value)
	})
}

// signedNames are words for a measure whose sign is fixed. An answer may put a minus before any other, such as a cost or a decline.
var signedNames = set("growth change profit correlation corr")

// lacksMinus reports whether a hit is above zero in a table's column of a signed measure that has values below it.
func (o *output) lacksMinus(h hit, r *row, place int) bool {
	isNegative := func(c cell) bool { return at(o.text, c.start) == '-' }
	name := nameWords(r.cells[place].column)
	if o.columns == nil || h.value == 0 || isNegative(r.cells[place]) || len(name) == 0 {
		return false
	}
	if n := len(name); n > 1 && (name[n-1] == "pct" || name[n-1] == "percent" || name[n-1] == "rate") {
		name = name[:n-1]
	}
	return signedNames[name[len(name)-1]] && slices.ContainsFunc(o.starts, func(start int) bool {
		other := o.row(start)
		return other.resembles(r, place) && isNegative(other.cells[place])
	})
}

// isSlipInNamedColumn reports whether the words beside a short claim name another column of
// the table than the hit's, as in "freight of 123", and that column has nearly the same value.
func (o *output) isSlipInNamedColumn(h hit, r *row, place int) bool {
	isNamed := func(words context, column string) bool {
		_, all := words.find(nameWords(column))
		return all
	}
	if o.columns == nil || len(o.starts) < 2 || h.digits >= surelyDigits || isNamed(h.clause, r.cells[place].column) {
		return false
	}
	before, after := h.clauseText()
	words := strings.Fields(before)
	beside := contextOf(append(words[max(len(words)-subjectWords, 0):], wordAfter(after), h.header)...)
	for column, name := range o.columns {
		if !isNamed(beside, name) {
			continue
		}
		for _, start := range o.starts {
			if cells := o.row(start).cells; column < len(cells) && cells[column].number && h.isSlipFor(cells[column].value) && !h.quotes(cells[column].value) {
				return true
			}
		}
	}
	return false
}

// compare counts the rows that the words fit at least as well as r. The rivals are the values in
// that column of the rows that they fit better, less those that the statement quotes.
func (o *output) compare(c *claim, words context, r *row, place int) (peers int, rivals []float64) {
	own := r.namedBy(words).words
	for _, start := range o.starts {
		other := o.row(start)
		if !other.resembles(r, place) {
			continue
		}
		named := other.namedBy(words)
		if named.words&own != own {
			continue
		}
		peers++
		// A sentence often names one month and quotes its neighbour, so a month's number seldom makes a rival.
		if month := named.month &^ own; month != 0 && !c.isSaidOfMonth() {
			named.words &^= month
		}
		better := named.some && named.words.count() > own.count()
		if value := other.cells[place].value; better && !c.quotes(value) {
			rivals = append(rivals, value)
		}
	}
	return peers, rivals
}

// isSlipFor reports whether the claim could be another value with a digit wrong, or two swapped.
func (h hit) isSlipFor(value float64) bool {
	r, _ := h.rangeOf(h.value)
	step := h.readings[0].step * r.factor
	written, meant := formatFixed(h.value/step, 0), formatFixed(value/step, 0)
	wrong := 0
	for i := range min(len(written), len(meant)) {
		if written[i] != meant[i] {
			wrong++
		}
	}
	return len(written) == len(meant) && wrong <= 2 && wrong < len(written)-1
}

// resembles reports whether r has the shape of another row, and a number in that place.
func (r *row) resembles(other *row, place int) bool {
	return len(r.cells) == len(other.cells) && r.cells[place].number && r.cells[place].column == other.cells[place].column
}

// quotes reports whether some figure of the statement stands for the value.
func (s *statement) quotes(value float64) bool {
	return slices.ContainsFunc(s.claims, func(c *claim) bool {
		_, ok := c.rangeOf(value)
		return ok
	})
}

// isExtreme reports whether the passage speaks of a highest or a lowest value, and the hit is one in its column.
func (o *output) isExtreme(h hit, r *row, place int) bool {
	text := strings.ToLower(h.text)
	if !slices.ContainsFunc(superlatives, func(s string) bool { return strings.Contains(text, s) }) {
		return false
	}
	higher, lower := false, false
	for _, start := range o.starts {
		if other := o.row(start); other.resembles(r, place) {
			higher, lower = higher || other.cells[place].value > h.value, lower || other.cells[place].value < h.value
		}
	}
	return !higher || !lower
}

var superlatives = []string{"est ", "est,", "most", "least", "max", "min", "peak", "top", "range", "between", "from", "lead", "low", "high", "最"}
