package market

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/corpus"
)

const (
	recent  = "TIME_SERIES_DAILY compact"
	full    = "TIME_SERIES_DAILY full"
	weekly  = "TIME_SERIES_WEEKLY_ADJUSTED"
	premium = `{"Information":"This is a premium feature."}`
)

func TestIBM(t *testing.T) {
	d := newDesk(t, map[string]string{
		recent:     string(corpus.Read(t, "data/alphavantage/TIME_SERIES_DAILY-IBM.csv")),
		"OVERVIEW": string(corpus.Read(t, "data/alphavantage/OVERVIEW-IBM.json")),
		full:       premium,
	})
	d.expect("get_stock_data", `{"symbol":"ibm","period":"3m"}`, map[string]string{
		"[current_price,as_of,pe_ratio,week_52_high,week_52_low]": `[219.3,"2026-05-15",19.42,320.7,212.34]`,
		"[moving_average_50_day,moving_average_200_day,source]":   `[239.57,270.38,"Alpha Vantage"]`,
		"[period_covered,closes.0.date]":                          `[true,"2026-02-13"]`,
		"notes":                                                   "~current_price is not current",
	})
	d.expect("get_analyst_ratings", `{"symbol":"IBM"}`, map[string]string{
		"[consensus,mean_rating,target_price,analyst_count,buy,hold,sell]": `["hold",2.52,278.18,21,11,9,1]`,
	})
	d.requested(recent, "OVERVIEW", weekly) // it fell by 13% on 2026-02-23

	d.expect("get_stock_data", `{"symbol":"IBM"}`, map[string]string{
		"[period,period_covered,change_percent,closes.#,moving_average_200_day]": `["1y",false,null,100,270.38]`,
		"notes": "~Less history than the 1y asked for: only 100 closes, from 2025-12-22, because Alpha Vantage gives this only to a premium key",
	})

	d = newDesk(t, map[string]string{recent: string(corpus.Read(t, "data/alphavantage/error-apikey.json"))})
	d.refuses("get_stock_data", acme, "check ALPHAVANTAGE_API_KEY")
}

// generated makes up prices, newest first, that end at 200 on 2026-03-31. They
// rise by 0.1 a day, and were ten times higher before a split 400 days earlier.
func generated(rows, daysApart int) string {
	var table strings.Builder
	table.WriteString("timestamp,close,adjusted close\r\n")
	for back := 0; back < rows*daysApart; back += daysApart {
		adjusted, factor := 200-float64(back)/10, 1.0
		if back > 400 {
			factor = 10
		}
		fmt.Fprintf(&table, "%s,%.4f,%.4f\r\n", day("2026-03-31").AddDate(0, 0, -back).Format("2006-01-02"), adjusted*factor, adjusted)
	}
	return table.String()
}

func TestLongPeriods(t *testing.T) {
	const threeYears = `{"symbol":"ACME","period":"3y"}`
	d := newDesk(t, map[string]string{recent: generated(100, 1), weekly: generated(200, 7), "OVERVIEW": "{}"})
	d.expect("get_stock_data", threeYears, map[string]string{
		"[closes.0,change_percent,pe_ratio,week_52_high]": `[{"date":"2023-03-28","close":90.1},121.98,null,null]`,
		"closes_are": "~weekly, adjusted", "notes": "~no overview of ACME",
	})
	d.expect("get_stock_data", `{"symbol":"ACME","period":"1m"}`, map[string]string{"closes.0.date": `"2026-02-28"`, "closes_are": "~daily"})

	d = newDesk(t, map[string]string{recent: generated(100, 1), weekly: premium, full: generated(1200, 1)})
	d.expect("get_stock_data", acme, map[string]string{"[closes.#,change_percent]": "[366,22.32]"})
	d.expect("get_stock_data", threeYears, map[string]string{"change_percent": "null", "notes": "~may be a split"})

	d = newDesk(t, map[string]string{recent: generated(100, 1), "OVERVIEW": `{"Information":"25 requests per day"}`})
	d.expect("get_stock_data", acme, map[string]string{"[current_price,period_covered]": "[200,false]", "notes": "~rate limit"})
	d.requested(recent, "OVERVIEW")

	d = newDesk(t, map[string]string{recent: "timestamp,close\n2026-03-31,NaN\n"})
	d.refuses("get_stock_data", acme, "row 1 has no date or no price")
}

func TestASmallSplitIsNoLoss(t *testing.T) {
	const month, days = `{"symbol":"ACME","period":"1m"}`, "timestamp,close\n2026-03-31,100\n2026-03-16,100\n2026-03-13,125\n2026-02-27,125\n"
	const weeks = "timestamp,adjusted close\n2026-03-31,100\n2026-03-13,100\n2026-02-27,100\n"
	newDesk(t, map[string]string{recent: days, weekly: weeks, "OVERVIEW": "{}"}).
		expect("get_stock_data", month, map[string]string{"change_percent": "0", "closes_are": "~adjusted for splits and"})
	const realFall = "timestamp,adjusted close\n2026-03-31,100\n2026-03-13,124\n2026-02-27,124\n2020-01-03,50\n"
	newDesk(t, map[string]string{recent: days, weekly: realFall, "OVERVIEW": "{}"}).
		expect("get_stock_data", month, map[string]string{"change_percent": "-20", "closes_are": "~daily"})
	d := newDesk(t, map[string]string{recent: days, weekly: premium, "OVERVIEW": "{}"})
	d.expect("get_stock_data", month, map[string]string{"change_percent": "null", "notes": "~from 125 to 100 on 2026-03-16"})
	d.requested(recent, "OVERVIEW", weekly)
}

func TestConsensus(t *testing.T) {
	for counts, want := range map[string]string{
		"3 0 0 0 0": `["strong_buy",3]`, "1 1 0 0 0": `["buy",2]`, "0 1 1 0 0": `["hold",2]`, "0 0 1 1 0": `["hold",2]`,
		"0 0 0 1 2": `["strong_sell",3]`, "0 0 0 0 0": "[null,null]", "- - - - -": "[null,null]", "1 None 0 0 0": "[null,null]",
	} {
		overview := `{"Symbol":"ACME","AnalystTargetPrice":"None"`
		for i, n := range strings.Fields(counts) {
			overview += fmt.Sprintf(",%q:%q", grades[i].field, n)
		}
		newDesk(t, map[string]string{"OVERVIEW": overview + "}"}).
			expect("get_analyst_ratings", acme, map[string]string{"[consensus,analyst_count]": want, "target_price": "null"})
	}
}
