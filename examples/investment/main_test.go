package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/tools/market"
)

// generated answers for both services about a company that does not exist. Every figure is made up.
func generated(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Query().Get("function") == "OVERVIEW":
		fmt.Fprint(w, `{"Symbol": "GNRT", "Name": "Generated Inc", "Currency": "USD", "AnalystRatingStrongBuy": "0",
			"AnalystRatingBuy": "8", "AnalystRatingHold": "1", "AnalystRatingSell": "0", "AnalystRatingStrongSell": "0"}`)
	case r.URL.Path == "/query":
		fmt.Fprintln(w, "timestamp,close")
		for age := range 100 {
			fmt.Fprintf(w, "%s,%d\n", time.Now().AddDate(0, 0, -age).Format(time.DateOnly), 175-age)
		}
	case r.URL.Path == "/files/company_tickers.json":
		fmt.Fprint(w, `{"0": {"cik_str": 1, "ticker": "GNRT"}}`)
	default:
		const year = `{"start": "2025-01-01", "end": "2025-12-31", "form": "10-K", "filed": "2026-02-01", "val": %v}`
		fmt.Fprintf(w, `{"entityName": "Generated Inc", "facts": {"us-gaap": {"Revenues": {"units": {"USD": [`+year+`]}},
			"NetIncomeLoss": {"units": {"USD": [`+year+`]}}, "EarningsPerShareDiluted": {"units": {"USD/shares": [`+year+`]}}}}}`, 9000, 450, 4.5)
	}
}

func TestResearch(t *testing.T) {
	services := httptest.NewServer(http.HandlerFunc(generated))
	defer services.Close()
	var consensus string
	model := reckontest.Start(t,
		reckontest.Say("1. Trend, fundamentals and ratings. 2. Valuation."),
		reckontest.Reply(
			reckontest.Call("get_stock_data", `{"symbol": "GNRT", "period": "1m"}`),
			reckontest.Call("get_financial_statements", `{"symbol": "GNRT", "statement_type": "income"}`),
			reckontest.Call("get_analyst_ratings", `{"symbol": "GNRT"}`)),
		reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
			if first := r.Results[0]; first.Name == "calculate_valuation" {
				return reckontest.Say(fmt.Sprintf("Analysts say %s, but the upside is %s%%: hold.", consensus, gjson.Get(first.Text, "upside_percent")))
			}
			consensus = gjson.Get(r.Results[2].Text, "consensus").Str
			return reckontest.Reply(reckontest.Call("calculate_valuation", map[string]float64{
				"current_price": gjson.Get(r.Results[0].Text, "current_price").Num,
				"eps":           gjson.Get(r.Results[1].Text, "annual.0.diluted_eps").Num,
				"growth_rate":   0.2, "discount_rate": 0.1,
			}))
		}),
	)
	t.Setenv("ANTHROPIC_BASE_URL", model.URL)
	t.Setenv("ANTHROPIC_API_KEY", "dummy")

	var out strings.Builder
	config := market.Config{AlphaVantageKey: "dummy", SECContact: "Test test@example.com", AlphaVantageURL: services.URL, SECURL: services.URL}
	if err := research(t.Context(), &out, config, "GNRT"); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"2. Valuation.", "Analysts say buy, but the upside is -24.7", "4 calls, $0."} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}
