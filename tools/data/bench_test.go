package data_test

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/data"
)

// salesFile generates a CSV file of 6 columns and about 44 bytes a row.
func salesFile(tb testing.TB, rows int) string {
	path := filepath.Join(tb.TempDir(), "sales.csv")
	file, err := os.Create(path)
	if err != nil {
		tb.Fatal(err)
	}
	defer file.Close()
	w, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2))
	categories := []string{"Beverages", "Dairy", "Produce", "Seafood", "Bakery", "Frozen", "Household", "Snacks"}
	regions := []string{"North", "South", "East", "West"}
	fmt.Fprintln(w, "id,day,category,region,quantity,price")
	for id := range rows {
		day := time.Date(2022, 1, 1+random.IntN(1000), 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		fmt.Fprintf(w, "%d,%s,%s,%s,%d,%d.%02d\n", id, day, categories[random.IntN(8)], regions[random.IntN(4)], 1+random.IntN(50), random.IntN(500), random.IntN(100))
	}
	if err := w.Flush(); err != nil {
		tb.Fatal(err)
	}
	return path
}

// BenchmarkShapes imports other shapes than a long CSV file, each at two sizes, and queries them once.
func BenchmarkShapes(b *testing.B) {
	const record = `{"id":%d,"day":"2024-01-31","category":"Dairy","price":12.25}` + "\n"
	repeat := func(n int, format string) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	for _, shape := range []struct {
		name  string
		small int
		make  func(dir string, n int)
	}{
		{"columns", 1600, func(dir string, n int) {
			write(b, dir, "t0.csv", repeat(n-1, "c%d,")+"price\n"+strings.Repeat(repeat(n-1, "%d,")+"12.25\n", 20))
		}},
		{"files", 100, func(dir string, n int) {
			for i := range n {
				write(b, dir, fmt.Sprintf("t%d.csv", i), "id,price\n"+repeat(20, "%d,12.25\n"))
			}
		}},
		{"json-lines", 100_000, func(dir string, n int) { write(b, dir, "t0.jsonl", repeat(n, record)) }},
		{"xlsx-rows", 20_000, func(dir string, n int) {
			rows := append([][]any{{"id", "day", "category", "price"}}, slices.Repeat([][]any{{1, time.Date(2024, 1, 31, 0, 0, 0, 0, time.UTC), "Dairy", 12.25}}, n)...)
			writeWorkbook(b, filepath.Join(dir, "t0.xlsx"), map[string][][]any{"Data": rows})
		}},
	} {
		for _, n := range []int{shape.small, 10 * shape.small} {
			b.Run(fmt.Sprint(shape.name, "=", n), func(b *testing.B) {
				dir := b.TempDir()
				shape.make(dir, n)
				for b.Loop() {
					db := open(b, data.Config{}, dir)
					rows(b, db, "SELECT sum(price) FROM t0")
					db.Close()
				}
			})
		}
	}
}

// BenchmarkQuery times a small query on a worker that is running.
func BenchmarkQuery(b *testing.B) {
	db := open(b, data.Config{}, salesFile(b, 1000))
	for _, function := range []string{"sum", "median"} {
		b.Run(function, func(b *testing.B) {
			sql := "SELECT category, " + function + "(price) FROM sales GROUP BY 1"
			rows(b, db, sql)
			for b.Loop() {
				rows(b, db, sql)
			}
		})
	}
}

func BenchmarkOpenCached(b *testing.B) {
	config := data.Config{Sources: sources(b, salesFile(b, 500_000)), CacheDir: b.TempDir()}
	open(b, config)
	for b.Loop() {
		db, err := data.Open(b.Context(), config)
		if err != nil {
			b.Fatal(err)
		}
		db.Tool()
		db.Close()
	}
}

func BenchmarkGroupBy(b *testing.B) {
	path := salesFile(b, 5_000_000)
	b.Run("reckon", func(b *testing.B) {
		db := open(b, data.Config{}, path)
		rows(b, db, "SELECT 1") // starts the worker
		for b.Loop() {
			rows(b, db, "SELECT category, sum(quantity * price) FROM sales GROUP BY 1")
		}
	})
	for name, options := range map[string]string{"pandas": "", "pandas-usecols": ", usecols=['category', 'quantity', 'price']"} {
		b.Run(name, func(b *testing.B) {
			var total time.Duration
			for b.Loop() {
				total += timePandas(b, "d = pd.read_csv(path"+options+"); (d.quantity * d.price).groupby(d.category).sum()", path)
			}
			b.ReportMetric(float64(total)/float64(b.N), "ns/op")
		})
	}
}

// BenchmarkChecks times queries and their checks apart, and reports what those add.
// Nothing that an earlier check has found out is kept.
func BenchmarkChecks(b *testing.B) {
	categories := write(b, b.TempDir(), "categories.csv", "category,aisle\nBeverages,1\nDairy,2\nProduce,2\nSeafood,3\nBakery,3\nFrozen,4\nHousehold,5\nSnacks,1\n")
	db := open(b, data.Config{}, salesFile(b, 5_000_000), categories)
	for name, sql := range map[string]string{
		"plain":  "SELECT category, sum(quantity * price) FROM sales GROUP BY 1",
		"filter": "SELECT category, sum(quantity * price) FROM sales WHERE region <> 'West' AND day BETWEEN '2022-01-01' AND '2023-12-31' GROUP BY 1",
		"join":   "SELECT aisle, sum(quantity * price) FROM sales JOIN categories USING (category) GROUP BY 1",
	} {
		b.Run(name, func(b *testing.B) {
			rows(b, db, sql)
			var querying, checking time.Duration
			for b.Loop() {
				query, checks, err := data.TimeChecks(b.Context(), db, sql)
				if err != nil {
					b.Fatal(err)
				}
				querying, checking = querying+query, checking+checks
			}
			b.ReportMetric(100*checking.Seconds()/querying.Seconds(), "%added")
		})
	}
}

// BenchmarkMillionRowsToPandas adds up the query that writes Parquet and pandas reading it.
func BenchmarkMillionRowsToPandas(b *testing.B) {
	db := open(b, data.Config{}, salesFile(b, 1_000_000))
	rows(b, db, "SELECT 1")
	var writing, reading time.Duration
	for b.Loop() {
		start := time.Now()
		out, err := callAs(b.Context(), db, reckon.Scope{FromCode: true, WantsTable: true}, "", "FROM sales")
		if err != nil {
			b.Fatal(err)
		}
		writing += time.Since(start)
		reading += timePandas(b, "assert len(calls._from_parquet(open(path, 'rb').read())) == 1_000_000", out.Table)
		os.Remove(out.Table)
	}
	b.ReportMetric(float64(writing+reading)/float64(b.N), "ns/op")
	b.ReportMetric(writing.Seconds()*1000/float64(b.N), "write-ms")
}

// timePandas times a line of Python, less the start of the interpreter and its imports.
func timePandas(b *testing.B, line, path string) time.Duration {
	if exec.Command("python3", "-c", "import pandas, pyarrow").Run() != nil {
		b.Skip("needs python3 with pandas and pyarrow on PATH")
	}
	script := "import sys, time, pandas as pd, pyarrow.compute, pyarrow.parquet\n" +
		"sys.path.append('../python')\nfrom runner import calls\npath = sys.argv[1]\nstart = time.perf_counter_ns()\n" +
		line + "\nprint(time.perf_counter_ns() - start)"
	out, err := exec.Command("python3", "-B", "-c", script, path).CombinedOutput()
	took, parseErr := strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64)
	if err != nil || parseErr != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return time.Duration(took)
}
