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
	derived bool   // from figures for other periods
	basis   string // of twelve months that are derived: when the oldest of those figures was filed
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
	trailing // the twelve months to the end of a quarter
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

const gaap, factsSource = "us-gaap", "SEC EDGAR company facts"

// A concept is all that a company has filed under one name.
type concept struct {
	Label string
	Units map[string][]fact // in the order in which they were filed
}

// A company holds the facts of one filer.
type company struct {
	name       string
	cik        int
	currency   string
	concepts   map[string]concept // of US GAAP
	taxonomies map[string]map[string]concept
}

func parseCompany(body []byte) (*company, error) {
	var file struct {
		EntityName string
		Facts      map[string]map[string]concept
	}
	if err := json.Unmarshal(body, &file); err != nil {
		return nil, err
	}
	if file.Facts == nil {
		return nil, errors.New("it has no facts")
	}
	c := &company{name: file.EntityName, concepts: file.Facts[gaap], taxonomies: file.Facts}
	for taxonomy, concepts := range c.taxonomies {
		for name, concept := range concepts {
			for unit, facts := range concept.Units {
				if taxonomy == gaap {
					facts = slices.DeleteFunc(facts, func(f fact) bool { return !f.in(annualForms) && !f.in(interimForms) })
				}
				for i := range facts {
					facts[i].concept = name
				}
				slices.SortStableFunc(facts, func(a, b fact) int { return strings.Compare(a.Filed, b.Filed) })
				concept.Units[unit] = facts
			}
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
	} else if want == trailing {
		want = year
	}
	for _, synonyms := range l.concepts {
		for _, name := range synonyms {
			facts := c.facts(name, l.kind)
			f := latest(facts, func(f fact) bool { return f.End == p.end && lasts(f.Start, f.End) == want })
			if f == nil && want == quarter && l.kind == flow {
				f = lastQuarterOf(facts, p.end)
			} else if f == nil && p.span == trailing && (l.kind == flow || l.kind == perShare) {
				f = twelveMonthsTo(facts, p.end)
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
			long.Start, long.Val, long.derived = dayAfter(short.End), long.Val-short.Val, true
			return &long
		}
	}
	return nil
}

// twelveMonthsTo works out the twelve months that end with a quarter: the last
// fiscal year, plus the year to date, less the same part of the year before.
func twelveMonthsTo(facts []fact, end string) *fact {
	for _, now := range slices.Backward(facts) {
		if now.End != end || now.Start == "" {
			continue
		}
		whole := latest(facts, func(f fact) bool { return lasts(f.Start, f.End) == year && dayAfter(f.End) == now.Start })
		if whole == nil {
			continue
		}
		before := latest(facts, func(f fact) bool { return f.Start == whole.Start && lasts(f.End, end) == year })
		if before == nil || whole.Filed < before.Filed && restates(facts, before.Filed) && !restates(facts, whole.Filed) {
			return nil // they count different things, as after a split or the sale of a business
		}
		now.Start, now.Val, now.derived = dayAfter(before.End), round(whole.Val+now.Val-before.Val, 6), true
		now.basis = min(whole.Filed, before.Filed)
		return &now
	}
	return nil
}

func dayAfter(date string) string { return day(date).AddDate(0, 0, 1).Format(time.DateOnly) }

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
	return years, c.ending(end, quarter)
}

// ending returns the period of that span and end, or nil if the company's results for it are unknown.
func (c *company) ending(end string, s span) *period {
	p := period{end: end, span: s}
	f := cmp.Or(c.figure(netIncome, p), c.figure(revenue, p))
	if f == nil {
		return nil
	}
	p.start = f.Start
	return &p
}

// quarters returns up to n quarters in a row, from last backwards.
func (c *company) quarters(last *period, n int) (all []period) {
	for p := last; p != nil && len(all) < n; p = c.ending(day(p.start).AddDate(0, 0, -1).Format(time.DateOnly), quarter) {
		all = append(all, *p)
	}
	return all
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
