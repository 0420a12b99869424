package figures_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	_ "modernc.org/sqlite"

	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/internal/figures"
)

// tracedAt reports whether a figure covers the offset, and whether it is traced.
func tracedAt(answer string, offset int, source figures.Source) (found, traced bool) {
	for _, f := range figures.Trace(answer, []figures.Source{source}) {
		if f.Start <= offset && offset < f.Start+len(f.Text) {
			return true, f.Traced
		}
	}
	return false, false
}

// TestHiTab splits the sentences by a hash. Rules may be fitted to the first half, whose misses it lists, and never to the second.
func TestHiTab(t *testing.T) {
	var all, traced, caught [2]int
	for line := range bytes.Lines(corpus.Read(t, "data/figures/hitab-dev.jsonl")) {
		var row struct {
			Sentence, Figure, Mistyped string
			Values                     []json.Number
			At                         int
		}
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		var cells []string
		for _, v := range row.Values {
			cells = append(cells, "["+v.String()+"]")
		}
		source := query("SELECT value FROM t", `"value"`, strings.Join(cells, ","))
		half, at := crc32.ChecksumIEEE([]byte(row.Sentence))%2, len(string([]rune(row.Sentence)[:row.At]))
		_, right := tracedAt(row.Sentence, at, source)
		found, wrong := tracedAt(row.Sentence[:at]+row.Mistyped+row.Sentence[at+len(row.Figure):], at, source)
		if all[half]++; right {
			traced[half]++
		}
		if found && !wrong {
			caught[half]++
		}
		if half == 0 && (!right || wrong || !found) {
			t.Logf("%s traced: %t; %s found: %t, traced: %t; in %s", row.Figure, right, row.Mistyped, found, wrong, row.Sentence)
		}
	}
	for half, name := range []string{"fitted", "held out"} {
		t.Logf("%s: of %d, %d are traced, and %d mistyped are marked", name, all[half], traced[half], caught[half])
		if all[half] == 0 || min(traced[half], caught[half])*100 < all[half]*99 {
			t.Errorf("%s: below 99%%", name)
		}
	}
}

// realQueries each give a label, then numbers, in 500 rows or more.
var realQueries = []struct{ database, sql string }{
	{"northwind", `SELECT ShipName || ' ' || date(OrderDate) AS shipment, Freight AS freight, sum(Quantity) AS units, round(sum(UnitPrice*Quantity*(1-Discount)), 2) AS revenue
		FROM Orders JOIN "Order Details" USING (OrderID) GROUP BY OrderID ORDER BY revenue DESC`},
	{"northwind", `SELECT ProductName || ' in ' || ShipCountry AS market, sum(Quantity) AS units, round(sum(d.UnitPrice*Quantity*(1-Discount)), 2) AS revenue, avg(Freight) AS freight
		FROM Orders JOIN "Order Details" d USING (OrderID) JOIN Products USING (ProductID) GROUP BY 1 ORDER BY revenue DESC`},
	{"chinook", `SELECT Name AS track, max(Milliseconds) / 1000.0 AS seconds, max(Bytes) AS bytes FROM Track GROUP BY 1 ORDER BY bytes DESC`},
}

func realRows(t *testing.T, database, statement string, limit int) (columns []string, rows [][]any) {
	db, err := sql.Open("sqlite", "file:"+corpus.Path(t, "data/sales/"+database+".sqlite")+"?mode=ro&immutable=1")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	result, err := db.Query(fmt.Sprintf("%s LIMIT %d", statement, limit))
	if err != nil {
		t.Fatal(err)
	}
	defer result.Close()
	columns, _ = result.Columns()
	for result.Next() {
		label, numbers := "", make([]float64, len(columns)-1)
		into := []any{&label}
		for i := range numbers {
			into = append(into, &numbers[i])
		}
		if err := result.Scan(into...); err != nil {
			t.Fatal(err)
		}
		row := []any{label}
		for _, n := range numbers {
			row = append(row, n)
		}
		rows = append(rows, row)
	}
	if len(rows) != limit {
		t.Fatalf("%d rows, %v", len(rows), result.Err())
	}
	return columns, rows
}

// withDigits writes a value with so many significant digits, in thousands or millions where it has more.
func withDigits(value float64, digits int) string {
	suffix := ""
	for _, s := range []string{"K", "M", "B"} {
		if math.Round(value) >= math.Pow10(digits) {
			value, suffix = value/1000, s
		}
	}
	decimals := max(digits-1-int(math.Floor(math.Log10(value))), 0)
	return strconv.FormatFloat(value, 'f', decimals, 64) + suffix
}

// slips returns every way to get one significant digit wrong.
func slips(text string) (all []string) {
	first := strings.IndexAny(text, "123456789")
	for i := first; i < len(text); i++ {
		for _, digit := range "0123456789" {
			if text[i]-'0' < 10 && text[i] != byte(digit) && (i > first || digit != '0') {
				all = append(all, text[:i]+string(digit)+text[i+1:])
			}
		}
	}
	return all
}

func mistype(random *rand.Rand, text string) string {
	all := slips(text)
	return all[random.IntN(len(all))]
}

// tracedShares returns the percentages of mistyped and of right figures that are traced, with each query counting the same.
// A result of 10 rows has every slip of every cell tried. A larger one has one slip of each cell in 40 of its rows.
func tracedShares(t *testing.T, size, digits int, named bool) (mistyped, right float64) {
	for _, q := range realQueries {
		columns, rows := realRows(t, q.database, q.sql, size)
		encoded, _ := json.Marshal(map[string]any{"columns": columns, "rows": rows})
		source := figures.Source{Call: "q", Input: input("sql", q.sql), Text: string(encoded)}
		random := rand.New(rand.NewPCG(1, uint64(size)))
		sample := random.Perm(size)[:min(size, 40)]
		weight := 100 / float64(len(realQueries)*len(sample)*(len(columns)-1))
		for _, i := range sample {
			subject := "One of them"
			if named {
				subject = rows[i][0].(string)
			}
			for column := 1; column < len(columns); column++ {
				lead, figure := subject+" had "+columns[column]+" of ", withDigits(rows[i][column].(float64), digits)
				if _, traced := tracedAt(lead+figure+".", len(lead), source); traced {
					right += weight
				}
				wrong := slips(figure)
				if size > 10 {
					wrong = []string{mistype(random, figure)}
				}
				for _, slip := range wrong {
					if _, traced := tracedAt(lead+slip+".", len(lead), source); traced {
						mistyped += weight / float64(len(wrong))
					}
				}
			}
		}
	}
	return mistyped, right
}

// TestChance measures how often a figure with one wrong digit is traced all the same. Its log is the table of docs/figures.md.
func TestChance(t *testing.T) {
	for _, named := range []bool{true, false} {
		for _, size := range []int{10, 500} {
			for _, digits := range []int{2, 3, 5} {
				mistyped, right := tracedShares(t, size, digits, named)
				t.Logf("row named: %-5t %3d rows, %d digits: %4.1f%% of the mistyped are traced, and %5.1f%% of the right", named, size, digits, mistyped, right)
				if digits > 2 && mistyped >= 5 || (named || size == 10) && right < 99 {
					t.Error("that misses the target")
				}
			}
		}
	}
}

// BenchmarkTrace traces 200 figures against 1,000 results of 24 KB. They quote rows all over the
// results, and a tenth is mistyped, so that every result is read.
func BenchmarkTrace(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	name := func() string {
		letters := []byte{byte('A' + random.IntN(26))}
		for range 5 + random.IntN(4) {
			letters = append(letters, byte('a'+random.IntN(26)))
		}
		return string(letters)
	}
	var sources []figures.Source
	var answer strings.Builder
	for i := range 1000 {
		var rows []string
		for size := 0; size < 24_000; size += len(rows[len(rows)-1]) + 1 {
			who, orders, revenue, share, price := name()+" "+name(), 10+random.IntN(3000), 1e6*random.Float64(), random.Float64(), 500*random.Float64()
			rows = append(rows, fmt.Sprintf(`["%s",%d,%.2f,%.6f,%.2f]`, who, orders, revenue, share, price))
			if i%20 == 0 && len(rows) == 200 {
				texts := []any{humanize.Comma(int64(orders)), humanize.Comma(int64(math.Round(revenue))), fmt.Sprintf("%.1f", 100*share), fmt.Sprintf("%.2f", price)}
				if wrong := random.IntN(10); wrong < len(texts) {
					texts[wrong] = mistype(random, texts[wrong].(string))
				}
				fmt.Fprintf(&answer, who+" had %s orders and revenue of $%s, a share of %s%%, at a price of $%s.\n\n", texts...)
			}
		}
		sources = append(sources, query("SELECT * FROM customers", `"customer","orders","revenue","share","price"`, strings.Join(rows, ",")))
	}
	var all []figures.Figure
	for b.Loop() {
		all = figures.Trace(answer.String(), sources)
	}
	untraced := 0
	for _, f := range all {
		if f.Untraced() {
			untraced++
		}
	}
	b.ReportMetric(float64(len(all)), "figures")
	b.ReportMetric(float64(untraced), "untraced")
}
