package market

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"time"
)

// A fact is one figure in one filing. Its fy, fp and frame are left out: they
// tell of the filing or the calendar, and only the dates tell of the figure.
type fact struct {
	Start, End  string // Start is empty for a balance
	Val         float64
	Form, Filed string

	concept string
	derived bool // as the difference of two year-to-date figures
}

// lasts gives the kind of period that runs from start to end.
func lasts(start, end string) span {
	if start == "" {
		return instant
	}
	switch days := day(end).Sub(day(start)).Hours() / 24; {
	case days >= 350 && days <= 380:
		return year
	case days >= 75 && days <= 120: // retailers have quarters of 12 to 17 weeks
		return quarter
	}
	return otherSpan
}

type span int

const (
	otherSpan span = iota
	instant
	quarter
	year
)

type period struct {
	start, end string
	span       span
}

// Proxy statements and the like repeat figures, but are not where they are restated.
var (
	annualForms  = []string{"10-K", "10-KT", "20-F", "40-F"}
	interimForms = []string{"10-Q", "10-QT", "6-K"}
)

func (f fact) in(forms []string) bool {
	return slices.Contains(forms, strings.TrimSuffix(f.Form, "/A"))
}

// A company holds the US GAAP facts of one filer.
type company struct {
	name     string
	cik      int
	currency string
	concepts map[string]struct{ Units map[string][]fact }
}

func parseCompany(body []byte) (*company, error) {
	var file struct {
		EntityName string
		Facts      *struct {
			GAAP map[string]struct{ Units map[string][]fact } `json:"us-gaap"`
		}
	}
	if err := json.Unmarshal(body, &file); err != nil {
		return nil, err
	}
	if file.Facts == nil {
		return nil, errors.New("it has no facts")
	}
	c := &company{name: file.EntityName, concepts: file.Facts.GAAP}
	for name, concept := range c.concepts {
		for unit, facts := range concept.Units {
			facts = slices.DeleteFunc(facts, func(f fact) bool { return !f.in(annualForms) && !f.in(interimForms) })
			for i := range facts {
				facts[i].concept = name
			}
			slices.SortStableFunc(facts, func(a, b fact) int { return strings.Compare(a.Filed, b.Filed) })
			concept.Units[unit] = facts
		}
	}
	c.currency = c.reportingCurrency()
	return c, nil
}

// reportingCurrency is the one with the most figures in the latest filing. A
// foreign filer may add dollars for the latest year alone.
func (c *company) reportingCurrency() (currency string) {
	bestFiled, bestCount := "", 0
	for _, name := range slices.Concat(netIncome.names(), revenue.names()) {
		for unit, facts := range c.concepts[name].Units {
			if len(facts) == 0 {
				continue
			}
			filed := facts[len(facts)-1].Filed
			count := len(facts) - slices.IndexFunc(facts, func(f fact) bool { return f.Filed == filed })
			if cmp.Or(cmp.Compare(filed, bestFiled), cmp.Compare(count, bestCount), cmp.Compare(currency, unit)) > 0 {
				currency, bestFiled, bestCount = unit, filed, count
			}
		}
	}
	return currency
}

// facts returns those of a concept, in the order in which they were filed.
func (c *company) facts(concept string, kind lineKind) []fact {
	unit := c.currency
	switch kind {
	case perShare:
		unit += "/shares"
	case shares:
		unit = "shares"
	}
	return c.concepts[concept].Units[unit]
}

// latest returns the last filed of the facts that match, or nil.
func latest(facts []fact, match func(fact) bool) *fact {
	for _, f := range slices.Backward(facts) {
		if match(f) {
			return new(f) // &f would put every fact on the heap
		}
	}
	return nil
}

// figure returns a line's value for a period, as last restated, or nil.
func (c *company) figure(l line, p period) *fact {
	f := c.lookUp(l, p)
	if l.name != revenue.name || f != nil && !strings.HasPrefix(f.concept, "RevenueFromContract") {
		return f
	}
	// A bank's revenue from contracts is only its fees.
	other := c.lookUp(noninterestIncome, p)
	if other == nil {
		return f
	}
	if f = c.lookUp(netInterestIncome, p); f != nil {
		f.Val, f.concept = f.Val+other.Val, f.concept+" + "+other.concept
		f.Filed, f.derived = max(f.Filed, other.Filed), f.derived || other.derived
	}
	return f
}

func (c *company) lookUp(l line, p period) (best *fact) {
	want := p.span
	if l.kind == balance {
		want = instant
	}
	for _, synonyms := range l.concepts {
		for _, name := range synonyms {
			facts := c.facts(name, l.kind)
			f := latest(facts, func(f fact) bool { return f.End == p.end && lasts(f.Start, f.End) == want })
			if f == nil && want == quarter && l.kind == flow {
				f = lastQuarterOf(facts, p.end)
			}
			if f != nil && (best == nil || f.Filed > best.Filed) {
				best = f
			}
		}
		if best != nil {
			break
		}
	}
	return best
}

// lastQuarterOf works out a quarter that was not filed as such: a fourth
// quarter, or cash flows, which are filed for the year to date.
func lastQuarterOf(facts []fact, end string) *fact {
	for _, long := range slices.Backward(facts) {
		if long.End != end {
			continue
		}
		if short := latest(facts, func(f fact) bool { return f.Start == long.Start && lasts(f.End, end) == quarter }); short != nil {
			if restates(facts, long.Filed) && !restates(facts, short.Filed) && short.Filed < long.Filed {
				return nil // they count different things, as when a business has been sold in between
			}
			long.Start, long.Val, long.derived = day(short.End).AddDate(0, 0, 1).Format(time.DateOnly), long.Val-short.Val, true
			return &long
		}
	}
	return nil
}

// restates reports whether a filing changes an earlier one's figure by more than 2%.
func restates(facts []fact, filed string) bool {
	return slices.ContainsFunc(facts, func(now fact) bool {
		if now.Filed != filed {
			return false
		}
		before := latest(facts, func(f fact) bool { return f.Start == now.Start && f.End == now.End && f.Filed < filed })
		return before != nil && math.Abs(now.Val-before.Val) > 0.02*math.Abs(before.Val)
	})
}

// periods returns the fiscal years, newest first, and the latest quarter, which
// is nil for a company that files none.
func (c *company) periods() (years []period, last *period) {
	end := ""
	for _, name := range slices.Concat(netIncome.names(), revenue.names()) {
		for _, f := range slices.Backward(c.facts(name, flow)) {
			s := lasts(f.Start, f.End)
			if f.End > f.Filed || s == instant { // a forecast, or a slip
				continue
			}
			end = max(end, f.End)
			// Some quarterly reports have the last twelve months, which are no fiscal year.
			if s == year && f.in(annualForms) && !slices.ContainsFunc(years, func(p period) bool { return p.end == f.End }) {
				years = append(years, period{f.Start, f.End, year})
			}
		}
	}
	slices.SortFunc(years, func(a, b period) int { return strings.Compare(b.end, a.end) })
	p := period{end: end, span: quarter}
	if f := cmp.Or(c.figure(netIncome, p), c.figure(revenue, p)); f != nil {
		p.start, last = f.Start, &p
	}
	return years, last
}

// lastSplit finds the first filing that counts shares as the latest does, and
// about how many of its shares are one of the filing before. A split shows as a
// period whose EPS was restated while its net income was not. Filings repeat
// only three years, so older EPS is never restated.
func (c *company) lastSplit() (filed string, ratio float64) {
	type restatement struct{ before, after fact }
	var all []restatement
	previous, lastBefore := map[[2]string]fact{}, ""
	for _, name := range dilutedEPS.names() {
		for _, after := range c.facts(name, perShare) {
			dates := [2]string{after.Start, after.End}
			before, repeated := previous[dates]
			previous[dates] = after
			// More than rounding to cents can explain.
			moved := math.Abs(before.Val-after.Val) > 0.015+0.15*min(math.Abs(before.Val), math.Abs(after.Val))
			if repeated && before.Filed < after.Filed && moved && before.Val*after.Val > 0 && !c.incomeRestated(before, after) {
				all, lastBefore = append(all, restatement{before, after}), max(lastBefore, before.Filed)
			}
		}
	}
	for _, r := range all {
		if r.after.Filed > lastBefore && (filed == "" || r.after.Filed < filed) {
			filed, ratio = r.after.Filed, r.before.Val/r.after.Val
		}
	}
	return filed, ratio
}

// incomeRestated reports whether net income differs between the filings of two
// facts, for their period.
func (c *company) incomeRestated(a, b fact) bool {
	for _, name := range netIncome.names() {
		beside := func(g fact) *fact {
			return latest(c.facts(name, flow), func(f fact) bool { return f.Start == g.Start && f.End == g.End && f.Filed == g.Filed })
		}
		if x, y := beside(a), beside(b); x != nil && y != nil {
			return math.Abs(x.Val-y.Val) > 0.05*math.Abs(x.Val)
		}
	}
	return false
}
