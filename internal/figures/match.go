package figures

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/reckon/reckon/redact"
)

// An index finds the claims that a value could stand behind, by the value's leading bits.
type index struct {
	wanted  [buckets / 64]uint64
	byValue [buckets >> coarse][]*claim
}

const (
	octaves   = 96 // from 2^-32; the first and the last bucket take all beyond
	precision = 10 // bits of the mantissa
	buckets   = octaves << precision
)

func bucketOf(value float64) int {
	return min(max(int(math.Float64bits(value)>>(52-precision))-(1023-32)<<precision, 0), buckets-1)
}

func (x *index) has(value float64) bool {
	b := uint(bucketOf(value))
	return x.wanted[b/64]&(1<<(b%64)) != 0
}

// coarse is how many buckets share a list of claims, as a power of two.
const coarse = 5

// reset makes the index that of the claims that are still open, and reports whether any is.
func (x *index) reset(claims []*claim) (open bool) {
	*x = index{}
	for _, c := range claims {
		if c.done {
			continue
		}
		open = true
		for _, r := range c.ranges {
			first, last := bucketOf(r.low), bucketOf(r.high)
			for b := first; b <= last; b++ {
				x.wanted[b/64] |= 1 << (b % 64)
			}
			for b := first >> coarse; b <= last>>coarse; b++ {
				if list := x.byValue[b]; len(list) == 0 || list[len(list)-1] != c {
					x.byValue[b] = append(list, c)
				}
			}
		}
	}
	return open
}

// A hit is a value that rounds to a claim.
type hit struct {
	*claim
	value       float64
	offset, row int
}

// traceNumbers fills in the claims' figures.
func traceNumbers(claims []*claim, sources []Source) {
	wanted := &index{}
	var hits []hit
	typed := &typedNumbers{sources: sources}
	settled := 0 // since the index was made
	open := wanted.reset(claims)
	for i := len(sources) - 1; i >= 0 && open; i-- {
		o := newOutput(&sources[i])
		o.old = len(sources)-i > recentSources && o.Call != ""
		hits = hits[:0]
		o.scan(wanted, func(value float64, offset, row int) {
			for _, c := range wanted.byValue[bucketOf(value)>>coarse] {
				if r, ok := c.rangeOf(value); ok && !c.done && (r.unit == 0 || o.namesUnit(r.unit)) {
					hits = append(hits, hit{c, value, offset, row})
				}
			}
		})
		for _, h := range hits {
			if !h.done && o.consider(h, typed, i) {
				settled++
			}
		}
		for _, h := range hits {
			if h.enough && !h.done {
				h.done = true
				settled++
			}
		}
		o.considerCount(claims)
		if settled > len(claims)/16 {
			open, settled = wanted.reset(claims), 0
		}
	}
	for _, c := range claims {
		if !c.Traced && c.chosen && typed.anywhere(c) {
			c.Assumed, c.Why = true, whyAssumed
		} else if !c.Traced {
			c.Why = cmp.Or(c.Why, whyAbsent)
		}
	}
}

// The parts of a match's rank, from the weakest.
const (
	rankCount    = 1 << iota // it is the number of rows
	rankStanding             // a standing text has it, but a call would be the better source
	rankValue                // it is a value
	rankColumn               // the sentence names its column
	rankClause               // the figure's own clause has the words that name its row
	rankRowPart              // the sentence has some words of its row
	rankLabel                // or a whole label
	rankRow                  // or all its labels
)

// consider makes a hit the source of its claim, if it holds up and is the best so far.
// It reports whether the claim is settled.
func (o *output) consider(h hit, typed *typedNumbers, source int) bool {
	c := h.claim
	if c.positive && at(o.text, h.offset-1) == '-' {
		return false
	}
	if (o.old || o.isCrowded(c) && !o.isEdge(h.row)) && !o.mayName(h.row, c) {
		c.Why = cmp.Or(c.Why, whyElsewhere)
		return false
	}
	r := o.row(h.row)
	place := r.place(h.offset)
	if place < 0 || c.amount && r.cells[place].isWhole() && isKey(r.cells[place].column) {
		return false
	}
	if c.own == nil {
		c.readContexts()
	}
	named := r.namedBy(c.own)
	rank := o.rankOf(c, r, place, named)
	if rank <= c.rank {
		return false
	}
	why := ""
	switch {
	case o.Standing && named.words == 0:
		return false
	case o.columns != nil && len(o.starts) > 1 && !r.cells[place].number && !named.some && c.digits < 3: // as in "16 - 500 g tins"
		return false
	case !named.all && !o.holdsUp(h, r, place):
		c.Why = cmp.Or(c.Why, whyElsewhere)
		return false
	case o.Failed:
		why = whyFailed
	case o.Stale:
		why = whyStale
	case typed.before(source, c):
		why = whyTyped
	}
	if why != "" {
		c.Why = why
		return false
	}
	c.rank, c.enough = rank, named.all && (rank&rankColumn != 0 || c.digits >= surelyDigits || len(o.starts) > fewRows)
	c.done = c.enough && rank&rankClause != 0
	c.Figure = Figure{Text: c.Text, Start: c.Start, Traced: true}
	o.describe(&c.Figure, h.offset, h.row, place)
	return c.done
}

// rankOf says how well the claim's sentence fits a cell.
func (o *output) rankOf(c *claim, r *row, place int, named naming) int {
	if o.Standing && (c.digits >= 3 || named.words.count() < 2) {
		return rankStanding
	}
	rank := rankValue
	if found, _ := c.own.find(nameWords(r.cells[place].column)); found != 0 {
		rank |= rankColumn
	}
	switch {
	case named.all:
		rank |= rankRow
	case named.some:
		rank |= rankLabel
	case named.words != 0:
		rank |= rankRowPart
	}
	if named.some && r.namedBy(c.clause).words.count() == named.words.count() {
		rank |= rankClause
	}
	return rank
}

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
		if text = text[:containerEnd(text, start)]; o.columns == nil { // with the key that names it
			start = strings.LastIndexAny(text[:start], ",{[") + 1
		}
		labelled = strings.Contains(text[start:], `"`)
	} else {
		text = text[:lineEnd(text, start)]
		labelled = strings.ContainsFunc(text[start:], unicode.IsLetter)
	}
	words, named := c.widerWords(), false
	if text = text[start:]; labelled && o.columns != nil && !slices.Contains(o.keys, true) {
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

// namesUnit reports whether the source says that its values are in a unit such as thousands.
func (o *output) namesUnit(unit float64) bool {
	if o.units == nil {
		o.units = []float64{1}
		for _, name := range o.columns {
			o.units = append(o.units, scalesIn(name)...)
		}
		if o.columns == nil {
			o.units = append(o.units, announcedScales(o.text[:min(len(o.text), 500)])...)
		}
		for _, l := range literalsOf(o.Input) {
			if l.divides {
				o.units = append(o.units, l.value)
			}
		}
	}
	return slices.Contains(o.units, unit)
}

// considerCount traces whole numbers to the number of a table's rows, as in "21 countries".
func (o *output) considerCount(claims []*claim) {
	count, whole := o.rowCount()
	if !whole || o.Failed || o.Stale || o.old {
		return
	}
	for _, c := range claims {
		if c.rank < rankCount && c.plain && !c.amount && c.readings[0].value == float64(count) {
			c.rank, c.Figure = rankCount, Figure{Text: c.Text, Start: c.Start, Traced: true, Call: o.Call, Value: strconv.Itoa(count), Offset: -1, Column: rowCount}
		}
	}
}

// rowCount is the column of a figure that counts a table's rows.
const rowCount = "number of rows"

// describe says in f where a value is.
func (o *output) describe(f *Figure, offset, start, place int) {
	r := o.row(start)
	end := readNumeral(o.text, offset, false).end
	if o.json && o.text[r.cells[place].start] != '"' && r.cells[place].number {
		end = r.cells[place].end
	} else if !o.json {
		end = r.cells[place].end
	}
	f.Offset = offset
	if at(o.text, offset-1) == '-' && !isDigit(at(o.text, offset-2)) {
		f.Offset--
	}
	f.Call, f.Value, f.Column = o.Call, o.text[f.Offset:end], r.cells[place].column
	if o.columns != nil {
		index, _ := slices.BinarySearch(o.starts, start)
		f.Cell = []int{index, place}
	}
	if o.Call != "" {
		f.Row, f.Column = r.title(), cmp.Or(f.Column, r.nameOf(place))
	}
}

// nameOf returns the label before a cell, in a line that has several such pairs: "mean 4.1 median 3".
func (r *row) nameOf(place int) string {
	for i, c := range r.cells {
		if i != place && c.name != "" {
			return r.cells[place].name
		}
	}
	return ""
}

// title returns the row's first labels, but for any that its column's name marks as a secret.
func (r *row) title() string {
	var texts []string
	for _, l := range r.labels {
		if field := strconv.Quote(l.column) + ":" + strconv.Quote(l.text); len(texts) < 3 && secrets().String(field) == field && len(l.text) <= longestLabel {
			texts = append(texts, l.text)
		}
	}
	return strings.Join(texts, ", ")
}

var secrets = sync.OnceValue(func() *redact.Redactor { return redact.New(redact.Config{}) })

func formatFixed(value float64, decimals int) string {
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
