package market

import (
	"context"
	"errors"
	"fmt"
	"math"
)

type valuationInput struct {
	CurrentPrice   float64  `json:"current_price"`
	EPS            *float64 `json:"eps,omitempty" jsonschema:"earnings per share of the last twelve months; use operating_eps where one-off gains inflate diluted_eps"`
	GrowthRate     float64  `json:"growth_rate" jsonschema:"yearly, over the forecast years"`
	DiscountRate   float64  `json:"discount_rate"`
	Years          *int     `json:"years,omitempty" jsonschema:"of the forecast; 5 by default"`
	TerminalGrowth *float64 `json:"terminal_growth,omitempty" jsonschema:"yearly, for ever after; 0.03 by default"`
	FreeCashFlow   *float64 `json:"free_cash_flow,omitempty" jsonschema:"of the whole company over the last twelve months; it is then valued in place of eps"`
	Shares         *float64 `json:"shares,omitempty" jsonschema:"diluted shares of the latest quarter"`
	NetCash        *float64 `json:"net_cash,omitempty" jsonschema:"cash and marketable securities less debt"`
}

type valuation struct {
	Basis            string      `json:"basis" enum:"earnings,free_cash_flow"`
	PERatio          *float64    `json:"pe_ratio"`
	MarketCap        *float64    `json:"market_cap,omitempty"`
	EnterpriseValue  *float64    `json:"enterprise_value,omitempty"`
	EVToFreeCashFlow *float64    `json:"ev_to_free_cash_flow,omitempty"`
	Forecast         *float64    `json:"forecast_present_value"`
	Terminal         *float64    `json:"terminal_present_value"`
	NetCashPerShare  *float64    `json:"net_cash_per_share,omitempty"`
	Total            *float64    `json:"total_value"`
	UpsidePercent    *float64    `json:"upside_percent"`
	Assumptions      assumptions `json:"assumptions"`
	Sensitivity      []scenario  `json:"sensitivity,omitempty"`
	Notes            []string    `json:"notes,omitempty"`
}

type assumptions struct {
	Growth   float64 `json:"growth_rate"`
	Discount float64 `json:"discount_rate"`
	Years    int     `json:"years"`
	Terminal float64 `json:"terminal_growth"`
}

type scenario struct {
	Growth   float64 `json:"growth_rate"`
	Discount float64 `json:"discount_rate"`
	Total    float64 `json:"total_value"`
}

func valuate(_ context.Context, in valuationInput) (valuation, error) {
	a := assumptions{in.GrowthRate, in.DiscountRate, 5, 0.03}
	if in.Years != nil {
		a.Years = *in.Years
	}
	if in.TerminalGrowth != nil {
		a.Terminal = *in.TerminalGrowth
	}
	if err := a.check(); err != nil {
		return valuation{}, err
	}
	if err := in.check(); err != nil {
		return valuation{}, err
	}
	v := valuation{Basis: "earnings", Assumptions: a}
	var perShare, netCash float64 // what is valued, and what is added to that value
	if in.EPS != nil && *in.EPS >= 1e-9 {
		perShare, v.PERatio = *in.EPS, new(round(in.CurrentPrice / *in.EPS, 2))
	}
	if in.Shares != nil {
		v.MarketCap = new(round(in.CurrentPrice**in.Shares, 0))
		if in.NetCash != nil {
			v.EnterpriseValue = new(round(*v.MarketCap-*in.NetCash, 0))
		}
	}
	if in.FreeCashFlow != nil {
		perShare, netCash = *in.FreeCashFlow / *in.Shares, *in.NetCash / *in.Shares
		v.Basis, v.NetCashPerShare = "free_cash_flow", new(round(netCash, 2))
		if perShare < 1e-9 {
			v.Notes = []string{"A value from free cash flow is not meaningful for a company that has none."}
			return v, nil
		}
		v.EVToFreeCashFlow = new(round(*v.EnterpriseValue / *in.FreeCashFlow, 2))
	} else if perShare == 0 {
		v.Notes = []string{"P/E and a value from earnings are not meaningful for a company that makes no profit."}
		return v, nil
	}

	forecast, terminal := a.presentValues(perShare)
	total := forecast + terminal + netCash
	v.Forecast, v.Terminal = new(round(forecast, 2)), new(round(terminal, 2))
	v.Total, v.UpsidePercent = new(round(total, 2)), new(round(100*(total/in.CurrentPrice-1), 1))
	for _, growth := range []float64{-0.05, 0, 0.05} {
		for _, discount := range []float64{-0.01, 0, 0.01} {
			near := assumptions{round(a.Growth+growth, 10), round(a.Discount+discount, 10), a.Years, a.Terminal}
			if near.check() == nil {
				forecast, terminal := near.presentValues(perShare)
				v.Sensitivity = append(v.Sensitivity, scenario{near.Growth, near.Discount, round(forecast+terminal+netCash, 2)})
			}
		}
	}
	return v, nil
}

func (in valuationInput) check() error {
	beyond := func(amount *float64, limit float64) bool { return amount != nil && math.Abs(*amount) > limit }
	switch {
	case in.EPS == nil && in.FreeCashFlow == nil:
		return errors.New("give eps, or else free_cash_flow with shares and net_cash")
	case in.CurrentPrice < 1e-9 || in.CurrentPrice > 1e12 || beyond(in.EPS, 1e12):
		return errors.New("current_price must be above 0, and it and eps must be amounts for one share")
	case in.FreeCashFlow != nil && (in.Shares == nil || in.NetCash == nil):
		return errors.New("a value from free_cash_flow also needs shares and net_cash")
	case in.Shares != nil && *in.Shares < 1 || beyond(in.Shares, 1e18) || beyond(in.FreeCashFlow, 1e18) || beyond(in.NetCash, 1e18):
		return errors.New("shares must be at least 1, and it, free_cash_flow and net_cash must be those of one company, in whole units")
	}
	return nil
}

func (a assumptions) check() error {
	names := []string{"growth_rate", "discount_rate", "terminal_growth"}
	for i, rate := range []float64{a.Growth, a.Discount, a.Terminal} {
		if rate <= -1 || rate >= 1 {
			return fmt.Errorf("%s must be a fraction between -1 and 1: for %v%%, give %v", names[i], rate, round(rate/100, 10))
		}
	}
	switch {
	case a.Discount-a.Terminal < 1e-9:
		return fmt.Errorf("discount_rate (%v) must be above terminal_growth (%v), or the terminal value has no limit", a.Discount, a.Terminal)
	case a.Discount <= 0:
		return errors.New("discount_rate must be above 0")
	case a.Years < 1 || a.Years > 50:
		return errors.New("years must be from 1 to 50")
	}
	return nil
}

// presentValues discounts the amounts of the forecast years, each at its end,
// and those of all later years by Gordon's formula.
func (a assumptions) presentValues(amount float64) (forecast, terminal float64) {
	for range a.Years {
		amount *= (1 + a.Growth) / (1 + a.Discount)
		forecast += amount
	}
	return forecast, amount * (1 + a.Terminal) / (a.Discount - a.Terminal)
}
