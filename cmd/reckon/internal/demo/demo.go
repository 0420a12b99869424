// Package demo has the generated data and the scripted model of reckon demo.
//
// The script knows the tables but none of their values. Like a model, it has
// only the conversation to go by: each figure of its answer is from a tool's result.
package demo

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/reckontest"
)

// Question is what the demo asks.
const Question = "Which categories grew fastest in the last three months, and what should we stock next quarter?"

// Model returns the stand-in's row: the default model's abilities and prices
// under another name, so that no record takes it for the real one.
func Model() claude.Model {
	m, _ := claude.Lookup(claude.DefaultModel)
	m.ID, m.Retires = "scripted-stand-in", time.Time{}
	return m
}

// Listen starts the stand-in on loopback. If paced, it writes slowly enough to be watched.
func Listen(paced bool) (*reckontest.Server, error) {
	return reckontest.Config{Models: []claude.Model{Model()}, BytesPerToken: 4}.Listen(reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		if paced {
			return reply(r).Pace(12 * time.Millisecond)
		}
		return reply(r)
	}))
}

const (
	spanSQL   = "SELECT min(date) AS first, max(date) AS last, count(*) AS n FROM sales"
	growthSQL = `WITH aged AS (SELECT *, datediff('month', date, max(date) OVER ()) AS age
              FROM sales)
SELECT category,
       sum(revenue) FILTER (age < 3) AS latest,
       latest / sum(revenue) FILTER (age BETWEEN 3 AND 5) - 1 AS on_quarter,
       latest / sum(revenue) FILTER (age BETWEEN 12 AND 14) - 1 AS on_year
FROM aged GROUP BY category ORDER BY on_quarter DESC`
	// stockSQL does what the script does, for a machine where that cannot run.
	stockSQL = `WITH aged AS (SELECT *, datediff('month', date, max(date) OVER ()) AS age
              FROM sales)
SELECT product,
       round(sum(units) FILTER (age BETWEEN 9 AND 11) * sum(units) FILTER (age < 3)
             / sum(units) FILTER (age BETWEEN 12 AND 14)) AS demand,
       any_value(on_hand) AS in_stock, demand - in_stock AS to_order
FROM aged JOIN stock USING (product) GROUP BY product`
)

//go:embed forecast.py.txt
var forecast string

func query(sql string) reckontest.Part {
	return reckontest.Call("query_database", map[string]string{"sql": sql})
}

func reply(r *reckontest.Request) reckontest.Turn {
	switch {
	case len(r.Results) > 0:
	case strings.Contains(r.Note, "Write your plan"):
		return reckontest.Say("1. Find the span of the data.\n2. Compare each category's last three months with the three before, and with a year ago.\n3. Forecast each product's demand, and set it beside the stock.")
	case len(resultsOf(r)) > 0 || !strings.Contains(r.Body(), Question):
		return reckontest.Say("I am a script, and know only the question that the page suggests for a new conversation. For your own questions, set ANTHROPIC_API_KEY and run `reckon serve`.")
	default:
		return reckontest.Reply(
			reckontest.Think("\"The last three months\" counts back from the latest date in the data, so I need its span. A shop like this is seasonal: I will compare with the three months before, and also with a year ago."),
			query(spanSQL), query(growthSQL))
	}
	results := resultsOf(r)
	span, growth, last := gjson.Get(results[0], "rows.0").Array(), gjson.Get(results[1], "rows").Array(), r.Results[len(r.Results)-1]
	if len(span) == 0 || len(growth) < 2 {
		return reckontest.Say("The queries failed, so I have no answer: " + last.Text)
	}
	leaders := fmt.Sprintf("%s and %s", growth[0].Get("0"), growth[1].Get("0"))
	switch queried := len(results) == 2; {
	case queried && r.HasTool("run_python_code"):
		return reckontest.Reply(
			reckontest.Think(leaders+" lead. For stock I need each product's months: next quarter should be like the same quarter a year ago, grown at the product's yearly rate. That is a query for each product, so I will make them from a script, and draw the trend there too."),
			reckontest.Call("run_python_code", map[string]string{"code": forecast}))
	case queried, last.IsError && last.Name == "run_python_code":
		return reckontest.Reply(reckontest.Think(leaders+" lead. I cannot run code here, so I will forecast each product's demand in SQL."), query(stockSQL))
	}
	stock := gjson.Get(last.Text, "rows").Array()
	if last.Name == "run_python_code" {
		for line := range strings.Lines(last.Text) {
			if row := gjson.Parse(line); gjson.Valid(line) && row.Get("#").Int() == 4 { // a note is in brackets too
				stock = append(stock, row)
			}
		}
	}
	if len(stock) == 0 {
		return reckontest.Say("The forecast failed, so I have no answer: " + last.Text)
	}
	return reckontest.Reply(reckontest.Think("I have growth by category, and demand beside stock for each product. I will lead with the answer and say what the forecast assumes."),
		reckontest.Text(answer(span, growth, stock)))
}

// resultsOf returns the text of every tool result in the conversation.
func resultsOf(r *reckontest.Request) (texts []string) {
	for _, m := range r.Messages {
		for _, b := range m.Blocks {
			if b.Type == "tool_result" {
				texts = append(texts, b.Text)
			}
		}
	}
	return texts
}

func answer(span, growth, stock []gjson.Result) string {
	percent := func(row gjson.Result, column string) string {
		return fmt.Sprintf("%+.1f%%", 100*row.Get(column).Float())
	}
	var b strings.Builder
	fmt.Fprintf(&b, "**%s** (%s) and **%s** (%s) grew fastest in the three months to %s.\n\n",
		growth[0].Get("0"), percent(growth[0], "2"), growth[1].Get("0"), percent(growth[1], "2"), span[1])
	b.WriteString("| Category | Revenue | On the 3 months before | On a year ago |\n|---|--:|--:|--:|\n")
	for _, row := range growth {
		fmt.Fprintf(&b, "| %s | $%s | %s | %s |\n", row.Get("0"), humanize.Comma(int64(math.Round(row.Get("1").Float()))), percent(row, "2"), percent(row, "3"))
	}
	b.WriteString("\n## What to stock\n\n| Product | Expected sales | On hand | Order |\n|---|--:|--:|--:|\n")
	short := func(row gjson.Result) int64 { return row.Get("3").Int() }
	slices.SortFunc(stock, func(x, y gjson.Result) int { return cmp.Compare(short(y), short(x)) })
	for _, row := range stock {
		if short(row) <= 0 {
			continue
		}
		fmt.Fprintf(&b, "| %s | %s | %s | **%s** |\n", row.Get("0"), humanize.Comma(row.Get("1").Int()), humanize.Comma(row.Get("2").Int()), humanize.Comma(short(row)))
	}
	fmt.Fprintf(&b, "\nStock covers the other products. I assumed that next quarter sells like the same quarter a year ago, "+
		"grown at each product's yearly rate, with no safety stock. The figures are from %s rows since %s.", humanize.Comma(span[2].Int()), span[0])
	return b.String()
}
