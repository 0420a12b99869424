package figures

import (
	"cmp"
	"slices"
	"strconv"
)

// A hit is a value that rounds to a claim.
type hit struct {
	*claim
	value       float64
	offset, row int
}

// traceNumbers fills in the claims' figures.
func traceNumbers(claims []*claim, sources []Source) {
	wanted := indexes.Get().(*index)
	defer indexes.Put(wanted)
	defer wanted.reset(nil) // so that it keeps no answer alive
	var hits []hit
	calls := &inputs{sources: sources, literals: map[int][]literal{}}
	settled := 0 // since the index was made
	open := wanted.reset(claims)
	for i := len(sources) - 1; i >= 0 && open; i-- {
		o := newOutput(&sources[i])
		o.place, o.old = i, len(sources)-i > recentSources && o.Call != ""
		hits = hits[:0]
		o.scan(wanted, func(value float64, offset, row int) {
			for _, c := range wanted.byValue[bucketOf(value)>>coarse] {
				if r, ok := c.rangeOf(value); ok && !c.done && (r.unit == 0 || o.namesUnit(r.unit)) {
					hits = append(hits, hit{c, value, offset, row})
				}
			}
		})
		for _, h := range hits {
			if !h.done && o.consider(h, calls) {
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
		if !c.Traced && c.chosen && calls.typedAnywhere(c) {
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
func (o *output) consider(h hit, calls *inputs) bool {
	c := h.claim
	if c.positive && o.signedStart(h.offset) < h.offset {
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
	case o.Standing && o.Tool != "" && leadsToPlace(o.text[:h.offset]) && !leadsToPlace(c.before):
		return false
	case o.columns != nil && len(o.starts) > 1 && !r.cells[place].number && !named.some && c.digits < 3: // as in "16 - 500 g tins"
		return false
	case c.negative && o.lacksMinus(h, r, place):
		c.Why = cmp.Or(c.Why, whySign)
		return false
	case !named.all && !o.holdsUp(h, r, place), named.words != 0 && o.isSaidOfAnother(c, r, place):
		c.Why = cmp.Or(c.Why, whyElsewhere)
		return false
	case named.words == 0 && o.isSlipInNamedColumn(h, r, place):
		c.Why = cmp.Or(c.Why, whyColumn)
		return false
	case c.percent && !o.canBePercentage(h, r, place, calls):
		c.Why = cmp.Or(c.Why, whyPlain)
		return false
	case o.isOffByHundred(h, place):
		c.Why = cmp.Or(c.Why, whyScale)
		return false
	case o.Failed:
		why = whyFailed
	case o.Stale:
		why = whyStale
	case calls.typedBefore(o.place, c):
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
