package market

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const statementYears = 5

type statementInput struct {
	Symbol string `json:"symbol"`
	Type   string `json:"statement_type"`
}

type statement struct {
	Symbol        string              `json:"symbol"`
	Company       string              `json:"company"`
	CIK           int                 `json:"cik"`
	Type          string              `json:"statement_type"`
	Currency      string              `json:"currency"`
	Annual        []column            `json:"annual" jsonschema:"newest first; each has period_start, period_end, filed and the figures"`
	LatestQuarter column              `json:"latest_quarter" jsonschema:"as an item of annual, or null"`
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
		Annual: []column{}, Concepts: map[string][]string{}, provenance: from("SEC EDGAR company facts", r),
	}}
	b.split, b.splitRatio = c.lastSplit()
	for _, p := range years[:min(len(years), statementYears)] {
		b.Annual = append(b.Annual, b.column(p))
	}
	if last != nil {
		b.LatestQuarter = b.column(*last)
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

func (b *builder) column(p period) column {
	col := column{{"period_start", p.start}, {"period_end", p.end}, {"filed", nil}}
	var filed string
	var derived, beforeSplit []string
	for _, l := range append([]line{revenue, netIncome, dilutedEPS}, statementLines[b.Type]...) {
		var value any
		switch f := b.company.figure(l, p); {
		case f == nil:
		case (l.kind == perShare || l.kind == shares) && f.Filed < b.split:
			beforeSplit = append(beforeSplit, l.name+" "+strconv.FormatFloat(f.Val, 'f', -1, 64))
		default:
			value, filed = f.Val, max(filed, f.Filed)
			b.cite(l.name, f)
			if f.derived {
				derived = append(derived, l.name)
			}
		}
		col = append(col, cell{l.name, value})
	}
	col[2].value, b.lastFiled = filed, max(b.lastFiled, filed)

	if len(beforeSplit) > 0 {
		b.note("Null for the period ended %s, because shares have since been split and it was never restated: %s as filed. "+
			"The last split made about %.2g of each share.", p.end, strings.Join(beforeSplit, ", "), b.splitRatio)
	}
	if len(derived) > 0 {
		b.note("Not filed for the latest quarter alone, so worked out as the difference of two year-to-date figures: %s. "+
			"Figures per share cannot be found that way.", strings.Join(derived, ", "))
	}
	if b.Type == "cash_flow" {
		var free any
		if in, out := b.company.figure(operatingCashFlow, p), b.company.figure(capitalSpending, p); in != nil && out != nil {
			free = in.Val - out.Val
		}
		col = append(col, cell{"free_cash_flow", free})
	}
	return append(col, b.leverage(p)...)
}

func (b *builder) leverage(p period) column {
	var debt, ratio any
	parts, sum := b.company.debt(p), 0.0
	for _, f := range parts {
		sum += f.Val
		debt = sum
		b.cite("total_debt", f)
	}
	switch e := b.company.figure(equity, p); {
	case e == nil || len(parts) == 0:
		b.noteOnce("Where debt_to_equity is null, debt or equity is not filed under a standard name. That need not mean no debt.")
	case e.Val <= 0:
		b.noteOnce("debt_to_equity is not meaningful, and is null, where equity is zero or less.")
	default:
		ratio = round(sum/e.Val, 4)
		b.cite(equity.name, e)
	}
	return column{{"total_debt", debt}, {"debt_to_equity", ratio}}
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
