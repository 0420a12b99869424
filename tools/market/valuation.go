package market

import (
	"context"
	"errors"
	"fmt"
)

type valuationInput struct {
	CurrentPrice   float64  `json:"current_price"`
	EPS            float64  `json:"eps" jsonschema:"earnings per share of the last twelve months"`
	GrowthRate     float64  `json:"growth_rate" jsonschema:"yearly, over the forecast years"`
	DiscountRate   float64  `json:"discount_rate"`
	Years          *int     `json:"years,omitempty" jsonschema:"of the forecast; 5 by default"`
	TerminalGrowth *float64 `json:"terminal_growth,omitempty" jsonschema:"yearly, for ever after; 0.03 by default"`
}

type valuation struct {
	PERatio       *float64    `json:"pe_ratio"`
	Forecast      *float64    `json:"forecast_present_value"`
	Terminal      *float64    `json:"terminal_present_value"`
	Total         *float64    `json:"total_value"`
	UpsidePercent *float64    `json:"upside_percent"`
	Assumptions   assumptions `json:"assumptions"`
	Sensitivity   []scenario  `json:"sensitivity,omitempty"`
	Notes         []string    `json:"notes,omitempty"`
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
	if in.CurrentPrice < 1e-9 || in.CurrentPrice > 1e12 || in.EPS > 1e12 {
		return valuation{}, errors.New("current_price must be above 0, and it and eps must be amounts for one share")
	}
	v := valuation{Assumptions: a}
	if in.EPS < 1e-9 {
		v.Notes = []string{"P/E and a value from earnings are not meaningful for a company that makes no profit."}
		return v, nil
	}

	forecast, terminal := a.presentValues(in.EPS)
	v.PERatio, v.Forecast, v.Terminal = new(round(in.CurrentPrice/in.EPS, 2)), new(round(forecast, 2)), new(round(terminal, 2))
	v.Total, v.UpsidePercent = new(round(forecast+terminal, 2)), new(round(100*((forecast+terminal)/in.CurrentPrice-1), 1))
	for _, growth := range []float64{-0.05, 0, 0.05} {
		for _, discount := range []float64{-0.01, 0, 0.01} {
			near := assumptions{round(a.Growth+growth, 10), round(a.Discount+discount, 10), a.Years, a.Terminal}
			if near.check() == nil {
				forecast, terminal := near.presentValues(in.EPS)
				v.Sensitivity = append(v.Sensitivity, scenario{near.Growth, near.Discount, round(forecast+terminal, 2)})
			}
		}
	}
	return v, nil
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

// presentValues discounts the earnings of the forecast years, each at its end,
// and those of all later years by Gordon's formula.
func (a assumptions) presentValues(eps float64) (forecast, terminal float64) {
	for range a.Years {
		eps *= (1 + a.Growth) / (1 + a.Discount)
		forecast += eps
	}
	return forecast, eps * (1 + a.Terminal) / (a.Discount - a.Terminal)
}
