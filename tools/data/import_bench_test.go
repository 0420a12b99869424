package data_test

import (
	"bufio"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reckon/reckon/tools/data"
)

// generate writes a file of so many lines.
func generate(b *testing.B, name string, lines int, line func(w *bufio.Writer, n int)) string {
	path := filepath.Join(b.TempDir(), name)
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	w := bufio.NewWriter(file)
	for n := range lines {
		line(w, n)
	}
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
	return path
}

// salesLines has what [salesFile] has, as JSON Lines.
func salesLines(b *testing.B, rows int) string {
	file, err := os.Open(salesFile(b, rows))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Scan()
	return generate(b, "sales.jsonl", rows, func(w *bufio.Writer, _ int) {
		lines.Scan()
		v := strings.Split(lines.Text(), ",")
		fmt.Fprintf(w, `{"id":%s,"day":%q,"category":%q,"region":%q,"quantity":%s,"price":%s}`+"\n", v[0], v[1], v[2], v[3], v[4], v[5])
	})
}

// orders has quoted text, times, and values that are all different.
func orders(b *testing.B, rows int) string {
	random := rand.New(rand.NewPCG(1, 2))
	return generate(b, "sales.csv", rows+1, func(w *bufio.Writer, n int) {
		if n == 0 {
			fmt.Fprintln(w, "order,at,customer,email,paid,price")
			return
		}
		who := random.IntN(100_000)
		fmt.Fprintf(w, "A-%08d,%s,\"Müller %d, Jo\",user%d@example.com,%t,%.2f\n",
			n, time.Unix(1.7e9+random.Int64N(1e8), 0).UTC().Format(time.DateTime), who, who, who%2 == 0, random.Float64()*500)
	})
}

// sparse has 5 of 1,000 keys in each record.
func sparse(b *testing.B, rows int) string {
	random := rand.New(rand.NewPCG(1, 2))
	return generate(b, "sales.jsonl", rows, func(w *bufio.Writer, n int) {
		k := random.IntN(996)
		fmt.Fprintf(w, `{"price":%d,"key%d":1,"key%d":22,"key%d":333,"key%d":4444}`+"\n", n, k, k+1, k+2, k+3)
	})
}

func usage(b *testing.B) (u syscall.Rusage) {
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &u); err != nil {
		b.Fatal(err)
	}
	return u
}

// cost adds the time that do takes, and the processor time of this process, to totals.
func cost(b *testing.B, totals *[2]float64, do func()) {
	before, start := usage(b), time.Now()
	do()
	after := usage(b)
	totals[0] += time.Since(start).Seconds()
	totals[1] += float64(after.Utime.Nano()+after.Stime.Nano()-before.Utime.Nano()-before.Stime.Nano()) / 1e9
}

// BenchmarkFirstAnswer times the import of a new file and a query on it, by turns
// with DuckDB's own reader turning the file into Parquet.
func BenchmarkFirstAnswer(b *testing.B) {
	for _, c := range []struct {
		name string
		rows int
		make func(*testing.B, int) string
	}{
		{"csv", 3_000_000, func(b *testing.B, rows int) string { return salesFile(b, rows) }},
		{"text", 3_000_000, orders}, {"jsonl", 3_000_000, salesLines}, {"sparse", 300_000, sparse},
	} {
		b.Run(c.name, func(b *testing.B) {
			path := c.make(b, c.rows)
			duck, err := sql.Open("duckdb", "")
			if err != nil {
				b.Fatal(err)
			}
			defer duck.Close()
			var ours, theirs [2]float64
			for b.Loop() {
				cost(b, &ours, func() { rows(b, open(b, data.Config{}, path), "SELECT sum(price) FROM sales") })
				cost(b, &theirs, func() {
					if _, err := duck.ExecContext(b.Context(), fmt.Sprintf("COPY (FROM '%s') TO '%[1]s.parquet'", path)); err != nil {
						b.Fatal(err)
					}
				})
			}
			b.ReportMetric(ours[0]/float64(b.N)*1e9, "ns/op")
			b.ReportMetric(theirs[0]/float64(b.N), "duckdb-s")
			b.ReportMetric(ours[0]/theirs[0], "x-duckdb")
			b.ReportMetric(ours[1]/theirs[1], "x-duckdb-cpu")
		})
	}
}

// BenchmarkImport reports the peak memory of the process, so run each size by itself.
func BenchmarkImport(b *testing.B) {
	for _, rows := range []int{500_000, 5_000_000} {
		for format, make := range map[string]func() string{"csv": func() string { return salesFile(b, rows) }, "jsonl": func() string { return salesLines(b, rows) }} {
			b.Run(fmt.Sprint(format, "=", rows), func(b *testing.B) {
				path := make()
				for b.Loop() {
					open(b, data.Config{}, path)
				}
				b.ReportMetric(float64(usage(b).Maxrss)/1024, "peak-MB")
			})
		}
	}
}
