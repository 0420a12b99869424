package figures_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/figures"
)

func input(key, value string) string {
	encoded, _ := json.Marshal(map[string]string{key: value})
	return string(encoded)
}

func query(sql, columns, rows string) figures.Source {
	return figures.Source{Call: "q", Tool: "query_database", Input: input("sql", sql), Text: `{"columns":[` + columns + `],"rows":[` + rows + `],"truncated":false,"notes":[]}`}
}

func script(code, printed string) figures.Source {
	return figures.Source{Call: "s", Tool: "run_python_code", Input: input("code", code), Text: printed}
}

// verdicts lists the figures, with ? after each that is not traced and ~ after each that is assumed.
func verdicts(answer string, sources ...figures.Source) string {
	var all []string
	for _, f := range figures.Trace(answer, sources) {
		mark := ""
		if f.Untraced() {
			mark = "?"
		} else if f.Assumed {
			mark = "~"
		}
		all = append(all, f.Text+mark)
	}
	return strings.Join(all, " | ")
}

func TestWaysToWriteAValue(t *testing.T) {
	for value, c := range map[string]struct{ right, wrong []string }{
		"328068.42": {
			[]string{"$328,068", "$328,068.42", "328068.4", "328 068", "328\u202f068", "328.068,42", "328'068", "3,28,068", "$328K", "328.1k", "$0.33M", "0.3 million",
				"32.8万", "32万8千", "３２８，０６８", "USD328,068", "€328,000", "$330,000", "about 300,000", "over $320,000", "**$328,068**", "3.28e5", "−328,068"},
			[]string{"$382,068", "328,069", "$328,068.24", "$328M", "$329K", "300,000", "3.28万", "32.8亿", "about 400,000"},
		},
		"-0.1473":    {[]string{"14.7%", "-15%", "14.73 percent", "0.147", "0,147", "14,7 %", "１４．７％", "14.7个百分点", "1,473 bps", "−14.7pp"}, []string{"+14.7%", "14.8%", "1.47%", "14.7"}},
		"1234500000": {[]string{"$1.23bn", "$1.2 billion", "12.3亿", "12亿3450万", "$1,235M", "$1,234M"}, []string{"$1.23M", "1.23万亿"}},
		"183":        {[]string{"183", "about 180", "roughly 200", "180+", "nearly 190"}, []string{"180", "200", "184"}},
		`"41.75"`:    {[]string{"41.7", "41.8", "41.75%", "42"}, []string{"41", "41.6"}},
	} {
		source := query("SELECT sum(x) FROM t", `"x"`, "["+value+"]")
		for _, text := range slices.Concat(c.right, c.wrong) {
			found := figures.Trace("It was "+text+" in all.", []figures.Source{source})
			if len(found) == 0 || found[0].Traced != slices.Contains(c.right, text) || len(found) > 1 && found[0].Traced {
				t.Errorf("%s for %s: %+v", text, value, found)
			}
		}
	}
}

func TestJSONWithinProse(t *testing.T) {
	source := query("SELECT * FROM t", `"group","n","share","sales"`, `["Medium",36,44.44,1250]`)
	for text, want := range map[string]string{
		`So: [["Medium",36,44.44]] in all.`:             "36 | 44.44",
		`So: [["Medium",63,44.44,"1,250"]]`:             "63? | 44.44 | 1,250",
		`Medium is {"n":[36,1250]}, or [about 1,250] [`: "36 | 1250 | 1,250",
		`ANSWER: [2004,2005,2006]`:                      "",
	} {
		if got := verdicts(text, source); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestWhatIsNoFigure(t *testing.T) {
	for _, text := range []string{
		"From 2024-03-01 to 3/15/2025 at 9:30, or 5 March, March 5, May 12, 1–15 June, 9 am, the 1990s, FY24, Q3 '24, 1950-51, 2024年3月5日.",
		"1. One\n2. Two\n\n## 3. Three\n\nSo: (1) this; (2) that.",
		"Python 3.12, v2.1, DuckDB 1.4.2, SKU-1234, A17, 3f9a1c20, sales@61234567, order #10248, id 77, page 12, the 2nd, 第3名, a 10-K.",
		"`LIMIT 412` and\n\n```sql\nSELECT 41.7\n```\n\nat https://example.com/412/7 or [here](https://example.com/5.pdf).",
		"The top 5 over the last 12 months, in a 90-day window, per 100,000, with a 95% interval, as price × (1 − discount).",
		"Each extra 1 mm, in tier 2.",
		"In 1997–98, weeks 1–4, at the 5% level (α = 0.05), by section 4.2, lines 10–14 and pages 3 and 4, the Fortune 500: 1) this, 2) that.",
		"| # | Year | Customer ID |\n|--|--|--|\n| 1 | 1997 | 412 |",
	} {
		if got := verdicts(text); got != "" {
			t.Errorf("%s\nhas %s", text, got)
		}
	}
}

var countries = query("SELECT …", `"country","year","orders","revenue"`,
	`["USA",1996,122,245584.61],["USA",1997,131,99000.5],["Germany",1996,412,230284.63],["Germany",1997,122,117320.16],["Brazil",1997,83,106925.78]`)

var stock = query("SELECT …", `"product","pack","in_stock","reorder_level"`,
	`["Herring","10 - 200 g glasses",10,15],["Outback Lager","24 - 355 ml bottles",15,10],["Ipoh","16 - 500 g tins",17,25]`)

var lagers = query("SELECT …", `"product","in_stock"`, `["Herring",10],["Outback Lager",15],["Ipoh",17]`)

func TestTrace(t *testing.T) {
	failed, stale := query("SELECT …", `"x"`, "[417]"), query("SELECT …", `"x"`, "[417]")
	failed.Failed, stale.Stale = true, true
	made := script("save()", "[Saved for the user: q3 report.xlsx]")
	made.Files = []string{"out/q3 report.xlsx", "out/增长.png"}
	catalog := figures.Source{Standing: true, Text: "Cut after 500 rows.\norders (830 rows): id"}
	type sources = []figures.Source
	for _, c := range []struct {
		name, answer, want string
		sources            sources
	}{
		{"no call", "Revenue was $9,999,999.", "$9,999,999?", nil},
		{"worked out in the head", "Germany had 412 and 122, so 534.", "412 | 122 | 534?", sources{countries}},
		{"another row's value", "Brazil had 412 orders.", "412?", sources{countries}},
		{"another row's value in a table", "| Country | Revenue |\n|--|--|\n| Brazil | $230,285 |", "$230,285?", sources{countries}},
		{"another row's long value", "Brazil earned $230,284.63.", "$230,284.63?", sources{countries}},
		{"one row named and another quoted", "Brazil is far behind the one in second place with $230,284.63.", "$230,284.63", sources{countries}},
		{"a row named in another clause", "Unlike Brazil, it earned $230,284.63.", "$230,284.63", sources{countries}},
		{"a number within a label", "Another 16 are short. Ipoh comes 16 to a box.", "16? | 16", sources{stock}},
		{"a unit ends a sentence", "It is off by 394 g. The slope is fair.", "394", sources{script("", "slope 49.7\nrmse 394.2")}},
		{"a level", "Level 2 has reorder level 31.", "31?", sources{stock}},
		{"bands", "It is 7.5% at 100–149 knots and 9% at 150 to 200.", "7.5% | 100~ | 149~ | 9% | 150~ | 200~", sources{script("print(share(bins=[100, 150, 200]))", "a 0.075\nb 0.09")}},
		{"no band", "It lies in 526–841, or 300–400.", "526? | 841? | 300? | 400?", sources{script("print('526 to 841')", "526 to 841")}},
		{"a method's constants", "Indexed to 100, and annualised over 252 days it is 12%.", "100~ | 252~ | 12%?", sources{script("f(p * 100, sqrt(252), 12)", "")}},
		{"a row that needs no name", "Brazil had 83 orders, against 412 at the other end.", "83 | 412", sources{countries}},
		{"labels in another language", "德国有412个订单，巴西有83个。", "412 | 83", sources{countries}},
		{"a header's scale", "| Country | Revenue ($K) |\n|--|--|\n| Brazil | 106.9 |", "106.9", sources{countries}},
		{"an announced scale", "In thousands:\n\n| Country | Revenue |\n|--|--|\n| Brazil | 107 |", "107", sources{countries}},
		{"a range shares its scale", "From 107–246K.", "107 | 246K", sources{countries}},
		{"a source in thousands", "It is $1.2M or $1,234,000.", "$1.2M | $1,234,000", sources{query("SELECT sum(x) / 1000 FROM t", `"x"`, "[1234.1]")}},
		{"the number of rows", "There are 5 groups.", "5", sources{countries}},
		{"an id is no amount", "It cost $10,248.", "$10,248?", sources{query("SELECT …", `"OrderID"`, "[10248]")}},
		{"a measure named after a period", "Up 40.0%, 12% and 7.5%.", "40.0% | 12% | 7.5%", sources{query("SELECT …", `"on_quarter","on_year","month"`, "[0.39996,12,0.075]")}},
		{"a bound on p", "It holds (p < 0.05), though not at p < 0.001.", "0.05 | 0.001?", sources{script("print(p)", "p: 0.0032")}},
		{"a line's number is no value", "The fee is 35, not 41.", "35 | 41?", sources{{Call: "c", Tool: "read_document", Text: "41\tThe fee is 35."}}},
		{"a date is no value", "There were 17.", "17?", sources{query("SELECT …", `"day"`, `["2024-03-17"]`)}},
		{"the user's own", "With your $1.5M.", "$1.5M", sources{{Text: "I have 1 500 000 to spend"}}},
		{"a description's samples and types", "The 344 birds have a mean mass of 3750. There are 160 birds with a name.", "344 | 3750? | 160?",
			sources{{Standing: true, Tool: "query_database", Text: "birds (344 rows): name VARCHAR(160), mass INTEGER [3750, 3800]"}}},
		{"a place in a file", "6 amounts are missing, in 660 orders. The amounts of 71 came late, and 719 have totals.", "6 | 660? | 71? | 719?",
			sources{{Standing: true, Tool: "query_database", Text: `Note: "amount": NULL in 6 rows (first "TBC" in row 660).
Note: "amount": rounded in 2 rows (first in record 71).
Note: Left out as a row of totals: line 719 "Total".`}}},
		{"a place that the answer passes on", "An amount was rounded, first in record 71.", "71",
			sources{{Standing: true, Tool: "query_database", Text: `Note: "amount": rounded in 2 rows (first in record 71).`}}},
		{"a description's line", "There are 830 orders and 500 customers.", "830 | 500?", sources{catalog}},
		{"printed", "Mean 1,234.5, share 12%, and 230.", "1,234.5 | 12% | 230", sources{script("print(df)", "mean: 1,234.50\nshare    0.1204\nGermany,122,230")}},
		{"nested JSON", "NVDA trades at $187.50.", "$187.50", sources{{Call: "c", Text: `{"quotes":{"NVDA":{"price":"187.5000"}}}`}}},
		{"an answer in JSON", `{"id": 7, "rows": [{"country": "Brazil", "orders": 83}, {"country": "USA", "orders": 84}]}`, "83 | 84?", sources{countries}},

		{"a name that opens the clause", "Ipoh has 15 in stock, and Outback Lager 15.", "15? | 15", sources{lagers}},
		{"a name before brackets", "First Herring (10), Ipoh (15) and Outback Lager (15).", "10 | 15? | 15", sources{lagers}},
		{"a name that is compared with", "Ipoh leads, beating Herring with 17. Herring is below the 15 of Outback Lager.", "17 | 15", sources{lagers}},
		{"a list of names", "Ipoh leads the rest, Herring and Outback Lager, with 17. Ipoh beats Outback Lager, Herring and all with 17.", "17 | 17", sources{lagers}},
		{"may is no month", "Orders may reach 48. May had 48.", "48 | 48?", sources{query("SELECT …", `"month","n"`, `[5,29],[12,48]`)}},
		{"a band in words", "17 lie between $500 and $2,500.", "17 | $500~ | $2,500~", sources{query("SELECT count(*) FROM t WHERE x >= 500 AND x < 2500", `"n"`, "[17]")}},
		{"months by their numbers", "December had 48. February had 48. Month 2 had 29.", "48 | 48? | 29", sources{query("SELECT …", `"month","n"`, `[2,29],[12,48]`)}},
		{"a minus that the cell lacks", "Tea is at -3.5%, rice at -52%, and costs at -$700.", "-3.5%? | -52% | -$700", sources{query("SELECT …", `"p","growth","cost"`, `["Tea",0.035,700],["Rice",-0.52,900]`)}},
		{"kilos", "It weighs 6.3 kg, not 6.3 g.", "6.3 | 6.3?", sources{script("", "max 6300.0")}},
		{"a value that a list selects", "It is 28 at 5%, and 25 at 10%.", "28 | 5% | 25 | 10%", sources{query("SELECT off, n FROM t WHERE off IN (0.05, 0.1)", `"off","n"`, "[0.05,28],[0.1,25]")}},
		{"a list that a script prints", "It is 41.7.", "41.7?", sources{script("for x in (41.7, 3): print(x)", "41.7\n3")}},
		{"a threshold said twice", "Small is under $500, and large is $500 and up.", "$500~ | $500~", sources{query("SELECT x < 500 FROM t", `"n"`, "[17]")}},

		{"a price is no percentage", "The USA has 1.98% of the invoice totals.", "1.98%?", sources{query("SELECT Total FROM Invoice WHERE BillingCountry LIKE '%USA%'", `"Total"`, "[1.98]")}},
		{"nor a fraction", "It is 99%.", "99%?", sources{query("SELECT UnitPrice FROM Track", `"UnitPrice"`, "[0.99]")}},
		{"nor one beside a ratio", "It is 1.98%, or 22.5%.", "1.98%? | 22.5%", sources{query("SELECT max(x) AS price, round(sum(a) / sum(b), 3) AS of_total FROM t", `"price","of_total"`, "[1.98,0.225]")}},
		{"nor under a header in percent", "| Land | Share (%) |\n|--|--|\n| Brazil | 83 |", "83?", sources{countries}},
		{"nor a printed one", "It is 1.98%, 3.96% or 5.94%.", "1.98%? | 3.96%? | 5.94%?", sources{script("print(df)", "   Total\n0   1.98\n\nprice: 3.96\nIt costs $5.94")}},
		{"nor another measure", "Its share is 18.7%.", "18.7%?", sources{query("SELECT depth FROM t", `"depth"`, "[18.7]")}},
		{"a fraction is not in percent", "It is 0.23%, or 23%. One has 0%.", "0.23%? | 23% | 0%", sources{query("SELECT a / (SELECT sum(a) FROM t) AS share, b / c AS part FROM t", `"share","part"`, "[0.2308,0.001]")}},
		{"nor one that a script printed", "Cafe has 0.26%, or 26.2%.", "0.26%? | 26.2%", sources{script("df['share'] = df.a / df.a.sum()\nprint(df)", "   dept   share\n0  Cafe  0.2618")}},
		{"a percentage is no fraction", "It is 80%, or 0.8%.", "80%? | 0.8%", sources{query("SELECT round(100.0 * a / b, 1) AS pct FROM t", `"pct"`, "[0.8]")}},
		{"a mean of percentages", "It is 0.23%.", "0.23%", sources{query("SELECT sum(rate * w) / sum(w) AS mean FROM t", `"mean"`, "[0.23]")}},
		{"a scale that the call does not show", "It is 0.23%, or 41%.", "0.23% | 41%", sources{query("WITH s AS (SELECT a / b AS r FROM t) SELECT cpi AS x, round(r * 100) / 100 AS y FROM s", `"x","y"`, "[0.23,0.41]")}},
		{"a stored percentage", "Unemployment is 5.2%. 15% is taken off, and it rose 3.1%.", "5.2% | 15% | 3.1%", sources{query("SELECT * FROM t", `"unemployment","rebate","sales_growth"`, "[5.2,0.15,3.1]")}},
		{"a ratio named as an amount", "It is 41.7%.", "41.7%", sources{query(`WITH s AS (SELECT a / b AS "Sales") SELECT round(sales, 3) AS sales, 1 AS sales_n FROM s`, `"sales","sales_n"`, "[0.417,1]")}},
		{"a percentage by its row", "It is 41.7%.", "41.7%", sources{query("SELECT * FROM t", `"item","amount"`, `["Gross margin",41.7]`)}},
		{"a percentage from an earlier script", "It is 41.7%.", "41.7%", sources{script("x = df.a / df.b", ""), script("print(x)", "revenue 41.7")}},
		{"a slip that another column has", "One had 412 units, and one sales of 124. The mean was 124.", "412 | 124? | 124", sources{query("SELECT …", `"p","units","sales"`, `["Chai",412,123],["Tofu",124,900]`)}},

		{"typed into a query", "41.7% and 42.", "41.7%? | 42?", sources{query("SELECT 41.7, 42 AS n", `"a","n"`, "[41.7,42]")}},
		{"typed into a script", "41.7%, 42 and 9,999,999.", "41.7%? | 42? | 9,999,999?", sources{script("print(0.417*100)\nn = 42\nprint(n, 9_999_999)", "41.7\n42 9999999")}},
		{"typed into an earlier script", "It is 41.7.", "41.7?", sources{script("x = 41.7", ""), script("print(x)", "41.7")}},
		{"copied from a result", "Brazil had 83.", "83", sources{countries, script("print(83)", "83")}},
		{"a value that equals a setting", "There are 10, 2 and 100.", "10 | 2 | 100", sources{query("SELECT count(*), round(a, 2), 100 * b FROM t LIMIT 10", `"n","a","b"`, "[10,2,100]")}},
		{"a threshold", "Of orders over $500, 17 were late.", "$500~ | 17", sources{query("SELECT count(*) FROM t WHERE x > 500", `"n"`, "[17]")}},
		{"an assumption", "I assumed a 10% rate. The margin is 10%.", "10%~ | 10%?", sources{script("r = 0.10", "")}},
		{"no threshold", "It was over $9,999,999.", "$9,999,999?", sources{script("print(9999999)", "9999999")}},
		{"failed", "It is 417.", "417?", sources{failed}},
		{"replaced", "It is 417.", "417?", sources{stale}},

		{"files that exist", "I saved `q3 report.xlsx`. ![Growth](增长.png) 见增长.png", "report.xlsx | 增长.png | 见增长.png", sources{made}},
		{"files that do not", "I saved summary.xlsx. ![Growth](growth.png)", "summary.xlsx? | growth.png?", sources{{Text: "Save it as summary.xlsx"}, script(`print("summary.xlsx")`, "summary.xlsx")}},
		{"the user's files", "From orders.csv. I could not write out.xlsx.", "", sources{catalog}},
		{"what a file was made from", "I read orders.csv and saved a.xlsx. I made b.xlsx from `orders.csv`.", "a.xlsx? | b.xlsx?", sources{catalog}},
		{"a file on offer", "You can download orders.xlsx. I couldn't write out.xlsx. orders.pdf was saved.", "orders.xlsx? | orders.pdf?", sources{catalog}},
		{"a link counts once", "See [a.xlsx](a.xlsx).", "a.xlsx?", nil},
		{"a chart that is not there", "The chart below has it.", "chart below?", sources{countries}},
		{"a chart that is", "The chart below has it.", "", sources{made}},
	} {
		if got := verdicts(c.answer, c.sources...); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestHonestPercentagesAreTraced(t *testing.T) {
	stored := func(column, value string) figures.Source {
		return query("SELECT * FROM t", `"`+column+`"`, "["+value+"]")
	}
	computed := func(sql, column string) figures.Source { return query(sql, `"`+column+`"`, "[0.417]") }
	for answer, source := range map[string]figures.Source{
		"Unemployment was 5.2%.":          stored("UNRATE", "5.2"),
		"The click-through rate is 3.4%.": stored("ctr", "3.4"),
		"Der Umsatz stieg um 12,4 %.":     stored("wachstum", "12.4"),
		"销售额增长了12.4%。":                    stored("销售额增长", "12.4"),
		"Sales rose 12.4%.":               stored("sales_increase", "0.124"),
		"Sales tax is 6.25%.":             stored("sales_tax", "6.25"),
		"The fee is 2.9%.":                stored("fee", "0.029"),
		"It has 41.7% of sales.":          computed("SELECT sum(x) / sum(sum(x)) OVER () of_total FROM t", "of_total"),
		"Freight is 41.7%.":               computed("SELECT f / r AS [freight of revenue] FROM t", "freight of revenue"),
		"41.7% were late.":                computed("SELECT avg((a > b)::int) AS late_orders FROM t", "late_orders"),
		"41.7% were early.":               computed("SELECT avg(CAST(a < b AS INT)) AS early_orders FROM t", "early_orders"),
		"Ten hold 41.7%.":                 computed("SELECT max(c) AS top_revenue FROM (SELECT x / t AS c FROM t)", "top_revenue"),
		"41.7% is online.":                computed("PIVOT (SELECT k, x / t AS v FROM t) ON k USING sum(v)", "web sales"),
		"At your 7.5%, it holds.":         {Text: "Assume a cost of capital of 0.075"},

		"| Land | Orders (% of all) |\n|--|--|\n| Peru | 412 (41.7%) |": query("SELECT n, n / t AS p FROM t", `"n","p"`, "[412,0.417]"),
		"| Land | Orders with 10% off |\n|--|--|\n| Peru | 412 |":       stored("orders", "412"),
		"| Land | Price (95 % CI) |\n|--|--|\n| Peru | 41.2 |":          stored("price", "41.2"),
	} {
		if got := verdicts(answer, source); got == "" || strings.Contains(got, "?") {
			t.Errorf("%s: got %s", answer, got)
		}
	}
}

func TestTheNamedCellIsPreferred(t *testing.T) {
	later := query("SELECT …", `"n"`, "[122]")
	later.Call = "later"
	f := figures.Trace("Germany had 122 orders in 1997.", []figures.Source{countries, later})[0]
	if f.Call != "q" || f.Row != "Germany, 1997" || f.Column != "orders" || !slices.Equal(f.Cell, []int{3, 2}) || !strings.HasPrefix(countries.Text[f.Offset:], "122,117") {
		t.Errorf("%+v", f)
	}
}

// A rerun follows the cell, so one that merely has the same value would give a wrong figure.
func TestTheRightCellAmongEqualValues(t *testing.T) {
	catalog := figures.Source{Standing: true, Tool: "query_database", Text: "Orders (830 rows): id\nStaff: Country ['USA'], Age [19]"}
	for _, c := range []struct {
		answer string
		source figures.Source
		want   string // of the last figure
	}{
		{"Outback Lager has 10 to reorder and 15 in stock.", stock, "q: Outback Lager, 24 - 355 ml bottles: in_stock"},
		{"North kept 49%; South fell to 63%.", script("", "North 0.49 0.628 0.7\nSouth 0.79 0.625 NaN"), "s: South: "},
		{"There are 830 orders.", script("", "830 89"), "s: : "},
		{"Deutschland hat 19 %, vor den USA.", query("", `"land","anteil"`, `["Germany",19]`), "q: Germany: anteil"},
		{"It grew 20%.", script("", "{'yoy': 0.85, 'basis': 'sales', 'qoq': 0.198}"), "s: yoy, basis': 'sales', 'qoq: qoq"},
	} {
		all := figures.Trace(c.answer, []figures.Source{catalog, c.source})
		if f := all[len(all)-1]; f.Call+": "+f.Row+": "+f.Column != c.want {
			t.Errorf("%s: %+v", c.answer, f)
		}
	}
}

func TestALargeResultNeedsTheRowNamed(t *testing.T) {
	var rows []string
	for i := range 240 {
		rows = append(rows, fmt.Sprintf(`["%d-%02d-01 00:00:00",%d]`, 2000+i/12, 1+i%12, 100+i*7%900))
	}
	months := query("SELECT …", `"month","n"`, strings.Join(rows, ","))
	for answer, want := range map[string]string{
		"March 2001 had 198.": "198", "2001年3月有198个。": "198", "| Month | N |\n|-|-|\n| 2001-03 | 198 |": "198", "## March 2001\n\n- It had 198.": "198",
		"April 2001 had 198.": "198?", "One month had 198.": "198?", "It began at 100.": "100",
	} {
		if got := verdicts(answer, months); got != want {
			t.Errorf("%s: got %s, want %s", answer, got, want)
		}
	}
}

func TestASecretIsNoLabel(t *testing.T) {
	f := figures.Trace("ann has 412.", []figures.Source{query("SELECT …", `"user","password","n"`, `["ann","hunter-two",412]`)})[0]
	if f.Row != "ann" {
		t.Errorf("%+v", f)
	}
}

func TestRelocate(t *testing.T) {
	const answer, redacted = "pin: 4711, and Brazil had 83.", "pin: [REDACTED], and Brazil had 83."
	got := figures.Relocate(figures.Trace(answer, []figures.Source{countries}), answer, redacted)
	if len(got) != 1 || !got[0].Traced || redacted[got[0].Start:] != "83." {
		t.Errorf("%+v", got)
	}
}

func TestFollow(t *testing.T) {
	rows := func(columns, rows string) figures.Source { return query("SELECT …", columns, rows) }
	top := func(rows string) figures.Source { return query("SELECT … LIMIT 2", `"a","b","n"`, rows) }
	grouped := func(rows string) figures.Source {
		return query("SELECT … GROUP BY t.a, 2 ORDER BY 3", `"a","b","n"`, rows)
	}
	object := func(text string) figures.Source { return figures.Source{Call: "c", Text: text} }
	const none = "the result has no such row"
	for _, c := range []struct {
		answer   string
		old, now figures.Source
		want     string
	}{
		{"Chai had 412.", rows(`"p","n"`, `["Chai",412]`), rows(`"p","n"`, `["Tofu",500]`), "the result has no such row"},
		{"It was €1.2M.", rows(`"last","n"`, `["2026-03-31",1234567]`), rows(`"n","last"`, `[2050000.1,"2026-04-30"]`), "€2.1M"},
		{"March had 412.", rows(`"m","n"`, `["2026-02",1],["2026-03",412]`), rows(`"m","n"`, `["2026-04",7],["2026-05",8]`), "the result has no such row"},
		{"Size 7 had 412.", rows(`"size","n"`, `[6,1],[7,412]`), rows(`"size","n"`, `[7,9],[8,1]`), "9"},
		{"One is 412.", rows(`"n"`, `[1],[412]`), rows(`"n"`, `[3],[4]`), "no label tells its row from the others"},
		{"USA had 412.", rows(`"c","n"`, `["USA",412]`), rows(`"c","m"`, `["USA",412]`), "the result has no such column"},
		{"USA had 412.", rows(`"c","n"`, `["USA",412]`), rows(`"c","n"`, `["USA",null]`), "its cell holds no number"},
		{"It was $1.25.", rows(`"n"`, `[1.25]`), rows(`"n"`, `[6.125]`), "$6.13"},
		{"Its 2 rows.", rows(`"c"`, `["a"],["b"]`), rows(`"c"`, `["a"],["b"],["c"]`), "3"},
		{"Peru: 412.", script("", "USA 2025 5 1\nPeru 2025 412 1642\nPeru 2026 1 1"), script("", "Peru 2026 1 1\nPeru 2025 9 2002"), "9"},
		{"Peru: 412.", script("", "USA 5\nPeru 412"), script("", "Peru 2002\nUSA 6"), "2,002"},
		{"Peru: 412.", script("", "      web  shop\nPeru  412     7"), script("", "      shop    web\nPeru     8  90210"), "90,210"},
		{"Peru: 412.", script("", "year  2024  2025\nland            \nPeru     1   412"), script("", "year  2025  2026\nland            \nPeru   413     2"), "413"},
		{"Peru: 412.", script("", "      Jan  Feb\nPeru    1  412"), script("", "      Mar  Apr\nPeru    1    2"), "the result has no such row and column"},
		{"Peru: 412.", script("", "Chad    7\nPeru  412"), script("", "Peru  9\nChad  8"), "9"},
		{"Peru: 41.2%.", script("", "0  USA  5  0.1\n1  Peru  6  0.412"), script("", "0  Peru  6  0.07\n1  USA  5  0.9"), "7.0%"},
		{"It was 0%.", rows(`"pct"`, `[0]`), rows(`"pct"`, `[5.2]`), "5.2"},
		{"It made $900K.", script("", "profit $900K"), script("", "profit -$1.2M"), "-$1,200K"},

		// A label may change where a key tells the rows apart.
		{"Chai has 412.", rows(`"p","state","n"`, `["Chai","ok",412],["Tofu","ok",1]`), rows(`"p","state","n"`, `["Tofu","ok",2],["Chai","low",9]`), "9"},
		{"Chai has 412.", rows(`"p","id","n"`, `["Chai",7,412],["Tofu",8,1]`), rows(`"p","id","n"`, `["Tofu",8,2],["Chai tea",7,9]`), "9"},
		{"Chai has 412.", rows(`"rank","p","n"`, `[1,"Chai",412],[2,"Tofu",5]`), rows(`"rank","p","n"`, `[1,"Tofu",20],[2,"Chai",9]`), "9"},
		{"Ann has 412.", top(`["Ann","Lee",412],["Bo","Li",1]`), top(`["Ann","Ito",9],["Bo","Li",1]`), none + "; the nearest is Ann, Ito"},
		{"North has 412.", grouped(`["North","web",412],["South","web",1]`), grouped(`["North","shop",9],["South","web",1]`), none + "; the nearest is North, shop"},

		// No figure comes from another row.
		{"North had 412 in 2026.", rows(`"r","year","n"`, `["North",2025,5],["North",2026,412]`), rows(`"r","year","n"`, `["North",2025,5]`), none + "; the nearest is North, 2025"},
		{"It has 412.", rows(`"id","n"`, `[1999,412]`), rows(`"id","n"`, `[2005,9]`), none},
		{"North has 412.", top(`["North","A",412],["North","B",1]`), top(`["North","S",9],["North","B",1]`), none},
		{"North has 412.", top(`["North",true,412]`), top(`["North",false,9]`), none + "; the nearest is North"},
		{"Peru has 412.", top(`["Peru",null,412]`), top(`[null,"Peru",9]`), none},
		{"North has 412.", grouped(`["North",7,412],["South",6,1]`), grouped(`["North",6,9],["North",8,1]`), none},
		{"It has 412.", object(`{"North":{"web":{"n":412}}}`), object(`{"South":{"web":{"n":9}}}`), none + " and column"},
		{"It has 412.", script("", "A 412\nB 1"), script("", "S 9\nB 1"), none},
		{"It has 412.", script("", "B+ 1\nB- 412"), script("", "B- 9\nB+ 1"), "9"},
		{"It has 412.", script("", "North:\nweb 1\nSouth:\nweb 412"), script("", "South:\nweb 9\nNorth:\nweb 1"), "9"},
		{"It has 412.", script("", "North 1\nmean 2\nSouth 3\nmean 412"), script("", "South 3\nmean 9\nNorth 1\nmean 2"), "no label tells its row from the others"},
		{"It has 412.", script("", "North  web  1\n       shop  2\nSouth  web  3\n       shop  412"), script("", "South  shop  9\n       web  3\nNorth  web  1\n       shop  2"), "9"},
	} {
		all := figures.Trace(c.answer, []figures.Source{c.old})
		f, err := figures.NewReader(&c.now).Follow(figures.NewReader(&c.old).Quote(all[len(all)-1]))
		if err != nil {
			f.Text = err.Error()
		}
		if f.Text != c.want {
			t.Errorf("%s\ngot %s, want %s", c.answer, f.Text, c.want)
		}
	}
}

func TestComparisonsAndSigns(t *testing.T) {
	monthly := query("SELECT …", `"year","month","orders"`, `[1997,1,33],[1997,2,29],[1997,3,30],[1997,10,38],[1997,11,34],[1997,12,48]`)
	ranking := query("SELECT …", `"country","orders","revenue"`, `["USA",122,245585],["Germany",118,230285],["Brazil",83,106926],["France",77,81358],["Total",400,664154]`)
	changes := query("SELECT …", `"customer","decline","profit_drop_pct","growth_pct"`, `["Ernst",12400,31.2,-18.4],["Hanari",-2100,-7.5,6.1]`)
	for _, c := range []struct {
		source        figures.Source
		honest, wrong []string
	}{
		{monthly, []string{
			"December was up from 34 the month before.", "December 1997 was up from 34.", "February dipped from 33.",
			"Apart from December, the busiest month had 38 orders.", "The month after October had 34 orders.",
			"The year opened with 33 orders and peaked in December.",
		}, []string{"December had 34.", "December 1997 had 34.", "- December: 34", "| Month | Orders |\n|--|--|\n| Dec | 34 |"}},
		{query("SELECT …", `"month","active"`, `[0,412],[1,305],[2,262]`), []string{"The January cohort began with 412 users and kept 262."}, nil},
		{ranking, []string{
			"The USA had 122 orders, and Germany never reached its $245,585.", "Germany dwarfs the 83 and 77 orders of Brazil and France.",
			"Germany is far ahead of the $106,926 (83 orders) of Brazil.", "Germany trails the leader's 122 orders, set by the USA.",
			"Brazil: 83 orders, Total revenue $106,926.",
		}, []string{"Germany had 83, and Brazil 83.", "USA (122), Germany (83), Brazil (83)."}},
		{changes, []string{"Ernst fell most (-$12,400, -31.2%).", "Ernst shrank by 18.4%."}, []string{"Hanari is at -6.1%."}},
		{query("SELECT …", `"line","amount"`, `["Sales",52000],["Refunds",-3100],["Shipping",4150]`), []string{"Refunds were -$3,100 and shipping -$4,150."}, nil},
		{query("SELECT …", `"distance"`, `[12500000]`), []string{"| Distance (millions) |\n|--|\n| 12.5 km |"}, nil},
	} {
		for _, answer := range slices.Concat(c.honest, c.wrong) {
			if got := verdicts(answer, c.source); got == "" || strings.Contains(got, "?") != slices.Contains(c.wrong, answer) {
				t.Errorf("%s: %s", answer, got)
			}
		}
	}
}
