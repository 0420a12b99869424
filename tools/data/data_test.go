package data_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/data"
)

func writeWorkbook(t testing.TB, path string, sheets map[string][][]any) {
	f := excelize.NewFile()
	defer f.Close()
	var errs []error
	for name, rows := range sheets {
		_, err := f.NewSheet(name)
		for i, row := range rows {
			errs = append(errs, err, f.SetSheetRow(name, fmt.Sprint("A", i+1), &row))
		}
	}
	if err := errors.Join(append(errs, f.SaveAs(path))...); err != nil {
		t.Fatal(err)
	}
}

func TestFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "Ünï's [files] *", "year=2020")
	write(t, dir, "Sales 2024.CSV", "id;amount\n1;2,5\n2;4\n")
	write(t, dir, "people.json", `[{"id":1,"name":"Al","home":{"city":"Oslo"}},{"id":2,"name":"Bo"}]`)
	write(t, dir, "old/events.jsonl", `{"id":1}`)
	write(t, dir, "settings.json", `{"a":1}`)
	write(t, dir, "broken.json", `{"a":`)
	write(t, dir, "empty.csv", "")
	write(t, dir, "logo.png", "")
	write(t, dir, ".git/x.csv", "a\n1\n")
	writeWorkbook(t, filepath.Join(dir, "plan.xlsx"), map[string][][]any{"Q 1": {{"id", "goal"}, {1, 10}}, "Q2": {{"id", "goal"}, {1, 20}}})
	writeWorkbook(t, filepath.Join(dir, "stock.xlsx"), map[string][][]any{"Read me": {{"Counted in May"}}, "Data": {{"id", "left"}, {1, 7}}})
	out, err := callAs(t.Context(), open(t, data.Config{}, newFixture(t, "duckdb").spec), reckon.Scope{WantsTable: true}, "", "FROM kinds")
	if err != nil || os.Rename(out.Table, filepath.Join(dir, "kinds.parquet")) != nil {
		t.Fatal(err)
	}

	db := open(t, data.Config{CacheDir: filepath.Join(filepath.Dir(dir), "year=2021")}, dir)
	wantRows(t, db, "SHOW TABLES", `[["Sales_2024"],["kinds"],["old_events"],["people"],["plan_Q2"],["plan_Q_1"],["plan_cells"],["stock"],["stock_Read_me"],["stock_cells"]]`)
	wantRows(t, db, `SELECT amount, name, home->>'city', goal, "left", label FROM sales_2024 JOIN people USING (id) JOIN old_events USING (id)
		JOIN plan_q2 USING (id) JOIN stock USING (id) JOIN kinds USING (id)`, `[[2.5,"Al","Oslo",20,7,"pen"]]`)
	wantRows(t, db, "SELECT home FROM people", `[[{"city":"Oslo"}],[null]]`)
	wantRows(t, db, "FROM kinds LIMIT 1", `[[1,"pen"]]`)
	r := queryAs(t, db, reckon.Scope{}, `SELECT sum(amount), any_value(goal) FROM "Sales 2024", "Q 1"`)
	if string(r.Rows) != "[[6.5,10]]" || len(r.Notes) != 1 || !strings.Contains(r.Notes[0], "decimal comma") {
		t.Errorf("by the names of the file and the sheet: %+v", r)
	}
	documents, err := data.Documents(sources(t, dir))
	if names := slices.Sorted(maps.Keys(documents)); err != nil || fmt.Sprint(names) != "[broken old/events people settings]" {
		t.Errorf("documents are %v, %v", names, err)
	}
	for _, text := range []string{strings.Join(db.Notes(), "\n"), db.Tool().Description} {
		wantText(t, text, "decimal comma", "empty.csv was left out: the file is empty", "logo.png", "broken.json is a document but not a table: invalid JSON in line 1")
	}
}

func TestOnlyDocuments(t *testing.T) {
	spec := "config=" + write(t, t.TempDir(), "a.json", "{")
	db := open(t, data.Config{}, spec)
	if documents, err := data.Documents(sources(t, spec)); db.HasTables() || documents["config"] == "" {
		t.Errorf("tables: %v, documents: %v, %v", db.HasTables(), documents, err)
	}
	wantError(t, db, "SELECT 1", "no table", "invalid JSON")
}

func TestBadFiles(t *testing.T) {
	for name, c := range map[string]struct{ content, want string }{
		"a.csv":     {"", "a.csv: the file is empty"},
		"a.jsonl":   {"{\"a\":1}\nnot json\n", "a.jsonl: invalid JSON in line 2"},
		"a.xlsx":    {"Access denied", "not a workbook"},
		"a.xlsb":    {"old", "save it as xlsx"},
		"a.png":     {"PNG", "CSV, TSV"},
		"a.parquet": {"a,b\n1,2\n3,4\n5,6\n", "a.parquet: "},
		"a.db":      {strings.Repeat("not a database", 100), "a.db: file is not a database"},
	} {
		_, err := data.Open(t.Context(), data.Config{Sources: sources(t, write(t, t.TempDir(), name, c.content)), CacheDir: t.TempDir()})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestImportedTypes(t *testing.T) {
	long := strings.Repeat("x", 3<<20)
	db := open(t, data.Config{}, write(t, t.TempDir(), "t.csv", "id,big,money,at,zoned,clock,ok,nothing,\"it's \"\"odd\"\"\"\n"+
		"9007199254740993,123456789012345678901234567890,123456789012345.67,1/31/2024 8:26,2024-01-31T23:30-05:00,8:26:00,TRUE,,"+long+"\n"))
	wantRows(t, db, "SELECT column_type FROM (DESCRIBE t)",
		`[["BIGINT"],["DECIMAL(30,0)"],["DECIMAL(18,2)"],["TIMESTAMP"],["TIMESTAMP WITH TIME ZONE"],["TIME"],["BOOLEAN"],["VARCHAR"],["VARCHAR"]]`)
	wantRows(t, db, `SELECT * REPLACE (length("it's ""odd""") AS "it's ""odd""") FROM t`,
		`[[9007199254740993,123456789012345678901234567890,123456789012345.67,"2024-01-31 08:26:00","2024-02-01 04:30:00+00","08:26:00",true,null,3145728]]`)
	wantRows(t, open(t, data.Config{}, write(t, t.TempDir(), "t.csv", "a,b\n")), "SELECT count(*), count(b) FROM t", "[[0,0]]")
}

func TestCache(t *testing.T) {
	dir := t.TempDir()
	path := write(t, dir, "t.csv", "n\n1\n")
	var reports []data.Progress
	config := data.Config{CacheDir: t.TempDir(), Progress: func(p data.Progress) { reports = append(reports, p) }}
	check := func(why string, imports int, want string) {
		t.Helper()
		reports = nil
		if wantRows(t, open(t, config, path), "FROM t", want); len(reports) != 2*imports {
			t.Errorf("%s: progress was %+v", why, reports)
		}
	}
	check("new", 1, "[[1]]")
	if want := (data.Progress{File: "t.csv", Size: 4, Rows: 1, Total: 1, Done: true}); reports[1] != want {
		t.Errorf("the last report is %+v", reports[1])
	}
	check("unchanged", 0, "[[1]]")
	before, _ := sources(t, path)[0].Fingerprint()

	info, _ := os.Stat(path)
	write(t, dir, "t.csv", "n\n2\n")
	if err := os.Chtimes(path, time.Time{}, info.ModTime()); err != nil {
		t.Fatal(err)
	}
	check("changed, with the same size and time", 1, "[[2]]")
	if after, err := sources(t, path)[0].Fingerprint(); err != nil || after == before {
		t.Errorf("the fingerprint is still %s: %v", after, err)
	}
	files, _ := filepath.Glob(filepath.Join(config.CacheDir, "*", "*.parquet"))
	if len(files) != 1 || os.Remove(files[0]) != nil {
		t.Fatalf("after a change, the cache has %v", files)
	}
	check("damaged", 1, "[[2]]")
}

// Archives and reproducible builds give every version of a file the same time.
func TestAChangeInTheMiddleOfAFileIsSeen(t *testing.T) {
	config, dir, ends := data.Config{CacheDir: t.TempDir()}, t.TempDir(), strings.Repeat("0\n", 40_000)
	for _, n := range []string{"1", "2"} {
		path := write(t, dir, "t.csv", "n\n"+ends+n+"\n"+ends)
		if err := os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)); err != nil {
			t.Fatal(err)
		}
		wantRows(t, open(t, config, path), "SELECT sum(n) FROM t", "[["+n+"]]")
		wantRows(t, open(t, config, "stacked="+filepath.Join(dir, "*.csv")), "SELECT sum(n) FROM stacked", "[["+n+"]]")
	}
}

func TestAFileReadInPlaceCanBeReplaced(t *testing.T) {
	parquetOf := func(sql string) string {
		out, err := callAs(t.Context(), open(t, data.Config{}, "testdata/sales.csv"), reckon.Scope{WantsTable: true}, "", sql)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { os.Remove(out.Table) })
		return out.Table
	}
	newer := newFixture(t, "sqlite")
	newer.exec(t, "UPDATE items SET price = 7.5")
	for _, paths := range [][2]string{{newFixture(t, "sqlite").spec, newer.spec}, {parquetOf("SELECT 2.25 AS price"), parquetOf("SELECT 1, 7.5 AS price")}} {
		db := open(t, data.Config{}, "items="+paths[0])
		wantRows(t, db, "SELECT max(price) FROM items", "[[2.25]]")
		if err := os.Rename(paths[1], paths[0]); err != nil {
			t.Fatal(err)
		}
		wantRows(t, db, "SELECT max(price) FROM items", "[[7.5]]")
	}
}

func TestCompressedFileBehindALink(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "t.txt.gz")
	if err := os.Symlink(write(t, dir, "3f9a.blob", gzipped("a,b\n1,2\n")), link); err != nil {
		t.Fatal(err)
	}
	wantRows(t, open(t, data.Config{}, link), "FROM t", "[[1,2]]")
}

func TestOpenAtOnce(t *testing.T) {
	config := data.Config{Sources: sources(t, salesFile(t, 2000)), CacheDir: t.TempDir()}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			db, err := data.Open(t.Context(), config)
			if err != nil {
				t.Error(err)
				return
			}
			defer db.Close()
			if out, err := callAs(t.Context(), db, reckon.Scope{}, "", "SELECT count(*) FROM sales"); !strings.Contains(string(out.Value), "[[2000]]") {
				t.Errorf("got %s, %v", out.Value, err)
			}
		})
	}
	group.Wait()
}

func TestSeveralDatabases(t *testing.T) {
	db := open(t, data.Config{}, newFixture(t, "sqlite").spec, write(t, t.TempDir(), "goals.csv", "n\n5\n"), write(t, t.TempDir(), "goals.csv", "n\n6\n"))
	wantText(t, db.Tool().Description, "Database files (DuckDB)", "Database shop (SQLite)", "can also join", "goals_2")
	wantRows(t, db, "SELECT count(*) FROM items", "[[3]]")
	wantRows(t, db, "FROM goals, goals_2", "[[5,6]]")
	wantError(t, db, "SELECT 1", `set database to "files" or "shop"`)
	_, err := callAs(t.Context(), db, reckon.Scope{}, "shop", "SELECT * FROM items, goals")
	wantText(t, fmt.Sprint(err), "goals is in the database files", "can also join")
	_, err = callAs(t.Context(), db, reckon.Scope{}, "staging", "FROM goals")
	wantText(t, fmt.Sprint(err), `no such database: set database to "files" or "shop"`)
	if out, err := callAs(t.Context(), db, reckon.Scope{}, "goals", "FROM goals"); !strings.Contains(string(out.Value), "[[5]]") {
		t.Errorf("with a table's name for the database: got %s, %v", out.Value, err)
	}
}

func TestSyntaxErrorNamesColumnsThatNeedQuotes(t *testing.T) {
	db := open(t, data.Config{}, write(t, t.TempDir(), "birds.csv", "Body Mass (g),Wing Span\n5,6\n"))
	wantError(t, db, `SELECT "Wing Span", avg(body mass (g)) FROM birds`, `with their quotes: "Body Mass (g)"`)
	if _, err := callAs(t.Context(), db, reckon.Scope{}, "", `SELECT "Wing Span" FROM birds WHERE`); err == nil || strings.Contains(err.Error(), "quotes") {
		t.Errorf("a name that has its quotes: %v", err)
	}
}

func TestHundredsOfTables(t *testing.T) {
	f := newFixture(t, "sqlite")
	for _, c := range []struct {
		tables int
		want   string
	}{{130, "_129: id, customer"}, {250, "_249 "}, {400, "…"}} {
		var script strings.Builder
		for i := range c.tables {
			fmt.Fprintf(&script, "CREATE TABLE IF NOT EXISTS a_table_with_a_long_name_and_the_number_%d (id INTEGER PRIMARY KEY, customer VARCHAR(100), created_at DATETIME, amount DECIMAL(10,2), remark TEXT); ", i)
		}
		f.exec(t, "BEGIN; "+script.String()+"COMMIT")
		db := open(t, data.Config{}, f.spec)
		description := db.Tool().Description
		if wantText(t, description, c.want, "Look up the rest with sqlite_schema and pragma_table_info"); len(description) > 16_000 {
			t.Errorf("%d tables take %d bytes", c.tables, len(description))
		}
		wantRows(t, db, "SELECT count(*) FROM pragma_table_info('a_table_with_a_long_name_and_the_number_77')", "[[5]]")
	}
}

func TestWideTable(t *testing.T) {
	var names []string
	for i := range 450 {
		names = append(names, fmt.Sprint("c", i))
	}
	db := open(t, data.Config{}, write(t, t.TempDir(), "t.csv", strings.Join(names, ",")+"\n"+strings.Repeat("1,", 449)+"7\n"))
	wantText(t, db.Tool().Description, "c199 INTEGER [1], and 250 columns more")
	wantRows(t, db, "SELECT c449 FROM t", "[[7]]")
}

func TestLargeValues(t *testing.T) {
	db := open(t, data.Config{}, newFixture(t, "duckdb").spec)
	for _, sql := range []string{"SELECT repeat('é', 100000)", "SELECT repeat(chr(1), 900) FROM range(400)", "SELECT range(100000)", "SELECT repeat('x', 9000)::BLOB"} {
		out, err := callAs(t.Context(), db, reckon.Scope{}, "", sql)
		var r result
		if err != nil || json.Unmarshal(out.Value, &r) != nil || !r.Truncated || len(r.Notes) != 1 || len(r.Rows) < 5 || len(out.Value) > 25_000 {
			t.Errorf("%s: %d bytes, %v, %v", sql, len(out.Value), r.Notes, err)
		}
		if queryAs(t, db, reckon.Scope{FromCode: true}, sql).Truncated {
			t.Errorf("%s was cut for code", sql)
		}
	}
	_, err := callAs(t.Context(), db, reckon.Scope{FromCode: true}, "", "SELECT repeat('x', 1000000) FROM range(20)")
	wantText(t, fmt.Sprint(err), "too large", "query_database.df")
}

func TestCalledFromCode(t *testing.T) {
	query := json.RawMessage(`{"sql": "FROM range(100000)"}`)
	var whole, table reckon.Output
	code := reckon.Tool{
		Name: "code", Description: "Stands in for Python.", Describe: func([]reckon.Tool, int) string { return "Runs code." },
		Run: func(ctx context.Context, _ json.RawMessage) (_ any, err error) {
			if whole, err = reckon.ScopeOf(ctx).Call(ctx, "query_database", query); err == nil {
				table, err = reckon.ScopeOf(ctx).CallForTable(ctx, "query_database", query)
			}
			return "done", err
		},
	}
	agent, err := reckon.New(reckon.Config{Tools: []reckon.Tool{open(t, data.Config{}, "testdata/sales.csv").Tool(), code}})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := agent.CallTool(t.Context(), "code", json.RawMessage(`{}`)); err != nil {
		t.Fatal(err)
	}
	defer os.Remove(table.Table)
	wantText(t, string(whole.Value), `[99999]],"truncated":false`)
	wantRows(t, open(t, data.Config{}, "t="+table.Table), "SELECT count(*) FROM t", "[[100000]]")
	cut, err := agent.CallTool(t.Context(), "query_database", query)
	wantText(t, fmt.Sprint(cut.Text, string(cut.Value), err), `[499]],"truncated":true`)
}

func TestNoNetwork(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a query asked for %s", r.URL) }))
	defer server.Close()
	db := open(t, data.Config{}, "testdata/sales.csv")
	for _, sql := range []string{"FROM '%s/a.csv'", "FROM read_json('%s/a')", "INSTALL httpfs FROM '%s'", "ATTACH '%s/a.db'"} {
		wantError(t, db, fmt.Sprintf(sql, server.URL))
	}
}

func TestMemoryLimit(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("memory is capped only on Linux")
	}
	for engine, sql := range map[string]string{
		"duckdb": "SELECT length(repeat(repeat('x', 1000000), 1500))",
		"sqlite": "SELECT length(zeroblob(900000000) || 'x')",
	} {
		db := open(t, data.Config{Memory: 512 << 20}, newFixture(t, engine).spec)
		wantError(t, db, sql, "512 MiB of memory")
		wantRows(t, db, "SELECT count(*) FROM items", "[[3]]")
	}
}

func TestParseSource(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "sales.2024.csv.gz", "")
	write(t, dir, "year=2024.csv", "")
	t.Chdir(dir)
	for spec, want := range map[string]string{
		"sales.2024.csv.gz":                       "sales.2024 DIR/sales.2024.csv.gz []",
		"s=./year=2024.csv":                       "s s=DIR/year=2024.csv []",
		"year=2024.csv":                           "year=2024 DIR/year=2024.csv []",
		"sqlite://year=2024.csv":                  "year=2024 DIR/year=2024.csv []",
		"postgres://al:p%2Fw@db/shop?sslmode=off": "shop postgres://al@db/shop?sslmode=off [p/w p%2Fw]",
		"crm=mysql://al:p@w@db:1/shop":            "crm crm=mysql://al@db:1/shop [p@w p%40w]",
		"postgresql://db?password=pw&dbname=shop": "shop postgresql://db?dbname=shop [pw]",
	} {
		s := sources(t, spec)[0]
		if got := fmt.Sprintf("%s %v %s", s.Name(), s, s.Secrets()); got != strings.ReplaceAll(want, "DIR", dir) {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
		if again := sources(t, s.String())[0]; again.String() != s.String() || again.Name() != s.Name() {
			t.Errorf("%s came back as %s", s, again)
		}
	}
	for _, spec := range []string{
		"postgres://al:hunter2#@db/shop", "postgres://al:1/hunter2@db/shop", "postgres://al:1?hunter2@db/shop", "postgres://al:hunter2%@db/shop",
		"host=db password=hunter2", "al:hunter2@tcp(db)/shop", "mssql://al:hunter2@db/shop", "jdbc:postgresql://db/shop?password=hunter2", "postgres:/al:hunter2@db",
	} {
		if _, err := data.ParseSource(spec); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", spec, err)
		}
	}
	if _, err := data.ParseSource("x=missing.csv"); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "missing.csv") {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestNoSystemTableIsSuggested(t *testing.T) {
	db := open(t, data.Config{}, write(t, t.TempDir(), "s.csv", "month,sales\nJan,10\n"))
	_, err := callAs(t.Context(), db, reckon.Scope{}, "", "SELECT sum(sales) FROM sales")
	if err == nil || strings.Contains(err.Error(), "pg_") || !strings.HasSuffix(err.Error(), ": s") {
		t.Errorf("error %v", err)
	}
	wantError(t, db, "FROM 's.csv'", "Tables of files: s")
}
