package market

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const statementYears, statementQuarters = 5, 8

type statementInput struct {
	Symbol  string `json:"symbol"`
	Type    string `json:"statement_type"`
	Periods string `json:"periods"`
}

type statement struct {
	Symbol        string              `json:"symbol"`
	Company       string              `json:"company"`
	CIK           int                 `json:"cik"`
	Type          string              `json:"statement_type"`
	Currency      string              `json:"currency"`
	Annual        []column            `json:"annual,omitzero"`
	Quarters      []column            `json:"quarters,omitzero"`
	LatestQuarter column              `json:"latest_quarter"`
	Trailing      column              `json:"trailing_twelve_months"`
	Concepts      map[string][]string `json:"concepts" jsonschema:"the US GAAP names behind each figure"`
	provenance
}

// A column is the figures of one period, as an object that keeps their order.
type column []cell

type cell struct {
	name  string
	value any
}

func (c column) MarshalJSON() ([]byte, error) {
	if c == nil {
		return []byte("null"), nil
	}
	members := make([]string, len(c))
	for i, cell := range c {
		value, err := json.Marshal(cell.value)
		if err != nil {
			return nil, err
		}
		members[i] = strconv.Quote(cell.name) + ":" + string(value)
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

func (sec *edgar) statement(ctx context.Context, in statementInput) (statement, error) {
	symbol, err := ticker(in.Symbol)
	if err != nil {
		return statement{}, err
	}
	if statementLines[in.Type] == nil {
		return statement{}, errors.New("statement_type must be income, balance_sheet or cash_flow")
	}
	c, r, err := sec.company(ctx, symbol)
	if err != nil {
		return statement{}, fmt.Errorf("statements of %s: %w", symbol, err)
	}
	years, last := c.periods()
	if len(years) == 0 && last == nil {
		return statement{}, fmt.Errorf("%s has filed no statements under US GAAP, and those under IFRS are not read", symbol)
	}

	b := builder{company: c, statement: statement{
		Symbol: symbol, Company: c.name, CIK: c.cik, Type: in.Type, Currency: c.currency,
		Concepts: map[string][]string{}, provenance: from(factsSource, r),
	}}
	b.split, b.splitRatio = c.lastSplit()
	if in.Periods == "quarters" {
		b.Quarters = b.columns(c.quarters(last, statementQuarters))
	} else {
		b.Annual = b.columns(years[:min(len(years), statementYears)])
	}
	if last != nil {
		b.LatestQuarter = b.column(*last)
		if p := c.ending(last.end, trailing); p != nil {
			b.Trailing = b.column(*p)
		}
	} else {
		b.note("The latest quarter is not filed as data.")
	}
	if r.retrieved.Sub(day(b.lastFiled)) > 400*24*time.Hour {
		b.note("These figures are old: the company last filed under US GAAP on %s.", b.lastFiled)
	}
	if b.foreign {
		b.note("Figures per share are for an ordinary share. A US depositary share may stand for several.")
	}
	return b.statement, nil
}

type builder struct {
	statement
	company    *company
	split      string // figures per share that were filed before this date are out of date
	splitRatio float64
	lastFiled  string
	foreign    bool
}

func (b *builder) columns(periods []period) []column {
	columns := []column{}
	for _, p := range periods {
		columns = append(columns, b.column(p))
	}
	return columns
}

func (b *builder) column(p period) column {
	col := column{{"period_start", p.start}, {"period_end", p.end}, {"filed", nil}}
	var filed string
	var beforeSplit []string
	for _, l := range append([]line{revenue, netIncome, dilutedEPS}, statementLines[b.Type]...) {
		var value any
		switch f := b.company.figure(l, p); {
		case f == nil:
		case (l.kind == perShare || l.kind == shares) && cmp.Or(f.basis, f.Filed) < b.split:
			if !f.derived {
				beforeSplit = append(beforeSplit, l.name+" "+strconv.FormatFloat(f.Val, 'f', -1, 64))
			}
		default:
			value, filed = f.Val, max(filed, f.Filed)
			b.cite(l.name, f)
			if f.derived && p.span == trailing {
				b.noteOnce("trailing_twelve_months is the last fiscal year, plus the year to date, less the same part of the year before.")
			} else if f.derived {
				b.noteOnce("Fourth quarters and most cash flows are not filed for the quarter alone, so they are the difference of two " +
					"year-to-date figures. Figures per share cannot be found that way, and are null.")
			}
		}
		col = append(col, cell{l.name, value})
	}
	col[2].value, b.lastFiled = filed, max(b.lastFiled, filed)

	if len(beforeSplit) > 0 {
		b.noteOnce(fmt.Sprintf("Null for the period ended %s, because shares have since been split and it was never restated: %s as filed. "+
			"The last split made about %.2g of each share.", p.end, strings.Join(beforeSplit, ", "), b.splitRatio))
	}
	col = append(col, b.leverage(p)...)
	switch b.Type {
	case "income":
		col = append(col, b.nonoperating(col, p)...)
	case "balance_sheet":
		col = append(col, cell{"convertible_debt", b.total("convertible_debt", b.company.convertibles(p))}, cell{"net_cash", b.netCash(col, p)})
	case "cash_flow":
		col = append(col, cell{"free_cash_flow", col.difference(operatingCashFlow.name, capitalSpending.name)})
	}
	return col
}

// number returns the figure of that name, unless it is null.
func (c column) number(name string) (float64, bool) {
	n, ok := c[slices.IndexFunc(c, func(c cell) bool { return c.name == name })].value.(float64)
	return n, ok
}

// difference returns one figure less another, or nil if either is null.
func (c column) difference(from, less string) any {
	x, hasX := c.number(from)
	if y, hasY := c.number(less); hasX && hasY {
		return x - y
	}
	return nil
}

// nonoperating separates what a company earned by its business from interest and gains on its investments.
func (b *builder) nonoperating(col column, p period) column {
	var eps any
	operating, _ := col.number(operatingIncome.name)
	pretax, _ := col.number(pretaxIncome.name)
	if diluted, ok := col.number(dilutedEPS.name); ok && operating > 0 && pretax > 0 {
		eps = round(diluted*operating/pretax, 2)
		if p.span == trailing && operating < 0.9*pretax {
			b.note("Non-operating income, such as gains on investments, is %.0f%% of pre-tax income in the trailing twelve months, and may not recur. "+
				"operating_eps leaves it out, at the same tax rate.", 100*(1-operating/pretax))
		}
	}
	return column{{"nonoperating_income", col.difference(pretaxIncome.name, operatingIncome.name)}, {"operating_eps", eps}}
}

// netCash is cash and marketable securities less debt, or nil if a part of that is unknown.
func (b *builder) netCash(col column, p period) any {
	net, ok := col.difference(cash.name, "total_debt").(float64)
	if !ok {
		return nil
	}
	for _, l := range []line{securities, longTermSecurities} {
		held, ok := col.number(l.name)
		if last := b.company.lastFiled(l, p); !ok && last != nil && last.Val > 0 {
			b.noteOnce(fmt.Sprintf("net_cash is null after %s, when %s was last filed (%.0f, as %s). The company may use another name now: get_filed_concept finds names.",
				last.End, l.name, last.Val, last.concept))
			return nil
		} else if !ok && l.name == securities.name {
			b.noteOnce("Where marketable_securities is null, net_cash counts none. The company may file some under a name of its own.")
		}
		net += held
	}
	return net
}

// total cites some figures and returns their sum, or nil if there are none.
func (b *builder) total(name string, figures parts) any {
	if len(figures) == 0 {
		return nil
	}
	for _, f := range figures {
		b.cite(name, f)
	}
	return figures.sum()
}

func (b *builder) leverage(p period) column {
	var ratio any
	debt, assumed := b.company.debt(p)
	if assumed {
		b.noteOnce("total_debt is taken to include the convertible debt, as the names under which it is filed imply.")
	}
	switch e := b.company.figure(equity, p); {
	case e == nil || len(debt) == 0:
		b.noteOnce("Where debt_to_equity is null, debt or equity is not filed under a standard name. That need not mean no debt.")
	case e.Val <= 0:
		b.noteOnce("debt_to_equity is not meaningful, and is null, where equity is zero or less.")
	default:
		ratio = round(debt.sum()/e.Val, 4)
		b.cite(equity.name, e)
	}
	return column{{"total_debt", b.total("total_debt", debt)}, {"debt_to_equity", ratio}}
}

func (b *builder) cite(name string, f *fact) {
	if !slices.Contains(b.Concepts[name], f.concept) {
		b.Concepts[name] = append(b.Concepts[name], f.concept)
	}
	b.foreign = b.foreign || strings.HasPrefix(f.Form, "20-F")
}

func (b *builder) noteOnce(text string) {
	if !slices.Contains(b.Notes, text) {
		b.Notes = append(b.Notes, text)
	}
}
