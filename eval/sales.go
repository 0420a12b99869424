package eval

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/reckon/reckon/internal/shop"
)

// A sale is a row of the shop's sales. All its amounts are whole, so their sums are exact.
type sale struct {
	date, category, product string
	units, revenue          float64
}

// Sales returns the built-in suite of 20 questions on two years of a shop's
// daily sales and its stock, and writes those two CSV files into dir.
func Sales(dir string) (*Suite, error) {
	salesCSV, stockCSV := shop.Generate()
	files := []string{filepath.Join(dir, "sales.csv"), filepath.Join(dir, "stock.csv")}
	if err := cmp.Or(os.MkdirAll(dir, 0o755), os.WriteFile(files[0], salesCSV, 0o644), os.WriteFile(files[1], stockCSV, 0o644)); err != nil {
		return nil, err
	}
	var sales []sale
	for _, row := range csvRows(salesCSV) {
		sales = append(sales, sale{row[0], row[1], row[2], amount(row[3]), amount(row[4])})
	}
	stock := map[string]float64{}
	for _, row := range csvRows(stockCSV) {
		stock[row[0]] = amount(row[1])
	}
	tasks := salesTasks(sales, stock)
	for i := range tasks {
		tasks[i].Data = files
	}
	return &Suite{Name: "sales", Tasks: tasks}, nil
}

// csvRows and amount read what the generator wrote, which is well formed.
func csvRows(text []byte) [][]string {
	rows, _ := csv.NewReader(bytes.NewReader(text)).ReadAll()
	return rows[1:]
}

func amount(text string) float64 {
	f, _ := strconv.ParseFloat(text, 64)
	return f
}

func salesTasks(sales []sale, stock map[string]float64) []Task {
	// sum totals a measure by a key, over the dates from one prefix up to and including another.
	sum := func(measure func(sale) float64, key func(sale) string, from, to string) map[string]float64 {
		totals := map[string]float64{}
		for _, s := range sales {
			if s.date >= from && s.date[:len(to)] <= to {
				totals[key(s)] += measure(s)
			}
		}
		return totals
	}
	var (
		revenue  = func(s sale) float64 { return s.revenue }
		units    = func(s sale) float64 { return s.units }
		category = func(s sale) string { return s.category }
		product  = func(s sale) string { return s.product }
		day      = func(s sale) string { return s.date }
		month    = func(s sale) string { return s.date[:7] }
		year     = func(s sale) string { return s.date[:4] }
		weekday  = func(s sale) string { d, _ := time.Parse(time.DateOnly, s.date); return d.Weekday().String() }
		quarter  = func(s sale) string { return fmt.Sprint("Q", int(amount(s.date[5:7])+2)/3) }
	)
	years, months, days := sum(revenue, year, "", ""), sum(revenue, month, "", ""), sum(revenue, day, "2026", "2026")
	categories, quarters := sum(revenue, category, "2026", "2026"), sum(revenue, quarter, "2026", "2026")
	growth := sum(revenue, category, "2025", "2025")
	for name, before := range growth {
		growth[name] = 100 * (categories[name]/before - 1)
	}
	var short []string
	cover, lastQuarter := sum(units, product, "2026-12", "2026-12"), sum(units, product, "2026-10", "2026-12")
	for _, name := range ranked(stock) {
		cover[name] = -stock[name] / cover[name]
		if stock[name] < lastQuarter[name] {
			short = append(short, name)
		}
	}
	daily := slices.Sorted(maps.Values(days))
	firstLarge, _ := slices.BinarySearch(daily, 8000.5)
	var top [][]any
	products := sum(revenue, product, "2026", "2026")
	for _, name := range ranked(products)[:3] {
		top = append(top, []any{name, products[name]})
	}
	var falls []string
	for m := 2; m <= 12; m++ {
		if name := fmt.Sprintf("2026-%02d", m); months[name] < months[fmt.Sprintf("2026-%02d", m-1)] {
			falls = append(falls, name)
		}
	}
	return []Task{
		{ID: "one-row", Question: "How many Helmets were sold on 2026-03-14?", Answer: sum(units, product, "2026-03-14", "2026-03-14")["Helmet"]},
		{ID: "stock", Question: "Which product has the most units on hand?", Answer: ranked(stock)[0]},
		{ID: "one-day", Question: "What was the revenue on 2026-07-04, over all products?", Answer: days["2026-07-04"]},
		{ID: "one-month", Question: "How many Lanterns were sold in November 2025?", Answer: sum(units, product, "2025-11", "2025-11")["Lantern"]},
		{ID: "year", Question: "What was the total revenue in 2026?", Answer: years["2026"]},
		{ID: "top-category", Question: "Which category had the most revenue in 2026?", Answer: ranked(categories)[0]},
		{ID: "best-month", Question: "Which month had the most revenue? Give it as YYYY-MM.", Answer: ranked(months)[0]},
		{ID: "best-day", Question: "Which day of 2026 had the most revenue? Give it as YYYY-MM-DD.", Answer: ranked(days)[0]},
		{ID: "weekday", Question: "Which day of the week had the most revenue in total in 2026? Give its full name.", Answer: ranked(sum(revenue, weekday, "2026", "2026"))[0]},
		{ID: "growth", Question: "By what percentage did revenue grow from 2025 to 2026? Give one decimal.", Answer: 100 * (years["2026"]/years["2025"] - 1), Tolerance: 0.051},
		{ID: "fastest", Question: "Which two categories grew fastest in revenue from 2025 to 2026, in percent?", Answer: ranked(growth)[:2]},
		{ID: "share", Question: "What percentage of the revenue of 2026 came from Footwear? Give one decimal.", Answer: 100 * categories["Footwear"] / years["2026"], Tolerance: 0.051},
		{ID: "unit-price", Question: "What was the revenue per unit sold in Cycling in 2026? Give two decimals.", Answer: categories["Cycling"] / sum(units, category, "2026", "2026")["Cycling"], Tolerance: 0.0051},
		{ID: "median", Question: "What was the median of the shop's daily revenue in 2026?", Answer: daily[len(daily)/2]},
		{ID: "large-days", Question: "On how many days of 2026 was the shop's revenue above 8,000?", Answer: len(daily) - firstLarge},
		{ID: "top-three", Question: "List the three products with the most revenue in 2026, largest first, as product and revenue.", Answer: top, Ordered: true},
		{ID: "quarters", Question: `What was the revenue in each quarter of 2026? Give an object with the keys "Q1" to "Q4".`, Answer: quarters},
		{ID: "falls", Question: "In which months from February to December 2026 was revenue below that of the month before? Give them as YYYY-MM.", Answer: falls},
		{ID: "short", Question: "Which products have fewer units on hand than they sold in the last three months of the data?", Answer: short},
		{ID: "cover", Question: "At the rate at which each sold in December 2026, which product's stock runs out first?", Answer: ranked(cover)[0]},
	}
}

// ranked returns the keys, from the largest value down.
func ranked(totals map[string]float64) []string {
	return slices.SortedFunc(maps.Keys(totals), func(a, b string) int { return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a, b)) })
}
