package market

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/internal/schema"
	"github.com/reckon/reckon/tools/python"
)

const (
	statements  = "get_financial_statements"
	tickersPath = "/files/company_tickers.json"
	nvidiaPath  = "/api/xbrl/companyfacts/CIK0001045810.json"
	acmePath    = "/api/xbrl/companyfacts/CIK0000000007.json"
	acmeTickers = `{"0":{"cik_str":7,"ticker":"ACME"},"1":{"cik_str":7,"ticker":"ACME-B"}}`
)

// nvidia serves NVIDIA's facts as they stood on a date.
func nvidia(t *testing.T, date string) *desk {
	var file struct {
		EntityName string `json:"entityName"`
		Facts      map[string]map[string]struct {
			Units map[string][]map[string]any `json:"units"`
		} `json:"facts"`
	}
	facts := corpus.Read(t, "data/sec/companyfacts-CIK0001045810.json")
	if date != "" {
		if err := json.Unmarshal(facts, &file); err != nil {
			t.Fatal(err)
		}
		for _, concept := range file.Facts["us-gaap"] {
			for unit, all := range concept.Units {
				concept.Units[unit] = nil
				for _, f := range all {
					if f["filed"].(string) <= date {
						concept.Units[unit] = append(concept.Units[unit], f)
					}
				}
			}
		}
		facts, _ = json.Marshal(file)
	}
	return newDesk(t, map[string]string{
		tickersPath: string(corpus.Read(t, "data/sec/company_tickers.json")),
		nvidiaPath:  string(facts),
		"/api/xbrl/companyfacts/CIK0001067983.json": "404 " + string(corpus.Read(t, "data/sec/error-404.xml")),
	})
}

func nvda(statement string) string { return `{"symbol":"NVDA","statement_type":"` + statement + `"}` }

func TestNVIDIA(t *testing.T) {
	d := nvidia(t, "")
	d.expect(statements, nvda("income"), map[string]string{
		"[company,cik,currency]": `["NVIDIA CORP",1045810,"USD"]`,
		"annual.#.period_end":    `["2026-01-25","2025-01-26","2024-01-28","2023-01-29","2022-01-30"]`,
		"annual.#.revenue":       "[215938000000,130497000000,60922000000,26974000000,26914000000]",
		"annual.#.diluted_eps":   "[4.9,2.94,1.19,0.17,null]",
		"notes":                  "~diluted_eps 3.85, basic_eps 3.91, diluted_shares 2535000000 as filed. The last split made about 10 of",
		"annual.0.[net_income,total_debt,debt_to_equity,filed]":                   `[120067000000,8468000000,0.0538,"2026-02-25"]`,
		"latest_quarter.[period_start,period_end,revenue,net_income,diluted_eps]": `["2026-01-26","2026-04-26",81615000000,58321000000,2.39]`,
	})
	d.expect(statements, nvda("cash_flow"), map[string]string{
		"annual.0.[operating_cash_flow,capital_expenditure,free_cash_flow]": "[102718000000,6042000000,96676000000]",
		"concepts.capital_expenditure":                                      `["PaymentsToAcquireProductiveAssets"]`,
	})
	d.expect(statements, nvda("balance_sheet"), map[string]string{
		"latest_quarter.[total_assets,total_liabilities,equity,total_debt,debt_to_equity]": "[259474000000,64000000000,195474000000,8470000000,0.0433]",
	})
	d.requested(tickersPath, nvidiaPath)
	d.refuses(statements, `{"symbol":"BRK.B","statement_type":"income"}`, "no financial data for CIK 1067983")
	d.refuses(statements, `{"symbol":"7203","statement_type":"income"}`, "no such ticker")
	d.refuses(statements, `{"symbol":"NVIDIA","statement_type":"income"}`, "no such ticker")
}

func TestNVIDIAEarlier(t *testing.T) {
	// A third quarter: cash flows are filed for nine months.
	nvidia(t, "2025-12-01").expect(statements, nvda("cash_flow"), map[string]string{
		"latest_quarter.[period_start,revenue,operating_cash_flow]": `["2025-07-28",57006000000,23751000000]`,
	})
	// A fourth quarter is not filed at all.
	nvidia(t, "2026-03-01").expect(statements, nvda("income"), map[string]string{
		"latest_quarter.[period_start,period_end,revenue,diluted_eps]": `["2025-10-27","2026-01-25",68127000000,null]`,
		"notes": "~difference of two year-to-date figures",
	})
	// Just before and after the split of June 2024, when no year had been restated.
	nvidia(t, "2024-06-01").expect(statements, nvda("income"), map[string]string{
		"[annual.#.diluted_eps,latest_quarter.diluted_eps]": "[[11.93,1.74,3.85,1.73,1.13],5.98]",
	})
	nvidia(t, "2024-09-01").expect(statements, nvda("income"), map[string]string{
		"[annual.#.diluted_eps,latest_quarter.diluted_eps]": "[[null,null,null,null,null],0.67]",
	})
}

// madeUp serves a company whose facts are lines of: concept, unit, start (or -), end, value, form, filed.
func madeUp(t *testing.T, table string) *desk {
	concepts := map[string]map[string]map[string][]any{}
	for row := range strings.Lines(strings.TrimSpace(table)) {
		f := strings.Fields(row)
		if concepts[f[0]] == nil {
			concepts[f[0]] = map[string]map[string][]any{"units": {}}
		}
		units := concepts[f[0]]["units"]
		units[f[1]] = append(units[f[1]], map[string]any{
			"start": strings.Trim(f[2], "-"), "end": f[3], "val": json.Number(f[4]), "form": f[5], "filed": f[6], "fy": nil,
		})
	}
	text, _ := json.Marshal(concepts)
	return newDesk(t, map[string]string{tickersPath: acmeTickers, acmePath: `{"facts":{"us-gaap":` + string(text) + `}}`})
}

func TestWhichFactCounts(t *testing.T) {
	madeUp(t, `
		Revenues        USD 2024-01-01 2024-12-31 100 10-K 2025-02-01
		SalesRevenueNet USD 2024-01-01 2024-12-31 90 10-K/A 2025-03-01
		NetIncomeLoss   USD 2024-01-01 2024-12-31 10 10-K 2025-02-01
		NetIncomeLoss   USD 2024-01-01 2024-12-31 5 10-K/A 2025-03-01
		NetIncomeLoss   USD 2024-01-01 2024-12-31 5000 DEF14A 2025-04-01
		ProfitLoss      USD 2024-01-01 2024-12-31 7 10-Q 2025-05-01
		NetIncomeLoss   USD 2024-04-01 2025-03-31 11 10-Q 2025-05-01
		NetIncomeLoss   USD 2025-01-01 2025-03-31 3 10-Q 2025-05-01
		NetIncomeLoss   USD 2052-01-01 2052-03-31 3 10-Q 2025-05-01
		EarningsPerShareDiluted USD/shares 2024-01-01 2024-12-31 2 10-K 2025-02-01
		EarningsPerShareDiluted USD/shares 2024-01-01 2024-12-31 1 10-K/A 2025-03-01
		EarningsPerShareBasic   USD/shares 2024-01-01 2024-12-31 2.1 10-K 2025-02-01
		LongTermDebt           USD - 2024-12-31 50 10-K 2025-02-01
		LongTermDebtNoncurrent USD - 2024-12-31 40 10-K 2025-02-01
		LongTermDebtCurrent    USD - 2024-12-31 10 10-K 2025-02-01
		CommercialPaper        USD - 2024-12-31 5 10-K 2025-02-01
		StockholdersEquity     USD - 2024-12-31 110 10-K 2025-02-01
		LongTermDebt           USD - 2025-03-31 50 10-Q 2025-05-01
		StockholdersEquity     USD - 2025-03-31 -1 10-Q 2025-05-01`,
	).expect(statements, `{"symbol":"acme.b","statement_type":"income"}`, map[string]string{
		"annual.#.[revenue,net_income,diluted_eps,basic_eps,total_debt,debt_to_equity]": "[[90,5,1,2.1,55,0.5]]",
		"latest_quarter.[period_end,revenue,net_income,total_debt,debt_to_equity]":      `["2025-03-31",null,3,50,null]`,
		"notes": "~equity is zero or less",
	})

	madeUp(t, `
		NetIncomeLoss CNY 2018-01-01 2018-12-31 63 20-F 2020-04-01
		NetIncomeLoss CNY 2019-01-01 2019-12-31 70 20-F 2020-04-01
		NetIncomeLoss USD 2019-01-01 2019-12-31 10 20-F 2020-04-01`,
	).expect(statements, `{"symbol":"CIK7","statement_type":"income"}`, map[string]string{
		"[currency,annual.#.net_income,annual.0.total_debt,latest_quarter]": `["CNY",[70,63],null,null]`,
		"notes": "~These figures are old",
	})
}

func TestABanksFeesAreNotItsRevenue(t *testing.T) {
	madeUp(t, `
		NetIncomeLoss            USD 2023-01-01 2023-12-31 20 10-K 2025-02-01
		NetIncomeLoss            USD 2024-01-01 2024-12-31 25 10-K 2025-02-01
		InterestIncomeExpenseNet USD 2024-01-01 2024-12-31 70 10-K 2025-02-01
		NoninterestIncome        USD 2023-01-01 2023-12-31 28 10-K 2025-02-01
		NoninterestIncome        USD 2024-01-01 2024-12-31 30 10-K 2025-02-01
		RevenueFromContractWithCustomerExcludingAssessedTax USD 2023-01-01 2023-12-31 11 10-K 2025-02-01
		RevenueFromContractWithCustomerExcludingAssessedTax USD 2024-01-01 2024-12-31 12 10-K 2025-02-01`,
	).expect(statements, acmeIncome, map[string]string{
		"annual.#.revenue": "[100,null]", "concepts.revenue": `["InterestIncomeExpenseNet + NoninterestIncome"]`,
	})
}

func TestNoQuarterIsWorkedOutAcrossARestatement(t *testing.T) {
	// The annual report leaves out a business that the third quarter's still counted.
	const filings = `
		NetIncomeLoss USD 2024-01-01 2024-09-30 30 10-Q 2024-11-01
		NetIncomeLoss USD 2024-01-01 2024-12-31 40 10-K 2025-02-01
		Revenues      USD 2023-01-01 2023-09-30 300 10-Q 2023-11-01
		Revenues      USD 2023-01-01 2023-12-31 400 10-K 2024-02-01
		Revenues      USD 2023-01-01 2023-12-31 320 10-K 2025-02-01
		Revenues      USD 2024-01-01 2024-12-31 320 10-K 2025-02-01
		`
	for third, want := range map[string]string{
		"Revenues USD 2024-01-01 2024-09-30 300 10-Q 2024-11-01":                                                         "[null,10]",
		"Revenues USD 2024-01-01 2024-09-30 240 10-Q 2024-11-01\nRevenues USD 2023-01-01 2023-09-30 240 10-Q 2024-11-01": "[80,10]",
	} {
		madeUp(t, filings+third).expect(statements, acmeIncome, map[string]string{"latest_quarter.[revenue,net_income]": want})
	}
}

func TestSECFailures(t *testing.T) {
	for _, c := range []struct {
		reply, want string
		requests    []string
	}{
		{"403 <title>Request Rate Threshold Exceeded</title>", "rate limit", []string{tickersPath, acmePath}},
		{"429 ", "rate limit", []string{tickersPath, acmePath}},
		{"403 Undeclared Automated Tool", "set RECKON_SEC_CONTACT", []string{tickersPath, acmePath, acmePath}},
		{`{"facts":{"us-ga`, "cannot be read", []string{tickersPath, acmePath, acmePath}},
		{`{"facts":{"ifrs-full":{}}}`, "no statements under US GAAP", []string{tickersPath, acmePath}},
	} {
		d := newDesk(t, map[string]string{tickersPath: acmeTickers, acmePath: c.reply})
		d.refuses(statements, acmeIncome, c.want)
		d.refuses(statements, acmeIncome, c.want)
		d.requested(c.requests...)
	}
}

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

// BenchmarkStatement reads cached facts: NVIDIA's 50 concepts, and ten copies of them, which is about a whole real file.
func BenchmarkStatement(b *testing.B) {
	facts := corpus.Read(b, "data/sec/companyfacts-CIK0001045810.json")
	for _, copies := range []int{1, 10} {
		var concepts []string
		for name, concept := range gjson.GetBytes(facts, "facts.us-gaap").Map() {
			for i := range copies {
				concepts = append(concepts, fmt.Sprintf("%q:%s", name+strings.Repeat("X", i), concept.Raw))
			}
		}
		file := `{"facts":{"us-gaap":{` + strings.Join(concepts, ",") + "}}}"
		d := newDesk(b, map[string]string{tickersPath: string(corpus.Read(b, "data/sec/company_tickers.json")), nvidiaPath: file})
		b.Run(fmt.Sprintf("%dMB", len(file)/1e6), func(b *testing.B) {
			for b.Loop() {
				d.expect(statements, nvda("income"), map[string]string{"annual.0.revenue": "215938000000"})
			}
		})
	}
}
