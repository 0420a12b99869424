package data_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/tools/data"
)

// TestKindsOfExport has a file for each kind of export that is easy to misread.
func TestKindsOfExport(t *testing.T) {
	var paths []string
	cases := []struct{ file, sql, want string }{
		{"shops.xlsx", `SELECT count(*), sum("Units 2023") FROM shops`, "[[3,9]]"},
		{"returns.csv", "SELECT count(*), sum(fund), (SELECT count(*) FROM returns_Whole_years) FROM returns", "[[24,24,2]]"},
		{"staff.xlsx", "SELECT count(Name), count(Team), sum(Age), sum(Paid) FROM staff", "[[4,4,148,26]]"},
		{"assumptions_block.xlsx", "SELECT count(*), max(value) FILTER (name = 'DSO') = 45 FROM assumptions_block_Assumptions", "[[8,true]]"},
		{"fin_model.xlsx", "SELECT cell, row, col, value, comment FROM fin_model_cells WHERE comment IS NOT NULL", `[["B7",7,2,"1000","Restated: includes one-off 150"]]`},
		{"beds.xlsx", "SELECT max(Beds) FROM beds", "[[42]]"},
		{"card.csv", "SELECT count(*), sum(Amount) FROM card", "[[3,1192.50]]"},
		{"day.csv", "SELECT count(*) FROM day", "[[1]]"},
		{"applog.txt", "SELECT count(line) FROM applog", "[[50]]"},
		{"bank.csv", `SELECT sum("支出") FROM bank`, "[[150]]"},
		{"jobless.xlsx", "SELECT count(Rate), max(Rate) FROM jobless", "[[3,21.4]]"},
		{"paid.csv", `SELECT max("日期") FROM paid`, `[["2024-10-15"]]`},
		{"gbk.csv", `SELECT first("地区") FROM gbk`, `[["北京市"]]`},
		{"trades.xls", "SELECT sum(amount) FROM trades", "[[14.50]]"},
		{"old.xls", "SELECT sum(amount) FROM old", "[[14.5]]"},
		{"calc.ods", "SELECT sum(amount) FROM calc", "[[14.5]]"},
	}
	for _, c := range cases {
		paths = append(paths, corpus.Path(t, "cases/"+c.file))
	}
	db := open(t, data.Config{}, paths...)
	for _, c := range cases {
		wantRows(t, db, c.sql, c.want)
	}
}

func TestNotesNameTheOtherTablesAndTheCells(t *testing.T) {
	dir := t.TempDir()
	db := open(t, data.Config{}, "report="+write(t, dir, "r.csv", "Sales\nk,n\na,12\nb,30\nTotal,42\n\nPeople\nwho,age\nAl,7\n"), write(t, dir, "clean.csv", "k,n\na,1\n"))
	wantRows(t, db, "SHOW TABLES", `[["clean"],["report"],["report_People"],["report_cells"]]`)
	wantRows(t, db, "SELECT row, col FROM report_cells WHERE value = '42'", "[[5,2]]")
	notes := func(sql string) string { return strings.Join(queryAs(t, db, reckon.Scope{}, sql).Notes, "\n") }
	wantText(t, notes("SELECT sum(n) FROM report"), "lines 2 to 4", "report_People", "is in report_cells")
	wantText(t, notes("FROM report_People"), "lines 8 to 9", "apart from report.")
}

const withSubtotals = "shop,n,rate\nQuay,12,1\nMill,30,3\nNorth Total,42,2\nPier,7,4\nDock,18,6\nSouth Total,25,5\nTotal,67,3\n"

func TestSubtotalsAreATableOfTheirOwn(t *testing.T) {
	db := open(t, data.Config{}, write(t, t.TempDir(), "sales.csv", withSubtotals))
	wantRows(t, db, "SELECT count(*), sum(n), sum(n) FILTER (part_of = 'South Total') FROM sales", "[[4,67,25]]")
	wantRows(t, db, "SELECT shop, n, rate FROM sales_totals", `[["North Total",42,2],["South Total",25,5],["Total",67,3]]`)
	notes := func(sql string) string { return strings.Join(queryAs(t, db, reckon.Scope{}, sql).Notes, "\n") }
	wantText(t, notes("SELECT sum(n) FROM sales"), `3 rows (first "North Total" in line 4)`, "are in sales_totals")
	wantText(t, notes("FROM sales_totals"), "totals of those in sales.")
}

func TestAFileKeepsItsNameBesideThePartOfAnother(t *testing.T) {
	dir := t.TempDir()
	db := open(t, data.Config{}, write(t, dir, "sales.csv", withSubtotals), write(t, dir, "sales_totals.csv", "year,n\n2025,900\n"))
	wantRows(t, db, "FROM sales_totals", "[[2025,900]]")
	wantRows(t, db, "SELECT count(*) FROM sales_totals_2", "[[3]]")
	wantText(t, strings.Join(queryAs(t, db, reckon.Scope{}, "FROM sales").Notes, "\n"), "are in sales_totals_2.")
}

func TestAStackNamesItsTableOfTotals(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "sales_1.csv", "shop,n,rate\nQuay,5,1\n")
	write(t, dir, "sales_2.csv", withSubtotals)
	db := open(t, data.Config{}, dir+"/sales_*.csv")
	wantRows(t, db, "SELECT sum(n) FROM sales", "[[72]]")
	wantText(t, strings.Join(queryAs(t, db, reckon.Scope{}, "FROM sales").Notes, "\n"), "In sales_2.csv: The rows of totals are in sales_totals.")
}

func TestANamedEncoding(t *testing.T) {
	text, _ := charmap.KOI8R.NewEncoder().String("k,n\nЯ,1\n")
	path, cache := write(t, t.TempDir(), "t.csv", text), t.TempDir()
	wantRows(t, open(t, data.Config{CacheDir: cache, Encoding: "windows-1252"}, path), "SELECT k FROM t", `[["ñ"]]`)
	wantRows(t, open(t, data.Config{CacheDir: cache, Encoding: "KOI8-R"}, path, write(t, t.TempDir(), "u.csv", "k,n\nü,1\n")), "SELECT t.k, u.k FROM t, u", `[["Я","ü"]]`)
	if _, err := data.Open(t.Context(), data.Config{Encoding: "klingon"}); err == nil || !strings.Contains(err.Error(), `"klingon" is unknown`) {
		t.Errorf("got %v", err)
	}
}
