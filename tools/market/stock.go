package market

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

var periodMonths = map[string]int{"1m": 1, "3m": 3, "6m": 6, "1y": 12, "3y": 36}

type stockInput struct {
	Symbol string `json:"symbol"`
	Period string `json:"period"`
}

type stockData struct {
	Symbol           string   `json:"symbol"`
	Name             string   `json:"name,omitempty"`
	Currency         string   `json:"currency,omitempty"`
	CurrentPrice     float64  `json:"current_price" jsonschema:"the latest close"`
	AsOf             string   `json:"as_of"`
	PERatio          *float64 `json:"pe_ratio"`
	EPS              *float64 `json:"eps" jsonschema:"of the last twelve months"`
	MarketCap        *float64 `json:"market_cap"`
	High52Weeks      *float64 `json:"week_52_high"`
	Low52Weeks       *float64 `json:"week_52_low"`
	MovingAverage50  *float64 `json:"moving_average_50_day"`
	MovingAverage200 *float64 `json:"moving_average_200_day"`
	Period           string   `json:"period"`
	PeriodCovered    bool     `json:"period_covered"`
	ChangePercent    *float64 `json:"change_percent" jsonschema:"over the period, and null unless the closes cover it"`
	provenance
	ClosesAre string    `json:"closes_are"`
	Closes    []closing `json:"closes" jsonschema:"oldest first"`

	noSplit bool // the closes are adjusted, or agree with those that are
}

func (av *alphaVantage) stockData(ctx context.Context, in stockInput) (stockData, error) {
	symbol, err := ticker(in.Symbol)
	if err != nil {
		return stockData{}, err
	}
	period := cmp.Or(in.Period, "1y")
	if periodMonths[period] == 0 {
		return stockData{}, errors.New("period must be 1m, 3m, 6m, 1y or 3y")
	}
	closes, r, err := av.closes(ctx, symbol, recentDays)
	if err != nil {
		return stockData{}, fmt.Errorf("prices of %s: %w", symbol, err)
	}
	latest := closes[len(closes)-1]
	d := stockData{
		Symbol: symbol, CurrentPrice: latest.Close, AsOf: latest.Date, Period: period,
		Closes: closes, ClosesAre: recentDays.meaning, provenance: from(av.name, r),
	}
	if r.retrieved.Sub(day(d.AsOf)) > 7*24*time.Hour {
		d.note("The latest close is of %s, so current_price is not current.", d.AsOf)
	}

	o, _, err := av.overview(ctx, symbol)
	if err != nil {
		d.note("P/E, the 52-week range and the moving averages are missing: %v", err)
	}
	d.Name, d.Currency = o.text("Name"), o.text("Currency")
	d.PERatio, d.EPS, d.MarketCap = o.positive("PERatio"), o.number("EPS"), o.positive("MarketCapitalization")
	d.High52Weeks, d.Low52Weeks = o.positive("52WeekHigh"), o.positive("52WeekLow")
	d.MovingAverage50, d.MovingAverage200 = o.positive("50DayMovingAverage"), o.positive("200DayMovingAverage")

	start := monthsBefore(day(d.AsOf), periodMonths[period]).Format(time.DateOnly)
	if (d.Closes[0].Date > start || d.jump(start) != nil) && !errors.Is(err, errQuota) {
		err = av.extend(ctx, &d, start)
	}
	d.cut(start, err)
	return d, ctx.Err()
}

// extend replaces the last 100 days by a longer or an adjusted history, if one
// is to be had. The weekly one comes first, since over years a split is likely.
func (av *alphaVantage) extend(ctx context.Context, d *stockData, start string) error {
	weeks, _, err := av.closes(ctx, d.Symbol, adjustedWeeks)
	covered := d.Closes[0].Date <= start
	if err == nil {
		d.noSplit = true
		if !covered && weeks[0].Date < d.Closes[0].Date || differ(d.Closes, weeks) {
			d.Closes, d.ClosesAre = weeks, adjustedWeeks.meaning
		}
	}
	if err == nil || covered || errors.Is(err, errQuota) {
		return err
	}
	days, _, err := av.closes(ctx, d.Symbol, allDays)
	if err == nil && days[0].Date < d.Closes[0].Date {
		d.Closes = days
	}
	return err
}

// differ reports whether a day's adjusted close is further from its plain one than dividends explain.
func differ(plain, adjusted []closing) bool {
	return slices.ContainsFunc(plain, func(c closing) bool {
		i, found := slices.BinarySearchFunc(adjusted, c, byDate)
		return found && math.Abs(adjusted[i].Close/c.Close-1) > 0.1
	})
}

// jump returns the first two closes since start that a split may lie between,
// or nil. The smallest usual split, six for five, takes a sixth off the price.
func (d *stockData) jump(start string) []closing {
	for i := 1; i < len(d.Closes) && !d.noSplit; i++ {
		before, now := d.Closes[i-1], d.Closes[i]
		if now.Date > start && (before.Close > 1.15*now.Close || now.Close > 1.4*before.Close) {
			return d.Closes[i-1 : i+1]
		}
	}
	return nil
}

// cut keeps the closes from the last one on or before start, and works out the
// change. why is the reason, if one is known, that they may not reach so far.
func (d *stockData) cut(start string, why error) {
	after := slices.IndexFunc(d.Closes, func(c closing) bool { return c.Date > start })
	d.PeriodCovered = after > 0
	if d.PeriodCovered {
		d.Closes = d.Closes[after-1:]
	} else {
		why = cmp.Or(why, errors.New("the plan or the listing has no more"))
		d.note("Less history than the %s asked for: only %d closes, from %s, because %v.", d.Period, len(d.Closes), d.Closes[0].Date, why)
	}
	if pair := d.jump(start); pair != nil {
		d.note("The close went from %v to %v on %s. That may be a split, so change_percent is withheld.", pair[0].Close, pair[1].Close, pair[1].Date)
	} else if d.PeriodCovered {
		d.ChangePercent = new(round(100*(d.Closes[len(d.Closes)-1].Close/d.Closes[0].Close-1), 2))
	}
}

// monthsBefore goes from 31 March to the end of February, where AddDate would overshoot.
func monthsBefore(t time.Time, months int) time.Time {
	before := t.AddDate(0, -months, 0)
	if before.Day() != t.Day() {
		before = before.AddDate(0, 0, -before.Day())
	}
	return before
}

// day reads a date. A malformed one is the zero time, which fits no period.
func day(date string) time.Time {
	t, _ := time.Parse(time.DateOnly, date)
	return t
}
