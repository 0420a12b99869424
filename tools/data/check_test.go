package data_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/tools/data"
)

// findings returns the notes on how a query misleads, which the model and the user must both get.
func findings(t *testing.T, db *data.DB, sql string) string {
	t.Helper()
	out, err := callAs(t.Context(), db, reckon.Scope{}, "", sql)
	var r result
	if err != nil || json.Unmarshal(out.Value, &r) != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	other := func(note string) bool { return !strings.HasPrefix(note, "Check this query") }
	forModel, forUser := slices.DeleteFunc(r.Notes, other), slices.DeleteFunc(out.Notes, other)
	if !slices.Equal(forModel, forUser) {
		t.Errorf("%s: the model got %q and the user %q", sql, forModel, forUser)
	}
	return strings.Join(forModel, "\n")
}

// wantFindings checks that each query has a note with the given text, or for "" none.
func wantFindings(t *testing.T, db *data.DB, cases map[string]string) {
	t.Helper()
	for sql, want := range cases {
		if got := findings(t, db, sql); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s:\n got %q\nwant %q", sql, got, want)
		}
	}
}

const (
	repeated = "more than once"
	thatDay  = "rows of that very day"
	fraction = "drops the fraction"
	noRow    = "is true of no row"
	spelling = "differs only by case or spaces"
)

func TestMisleadingQueries(t *testing.T) {
	eachEngine(t, func(t *testing.T, f fixture) {
		if f.admin == nil {
			write(t, f.spec, "orders.csv", "id,placed,due,country,freight,parent\n1,2024-01-30 09:00,2024-01-31,USA,10,\n2,2024-01-31 15:30,2024-01-31,USA,20,1\n3,2024-02-01 08:00,2024-02-05,New  Zealand,31,1\n")
			write(t, f.spec, "parts.csv", "order_id,product,units\n1,pen,1\n1,ink,2\n2,pen,4\n3,ink,1\n")
		} else {
			f.exec(t, `CREATE TABLE orders (id INTEGER PRIMARY KEY, placed TIMESTAMP, due DATE, country VARCHAR(20), freight INTEGER, parent INTEGER);
CREATE TABLE parts (order_id INTEGER, product VARCHAR(20), units INTEGER);
INSERT INTO orders VALUES (1, '2024-01-30 09:00:00', '2024-01-31', 'USA', 10, NULL), (2, '2024-01-31 15:30:00', '2024-01-31', 'USA', 20, 1), (3, '2024-02-01 08:00:00', '2024-02-05', 'New  Zealand', 31, 1);
INSERT INTO parts VALUES (1, 'pen', 1), (1, 'ink', 2), (2, 'pen', 4), (3, 'ink', 1)`)
		}
		only := func(engines, want string) string {
			if strings.Contains(engines, f.engine) {
				return want
			}
			return ""
		}
		const join = " FROM orders o JOIN parts p ON p.order_id = o.id"
		truncates := only("sqlite postgres", fraction)
		db := open(t, data.Config{}, f.spec)
		wantFindings(t, db, map[string]string{
			"SELECT sum(o.freight)" + join: "sum(o.freight) takes rows of orders more than once, because the join with parts repeats them",
			"-- é (\nSELECT country AS c, round(avg(freight), 1)" + join + " GROUP BY c ORDER BY 2 LIMIT 5;":                                                   repeated,
			"SELECT sum(coalesce(freight, 0) + 1) FROM parts, orders WHERE (order_id + 0) = id":                                                                repeated,
			"SELECT country, count(o.id) AS n_orders, sum(units)" + join + " GROUP BY 1":                                                                       "count(DISTINCT",
			"SELECT sum(p.units)" + join + " JOIN orders twin ON twin.country = o.country":                                                                     "rows of parts more than once",
			"WITH j AS (SELECT o.*, p.product" + join + ") SELECT country, sum(freight) FROM j GROUP BY 1":                                                     repeated,
			"SELECT sum(units * 2 + freight)" + join:                                                                                                           repeated,
			"SELECT sum(o.id), sum(units - freight), sum(units + 5)" + join:                                                                                    "",
			"SELECT count(*) FROM orders WHERE placed IN ('2024-01-30', '2024-01-31')":                                                                         thatDay,
			"SELECT count(*) / 4 * 100 FROM orders":                                                                                                            truncates,
			"SELECT count(*) FROM orders WHERE lower(country) = 'USA'":                                                                                         only("duckdb sqlite postgres", "can never match 'USA'"),
			"SELECT count(*) FROM orders WHERE lower(country) IN ('usa', 'USA') OR upper(country) = 'USA'":                                                     "",
			"SELECT sum(f) FROM (SELECT freight * 2 AS f" + join + ") j":                                                                                       repeated,
			"WITH u AS (SELECT order_id, sum(units) AS n FROM parts GROUP BY 1), v AS (SELECT sum(n) AS s FROM u JOIN parts USING (order_id)) SELECT s FROM v": "rows of u more than once",
			"SELECT sum(t.n) FROM parts p JOIN (SELECT order_id, count(*) AS n FROM parts GROUP BY 1) AS t ON t.order_id = p.order_id":                         repeated,
			"SELECT sum(p.units), max(o.freight), count(*), count(DISTINCT o.id)" + join:                                                                       "",
			"SELECT product, sum(freight)" + join + " GROUP BY product":                                                                                        "",
			"SELECT sum(freight)" + join + " WHERE units > 1":                                                                                                  "",
			"WITH j AS (SELECT o.*, p.product" + join + ") SELECT product, sum(freight) FROM j GROUP BY 1":                                                     "",

			"SELECT count(*) FROM orders WHERE placed BETWEEN '2024-01-01' AND '2024-01-31'":            "Use < '2024-02-01'",
			"SELECT count(*) FROM orders WHERE '2024-01-31' >= placed":                                  thatDay,
			"SELECT count(*) FROM (SELECT placed AS p FROM orders) o WHERE p = date('2024-01-30')":      thatDay,
			"SELECT count(*) FROM orders WHERE placed > '2024-01-31'":                                   "takes in",
			"SELECT count(*) FROM orders WHERE placed BETWEEN '2024-01-01' AND '2024-02-01'":            "",
			"SELECT count(*) FROM orders WHERE placed <= '2024-01-29' OR due <= '2024-01-31'":           "",
			"SELECT count(*) FROM orders WHERE date(placed) <= '2024-01-31' AND placed >= '2024-01-30'": "",

			"SELECT sum(CASE WHEN country = 'USA' THEN 1 ELSE 0 END) / count(*) FROM orders":        truncates,
			"SELECT country, 100 * count(*) / (SELECT count(*) FROM orders) FROM orders GROUP BY 1": truncates,
			"SELECT avg(freight / units)" + join + " WHERE units <> 4 OR freight / 0.5 > 0":         "",
			"SELECT avg(freight / id), round(max(freight) / 7, 2) FROM orders":                      truncates,
			"SELECT 1.0 * sum(freight) / count(*), max(freight) / 10 * 10 FROM orders":              "",
			"SELECT sum(freight) / count(*) FROM orders WHERE id < 3":                               "",

			"SELECT id FROM orders WHERE id NOT IN (SELECT parent FROM orders)":                             noRow,
			"WITH p AS (SELECT parent FROM orders) SELECT id FROM orders WHERE NOT id IN (SELECT * FROM p)": noRow,
			"SELECT id FROM orders WHERE id NOT IN (1, NULL)":                                               noRow,
			"SELECT id FROM orders WHERE id NOT IN (SELECT parent FROM orders WHERE (parent IS NOT NULL))":  "",
			"SELECT id FROM orders WHERE id IN (SELECT parent FROM orders)":                                 "",

			"SELECT count(*) FROM orders WHERE country = 'usa'":                             only("duckdb sqlite postgres", "does not match 'USA' in orders.country"),
			"SELECT count(*) FROM orders WHERE country IN ('Peru', 'New Zealand')":          spelling,
			"SELECT count(*) FROM orders WHERE country <> ' USA'":                           spelling,
			"SELECT count(*) FROM orders WHERE country = 'usa' OR country = 'USA'":          "",
			"SELECT count(*) FROM orders WHERE lower(country) = 'usa' OR country = 'it''s'": "",
		})
		wantFindings(t, db, map[string]map[string]string{
			"duckdb":   {"FROM orders o JOIN parts p ON p.order_id = o.id SELECT country, sum(freight) GROUP BY ALL": repeated, "SELECT sum(freight) FROM orders SEMI JOIN parts ON order_id = id": "", "SELECT sum(freight) // count(*) FROM orders": ""},
			"sqlite":   {"SELECT total([o].[freight]) FROM `orders` o JOIN [parts] ON order_id = id LIMIT 0, 5": repeated},
			"postgres": {`SELECT sum(O.freight)::int FROM public.orders O JOIN parts "P" ON "P".order_id = O.id`: repeated, "SELECT sum(freight)::numeric / count(*) FROM orders": ""},
			"mysql":    {"SELECT sum(`o`.`freight`) # it's\nFROM `orders` o JOIN parts ON order_id = id WHERE country <> \"it\\\"s\" LIMIT 0, 5": repeated},
		}[f.engine])

		out, err := callAs(t.Context(), db, reckon.Scope{FromCode: true, WantsTable: true}, "", "SELECT sum(o.freight)"+join)
		defer os.Remove(out.Table)
		wantText(t, fmt.Sprint(out.Notes, err), repeated)
	})
}

// asCSV returns a folder with the tables of a SQLite file, which then have no keys.
func asCSV(t *testing.T, db *data.DB) string {
	dir := t.TempDir()
	for _, table := range db.Tables() {
		if table.Rows <= 0 {
			continue
		}
		var names []string
		for _, c := range table.Columns {
			if c.Type != "BLOB" {
				names = append(names, c.Name)
			}
		}
		r := queryAs(t, db, reckon.Scope{FromCode: true}, `SELECT "`+strings.Join(names, `" || '', "`)+`" || '' FROM `+table.Name)
		var rows [][]string
		var text strings.Builder
		if json.Unmarshal(r.Rows, &rows) != nil || csv.NewWriter(&text).WriteAll(append([][]string{names}, rows...)) != nil {
			t.Fatal(table.Name)
		}
		write(t, dir, strings.Trim(table.Name, `"`)+".csv", text.String())
	}
	return dir
}

func TestMisleadingAndSoundQueriesOnPublicData(t *testing.T) {
	for name, c := range map[string]struct{ everywhere, sqlite map[string]string }{
		"chinook": {map[string]string{
			"SELECT sum(i.Total) FROM Invoice i JOIN InvoiceLine l USING (InvoiceId)":                                                           repeated,
			"SELECT sum(l.UnitPrice * l.Quantity * t.Bytes) FROM InvoiceLine l JOIN Track t USING (TrackId) JOIN PlaylistTrack USING (TrackId)": repeated,
			"SELECT sum(l.UnitPrice * l.Quantity) FROM InvoiceLine l JOIN PlaylistTrack USING (TrackId)":                                        repeated,
			"SELECT sum(l.UnitPrice) FROM InvoiceLine l JOIN PlaylistTrack USING (TrackId)":                                                     repeated,
			"SELECT Country, count(c.CustomerId) AS customers FROM Customer c JOIN Invoice USING (CustomerId) GROUP BY 1":                       repeated,
			"SELECT * FROM Employee WHERE EmployeeId NOT IN (SELECT ReportsTo FROM Employee)":                                                   noRow,
			"SELECT count(*) FROM Track JOIN Genre g USING (GenreId) WHERE g.Name = 'rock'":                                                     spelling,
		}, map[string]string{
			"SELECT sum(Total) FROM Invoice WHERE InvoiceDate BETWEEN '2021-01-01' AND '2021-01-11'": thatDay,
			"SELECT count(Company) / count(*) FROM Customer":                                         fraction,
			"SELECT count(*) FROM Customer WHERE City = 'Edinburgh'":                                 "'Edinburgh '",
		}},
		"northwind": {map[string]string{
			`SELECT sum(o.Freight) FROM Orders o JOIN "Order Details" d ON d.OrderID = o.OrderID`: repeated,
			`SELECT sum(p.UnitsInStock) FROM "Order Details" d JOIN Products p USING (ProductID)`: repeated,
			"SELECT count(*) FROM Customers WHERE Region NOT IN (SELECT Region FROM Suppliers)":   noRow,
			"SELECT count(*) FROM Orders WHERE ShipCountry = 'usa'":                               spelling,
		}, map[string]string{
			"SELECT count(*) FROM Orders WHERE OrderDate BETWEEN '1997-01-01' AND '1997-12-31'": thatDay,
			"SELECT sum(ShipCountry='USA')/count(*) FROM Orders":                                fraction,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			script, err := os.ReadFile("testdata/sound-" + name + ".sql")
			if err != nil {
				t.Fatal(err)
			}
			for _, sql := range strings.Split(strings.TrimSpace(string(script)), "\n")[1:] {
				c.everywhere[sql] = ""
			}
			db := open(t, data.Config{}, corpus.Path(t, "data/sales/"+name+".sqlite"))
			wantFindings(t, db, c.sqlite)
			wantFindings(t, db, c.everywhere)
			wantFindings(t, open(t, data.Config{}, asCSV(t, db)), c.everywhere)
		})
	}
}

func TestCommentsAndDateRanges(t *testing.T) {
	eachEngine(t, func(t *testing.T, f fixture) {
		if f.admin == nil {
			write(t, f.spec, "visits.csv", "day,period,net\n2024-01-05,2024-01-01,1\n2024-03-12,2024-03-01,2\n")
		} else {
			f.exec(t, map[string]string{
				"sqlite":   "CREATE TABLE visits ( -- One row a day\n  day TEXT, period DATE DEFAULT '--',\n  \"net\" INTEGER -- After tax\n)",
				"postgres": "CREATE TABLE visits (day DATE, period DATE, net INTEGER);\nCOMMENT ON TABLE visits IS 'One row a day';\nCOMMENT ON COLUMN visits.net IS 'After\ntax'",
				"mysql":    "CREATE TABLE visits (day DATE, period DATE, net INTEGER COMMENT 'After tax') COMMENT 'One row a day'",
			}[f.engine]+";\nINSERT INTO visits VALUES ('2024-03-12', '2024-03-01', 2), ('2024-01-05', '2024-01-01', 1)")
		}
		description := open(t, data.Config{}, f.spec).Tool().Description
		wantText(t, description, "[2024-01-05 to 2024-03-12, last month partial]", "[2024-01-01 to 2024-03-01]")
		if f.admin != nil {
			wantText(t, description+"\n", "\n  Comment: One row a day\n  net: After tax\n")
		}
	})
}

func TestCommentsThatFindNoRoomComeWithResults(t *testing.T) {
	f := newFixture(t, "sqlite")
	for i := range 40 {
		f.exec(t, fmt.Sprintf("CREATE TABLE t%d (\nn INTEGER -- %s%[1]d\n)", i, strings.Repeat("word ", 90)))
	}
	wantText(t, fmt.Sprint(queryAs(t, open(t, data.Config{}, f.spec), reckon.Scope{}, "SELECT n FROM t7").Notes), "Comment on t7.n: word", "word 7")
}
