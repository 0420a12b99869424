package ingest

import (
	"cmp"
	"encoding/csv"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/reckon/reckon/tools/data/internal/table"
)

var firstSeed = flag.Int("seed", 0, "the first seed of the pages that are laid out")

// A known table is one that a test has made up, and how it laid it out.
type known struct {
	cells    [][]any
	rows     int
	cents    []int // the sum of each column of amounts
	distinct bool  // no other table has its header
}

// An author lays tables out in one language.
type author struct {
	*rand.Rand
	encoding                      string
	names, words, totals, remarks []string
	date                          string
}

var authors = []author{
	{nil, "windows-1252", []string{"Item", "Sales", "Costs", "Units", "Tax"}, []string{"Café", "Tea", "Rice", "Soap"},
		[]string{"Total", "Grand total", "All items", ""}, []string{"Source: the shop", "* Provisional", "All amounts are given before tax and fees"}, time.DateOnly},
	{nil, "windows-1252", []string{"Posten", "Erlöse", "Kosten", "Stück", "Steuer"}, []string{"Bäckerei", "Gebühr", "Miete", "Strom"},
		[]string{"Summe", "Insgesamt", "Alle Posten"}, []string{"Quelle: eigene Zählung", "1) Geschätzt"}, "02.01.2006"},
	{nil, "gbk", []string{"项目", "收入", "支出", "数量", "税额"}, []string{"工资", "消费", "北京市", "上海市"},
		[]string{"合计", "人民币合计", "全部"}, []string{"注：不含税", "资料来源：统计局"}, "2006年1月2日"},
}

func (a author) pick(choices ...string) string { return choices[a.IntN(len(choices))] }

func (a author) table(number int) (k known) {
	columns, grouped, dated := 1+a.IntN(4), a.IntN(4) == 0, a.IntN(3) == 0
	if a.IntN(2) == 0 {
		k.cells = append(k.cells, []any{fmt.Sprint("Report ", number)})
	}
	header := []any{a.names[0]}
	switch years := a.IntN(3) == 0; {
	case grouped && years:
		columns, header = 4, []any{"", 2023, 2024, 2023, 2024}
		k.cells = append(k.cells, []any{a.names[0], a.names[1], "", a.names[2], ""})
	case grouped:
		columns, header = 4, append(header, a.names[1], a.names[2], a.names[1], a.names[2])
		k.cells = append(k.cells, []any{"", 2023, "", 2024, ""})
	case years && columns > 1:
		header = append(header, []any{2021, 2022, 2023, 2024}[:columns]...)
	default:
		for _, name := range a.names[1 : 1+columns] {
			header = append(header, name)
		}
		header[columns], k.distinct = fmt.Sprint(header[columns], " ", number), true
	}
	k.cells, k.rows, k.cents = append(k.cells, header), 3+a.IntN(30), make([]int, columns)
	marks := a.IntN(3) == 0
	for n := range k.rows {
		row := []any{a.pick(a.words...) + " " + string(rune('A'+n%26))}
		if dated {
			row[0] = time.Date(2024, 1, 13+n, 0, 0, 0, 0, time.UTC).Format(a.date)
		}
		for c := range columns {
			cents := 1 + a.IntN(90_000)
			var cell any = float64(cents) / 100
			if roll := a.IntN(12); marks && roll == 0 && n > 1 {
				cell, cents = a.pick(":", "..", "-", "[x]"), 0
			} else if marks && roll == 1 {
				cell = fmt.Sprintf("%.2f%s", cell, a.pick("*", " p", " [1]"))
			}
			row, k.cents[c] = append(row, cell), k.cents[c]+cents
		}
		k.cells = append(k.cells, row)
	}
	if a.IntN(2) == 0 {
		row := []any{a.pick(a.totals...)}
		for _, cents := range k.cents {
			row = append(row, float64(cents)/100)
		}
		k.cells = append(append(k.cells, make([][]any, a.IntN(2))...), row)
	}
	if a.IntN(3) == 0 {
		k.cells = append(append(k.cells, make([][]any, a.IntN(2))...), []any{a.pick(a.remarks...)})
	}
	return k
}

// page returns a grid with some tables, below or beside each other.
func (a author) page() (grid [][]any, tables []known) {
	if a.IntN(3) == 0 {
		grid = [][]any{{"Account:", "DE12 3456"}, {"Printed:", "2024-05-01"}, nil}
	}
	top, left, beside := len(grid), 0, a.IntN(3) == 0
	for n := range 1 + a.IntN(3) {
		k := a.table(n)
		if n > 0 && len(k.cells[0]) > 1 && !k.distinct && !beside { // or the same header again would be more of the first table
			k.cells = append([][]any{{fmt.Sprint("Report ", n)}}, k.cells...)
		}
		for i, cells := range k.cells {
			grid = append(grid, make([][]any, max(0, top+i+1-len(grid)))...)
			grid[top+i] = append(append(grid[top+i], make([]any, left-len(grid[top+i]))...), cells...)
		}
		if tables = append(tables, k); beside {
			left += len(k.cents) + 2 + a.IntN(2)
		} else {
			top = len(grid) + 1 + a.IntN(2)
		}
	}
	return grid, tables
}

func (a author) csv(grid [][]any) string {
	var text strings.Builder
	w, width := csv.NewWriter(&text), 0
	if w.Comma = rune(a.pick(",", ";", "\t")[0]); a.IntN(2) == 0 {
		width = len(slices.MaxFunc(grid, func(a, b []any) int { return len(a) - len(b) }))
	}
	for _, cells := range grid {
		record := make([]string, max(width, len(cells)))
		for i, c := range cells {
			if record[i] = fmt.Sprint(cmp.Or(c, "")); w.Comma == ';' && strings.Count(record[i], ".") == 1 {
				record[i] = strings.Replace(record[i], ".", ",", 1)
			}
		}
		_ = w.Write(record)
	}
	if w.Flush(); a.IntN(2) == 0 {
		return encoded(encodingNamed(a.encoding), text.String())
	}
	return text.String()
}

func xlsxOf(t *testing.T, grid [][]any) string {
	return book(t, nil, func(f *excelize.File) (err error) {
		for n, cells := range grid {
			err = cmp.Or(err, f.SetSheetRow("Sheet1", fmt.Sprint("A", n+1), &cells))
		}
		return err
	})
}

// summary spells the count of a table's rows and the sum of each column of numbers, in cents.
func summary(t *testing.T, tab *Table) string {
	rows, sums := draw(t, tab).rows, []int(nil)
	for i, c := range tab.Columns {
		sum := 0.0
		for _, cells := range rows {
			if x, err := strconv.ParseFloat(cells[i].Text, 64); err == nil && cells[i].Kind == table.Float {
				sum += x
			}
		}
		if c.Type != "VARCHAR" && c.Type != "DATE" {
			sums = append(sums, int(sum*100+0.5))
		}
	}
	return fmt.Sprint(len(rows), sums)
}

// TestTablesAsPeopleLayThemOut must find the counts and sums of known tables.
// A few may be missed if a note names the doubt, but none silently.
func TestTablesAsPeopleLayThemOut(t *testing.T) {
	pages, doubted := 300, 0
	if os.Getenv("RECKON_FULL") != "" {
		pages = 5000
	}
	for seed := *firstSeed; seed < *firstSeed+pages; seed++ {
		a := authors[seed%len(authors)]
		a.Rand = rand.New(rand.NewPCG(uint64(seed), 17))
		grid, tables := a.page()
		read, content := CSV, a.csv(grid)
		shown := content
		if seed%4 == 0 {
			read, content = Workbook, xlsxOf(t, grid)
		}
		f, err := read(t.Context(), save(t, "t", content), options(t))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		var got, want, notes []string
		for _, tab := range f.Tables {
			if notes = append(notes, tab.Notes...); tab.Block != "details" {
				got = append(got, summary(t, tab))
			}
		}
		for _, k := range tables {
			want = append(want, fmt.Sprint(k.rows, k.cents))
		}
		slices.Sort(got)
		slices.Sort(want)
		if slices.Equal(got, want) {
			continue
		}
		report := t.Errorf
		if doubt := table.Pattern(`may be totals|second table may start|kept as text|do not add up`); doubt().MatchString(strings.Join(notes, " ")) {
			report, doubted = t.Logf, doubted+1
		}
		report("seed %d:\n got %v\nwant %v\n%s\n%s", seed, got, want, strings.Join(notes, "\n"), shown)
	}
	if t.Logf("%d of %d pages were missed with a note", doubted, pages); doubted*100 > pages {
		t.Error("too many")
	}
}
