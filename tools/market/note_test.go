package market

import (
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/schema"
	"github.com/reckon/reckon/tools/python"
)

const statements = "get_financial_statements"

func TestNVIDIAByQuarter(t *testing.T) {
	d := nvidia(t, "")
	d.expect(statements, `{"symbol":"NVDA","statement_type":"income","periods":"quarters"}`, map[string]string{
		"quarters.#.period_end":  `["2026-04-26","2026-01-25","2025-10-26","2025-07-27","2025-04-27","2025-01-26","2024-10-27","2024-07-28"]`,
		"quarters.#.revenue":     "[81615000000,68127000000,57006000000,46743000000,44062000000,39331000000,35082000000,30040000000]",
		"quarters.#.diluted_eps": "[2.39,null,1.3,1.08,0.76,null,0.78,0.67]",
		"latest_quarter.[pretax_income,nonoperating_income,operating_eps]": "[69903000000,16367000000,1.83]",
		// The first four revenues above, and 4.90 + 2.39 - 0.76.
		"trailing_twelve_months.[period_start,period_end,revenue,diluted_eps,diluted_shares]": `["2025-04-28","2026-04-26",253491000000,6.53,null]`,
		"notes": "~of pre-tax income in the trailing twelve months",
	})
	d.expect(statements, nvda("balance_sheet"), map[string]string{
		// 8,589 + 34,621 - 8,463 million. The saved facts have no securities after October 2025.
		"[annual.1.[marketable_securities,net_cash],latest_quarter.net_cash]": "[[34621000000,34747000000],null]",
		"notes": "~net_cash is null after 2025-10-26",
	})
	// At a year's end the twelve months are that year, and after a split they cannot be put together.
	nvidia(t, "2026-03-01").expect(statements, nvda("income"), map[string]string{"trailing_twelve_months.[revenue,diluted_eps]": "[215938000000,4.9]"})
	nvidia(t, "2024-09-01").expect(statements, nvda("income"), map[string]string{"trailing_twelve_months.[revenue,diluted_eps]": "[96307000000,null]"})
}

func TestConvertibleAndOtherDebt(t *testing.T) {
	for filings, want := range map[string]string{
		"ConvertibleDebtNoncurrent 70":                                              "[70,70,30]",
		"ConvertibleDebtNoncurrent 70,ConvertibleDebtCurrent 5":                     "[75,75,25]",
		"ConvertibleDebtNoncurrent 70,ConvertibleDebtCurrent 5,DebtCurrent 8":       "[78,75,22]",
		"ConvertibleDebtNoncurrent 70,LongTermDebtNoncurrent 70":                    "[70,70,30]",
		"ConvertibleDebtNoncurrent 70,LongTermDebtNoncurrent 90":                    "[90,70,10]",
		"ConvertibleDebtNoncurrent 70,LongTermDebtNoncurrent 20":                    "[90,70,10]",
		"ConvertibleDebtNoncurrent 70,SeniorLongTermNotes 70":                       "[70,70,30]",
		"LongTermNotesPayable 50,NotesPayableCurrent 4,LongTermLineOfCredit 6":      "[60,null,40]",
		"LongTermDebt 130,ShortTermInvestments 10,MarketableSecuritiesNoncurrent 5": "[130,null,-15]",
		"CommercialPaper 5": "[null,null,null]",
	} {
		table := "NetIncomeLoss USD 2024-01-01 2024-12-31 1 10-K 2025-02-01"
		for filing := range strings.SplitSeq("CashAndCashEquivalentsAtCarryingValue 100,"+filings, ",") {
			table += "\n" + strings.Replace(filing, " ", " USD - 2024-12-31 ", 1) + " 10-K 2025-02-01"
		}
		madeUp(t, table).expect(statements, `{"symbol":"ACME","statement_type":"balance_sheet"}`,
			map[string]string{"annual.0.[total_debt,convertible_debt,net_cash]": want})
	}
}

func TestAnyFiledConcept(t *testing.T) {
	d := nvidia(t, "")
	ask := func(concept string) string { return `{"symbol":"NVDA","concept":"` + concept + `"}` }
	d.expect("get_filed_concept", ask("us-gaap:investmentincomeinterest"), map[string]string{
		"[concept,values.#,values.0.[period_start,value,unit]]": `["InvestmentIncomeInterest",40,["2026-01-26",540000000,"USD"]]`,
	})
	d.expect("get_filed_concept", ask("EntityCommonStockSharesOutstanding"), map[string]string{
		"values.0.[period_start,value]": "[null,24200000000]", "notes": "~not adjusted for splits",
	})
	d.expect("get_filed_concept", ask("marketable securities"), map[string]string{
		"matches.#.[concept,latest_period_end]": `[["MarketableSecuritiesCurrent","2025-10-26"]]`,
	})
	d.refuses("get_filed_concept", ask("DataCenterRevenue"), "no standard concept")
}

func TestValueFromFreeCashFlow(t *testing.T) {
	d := newDesk(t, nil)
	const rates = `{"current_price":20,"growth_rate":0,"terminal_growth":0,"discount_rate":0.1`
	// 2 a share for ever is worth 20 at 10%, and the net debt takes off 3.
	d.expect("calculate_valuation", rates+`,"free_cash_flow":200,"shares":100,"net_cash":-300,"eps":4}`, map[string]string{
		"[basis,total_value,upside_percent,pe_ratio]":        `["free_cash_flow",17,-15,5]`,
		"[market_cap,enterprise_value,ev_to_free_cash_flow]": "[2000,2300,11.5]",
		"sensitivity.4.total_value":                          "17",
	})
	d.expect("calculate_valuation", rates+`,"eps":2,"shares":100,"net_cash":500}`, map[string]string{"[total_value,enterprise_value]": "[20,1500]"})
	d.expect("calculate_valuation", rates+`,"free_cash_flow":-1,"shares":100,"net_cash":0}`, map[string]string{"total_value": "null"})
	d.refuses("calculate_valuation", rates+`,"free_cash_flow":200,"shares":100}`, "also needs shares and net_cash")
	d.refuses("calculate_valuation", rates+`}`, "give eps")
}

func TestScriptsAreToldTheFigures(t *testing.T) {
	d := nvidia(t, "")
	all := Tools(d.config)
	sandbox, err := python.New(python.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer sandbox.Close()
	description := sandbox.Tool().Describe(all, 0)
	for _, want := range []string{`"operating_eps": float | None}`, `"net_cash": float | None}`, `"quarters"?: list[Income | BalanceSheet | CashFlow]`} {
		if strings.Count(description, want) != 1 {
			t.Errorf("%s does not stand once in:\n%s", want, description)
		}
	}
	typed, err := schema.Compile(all[1].ResultSchema)
	if err != nil {
		t.Fatal(err)
	}
	for kind := range statementLines {
		result, err := d.run(t.Context(), statements, nvda(kind))
		if err == nil {
			err = typed.Validate(result)
		}
		if err != nil {
			t.Errorf("%s: %v", kind, err)
		}
	}
}
